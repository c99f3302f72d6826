import re

import pytest

from yourcall import Invalid
from yourcall.ledger.requests import schemas
from yourcall.story.catalogue import Words

OPTIONAL = {"anyOf": [{"type": "integer", "maximum": 9}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "value", "said"),
    [
        ({"type": "number"}, "x", "must be a number"),
        ({"type": "integer"}, 1.5, "must be a whole number"),
        ({"type": "string"}, 1, "must be text"),
        ({"type": "boolean"}, 1, "must be yes or no"),
        ({"type": "array"}, 1, "must be a list"),
        ({"minimum": 5}, 4, "must be at least 5"),
        ({"maximum": 5}, 6, "must be at most 5"),
        ({"exclusiveMinimum": 0}, 0, "must be more than 0"),
        ({"exclusiveMaximum": 5}, 5, "must be less than 5"),
        ({"multipleOf": 5}, 6, "must be a multiple of 5"),
        ({"minLength": 2}, "x", "is too short"),
        ({"maxLength": 2}, "xyz", "is too long"),
        ({"minItems": 1}, [], "has too few entries"),
        ({"maxItems": 1}, [1, 2], "has too many entries"),
        ({"uniqueItems": True}, [1, 1], "has the same entry twice"),
        ({"pattern": "^[0-9]{3}$"}, "x", "is not written as the agent needs it"),
        ({"enum": [1, 2]}, 3, "must be one of the listed values"),
        ({"const": 1}, 2, "cannot be changed"),
        (OPTIONAL, 10, "must be at most 9"),
        (OPTIONAL, "x", "must be a whole number"),
    ],
)
def test_a_value_that_does_not_fit_is_explained_in_the_readers_language(schema, value, said):
    with pytest.raises(Invalid) as refusal:
        schemas.check({"unit_price": value}, {"properties": {"unit_price": schema}}, "answer")
    assert f"“Unit price” {said}" in Words("en").error(refusal.value)
    assert re.findall("[A-Za-z]+", Words("zh").error(refusal.value)) == ["Unit", "price"]


def test_a_field_that_is_left_out_is_named():
    with pytest.raises(Invalid) as refusal:
        schemas.check({"street": "High"}, {"required": ["street", "post_code"]}, "answer")
    assert Words("en").error(refusal.value) == "Please fill in “Post code”."
