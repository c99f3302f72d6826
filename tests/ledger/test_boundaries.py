import pytest

from tests.support.codes import enrol
from yourcall import Conflict, Forbidden, Invalid, Pending, Rejected
from yourcall.model.errors import RateLimited
from yourcall.testing import approve, reject

PURGE = {
    "risky_operation": {"command": "DELETE FROM visits", "affected_rows": 900},
    "risk_assessment": {"risk_level": "critical", "reversibility": "None"},
    "required_approvals": ["DPO (隐私负责人)", "Head of Data"],
}


@pytest.fixture
def boundary(agent, goal_id):
    return lambda **fields: agent.post(
        "/requests", goal_id=goal_id, type="risk_boundary", **PURGE | fields
    )


def test_each_role_agrees_by_a_different_person_with_a_code_and_a_confirmation(server, boundary):
    ann, bo = server.add_person("Ann", ["dpo", "Head of Data"]), server.add_person("Bo", ["DPO"])
    request = boundary()
    with pytest.raises(Forbidden, match="Set them up"):
        ann.decide(request, approve(confirm=True, otp="123456"))
    anns, bos = enrol(server, ann), enrol(server, bo)
    with pytest.raises(Invalid, match="one-time code"):
        ann.decide(request, approve(confirm=True))
    with pytest.raises(Invalid, match="confirm"):
        ann.decide(request, approve(otp=(code := anns())))
    assert ann.decide(request, approve(confirm=True, otp=code))["status"] == "pending"
    with pytest.raises(Conflict):
        ann.decide(request, approve(confirm=True, otp=anns()))
    with pytest.raises(Forbidden):
        server.person.decide(request, approve(confirm=True))
    decided = bo.decide(request, approve(confirm=True, otp=bos(), approved_by="Ann"))
    assert decided["status"] == "answered"
    assert [(d["by"], d["otp_verified"]) for d in decided["decisions"]] == [
        ("Ann", True),
        ("Bo", True),
    ]


def test_a_code_works_once_and_guessing_is_locked_out_across_a_restart(server, person, boundary):
    codes = enrol(server, person)
    first, second = (
        boundary(required_approvals=[], urgency="high", risk_assessment={}, rationale=w)
        for w in "ab"
    )
    person.decide(first, approve(otp=(code := codes())))
    for _ in range(5):
        with pytest.raises(Forbidden, match="already used"):
            person.decide(second, approve(otp=code))
    server.restart()
    with pytest.raises(RateLimited):
        person.decide(second, approve(otp=codes()))
    server.advance(15 * 60)
    assert person.decide(second, approve(otp=codes()))["status"] == "answered"


def test_only_an_admin_can_replace_an_authenticator(server, person):
    enrol(server, ann := server.add_person("Ann"))
    with pytest.raises(Conflict):
        ann.api.post("/me/otp")
    with pytest.raises(Forbidden):
        ann.api.call("DELETE", "/accounts/Ann/otp")
    person.api.call("DELETE", "/accounts/Ann/otp")
    assert ann.api.get("/me/otp") == {"enrolled": False}


def test_one_rejection_ends_it_and_is_remembered(server, client):
    ann = server.add_person("Ann", ["DPO"])
    with client.goal("Purge", key="p", wait=0) as goal:
        with pytest.raises(Pending):
            goal.escalate("risk_boundary", **PURGE)
        ann.decide(ann.next_request(), reject("We must keep them"))
        for _ in range(2):
            with pytest.raises(Rejected, match="must keep"):
                goal.escalate("risk_boundary", **PURGE)


def test_roles_that_the_people_cannot_fill_are_flagged_to_the_admins(server, boundary, queued):
    server.add_person("Ann", ["DPO", "Head of Data"])
    server.add_person("Bo", ["Manager"])
    assert len(boundary()["unheld_roles"]) == 1
    assert boundary(required_approvals=["Manager (EU)"])["unheld_roles"] == ["Manager (EU)"]
    assert "unheld_roles" not in boundary(required_approvals=["manager"])
    assert [each["audience"] for each in queued("role_unheld")] == ["admins"] * 2
