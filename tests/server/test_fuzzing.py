"""Schemathesis on every operation of the OpenAPI description, and rubbish in every form.

FUZZ_EXAMPLES=200 makes the run long, and FUZZ_SEED picks another.
"""

import os
import re
from collections import Counter

import hypothesis
import pytest
import requests
import schemathesis
from schemathesis import GenerationMode

from tests.support import specimens
from tests.support.notices import Receiver
from tests.support.site import Page, Site
from yourcall.model.commands import VISITOR_COMMANDS
from yourcall.server import registry
from yourcall.server.pages.registry import ROUTES

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 4)), int(os.environ.get("FUZZ_SEED", 0))
RUBBISH = ["", "\0", "-1", "1e999", "nan", "9" * 5000, "{", "[]", "‮<b>", "２"]


@pytest.fixture
def receiver():
    with Receiver() as started:
        started.answer = lambda call: (200, {})  # webhooks are added here with any secret
        yield started


def aim(case, ids, receiver, with_real_ids):
    """Made-up ids would stop at 404. No call may wait, or name an address that is not ours."""
    for given in (case.path_parameters, case.query, case.body):
        if not isinstance(given, dict):
            continue
        # By chance, a short id may be the prefix of one that this test signs in with.
        for name in {"token_id", "account_id"} & given.keys():
            given[name] = f"{given[name]}-"
        if with_real_ids:
            given.update({name: ids[name] for name in given.keys() & ids.keys()})
        if "wait" in given:
            given["wait"] = 0.001
        if "address" in given:
            given["address"] = f"{receiver.url}/hook"
        given.pop("notification_channels", None)


@pytest.mark.timeout(3600)
@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # the server's thread does
@pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # Apprise imports it
def test_no_operation_fails(server, receiver, tmp_path):
    ids, commands = specimens.make(server, receiver, tmp_path), registry.commands()
    schema, statuses = schemathesis.openapi.from_url(f"{server.url}/openapi.json"), Counter()
    failures = {}
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=_ends_things)
    assert len(operations) > len(commands)
    for operation in operations:
        name = operation.definition.raw["operationId"]
        who = commands[name].who if name in commands else "person"
        token = server.agent_token if who in ("agent", "anyone") else server.admin_token
        cases = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @hypothesis.seed(SEED)
        @hypothesis.settings(
            max_examples=EXAMPLES,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=[*hypothesis.HealthCheck],
        )
        @hypothesis.given(case=hypothesis.strategies.one_of(cases))
        def fuzz(name, token, case):
            for with_real_ids in (False, True):
                aim(case, ids, receiver, with_real_ids)
                request = case.as_transport_kwargs(base_url=server.url)
                request["headers"] = {**request["headers"], "Authorization": f"Bearer {token}"}
                # The stream never ends, so only its head is read.
                with session.request(**request, stream=name == "events", timeout=60) as reply:
                    statuses[reply.status_code] += 1
                    is_shut_out = reply.status_code == 401 and name not in VISITOR_COMMANDS
                    if reply.status_code >= 500 or is_shut_out:
                        failures[name] = f"{request['url']} {case.query} {case.body!r:.500}"

        with requests.Session() as session:
            session.trust_env = False
            fuzz(name, token)
    print(f"{len(operations)} operations, {statuses.total()} calls: {sorted(statuses.items())}")
    assert failures == {}
    assert statuses[200] > len(operations) / 2


def _ends_things(operation):
    """Those come last, so that the others meet things that are still open."""
    ending = "/(leave|control|decision|review|release|close)$"
    return operation.method.upper() == "DELETE" or bool(re.search(ending, operation.path))


def test_no_page_fails_on_rubbish(sqlite_server, receiver, tmp_path):
    ids = specimens.make(sqlite_server, receiver, tmp_path)
    routes, posted = [r for r in ROUTES if "GET" in getattr(r, "methods", ())], 0
    for number, route in enumerate(routes):
        path = re.sub(r"{(\w+)}", lambda name: ids.get(name[1], "%00"), route.path)
        # A person for each page, since one of them revokes the token that is in use.
        with Site(sqlite_server.add_person(f"Admin {number}", ["admin", "finance"])) as site:
            site.follow_redirects = False
            for action, fields in _forms(Page(site.get(path)), path):
                for value in RUBBISH:
                    changed = {name: own or value for name, own in fields.items()}
                    if not action:
                        assert site.get(path, params=changed).status_code < 500, (path, changed)
                    for form in (changed, dict.fromkeys(fields, value)) if action else ():
                        if "address" in form:
                            form["address"] = f"{receiver.url}/hook"
                        assert site.submit(action, **form).status_code < 500, (action, form)
                        posted += 1
    assert posted > 100


def _forms(page, path):
    """Where each form posts to, and its fields, with the values that the page fixes."""
    forms = []
    for tag, given in page.tags:
        if tag == "form":
            is_post = given.get("method", "").lower() == "post"
            forms.append((is_post and given.get("action", path), {}))
        elif forms and tag != "details" and given.get("name") not in (None, "form_token"):
            is_fixed = tag == "button" or given.get("type") == "hidden"
            forms[-1][1].setdefault(given["name"], given.get("value") if is_fixed else None)
    unique = {(re.sub(r"[0-9a-f]{20}", "", to or ""), *names): (to, names) for to, names in forms}
    return [form for form in unique.values() if form[0] != "/logout"]
