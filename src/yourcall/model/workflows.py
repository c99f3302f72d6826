"""A run of a workflow, and where each of its nodes stands."""

from typing import Any, Literal

from yourcall.model.rows import AnyText, Row
from yourcall.model.values import Json

StepStatus = Literal["pending", "running", "suspended", "completed", "failed", "skipped"]


class WorkflowGraph(Row, frozen=True, kw_only=True):
    """Apart from its run, which is written at every step. Its id is its goal's."""

    table = "workflow_graphs"
    goal_id: str
    graph: Json
    input: Any = None


class WorkflowRun(Row, frozen=True, kw_only=True):
    """Its id is its goal's."""

    table = "workflow_runs"
    goal_id: str
    graph_digest: str
    input_digest: str
    progress: str  # which nodes and edges have settled
    visits: int = 0
    deferred: list[tuple[int, list[int]]] = []  # nodes that became ready while it was paused
    rejected_by: str | None = None
    error: AnyText = None
    output: Any = None


class NodeState(Row, frozen=True, kw_only=True):
    """A node's latest visit. Earlier ones are among the goal's actions."""

    table = "workflow_steps"
    goal_id: str
    node_id: str
    number: int = 0  # of that visit, among all of the run's
    visits: int = 0
    rounds: int = 0  # of a loop: how often it has gone round since it last let the run go on
    status: StepStatus = "pending"
    request_id: str | None = None
    given: list[str] = []  # the nodes whose outputs were handed to it
    # What it hands on: the nodes whose outputs those are, the latest vote, and any objections.
    carries: list[str] = []
    vote_id: str | None = None
    feedback: AnyText = None
    error: AnyText = None
    text: AnyText = None  # what its model has written so far
    output: Any = None


def step_id(goal_id: str, node_id: str) -> str:
    return f"{goal_id}/{node_id}"
