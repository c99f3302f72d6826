"""What a module of this package may add to pages that are not its own.

It lists `Link`s in `NAVIGATION` or `SETTINGS`, and `Panel`s in `REQUEST_PANELS` or `GOAL_PANELS`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Literal

from markupsafe import Markup

from yourcall.model.accounts import Caller
from yourcall.model.values import Json

if TYPE_CHECKING:
    from yourcall.server.pages.visits import Visit

# top: under the heading. main: after the page's own sections. side: in the narrow column.
# answer: inside the request's form, below its buttons, for those who may answer.
Place = Literal["top", "main", "side", "answer"]


@dataclass(frozen=True)
class Link:
    path: str
    word: str  # its label's key in the catalogue
    order: int = 50
    admins_only: bool = False


@dataclass(frozen=True)
class Panel:
    """`load` gets the request or the goal, and gives the template's values, or None to hide it."""

    template: str
    load: Callable[["Visit", Json], Awaitable[Json | None]]
    place: Place = "main"
    events: tuple[str, ...] = ()  # further events of the goal that should refresh the page
    # Gets the request and the decision's body, and gives fields to add to that body.
    amend: Callable[["Visit", Json, Json], Json] | None = None


@cache
def declared(name: str) -> list[Any]:
    """The items of every module's list of this name."""
    found = iter_modules([str(Path(__file__).parent)])
    modules = [import_module(f"{__package__}.{each.name}") for each in found]
    return [item for module in modules for item in getattr(module, name, ())]


def links(name: str, caller: Caller | None) -> list[Link]:
    allowed = (each for each in declared(name) if caller and caller.is_admin >= each.admins_only)
    return sorted(allowed, key=lambda link: link.order)


async def panels(visit: "Visit", name: str, subject: Json, **shared: object) -> dict[str, Markup]:
    """The HTML for each place."""
    shown = dict.fromkeys(("top", "main", "side", "answer"), Markup())
    for panel in declared(name):
        if (values := await panel.load(visit, subject)) is not None:
            shown[panel.place] += visit.fragment(panel.template, **shared | values)
    return shown
