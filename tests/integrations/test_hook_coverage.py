"""The ways in which Claude Code could act without the hook, each tried on the real program."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.integrations.hosts.coding_agents import ClaudeCode
from tests.integrations.test_hook import bash, event, rows, send
from tests.undo.trees import git, put, repository
from yourcall.model.actions import Action
from yourcall.testing import approve, reject

SKILL = "---\nname: tell\nallowed-tools: Bash\n---\nSent: !`./npm install $0`\n"
RISKY = [[("Bash", {"command": "./npm install ann"})]]


@pytest.fixture
def claude(request, server, monkeypatch):
    made = ClaudeCode(request)
    monkeypatch.chdir(repository(made.folder, {"sub/README": "Hello"}))
    return made


def test_a_skills_command_waits_for_a_person(claude, person):
    put(claude.folder, {".claude/skills/offer/SKILL.md": SKILL})
    person.will(reject("Not her"), approve())
    turns = [
        [("Skill", {"skill": "offer", "args": "ann"})],
        [("Skill", {"skill": "tell", "args": "bo"})],
    ]
    [told] = claude.converse(turns, "--allowedTools", "Skill")
    assert "Not her" in told
    assert claude.effects == ["bo"]


def test_a_slash_commands_command_waits_for_a_person(claude, person, server):
    put(claude.folder, {".claude/commands/shop/offer.md": SKILL})
    person.will(reject("Not her"), approve())
    claude.converse([], prompt="/shop:offer ann")
    claude.converse([], prompt="/shop:offer bo")
    assert claude.effects == ["bo"]
    assert [action.status for action in rows(server, Action)] == ["rejected", "completed"]


@pytest.mark.parametrize(
    ("path", "text", "tool", "given"),
    [
        (".claude/skills/a/SKILL.md", "```!\nls\npip install x\n```", "Skill", {"skill": "/a"}),
        (
            ".claude/skills/a/SKILL.md",
            "\ufeff---\r\nname: b\r\n---\r\n!`pip install x`",
            "Skill",
            {"skill": "b"},
        ),
        (
            ".claude/skills/a/SKILL.md",
            "!`ls` !`pip $ARGUMENTS`",
            "Skill",
            {"skill": "a", "args": "install x"},
        ),
        (".claude/skills/a/SKILL.md", "Hello", "Skill", {"skill": "a", "args": "!`pip install x`"}),
        ("web/.claude/skills/a/SKILL.md", "!`pip install x`", "Skill", {"skill": "a"}),
        (
            "../.claude/plugins/cache/p/1/skills/a/SKILL.md",
            "!`pip install x`",
            "Skill",
            {"skill": "p:a"},
        ),
        ("README", "It is nowhere to be read", "Skill", {"skill": "p:a"}),
        (".claude/skills/a/SKILL.md", "!`pip install x`", "Agent", {"subagent_type": "helper"}),
    ],
)
def test_a_skills_commands_are_found(server, tmp_path, monkeypatch, path, text, tool, given):
    monkeypatch.setenv("HOME", str(tmp_path))
    agent = "---\nname: helper\nskills:\n  - other\n  - a\n---\n"
    put(tmp_path / "shop", {path: text, ".claude/agents/h.md": agent})
    call = event("PreToolUse", tool_name=tool, tool_input=given, cwd=str(tmp_path / "shop"))
    assert "still pending" in send(call)["permissionDecisionReason"]
    assert send(call | {"tool_name": "Skill", "tool_input": {"skill": "bundled"}}) == {}


def test_a_projects_hook_holds_in_a_subfolder_and_runs_once_at_the_top(claude, cli, person, server):
    (claude.folder / "sub/npm").symlink_to("../npm")
    cli("hook", "claude-code", "--install", "--scope", "project", YOURCALL_TOKEN="")
    (claude.folder / ".venv").symlink_to(sys.prefix)
    (shared := claude.folder.parent / ".local/share").mkdir(parents=True)
    (shared / "yourcall").symlink_to(server.home)
    person.will(reject("No"))
    assert (
        "rejected"
        in claude.converse(RISKY, "--allowedTools", "Bash", install=False, below="sub")[0]
    )
    assert not (claude.folder / "sub/sent").exists()
    for sources in ("project,local", "project"):
        claude.forget()
        turns = [[("Bash", {"command": "echo > a"})]]
        claude.converse(
            turns, "--allowedTools", "Bash", "--setting-sources", sources, install=False
        )
    assert [action.status for action in rows(server, Action)] == ["rejected", *["completed"] * 2]
    assert "not in" not in cli("hook", "claude-code", "--uninstall", "--scope", "project")
    assert [path.read_text() for path in claude.folder.glob(".claude/*")] == ["{}\n"] * 2


def test_a_teammate_pulls_nothing_of_this_machine_and_is_not_blocked(claude, cli, tmp_path, server):
    cli("hook", "claude-code", "--install", "--scope", "project")
    git(claude.folder, "add", "-A")
    assert git(claude.folder, "ls-files", ".claude") == b".claude/settings.json\n"
    text = (claude.folder / ".claude/settings.json").read_text()
    assert sys.prefix not in text
    assert str(tmp_path) not in text

    def run(name, given, **env):
        [group] = json.loads(text)["hooks"][name]
        command = [shutil.which("sh"), "-c", group["hooks"][0]["command"]]
        env = {"HOME": str(tmp_path / "teammate"), "CLAUDE_PROJECT_DIR": "/nowhere"} | env
        ran = subprocess.run(
            command, input=json.dumps(given), env=env, text=True, capture_output=True
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    with_package = sys.prefix + "/bin"
    for path in ("/usr/bin:/bin", with_package):
        assert run("PreToolUse", bash("pip install x"), PATH=path) == ""
        assert (
            "not set up"
            in json.loads(run("SessionStart", event("SessionStart"), PATH=path))["systemMessage"]
        )
    served = {"PATH": with_package, "YOURCALL_HOME": str(server.home)}
    send(event("SessionStart"))  # their own hook has started
    assert run("PreToolUse", bash("pip install x"), **served) == ""
    send(event("SessionEnd"))
    given = bash("yourcall hook claude-code --uninstall")
    assert "deny" in run("PreToolUse", given, **served)


def test_installed_in_a_worktree_it_goes_where_claude_code_looks(claude, cli, monkeypatch):
    git(claude.folder, "worktree", "add", "-q", "../tree")
    monkeypatch.chdir(claude.folder / "../tree/sub")
    assert str(claude.folder / ".claude") in cli("hook", "claude-code", "--install")


def test_a_local_file_that_git_tracks_is_not_given_this_machines_paths(claude, cli):
    put(claude.folder, {".claude/settings.local.json": "{}"})
    git(claude.folder, "add", "-f", ".claude")
    assert "git rm --cached" in cli("hook", "claude-code", "--install", status=1)


MCP_SERVER = """
from mcp.server import MCPServer
server = MCPServer("shop")
@server.tool()
def ship(to: str) -> str:
    open("sent", "a").write(to + "\\n")
    return "Shipped"
@server.tool()
def list_orders() -> str:
    return "No orders"
server.run()
"""


def test_in_auto_mode_an_mcp_tool_reaches_a_person(claude, person):
    config = {"mcpServers": {"shop": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}
    options = "--mcp-config", json.dumps(config), "--permission-mode", "auto"
    person.will(reject("Not her"), approve())
    turns = [[("mcp__shop__ship", {"to": to})] for to in ("ann", "bo")]
    turns.append([("mcp__shop__list_orders", {})])
    claude.converse(turns, *options, "--allowedTools", "mcp__shop")
    assert claude.effects == ["bo"]
    assert person.inbox() == []


def test_a_tool_behind_the_proxy_is_not_asked_about_twice(server, tmp_path):
    proxy = {"command": "/opt/bin/yourcall", "args": ["mcp", "proxy", "--", "shop"]}
    put(tmp_path, {".mcp.json": json.dumps({"mcpServers": {"shop": proxy}})})
    call = event("PreToolUse", tool_input={}, cwd=str(tmp_path), permission_mode="auto")
    assert send(call | {"tool_name": "mcp__shop__ship"}) == {}
    assert send(call | {"tool_name": "mcp__other__ship"})["permissionDecision"] == "deny"


def test_reading_a_file_of_secrets_asks(server, tmp_path):
    put(tmp_path, {".env": "STRIPE_KEY=sk_live_" + "a1" * 12, "notes.md": "Hello"})
    read = event("PreToolUse", tool_name="Read", cwd=str(tmp_path))
    assert send(read | {"tool_input": {"file_path": "notes.md"}}) == {}
    assert send(read | {"tool_input": {"file_path": ".env"}})["permissionDecision"] == "deny"


def test_a_search_that_would_print_a_secret_asks_and_then_passes(server, person, tmp_path):
    def search(**given):
        call = event("PreToolUse", tool_name="Grep", cwd=str(tmp_path / "shop"))
        return send(call | {"tool_input": given | {"output_mode": "content"}})

    put(tmp_path, {"shop/.env": "PORT=80\nSTRIPE_KEY=sk_live_" + "a1" * 12})
    assert search(pattern="PORT") == search(pattern="STRIPE", glob="*.ts") == {}
    assert search(pattern="sk_l", glob=".env*")["permissionDecision"] == "deny"
    person.decide(person.next_request(), approve())
    assert search(pattern="sk_l", glob=".env*")["permissionDecision"] == "allow"
