"""An undo never takes away the last copy of anything, and says how far it got."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.undo.trees import put, state, step, undo
from yourcall.model.step_ids import short_step_id
from yourcall.undo import limits, restoring


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_SIZE", 1000)


def listed(made):
    return next(line for line in undo("--list").splitlines() if short_step_id(made.id) in line)


@pytest.mark.parametrize("choice", [[], ["--force"], ["--keep-changed"]])
@pytest.mark.parametrize("content", [b"x" * 5000, os.urandom(5000)], ids=["small", "large"])
def test_the_archive_of_a_file_that_was_not_saved_stays(project, content, choice):
    put(project, {"big.log": content})
    with step(project) as made:
        subprocess.run("gzip big.log; mkdir old; mv big.log.gz old; rm a.py", shell=True)
    assert "old/big.log.gz  (stays: " in undo(made.id, "--yes", *choice, status=1)
    assert subprocess.check_output(["gzip", "-dc", "old/big.log.gz"]) == content
    assert (project / "a.py").exists()
    assert listed(made).endswith("[partly undone]")


def test_an_archive_that_took_in_such_a_file_is_not_reverted_unasked(project):
    put(project, {"big.log": "x" * 5000, "logs.gz": b"\0"})
    with step(project) as made:
        subprocess.run("gzip -c big.log > logs.gz; rm big.log", shell=True, check=True)
    assert "logs.gz  (may hold the only copy" in undo(made.id, "--yes", status=1)
    assert subprocess.check_output(["gzip", "-dc", "logs.gz"]) == b"x" * 5000


def test_the_archive_of_a_folder_that_was_left_out_stays(project):
    with step(project) as made:
        subprocess.run("tar czf history.tgz --remove-files .git", shell=True, check=True)
    assert "history.tgz  (stays: " in undo(made.id, "--yes", "--force", status=1)
    assert (project / "history.tgz").exists()


def test_a_large_file_that_only_grew_holds_nothing_back(project):
    put(project, {"big.log": "x" * 5000})
    with step(project) as made:
        subprocess.run("echo more >> big.log; echo new > new.py", shell=True, check=True)
    undo(made.id, "--yes", status=1)
    assert not (project / "new.py").exists()


@pytest.mark.parametrize("name", ["big.db", "node_modules/patched.js"])
def test_a_folder_does_not_make_way_for_a_file_while_it_holds_what_is_not_saved(project, name):
    with step(project) as made:
        (project / "a.py").unlink()
        (project / "a.py").mkdir()
    put(project / "a.py", {name: "x" * 5000})
    assert "a.py  (stays: " in undo(made.id, "--yes", "--force", status=1)
    assert (project / "a.py" / name).exists()


def test_a_kept_file_does_not_go_with_its_folder(project):
    with step(project) as made:
        (project / "a.py").unlink()
        put(project, {"a.py/inner.py": "Theirs"})
    put(project, {"a.py/inner.py": "Mine"})
    undo(made.id, "--yes", "--keep-changed")
    assert (project / "a.py/inner.py").read_text() == "Mine"


def test_a_moved_file_is_kept_if_its_old_place_is(project):
    with step(project) as made:
        (project / "a.py").rename(project / "moved.py")
    put(project, {"a.py": "Mine"})
    undo(made.id, "--yes", "--keep-changed")
    assert (project / "moved.py").read_text() == "one = 1\ntwo = 2\n"


def test_an_archive_stays_if_its_original_fails_to_come_back(project):
    with step(project) as made:
        subprocess.run(["gzip", "a.py"], check=True)
    file = Path(*limits.project_files())
    file.write_bytes(file.read_bytes().replace(b"two = 2", b"two = 3"))
    assert "a.py.gz  (stays: " in undo(made.id, "--yes", status=1)
    assert (project / "a.py.gz").exists()


@pytest.mark.parametrize("name", ["a.py", "new.py"])
def test_what_is_written_while_an_undo_runs_is_not_lost(project, monkeypatch, name):
    with step(project) as made:
        put(project, {name: "Theirs"})
    apply = restoring.apply
    monkeypatch.setattr(restoring, "apply", lambda *it: put(project, {name: "Mine"}) or apply(*it))
    assert "changed during the undo" in undo(made.id, "--yes", "--force", status=1)
    assert (project / name).read_text() == "Mine"


def test_a_large_file_that_was_moved_over_another_is_moved_back(project):
    put(project, {"new.db": "n" * 5000, "old.db": "o" * 5000})
    with step(project) as made:
        (project / "new.db").rename(project / "old.db")
    assert [file["path"] for file in made.report["files"] if file["is_lost"]] == ["old.db"]
    undo(made.id, "--yes", status=1)
    assert (project / "new.db").read_text() == "n" * 5000


def test_the_list_follows_a_partial_undo_its_rest_and_their_redos(project):
    with step(project) as made:
        put(project, {"a.py": "Theirs", "lib/b.py": "Theirs"})
    put(project, {"a.py": "Mine"})
    before = state(project)
    undos = []
    for choice, mark in (("--keep-changed", "[partly undone]"), ("--force", "[undone]")):
        undos.append(undo(made.id, "--yes", choice).split()[-1])
        assert listed(made).endswith(mark)
    undo(undos[1], "--yes")
    shown = json.loads(undo("--list", "--json"))["steps"][-1]
    assert (shown["is_undone"], shown["is_partly_undone"]) == (False, True)
    undo(undos[0], "--yes")
    assert (listed(made).endswith("Do something"), state(project)) == (True, before)


def test_a_conflict_names_the_later_step_unless_that_is_undone(project):
    with step(project) as first:
        put(project, {"a.py": "1"})
    with step(project) as second:
        put(project, {"a.py": "2"})
    told = undo(first.id, "--yes", status=1)
    assert f"a.py  (a later step changed it: {short_step_id(second.id)}, Do something)" in told
    undo(second.id, "--yes")
    put(project, {"a.py": "Mine"})
    assert "a.py  (has changed since)" in undo(first.id, "--yes", status=1)
