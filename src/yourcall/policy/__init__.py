"""Does this action need a person? Is this the same error? Pure functions."""

from importlib import import_module

TYPE_CHECKING = False  # a hook starts on every tool call, so nothing is imported until it is used
if TYPE_CHECKING:
    from yourcall.policy.assessment import assess as assess
    from yourcall.policy.gate import judge_offline as judge_offline
    from yourcall.policy.signatures import error_signature as error_signature

_HOMES = {"assess": "assessment", "error_signature": "signatures", "judge_offline": "gate"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'yourcall.policy' has no attribute {name!r}")
    return getattr(import_module(f"yourcall.policy.{_HOMES[name]}"), name)
