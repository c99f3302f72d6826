"""The proxy before the reference filesystem server: an approval covers the files as they were."""

import asyncio

import pytest
from mcp import Client

from tests.integrations.hosts.mcp import text
from tests.integrations.test_mcp_proxy import proxy
from tests.support import programs
from yourcall.integrations.mcp import file_tools
from yourcall.testing import approve


def test_an_approval_is_void_once_a_file_that_the_call_names_has_changed(person, tmp_path):
    (folder := tmp_path / "files").mkdir()
    edits = [{"oldText": "rent 1", "newText": "rent 2"}]
    calls = [
        ("f", "write_file", {"path": str(folder / "f"), "content": "rent 2\n"}),
        ("a", "write_file", {"path": "~/files/a", "content": "rent 2\n"}),
        ("b", "write_file", {"path": "b", "content": "rent 2\n"}),
        ("new", "write_file", {"path": "new", "content": "rent 2\n"}),
        ("c", "edit_file", {"path": "c", "edits": edits}),
        ("d", "move_file", {"source": str(folder / "d"), "destination": "e"}),
    ]
    for name in "abcdf":
        (folder / name).write_text("rent 1\n")

    def asked():
        [listed] = person.inbox()
        return person.api.get(f"/requests/{listed['id']}")

    async def main():
        started = proxy("--hold", 0.05, "--", programs.find("mcp-server-filesystem"), folder)
        started.env |= {"HOME": str(tmp_path)}
        async with Client(started) as client:
            for name, *call in calls:
                await client.call_tool(*call)
                first = asked()
                if name in ("a", "b"):
                    assert "-rent 1\n+rent 2" in first["evidence"]["diffs"][0]["text"]
                person.decide(first, approve())
                (folder / name).write_text("rent 1\na day's work\n")

                assert "still pending" in text(await client.call_tool(*call))
                assert (folder / name).read_text() == "rent 1\na day's work\n"
                again = asked()
                assert "evidence_changed" in str(again["concerns"])
                person.decide(again, approve())
                assert not (await client.call_tool(*call)).is_error

    asyncio.run(main())
    assert {(folder / name).read_text() for name in ("a", "b", "new")} == {"rent 2\n"}
    assert (folder / "e").exists()


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("create_or_update_file", {"repo": "shop"}),
        ("append_file", {}),
        ("write_file", {"mode": "append"}),
    ],
)
def test_a_call_that_may_not_replace_a_local_file_is_not_shown_as_a_diff(name, more):
    assert file_tools.declare(name, {"path": "README.md", "content": "Hello"} | more) == {}


def test_relative_paths_start_at_the_clients_roots(tmp_path):
    (root := tmp_path / "my files").mkdir()
    folders = file_tools.Folders(["server", str(tmp_path)])
    folders.learn_roots({"roots": [{"uri": root.as_uri()}]})
    assert folders.all[:2] == [str(root), str(tmp_path)]
