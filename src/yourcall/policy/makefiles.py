"""Reads a makefile as far as needed to find a target's commands. Nothing in it is run."""

import re

_VARIABLE = re.compile(r"(?:(?:export|override) +)?([\w.-]+)[ \t]*([:?+!]{0,2})=[ \t]*(.*)")
_RULE = re.compile(r"([^:=#\t][^:=#]*)::?(?!=)([^;#]*)(?:;(.*))?")
_INCLUDE = re.compile(r"(?m)^[-s]?include +([\w./ -]+)$")
_REFERENCE = re.compile(r"\$(?:\$|[@<^*?]|[({])")
_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CURDIR": ".", "PWD": ".", "CC": "cc", "CXX": "c++"}
_UNKNOWN = "$(…)"
_MAX_DEPTH = 20
_MAX_WORK = 2_000_000


class _Makefile:
    def __init__(self, text: str, overrides: dict[str, str]) -> None:
        self.variables = dict(_BUILT_IN)
        self.rules: dict[str, tuple[list[str], list[str]]] = {}  # prerequisites, and commands
        self.at_start: list[str] = []  # what runs whatever the target is
        self._overrides = overrides
        self._work_left = _MAX_WORK
        targets: list[str] = []
        lines = iter(re.sub(r"\\\r?\n[ \t]*", " ", text).splitlines())
        for line in lines:
            if line.startswith("\t") and targets:
                for target in targets:
                    self.rules[target][1].append(line)
                self._spend(len(targets))
            elif line.startswith("define "):
                body = iter(lambda: next(lines, "endef").strip(), "endef")
                self.variables[line[len("define ") :].strip(" =:")] = "\n".join(body)
            elif variable := _VARIABLE.fullmatch(line.partition("#")[0].strip()[:10_000]):
                self._assign(*variable.groups())
            elif rule := _RULE.match(line):
                targets = self.expand(rule[1]).split()
                needed = self.expand(rule[2]).split()
                for target in targets:
                    self._spend(len(needed))
                    self.rules.setdefault(target, ([], []))[0].extend(needed)
                    self.rules[target][1].extend(filter(None, [rule[3]]))
            elif line.startswith("$(shell "):
                self.at_start.append(self.expand(line))

    def _assign(self, name: str, how: str, value: str) -> None:
        if how == "!":
            value = f"$(shell {value})"
        if how not in ("", "?", "+") and "$(shell " in value:
            self.at_start.append(f": {self.expand(value)}")
        if how == "+":
            value = f"{self.variables.get(name, '')} {value}"
        elif ":" in how:
            value = self.expand(value).replace("$", "$$")
        if how != "?" or name not in self.variables:
            self._spend(len(value))
            self.variables[name] = value

    def expand(self, text: str, target: str = "", depth: int = 0) -> str:
        pieces = []
        at = 0
        while found := _REFERENCE.search(text, at):
            pieces.append(text[at : found.start()])
            at = found.end()
            if found[0][1] in "({":
                end = _closing(text, at)
                self._spend(end - at)
                pieces.append(self._value(text[at:end], target, depth + 1))
                at = end + 1
            else:
                pieces.append({"$$": "$", "$@": target.replace("%", "x")}.get(found[0], "x"))
        expanded = "".join([*pieces, text[at:]])
        self._spend(len(expanded) + 1)
        return expanded

    def _value(self, reference: str, target: str, depth: int) -> str:
        if depth > _MAX_DEPTH:
            raise ValueError("a variable refers to itself")
        function, _, rest = reference.partition(" ")
        if function == "shell":
            return f"$({self.expand(rest, target, depth)})"
        if function in ("wildcard", "abspath", "realpath", "strip", "sort"):
            return self.expand(rest, target, depth)
        if function == "call":
            return self._value(rest.partition(",")[0].strip(), target, depth + 1)
        if function == "patsubst" or (
            ":" in function and "=" in function
        ):  # only its ending is known
            made = rest.split(",")[1:2] if rest else [function.rpartition("=")[2]]
            pattern = self.expand("".join(made).strip(), target, depth)
            return pattern.replace("%", "*") if "%" in pattern else f"*{pattern}"
        if rest or not reference.replace("-", "_").replace(".", "_").isidentifier():
            return "" if function in ("info", "warning", "error") else _UNKNOWN
        value = self._overrides.get(reference, self.variables.get(reference))
        return f"${{{reference}}}" if value is None else self.expand(value, target, depth)

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise ValueError("it expands too far")


def included(text: str) -> list[str]:
    return [name for line in _INCLUDE.findall(text) for name in line.split()]


def inherited(text: str, is_overridden: bool) -> list[str]:
    """The variables that it gives only a default. With `make -e`, that is every one."""
    lines = (_VARIABLE.fullmatch(line.strip()[:10_000]) for line in text.splitlines())
    assigned = [(found[1], found[2]) for found in lines if found]
    fixed = {name for name, how in assigned if how not in ("?", "+") and not is_overridden}
    return [*dict.fromkeys(name for name, how in assigned if how != "+" and name not in fixed)]


def recipe_lines(text: str, goals: list[str], overrides: dict[str, str]) -> list[str]:
    """Of the goals and their prerequisites, with both sides of each condition."""
    makefile = _Makefile(text, overrides)
    rules = makefile.rules
    first = [name for name in rules if not name.startswith(".") and "%" not in name][:1]
    waiting = list(goals or makefile.variables.get(".DEFAULT_GOAL", "").split() or first)
    patterns = [(name, *name.split("%", 1)) for name in rules if "%" in name][:100]
    seen = set(waiting)
    lines = makefile.at_start
    for target in waiting:
        needed, recipe = rules.get(target, ([], []))
        if not recipe:
            fitting = (
                name for name, a, b in patterns if target.startswith(a) and target.endswith(b)
            )
            needed = [*needed, *fitting]
        waiting += (name for name in dict.fromkeys(needed) if name not in seen)
        seen.update(needed)
        expanded = [makefile.expand(line.strip().lstrip("@+-"), target) for line in recipe]
        commands = [re.sub(r"(?m)^[@+-]+", "", line) for line in expanded]
        lines += ["\n".join(commands)] if ".ONESHELL" in rules and commands else commands
    return [line for line in dict.fromkeys(lines) if line.strip()]


def _closing(text: str, start: int) -> int:
    depth = 1
    for at in range(start, len(text)):
        depth += (text[at] in "({") - (text[at] in ")}")
        if not depth:
            return at
    return len(text)
