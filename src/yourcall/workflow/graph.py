"""A graph as its author writes it, and the properties of each type of node."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from yourcall.model.actions import Roles
from yourcall.model.errors import Invalid, TooLarge
from yourcall.model.states import Level
from yourcall.model.templates import shorten
from yourcall.model.values import Body, Json, Name, Text, Title, convert
from yourcall.workflow import fields

B = TypeVar("B", bound=Body)
MAX_NODES = 1000
MAX_EDGES = 5000
Prompt = Annotated[str, Meta(max_length=100_000, pattern=r"\S")]
Retries = Annotated[int, Meta(ge=0, le=10)]


class Start(Body, frozen=True):
    pass


class End(Body, frozen=True):
    output: Any = "{{ previous }}"


class Agent(Body, frozen=True):
    prompt: Prompt
    instructions: Text | None = None
    model: Name | None = None
    max_tokens: Annotated[int, Meta(gt=0, le=10**7)] | None = None
    retries: Retries = 2


class Act(Body, frozen=True):
    action: Annotated[str, Meta(min_length=1, max_length=180, pattern=r"^[^\x00]*$")]
    arguments: Json = {}
    retries: Retries = 0


class Parallel(Body, frozen=True):
    pass


class Voter(Body, frozen=True):
    name: Name
    instructions: Text | None = None
    model: Name | None = None


class Vote(Body, frozen=True):
    """Without `voters`, the votes are the outputs of the nodes that lead to it."""

    voters: Annotated[list[Name | Voter], Meta(max_length=50)] = []
    prompt: Prompt = "Should this be accepted?\n\n{{ previous }}"
    threshold: Annotated[float, Meta(gt=0, le=1)] | None = None
    model: Name | None = None
    retries: Retries = 2


class Loop(Body, frozen=True):
    max_rounds: Annotated[int, Meta(ge=1, le=1000)] = 3


class Review(Body, frozen=True):
    reason: Text = ""
    content: Any = "{{ previous }}"
    timeout_minutes: Annotated[float, Meta(ge=0.01, le=5_000_000)] = 30
    allow_skip: bool = False
    on_reject: str | int | None = None
    urgency: Level = "medium"
    assignees: Roles = ()
    required_approvals: Roles = ()


Properties = Start | End | Agent | Act | Parallel | Vote | Loop | Review

# For each type: its properties, and the fewest and most `next_ids`.
_TYPES: dict[str, tuple[type[Properties], int, int]] = {
    "start": (Start, 1, MAX_NODES),
    "end": (End, 0, 0),
    "agent": (Agent, 0, MAX_NODES),
    "action": (Act, 0, MAX_NODES),
    "parallel": (Parallel, 1, MAX_NODES),
    "vote": (Vote, 1, 2),
    "loop": (Loop, 2, 2),
    "human_review": (Review, 0, MAX_NODES),
}
_TEMPLATES = ("output", "prompt", "instructions", "arguments", "reason", "content")


class _WrittenNode(Body, frozen=True):
    type: str
    node_id: str | int | None = None
    name: Name | None = None
    next_ids: list[str | int] | None = None
    properties: Json | None = None


class _WrittenGraph(Body, frozen=True):
    start_node_id: str | int
    nodes: Json
    name: Title = "Workflow"
    description: Text | None = None


@dataclass(frozen=True)
class Node:
    id: str
    type: str
    name: str | None
    next_ids: list[str]
    properties: Properties

    @property
    def on_reject(self) -> str | None:
        given = self.properties.on_reject if isinstance(self.properties, Review) else None
        return None if given is None else str(given)

    def references(self) -> list[tuple[str, str]]:
        """Each field in its templates, after the place where it stands."""
        return [
            (f"nodes.{self.id}.properties.{name}", field)
            for name in _TEMPLATES
            for field in fields.named_in(getattr(self.properties, name, None))
        ]


@dataclass(frozen=True)
class Graph:
    name: str
    description: str | None
    start_id: str
    nodes: dict[str, Node]

    def models(self) -> set[str | None]:
        """The models that its nodes call. None is the worker's default."""
        named: set[str | None] = set()
        for each in (node.properties for node in self.nodes.values()):
            if isinstance(each, Agent):
                named.add(each.model)
            elif isinstance(each, Vote):
                named |= {getattr(voter, "model", None) or each.model for voter in each.voters}
        return named


def refusal(location: str, problem: str) -> Invalid:
    return Invalid(f"{shorten(location)}: {problem}", place=location)


def read(written: Json) -> Graph:
    """Check each node by itself, and that every name in it means something."""
    whole = _typed(written, _WrittenGraph, "")
    if len(whole.nodes) > MAX_NODES:
        raise TooLarge(f"nodes: there are {len(whole.nodes)}, and the limit is {MAX_NODES}.")
    nodes = {id_: _node(id_, node) for id_, node in whole.nodes.items()}
    if (edges := sum(len(node.next_ids) for node in nodes.values())) > MAX_EDGES:
        raise TooLarge(f"nodes: there are {edges} edges, and the limit is {MAX_EDGES}.")
    graph = Graph(whole.name, whole.description, str(whole.start_node_id), nodes)
    _require_node(graph, graph.start_id, "start_node_id")
    for node in nodes.values():
        _check_names(graph, node)
    if not any(node.type == "end" for node in nodes.values()):
        raise refusal("nodes", "none has the type `end`, so a run could not finish.")
    return graph


def _node(id_: str, given: object) -> Node:
    location = f"nodes.{id_}"
    if not re.fullmatch(r"[\w-]{1,100}", id_):
        raise refusal(location, "an id is 1 to 100 letters, digits, `_` or `-`.")
    written = _typed(given, _WrittenNode, location)
    if written.node_id is not None and str(written.node_id) != id_:
        raise refusal(f"{location}.node_id", f"{written.node_id!r} is not its key, {id_!r}.")
    type_ = written.type.strip().lower()
    if type_ not in _TYPES:
        raise refusal(f"{location}.type", _unknown("type", written.type, [*_TYPES]))
    if id_ in fields.BUILT_IN and (id_, type_) != ("input", "start"):
        raise refusal(location, f"in a template, {id_!r} means something else. Choose another id.")
    kind, fewest, most = _TYPES[type_]
    next_ids = [str(each) for each in written.next_ids or ()]
    if not fewest <= len(next_ids) <= most:
        wanted = f"at least {fewest}" if len(next_ids) < fewest else f"at most {most}"
        raise refusal(f"{location}.next_ids", f"a `{type_}` has {wanted}, not {len(next_ids)}.")
    properties = _typed(written.properties or {}, kind, f"{location}.properties")
    return Node(id_, type_, written.name, next_ids, properties)


def _typed(given: object, kind: type[B], location: str) -> B:
    known = [field.name for field in msgspec.structs.fields(kind)]
    for key in given if isinstance(given, dict) else ():
        if key not in known:
            raise refusal(f"{location}.{key}".lstrip("."), _unknown("key", key, known))
    try:
        return convert(given, kind, strict=False)
    except Invalid as error:
        problem, _, path = str(error).partition(" - at `$")
        raise refusal((location + path.rstrip("`")).lstrip(".") or "graph", f"{problem}.") from None


def _check_names(graph: Graph, node: Node) -> None:
    location = f"nodes.{node.id}"
    if (node.type == "start") != (node.id == graph.start_id):
        raise refusal(f"{location}.type", "`start_node_id` must name the one node of type `start`.")
    targets = {f"{location}.next_ids[{index}]": id_ for index, id_ in enumerate(node.next_ids)}
    if node.on_reject is not None:
        targets[f"{location}.properties.on_reject"] = node.on_reject
    for where, id_ in targets.items():
        _require_node(graph, id_, where)
        if id_ == graph.start_id:
            raise refusal(where, "nothing can lead back to the start. Name the node after it.")
    for where, field in node.references():
        if (name := field.partition(".")[0]) not in fields.BUILT_IN and name not in graph.nodes:
            raise refusal(where, _unknown("name", name, [*fields.BUILT_IN, *graph.nodes]))


def _require_node(graph: Graph, id_: str, location: str) -> None:
    if id_ not in graph.nodes:
        raise refusal(location, _unknown("node", id_, [*graph.nodes]))


def _unknown(what: str, given: str, known: list[str]) -> str:
    problem = f"there is no {what} {shorten(given)!r}."
    if near := get_close_matches(given[:100].lower(), known, 1):
        return f"{problem} Did you mean {near[0]!r}?"
    return f"{problem} There are: {shorten(', '.join(known)) or 'none here'}."


def check_input(graph: Graph, given: Any) -> None:
    """Refuse an input that lacks what a template asks of it."""
    for node in graph.nodes.values():
        for location, field in node.references():
            if field.startswith("input."):
                try:
                    fields.find(field, lambda name: given or {})
                except Invalid as error:
                    raise refusal(location, str(error)) from None
