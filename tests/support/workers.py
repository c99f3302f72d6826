from contextlib import ExitStack

import pytest

from yourcall import Worker


@pytest.fixture
def start_worker(server):
    with ExitStack() as stack:

        def start(*handlers, token=None, **options):
            token = token or server.agent_token
            return stack.enter_context(Worker(*handlers, url=server.url, token=token, **options))

        yield start
