"""An action: one attempt to do one thing."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from yourcall.model.requests import Decision
from yourcall.model.rows import AnyText, Row
from yourcall.model.states import ActionStatus, Level
from yourcall.model.templates import Wording
from yourcall.model.values import Body, Json, Name, Seconds, Text

Roles = Annotated[tuple[Name, ...], Meta(max_length=16)]
# What an argument is, for policy to read it. A file change is a `path` with its new `content` and
# the text that this `replaces`, or else a `patch`. Relative paths start from the `directory`.
Meaning = Literal["shell", "sql", "path", "content", "replaces", "patch", "directory"]
# Holds a caller whose `version` is not that of the running action. It must propose again, and not
# start: an approval to run that action once more would not be an approval of this caller's code.
OTHER_CODE = "other code"


class Definition(Body, frozen=True, kw_only=True):
    """What the agent declares about an action. It can add caution, never take it away."""

    intent: Wording | None = None
    outcome: Wording | None = None
    rationale: Text | None = None
    irreversible: bool = False
    approval: bool | None = None
    category: Name | None = None
    judged_by: dict[Name, Meaning] | None = None  # by the name of the argument
    risk: Level | None = None
    urgency: Level | None = None
    timeout_seconds: Seconds | None = None
    required_approvals: Roles = ()
    assignees: Roles = ()
    version: Name | int | None = None
    source: Name | None = None  # tells apart functions of one name, such as by their module
    host_runs: bool = False  # a host runs it, which renews no lease and may never report
    arguments_schema: Json | None = None
    result_schema: Json | None = None

    @property
    def code(self) -> tuple[object, ...]:
        """What an approval is tied to, beside the name and the arguments."""
        return self.version, self.source, self.irreversible


class Action(Row, frozen=True, kw_only=True):
    """Its id is its call's key and its attempt's number."""

    table = "actions"
    number: int
    goal_id: str
    call: str  # the key that all its attempts share
    attempt: int
    name: str
    created_at: int
    fingerprint: str  # of what was proposed: a rejection is remembered by this
    digest: str  # of what would run: an approval is tied to this
    status: ActionStatus = ActionStatus.PENDING
    reason: str = "proposed"  # why it has this status
    attempts: int = 1  # on a call's first attempt: how many there are
    run: str | None = None
    parent_id: str | None = None
    item_id: str | None = None
    entry: int = 1  # the latest entry into the goal that made this call
    exposed: bool = False  # on a call's latest attempt: an irreversible body has begun to run
    request_id: str | None = None  # its latest request
    held_for: str | None = None  # a request about its goal that it has had to wait for
    approved_at: int | None = None  # set while an approval is unspent
    due_at: int | None = None  # when the lease expires
    started_at: int | None = None
    ended_at: int | None = None
    collected_by: str | None = None  # the lease of the first caller to learn how it ended
    edit_checked: bool = True  # false until the agent's own validators have seen a person's edit
    leases: list[str] = []  # of every start; while it runs, the last one holds it
    concerns: list[Json] = []  # reasons to ask that no rule or grant answers
    late_outcomes: list[Json] = []  # reported after the matter had been settled otherwise
    granted: Json | None = None  # the `id` of the grant that it started under, and `by` whom
    error: AnyText = None
    result_lost: AnyText = None  # why the result could not be stored
    definition: Definition
    proposed: Json
    edited: Json | None = None
    result: Any = None
    result_types: Json | None = None  # what the SDK needs beside the JSON to rebuild the result

    @property
    def arguments(self) -> Json:
        """What would run."""
        return self.proposed if self.edited is None else self.edited


class ActionReply(msgspec.Struct, kw_only=True):
    """An action as its agent sees it. Run the body only if `lease` is the one that you sent."""

    id: str
    goal_id: str
    name: str
    status: ActionStatus
    reason: str
    attempt: int
    arguments: Json
    edited: bool
    edit_checked: bool
    lease: str | None
    lease_seconds: float
    held_by: str | None  # why a pending action cannot start yet, or OTHER_CODE
    request_id: str | None
    url: str
    decisions: list[Decision]
    result: Any
    result_lost: str | None
    error: str | None
