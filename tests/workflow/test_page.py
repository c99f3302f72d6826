import asyncio
import json
import threading
from collections import Counter

import pytest
from playwright.sync_api import expect
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from tests.support.chromium import sign_in
from tests.support.graphs import Run, graph, node
from tests.support.processes import Machine, kill
from yourcall import Worker, action
from yourcall.testing import approve
from yourcall.worker.steps import model_steps

expect.set_options(timeout=30_000)

COUNCIL = graph(
    "both",
    both=node("parallel", "pro", "con"),
    pro=node("agent", "draft", prompt="pro"),
    con=node("agent", "draft", prompt="con"),
    draft=node("agent", "panel", prompt="draft from {{ pro }} and {{ con }}"),
    panel=node("vote", "ask", "again", voters=["Ann", "Bo"]),
    again=node("loop", "draft", "ask", max_rounds=3),
    ask=node("parallel", "legal", "press"),
    legal=node("human_review", "file", reason="Is it lawful?"),
    press=node("human_review", "print", reason="Is it fit to print?"),
    file=node("action", "end", action="keep", arguments={"text": "filed {{ previous }}"}),
    print=node("action", "end", action="keep", arguments={"text": "printed {{ previous }}"}),
)


class Council:
    """Its first draft fails the vote, and its second passes."""

    def __init__(self):
        self.calls, self.kept, self.may_finish = Counter(), [], threading.Event()
        self.model = FunctionModel(self.vote, stream_function=self.write)

    async def write(self, messages, info):
        prompt = messages[-1].parts[-1].content
        self.calls[prompt.split()[0]] += 1
        if prompt.startswith("draft"):
            yield "# Open **Sundays** <b>now</b>" if "Bo: Too vague" in prompt else "Perhaps"
        else:
            yield f"The {prompt} side begins"
            await asyncio.to_thread(self.may_finish.wait, 60)
            yield " and ends"

    async def vote(self, messages, info):
        self.calls["vote"] += 1
        is_clear = "Sundays" in messages[-1].parts[-1].content
        ballot = {
            "vote": "yes" if is_clear else "no",
            "reason": "Clear" if is_clear else "Too vague",
        }
        return ModelResponse([TextPart(json.dumps(ballot))])


def test_a_council_outlives_its_server_and_is_decided_on_its_page(tmp_path, page):
    council = Council()
    keep = action(name="keep")(lambda text: council.kept.append(text))
    with Machine(tmp_path) as machine:
        machine.serve()
        sign_in(page, machine.person)
        with Worker(keep, *model_steps(council.model), grace=0):
            run = Run(machine.person, COUNCIL)
            page.goto(f"{machine.url}/sessions/{run.id}")
            for side in ("pro", "con"):
                expect(page.locator(f"[data-output={side}]")).to_contain_text("side begins")
                expect(page.locator(f"[data-step={side}]")).to_contain_class("running")
            page.get_by_role("button", name="Full screen").click()
            page.wait_for_function("() => document.fullscreenElement")
            council.may_finish.set()
            dialog = page.locator("dialog[open]")
            expect(dialog).to_contain_text("Is it lawful?")
            run.waits_at("legal", "press")
            before = council.calls.copy()

            kill(machine.server)
            machine.serve()
            expect(dialog.locator(".draft strong strong")).to_have_text("Sundays")
            expect(dialog.locator(".draft")).to_contain_text("<b>now</b>")
            expect(dialog).to_contain_text("The vote passed: 2 for, 0 against")
            expect(dialog.get_by_role("timer")).to_contain_text("Time left: 29:")
            dialog.get_by_text("Edit the draft").click()
            dialog.get_by_label("Draft").fill("Open at ten")
            dialog.locator("button.primary").click()
            expect(dialog).to_contain_text("Is it fit to print?")
            assert page.evaluate("() => !!document.fullscreenElement")

            page.reload()
            dialog.get_by_label("Feedback").fill("Not this week")
            dialog.get_by_role("button", name="Reject").click()
            expect(dialog).to_have_count(0)
            statuses = run.reaches("cancelled")["node_statuses"]
            expect(page.locator("[data-step=print]")).to_contain_class("skipped")
            expect(page.locator("[data-output=press]")).to_contain_text("Not this week")
    assert council.calls == before == {"pro": 1, "con": 1, "draft": 2, "vote": 4}
    assert council.kept == ["filed Open at ten"]
    assert [statuses[each] for each in ("press", "print", "end")] == [
        "failed",
        "skipped",
        "skipped",
    ]


@pytest.fixture
def run(sqlite_server, page):
    steps = graph(
        "a b", **{id_: node("human_review", "end", reason=f"Is {id_} ok?") for id_ in "ab"}
    )
    started = Run(sqlite_server.person, steps, {"amount": 10})
    sign_in(page, sqlite_server.person)
    page.goto(f"{sqlite_server.url}/sessions/{started.id}")
    return started


def test_a_dialog_closes_for_everyone_and_a_bad_edit_keeps_what_was_typed(run, page, sqlite_server):
    dialog = page.locator("dialog[open]")
    expect(dialog).to_contain_text("Is a ok?")
    sqlite_server.add_person("bo").decide(sqlite_server.person.inbox()[0], approve())
    expect(dialog).to_contain_text("Is b ok?")
    dialog.get_by_text("Edit the draft").click()
    dialog.get_by_label("Draft").fill('{"amount": ')
    dialog.get_by_role("button", name="Later").click()
    page.get_by_role("link", name="Review", exact=True).click()
    dialog.locator("button.primary").click()
    expect(dialog.get_by_role("alert")).to_contain_text("JSON")
    expect(dialog.get_by_label("Draft")).to_have_value('{"amount": ')
    dialog.get_by_label("Draft").fill('{"amount": 5}')
    dialog.locator("button.primary").click()
    assert run.reaches("completed")["output"] == {"a": {"amount": 10}, "b": {"amount": 5}}
