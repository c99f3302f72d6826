"""Every command of the server's own table, so that a new one cannot be forgotten."""

import base64
from itertools import count, islice

import msgspec.inspect as types
import pytest

from tests.support.bodies import bodies, members, type_info
from tests.support.graphs import graph, node
from tests.support.tables import everything
from yourcall.model.errors import YourCallError
from yourcall.server import registry

SECRET = "sk-planted-7f3a9c1e"
COMMANDS = [*registry.commands().values()]
OF_A_GOAL = {"goal_id", "request_id", "action_id", "job_id", "session_id", "key"}
QUESTION = {"type": "clarification", "question": "Why?"}
REQUESTS = [
    QUESTION,
    {"type": "approval_request", "action": "deploy", "arguments": {"key": "it"}},
    {"type": "missing_information", "what_needed": "More"},
    {"type": "stuck"},
    {"type": "budget_exhausted"},
    {"type": "risk_boundary", "risky_operation": {"command": "drop"}},
    {"type": "ask_human", "url": "https://shop.test"},
    {"type": "goal_completed"},
]
DECISIONS = "approve reject modify happened retry stop try_again pause complete_partial accept done"


class Stage:
    """Calls commands as the ledger's doors do, without the cost of HTTP."""

    def __init__(self, server):
        self.server, self._numbers = server, count()
        identify = server.ledger.callers.identify
        self.agent = server.run(identify(server.agent_token))
        self.person = server.run(identify(server.admin_token))

    def call(self, caller, name, /, **fields):
        return self.server.run(self.server.ledger.call(name, caller, **fields))

    def callers(self, command):
        people = [self.person] * (command.who != "agent")
        return people + [self.agent] * (command.who in ("agent", "anyone"))

    def attempt(self, caller, command, body):
        """The error, if there is one."""
        try:
            self.call(caller, command.name, **body | {"wait": 0} if "wait" in body else body)
        except YourCallError as error:
            return error
        return None

    def give_secret(self, goal_id):
        asked = self.call(self.agent, "file_request", goal_id=goal_id, **REQUESTS[2])
        self.call(self.person, "decide", request_id=asked["id"], credentials={"KEY": SECRET})

    def busy_goal(self, command, request=QUESTION):
        """What a body must name to reach a goal that has a credential, and work of every kind."""
        key, mine = f"goal {next(self._numbers)}", {"worker_id": "worker", "lease": "lease"}
        if command.name == "stream_text":
            steps = graph("write", write=node("agent", "end", prompt="Write"))
            goal_id = self.call(self.agent, "execute_workflow", graph=steps)["session_uuid"]
            claim = mine | {"handlers": ["agent steps"], "goal_id": goal_id, "worker_id": key}
            [job] = self.call(self.agent, "claim_jobs", **claim)["jobs"]
        elif "host" in command.name or "session" in command.name:
            goal_id, job = (
                self.call(self.agent, "open_host_session", key=key, title="A")["goal_id"],
                None,
            )
        else:
            job = self.call(self.agent, "call_handler", title="A", key=key, handler="work", **mine)
            goal_id = job.goal_id
        self.give_secret(goal_id)
        here = {"goal_id": goal_id}
        running = self.call(self.agent, "propose_action", name="pay", lease="lease", **here)
        if request is None:
            gated = {"name": "pay", "arguments": {"key": "it"}, "irreversible": True}
            request_id = self.call(self.agent, "propose_action", **here, **gated).request_id
        else:
            request_id = self.call(self.agent, "file_request", **here, **request)["id"]
        ids = {"action_id": running.id, "request_id": request_id, "job_id": job.id if job else ""}
        return here | ids | mine | {"key": key, "session_id": goal_id, "url": "https://shop.test"}


def names_of(command):
    return {f.name for kind in members(type_info(command.body)) for f in kind.fields}


def planted(kind):
    """Alone, in a sentence, in an address, and in every part of a JSON value."""
    texts = [SECRET, f"https://shop.test/{SECRET}?a={SECRET}"]
    match kind:
        case types.StrType():
            return texts
        case types.BytesType():
            return [base64.b64encode(SECRET.encode()).decode()]
        case types.AnyType():
            return [SECRET, {SECRET: [SECRET], "id": SECRET, "site": SECRET, "type": SECRET}]
    return []


def is_within_a_goal(command):
    """A credential is one goal's. Nothing ties a worker's list of handlers to a goal."""
    names = names_of(command)
    return command.method != "GET" and names & OF_A_GOAL and "handlers" not in names


def places_where_it_is_stored(stage, command, request=QUESTION, **fixed):
    """Each place that takes the secret gets a goal of its own, as a command may end that."""
    known, taken = stage.busy_goal(command, request), []
    for number, (place, _) in enumerate([*bodies(command, known, planted)]):
        body = fixed | next(islice(bodies(command, known, planted), number, None))[1]
        if names_of(command) & OF_A_GOAL == {"key"}:  # another key would name another goal
            body["key"] = known["key"]
        error = stage.attempt(stage.callers(command)[-1], command, body)
        assert error is None or error.status < 500, (command.name, place)
        if error is None:
            taken.append(place)
            known = stage.busy_goal(command, request)
    return taken


def test_a_credential_in_any_field_of_any_command_is_stored_nowhere(server):
    stage, taken = Stage(server), {}
    for command in filter(is_within_a_goal, COMMANDS):
        if command.name != "execute_workflow":  # which always opens a goal of its own
            taken[command.name] = places_where_it_is_stored(stage, command)
            stored = everything(server)
            at = stored.find(SECRET)
            assert at < 0, (command.name, stored[max(0, at - 300) : at + 50])
    assert ".work_item_id" in taken["report_item"] and ".chunk" in taken["stream_text"]
    assert sum(map(len, taken.values())) > 400


@pytest.mark.parametrize("request_", [None, *REQUESTS], ids=lambda each: (each or {}).get("type"))
def test_a_credential_in_any_field_of_any_answer_is_stored_nowhere(sqlite_server, request_):
    stage, decide = Stage(sqlite_server), registry.commands()["decide"]
    answers = [{"answer": "Yes"}, {"decision": "reject"}, {"decision": "modify"}]
    answers += [{"decision": each} for each in ("approve", "pause", "request_changes")]
    assert [
        place
        for each in answers
        for place in places_where_it_is_stored(stage, decide, request_, **each)
    ]
    assert SECRET not in everything(sqlite_server)


def choices(kind):
    """Every value that a command may branch on."""
    match kind:
        case types.LiteralType():
            return kind.values
        case types.BoolType():
            return [True, False]
    return []


def goal_in(stage, state, command, request):
    if state == "queued":
        submitted = stage.call(stage.person, "open_goal", title="A", budget={"max_hours": 1})
        return {"goal_id": submitted["goal_id"], "url": "https://shop.test"}
    known = stage.busy_goal(command, request)
    here = {"goal_id": known["goal_id"]}
    if state == "lost":
        stage.server.advance(60, lose_running=True)
    if state in ("in_review", "completed") and request != REQUESTS[-1]:
        review = stage.call(stage.agent, "file_request", type="goal_completed", **here)
        if state == "completed":
            stage.call(stage.person, "decide", request_id=review["id"], decision="accept")
    if state == "cancelled" or (state == "paused" and request != REQUESTS[-1]):
        action = {"paused": "pause", "cancelled": "cancel"}[state]
        stage.call(stage.person, "control_goal", action=action, **here)
    return known


STATES = ["queued", "active", "lost", "paused", "in_review", "completed", "cancelled"]


@pytest.mark.parametrize("state", STATES)
def test_no_command_fails_in_any_state_of_a_goal(server, state):
    """`tests/server/test_fuzzing.py` does the same for any input."""
    stage, outcomes = Stage(server), set()
    for command in (each for each in COMMANDS if names_of(each) & OF_A_GOAL):
        for caller in stage.callers(command):
            known, cursor = goal_in(stage, state, command, None), server.ledger.feed.last
            for number, (place, _) in enumerate([*bodies(command, known, choices)]):
                if (
                    place.count(".")
                    and "<" not in place
                    and command.name.endswith(("_request", "_action", "_call", "_result"))
                ):
                    continue  # the levels and flags of what is proposed change no state
                if server.ledger.feed.last != cursor:
                    known, cursor = goal_in(stage, state, command, None), server.ledger.feed.last
                error = stage.attempt(
                    caller, command, next(islice(bodies(command, known, choices), number, None))[1]
                )
                assert error is None or error.status < 500, (command.name, place, error)
                outcomes.add(error and error.code)
    assert {None, "conflict"} <= outcomes


@pytest.mark.parametrize("state", STATES[1:])
def test_no_answer_fails_in_any_state_of_a_goal(sqlite_server, state):
    stage, decide, taken = Stage(sqlite_server), registry.commands()["decide"], 0
    for request in [None, *REQUESTS]:
        known = goal_in(stage, state, decide, request)
        for decision in DECISIONS.split():
            body = {"request_id": known["request_id"], "decision": decision, "resume": False}
            error = stage.attempt(stage.person, decide, body)
            assert error is None or error.status < 500, (request, decision, error)
            if error is None:
                known, taken = goal_in(stage, state, decide, request), taken + 1
    assert taken or state == "cancelled"
