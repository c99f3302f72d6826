"""The outbox: what people are to be told, queued in the transaction that caused it."""

from typing import Literal

from yourcall.model.rows import Row
from yourcall.model.states import Level
from yourcall.model.values import Json

# answerers: whoever may answer the request. backup: they and the backup people.
# owner: whoever submitted the goal, or else the admins.
Audience = Literal["answerers", "backup", "owner", "admins"]


class Notice(Row, frozen=True, kw_only=True):
    table = "notices"
    number: int
    goal_id: str
    request_id: str | None
    kind: str
    audience: Audience
    urgency: Level
    every_channel: bool
    created_at: int
    taken_at: int | None = None  # when delivery took it over
    data: Json
