"""Shows the hook at work without Claude Code, by sending what it would send. Nothing is run."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

session = {"session_id": str(uuid.uuid4()), "cwd": str(Path.cwd())}


def hook(name: str, **fields: object) -> str:
    event = json.dumps(session | {"hook_event_name": name} | fields)
    command = [sys.executable, "-m", "yourcall", "hook", "claude-code"]
    return subprocess.run(command, input=event, text=True, stdout=subprocess.PIPE).stdout.strip()


for command in ("git status", "npm install left-pad"):
    call = {
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_use_id": uuid.uuid4().hex,
    }
    print(f"{command}: {hook('PreToolUse', **call) or 'passes'}")
hook("SessionEnd")
