"""What agents remember, for people to read and delete."""

from urllib.parse import urlencode

from starlette.responses import Response

from yourcall.server.pages.context import PageContext, own_path, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.story.goals import remembered

_PATH = "/settings/memory"


async def _memory(ctx: PageContext) -> Response:
    filters = {"kind": "note"} | ctx.asked("kind", "query", "goal_id")
    words = ctx.words
    asked = filters | ctx.asked("cursor")
    listing = await ctx.call("list_memories", lang=words.language, **asked)
    return ctx.render(
        "memory.html",
        memories=[(remembered(words, each), each) for each in listing["memories"]],
        next_cursor=listing["next_cursor"],
        filters=filters,
        link=lambda **changes: f"{_PATH}?{urlencode(filters | changes)}",
    )


async def _forget(ctx: PageContext) -> Response:
    await ctx.call("forget_memory", memory_id=ctx.form.get("memory_id", ""))
    return see_other(own_path(ctx.form.get("back", "")), "forgotten")


ROUTES = [page(f"GET {_PATH}", _memory), page(f"POST {_PATH}", _forget)]
SETTINGS = [Link(_PATH, "memory.title", 60)]
