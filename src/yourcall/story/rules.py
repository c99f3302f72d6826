"""Rules, caps and backtests in words, for pages and the terminal alike."""

from collections import Counter
from typing import Any

from yourcall.model import quorum
from yourcall.model.accounts import fold
from yourcall.model.clock import day_of
from yourcall.model.rules import Backtest, Example, RuleView, Sample
from yourcall.model.templates import escape_invisible, fill
from yourcall.model.values import Json
from yourcall.story import grants
from yourcall.story.catalogue import Words


def title(words: Words, rule: Json) -> str:
    """What it does, and to what."""
    named = _items(rule.get("command")) or _items(rule.get("action"))
    what = _either(words, named) if named and named != ["*"] else words("rule.anything")
    if not named and rule.get("category"):
        what = words.listed(grants.category(words, each) for each in _items(rule["category"]))
    return words(f"rule.{rule['effect']}", what=what)


def terms(words: Words, rule: Json) -> list[str]:
    """Its other conditions and limits."""
    said = grants.conditions_of(words, _items(rule.get("when")))
    if contexts := _items(rule.get("context")):
        ways = (
            words("rule.with", what=_plain(it)) if it else words("rule.alone") for it in contexts
        )
        said.append(words("rule.context", what=words("rule.or").join(ways)))
    for key in ("team", "agent", *(["action"] if rule.get("command") else [])):
        if named := _items(rule.get(key)):
            said.append(words(f"rule.of_{key}", what=_either(words, named)))
    if rule.get("category") and (rule.get("command") or rule.get("action")):
        kinds = (grants.category(words, each) for each in _items(rule["category"]))
        said.append(words("grant.only", what=words.listed(kinds)))
    if roles := _items(rule.get("roles")):
        said.append(words("check.roles", who=who_must_agree(words, roles)))
    if risk := rule.get("risk"):
        said.append(words(f"check.{risk}"))
    if urgency := rule.get("urgency"):
        said.append(words("rule.urgency", urgency=words(f"urgency.{urgency}")))
    if cap := rule.get("cap"):
        said.append(grants.cap(words, cap))
    if (names := rule.get("arguments")) is not None:
        only = words.listed(_plain(words.label(name)) for name in names) or words("value.none")
        said.append(words("suggestion.only_arguments", what=only))
    if risk := rule.get("max_risk"):
        said.append(words("rule.max_risk", risk=words(f"check.{risk}")))
    if rule.get("repeats") is False:
        said.append(words("rule.no_repeats"))
    if until := rule.get("until"):
        said.append(words("rule.until", day=until))
    if reason := rule.get("reason"):
        said.append(words("rule.reason", what=_plain(fill(reason, {}, words.language))))
    return said


def who_must_agree(words: Words, roles: list[str] | tuple[str, ...]) -> str:
    said = []
    for seat, count in Counter(roles).items():
        if fold(seat) == quorum.NOT_SUBMITTER:
            said.append(words("rule.not_submitter"))
        elif fold(seat) == quorum.ANYONE:
            said.append(words("rule.anyone", count=count))
        else:
            role = words("rule.or").join(map(_plain, seat.split(quorum.OR)))
            said.append(role if count == 1 else words("rule.several", count=count, role=role))
    return words.listed(said)


def standing(words: Words, view: RuleView, now: int) -> str:
    """Where it is from, whether it still holds, and how much it has applied."""
    by = _plain(view["by"] or "")
    parts = [words(f"rule.from_{view['source']}", by=by)]
    if view["retired_by"]:
        parts.append(words("rule.retired", by=_plain(view["retired_by"])))
    elif view["rule"].get("until", "9") < day_of(now).isoformat():
        parts.append(words("rule.ended"))
    elif view["source"] == "suggestion" and view["rule"]["effect"] == "allow":
        parts.append(words("rule.until_refused"))
    parts.append(words("rule.applied" if view["applied"] else "rule.idle", count=view["applied"]))
    if (used := view["used"]) and not view["retired_by"]:
        cap = view["rule"]["cap"]
        shares = (
            f"{grants.figure(value)} / {grants.figure(cap[key])}"
            for key, value in (("count", used["count"]), ("total", used["total"]))
            if key in cap
        )
        parts.append(words("rule.used", what=words.listed(shares)))
    return " · ".join(parts)


def backtest(words: Words, result: Backtest) -> list[str]:
    if not result["since"]:
        return [words("backtest.nothing")]
    since = words.moment(result["since"])
    said = [words("backtest.examined", count=result["examined"], since=since)]
    if result["passed"]:
        waiting = words.span(result["waiting_saved_seconds"])
        said.append(words("backtest.passed", count=result["passed"], waiting=waiting))
        refused = result["passed_refused"]
        said.append(words("backtest.passed_refused" if refused else "backtest.safe", count=refused))
    for key in ("refused_past_cap", "asked", "reassigned", "forbidden"):
        if count := result[key]:
            said.append(words(f"backtest.{key}", count=count))
    if len(said) == 1:
        said.append(words("backtest.unchanged" if result["matched"] else "backtest.unmatched"))
    return said + [words("backtest.partial")] * result["is_partial"]


def example(words: Words, found: Example) -> str:
    return words(f"backtest.was_{found['change']}", what=sample(words, found))


def sample(words: Words, found: Sample) -> str:
    return _plain(found["headline"].get(words.language) or words.label(found["action"]))


def _items(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _either(words: Words, globs: list[str]) -> str:
    wanted = [f"“{_plain(glob)}”" for glob in globs if not glob.startswith("!")]
    said = words("rule.or").join(wanted) or words("rule.anything")
    if left_out := [f"“{_plain(glob[1:])}”" for glob in globs if glob.startswith("!")]:
        return words("rule.except", what=said, others=words.listed(left_out))
    return said


def _plain(text: str) -> str:
    return escape_invisible(text, lines=False)
