"""What is remembered: agents' notes, and facts from their finished actions."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from yourcall.model.accounts import Caller
from yourcall.model.actions import Action
from yourcall.model.clock import iso
from yourcall.model.commands import command
from yourcall.model.goals import Goal
from yourcall.model.memories import Note, fact_id, fact_number
from yourcall.model.templates import Language
from yourcall.model.values import Id, Key, encode
from yourcall.observer.consequences import Consequence, InLanguage, consequences
from yourcall.observer.paging import read_cursor, write_cursor
from yourcall.store import goals, history, memories, searching
from yourcall.store.reader import Reader

MemoryKind = Literal["note", "action"]
Limit = Annotated[int, Meta(ge=1, le=200)]
_LATEST = 2**62
_MAX_ROUNDS = 20


class Memory(TypedDict):
    id: str
    kind: MemoryKind
    text: str
    goal_id: str
    goal_title: str
    agent: str | None
    at: str
    action: Consequence | None


class MemoryPage(TypedDict):
    memories: list[Memory]
    next_cursor: str | None


class MemoryQuery(InLanguage, frozen=True):
    kind: MemoryKind = "note"
    goal_id: Id | None = None
    agent_id: Id | None = None
    query: Key | None = None  # every word of it must appear
    limit: Limit = 50
    cursor: Id | None = None


@command("list_memories", "GET /memories", "anyone", on="reader")
def list_memories(reader: Reader, caller: Caller, body: MemoryQuery) -> MemoryPage:
    """List notes, or facts from finished actions, newest first. An agent gets only its own."""
    named = {
        "agent_id": body.agent_id if caller.is_person else caller.id,
        "goal_id": body.goal_id and goals.get_authorized(reader, caller, body.goal_id).id,
    }
    scope = {column: value for column, value in named.items() if value}
    words = searching.words_of(body.query)
    if body.kind == "action":
        return _facts(reader, scope, words, body)
    [before] = read_cursor(body.cursor, 1) if body.cursor else [_LATEST]
    found = memories.notes(reader, scope, words, before, body.limit + 1)
    page = found[: body.limit]
    return {
        "memories": _views(reader, page, [], body.lang),
        "next_cursor": write_cursor(page[-1].number) if len(found) > len(page) else None,
    }


def _facts(
    reader: Reader, scope: memories.Scope, words: list[str], body: MemoryQuery
) -> MemoryPage:
    before = read_cursor(body.cursor, 2) if body.cursor else [_LATEST, _LATEST]
    found: list[Memory] = []
    for _ in range(_MAX_ROUNDS if words else 1):
        wanted = body.limit - len(found)
        batch = max(wanted, 100) if words else wanted
        pairs = memories.facts(reader, scope, words, before, batch + 1)
        actions = history.actions_numbered(reader, [number for _, number in pairs[:batch]])
        seen = 0
        for view in _views(reader, [], actions, body.lang):
            if len(found) < body.limit:
                found += [view] if not words or _mentions(view, words) else []
                seen += 1
        if seen == len(pairs):
            return {"memories": found, "next_cursor": None}
        before = [*pairs[seen - 1]]
        if len(found) == body.limit:
            break
    return {"memories": found, "next_cursor": write_cursor(*before)}


def _mentions(memory: Memory, words: list[str]) -> bool:
    action = memory["action"]
    assert action
    values = encode([action["arguments"], action["result"], action["error"]]).decode()
    return searching.has_all(words, action["name"], action["intent"], action["outcome"], values)


def recalled(reader: Reader, ids: Sequence[str], language: Language) -> list[Memory]:
    """Those of these memories that still exist, in the same order."""
    numbers = [number for each in ids if (number := fact_number(each)) is not None]
    actions = history.actions_numbered(reader, memories.unforgotten(reader, numbers))
    views = _views(reader, memories.notes_with(reader, ids), actions, language)
    by_id = {view["id"]: view for view in views}
    return [by_id[each] for each in ids if each in by_id]


def _views(
    reader: Reader, notes: list[Note], actions: list[Action], language: Language
) -> list[Memory]:
    goal_ids = {each.goal_id for each in notes} | {each.goal_id for each in actions}
    homes = {goal_id: reader.get_or_raise(Goal, goal_id) for goal_id in goal_ids}

    def view(id_: str, goal_id: str, text: str, at: str, action: Consequence | None) -> Memory:
        return {
            "id": id_,
            "kind": "action" if action else "note",
            "text": text,
            "goal_id": goal_id,
            "goal_title": homes[goal_id].title,
            "agent": homes[goal_id].agent_name,
            "at": at,
            "action": action,
        }

    return [
        view(note.id, note.goal_id, note.text or "", iso(note.created_at), None) for note in notes
    ] + [
        view(fact_id(fact["number"]), fact["goal_id"], fact["line"], fact["ended_at"] or "", fact)
        for fact in consequences(reader, actions, language)
    ]
