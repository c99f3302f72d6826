"""Undo points and `yourcall undo`, with no server."""

import json
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.undo.trees import begin, git, put, repository, state, step, undo
from yourcall.cli import main
from yourcall.model.step_ids import short_step_id
from yourcall.undo import limits, notes, steps, store

MB = 2**20


def test_ignored_files_and_a_database_come_back_and_regenerable_folders_do_not(project):
    put(project, {".env": "KEY=1", "node_modules/x/index.js": "x", "build/notes.md": "Mine"})
    database = sqlite3.connect(project / "dev.db")
    database.executescript("CREATE TABLE orders (id); INSERT INTO orders VALUES (7)")
    database.close()
    before = state(project)
    with step(project) as made:
        git(project, "clean", "-fdxq")
    assert made.unsaved[str(project / "node_modules")] == "regenerable"
    assert "restore .env" in undo(short_step_id(made.id), "--yes")
    assert state(project) == {k: v for k, v in before.items() if b"node_modules" not in k}


def test_it_asks_first_and_an_undo_can_be_undone(project):
    with step(project) as made:
        (project / "a.py").unlink()
    undo(made.id, input="n\n", status=1)
    assert not (project / "a.py").exists()
    command = undo(made.id, input="y\n").rpartition("yourcall undo ")[2].strip()
    assert (project / "a.py").exists()
    assert "nothing to put back" in undo(made.id)
    assert "'a.py'" in notes.take("session")
    undo(command, "--yes")
    assert not (project / "a.py").exists()
    assert [each["is_undone"] for each in json.loads(undo("--list", "--json"))["steps"]] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("insist", "text"), [("--force", "one = 1\ntwo = 2\n"), ("--keep-changed", "Mine")]
)
def test_it_stops_at_a_file_that_has_changed_since(project, insist, text):
    with step(project):
        put(project, {"a.py": "Theirs", "lib/b.py": "Theirs"})
    put(project, {"a.py": "Mine"})
    assert "a.py  (has changed since)" in undo("--last", "--yes", status=1)
    assert (project / "lib/b.py").read_text() == "Theirs"
    undo("--last", "--yes", insist)
    assert [(project / name).read_text() for name in ("a.py", "lib/b.py")] == [text, "three = 3\n"]
    undo("--last", "--yes")
    assert (project / "a.py").read_text() == "Mine"


def test_going_back_several_steps_spares_what_a_person_did_between_them(project):
    with step(project) as first:
        put(project, {"a.py": "1"})
    put(project, {"lib/b.py": "Mine", "new/mine.txt": "Mine"})
    with step(project):
        put(project, {"a.py": "2", "new/theirs.txt": "2"})
    undo("--since", first.id, "--yes")
    assert git(project, "status", "--short", "-uall") == b" M lib/b.py\n?? new/mine.txt\n"

    with step(project) as first:
        put(project, {"a.py": "1"})
    put(project, {"a.py": "Mine"})
    with step(project):
        put(project, {"a.py": "2"})
    assert "has changed since" in undo("--since", first.id, "--yes", status=1)


def test_what_a_background_process_removes_after_its_step_can_be_put_back(project):
    put(project, {"notes.md": "Mine"})
    with step(project):
        pass
    (project / "notes.md").unlink()
    with step(project):
        pass
    [between] = json.loads(undo("--list", "--json"))["steps"]
    undo("--last", "--yes", status=1)
    undo(between["id"], "--yes")
    assert (project / "notes.md").read_text() == "Mine"


def test_a_named_path_is_saved_outside_the_project_and_behind_a_link(project, tmp_path):
    put(tmp_path, {"docs/cv.md": "Mine", "dotfiles/rc": "Mine"})
    (project / "rc").symlink_to(tmp_path / "dotfiles/rc")
    before = state(tmp_path / "docs"), state(tmp_path / "dotfiles")
    with step(project, tmp_path / "docs", "rc", tmp_path / "made/for/it"):
        shutil.rmtree(tmp_path / "docs")
        put(tmp_path, {"shop/rc": "Theirs", "made/for/it": "New"})
    undo("--last", "--yes")
    assert (state(tmp_path / "docs"), state(tmp_path / "dotfiles")) == before
    assert not (tmp_path / "made").exists()


def test_nothing_is_written_through_a_link_that_has_replaced_a_folder(project, tmp_path):
    with step(project):
        (project / "lib/b.py").unlink()
    (project / "lib").rmdir()
    (tmp_path / "elsewhere").mkdir()
    (project / "lib").symlink_to(tmp_path / "elsewhere")
    undo("--last", "--yes", status=1)
    undo("--last", "--yes", "--force")
    assert state(tmp_path / "elsewhere") == {}
    assert git(project, "status", "--short") == b""


def test_a_nested_repository_comes_back_whole_but_its_commits_are_never_taken_back(project):
    inner = repository(project / "vendor/lib", {"c.py": "1"})
    with step(project):
        put(inner, {"c.py": "2"})
        git(inner, "commit", "-qam", "Second")
    gits_own = state(inner / ".git", times=True)
    undo("--last", "--yes")
    assert ((inner / "c.py").read_text(), state(inner / ".git", times=True)) == ("1", gits_own)
    before = state(project / "vendor")
    with step(project) as made:
        shutil.rmtree(project / "vendor")
    assert [file["path"] for file in made.report["files"]] == [
        "vendor/lib/c.py",
        "vendor/lib/.git/",
    ]
    undo("--last", "--yes")
    assert state(project / "vendor") == before


def test_a_removed_project_comes_back_with_its_history(project, tmp_path, monkeypatch):
    before = state(project)
    monkeypatch.chdir(tmp_path)
    with step(project, project, destructive=True) as made:
        shutil.rmtree(project)
    assert not any(made.unsaved.values())
    undo("--last", "--yes")
    assert state(project) == before


def test_a_worktree_and_a_plain_folder_are_projects_of_their_own(project, tmp_path, monkeypatch):
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    put(tmp_path / "plain", {"lib/b.py": "Mine"})
    for folder in (tmp_path / "tree", tmp_path / "plain"):
        with step(folder):
            (folder / "lib/b.py").unlink()
    undo("--last", "--yes", status=1)
    for folder in (tmp_path / "tree", tmp_path / "plain"):
        monkeypatch.chdir(folder / "lib")
        undo("--last", "--yes")
        assert (folder / "lib/b.py").exists()


def test_parallel_calls_each_get_their_own_step(project):
    put(project, {f"{n}.txt": "Mine" for n in range(8)})
    command = begin(project)

    def write(number):
        with step(project, f"{number}.txt", meanings=["path"], destructive=True) as made:
            put(project, {f"{number}.txt": "Theirs"})
        return made

    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(write, range(8)))
    (project / "a.py").unlink()
    assert [file["path"] for file in steps.finish("session", command.id)["files"]] == ["a.py"]
    undo(made[3].id, "--yes")
    assert [(project / f"{n}.txt").read_text() for n in (2, 3, 4)] == ["Theirs", "Mine", "Theirs"]


def test_a_step_whose_agent_was_killed_can_be_undone_without_those_after_it(project):
    killed = begin(project)
    (project / "a.py").unlink()
    with step(project, session="another"):
        put(project, {"new.py": "New"})
    undo(killed.id, "--yes")
    assert git(project, "status", "--short") == b"?? new.py\n"


KILLED = """
import os, signal, sys
from yourcall.cli import main
from yourcall.undo import scanning, steps
scanning._COMMIT_EVERY_BYTES = 500
calls_left = int(sys.argv[2])
def count(frame, event, called):
    global calls_left
    if event == "c_return" and called.__name__ in "execute replace unlink rmdir mkdir open".split():
        calls_left -= "/undo/" in frame.f_code.co_filename
        if not calls_left:
            os.kill(os.getpid(), signal.SIGKILL)
import hashlib, yourcall.cli.undo
yourcall.cli.undo._post = lambda *_, **__: {}
yourcall.cli.undo.words()("files.undo")
for line in sys.stdin:
    calls_left = int(line)
    if not (child := os.fork()):
        sys.setprofile(count)
        if sys.argv[1] == "save":
            steps.save(".", [], ["shell"]).begin("killed", "key", None, "Killed")
            steps.finish("killed", "key")
        else:
            main(["undo", sys.argv[1], "--yes"], standalone_mode=False)
        os._exit(0)
    print("status", os.waitpid(child, 0)[1], flush=True)
"""


def kill_ever_later(what, every):
    """Kills it after 1 call to the disk, then after more, until it gets to its end."""
    command = [sys.executable, "-c", KILLED, what, "0"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as runner:
        for kills, calls in enumerate(range(1, 10_000, every)):
            print(calls, file=runner.stdin, flush=True)
            status = next(line for line in runner.stdout if line.startswith("status"))
            if int(status.split()[1]) != signal.SIGKILL:
                assert (status, kills > 10) == ("status 0\n", True)
                return


def test_a_kill_at_any_point_of_saving_or_undoing_loses_nothing(project):
    put(project, {f"docs/{n}/{n}.txt": f"Mine {n}" for n in range(6)})
    before = state(project)
    kill_ever_later("save", every=3)
    with step(project) as made:
        shutil.rmtree(project / "docs")
        shutil.rmtree(project / "lib")
        (project / "a.py").unlink()
        put(project, {"lib": "Now a file", "a.py/now": "a folder"})
    kill_ever_later(made.id, every=3)
    assert state(project) == before


def test_an_interrupted_undo_is_listed_as_partial(project, monkeypatch):
    with step(project) as made:
        (project / "a.py").unlink()
    with monkeypatch.context() as patch:
        patch.setattr("yourcall.undo.writing.Writer.write", lambda *given: sys.exit(9))
        undo(made.id, "--yes", status=9)
    assert "partly undone" in undo("--list")
    undo(made.id, "--yes")
    assert "partly undone" not in undo("--list")


def test_what_is_too_large_is_evidence_and_is_never_overwritten(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_SIZE", 100)
    put(project, {"big.db": "x" * 101})
    with step(project) as made:
        (project / "big.db").unlink()
        put(project, {"a.py": "y" * 101})
    assert made.unsaved[str(project / "big.db")] == "too_large"
    assert made.report["counts"]["lost"] == 1
    told = undo("--last", "--yes", "--force", status=1)
    assert "a.py  (stays: no copy of it can be saved first" in told
    assert "big.db  (cannot be put back)" in told
    (project / "a.py").rename(project.parent / "a.py")
    assert (project.parent / "a.py").read_text() == "y" * 101
    undo("--last", "--yes", status=1)
    assert git(project, "status", "--short") == b""


@pytest.mark.parametrize("command", ["mv node_modules old", "python tidy.py"])
def test_what_was_moved_in_from_an_unsaved_place_is_not_removed(project, command):
    put(project, {"node_modules/a/index.js": "patched"})
    time.sleep(0.05)  # a file's times are only as exact as the clock's tick
    steps.save(str(project), [], ["shell"]).begin("s", "k", "f00d", command)
    (project / "node_modules").rename(project / "old")
    put(project, {"unpacked.txt": "It keeps its archive's time"})
    os.utime(project / "unpacked.txt", (1, 1))
    steps.finish("s", "k")
    assert "index.js  (stays: it was moved here" in undo("--last", "--yes", status=1)
    assert (project / "unpacked.txt").exists() == command.startswith("mv")
    assert (project / "old/a/index.js").read_text() == "patched"


def test_a_point_that_is_pruned_before_its_step_opens_is_saved_again(project):
    put(project.parent, {"report.md": "Mine"})
    point = steps.save(str(project), [str(report := project.parent / "report.md")], ["shell"])
    (other := project.parent / "other").mkdir()
    with step(other):  # a project's first step prunes every store
        put(other, {"a": "1"})
    point.begin("s", "k", "f00d", "cp a.py ../report.md")
    report.write_text("Gone")
    steps.finish("s", "k")
    undo("--last", "--yes")
    assert report.read_text() == "Mine"


def test_a_file_too_large_to_save_is_moved_back(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_SIZE", 100)
    put(project, {"lib/big.db": "x" * 101})
    before = state(project)
    with step(project):
        (project / "lib").rename(project / "archive")
    after = state(project)
    for expected in (before, after):
        undo("--last", "--yes")
        assert state(project) == expected


def test_on_a_full_disk_nothing_is_claimed_and_earlier_steps_survive(project, monkeypatch):
    with step(project) as earlier:
        (project / "a.py").unlink()
    put(project, {"new.txt": os.urandom(200_000)})
    with monkeypatch.context() as nearly_full:
        nearly_full.setattr(limits, "free_disk_space", lambda: 0)
        point = steps.save(str(project), [], ["shell"])
        assert point.unsaved[str(project / "new.txt")] == "no_space"
    # A limit on the size of files fails a write as a full disk does.
    limited = (
        "import resource; from yourcall.undo import steps\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, [{limits.store_size()}] * 2)\n"
        "assert steps.save('.', [], ['shell']).unsaved is None"
    )
    subprocess.run([sys.executable, "-c", limited], check=True)
    undo(earlier.id, "--yes")
    assert (project / "a.py").exists()


def test_a_point_that_ran_out_of_time_says_so_and_its_undo_removes_nothing(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 4)
    put(project, {f"lib/deep/{n}.txt": "Mine" for n in range(9)})
    with step(project, "a.py") as made:
        monkeypatch.setattr(limits, "MAX_FILES", 100)
        (project / "a.py").unlink()
        steps.save(str(project), [], ["shell"])  # a parallel call gets further
    assert "too_many" in made.unsaved.values()
    undo("--last", "--yes")
    assert len(list(project.glob("lib/deep/*"))) == 9
    assert (project / "a.py").exists()
    monkeypatch.setattr(limits, "QUICK_SECONDS", 0)
    assert steps.save(str(project), [], ["shell"]).unsaved[str(project)] == "too_slow"


def test_in_the_home_folder_only_named_paths_are_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    put(tmp_path, {"notes.md": "Mine", "photos/1.jpg": "A photograph"})
    with step(tmp_path, "notes.md", destructive=True) as made:
        (tmp_path / "notes.md").unlink()
    assert made.unsaved == {str(tmp_path): "too_many", str(tmp_path / "notes.md"): ""}
    assert b"A photograph" not in Path(*limits.project_files()).read_bytes()
    undo("--last", "--yes")
    assert (tmp_path / "notes.md").exists()


def test_the_store_is_private_and_stays_within_its_size(project, monkeypatch):
    monkeypatch.setenv("YOURCALL_UNDO_MEGABYTES", "4")
    for _ in range(12):
        last = os.urandom(MB * 3 // 4)
        put(project, {"dev.db": last})
        with step(project) as made:
            (project / "dev.db").unlink()
        assert limits.store_size() <= 4 * MB
        assert str(project / "dev.db") not in made.unsaved
    undo("--last", "--yes")
    assert (project / "dev.db").read_bytes() == last
    modes = [mode for mode, *_ in state(Path(limits.store_folder()).parent).values()]
    assert not any(mode & 0o077 for mode in modes if not stat.S_ISLNK(mode))
    assert "of at most 4 MB, for 1 project" in CliRunner().invoke(main, ["doctor"]).output


def test_old_steps_and_projects_expire(project, tmp_path, monkeypatch):
    put(tmp_path, {"other/a.txt": "Other", "shop/.env": "An old secret"})
    with step(tmp_path / "other"), step(project) as old:
        (project / ".env").unlink()
    later = time.time() + 15 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    with step(project):
        (project / "a.py").unlink()
    assert "no undo point" in undo(old.id, "--yes", status=1)
    assert b"An old secret" not in Path(*limits.project_files()).read_bytes()


def test_a_damaged_store_is_never_restored_from_and_is_begun_afresh(project):
    with step(project):
        (project / "a.py").unlink()
    file = Path(store.file_of(os.fsencode(project)))
    file.write_bytes(file.read_bytes().replace(b"two = 2", b"two = 3"))
    assert "damaged" in undo("--last", "--yes", status=1)
    assert not (project / "a.py").exists()
    file.write_bytes(b"Not a database" * 100)
    with step(project):
        (project / "lib/b.py").unlink()
    undo("--last", "--yes")
    assert (project / "lib/b.py").exists()


def test_names_cannot_command_the_terminal(project):
    with step(project):
        put(project, {"\x1b[2J\nrestore fake": ""})
    assert "\x1b" not in undo("--list") + (printed := undo("--last", "--yes"))
    assert "\nrestore fake" not in printed


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--last"], 1, "No step has changed files"),
        (["%"], 1, "no undo point"),
        (["abcd", "--last"], 2, "Give one of"),
        (["--yes"], 2, "Give one of"),
        (["--last", "--force", "--keep-changed"], 2, "not both"),
    ],
)
def test_wrong_input_is_named(project, arguments, status, says):
    assert says in undo(*arguments, status=status)


@pytest.mark.parametrize("named", [".git/hooks/pre-commit", ".git/hooks"])
def test_a_part_of_the_repository_that_a_command_names_comes_back(project, named):
    put(project, {".git/hooks/pre-commit": "mine"})
    with step(project, named, destructive=True):
        (project / ".git/hooks/pre-commit").unlink()
    undo("--last", "--yes")
    assert (project / ".git/hooks/pre-commit").read_text() == "mine"


def test_a_repository_that_was_started_afresh_comes_back_once_the_new_one_is_away(project):
    before = state(project)
    with step(project, ".git", destructive=True) as made:
        time.sleep(0.05)  # a file's time may lag by a tick
        shutil.rmtree(project / ".git")
        git(project, "init", "-q")
    assert "move it aside" in undo(made.id, "--yes", status=1)
    (project / ".git").rename(project.parent / "new.git")
    undo(made.id, "--yes")
    assert state(project) == before
    assert "nothing to put back" in undo(made.id, "--yes")
