"""Secrets that reach the hook where no pattern alone would know them, or outside a call."""

import pytest

from tests.integrations.test_hook import bash, event, rows, send
from tests.support.tables import everything
from yourcall.model.goals import Goal

KEY = "q7Zr4mXw9LtB2vNc8KdY"


def edit(path, old, new):
    given = {"file_path": path, "old_string": old, "new_string": new}
    return event("PreToolUse", tool_name="Edit", tool_input=given, tool_use_id="a")


@pytest.mark.parametrize(
    ("call", "secret"),
    [
        (edit(".env", "your-key-here", KEY), KEY),
        (edit("settings.py", "your-key-here", KEY), KEY),
        (edit("config.yml", "CHANGE_ME", "Kq860735cZx9Lm"), "Kq860735cZx9Lm"),
        (edit("config.yml", "Winter2026!", "Sommer2027!"), "Winter2026!"),
        (bash("sed -i 's|CHANGE_ME|Tr0ub4dor&3|' config.yml"), "Tr0ub4dor"),
        (edit("notes.md", "", "数据库密码：Rf56tGb78yHn。"), "Rf56tGb78yHn"),
        (edit(".env", "Winter2026!", "Sommer2027!"), "Winter2026!"),
        (edit(".env.production", "", 'SMTP_PASSWORD="plum tree 41 river"'), "tree 41 river"),
        (edit(".env", "", f"PORT=3000\nMAPS={KEY}"), KEY),
        (bash(f"sed -i 's/your-key-here/{KEY}/' .env"), KEY),
        (bash(f"echo MAPS={KEY} >> .env"), KEY),
    ],
)
def test_a_value_for_a_file_of_secrets_is_not_stored(server, call, secret):
    send(call)
    stored = str(everything(server))
    assert secret not in stored
    assert "«vault:" in stored


def test_filling_a_placeholder_in_source_asks(server):
    assert send(edit("config.yml", "CHANGE_ME", "Kq860735cZx9Lm"))["permissionDecision"] == "deny"


@pytest.mark.parametrize("value", ["python3.11", "gpt-4o-mini", "useV2Client", "#ff00AA12"])
def test_an_edit_of_an_ordinary_value_stays_readable(server, value):
    assert send(edit("config.yml", "CHANGE_ME", value)) == {}
    assert value in str(everything(server))


def test_plain_settings_beside_it_stay_readable(server):
    send(edit(".env", "", f"REGION=eu-west-1\nMAPS={KEY}"))
    assert "REGION=eu-west-1" in str(everything(server))


def test_a_secret_in_an_error_is_not_stored(server):
    send(bash("ls", id_="a"))
    send(bash("ls", "PostToolUseFailure", "a", error=f"No route to postgres://app:{KEY}@db/shop"))
    stored = str(everything(server))
    assert KEY not in stored
    assert "No route to postgres://app:«vault:" in stored


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Fix the cart", "Claude Code in shop: Fix the cart"),
        ("Sign in as kim, the password is Tr0ub4dor!", "Claude Code in shop"),
        (f"{'Deploy it. ' * 6}Use ghp_{KEY}", "Claude Code in shop"),
        ("Use the api key Xk29fLq8Zr41Mn7Bv3Tc5Yh for maps", "Claude Code in shop"),
    ],
)
def test_a_prompt_with_a_secret_is_left_out_of_the_title(server, prompt, title):
    send(event("UserPromptSubmit", prompt=prompt))
    assert [goal.title for goal in rows(server, Goal)] == [title]
