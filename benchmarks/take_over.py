"""Take-over on loopback, as the person's browser sees it, and the vault at some size.

Two Chromiums and a server all share this machine. The agent's page is 1280 by 720.
"""

import asyncio
import statistics
import sys
import time
from base64 import b64encode

from playwright.async_api import async_playwright

from yourcall.browser import Guard
from yourcall.browser.detection.chromium import launch
from yourcall.client.http import Api
from yourcall.server.identity import SESSION_COOKIE
from yourcall.testing import Server

PAGE = f"""<!doctype html><title>Sign in</title><h1>Sign in</h1>
<form><input name=email><input type=password><button>Sign in</button></form>
<p>{"The ferry left at dawn, and was not seen again until the spring. " * 12}
<div id=lamp style="position:fixed;left:0;bottom:0;width:50%;height:30%;background:#000"
 onclick="style.background = (window.lit = !window.lit) ? '#fff' : '#000'"></div>
<div id=ball style="position:fixed;top:50%;width:80px;height:80px;background:teal"></div>"""
MOVE = "ball.animate([{left: '0'}, {left: '90%'}], {duration: 2000, iterations: Infinity}) && 0"
# From the button going up on the person's side to the first picture in which the lamp has changed.
WATCH = """canvas => {
    const drawn = canvas.getContext("2d");
    const isLit = () => drawn.getImageData(20, canvas.height - 20, 1, 1).data[0] > 128;
    let lit = isLit(), began;
    Object.assign(window, {delays: [], painted: 0});
    canvas.addEventListener("mouseup", (event) => began = event.timeStamp);
    canvas.addEventListener("yourcall:painted", () => {
        painted++;
        if (isLit() !== lit) [lit] = [!lit, delays.push(performance.now() - began)];
    });
}"""


async def take_over(server, clicks, seconds):
    async with (
        async_playwright() as playwright,
        await launch(playwright) as agents,
        await launch(playwright) as persons,
        server.async_client() as client,
        client.goal("Sign in"),
    ):
        page, mine = await agents.new_page(), await persons.new_page()
        await page.route("**/*", lambda route: route.fulfill(body=PAGE, content_type="text/html"))
        waiting = asyncio.create_task(Guard(page).goto("https://site.test/login"))
        request = await asyncio.to_thread(server.person.next_request)
        cookie = {"name": SESSION_COOKIE, "value": server.admin_token, "url": server.url}
        await mine.context.add_cookies([cookie])
        await mine.goto(request["url"])
        await mine.get_by_role("button", name="Take over").click()
        await (canvas := mine.locator("canvas[width]")).evaluate(WATCH)
        box = await canvas.bounding_box()
        for count in range(1, clicks + 1):
            await mine.mouse.click(box["x"] + 30 + 5 * count, box["y"] + box["height"] * 0.8)
            while await mine.evaluate("delays.length") < count:
                await asyncio.sleep(0.1)
            await asyncio.sleep(0.2)
        delays = sorted(await mine.evaluate("delays"))
        print(f"take-over, click to picture, median: {statistics.median(delays):.0f} ms")
        print(f"take-over, click to picture, slowest of {clicks}: {delays[-1]:.0f} ms")
        await page.evaluate(MOVE)
        count = "[painted, performance.now()]"
        before = await mine.evaluate(count)
        await asyncio.sleep(seconds)
        after = await mine.evaluate(count)
        rate = 1000 * (after[0] - before[0]) / (after[1] - before[1])
        print(f"take-over, moving page: {rate:.0f} frames/s")
        server.person.decide(request, {"decision": "proceed"})
        await waiting


def timed(what, call):
    began = time.perf_counter()
    call()
    print(f"vault, {what}: {(time.perf_counter() - began) * 1e3:.0f} ms")


def vault(server, count):
    rows = (f"Site {n},https://site{n}.example/login,user{n},password{n}" for n in range(count))
    content = b64encode("\n".join(["name,url,username,password", *rows]).encode()).decode()
    api = server.person.api
    timed(f"import {count:,} logins", lambda: api.post("/vault/import", content=content))
    timed("search them", lambda: api.get("/vault/entries", search="site 7"))
    with Api(server.url, server.agent_token) as agent:
        page = {
            "goal_id": agent.post("/goals", title="Look")["goal_id"],
            "url": "https://site7.example",
        }
        timed("offer one of them for a page", lambda: agent.post("/hand-overs", **page))


if __name__ == "__main__":
    is_quick = "--quick" in sys.argv
    with Server() as started:
        asyncio.run(take_over(started, *((5, 1) if is_quick else (30, 5))))
        vault(started, 500 if is_quick else 10_000)
