import html
import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from yourcall.browser.redaction import MASK, Secrets

_PRINTABLE = st.characters(categories=["L", "N", "P", "S"])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(_PRINTABLE, min_size=1, max_size=12))
def test_a_secret_is_hidden_however_it_is_escaped(middle):
    secret = f"start {middle}end"
    (secrets := Secrets()).add(secret)
    spellings = [secret, quote(secret), quote(quote_plus(secret, safe="*"), safe="+")]
    spellings += [html.escape(secret), json.dumps(secret)[1:-1], repr(secret)[1:-1]]
    spellings.append(b64encode(secret.encode()).decode().rstrip("="))
    assert secrets.hide({"key": [f"<{it}>" for it in spellings]}) == {"key": [f"<{MASK}>"] * 7}


def test_a_short_secret_is_hidden_only_where_it_stands_alone():
    (secrets := Secrets()).add("739", "4000056655665556")
    assert secrets.hide("e739 7390 (739) 4000 0566-5566 5556") == f"e739 7390 ({MASK}) {MASK}"
    assert secrets.hide("$739 or 739.50") == "$739 or 739.50"
    assert secrets.blank(b"\xff 739 0 obj 4000056655665556") == b"\xff 739 0 obj " + b"*" * 16
