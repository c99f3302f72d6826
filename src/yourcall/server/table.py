"""The modules whose commands the server offers. Importing one enters them in the table."""

from importlib import import_module

from yourcall.model.commands import COMMANDS, Command

_MODULES = """
    access.accounts
    access.signin
    access.tokens
    ledger.decisions
    ledger.goals
    ledger.leases
    ledger.proposals
    ledger.requests
    ledger.runs
    observer.progress
    observer.requests
"""


def commands() -> dict[str, Command]:
    for module in _MODULES.split():
        import_module(f"yourcall.{module}")
    return COMMANDS
