"""The web app. Every page works without JavaScript, which only keeps it up to date."""

from importlib import import_module
from pkgutil import iter_modules

from starlette.routing import BaseRoute


def routes() -> list[BaseRoute]:
    """The `ROUTES` of every module here. A fixed path wins over one with a parameter."""
    modules = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    found = [route for module in modules for route in getattr(module, "ROUTES", ())]
    return sorted(found, key=lambda route: route.path.count("{"))
