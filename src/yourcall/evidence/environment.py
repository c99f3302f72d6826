"""The environment variables that a task inherits, or by which a tool chooses its target."""

import os

from yourcall.evidence.places import Places, sendable

_CHOOSES_A_TARGET = (
    r"TF_VAR_.*|TF_CLI_ARGS.*|COMPOSE_FILE|.*(?:CONTEXT|NAMESPACE|HOST|PORT|SERVER|ADDR|URL|ENDPOINT"
    r"|PROJECT|PROFILES?|REGION|ZONE|REPO|REPOSITORY|REGISTRY|TAG|APP|SERVICE|INVENTORY|ENV|STAGE"
    r"|ENVIRONMENT|WORKSPACE|STACK|ACCOUNT|SUBSCRIPTION|ORG|TEAM|SITE|DATABASE|CLUSTER|BUCKET"
    r"|SETTINGS_MODULE)(?:_(?:ID|NAME|REF))?"
)
_MAX_LENGTH = 500
_MAX_SETTINGS = 100


def variables(places: Places, key: str) -> str | None:
    return _shown(key, os.environ[key]) if key in os.environ else None


def environments(places: Places, key: str) -> dict[str, list[dict[str, str]]]:
    """`key` has the prefixes of a tool's variables. Others, as of its login, differ by the run."""
    prefixes = tuple(key.split())
    own = sorted(name for name in os.environ if name.upper().startswith(prefixes))
    if not own:
        return {}
    import re

    found = [
        {"name": sendable(name), "value": _shown(name, re.sub(r"(?<=://).*@", "", value))}
        for name in own
        if (value := os.environ[name]) and re.fullmatch(_CHOOSES_A_TARGET, name.upper())
    ]
    return {"settings": found[:_MAX_SETTINGS]}


def _shown(name: str, value: str) -> str:
    from yourcall.model import secret_patterns

    may_be_secret = (
        len(value) > _MAX_LENGTH
        or secret_patterns.is_secret_name(name)
        or secret_patterns.is_opaque(value)
        or secret_patterns.find(f"{name}={value}")
    )
    return f"${name}" if may_be_secret else sendable(value)
