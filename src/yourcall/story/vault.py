"""Vault entries, consents, uses and imports in words, for the pages and the terminal."""

from collections import defaultdict

from yourcall.model.origins import shown
from yourcall.model.templates import escape_invisible
from yourcall.model.values import Json
from yourcall.story.catalogue import Words

_MAX_LINES_NAMED = 50


def name(entry: Json) -> str:
    return escape_invisible(entry["name"], lines=False)


def about(words: Words, entry: Json) -> str:
    parts = [words(f"vault.kind_{entry['kind']}"), shown(entry["origin"] or ""), entry["hint"]]
    parts = [part for part in parts if part != entry["name"]]
    if entry["has_totp"]:
        parts.append(words("vault.with_codes"))
    if entry["expires_at"]:
        key = "vault.expired_on" if entry["expired"] else "vault.until"
        parts.append(words(key, day=entry["expires_at"][:10]))
    parts += [f"#{tag}" for tag in entry["tags"]]
    return escape_invisible(" · ".join(filter(None, parts)), lines=False)


def consent(words: Words, given: Json) -> str:
    values = {"agent": given["agent"], "name": given["entry_name"], "site": shown(given["origin"])}
    until = words.moment(given["expires_at"])
    return escape_invisible(words("vault.consent", until=until, **values), lines=False)


def use(words: Words, used: Json) -> str:
    how = "standing" if used["standing"] and used["outcome"] == "used" else used["outcome"]
    values = {"agent": used["agent"], "name": used["entry_name"], "site": shown(used["site"])}
    told = words(f"vault.use_{how}", **values)
    return escape_invisible(" · ".join(filter(None, [told, used["amount"]])), lines=False)


def imported(words: Words, report: Json) -> list[str]:
    by_cause: defaultdict[str, list[str]] = defaultdict(list)
    for remark in report["remarks"]:
        by_cause[remark["cause"]].append(str(remark["line"]))
    lines = [words("vault.imported", count=report["added"])]
    if report["known"]:
        lines.append(words("vault.known", count=report["known"]))
    for cause, numbers in by_cause.items():
        listed = ", ".join(numbers[:_MAX_LINES_NAMED]) + "…" * (len(numbers) > _MAX_LINES_NAMED)
        where = words("vault.lines", count=len(numbers), lines=listed)
        lines.append(words(f"vault.remark_{cause}", where=where))
    return [*lines, words("vault.delete_export")]
