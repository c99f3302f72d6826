"""The story of a goal in five views: now, why, what happened, how it fits, what is remembered."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from yourcall.model.accounts import Caller
from yourcall.model.commands import command
from yourcall.model.requests import RequestView
from yourcall.model.templates import Language, escape_invisible, shorten
from yourcall.observer.history import HistoryEvent, Observed, Reader, observe
from yourcall.observer.memories import Memory
from yourcall.observer.timeline import GoalPageQuery
from yourcall.story import answering, cards, plans, steps, structure
from yourcall.story.catalogue import Words
from yourcall.story.steps import Step

_MAX_LENGTH = 600


@dataclass
class Wanted:
    request_id: str
    what: str
    url: str
    needs_you: bool


@dataclass
class CurrentState:
    status: str
    label: str
    summary: str
    needs_you: bool
    requests: list[Wanted]
    steps: list[Step]
    check_in: list[str]


@dataclass
class HistoryItem:
    """One fact. If it is a step, the explanation with the same number says more."""

    number: int
    at: str
    what: str
    detail: str = ""
    status: str | None = None
    label: str | None = None
    request_id: str | None = None


@dataclass
class Structure:
    outline: list[str]
    phases: list[structure.Phase]
    plan: list[plans.Item]


@dataclass
class Remembered:
    id: str
    kind: str
    text: str
    at: str


@dataclass
class Memories:
    items: list[Remembered]
    has_more: bool


@dataclass
class Story:
    """`explanation`, `history` and `structure` cover one page, and `next_cursor` the one before."""

    goal_id: str
    title: str
    lang: Language
    stage: CurrentState
    explanation: list[Step]
    history: list[HistoryItem]
    structure: Structure
    memory: Memories
    next_cursor: str | None


@command("goal_story", "GET /goals/{goal_id}/story", "anyone", on="reader")
def goal_story(reader: Reader, caller: Caller, body: GoalPageQuery) -> Story:
    """Tell a goal's story in plain English or Chinese."""
    words = Words(body.lang)
    seen = observe(reader, caller, body)
    goal = seen["progress"]["goal"]
    notes = seen["notes"]
    facts = seen["facts"]
    explained = [steps.step(words, action) for action in seen["actions"]]
    phases = structure.phases(words, seen["actions"])
    return Story(
        goal_id=goal["id"],
        title=escape_invisible(goal["title"], lines=False),
        lang=body.lang,
        stage=_stage(words, caller, seen),
        explanation=explained,
        history=_history(words, seen, explained),
        structure=Structure(
            structure.outline(words, phases, from_start=seen["next_cursor"] is None),
            phases,
            plans.items(words, seen["progress"]["details"]["work_items"]),
        ),
        memory=Memories(
            [remembered(words, each) for each in (*notes["memories"], *facts["memories"])],
            bool(notes["next_cursor"] or facts["next_cursor"]),
        ),
        next_cursor=seen["next_cursor"],
    )


def shown_status(goal: Any) -> str:
    """The status that people are shown."""
    return (
        "interrupted" if goal["interrupted"] and goal["status"] == "active" else str(goal["status"])
    )


def _stage(words: Words, caller: Caller, seen: Observed) -> CurrentState:
    goal = seen["progress"]["goal"]
    status = shown_status(goal)
    wanted = [_wanted(words, caller, each) for each in seen["open_requests"]]
    needs_you = any(each.needs_you for each in wanted)
    told = [words(f"stage.{status}")] if status != "active" else []
    if status == "interrupted" and (error := seen["progress"]["details"]["error"]):
        told.append(words("stage.error", what=escape_invisible(shorten(error), lines=False)))
    if goal["actions_running"]:
        told.append(words("stage.running", count=goal["actions_running"]))
    if wanted:
        is_all = len(wanted) == goal["open_requests"]
        key = (
            "stage.needs_you" if needs_you else "stage.needs_others" if is_all else "stage.waiting"
        )
        told.append(words(key, count=goal["open_requests"]))
    elif goal["ended_at"] is None:
        told += [] if told else [words("stage.between")]
        told.append(words("stage.nothing_needed"))
    doing = [each for each in seen["open_actions"] if not each["is_resumable"]]
    return CurrentState(
        status,
        words(f"goal_status.{status}"),
        words.sentences(told),
        needs_you,
        wanted,
        [steps.step(words, action, in_detail=False) for action in doing],
        plans.check_in(words, seen["check_in"]) if seen["check_in"] else [],
    )


def _wanted(words: Words, caller: Caller, request: RequestView) -> Wanted:
    needs_you = caller.is_person and answering.awaits(caller.account, request)
    return Wanted(request["id"], cards.headline(words, request), request["url"], needs_you)


def _history(words: Words, seen: Observed, explained: list[Step]) -> list[HistoryItem]:
    entries = [
        HistoryItem(
            s.number, s.at, s.what, s.outcome or s.standing, s.status, s.label, s.request_id
        )
        for s in explained
    ]
    entries += [_asked(words, n, request) for n, request in seen["questions"].items()]
    entries += filter(None, (_happened(words, each) for each in seen["happenings"]))
    return sorted(entries, key=lambda entry: entry.number)


def _asked(words: Words, number: int, request: RequestView) -> HistoryItem:
    what = words(
        "history.asked", lead=cards.lead(words, request), what=cards.headline(words, request)
    )
    entry = HistoryItem(number, request["ended_at"] or request["created_at"], what)
    entry.request_id = request["id"]
    if request["status"] == "pending":
        entry.status = "waiting"
        entry.label = words("action_status.waiting")
    else:
        entry.detail = shorten(cards.ending(words, request), _MAX_LENGTH)
    return entry


def _happened(words: Words, happening: HistoryEvent) -> HistoryItem | None:
    """By the most exact sentence that the catalogue has for it. Without one it goes untold."""
    data = happening["data"]
    key = f"history.{happening['event']}"
    given = {name: shorten(str(it), _MAX_LENGTH) for name, it in data.items() if it is not None}
    values = {name: escape_invisible(text, lines=False) for name, text in given.items()}
    which = data.get("reason") or data.get("kind") or ("missed" if data.get("missed") else None)
    for each in (f"{key}_{which}", f"{key}_to_{data.get('to_status')}", key):
        with suppress(KeyError):  # there is no such sentence, or it names what the event lacks
            return HistoryItem(happening["number"], happening["at"], words(each, **values))
    return None


def remembered(words: Words, memory: Memory) -> Remembered:
    text = escape_invisible(memory["text"])
    if action := memory["action"]:
        step = steps.step(words, action, in_detail=False)
        parts = [words("concern.step", what=step.what, status=step.label), step.outcome]
        parts += (
            [step.undo] if action["has_side_effects"] or action["may_have_side_effects"] else []
        )
        text = "\n".join(filter(None, parts))
    return Remembered(memory["id"], memory["kind"], text, memory["at"])
