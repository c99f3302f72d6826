"""What every request from an agent has. Each type adds its own, in `ledger/request_types`."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from yourcall.model.actions import Roles
from yourcall.model.callbacks import CallbackUrl
from yourcall.model.checkouts import Checkout
from yourcall.model.states import Level
from yourcall.model.values import Body, Count, Id, Json, Key, Name, Seconds, Text, encode
from yourcall.model.vault import Slot

Question = Annotated[str, Meta(min_length=1, max_length=100_000, pattern=r"\S")]


class RequestPayload(Body, frozen=True, kw_only=True, tag_field="type"):
    """The fields of every type. The same `key` in the same `run` finds the same request."""

    goal_id: Id
    key: Key | None = None
    idempotency_key: Key | None = None
    run: Key | None = None
    work_item_id: Name | None = None
    parent_id: Id | None = None  # the running action that asks, if one does
    urgency: Level | None = None
    timeout_seconds: Seconds | None = None
    required_approvals: Roles = ()
    assignees: Roles = ()
    callback_url: CallbackUrl | None = None  # gets a signed POST when the request ends
    # An approval that is found by its `key` is spent by the first call that is given it.
    lease: Key | None = None  # any id for this call, so that sending it again gets the same reply
    spend: bool = True  # false: only see whether there is an unspent one
    replay: bool = False  # true: any call may be given it again, since it approves no side effect

    def own_fields(self) -> Json:
        """Those of its type that the agent gave, as JSON."""
        fields = msgspec.json.decode(encode(self))
        common = ("type", *RequestPayload.__struct_fields__)
        return {name: value for name, value in fields.items() if name not in common}


class PageNeed(RequestPayload, frozen=True, kw_only=True):
    """What a web page needs of a person. `user_id`, a name or an id, only says whom to ask."""

    url: Annotated[str, Meta(max_length=100_000)]
    intervention_type: Literal[
        "login", "captcha", "payment", "wallet", "verification", "confirmation"
    ] = "login"
    auth_type: Name | None = None
    is_code_sent: bool = False  # in a message, so that no authenticator can make it
    provider: Name | None = None
    amount: Name | None = None  # as the page writes it
    checkout: Checkout | None = None  # of a payment
    frames: dict[Slot, Key] = {}  # the origin of the frame that each field is in
    details: Text | None = None
    instructions: Text | None = None
    oauth_url: Text | None = None
    user_id: Name | None = None
    failures: Count = 0  # how often the page was handed back and still needed this
    tried: Annotated[list[Id], Meta(max_length=100)] = []  # entries that the page did not accept
