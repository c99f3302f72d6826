"""The commands behind a task's name: package scripts, `make` targets, `just` recipes and more."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from yourcall.policy.makefiles import recipe_lines

_MAX_TASKS = 200
_RECIPE = re.compile(r"@?([A-Za-z_][\w-]*)([^:\n]*):(?!=)(.*)")
_JUST_VARIABLE = re.compile(r"""(?m)^(?:export )?([\w-]+) *:= *["'](.*)["'] *$""")
_TEMPLATE = re.compile(r"\{\{ ?\.?([\w-]{1,80}) ?\}\}")

Tasks = dict[str, Any]


def commands(file: str, text: str, names: list[str], variables: dict[str, str]) -> list[str]:
    """Of these tasks and all that they depend on. With no name, of the default task.

    Raises `ValueError` if the file cannot be understood.
    """
    name = file.rpartition("/")[2].lower().lstrip(".")
    read = next((read for start, read in _FORMATS.items() if name.startswith(start)), None)
    if read is None:
        return recipe_lines(text, names, variables)
    try:
        tasks = _justfile(text, variables) if read is _justfile else read(text)
        return list(_expanded(tasks, names or ["default", *list(tasks)[:1]]))
    except (AttributeError, TypeError, RecursionError, yaml.YAMLError) as error:
        raise ValueError(file) from error


def _expanded(tasks: Tasks, names: list[str]) -> Iterator[str]:
    waiting = list(dict.fromkeys(names))
    for name in waiting:
        for step in _steps(tasks.get(name)):
            if isinstance(step, str):
                yield step
            elif step[0] not in waiting and len(waiting) < _MAX_TASKS:
                waiting.append(step[0])


def _steps(task: Any, depth: int = 0) -> Iterator[str | tuple[str]]:
    """Each a command, or the name of another task. The formats differ only in their keys."""
    if depth > 4:
        raise ValueError("a task nests too deep")
    if isinstance(task, str):
        yield task
    elif isinstance(task, list):
        for each in task[:_MAX_TASKS]:
            yield from _steps(each, depth + 1)
    elif isinstance(task, dict):
        for key in ("depends", "dependencies", "deps", "task", "ref", "composite"):
            for each in _steps(task.get(key), depth + 1):
                yield (each.partition(" ")[0],) if isinstance(each, str) else each
        for key in ("run", "cmd", "cmds", "command", "shell", "sequence"):
            yield from _steps(task.get(key), depth + 1)


def _package(text: str) -> Tasks:
    scripts = json.loads(text).get("scripts") or {}
    return {
        name: {
            "deps": [each for each in (f"pre{name}", f"post{name}") if each in scripts],
            "run": script,
        }
        for name, script in scripts.items()
    }


def _composer(text: str) -> Tasks:
    tasks = {}
    for name, script in (json.loads(text).get("scripts") or {}).items():
        steps = [script] if isinstance(script, str) else script
        named = [step[1:] for step in steps if step.startswith("@")]
        tasks[name] = {"deps": named, "run": [step.removeprefix("@") for step in steps]}
    return tasks


def _pyproject(text: str) -> Tasks:
    tools = tomllib.loads(text).get("tool", {})
    return {**tools.get("poe", {}).get("tasks", {}), **tools.get("pdm", {}).get("scripts", {})}


def _justfile(text: str, overrides: dict[str, str] | None = None) -> Tasks:
    variables = dict(_JUST_VARIABLE.findall(text)) | (overrides or {})
    tasks: Tasks = {}
    body: list[str] = []
    for line in text.splitlines():
        if line[:1].isspace():
            filled = _TEMPLATE.sub(lambda use: variables.get(use[1], f"${use[1]}")[:200], line)
            body.append(filled.strip().lstrip("@-"))
        elif recipe := _RECIPE.match(line):
            body = []
            tasks[recipe[1]] = re.findall(r"[\w-]+", recipe[3].partition("#")[0]), body
    return {name: {"deps": deps, "run": "\n".join(lines)} for name, (deps, lines) in tasks.items()}


_FORMATS: dict[str, Callable[[str], Tasks]] = {
    "package.json": _package,
    "composer.json": _composer,
    "deno.json": lambda text: json.loads(text).get("tasks") or {},
    "mise.toml": lambda text: tomllib.loads(text).get("tasks", {}),
    "pyproject.toml": _pyproject,
    "justfile": _justfile,
    "taskfile.y": lambda text: yaml.safe_load(text).get("tasks") or {},
}
