"""Queries about how an action was decided before. Each reads the latest few, however many."""

import msgspec

from yourcall.model.actions import Definition
from yourcall.model.precedents import Case
from yourcall.store.reader import Reader

_MAX_BYTES = 32_768
_RECENT_ROWS = 20_000
# The conditions of the indexes `requests_decided` and `requests_refused`.
_IS_DECIDED = "action IS NOT NULL AND status = 'answered'"
_IS_REFUSED = f"{_IS_DECIDED} AND substr(outcome, 14, 7) != 'approve'"
_definition = msgspec.json.Decoder(Definition).decode
_decode = msgspec.json.decode


def most_asked(reader: Reader, team: str, limit: int) -> list[tuple[str, int]]:
    """The actions that the team's latest requests were most often about, and how often."""
    recent = "SELECT action FROM requests WHERE team = ? ORDER BY number DESC LIMIT ?"
    sql = (
        f"SELECT action, count(*) FROM ({recent}) AS recent WHERE action IS NOT NULL "
        "GROUP BY action ORDER BY 2 DESC, 1 LIMIT ?"
    )
    return reader.rows(sql, team, _RECENT_ROWS, limit)


def unasked(reader: Reader, team: str, action: str, limit: int) -> list[Case]:
    """The latest calls that went ahead with no question, as if each had been approved."""
    oldest = "SELECT min(number) FROM (SELECT number FROM actions ORDER BY number DESC LIMIT ?) r"
    sql = (
        "SELECT a.number, g.agent_name, a.created_at, a.definition, a.proposed "
        f"FROM actions a CROSS JOIN goals g WHERE g.id = a.goal_id AND a.number >= ({oldest}) "
        "AND a.name = ? AND g.team = ? AND a.request_id IS NULL AND a.started_at IS NOT NULL "
        f"AND length(a.proposed) <= {_MAX_BYTES} ORDER BY a.number DESC LIMIT ?"
    )
    return [
        Case(number, agent, "approve", at, 0, False, _definition(declared), _decode(proposed))
        for number, agent, at, declared, proposed in reader.rows(
            sql, _RECENT_ROWS, action, team, limit
        )
    ]


def latest(
    reader: Reader,
    team: str,
    action: str,
    limit: int,
    before: int = 2**62,
    *,
    refused: bool = False,
) -> list[Case]:
    """Newest first. With `refused`, only those that were rejected or edited.

    Left out are the answers to a warning of a repeat, and approvals of someone else's edit, since
    neither judged what the agent proposed.
    """
    chosen = (
        "SELECT number, type, action_id, agent_name, outcome, created_at, ended_at, risk, roles, "
        f"decisions, size FROM requests WHERE {_IS_REFUSED if refused else _IS_DECIDED} "
        "AND team = ? AND action = ? AND number < ? ORDER BY number DESC LIMIT ?"
    )
    sql = (
        "SELECT r.number, r.agent_name, r.outcome, r.created_at, r.ended_at, r.risk, r.roles, "
        "r.decisions, a.edited IS NOT NULL, "
        f"CASE WHEN r.size <= {_MAX_BYTES} THEN a.definition END, "
        f"CASE WHEN r.size <= {_MAX_BYTES} THEN a.proposed END, "
        f"CASE WHEN length(a.edited) <= {_MAX_BYTES} THEN a.edited END FROM ({chosen}) AS r "
        "JOIN actions a ON a.id = r.action_id "
        "WHERE r.type = 'approval_request' AND a.concerns = '[]' ORDER BY r.number DESC"
    )
    cases = []
    definitions: dict[str | None, Definition] = {None: Definition()}
    for row in reader.rows(sql, team, action, before, limit):
        number, agent, outcome, asked_at, ended_at, risk, roles, decisions, *of_action = row
        is_edited, declared, *texts = of_action
        verdict = msgspec.json.decode(outcome)["decision"]
        if verdict not in ("approve", "modify", "reject") or (is_edited and verdict == "approve"):
            continue
        if declared not in definitions:
            definitions[declared] = _definition(declared)
        is_grave = risk == "critical" or len(msgspec.json.decode(roles)) > 1
        proposed, edited = (text and msgspec.json.decode(text) for text in texts)
        waited = ended_at - asked_at
        definition = definitions[declared]
        has_conditions = any(each.get("conditions") for each in _decode(decisions))
        said = number, agent, verdict, asked_at, waited, is_grave
        cases.append(Case(*said, definition, proposed, edited, has_conditions))
    return cases
