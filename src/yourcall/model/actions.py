"""An action: one attempt to do one thing."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta

from yourcall.model.callbacks import CallbackUrl
from yourcall.model.claims import Claim
from yourcall.model.concerns import (
    Concern,
)
from yourcall.model.evidence import Evidence
from yourcall.model.reasons import ActionReason, HeldBy
from yourcall.model.requests import Decision
from yourcall.model.rows import AnyText, Row
from yourcall.model.states import ActionStatus, Level
from yourcall.model.templates import Wording
from yourcall.model.values import Body, Count, Id, Json, Key, Name, Seconds, Text

Roles = Annotated[tuple[Name, ...], Meta(max_length=16)]
# What an argument is, for policy to read it. A file change is a `path` with its new `content` and
# the text that this `replaces`, or else a `patch`. A file that it only `reads` may hold secrets.
# Relative paths start from the `directory`.
# One that is `unknown` may change what the others do, so the action asks.
Meaning = Literal[
    "shell", "sql", "path", "content", "replaces", "patch", "reads", "directory", "unknown"
]
# The key in `result_types` of what the body changed in its arguments and its own object.
MUTATIONS = "mutations"


class Definition(Body, frozen=True, kw_only=True):
    """What the agent declares about an action. It can add caution, never take it away."""

    intent: Wording | None = None
    outcome: Wording | None = None
    rationale: Text | None = None
    # For the person who is asked. An approval is not tied to these, so a replay may vary them.
    context: Claim | None = None
    impact_analysis: Claim | None = None
    rollback_plan: Claim | None = None
    context_error: Text | None = None  # why one of those three could not be had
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
    subagent: Name | None = None  # the agent within the agent that wants it
    receiver: Key | None = None  # and methods of one name, by the classes of their objects
    scope: Key | None = None  # and local functions, lambdas and bound methods of one name
    host_runs: bool = False  # a host runs it, which renews no lease and may never report
    may_be_reworded: bool = False  # a model writes its arguments anew on each entry
    arguments_schema: Json | None = None
    result_schema: Json | None = None
    evidence: Evidence | None = None  # what a door on the agent's machine found

    @property
    def code(self) -> tuple[object, ...]:
        """What an approval is tied to, beside the name and the arguments."""
        code = self.version, self.source, self.irreversible
        return (*code, self.receiver) if self.receiver else code

    @property
    def callee(self) -> tuple[object, ...]:
        """What tells this function from others of its name, if its agent says."""
        if self.scope:
            return self.source, self.receiver, self.scope
        return (self.source, self.receiver) if self.source or self.receiver else ()


class Proposal(Definition, frozen=True, kw_only=True):
    """Calls are the same if their parent, name, source, arguments, `key` and `run` are."""

    is_from_host: ClassVar[bool] = False  # so a model wrote its arguments

    goal_id: Id
    name: Name
    arguments: Json = {}
    key: Key | None = None
    idempotency_key: Key | None = None
    key_arguments: list[str] | None = None  # if given, only these arguments tell calls apart
    keyed_on: Json = {}  # values that stand in for these arguments in telling calls apart
    secrets: list[Text] = []  # texts in the arguments, to be sealed as the goal's credentials
    run: Key | None = None
    entry: Count | None = None
    parent_id: Id | None = None
    work_item_id: Name | None = None
    retries_get_new_keys: bool = False  # so an identical call that failed counts as an attempt
    lease: Key | None = None  # if given, start at once if the action may run
    callback_url: CallbackUrl | None = None  # gets a signed POST when a request about it ends
    standing: bool = False  # ignored. Sent by a 0.1 agent that waits through the server's upgrade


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
    reason: ActionReason = ActionReason.PROPOSED
    attempts: int = 1  # on a call's first attempt: how many there are
    run: str | None = None
    parent_id: str | None = None
    item_id: str | None = None
    entry: int = 1  # the latest entry into the goal that made this call
    # True once its body has begun and may have had a side effect, so that only a person may repeat
    # it. For an irreversible action it stays true. For one that only needed an approval or a grant,
    # it is cleared when the outcome is reported. Kept on a call's latest attempt.
    exposed: bool = False
    request_id: str | None = None  # its latest request
    held_for: str | None = None  # the budget or `stuck` request that blocked it, if one did
    approved_at: int | None = None  # set while an approval is unspent
    due_at: int | None = None  # when the lease expires
    started_at: int | None = None
    ended_at: int | None = None
    collected_by: str | None = None  # the lease of the first caller to learn how it ended
    edit_checked: bool = True  # false until the agent's own validators have seen a person's edit
    leases: list[str] = []  # of every start; while it runs, the last one holds it
    concerns: list[Concern] = []
    late_outcomes: list[Json] = []  # reported after the matter had been settled otherwise
    granted: Json | None = None  # the `id` of the grant that it started under, and `by` whom
    ruled: Json | None = None  # the rule without which it would have asked: `id`, `by`, `text`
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
    reason: ActionReason
    attempt: int
    arguments: Json
    edited: bool
    edit_checked: bool
    lease: str | None
    lease_seconds: float
    held_by: HeldBy | None
    awaits_person: bool = False  # it can go on only once `request_id` has ended
    may_have_run: bool = False  # it, or a call like it, has begun before
    stands_in: bool = False  # it is an earlier call, which the proposal seems to have reworded
    request_id: str | None
    url: str
    decisions: list[Decision]
    result: Any
    result_types: Json | None = None
    result_lost: str | None
    error: str | None
    credential_ids: list[str] = []  # of the goal, whose values a model must not be given
