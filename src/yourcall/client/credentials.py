"""The record holds masks in place of a goal's credentials. The code needs the real ones."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from yourcall.client.transport import Wire
from yourcall.model.errors import NotFound
from yourcall.model.masks import Masks, masked_ids


@dataclass
class Credentials:
    goal_id: str | None  # None for what goes to a model, which gets the masks alone
    given_ids: set[str] = field(default_factory=set)  # those that the goal is known to have
    masks: Masks | None = field(default=None, repr=False)  # of those that have been redeemed
    _redeemed: dict[str, str] = field(default_factory=dict, repr=False)  # by id

    async def redeem(self, wire: Wire, reference: str) -> str:
        fields = {"secret_id": reference, "goal_id": self.goal_id}
        secret = (await wire.call("redeem_secret", fields)).value
        self._redeemed[secret["id"]] = secret["value"]
        self.masks = Masks(self._redeemed.copy())
        return self._redeemed[secret["id"]]

    async def fetch_for(self, wire: Wire, value: Any) -> None:
        """Redeem what `unmasked` needs for this value. It may have been given to an earlier run."""
        await self._fetch(wire, masked_ids(value))

    async def fetch_all(self, wire: Wire) -> None:
        """Redeem what `masked` needs, whichever run it was given to."""
        await self._fetch(wire, self.given_ids)

    async def _fetch(self, wire: Wire, ids: set[str]) -> None:
        for id_ in ids - self._redeemed.keys() if self.goal_id else ():
            with suppress(NotFound):  # it is another goal's, or only looks like a mask
                await self.redeem(wire, id_)

    def masked(self, value: Any) -> Any:
        return self.masks.data(value) if self.masks else value

    def unmasked(self, value: Any) -> Any:
        return self.masks.reveal(value) if self.masks else value

    async def restored(self, wire: Wire, value: Any) -> Any:
        await self.fetch_for(wire, value)
        return self.unmasked(value)
