"""The web app. Every page works without JavaScript, which only keeps it up to date."""

from starlette.routing import BaseRoute

from yourcall.server.pages import inbox, request, signin


def routes() -> list[BaseRoute]:
    return [*signin.ROUTES, *inbox.ROUTES, *request.ROUTES]
