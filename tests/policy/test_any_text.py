"""No text makes `assess` raise or hang, and none hides what comes before it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yourcall.policy import assess

PIECES = """
' " ` \\ $ $( ) ( (( )) ${ } { [[ ]] << <<E <<- <<< E < > >> >& <( | || && & ; ;; = # * , / .. ~ -
-- -c -e -rf -i {} $' $x x= "$@" case in esac for do done if function rm find -exec -delete -name
-o xargs sudo ssh bash python eval echo printf cat cd read sed psql curl cp chmod dd docker exec
npm run git yourcall redis-cli DROP TABLE DELETE FROM UPDATE SET WHERE EXEC /* */ $$ +++ --- @@ é
\0 \ud800 \U0010fff0
"""
TEXTS = st.lists(
    st.tuples(
        st.sampled_from(PIECES.split()) | st.text(max_size=3), st.sampled_from(["", " ", " ", "\n"])
    ),
    max_size=25,
).map(lambda pairs: "".join(piece + gap for piece, gap in pairs))
SEEDED = settings(derandomize=True, max_examples=400, deadline=None, database=None)


@SEEDED
@given(TEXTS)
def test_any_text_gets_a_verdict(text):
    for verdict in (
        *(assess(kind, text) for kind in ("shell", "sql", "patch")),
        assess("file", text, text),
    ):
        assert verdict.reason
        assert verdict.needs_approval == (verdict.risk != "low")


@SEEDED
@given(TEXTS)
def test_nothing_that_follows_hides_a_risky_command(text):
    assert assess("shell", f"rm -rf photos\n{text}").risk == "critical"
    assert assess("sql", f"DROP TABLE a;\n{text}").risk == "critical"


@pytest.mark.parametrize(
    "unit",
    [
        "$(",
        "(",
        "{ ",
        '"${',
        "sudo ",
        "eval ",
        "a | ",
        "<<E\nE\n",
        "x=$x$x;",
        "cd a;",
        "/*",
        "$a$",
        "delete ",
    ],
)
def test_deep_or_repeated_text_ends_and_still_asks(unit):
    assert assess("shell", "x=ab;" + unit * 4000 + "\nrm -rf photos").needs_approval
    assert assess("sql", unit * 4001 + ";\nDROP TABLE a").needs_approval


def test_a_script_that_runs_itself_asks():
    assert "too far" in assess("shell", "echo 'sh a; sh a' > a; sh a").reason


def test_text_past_the_limit_asks_unread():
    assert "over 2 MiB" in assess("shell", "ls\n" * 2**20).reason
