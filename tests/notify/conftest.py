import warnings
from contextlib import ExitStack
from datetime import datetime

import pytest
from click.testing import CliRunner

from tests.notify.standins.mail import Mailbox
from tests.notify.standins.services import Services
from tests.support.notices import Receiver
from tests.support.waiting import until
from yourcall.cli import main
from yourcall.client.http import Api
from yourcall.testing import Server


class Shop:
    """A server, its admin, and an agent with a goal."""

    def __init__(self, server, agent):
        self.server, self.agent, self.admin = server, agent, server.person
        self.goal_id = agent.post("/goals", title="Run the shop")["goal_id"]

    def ask(self, action="Refund order 7", urgency="medium", **fields):
        """An approval. It is at least medium, so a question stands in for what is low."""
        if urgency == "low":
            return self.question(action, urgency="low", **fields)
        fields |= {"action": action, "urgency": urgency}
        return self.file("approval_request", **fields)

    def question(self, question, **fields):
        return self.file("clarification", question=question, **fields)

    def file(self, type_, **fields):
        return self.agent.post("/requests", goal_id=self.goal_id, type=type_, **fields)

    def add(self, channel, address, person=None, **fields):
        api = (person or self.admin).api
        return api.post("/accounts/me/addresses", channel=channel, address=address, **fields)

    def put(self, path, **body):
        return self.admin.api.call("PUT", f"/accounts/me/{path}", body)

    def deliveries(self, request):
        return self.admin.api.get(f"/requests/{request['id']}/deliveries")["deliveries"]

    def settled(self, request, **statuses):
        """Wait until the latest delivery on each channel has this status, and there is no other."""

        def look():
            found = {each["channel"]: each for each in self.deliveries(request)}
            return {key: each["status"] for key, each in found.items()} == statuses and found

        return until(look)

    def failed_once(self, request, attempts=1):
        return until(lambda: [d for d in self.deliveries(request) if d["attempts"] >= attempts])[0]

    def status(self, request):
        return self.admin.api.get(f"/requests/{request['id']}")

    def cli(self, *arguments, status=0, **env):
        env = {"YOURCALL_URL": self.server.url, "YOURCALL_TOKEN": self.server.admin_token} | env
        result = CliRunner().invoke(main, [*map(str, arguments)], env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def move_to(self, moment):
        now = self.server.clock.now() / 1000
        self.server.clock.advance(datetime.fromisoformat(moment).timestamp() - now)


@pytest.fixture(autouse=True)
def _apprise_imports_imghdr():
    warnings.filterwarnings("ignore", "'imghdr' is deprecated", DeprecationWarning)


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


@pytest.fixture
def open_shop(stack, tmp_path):
    """Takes stand-ins, whose settings it joins. Those made before it outlast the server."""

    def start(*providers, notify=(), **settings):
        joined = {"base_urls": {}}
        for each in providers:
            own = {"smtp": each.settings} if isinstance(each, Mailbox) else each.settings
            joined |= own | {"base_urls": joined["base_urls"] | own.get("base_urls", {})}
        server = Server(home=tmp_path / "home", notify=joined | dict(notify), **settings)
        stack.enter_context(server)
        return Shop(server, stack.enter_context(Api(server.url, server.agent_token)))

    return start


@pytest.fixture
def mailbox(stack):
    return stack.enter_context(Mailbox())


@pytest.fixture
def receiver(stack):
    return stack.enter_context(Receiver())


@pytest.fixture
def services(stack, tmp_path):
    return stack.enter_context(Services(tmp_path))
