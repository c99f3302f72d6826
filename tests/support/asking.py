"""One pending request of every type. `text` rewrites all that the agent writes."""

from tests.support.stories import finish, propose
from yourcall.testing import approve

_JPEG = "/9j/2Q=="  # its first and last marks, with no picture between


def run_workflow(agent, text, middle):
    """Starts a run with one step between its start and its end, and gives its goal's id."""
    start, step, end = map(text, ("begin", "check", "finish"))
    nodes = {
        start: {"type": "start", "next_ids": [step]},
        step: middle | {"next_ids": [end]},
        end: {"type": "end"},
    }
    graph = {"name": text("A run"), "start_node_id": start, "nodes": nodes}
    return agent.post("/workflows/execute", graph=graph, input=text("it"))["session_uuid"]


def one_of_each(agent, person, text=str):
    """Ids by a name, each in a goal of its own. `person` must hold the role `text("officer")`."""

    def goal(**fields):
        return agent.post("/goals", title=text("A goal"), **fields)["goal_id"]

    def file(type_, goal_id=None, **fields):
        return agent.post("/requests", goal_id=goal_id or goal(), type=type_, **fields)["id"]

    def pay(**fields):
        arguments = {text("amount"): 80}
        return propose(agent, goal(), text("pay"), arguments, irreversible=True, **fields)

    lost = pay()
    person.decide(lost["request_id"], approve())
    finish(agent, lost, outcome="lost")
    spent = goal(budget={"max_tokens": 100})
    agent.post(f"/goals/{spent}/spend", tokens=100)
    [budget] = person.api.get("/requests", goal_id=spent)["requests"]
    done = goal()
    agent.post(f"/goals/{done}/attachments", name=text("report"), content="aGVsbG8=")
    said, option = text("some words"), {"option": text("b"), "description": text("other way")}
    draft = {"reason": said, "content": said}
    run = run_workflow(agent, text, {"type": "human_review", "properties": draft})
    [review] = person.api.get("/requests", goal_id=run)["requests"]
    login = {"site": "https://shop.example", "username": text("ann"), "password": "hunter2-x"}
    login["name"] = text("work")
    person.api.post("/vault/entries", **login)
    captcha = {"url": login["site"], "intervention_type": "captcha", "screenshot": _JPEG}
    return {
        "approval": pay(intent=text("pay it"), rationale=said)["request_id"],
        "edit": pay()["request_id"],
        "rejection": file(
            "approval_request",
            action=text("migrate it"),
            impact_analysis={"risk_level": "medium", "affected_systems": [said]},
            proposed_changes={"file": said, "preview": said},
            options=[{"option": "approve", "description": said, "next_steps": said}],
        ),
        "critical": pay(risk="critical")["request_id"],
        "options": file("clarification", question=said, options=[text("tea"), text("coffee")]),
        "form": file(
            "clarification",
            question=said,
            context=said,
            form={"properties": {text("seats"): {"type": "integer"}}},
        ),
        "unknown": agent.get(f"/actions/{lost['id']}")["request_id"],
        "information": file("missing_information", what_needed=said, credentials=[text("key")]),
        "stuck": file(
            "stuck",
            minimal_question=said,
            attempts=[{"strategy": said, "error": said}],
            suggested_options=[option | {"pros": [said], "cons": [said]}],
        ),
        "review": review["id"],
        "authorization": file("request_authorization", url=login["site"]),
        "captcha": agent.post("/hand-overs", goal_id=goal(), **captcha)["request"]["id"],
        "budget": budget["id"],
        "boundary": file(
            "risk_boundary",
            risky_operation={"command": said, "affected_rows": 12},
            required_approvals=[text("officer")],
        ),
        "hand_off": file(
            "goal_completed",
            done,
            summary=said,
            deliverables=["https://shop.example/gallery"],
            quality_report={"deterministic_gates": {said: said}},
            next_steps=[said],
        ),
    }
