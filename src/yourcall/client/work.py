"""What a goal reports of its work: its items, its spending and its files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from yourcall.client.entry import SCOPE, Scope
from yourcall.client.transport import BRIEFLY, Wire, run_blocking
from yourcall.model.attachments import MAX_PARTS, PART_BYTES
from yourcall.model.errors import GoalFinished, NotFound, TooLarge, YourCallError
from yourcall.model.values import Json, derived_id


class AsyncItem:
    def __init__(self, scope: Scope, wire: Wire, item_id: str) -> None:
        self._scope = scope
        self._wire = wire
        self.id = item_id

    async def _report(self, status: str, patience: float | None = None) -> None:
        report = {"goal_id": self._scope.entry.goal_id, "work_item_id": self.id, "status": status}
        await self._wire.call("report_item", report, patience)

    async def __aenter__(self) -> Self:
        await self._report("in_progress")
        self._outer = SCOPE.set(replace(self._scope, item_id=self.id))
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with suppress(ValueError):  # an abandoned coroutine is closed in another context
            SCOPE.reset(self._outer)
        if error is None:
            with suppress(GoalFinished):  # it was handed off, and accepted, inside the block
                await self._report("done")
        elif isinstance(error, Exception):  # a wait or an interruption leaves it in progress
            with suppress(YourCallError):
                await self._report("failed", BRIEFLY)


class Item:
    def __init__(self, inner: AsyncItem) -> None:
        self._inner = inner
        self.id = inner.id

    def __enter__(self) -> Self:
        run_blocking(self._inner.__aenter__())
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        run_blocking(self._inner.__aexit__(kind, error, trace))


def _location(scope: Scope, *identity: object) -> Json:
    """The same on a replay, and new in a further attempt of the action that it is part of."""
    key = derived_id(scope.parent_id, *scope.ordinals.take(*identity))
    return {"goal_id": scope.entry.goal_id, "run": scope.entry.run, "key": key}


async def spend(scope: Scope, wire: Wire, tokens: int, cost_usd: float) -> Json:
    charge = {"tokens": tokens, "cost_usd": cost_usd}
    reply: Json = (await wire.call("spend", charge | _location(scope, "spend", charge))).value
    return reply


async def attach(scope: Scope, wire: Wire, path: Path, name: str | None) -> Json:
    fields = {"name": name or path.name} | _location(scope, "attach", str(path), name)
    try:
        reply = await wire.call("attach_file", fields)  # on a replay the file may be long gone
    except NotFound:
        if path.stat().st_size > MAX_PARTS * PART_BYTES:
            raise TooLarge(f"{path} is over the limit of 100 MiB. Hand off a link to it.") from None
        content = scope.entry.credentials.masked(path.read_bytes())
        parts = []
        for start in range(0, len(content), PART_BYTES):
            part = {"goal_id": fields["goal_id"], "content": content[start : start + PART_BYTES]}
            parts.append((await wire.call("upload_part", part)).value["id"])
        reply = await wire.call("attach_file", fields | {"parts": parts})
    attachment: Json = reply.value
    return attachment
