"""Search of a long history, which goes through the database's text index."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.stories import finish, propose
from yourcall.client.http import Api
from yourcall.observer import inbox
from yourcall.operating import indexing
from yourcall.operating.retention import remove_old
from yourcall.store import search_terms, searching, text_index

TEXTS = [
    "Refund for Müller Straße",
    "给王芳退款",
    "customerId INV4521\nsecond",
    "x " * 60_000 + "tail",
]
FOUND = {"müller strasse": 0, "REFU": 0, "王芳": 1, "款": 1, "4521 second": 2, "tail": 3}


@pytest.fixture
def index(server, monkeypatch):
    monkeypatch.setattr(indexing, "RECENT_EVENTS", 0)
    return lambda: server.run(indexing.catch_up(server.ledger.store))


def read(server, query):
    return server.run(server.ledger.store.read(query))


def indexed(server):
    return len(read(server, lambda reader: reader.rows("SELECT terms FROM text_index")))


def test_recall_finds_the_same_before_and_after_indexing(server, agent, goal_id, index):
    def recalled(query):
        found = agent.post(f"/goals/{goal_id}/recall", query=query)["memories"]
        return [each["action"]["result"] if each["action"] else each["text"] for each in found]

    slow = propose(agent, goal_id, "slow", lease="slow")
    for number, text in enumerate(TEXTS):
        finish(agent, propose(agent, goal_id, f"look{number}", lease="lease"), result=text)
    agent.post(f"/goals/{goal_id}/memories", text="Prefers the courier")
    for _ in range(2):
        assert {query: TEXTS.index(*recalled(query)) for query in FOUND} == FOUND
        assert (recalled("courier"), recalled("absent")) == (["Prefers the courier"], [])
        index()
    narrowed = read(
        server, lambda reader: text_index.narrowing(reader, "actions", None, ["absent"])
    )
    assert narrowed.numbers.count(",") == 0  # only the text that was too long to index
    agent.post(f"/actions/{slow['id']}/finish", lease="slow", result="Ended later")
    for _ in range(2):
        assert recalled("later") == ["Ended later"]
        index()


def test_the_inbox_is_searched_past_its_window_and_within_the_persons_teams(
    server, agent, person, goal_id, index, monkeypatch
):
    monkeypatch.setattr(inbox, "FIRST_WINDOW", 2)
    person.api.post("/teams", name="Legal")

    def ask(api, goal_id, payee, **terms):
        fields = {"name": "pay", "arguments": {"payee": payee}, "irreversible": True}
        return api.post("/actions", goal_id=goal_id, **fields, **terms)["request_id"]

    asked = [ask(agent, goal_id, payee) for payee in ("Ann", "Bob", "Cy", "Di", "Zhang 张伟")]
    with Api(server.url, server.add_agent("lawyer", ["Legal"])) as lawyer:
        theirs = lawyer.post("/goals", title="Fees")["goal_id"]
        ask(lawyer, theirs, "Zhang Li")
        invited = ask(lawyer, theirs, "Zhang Na", assignees=["admin"])
    assert person.api.get("/inbox", query="zhang")["searched_part"]
    index()
    latest = ask(agent, goal_id, "Zhang Min")
    for query, wanted in (
        ("zhang", [asked[4], invited, latest]),
        ("张伟", [asked[4]]),
        ("nobody", []),
    ):
        page = person.api.get("/inbox", query=query)
        assert ([it["id"] for it in page["requests"]], page["searched_part"]) == (wanted, False)


def test_what_is_deleted_leaves_the_index(server, person, index):
    with server.client() as client, client.goal("Old") as goal:
        goal.remember("Prefers the courier")
        goal.remember("Lives in Lyon")
    index()
    assert indexed(server) == 2
    [note] = person.api.get("/memories", query="lyon")["memories"]
    person.api.call("DELETE", f"/memories/{note['id']}")
    assert indexed(server) == 1
    server.advance(3 * 86400)
    server.run(remove_old(server.ledger.store, 1))
    assert indexed(server) == 0


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("aBß9_-é\u0301İ王芳。ก", min_size=1, max_size=40), min_size=1),
    st.integers(1, 40),
)
def test_the_beginning_of_any_word_of_a_text_finds_it(words, length):
    terms = search_terms.of_text(" ".join(words))
    for wanted in search_terms.of_search(searching.words_of(words[-1])):
        assert any(term.startswith(wanted[:length]) for term in terms)


def test_punctuation_around_the_words_of_a_search_is_left_out():
    typed = "王小明，发票 “damaged”? 1,250"
    assert searching.words_of(typed) == ["王小明", "发票", "damaged", "1,250"]
    assert searching.words_of("?!") == ["?!"]
