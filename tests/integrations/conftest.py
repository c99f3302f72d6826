import os

import pytest

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}

from tests.integrations.hosts.temporal import DevServer
from yourcall.testing import Server

AN_HOUR_THEN_STOP = [{"after_seconds": 3600, "then": "stop"}]


@pytest.fixture
def database_url():
    """The database makes no difference to an adapter."""


@pytest.fixture
def server(tmp_path):
    deadlines = {"approval": {"medium": AN_HOUR_THEN_STOP}}
    with Server(home=tmp_path / "home", deadlines=deadlines) as started:
        yield started


@pytest.fixture(scope="session")
def temporal_address():
    with DevServer() as address:
        yield address
