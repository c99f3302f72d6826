"""The web app. Every page works without JavaScript, which only keeps it up to date."""

from starlette.routing import BaseRoute

from yourcall.server.pages.additions import declared


def routes() -> list[BaseRoute]:
    """The `ROUTES` of every module here. A fixed path wins over one with a parameter."""
    return sorted(declared("ROUTES"), key=lambda route: route.path.count("{"))
