import pytest

from yourcall.story.form_input import _with_endings_of


@pytest.mark.parametrize(
    ("original", "edited", "stored"),
    [
        ("a\r\nb", "a\nc\nb\n", "a\r\nc\r\nb\r\n"),
        ("go <<E\na\r\nb\r\nE", "go -n <<E\nx\nb\nc\nE", "go -n <<E\nx\r\nb\r\nc\r\nE"),
    ],
)
def test_each_line_of_an_edit_keeps_its_ending(original, edited, stored):
    assert _with_endings_of(original, edited) == stored
