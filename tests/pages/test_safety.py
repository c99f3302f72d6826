"""What agents write stays text, and only our own pages can act for a person."""

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.site import Page, Site
from tests.support.stories import finish, in_every_status, propose
from yourcall.model.commands import COMMANDS
from yourcall.server.identity import SESSION_COOKIE
from yourcall.server.pages import markup

HOSTILE = "<script>x()</script>\"'><img src=/x onerror=x()> [a](javascript:x()) ![b](/x) \u202e"


def test_hostile_text_is_inert_on_every_page(site, agent, person):
    goal_id = agent.post("/goals", title=HOSTILE)["goal_id"]
    in_every_status(agent, person, goal_id, lambda text: f"{text} {HOSTILE}")
    propose(agent, goal_id, HOSTILE, {"sql": HOSTILE}, approval=True, rationale=HOSTILE)
    question = {"question": HOSTILE, "context": HOSTILE, "options": [HOSTILE]}
    agent.post("/requests", goal_id=goal_id, type="clarification", **question)
    agent.post(f"/goals/{goal_id}/memories", text=HOSTILE)
    requests = [each["id"] for each in person.api.get("/requests")["requests"]]
    paths = ["/", "/goals", f"/goals/{goal_id}", "/settings/memory", "/settings/memory?kind=action"]
    paths += ["/together?" + "&".join(f"request-{id_}=on" for id_ in requests)]
    for path in (*paths, *(f"/requests/{id_}" for id_ in requests)):
        page = Page(reply := site.get(path))
        assert "<script>x()</script>" in page.text, path
        assert "⟨U+202E⟩" in page.text, path
        assert page.text.count("\u202e") == page.text.count("that the box cannot show"), path
        loaded = page.values("script", "src") + page.values("img", "src")
        assert len(loaded) == sum(tag in ("script", "img") for tag, _ in page.tags)
        assert all(source.startswith("/static/") for source in loaded)
        assert all(link[0] in "/#" for link in page.values("a", "href"))
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_letters_that_draw_nothing_are_spelt_out_too(site, cli, agent, goal_id):
    arguments = {"to": "ann\u3164\U000e0101\u200b 好 ❤\ufe0f"}
    asked = propose(agent, goal_id, "pay", arguments, approval=True)["request_id"]
    for shown in (Page(site.get(f"/requests/{asked}")).text, cli("show", asked)):
        assert "⟨U+3164⟩⟨U+E0101⟩⟨U+200B⟩ 好 ❤\ufe0f" in shown


def test_nothing_that_is_to_be_approved_is_cut_off(site, cli, agent, goal_id):
    command = "echo " + "a " * 200_000 + "&& final_words"
    arguments = {"command": command, "rows": [{"n": n} for n in range(500)] + ["last_row"]}
    asked = propose(agent, goal_id, "run", arguments, intent="Run {command}", approval=True)
    before_the_form = site.get(f"/requests/{asked['request_id']}").text.partition('id="answer"')[0]
    together = site.get(f"/together?request-{asked['request_id']}=on").text
    for shown in (before_the_form, together, cli("show", asked["request_id"])):
        assert "final_words" in shown
        assert "last_row" in shown


@pytest.mark.parametrize(
    "text",
    [
        "[click](https://example.com 'hidden')",
        "[note]: https://example.com 'hidden'",
        "&#x202E; \\* <b>hidden</b> <!-- hidden -->",
        "rm *.a *.b __hidden__.py",
    ],
)
def test_markdown_that_could_hide_something_is_shown_as_written(text):
    assert markup.prose(text).striptags() == text


def test_markdown_formats_and_loses_no_words():
    assert "<strong>very</strong> <code>x</code></li>" in markup.prose("- **very** `x`")
    for text in ("```hidden\ncode\n```", "- " * 50 + "hidden", "a\n" * 20_000 + "hidden"):
        assert "hidden" in markup.prose(text).striptags()


def test_an_edit_is_a_diff_that_holds_both_texts_whole():
    for was, now in (("a\nb\nc", "a\nx\nc\n"), ("", "a"), ("a\n" * 3000, "b\n" * 3000)):
        lines = markup.compared(was, now)
        assert "\n".join(text for tag, text in lines if tag != "ins") == was
        assert "\n".join(text for tag, text in lines if tag != "del") == now


def test_another_site_can_neither_decide_nor_listen(server, site, agent, person, goal_id):
    path = f"/requests/{propose(agent, goal_id, 'pay', approval=True)['request_id']}"
    assert site.post(path, data={"choice": "0"}).status_code == 403
    for foreign in ({"origin": "https://other.example"}, {"sec-fetch-site": "same-site"}):
        with Site(person) as framed:
            framed.headers.update(foreign)
            assert framed.submit(path, choice="0").status_code == 403
            assert framed.submit("/login", name="admin", password="x").status_code == 403
            assert framed.get("/api/v1/events").status_code == 403
    cookie = {"cookie": f"{SESSION_COOKIE}={server.admin_token}"}
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{server.url[4:]}/ws", origin="https://other.example", additional_headers=cookie)
    assert site.get(path, headers={"host": "rebound.example"}).status_code == 403
    assert site.get(f"/api/v1{path}").status_code == 401  # a cookie is no token
    assert len(person.inbox()) == 1


def test_a_page_reads_only_the_observer_and_changes_nothing(
    server, site, agent, goal_id, monkeypatch
):
    finish(agent, propose(agent, goal_id, "look"))
    asked = propose(agent, goal_id, "pay", approval=True)["request_id"]
    called, execute, before = set(), server.ledger.execute, server.ledger.feed.last

    def noting(command, *rest):
        called.add(command.name)
        return execute(command, *rest)

    monkeypatch.setattr(server.ledger, "execute", noting)
    for path in ("/", "/next", "/goals", f"/goals/{goal_id}", f"/together?request-{asked}=on"):
        assert site.get(path).status_code == 200
    assert {COMMANDS[name].executor for name in called} == {"reader"}
    assert not [name for name in called if ".ledger." in COMMANDS[name].run.__module__]
    assert server.ledger.feed.last == before


def test_approving_cannot_silently_drop_an_edit(site, agent, person, goal_id):
    asked = propose(agent, goal_id, "pay", {"amount": 80, "to": "a\r\nb"}, approval=True)
    path, unchanged = f"/requests/{asked['request_id']}", {"field-2-1": "a\r\nb"}
    refused = site.submit(path, choice="0", **unchanged, **{"field-2-0": "8"})
    assert (refused.status_code, len(person.inbox())) == (422, 1)
    assert "8" in Page(refused).values("input", "value")
    site.submit(path, choice="0", **unchanged, **{"field-2-0": "80"})
    assert person.inbox() == []


def test_only_modest_approvals_are_decided_together(server, site, agent, person, goal_id):
    made = {
        risk: propose(agent, goal_id, risk, approval=True, risk=risk)["request_id"]
        for risk in ("low", "medium", "high", "critical")
    }
    ticked = {f"request-{id_}": "on" for id_ in made.values()}
    reply = site.submit("/together", decision="approve", **ticked)
    assert "You approved 2." in reply.text
    assert [each["action"] for each in person.inbox()] == ["critical", "high"]


def test_a_bad_address_gets_a_page_that_says_so(site):
    paths = ["/?cursor=x", "/?urgency=x", "/?query=%00", "/together", "/goals?cursor=1.2"]
    paths += ["/requests/%00", "/goals/none", "/settings/people/none", "/settings/memory?kind=x"]
    for path in paths:
        reply = site.get(path)
        assert reply.status_code in (404, 422), path
        assert "That did not work" in reply.text
