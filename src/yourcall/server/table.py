"""The commands that the server offers. Importing a module enters its commands in the table."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from yourcall.model.commands import COMMANDS, Command

_PACKAGES = ("access", "ledger", "notify", "observer", "operating", "story", "vault")


@cache
def commands() -> dict[str, Command]:
    for name in _PACKAGES:
        package = import_module(f"yourcall.{name}")
        for module in iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")
    return COMMANDS
