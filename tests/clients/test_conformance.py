"""Both clients against a real server. The TypeScript one is packed, and installed elsewhere."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from scripts import typescript_types
from tests.support.manual import ROOT, blocks
from tests.support.processes import kill, output
from tests.support.programs import TOOLS
from yourcall.testing import Server, approve, modify, reject

SUITE = ROOT / "clients/conformance"
CASES = json.loads((SUITE / "cases.json").read_text())
MODULES = TOOLS / "typescript/node_modules"
OWN_CODE = """import { tool } from "ai"; import { z } from "zod";
import { MockLanguageModelV3 } from "ai/test";
const inputSchema = z.object({ amount: z.number().refine((it) => it !== 13, "Unlucky") });
const tools = { pay: tool({ inputSchema, execute: ({ amount }) => {
  console.log("ran", amount); return "paid" } }) };
const amounts = [120, 500];
const model = new MockLanguageModelV3({ doGenerate: async ({ prompt }) => {
  const amount = amounts.shift();
  if (!amount) console.log(JSON.stringify(prompt));
  const call = { toolCallId: `${amount}`, toolName: "pay", input: JSON.stringify({ amount }) };
  return {
    content: [amount ? { type: "tool-call", ...call } : { type: "text", text: "Done" }],
    finishReason: { unified: amount ? "tool-calls" : "stop" },
    usage: { inputTokens: {}, outputTokens: {} }, warnings: [] } } });
"""


def npm(folder, *arguments):
    done = subprocess.run(["npm", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The client is linted, and type-checked against today's API, on its way here."""
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("project")
    ignored = shutil.ignore_patterns("node_modules", "dist")
    shutil.copytree(ROOT / "clients/typescript", source, ignore=ignored, dirs_exist_ok=True)
    (source / "node_modules").symlink_to(MODULES)
    (source / "src/api.ts").write_text(typescript_types.source())
    npm(source, "run", "lint")
    npm(source, "pack")
    (folder / "package.json").write_text('{"type": "module"}')
    npm(folder, "install", "--offline", "--no-audit", "--legacy-peer-deps", *source.glob("*.tgz"))
    for name in ("ai", "zod"):
        (folder / "node_modules" / name).symlink_to(MODULES / name)
    shutil.copy(SUITE / "driver.mjs", folder)
    return folder


@pytest.fixture
def sqlite_server(tmp_path):
    with Server(home=tmp_path / "home", lease_seconds=5) as started:
        yield started


@pytest.fixture
def start(sqlite_server, tmp_path):
    env = os.environ | {"YOURCALL_URL": sqlite_server.url}
    env["YOURCALL_TOKEN"] = sqlite_server.agent_token
    with ExitStack() as stack:

        def started(*command):
            process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=-1, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield started


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_client_conforms(sqlite_server, project, start, tmp_path, language, case):
    drivers = {"python": [sys.executable, SUITE / "driver.py"]}
    driver = drivers.get(language, ["node", project / "driver.mjs"])
    person = sqlite_server.person
    (record := tmp_path / "paid").touch()
    for step in CASES[case]:
        if steps := step.get("start") or step.get("run"):
            process = start(*driver, json.dumps([steps, step.get("wait")]))
        match step:
            case {"gives": expected}:
                printed = process.communicate(timeout=90)[0]
                assert [*map(json.loads, printed.splitlines())] == expected
            case {"decide": answer}:
                goal_id = person.decide(person.next_request(90), answer)["goal_id"]
            case {"asked": kind}:
                assert person.next_request(90)["type"] == kind
            case {"tell": texts}:
                for text in texts:
                    goal_id = person.next_request(90)["goal_id"]
                    person.api.post(f"/goals/{goal_id}/messages", text=text)
            case {"kill": True}:
                kill(process)
            case {"restart_server": True}:
                sqlite_server.restart()
            case {"paid": amounts, "status": status}:
                assert [*map(int, record.read_text().split())] == amounts
                assert person.api.get(f"/goals/{goal_id}/status")["goal"]["status"] == status
            case _:
                assert "start" in step


def test_the_first_recipe_runs_as_written(sqlite_server, project, start):
    (project / "first.js").write_text(blocks("docs/typescript.md", "js")[0])
    process, person = start("node", project / "first.js"), sqlite_server.person
    person.decide(person.next_request(90), modify(amount=100))
    assert output(process) == "Paid 100"


def test_the_ai_sdks_model_is_told_of_an_edit_and_a_rejection(sqlite_server, project, start):
    (project / "agent.js").write_text(OWN_CODE + blocks("docs/typescript.md", "js")[1])
    process, person = start("node", project / "agent.js"), sqlite_server.person
    person.decide(person.next_request(90), modify(amount=13))
    again = person.next_request(90)
    assert "Unlucky" in str(again)
    person.decide(again, modify(amount=100))
    person.decide(person.next_request(90), reject("Too much"))
    ran, prompt = output(process).splitlines()
    assert ran == "ran 100"
    assert r"It ran with {\"amount\":100}" in prompt and "admin rejected pay: Too much" in prompt


GATED = """import { z } from "zod";
import { Client } from "yourcall"; import { gate } from "yourcall/ai";
const inputSchema = z.object({ to: z.string(), cents: z.number().transform((it) => it * 100) });
const pay = { inputSchema, execute: (input) => (console.log(JSON.stringify(input)), "card 4242"),
  toModelOutput: () => ({ type: "text", value: "Paid" }) };
const paying = (goal) => gate(goal, { pay }, { pay: { intent: "Pay {to}" } }).pay;
const input = inputSchema.parse({ to: "Acme", cents: 120 });
"""


def test_an_edit_is_not_transformed_again_and_the_tools_output_filter_holds(
    sqlite_server, project, start
):
    code = """await new Client().goal({ title: "Pay" }, async (goal) => {
      const output = await paying(goal).execute(input, {});
      console.log((await paying(goal).toModelOutput({ output })).value) })"""
    (project / "edit.js").write_text(GATED + code)
    process, person = start("node", project / "edit.js"), sqlite_server.person
    person.decide(person.next_request(90), modify(cents=5))
    again = person.next_request(90)
    assert "cannot check an edit" in str(again)
    person.decide(again, modify(to="Acme Ltd", cents=12000))
    ran, told = map(json.loads, output(process).splitlines())
    assert (ran, told["result"]) == ({"to": "Acme Ltd", "cents": 12000}, "Paid")


def test_an_edited_tool_that_throws_tells_of_the_edit(sqlite_server, project, start):
    code = """pay.execute = () => { throw new Error("Timed out") };
      await new Client().goal({ title: "Pay" }, (goal) =>
        paying(goal).execute(input, {}).catch((error) => console.log(error.message)))"""
    (project / "throw.js").write_text(GATED + code)
    process, person = start("node", project / "throw.js"), sqlite_server.person
    person.decide(person.next_request(90), modify(to="Beta"))
    assert (told := output(process)).startswith("Timed out") and '"to":"Beta"' in told


def test_a_body_gets_its_own_values_and_secrets_also_after_an_edit(sqlite_server, project, start):
    command = "psql postgres://app:s3cr3t-pw9@db/shop"
    code = f"""await new Client().goal({{ title: "Look" }}, async (goal) => {{
      for (const approval of [false, true])
        await goal.action("sh", {{ command: "{command}", at: new Date(7), approval }},
          (it) => console.log(it.command, it.at.getTime()),
          {{ judged_by: {{ command: "shell" }}, approval }}) }})"""
    (project / "secret.js").write_text(GATED + code)
    process, person = start("node", project / "secret.js"), sqlite_server.person
    shown = (request := person.next_request(90))["arguments"]["command"]
    assert "s3cr3t" not in shown
    person.decide(request, modify(command=f"{shown}2"))
    assert output(process).splitlines() == [f"{command} 7", f"{command}2 7"]


def test_an_argument_that_json_would_hide_is_refused(project, start):
    code = """await new Client().goal({ title: "Look" }, async (goal) => {
      const held = [new URLSearchParams("a=1"), /a/, new Map(), new (class { #a = 1 })()];
      for (const it of [...held, {}, Object.create(null), new URL("http://a")])
        console.log(await goal.action("a", { it }, () => "ran").catch((error) => error.code)) })"""
    (project / "hidden.js").write_text(GATED + code)
    assert output(start("node", project / "hidden.js")).split() == ["invalid"] * 4 + ["ran"] * 3


def test_a_model_is_told_that_a_call_is_running_and_then_that_it_was_cut_off(
    sqlite_server, project, start
):
    code = """await new Client().goal({ title: "Pay", key: "a", wait: 0 }, async (goal) => {
      pay.execute = () => process.exit();
      console.log((await paying(goal).execute(input, {})).yourcall) })"""
    (project / "cut.js").write_text(GATED + code)
    assert "is not done" in output(start("node", project / "cut.js"))
    sqlite_server.person.decide(sqlite_server.person.next_request(), approve())
    assert output(start("node", project / "cut.js")) == ""
    assert "still running" in output(start("node", project / "cut.js"))
    sqlite_server.advance(60, lose_running=True)
    assert "may have taken effect" in output(start("node", project / "cut.js"))


def test_a_call_left_waiting_in_an_inner_agent_runs_at_the_next_entry(
    sqlite_server, project, start
):
    code = """await new Client().goal({ title: "Pay", key: "a", wait: 0 }, (goal) => {
      const billing = { execute: () => paying(goal).execute(input, {}) };
      const tools = gate(goal, { billing }, { billing: { irreversible: false } });
      return tools.billing.execute({ task: `Pay, says ${process.pid}` }, {}) })"""
    (project / "inner.js").write_text(GATED + code)
    person = sqlite_server.person
    assert output(start("node", project / "inner.js")) == ""
    [asked] = person.inbox()
    person.decide(asked, approve())
    assert json.loads(output(start("node", project / "inner.js"))) == {"to": "Acme", "cents": 12000}
    assert person.inbox() == []


@pytest.mark.parametrize(
    "call",
    [
        "paying(goal).execute(input, { abortSignal })",
        "goal.action('pay', input, pay.execute, { irreversible: true, abortSignal })",
        "goal.action('outer', {}, () => paying(goal).execute(input, {}), { abortSignal })",
        "goal.ask('Pay?', { abortSignal })",
        "goal.waitForMessage('Pay?', { abortSignal })",
    ],
)
def test_an_abort_ends_a_wait_and_a_later_approval_runs_nothing(
    sqlite_server, project, start, call
):
    code = """import { once } from "node:events";
    await new Client().goal({ title: "Pay" }, async (goal) => {
      const controller = new AbortController(), abortSignal = controller.signal;
      console.error = () => console.log("waiting");
      process.on("SIGUSR2", () => controller.abort("aborted"));
      const alive = setInterval(String, 1000), resumed = once(process, "SIGHUP");
      console.log(await CALL.catch(String));
      await resumed;
      await goal.action("last", {}, () => console.log("ended"));
      clearInterval(alive) })"""
    (project / "abort.js").write_text(GATED + code.replace("CALL", call))
    process, person = start("node", project / "abort.js"), sqlite_server.person
    assert process.stdout.readline() == "waiting\n"
    approvals = [each for each in person.inbox() if each["type"] == "approval_request"]
    process.send_signal(signal.SIGUSR2)
    assert process.stdout.readline() == "aborted\n"
    for request in approvals:
        person.decide(request, approve())
    process.send_signal(signal.SIGHUP)
    assert output(process) == "ended"


def test_a_start_that_crosses_an_abort_is_given_back(sqlite_server, project, start):
    code = """await new Client().goal({ title: "Pay" }, async (goal) => {
      const controller = new AbortController(), abortSignal = controller.signal;
      const call = goal.action("pay", input, pay.execute, { abortSignal });
      controller.abort("aborted");
      console.log(await call.catch(String));
      await goal.action("pay", input, () => console.log("ran anew")) })"""
    (project / "crossed.js").write_text(GATED + code)
    assert output(start("node", project / "crossed.js")).splitlines() == ["aborted", "ran anew"]
    assert sqlite_server.person.inbox() == []
