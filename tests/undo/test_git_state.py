"""What a step does to git's index, HEAD and worktrees. The commands are this file's own."""

import os
import subprocess

import pytest

from tests.undo.trees import git, put, repository, state, step, undo
from yourcall.undo import limits, notes

STAGED = "one = 1\ntwo = 2\nstaged = 3\n"


@pytest.fixture(autouse=True)
def author(project):
    git(project, "config", "user.name", "dev")
    git(project, "config", "user.email", "dev@example.com")


def run(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("then", "command"),
    [
        ("echo other > a.py", "git reset --hard"),
        ("rm a.py", "git checkout HEAD -- a.py"),
        ("git show HEAD:a.py > a.py", "git reset --hard"),  # which changes no file
        ("echo other > a.py", "git restore --staged a.py"),
        ("echo other > a.py; git update-index --index-version 4", "git rm -f a.py"),
        ("echo other > a.py; git update-index --split-index", "git reset --hard"),
        ("echo other > a.py; git pack-refs --all", "git checkout -f --detach"),
    ],
)
def test_a_version_that_only_the_index_held_is_told_of(project, then, command):
    times = "split" not in then  # git touches a shared index whenever it reads one
    put(project, {"a.py": STAGED})
    run(f"git add a.py; {then}")
    with step(project) as made:
        run(command)
        gits_own = state(project / ".git", times=times)
    [staged] = made.report["git"]["staged"]
    assert (staged["path"], git(project, "show", staged["blob"])) == ("a.py", STAGED.encode())
    assert f"git show {staged['blob']}" in notes.discarded(made.report)
    assert "Discarded the staged a.py" in undo("--list")
    assert f"a.py  git show {staged['blob']}" in undo("--last", "--yes", status=1)
    assert state(project / ".git", times=times) == gits_own
    assert os.listdir(os.path.join(limits.store_folder(), "indexes")) == []


def test_it_is_told_of_before_the_first_commit_and_in_a_worktree(project, tmp_path):
    git(tmp_path, "init", "-q", "fresh")
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    for folder in (tmp_path / "fresh", tmp_path / "tree"):
        put(folder, {"new.py": STAGED})
        git(folder, "add", "new.py")
        (folder / "new.py").unlink()
        with step(folder) as made:
            git(folder, "reset", "--hard")
        assert made.report["git"]["staged_count"] == 1


@pytest.mark.parametrize(
    ("then", "command"),
    [
        ("true", "git reset --hard"),  # the undo point has it
        ("echo more >> a.py", "git reset"),
        ("echo other > a.py", "git add a.py"),
        ("echo other > a.py", "git commit -m Work"),
        ("echo other > a.py", "git commit -am Work"),
        ("echo other > a.py", "git commit -m Work && git reset --hard HEAD~"),
        ("echo other > a.py", "git stash"),
    ],
)
def test_a_staged_version_that_is_kept_or_outdated_is_not(project, then, command):
    put(project, {"a.py": STAGED})
    run(f"git add a.py; {then}")
    with step(project) as made:
        run(f"{command}; touch new.py")
    assert made.report["git"]["staged"] == []


@pytest.mark.parametrize(
    ("command", "branch"),
    [
        ("git switch other", "other@"),
        ("git checkout --detach other", ""),
        ("git merge other", "main@"),
        ("git reset --hard other && git pack-refs --all", "main@"),
        ("echo 1 > c.py; git add c.py; git commit -m Work", "main@"),
    ],
)
def test_a_moved_head_is_told_of_before_the_question(project, command, branch):
    run("git switch -c other; echo 2 > a.py; git commit -am Other; git switch main")
    before = git(project, "rev-parse", "HEAD").decode()[:8]
    with step(project) as first:
        put(project, {"new.py": "1"})
    with step(project):
        run(command)
    after = git(project, "rev-parse", "HEAD").decode()[:8]
    for which in (["--last"], ["--since", first.id]):
        told = undo(*which, input="n\n", status=1).partition("Undo this?")[0]
        assert f"HEAD has moved from main@{before} to {branch}{after}." in told
    assert "HEAD" not in undo(first.id, "--yes")


@pytest.mark.parametrize("place", ["trees/fix", "../fix"])
def test_a_new_worktree_is_left_whole(project, place):
    with step(project, place) as made:
        run(f"git worktree add {place}; rm a.py")
    assert "fix  (stays: it is a worktree" in undo(made.id, "--yes", "--force", status=1)
    assert (git(project / place, "status", "--short"), (project / "a.py").exists()) == (b"", True)
    git(project, "worktree", "remove", place)
    undo(made.id, "--yes")
    assert "[undone]" in undo("--list")


@pytest.mark.parametrize("place", ["trees/fix", "../fix"])
def test_a_removed_worktree_comes_back_as_a_plain_folder(project, place):
    git(project, "worktree", "add", place)
    put(project / place, {"notes.md": "Mine"})
    with step(project, place) as made:
        git(project, "worktree", "remove", "--force", place)
    assert "git has forgotten this worktree" in undo(made.id, "--yes", status=1)
    assert (project / place / "notes.md").read_text() == "Mine"
    assert not (project / place / ".git").exists()


def test_a_worktree_that_git_still_knows_comes_back_as_one(project):
    git(project, "worktree", "add", "fix")
    with step(project) as made:
        run("rm -r fix")
    undo(made.id, "--yes")
    assert git(project / "fix", "status", "--short", "--branch") == b"## fix\n"


def test_a_new_repository_is_said_to_stay(project):
    with step(project) as made:
        repository(project / "tool", {"c.py": "1"})
    assert "tool/.git  (stays: undo never removes" in undo(made.id, "--yes", status=1)
    assert os.listdir(project / "tool") == [".git"]
