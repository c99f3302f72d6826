"""The folder that the agent works in: its tools, each an action under policy, and its changes."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import dropwhile, islice, pairwise
from pathlib import Path
from typing import Any

from yourcall.agent import shell
from yourcall.client.adapters import action, current_scope
from yourcall.model.errors import Invalid
from yourcall.model.templates import shorten
from yourcall.model.values import Json

_MAX_DIFF_LENGTH = 2_000_000
_MAX_EDITED_SIZE = 2_000_000
_MAX_LINES = 400
_TURNS = "yourcall-turns"


class CommandFailed(Exception):
    pass


def _turns_in(log: Path) -> list[tuple[str, str]]:
    """Each goal's id, with the tree that it found."""
    return re.findall(r"(?m)^(\w+) (\w{40,})$", log.read_text() if log.exists() else "")


class Workspace:
    def __init__(self, folder: Path, pass_env: Sequence[str], command_seconds: float) -> None:
        self.folder = folder.resolve()
        if not self.folder.is_dir():
            raise Invalid(f"There is no folder {str(folder)!r}.")
        if not any((each / ".git").exists() for each in (self.folder, *self.folder.parents)):
            raise Invalid(f"{self.folder} is not in a git repository. Run `git init` there.")
        self._env = shell.environment(pass_env)
        self._seconds = command_seconds

    def __yourcall__(self) -> str:
        return str(self.folder)

    def tools(self) -> list[Callable[..., Any]]:
        """As the model sees them. Paths are resolved first, so policy judges the real file."""
        here = str(self.folder)

        @action(
            name="agent.shell",
            intent={"en": "Run {command}", "zh": "运行 {command}"},
            judged_by={"command": "shell", "directory": "directory"},
        )
        async def run(command: str, directory: str) -> str:
            ran = await shell.run(["bash", "-c", command], directory, self._env, self._seconds)
            if ran.exit_code is None:
                raise CommandFailed(f"Stopped after {self._seconds:g} seconds.\n{ran.output}")
            if ran.exit_code:
                raise CommandFailed(f"Exit code {ran.exit_code}.\n{ran.output}")
            return ran.output

        @action(name="agent.read", intent={"en": "Read {path}", "zh": "读取 {path}"})
        async def read(path: str, first_line: int) -> str:
            return await asyncio.to_thread(self._read, path, max(first_line, 1))

        @action(
            name="agent.write",
            intent={"en": "Write {path}", "zh": "写入 {path}"},
            judged_by={"path": "path", "content": "content", "directory": "directory"},
        )
        async def write(path: str, content: str, directory: str) -> None:
            (file := self._inside(path, directory)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode())

        @action(
            name="agent.edit",
            intent={"en": "Edit {path}", "zh": "修改 {path}"},
            judged_by={
                "path": "path",
                "old": "replaces",
                "new": "content",
                "directory": "directory",
            },
        )
        async def edit(path: str, old: str, new: str, directory: str) -> None:
            _replace_once(self._inside(path, directory), old, new)

        async def run_command(command: str) -> str:
            """Run a bash command in the folder, for its output. A risky one waits for a person."""
            return await run(command, here) or "It succeeded, with no output."

        async def read_file(path: str, first_line: int = 1) -> str:
            """Read part of a text file in the folder."""
            return await read(self._relative(path), first_line)

        async def write_file(path: str, content: str) -> str:
            """Create a file in the folder, or replace all of it."""
            await write(self._relative(path), content, here)
            return "Written."

        async def edit_file(path: str, old: str, new: str) -> str:
            """Replace the text `old`, which must occur exactly once in the file, with `new`."""
            await edit(self._relative(path), old, new, here)
            return "Edited."

        return [run_command, read_file, write_file, edit_file]

    @action(name="agent.check", intent={"en": "Check: {name}", "zh": "检查：{name}"})
    async def check(self, name: str, command: str) -> Json:
        """A check that fails has still been made, so it is a result and is not repeated."""
        ran = await shell.run(["bash", "-c", command], str(self.folder), self._env, self._seconds)
        return {"passed": ran.exit_code == 0, "exit_code": ran.exit_code, "output": ran.output}

    @action(name="agent.baseline", key=(), intent={"en": "Note the files", "zh": "记录文件现状"})
    async def baseline(self) -> tuple[str, str]:
        """The folder in which the goal began, and how its files stood."""
        return str(self.folder), await self._tree()

    @action(name="agent.diff", intent={"en": "Collect the changes", "zh": "汇总改动"})
    async def changes(self, since: str) -> tuple[str, str]:
        """A summary by file, and the diff, without the files that only other goals have changed."""
        now = await self._tree()
        goal_id = current_scope("changes").entry.goal_id
        others = await self._changed_only_by_others(goal_id, now)
        diff = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", since, now]
        paths = ["--", ":/", *(f":(exclude,literal,top){path}" for path in others)]
        return await self._git(*diff, "--stat=100", *paths), await self._git(*diff, *paths)

    async def take_turn(self, goal_id: str) -> None:
        """Open goals take turns in the folder. Note how it stands as one goes on."""
        log = await self._among_gits_own(_TURNS)
        if [goal for goal, _ in _turns_in(log)[-1:]] != [goal_id]:
            turn = f"\n{goal_id} {await self._tree()}"
            with log.open("a") as file:
                file.write(turn)

    async def _changed_only_by_others(self, goal_id: str, now: str) -> set[str]:
        turns = _turns_in(await self._among_gits_own(_TURNS))
        turns = [*dropwhile(lambda turn: turn[0] != goal_id, turns), (goal_id, now)]
        own = set[str]()
        others = set[str]()
        for (goal, before), (_, after) in pairwise(turns):
            listed = await self._git("diff", "--name-only", "--no-renames", "-z", before, after)
            (own if goal == goal_id else others).update(filter(None, listed.split("\0")))
        return others - own

    @asynccontextmanager
    async def scratch_file(self, name: str, text: str) -> AsyncIterator[Path]:
        """At the same path in every entry, and not among the changes."""
        (path := await self._among_gits_own(name)).write_bytes(text.encode())
        try:
            yield path
        finally:
            path.unlink()

    async def _among_gits_own(self, name: str) -> Path:
        return self.folder / (await self._git("rev-parse", "--git-path", name)).strip()

    async def _tree(self) -> str:
        """All that git does not ignore, by way of a copy of the index."""
        own = await self._among_gits_own("index")
        with tempfile.TemporaryDirectory() as scratch:
            index = str(Path(scratch, "index"))
            with suppress(FileNotFoundError):
                shutil.copy2(own, index)
            await self._git("add", "--all", GIT_INDEX_FILE=index)
            return (await self._git("write-tree", GIT_INDEX_FILE=index)).split()[-1]

    async def _git(self, *arguments: str, **env: str) -> str:
        argv = ["git", "-c", "core.quotepath=off", *arguments]
        ran = await shell.run(
            argv, str(self.folder), self._env | env, self._seconds, _MAX_DIFF_LENGTH
        )
        if ran.exit_code != 0:
            raise CommandFailed(f"git {arguments[0]}: {ran.output}")
        return ran.output

    def _inside(self, path: str, directory: str | None = None) -> Path:
        file = Path(directory or self.folder, path).resolve()
        if not file.is_relative_to(self.folder):
            raise Invalid(f"{path!r} is outside the folder.")
        if ".git" in (part.lower() for part in file.relative_to(self.folder).parts):
            raise Invalid(f"{path!r} is git's own. Use git's commands.")
        return file

    def _relative(self, path: str) -> str:
        return str(self._inside(path).relative_to(self.folder))

    def _read(self, path: str, first_line: int) -> str:
        if not (file := self._inside(path)).is_file():
            raise Invalid(f"There is no file {path!r}.")
        text = ""
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(islice(lines, first_line - 1, None), first_line):
                if number - first_line == _MAX_LINES or len(text) >= shell.MAX_OUTPUT:
                    return f"{text}\n[There is more, from line {number}.]"
                text += shorten(line, shell.MAX_OUTPUT)
        return text


def _replace_once(file: Path, old: str, new: str) -> None:
    if not file.is_file() or file.stat().st_size > _MAX_EDITED_SIZE:
        raise Invalid(f"{file.name} is not a file of at most {_MAX_EDITED_SIZE} bytes.")
    text = file.read_bytes()
    before = old.encode()
    after = new.encode()
    if b"\r\n" in text and b"\r" not in before + after:  # the model was shown plain line ends
        before = before.replace(b"\n", b"\r\n")
        after = after.replace(b"\n", b"\r\n")
    if (count := text.count(before)) != 1:
        raise Invalid(f"The text to replace occurs {count} times in {file.name}, not once.")
    file.write_bytes(text.replace(before, after))
