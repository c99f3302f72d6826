"""`web_automation` through the official MCP client, and the same tools in a submitted goal."""

import asyncio
import json
import re
import subprocess
from contextlib import ExitStack, asynccontextmanager

import pytest

from tests.integrations.hosts.mcp import own_tools
from tests.support import programs
from tests.support.bakery import CARD, CVC, PASSWORD, TEXT, store_card, store_login
from tests.support.chat_endpoint import chat_endpoint
from tests.support.chromium import launch_options
from tests.support.leaks import assert_no_secret
from tests.support.manual import blocks
from tests.support.processes import Machine, output
from tests.support.site import Site
from tests.support.waiting import until
from yourcall import Cancelled, Forbidden, Invalid
from yourcall.browser import Browsing, OtherRoute
from yourcall.testing import approve, modify, reject

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def folder(monkeypatch, server, shop, tmp_path):
    (own := tmp_path / "files").mkdir()
    for name, value in programs.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("YOURCALL_CHROMIUM", str(launch_options().get("executable_path", "")))
    monkeypatch.setenv("YOURCALL_URL", server.url)
    monkeypatch.setenv("YOURCALL_TOKEN", server.agent_token)
    monkeypatch.setenv("YOURCALL_BROWSER_FOLDER", str(own))
    monkeypatch.setenv("YOURCALL_BROWSER_ALLOW", shop.host)
    return own


def ref(page, name):
    return re.search(rf'"{re.escape(name)}"[^\n\[]*\[(\w+)\]', page)[1]


@pytest.fixture
def model(monkeypatch):
    """Scripts a model: each step gets the last thing that it was told. Gives all its prompts."""
    with ExitStack() as stack:

        def script(*steps):
            ahead = list(steps)
            endpoint = chat_endpoint(lambda body: ahead.pop(0)(body["messages"][-1]["content"]))
            url, prompts = stack.enter_context(endpoint)
            monkeypatch.setenv("YOURCALL_MODEL", "scripted")
            monkeypatch.setenv("YOURCALL_MODEL_URL", url)
            return prompts

        yield script


@asynccontextmanager
async def web_automation():
    async with own_tools() as client:

        async def call(**arguments):
            while True:
                result = await client.call_tool("web_automation", arguments)
                assert_no_secret(result)
                if result.is_error:
                    return {"error": result.content[0].text}
                if (reply := result.structured_content)["status"] != "running":
                    return reply
                arguments["request_id"] = reply["request_id"]

        yield call


async def test_a_task_signs_in_downloads_and_pays_and_its_model_sees_no_secret(
    monkeypatch, person, shop, other_site, model
):
    monkeypatch.setenv("YOURCALL_BROWSER_ALLOW", f"{shop.host}, {other_site.host}")
    entry, _ = store_login(person, shop), store_card(person)
    prompts = model(
        lambda page: ("browser_download", {"ref": ref(page, "Statement")}),
        lambda _: ("browser_navigate", {"url": f"{shop.url}/checkout?frame={other_site.url}"}),
        lambda page: ("browser_click", {"ref": ref(page, "Pay now")}),
        lambda page: ("Done", {"result": page}),
    )
    asking = {"url": shop.url, "task": "Order bread", "user_id": "admin"}
    async with web_automation() as call:
        first = await call(**asking)
        assert (first["status"], first["action"]) == (
            "authorization_required",
            "request_authorization",
        )
        assert first["hil_required"] and not prompts
        assert first["data"]["credential_preview"]["vault_id"] == entry["id"]
        assert first["data"]["url"] == f"{shop.url}/login"
        with Site(person) as site:
            assert site.get(first["data"]["screenshot"]).headers["content-type"] == "image/jpeg"
            site.cookies.clear()
            assert site.get(first["data"]["screenshot"]).url.path == "/login"
        assert await call(**asking) == await call(request_id=first["request_id"]) == first
        person.decide(first["request_id"], approve())
        second = await call(**asking, request_id=first["request_id"])
        assert (second["data"]["intervention_type"], second["data"]["amount"]) == (
            "payment",
            "$42.00",
        )
        person.decide(second["request_id"], approve())
        done = await call(request_id=second["request_id"])
    assert done["status"] == "completed" and "Charged to «secret»" in done["result"]
    assert shop.posts[-1] == ("/pay", {"card": f"{CARD},04 / 49,{CVC}"})
    assert_no_secret(prompts)
    assert "Welcome back" in str(prompts) and not re.search(rf"\b{CVC}\b", json.dumps(prompts))
    with Site(person) as site:
        assert site.get(done["downloads"][0]["url"]).text.endswith(
            f"12\npassword,{'*' * len(PASSWORD)}\n"
        )


async def test_each_row_of_the_table_a_refusal_and_state_that_is_kept_apart(
    server, person, shop, other_site
):
    store_login(person, shop)
    server.add_person("bo")
    async with web_automation() as call:
        mine = await call(url=shop.url, task="Look", user_id="admin")
        person.decide(mine["request_id"], approve())
        opened = await call(request_id=mine["request_id"])
        assert opened["status"] == "model_required" and "Welcome back" in opened["page"]

        theirs = await call(url=shop.url, task="Look", user_id="bo")
        assert (theirs["status"], theirs["action"]) == ("credential_required", "ask_human")
        assert "vault has nothing" in theirs["message"] and "oauth_url" in theirs["data"]
        (server.home / "vault.key").unlink()
        down = await call(url=shop.url, task="Look", user_id="admin")
        assert down["status"] == "credential_required" and "vault is down" in down["message"]

        wall = await call(url=f"{shop.url}/cookies", task="Look")
        assert (wall["status"], wall["data"]["auth_type"]) == ("human_required", "cookies")
        person.decide(wall["request_id"], reject("No cookies"))
        stopped = await call(request_id=wall["request_id"])
        assert stopped["status"] == "rejected" and "No cookies" in stopped["message"]
        assert (
            "no person 'user123'"
            in (await call(url=shop.url, task="x", user_id="user123"))["error"]
        )

    async with web_automation() as call:  # another process, whose browser is new
        assert "may have died" in (await call(request_id=theirs["request_id"]))["error"]
        again = await call(url=shop.url, task="Look", user_id="bo", request_id=theirs["request_id"])
        assert again["request_id"] == theirs["request_id"]


@asynccontextmanager
async def browser_tools():
    async with Browsing() as browsing:
        yield {tool.__name__.removeprefix("browser_"): tool for tool in browsing.tools}


async def test_every_tool_and_the_bounds_that_it_keeps(goal, shop, other_site, folder, tmp_path):
    (folder / "order.txt").write_text("two loaves")
    (outside := tmp_path / "outside.txt").write_text("private")
    (folder / "link.txt").symlink_to(outside)
    shop.pages["/form"] = f"""<h1>Order</h1><p id=log></p>
        <script>note = (what) => log.append(`(${{what}})`)
        addEventListener('scroll', () => note('scrolled'), {{once: true}})
        fetch('{other_site.url}/fetched'); new WebSocket('ws://{other_site.host}/socket')</script>
        <img src='{other_site.url}/picture'><a href='{other_site.url}/'>Away</a>
        <input aria-label=Name onkeydown='note(event.key + value)'>
        <select aria-label=Size onchange=note(value)><option>Small<option>Large</select>
        <input type=checkbox aria-label=Sliced onchange=note(checked)>
        <input type=file aria-label=List onchange='files[0].text().then(note)'>
        <button onmouseenter="note('hovered'); this.onmouseenter = null"
          onclick="setTimeout(note, 700, 'late')">Go</button>
        <button onclick="note(confirm('Really?'))">Drop</button>
        {TEXT * 30}"""
    async with browser_tools() as tools:
        assert "No page is open" in await tools["look"]()
        page = await tools["navigate"](f"{shop.url}/form")
        assert "part 1 of 2" in page
        await tools["type"](ref(page, "Name"), "Ann", submit=True)
        await tools["press"]("Escape")
        await tools["select"](ref(page, "Size"), "Large")
        await tools["check"](ref(page, "Sliced"))
        await tools["upload"](ref(page, "List"), "order.txt")
        await tools["hover"](ref(page, "Go"))
        await tools["click"](ref(page, "Go"))
        await tools["wait"]("(late)", 30)
        await tools["scroll"]()
        done = "(EnterAnn)(EscapeAnn)(Large)(true)(two loaves)(hovered)(late)(scrolled)"
        assert done in await tools["wait"]("(scrolled)", 30)

        assert "(declined; to accept it" in await tools["click"](ref(page, "Drop"))
        assert "(false)(true)" in await tools["click"](ref(page, "Drop"), confirm=True)

        for name in (str(outside), "../outside.txt", "link.txt", ".sessions/x"):
            with pytest.raises(Forbidden, match="own folder"):
                await tools["upload"](ref(page, "List"), name)
        with pytest.raises(Invalid, match="Press one key"):
            await tools["press"]("Control+c")
        assert "private address" in await tools["click"](ref(page, "Away"))
        for url in (f"file://{outside}", "javascript:alert(1)", "view-source:" + shop.url):
            with pytest.raises(Invalid, match="http or https"):
                await tools["navigate"](url)
        by_name = other_site.url.replace("127.0.0.1", "localhost")
        for url in (by_name, f"{shop.url}/away?to={other_site.url}"):
            with pytest.raises(Forbidden, match="YOURCALL_BROWSER_ALLOW"):
                await tools["navigate"](url)
    assert other_site.gets == [] and not any((folder / ".sessions").iterdir())


async def test_a_pdf_that_opens_in_the_browser_is_downloaded(goal, person, shop, folder):
    shop.pages["/list"] = """<h1>Invoices</h1><a href=/invoice.pdf>Here</a>
        <a href=/invoice.pdf target=_blank>Tab</a><button onclick="fetch('/invoice.pdf')
        .then(it => it.blob())
        .then(it => window.open(self.URL.createObjectURL(it)))">Blob</button>"""
    async with browser_tools() as tools:
        page = await tools["navigate"](f"{shop.url}/list")
        for tool, name in (("download", "Here"), ("click", "Tab"), ("download", "Blob")):
            page = await tools[tool](ref(page, name))
            assert "Downloaded and attached" in page and "Invoices" in page
        assert "invoice" in await tools["navigate"](f"{shop.url}/invoice.pdf")
    attached = person.api.get(f"/goals/{goal.id}/attachments")["attachments"]
    assert [(it["name"][-4:], it["size"]) for it in attached] == [(".pdf", 15)] * 4


@pytest.mark.parametrize(
    ("heading", "button", "is_detected"),
    [
        *(("Checkout", "Confirm booking", True), ("收银台", "立即充值", True)),
        *(("Plan", it, False) for it in ("Do it", "Apply changes", "View for $96.00")),
    ],
)
async def test_a_click_beside_a_saved_card_asks_whatever_the_button_says(
    person, goal, shop, heading, button, is_detected
):
    shop.pages["/plan"] = f"""<meta charset=utf-8><h1>{heading}</h1><p>Total $96.00
        <p>Visa ending in 4242<p><button>Download</button>
        <button onclick="fetch('/charge', {{method: 'POST', body: ''}})">{button}</button>"""
    person.will(approve())
    async with browser_tools() as tools:
        page = await tools["navigate"](f"{shop.url}/plan")
        page = await tools["click"](ref(page, "Download"))
        assert (len(person.seen), shop.posts) == (is_detected, [])
        await tools["click"](ref(page, button))
    assert [it["checkout"]["button"] for it in person.seen] == [button]
    assert [path for path, _ in shop.posts] == ["/charge"]


@pytest.mark.parametrize(
    ("button", "asks"), [("Settle invoice", True), ("Go ahead", True), ("Checkout", False)]
)
async def test_a_click_beside_a_total_asks_though_no_card_is_shown(
    person, goal, shop, button, asks
):
    shop.pages["/bill"] = f"<h1>Bill</h1><p>Balance due $96.00<p><button>{button}</button>"
    person.will(*[approve()] * asks)
    async with browser_tools() as tools:
        await tools["click"](ref(await tools["navigate"](f"{shop.url}/bill"), button))
    assert len(person.seen) == asks


async def test_a_second_press_of_the_pay_button_asks_again(person, goal, shop):
    store_card(person)
    shop.pages["/pay"] = """<h1>Checkout</h1><p>Total $9.00</p>
        <form onsubmit="fetch('/charge', {method: 'POST', body: ''}); return false">
        <input autocomplete=cc-number><input autocomplete=cc-exp><input aria-label=Message>
        <button>Pay now</button></form>"""
    person.will(approve(), {"decision": "other_route"})
    async with browser_tools() as tools:
        page = await tools["navigate"](f"{shop.url}/pay")
        page = await tools["click"](ref(page, "Pay now"))
        assert "(filled)" in await tools["type"](ref(page, "Message"), "Thanks")
        with pytest.raises(OtherRoute):
            await tools["press"]("Enter")
    assert [path for path, _ in shop.posts] == ["/charge"]
    assert [each["earlier"] for each in person.seen] == [0, 1]


async def test_a_browser_that_dies_while_it_waits_is_reopened_and_a_refusal_ends_the_goal(
    person, goal, shop
):
    async with Browsing() as browsing:
        going = asyncio.create_task(browsing.tools[0](f"{shop.url}/cookies"))
        request = await asyncio.to_thread(person.next_request, 50)
        await (await browsing._chromium.browser()).close()
        await asyncio.to_thread(until, lambda: shop.gets.count("/cookies") == 2)
        person.decide(request, reject())
        with pytest.raises(Cancelled):
            await going
    assert person.api.get(f"/goals/{goal.id}/status")["goal"]["status"] == "cancelled"


def test_the_worker_browses_for_a_submitted_goal_and_asks_its_submitter(
    server, shop, model, tmp_path
):
    ann = server.add_person("ann")
    store_login(ann, shop), store_login(server.person, shop, name="Not hers")
    subprocess.run(["git", "init", "-q", tmp_path / "work"], check=True)
    prompts = model(
        lambda _: ("Plan", {"items": ["Fetch the statement"]}),
        lambda _: ("browser_navigate", {"url": shop.url}),
        lambda page: ("browser_download", {"ref": ref(page, "Statement")}),
        lambda said: ("Done", {"summary": said.partition("\n")[0]}),
    )
    goal_id = ann.api.post("/goals", title="Statement", budget={"max_hours": 1})["goal_id"]
    with Machine(tmp_path) as machine:
        worker = machine.python("-m", "yourcall", "worker", "--agent", "work", "--browser")
        request = ann.next_request(50)
        assert (request["assignees"], len(request["offers"])) == (["ann"], 1)
        ann.decide(request, approve())
        assert ann.next_request(50)["summary"].startswith("Downloaded and attached")
        worker.terminate()
        assert_no_secret(output(worker), prompts)
    (attached,) = ann.api.get(f"/goals/{goal_id}/attachments")["attachments"]
    assert attached["name"].startswith("masked-") and attached["name"].endswith("statement.csv")


def test_the_example_in_the_manual_runs_as_written(person, shop, tmp_path):
    store_login(person, shop)
    person.will(approve())
    with Machine(tmp_path) as machine:
        printed = output(machine.python("-c", blocks("docs/browser.md")[0], shop.url))
    assert "Your password is «secret»" in printed


class TestWithPolicy:
    @pytest.fixture
    def server(self, start_server):
        return start_server(policy={"rules": [{"action": "browser.navigate", "effect": "ask"}]})

    async def test_a_step_that_policy_gates_is_pending_until_it_is_approved(self, person, shop):
        async with web_automation() as call:
            held = await call(url=f"{shop.url}/shelf", task="Look")
            assert (held["status"], shop.gets) == ("pending", [])
            person.decide(held["request_id"], approve())
            assert "Fresh bread" in (await call(request_id=held["request_id"]))["page"]

            held = await call(url=f"{shop.url}/cellar", task="Look")
            person.decide(held["request_id"], modify(what=f"{shop.url}/attic"))
            assert "/attic" in (await call(request_id=held["request_id"]))["error"]
            assert "/cellar" not in shop.gets
