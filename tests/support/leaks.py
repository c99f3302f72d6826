"""Searching for the shop's secrets wherever they must not be."""

import re
from base64 import b64decode
from contextlib import suppress

from tests.support.bakery import CARD, PASSWORD, SEED
from tests.support.tables import everything

MARKER = PASSWORD.split()[0]  # the part that no escaping changes


def assert_no_secret(*things):
    for text in map(repr, things):
        assert MARKER.lower() not in text.lower() and SEED not in text
        assert not re.search(r"\D{0,3}".join(CARD), text)


def assert_server_is_clean(server):
    """Its rows, what they hold in Base64, and its files as they are on disk."""
    assert_no_secret(rows := everything(server))
    for encoded in re.findall(r"[A-Za-z0-9+/]{24,}=*", rows):
        with suppress(ValueError):
            assert_no_secret(b64decode(encoded))
    files = [path for path in server.home.rglob("*") if path.is_file()]
    assert files
    assert_no_secret(*(path.read_bytes() for path in files))
