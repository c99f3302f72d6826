"""The record holds masks in place of a goal's credentials. The code needs the real ones."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from yourcall.client.link import Wire
from yourcall.model.errors import NotFound
from yourcall.model.secrets import masked_ids, masks, swap


@dataclass
class Credentials:
    goal_id: str | None  # None for what goes to a model, which gets the masks alone
    redeemed: dict[str, str] = field(default_factory=dict, repr=False)  # by id

    async def redeem(self, wire: Wire, reference: str) -> str:
        fields = {"secret_id": reference, "goal_id": self.goal_id}
        secret = (await wire.call("redeem_secret", fields)).value
        self.redeemed[secret["id"]] = secret["value"]
        return self.redeemed[secret["id"]]

    async def fetch_for(self, wire: Wire, value: Any) -> None:
        """Redeem what `unmasked` needs for this value. It may have been given to an earlier run."""
        if self.goal_id is None:
            return
        for id_ in masked_ids(value) - self.redeemed.keys():
            with suppress(NotFound):  # it is another goal's, or only looks like a mask
                await self.redeem(wire, id_)

    def unmasked(self, value: Any) -> Any:
        if not self.redeemed:
            return value
        return swap(value, {mask: text for text, mask in masks(self.redeemed).items()})

    async def restored(self, wire: Wire, value: Any) -> Any:
        await self.fetch_for(wire, value)
        return self.unmasked(value)
