import json

from yourcall.testing import answer, modify

QUESTION = '{"goal_id": "GOAL", "type": "clarification", %s}'
ACTION = '{"goal_id": "GOAL", "name": "x", "arguments": {"a": %s}}'
REFUSALS = [
    ("/goals", "{", 422, "not valid JSON"),
    ("/goals", "[]", 422, "object"),
    ("/goals", b'{"title": "\xff"}', 422, "UTF-8"),
    ("/goals", "{}", 422, "title"),
    ("/goals", '{"title": " "}', 422, "blank"),
    ("/goals", '{"title": "a\\u0000"}', 422, "NUL"),
    ("/goals", '{"title": "\\ud800"}', 422, "JSON"),
    ("/goals", '{"title": "a", "priorty": 1}', 422, "priorty"),
    ("/goals", '{"title": "a", "priority": 1e99}', 422, "priority"),
    ("/requests", '{"goal_id": "no", "type": "clarification", "question": "?"}', 404, "no goal"),
    ("/requests", '{"goal_id": "GOAL", "type": "riddle"}', 422, "riddle"),
    ("/requests", QUESTION % '"question": "?", "timeout_seconds": -1', 422, "timeout_seconds"),
    ("/requests", QUESTION % '"question": "?", "form": {"type": 5}', 422, "JSON Schema"),
    ("/actions", ACTION % ("[" * 65 + "]" * 65), 413, "64"),
    ("/actions", ACTION % ("[" * 100_000 + "]" * 100_000), 413, "64"),
    ("/actions", ACTION % json.dumps("x" * 2**23), 413, "8 MiB"),
    ("/actions", ACTION % "NaN", 422, "JSON"),
    ("/actions/%00/start", "{}", 422, "NUL"),
    ("/actions/unknown/start", "{}", 404, "unknown"),
    ("/nowhere", "{}", 404, "nowhere"),
    ("/me", "{}", 405, "GET"),
]


def test_each_refusal_is_a_problem_that_names_its_cause(http, goal_id):
    for path, body, status, cause in REFUSALS:
        content = body.replace("GOAL", goal_id) if isinstance(body, str) else body
        reply = http.post(path, content=content)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
        assert reply.headers["content-type"] == "application/problem+json"
    for query in ("limit=0", "limit=x", "status=lost", "cursor=9" * 30, "goal_id=%00"):
        assert http.get(f"/requests?{query}").status_code == 422


def test_awkward_text_is_stored_faithfully(server, person, agent, goal_id):
    text = "a\0b '\" \\u0000 ? %s $1 \u202e 𝄞 \r\n"
    values = {text: text, "big": 2**70, "deep": json.loads("[" * 63 + "]" * 63)}
    asked = agent.post("/requests", goal_id=goal_id, type="clarification", question=text)
    person.decide(asked, answer(text))
    fields = {"goal_id": goal_id, "name": "x", "arguments": values, "intent": text}
    proposed = agent.post("/actions", approval=True, **fields)
    person.decide(proposed["request_id"], modify(big=1) | {"rationale": text})
    agent.post(f"/actions/{proposed['id']}/start", lease="l")
    agent.post(f"/actions/{proposed['id']}/finish", lease="l", error=text)
    server.restart()
    stored = agent.get(f"/actions/{proposed['id']}")
    assert (stored["arguments"], stored["error"]) == (values | {"big": 1}, text)
    assert agent.get(f"/requests/{asked['id']}")["outcome"]["answer"] == text


def test_an_idempotency_key_creates_once(http, goal_id):
    body = {"goal_id": goal_id, "type": "clarification", "question": "Why?"}
    key = {"idempotency-key": "once"}
    first, second = (http.post("/requests", json=body, headers=key) for _ in range(2))
    assert (first.status_code, first.json()) == (201, second.json())
    assert http.post("/requests", json=body | {"question": "How?"}, headers=key).status_code == 409


def test_openapi_describes_the_routes(http):
    paths = http.get("/openapi.json").json()["paths"]
    assert {"/api/v1/requests/{request_id}/decision", "/api/v1/events"} <= set(paths)


def test_a_foreign_host_is_refused_on_loopback(http):
    assert http.get("/me", headers={"host": "rebound.example"}).status_code == 403
