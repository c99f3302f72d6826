from enum import Enum

import pytest
from pydantic import BaseModel, Field

from tests.support.waiting import in_background
from yourcall import Invalid
from yourcall.testing import answer


def test_an_option_matches_in_any_case_and_keeps_its_type(client, person):
    class Size(Enum):
        SMALL, LARGE = "small", "large"

    person.will(answer(" ALL "), answer("2"), answer("large"), answer("any words"))
    with client.goal("Ask") as goal:
        assert goal.ask("How much?", options=["half", "all"]) == "all"
        assert goal.ask("How many?", options=[1, 2]) == 2
        assert goal.ask("Which size?", options=list(Size)) is Size.LARGE
        assert goal.ask("Anything else?") == "any words"


@pytest.mark.parametrize("reply", [answer("most"), answer(" "), {}, {"decision": "approve"}])
def test_an_answer_that_fits_no_option_leaves_the_question_open(client, person, reply):
    with client.goal("Ask") as goal:
        asking = in_background(goal.ask, "How much?", options=["half", "all"])
        with pytest.raises(Invalid):
            person.decide(person.next_request(), reply)
        person.decide(person.next_request(), answer("half"))
        assert asking.result() == "half"


def test_a_form_is_checked_and_returned_as_its_model(client, person):
    class Booking(BaseModel):
        guests: int = Field(gt=0)
        outside: bool = False

    with client.goal("Ask") as goal:
        asking = in_background(goal.ask, "Table?", form=Booking)
        with pytest.raises(Invalid, match="guests"):
            person.decide(person.next_request(), answer({"guests": 0}))
        person.decide(person.next_request(), answer({"guests": 3}))
        assert asking.result() == Booking(guests=3)


def test_the_default_is_used_at_the_deadline(server, client, person):
    with client.goal("Ask") as goal:
        asking = in_background(goal.ask, "How much?", ["half", "all"], "half", urgency="low")
        person.next_request()
        server.advance(24 * 3600)
        assert asking.result() == "half"


def test_a_default_must_be_an_option(client):
    with client.goal("Ask") as goal, pytest.raises(Invalid, match="not among the options"):
        goal.ask("How much?", options=["half", "all"], default="none")
