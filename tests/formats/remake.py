"""Stores a database of the present format: python -m tests.formats.remake

Run it before a format is first released, and never after: from then on the file stands for what
users have stored.
"""

import json
import lzma
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support import databases, shop, specimens
from tests.support.codes import enrol
from tests.support.notices import Receiver
from yourcall.client.http import Api
from yourcall.operating.retention import remove_old
from yourcall.store.database_copy import copy_file
from yourcall.store.migrate import FORMAT
from yourcall.testing import Server

ADMIN_TOKEN = "the-admin-of-a-stored-database"
DAY = 86400


def fill(server, receiver, folder):
    """Returns what a later version must still be able to do with it."""
    with server.client().goal("Removed by retention", key="removed"):
        pass
    server.advance(2 * DAY)
    server.run(remove_old(server.ledger.store, 1))
    ids = specimens.make(server, receiver, folder)
    server.person.api.call("PATCH", f"/addresses/{ids['address_id']}", {"enabled": False})
    enrol(server, server.add_person("Bob"))
    with Api(server.url, server.agent_token) as agent:
        goal_id = agent.post("/hosts/open", key="session", title="A host's session")["goal_id"]
        call = {"goal_id": goal_id, "name": "Bash", "caller": "first", "approval": True}
        asked = agent.post("/hosts/pass", **call)["request_id"]
        agent.post("/hosts/wakeups", queue="queue", request_id=asked, sleeper={"workflow": "w"})
    shop.pay_approved(server, "paid", 10)
    with suppress(TimeoutError), server.client().goal("Pay 10", key="paid"):
        raise TimeoutError(f"after {shop.pay(10)}")
    shop.pay_approved(server, "approved", 20)
    shop.try_to_pay(server.client(), "waiting", 30)
    paths = [f"/requests/{r['id']}" for r in server.person.api.get("/requests")["requests"]]
    return {
        "ids": ids,
        "agent_token": server.agent_token,
        "vault_key": (server.home / "vault.key").read_text().strip(),
        "now": server.clock.now(),
        "views": {path: server.person.api.get(path) for path in [*paths, "/audit/events"]},
    }


def main():
    (target := Path(__file__).with_name(str(FORMAT))).mkdir(exist_ok=True)
    settings = {"admin_token": ADMIN_TOKEN, "public_url": "https://yourcall.test"}
    with tempfile.TemporaryDirectory() as scratch, Receiver() as receiver:
        with Server(home=(folder := Path(scratch)), **settings) as server:
            facts = fill(server, receiver, folder)
        copy_file(folder / "yourcall.db", copy := folder / "copy.db")
        (target / "yourcall.db.xz").write_bytes(lzma.compress(copy.read_bytes()))
        (target / "facts.json.xz").write_bytes(lzma.compress(json.dumps(facts).encode()))
        empty = [table for table, rows in databases.contents(copy).items() if not rows]
    print(f"Stored format {FORMAT} in {target}. These tables have no row: {', '.join(empty)}")


if __name__ == "__main__":
    main()
