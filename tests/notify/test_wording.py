import re

import pytest

from tests.support.manual import ROOT
from tests.support.waiting import until
from yourcall import action
from yourcall.ledger import transitions
from yourcall.model.goals import Goal
from yourcall.story.catalogue import entries
from yourcall.testing import answer

CHECK_IN = {
    "day_number": 3,
    "progress_since_yesterday": {"work_items_completed": 2, "new_issues": 0, "budget_used": 8500},
    "current_status": "4",
    "estimated_days_remaining": None,
}
KINDS = {
    "budget_warning": ({"percent": 70}, "“42” has used 70% of its budget"),
    "daily_progress_update": (CHECK_IN, "Day 3 of “42”"),
    "goal_ended": ({"status": "failed"}, "“42” has failed"),
    "role_unheld": ({"roles": ["1", "2"]}, "Nobody can answer, since nobody has this role: 1, 2"),
    "deadline_at_risk": ({"missed": True}, "“42” has missed its deadline"),
    "no_worker": ({"handler": "7"}, "No worker is running to go on with “42”"),
    "agent_idle": ({"message": "1\n2"}, "local is waiting for input: 42"),
    "quota_moved": ({"goal": "{0}"}, "News of “42”: Quota moved"),
    "late_outcome": ({}, "News of “42”: Late outcome"),  # its wording needs more than it was given
}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_kind_of_notice_reads_well_even_an_unknown_one(open_shop, receiver, language):
    shop = open_shop()
    receiver.subscribe(shop.admin, language=language)
    goal_id = shop.agent.post("/goals", title="42")["goal_id"]

    def tell_all(tx):
        for kind, (data, _) in KINDS.items():
            transitions.enqueue_notification(
                tx, tx.get_or_raise(Goal, goal_id), kind, "owner", "low", data=data
            )

    shop.server.run(shop.server.ledger.store.write(tell_all))
    for kind, (_, title) in KINDS.items():
        [told] = receiver.wait_for(kind)
        assert told["url"].endswith(f"/goals/{goal_id}") and "None" not in told["text"]
        assert told["title"] == title if language == "en" else re.search("[一-鿿]", told["title"])
    assert "8500" in receiver.told("daily_progress_update")[0]["text"]


def test_the_submitter_alone_hears_how_their_goal_goes(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(ann := shop.server.add_person("Ann"))
    receiver.subscribe(shop.admin, "Ann", secret=receiver.secret)
    shop.add("webhook", f"{receiver.url}/admin", secret=receiver.secret)
    shop.agent.post(f"/goals/{shop.goal_id}/control", action="cancel")
    goal_id = ann.api.post("/goals", title="Sign-in", budget={"max_tokens": 100})["goal_id"]
    path = f"/goals/{goal_id}"
    shop.agent.post(f"{path}/plan", items=[{"id": "form", "title": "Build the form"}])
    shop.agent.post(f"{path}/items", work_item_id="form", status="in_progress")
    shop.agent.post(f"{path}/spend", tokens=75)
    shop.server.advance(25 * 3600)
    shop.agent.post(f"{path}/control", action="cancel")
    until(lambda: len(receiver.told()) == 5)
    assert {(each["person"], each["title"]) for each in receiver.told()} == {
        ("Ann", "local has taken on “Sign-in”"),
        ("Ann", "Work has started on “Sign-in”"),
        ("Ann", "“Sign-in” has used 70% of its budget"),
        ("Ann", "Day 1 of “Sign-in”"),
        ("Ann", "“Sign-in” was stopped"),
    }
    assert "Now: Build the form" in receiver.told("daily_progress_update")[0]["text"]


def test_each_step_of_a_deadline_is_told_once(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(shop.admin)
    request = shop.question("Which colour?", options=["red", "blue"], default="red")
    assert "the agent goes on with: red" in receiver.wait_for("asked")[0]["text"]
    shop.server.advance(4 * 3600)
    assert receiver.wait_for("reminder")[0]["title"] == "Still waiting for you: Which colour?"
    shop.admin.decide(request, answer("blue"))
    shop.settled(shop.ask("The next"), webhook="sent")
    assert [each["kind"] for each in receiver.told()] == ["asked", "reminder", "asked"]


def test_an_action_lost_in_an_ended_goal_is_named(open_shop, receiver):
    shop = open_shop()
    receiver.subscribe(shop.admin)

    @action(intent="Pay {amount}", irreversible=True)
    def pay(amount: int) -> None:
        shop.admin.api.post(f"/goals/{goal.id}/control", action="cancel")
        shop.server.advance(60, lose_running=True)

    shop.admin.will({"decision": "approve"})
    with shop.server.client().goal("Pay the bill") as goal:
        pay(5)
    assert receiver.wait_for("outcome_unknown")[0]["title"].endswith("this happened: Pay 5")
    assert receiver.wait_for("late_outcome")[0]["title"].endswith("happen after all: Pay 5")


def test_every_reason_for_a_failure_has_its_words():
    source = "".join(f.read_text() for f in (ROOT / "src/yourcall/notify").rglob("*.py"))
    reasons = set(re.findall(r'(?:Failure|Problem)\("(\w+)"', source))
    assert len(reasons) > 8 and {f"undelivered.{why}" for why in reasons} <= entries().keys()
