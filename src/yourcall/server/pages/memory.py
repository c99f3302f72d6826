"""What agents remember, for people to read and delete."""

from urllib.parse import urlencode

from starlette.responses import Response

from yourcall.server.pages.context import Visit, own_path, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.story.goals import remembered

_PATH = "/settings/memory"


async def _memory(visit: Visit) -> Response:
    filters, words = {"kind": "note"} | visit.asked("kind", "query", "goal_id"), visit.words
    asked = filters | visit.asked("cursor")
    listing = await visit.call("list_memories", lang=words.language, **asked)
    return visit.render(
        "memory.html",
        memories=[(remembered(words, each), each) for each in listing["memories"]],
        next_cursor=listing["next_cursor"],
        filters=filters,
        link=lambda **changes: f"{_PATH}?{urlencode(filters | changes)}",
    )


async def _forget(visit: Visit) -> Response:
    await visit.call("forget_memory", memory_id=visit.form.get("memory_id", ""))
    return see_other(own_path(visit.form.get("back", "")), "forgotten")


ROUTES = [page(f"GET {_PATH}", _memory), page(f"POST {_PATH}", _forget)]
SETTINGS = [Link(_PATH, "memory.title", 60)]
