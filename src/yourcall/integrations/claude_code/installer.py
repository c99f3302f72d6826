"""Adds the hook to Claude Code's settings, and takes it out again."""

import json
import os
import shlex
import sys
from pathlib import Path

from yourcall.integrations.claude_code import tools
from yourcall.integrations.claude_code.api import Json
from yourcall.integrations.claude_code.hook import EVENTS
from yourcall.model.errors import Invalid
from yourcall.settings.paths import write_private

_MODULE = "yourcall.integrations.claude_code"
_WAITING = ("PreToolUse", "PermissionRequest", "Stop")
_MARGIN_SECONDS = 60  # Claude Code runs the tool if its own timeout comes first
_CARRIED = ("YOURCALL_HOME", "YOURCALL_URL")  # never the token: settings get committed


def settings_file(scope: str) -> Path:
    if scope == "user":
        folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
        return folder / "settings.json"
    return (
        Path.cwd() / ".claude" / ("settings.json" if scope == "project" else "settings.local.json")
    )


def install(path: Path, wait: int) -> None:
    settings = _without_ours(_read(path))
    carried = [f"{key}={shlex.quote(os.environ[key])}" for key in _CARRIED if os.environ.get(key)]
    # With -P, a file in the project cannot stand in for a module of Python's.
    command = " ".join([*carried, shlex.join([sys.executable, "-P", "-m", _MODULE, str(wait)])])
    for event in EVENTS:
        timeout = _MARGIN_SECONDS + wait * (event in _WAITING)
        hook: Json = {"type": "command", "command": command, "timeout": timeout}
        group: Json = {"hooks": [hook]}
        if event == "PreToolUse":  # it must block even if Python cannot start
            hook |= {"command": f"{command} || exit 2", "onFailure": "block"}
            group = {"matcher": "|".join([*tools.GATED, *tools.READERS, tools.QUESTION])} | group
        settings.setdefault("hooks", {}).setdefault(event, []).append(group)
    _write(path, settings)


def uninstall(path: Path) -> bool:
    """Whether it was installed."""
    settings = _read(path)
    if (rest := _without_ours(settings)) != settings:
        _write(path, rest)
    return rest != settings


def _without_ours(settings: Json) -> Json:
    """Whatever only our entries had filled goes with them."""
    hooks = {}
    for event, groups in settings.get("hooks", {}).items():
        kept = []
        for group in groups:
            others = [h for h in group.get("hooks", ()) if _MODULE not in str(h.get("command"))]
            if len(others) == len(group.get("hooks", ())):
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
        if kept or not groups:
            hooks[event] = kept
    if hooks or settings.get("hooks") == {}:
        return settings | {"hooks": hooks}
    return {name: value for name, value in settings.items() if name != "hooks"}


def _read(path: Path) -> Json:
    try:
        settings: Json = json.loads(path.read_bytes().strip() or b"{}") if path.exists() else {}
        _without_ours(settings)
    except (OSError, ValueError) as error:
        raise Invalid(f"{path} cannot be read as JSON, and was left as it is: {error}") from None
    except (AttributeError, TypeError):
        raise Invalid(f"{path} is not shaped like settings, and was left as it is.") from None
    return settings


def _write(path: Path, settings: Json) -> None:
    path = path.resolve()  # it may be a link into someone's dotfiles
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = path.stat().st_mode if path.exists() else None
        write_private(path, json.dumps(settings, indent=2, ensure_ascii=False).encode() + b"\n")
        if mode is not None:
            path.chmod(mode)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None
