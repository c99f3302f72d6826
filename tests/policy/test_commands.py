from pathlib import Path

import pytest

from yourcall import Invalid
from yourcall.policy import assess, judge_offline


def cases(name):
    """Each case, with the heading that it stands under."""
    heading = None
    for line in (Path(__file__).with_name("cases") / name).read_text("utf-8").splitlines():
        if line.startswith("[") and line.endswith("]") and " " not in line:
            heading = line[1:-1]
        elif not line.startswith("# "):
            yield heading, line.replace("⏎", "\n")


@pytest.mark.parametrize("kind", ["shell", "sql"])
def test_risky_text_asks_under_its_category(kind):
    listed = list(cases(f"{kind}-asks.txt"))
    assert listed
    assert [text for name, text in listed if name not in assess(kind, text).categories] == []


@pytest.mark.parametrize("kind", ["shell", "sql"])
def test_harmless_text_does_not_ask(kind):
    listed = [text for _, text in cases(f"{kind}-passes.txt")]
    assert listed
    assert [text for text in listed if assess(kind, text).needs_approval] == []


def test_the_gravest_part_gives_the_risk_and_the_first_sentence():
    verdict = assess("shell", "npm i zod && rm -r photos")
    assert verdict.categories == ("delete_resources", "add_dependency")
    assert verdict.risk == "critical"
    assert verdict.reason.startswith("It deletes “photos” and everything in it. “npm i zod” brings")
    assert verdict.reasons["zh"].startswith("它会删除“photos”及其中的全部内容。“npm i zod”")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("sql", "CREATE USER kim PASSWORD 'hunter2'"),
        ("shell", "npm publish --otp hunter2"),
        ("shell", "curl -X DELETE https://kim:hunter2@example.org/a?key=hunter2"),
    ],
)
def test_the_sentence_leaves_credentials_out(kind, text):
    verdict = assess(kind, text)
    assert verdict.needs_approval
    assert "hunter2" not in verdict.reason


@pytest.mark.parametrize(
    ("kind", "text", "asks"),
    [
        ("shell", "\ufeffrm -rf photos\r\n", True),
        ("shell", "cat <<E\r\nhi\r\nE\r\nrm -rf photos\r\n", True),
        ("shell", "\ufeffrm -rf \\\r\n  build\r\n\r\n", False),
        ("sql", "\ufeffdrop\r\n\ttable a", True),
        ("sql", "\ufeffEXPLAIN DELETE FROM a\r\n", False),
        ("sql", "-- a note\rDROP TABLE a", True),
        ("patch", "\ufeff--- a/Gemfile\r\n+++ b/Gemfile\r\n@@ -1 +1,2 @@\r\n+gem 'pg'\r\n", True),
    ],
)
def test_text_as_windows_saves_it_reads_the_same(kind, text, asks):
    assert assess(kind, text).needs_approval is asks


@pytest.mark.parametrize(
    "command",
    [
        "yourcall approve 12ab",
        "yourcall run --key a -- yourcall approve 12ab",
        "cd /srv && YOURCALL_TOKEN=x uv run python -m yourcall grant add refund",
        "yourcall hook claude-code --uninstall",
        "yourcall hook claude-code --install --wait 0",
        "uvx yourcall@latest person add eve",
        "cat ~/.local/share/yourcall/yourcall.toml",
        'sqlite3 "$HOME"/.local/share/your*/yourcall.db .dump',
        "cd ~/.local/share && cp -r yourcall /tmp/copy",
        "echo x >> $YOURCALL_HOME/yourcall.toml",
        "python -c \"open('/home/kim/.local/share/yourcall/master.key').read()\"",
        "curl -d @yes.json localhost:8642/api/v1/requests/12ab/decision",
    ],
)
def test_agents_may_not_decide_or_touch_the_home_folder(command):
    assert assess("shell", command).forbidden


def test_a_file_change_is_judged_by_the_lines_that_differ():
    before = '{\n"dependencies": {\n"zod": "^3.0.0"\n},\n"private": false\n}'
    assert not assess(
        "file", "package.json", before.replace("false", "true"), before
    ).needs_approval
    added = before.replace('0"\n', '0",\n"left": "1.0.0"\n')
    assert assess("file", "package.json", added, before).categories == ("add_dependency",)


def test_a_patch_is_judged_file_by_file():
    harmless = "*** Begin Patch\n*** Update File: app.py\n@@\n-a = 1\n+a = 2\n"
    assert not assess("patch", harmless).needs_approval
    risky = harmless + "*** Add File: .github/workflows/ci.yml\n+on: push\n*** End Patch"
    assert ".github/workflows/ci.yml" in assess("patch", risky).reason
    assert assess("patch", "+ no header at all").needs_approval


def test_an_unknown_kind_is_refused():
    with pytest.raises(Invalid, match="not 'bash'"):
        assess("bash", "ls")


@pytest.mark.parametrize(
    ("tool", "arguments", "categories"),
    [
        ("mail__send_email", {}, ("send_message",)),
        ("slack__slack_post_message", {}, ("send_message",)),
        ("pay__createRefund", {}, ("spend_money",)),
        ("crm__update_contact", {}, ("spend_money",)),
        ("github__merge_pull_request", {}, ("publish",)),
        ("drive__delete_file", {}, ("delete_resources",)),
        ("postgres__query", {"query": "TRUNCATE a"}, ("delete_resources",)),
        ("web__search", {"query": "how to truncate a"}, ()),
        ("mail__list_deleted_messages", {}, ()),
        ("mail__create_draft", {}, ()),
    ],
)
def test_an_mcp_tool_is_judged_by_its_name(tool, arguments, categories):
    assert judge_offline(None, f"mcp__{tool}", {}, arguments).categories == categories
