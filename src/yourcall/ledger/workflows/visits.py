"""One visit to a node: what it is given, and the action that records it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from yourcall.ledger import transitions
from yourcall.ledger.actions import gate
from yourcall.model.actions import Action, Definition
from yourcall.model.goals import Goal
from yourcall.model.reasons import ActionReason
from yourcall.model.states import ActionStatus
from yourcall.model.templates import Language
from yourcall.model.values import Json, derived_id, digest
from yourcall.model.workflows import NodeState, WorkflowGraph, step_id
from yourcall.store.transaction import Transaction
from yourcall.workflow import fields
from yourcall.workflow.graph import Node
from yourcall.workflow.plan import Edge, Plan

_INTENTS: dict[str, dict[Language, str]] = {
    "start": {"en": "Start the workflow", "zh": "开始工作流"},
    "end": {"en": "Finish the workflow", "zh": "结束工作流"},
    "parallel": {"en": "Start {branches} branches at once", "zh": "同时开始 {branches} 个分支"},
    "vote": {"en": "Count the votes: {step}", "zh": "统计投票：{step}"},
    "loop": {"en": "See whether to go round again: {step}", "zh": "判断是否再来一轮：{step}"},
    "human_review": {"en": "Have a person review: {step}", "zh": "请人审阅：{step}"},
}


@dataclass
class Ending:
    """How a visit ended. `taken` has indexes into the node's edges; None means all."""

    output: Any = None
    taken: list[int] | None = None
    is_new_work: bool = False  # its output is handed on, in place of what it was given
    feedback: str | None = None
    refused_by: str | None = None


@dataclass
class Visit:
    tx: Transaction
    goal: Goal
    plan: Plan
    node: Node
    step: NodeState
    sources: list[NodeState]  # the nodes whose edges delivered

    @property
    def label(self) -> str:
        return self.node.name or self.node.id

    @property
    def edges(self) -> list[Edge]:
        return [self.plan.edges[edge] for edge in self.plan.leaving[self.plan.number[self.node.id]]]

    @cached_property
    def previous(self) -> Any:
        """What was handed to it. From several nodes, that is their outputs by their ids."""
        outputs = {node_id: self.output_of(node_id) for node_id in self.step.carries}
        return outputs.popitem()[1] if len(outputs) == 1 else outputs

    def output_of(self, node_id: str) -> Any:
        if node_id == self.plan.graph.start_id:
            return self.tx.get_or_raise(WorkflowGraph, self.goal.id).input
        step = self.tx.get(NodeState, step_id(self.goal.id, node_id), within=self.goal)
        return step and step.output

    def fill(self, template: Any) -> Any:
        def lookup(name: str) -> Any:
            match name:
                case "previous":
                    return self.previous
                case "feedback":
                    return self.step.feedback or ""
                case "round":
                    return self.step.visits
            return self.output_of(self.plan.graph.start_id if name == "input" else name)

        return fields.fill(template, lookup)

    def new_action(self, **more: Any) -> Action:
        """For a node that the ledger runs itself. It has no effect outside, so passes no gate."""
        tx = self.tx
        goal = self.goal
        name = f"workflow.{self.node.type}"
        call = goal.id + derived_id("visit", self.step.number)
        arguments: Json = {"step": self.label, **more}
        action = Action(
            id=f"{call}-1",
            number=tx.next_number,
            goal_id=goal.id,
            call=call,
            attempt=1,
            name=name,
            created_at=tx.now,
            fingerprint=derived_id(call),
            digest=digest(name, arguments),
            definition=Definition(intent=_INTENTS[self.node.type]),
            proposed=arguments,
        )
        transitions.add_action(tx, goal, action, self.node.id)
        return action

    def record(self, result: Json | None = None, **arguments: Any) -> None:
        """Record a visit that took no time."""
        tx = self.tx
        action = self.new_action(**arguments)
        lease: Json = {"leases": [action.id], "due_at": gate.lease_end(tx), "started_at": tx.now}
        transitions.move_action(
            tx, self.goal, action, ActionStatus.RUNNING, ActionReason.STARTED, **lease
        )
        transitions.move_action(
            tx, self.goal, action, ActionStatus.COMPLETED, ActionReason.WORKFLOW_STEP, result=result
        )
