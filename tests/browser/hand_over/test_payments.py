"""Paying in Chromium. What counts is the shop's own record of charges."""

import asyncio
import re

import pytest

from tests.support import programs
from tests.support.bakery import CARD, CVC, store_card
from tests.support.chromium import launch_options
from tests.support.tills import FIELDS, PLACE_ORDER, POSTAL_CODE, TOTAL, Till, checkout
from tests.support.waiting import until
from tests.support.web_apps import serving
from yourcall import Invalid, Pending, Rejected
from yourcall.browser import Browsing, Guard
from yourcall.story.catalogue import Words
from yourcall.story.requests import card as card_of
from yourcall.testing import approve, reject

pytestmark = pytest.mark.anyio

INSTALMENTS = (
    "<button type=button onclick=charge('instalments')>Pay in 4 payments of $21.13</button>"
)
GIFT_WRAP = """<button type=button onclick="post('/add', {sum: 4}).then(show)">
Add gift wrap to order ($4.00)</button>"""
RAISE = "post('/add', {sum: 100}).then(show)"
PROCEED, DONE = {"decision": "proceed"}, {"decision": "done"}


@pytest.fixture
def till():
    with serving(Till()) as started:
        yield started


@pytest.fixture
def card(person):
    return store_card(person)


@pytest.fixture
async def guard(goal, new_page):
    return Guard(await new_page())


def told(request):
    """All that the request's card says, with a change as `old → new`."""
    card = card_of(Words("en"), request | {"status": "pending"})
    lines = [card.headline, *(f"[{choice.label}]" for choice in card.choices)]
    for block in card.blocks:
        lines += [block.title, block.text, *block.items]
        lines += [f"{it.label}: {f'{it.was} → ' * bool(it.was)}{it.value}" for it in block.facts]
    return "\n".join(lines)


def amounts(person):
    return [request["amount"] for request in person.seen]


BANK = """<script>onsubmit = (event) => {
  event.preventDefault();
  document.body.insertAdjacentHTML('beforeend', `<div role=dialog aria-modal=true id=bank
    style="position:fixed;inset:0;background:#fff">Open your banking app to approve</div>`);
};
const confirmed = () => charge('in full').then(() => (document.body.innerHTML = '<h1>Thank you'));
</script>"""


async def test_a_payment_waits_for_the_bank_and_goes_on_once_it_is_confirmed(
    person, card, till, guard
):
    till.pages["/"] = checkout() + BANK
    person.will(approve())
    await guard.goto(till.url)
    paying = asyncio.create_task(guard.pay())
    [request] = await asyncio.to_thread(until, person.inbox)
    assert told(request).startswith("Confirm the payment with your bank")
    assert (paying.done(), till.charges) == (False, [])
    await guard.page.evaluate("confirmed()")
    assert await paying
    assert (till.charges, person.inbox()) == ([84.50], [])


async def test_fields_that_appear_after_the_number_are_filled_in_too(person, card, till, guard):
    number, rest = FIELDS.replace("<input", "<input required").split("\n", 1)
    reveal = "<script>oninput = () => (more.hidden = false)</script>"
    till.pages["/"] = checkout(fields=f"{number}<div id=more hidden>{rest}</div>") + reveal
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay()
    assert (till.charges, amounts(person)) == ([84.50], ["$84.50"])


@pytest.mark.parametrize("method", ["Visa ending in 4242", "Visa •••• 4242", "PayPal", "Invoice"])
async def test_no_card_is_offered_while_another_way_to_pay_is_chosen(
    person, card, till, guard, method
):
    choice = f"""<label><input type=radio name=how checked> {method}</label>
    <label><input type=radio name=how> Use a new card</label>"""
    till.pages["/"] = checkout(fields=choice + FIELDS)
    person.will(approve())
    await guard.goto(till.url)
    assert [it["auth_type"] for it in person.seen] == ["express"]
    assert await guard.page.input_value("[name=number]") == ""


async def test_one_of_several_like_buttons_is_named_by_its_row(person, till, guard):
    row = "<tr><td>{0}<td>${1}<td><button onclick=charge('{0}')>Pay now</button>"
    invoices = row.format("INV-2", "260.00") + row.format("INV-1", "84.50")
    summary = f"<p>Visa ending in 1881 will be charged.{TOTAL}<table>{invoices}</table>"
    till.pages["/"] = checkout(summary, fields="", buttons="")
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay()
    assert (till.charges, amounts(person)) == (["INV-2"], [None])
    assert "would press “Pay now (INV-2 $260.00)”" in told(person.seen[0])


async def test_a_button_that_is_repeated_leaves_the_total_certain(person, card, till, guard):
    box = f"<div>{TOTAL}{PLACE_ORDER}</div>"
    till.pages["/"] = checkout("", fields=box + FIELDS, buttons=box)
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay()
    assert (till.charges, amounts(person)) == ([84.50], ["$84.50"])


@pytest.mark.parametrize(
    ("part", "change", "shown"),
    [
        ("<p id=it>Qty: 2</p>", "it.innerText = 'Qty: 1'", "Qty: 1"),
        ("<p><button>-</button><b id=it>1</b><button>+</button></p>", "it.innerText = 9", "× 9"),
        ("<p id=it>Pay to: Ann</p>", "it.innerText = 'Pay to: Eve'", "Pay to: Eve"),
        ("<label>Payee <input id=it value=DE01></label>", "it.value = 'GB99'", "Payee GB99"),
    ],
)
async def test_a_new_quantity_or_payee_asks_again(person, card, till, guard, part, change, shown):
    till.pages["/"] = checkout(part + TOTAL)
    person.will(approve(), reject())
    await guard.goto(till.url)
    await guard.page.evaluate(change)
    with pytest.raises(Rejected):
        await guard.pay()
    assert (till.charges, amounts(person)) == ([], ["$84.50", "$84.50"])
    assert shown in told(person.seen[1])


async def test_a_changed_number_in_any_field_asks_again(person, card, till, guard):
    field = "<label>Top up by <input id=more value=100></label>"
    till.pages["/"] = checkout(fields=field + FIELDS)
    person.will(approve(), reject("Too much"))
    await guard.goto(till.url)
    await guard.page.fill("#more", "2400")
    with pytest.raises(Rejected):
        await guard.pay()
    assert (till.charges, amounts(person)) == ([], [None, None])


@pytest.mark.parametrize("order", [1, -1])
async def test_a_name_goes_into_two_boxes(person, till, guard, order):
    store_card(person, holder="Ann Marie Lee")
    names = [f"<label>{it} name on card <input id={it}></label>" for it in ("First", "Last")]
    till.pages["/"] = checkout(fields="".join(names[::order]) + FIELDS)
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.page.evaluate("[First.value, Last.value]") == ["Ann Marie", "Lee"]


async def test_an_offer_of_instalments_is_neither_the_amount_nor_the_button(
    person, card, till, guard
):
    till.pages["/"] = checkout(buttons=INSTALMENTS + PLACE_ORDER)
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay()
    assert till.charges == [84.50]
    (request,) = person.seen
    assert told(request).startswith(f"Pay $84.50 at {till.url}")
    assert "Button to press: Place order" in told(request)


@pytest.mark.parametrize(
    ("summary", "named", "shown"),
    [
        (TOTAL + GIFT_WRAP, ["$84.50", "$184.50"], "$84.50 → $184.50"),
        (
            "<p>Total (including £14.08 VAT)</p><p>£<span class=total>TOTAL</span></p>",
            ["£84.50", "£184.50"],
            "£84.50 → £184.50",
        ),
        (
            "<p>Two loaves and a tin of shortbread will reach you on Friday for "
            "$<span class=total>TOTAL</span>, with our thanks.</p>",
            [None, None],
            "on Friday for …, with our thanks: $84.50 → $184.50",
        ),
        (
            "<p id=box></p><script>const root = box.attachShadow({mode: 'closed'});"
            "root.innerHTML = '合计：<b>TOTAL</b>元';"
            "addEventListener('priced', (it) => root.querySelector('b').innerText = it.detail)"
            "</script>",
            ["84.50元", "184.50元"],
            "84.50元 → 184.50元",
        ),
    ],
    ids=["an add-on", "tax in the label", "in a sentence", "in a closed shadow root"],
)
async def test_a_changed_total_is_paid_only_once_the_person_has_seen_old_and_new(
    person, card, till, guard, summary, named, shown
):
    till.pages["/"] = checkout(summary)
    person.will(approve())
    await guard.goto(till.url)
    await guard.page.evaluate(RAISE)
    paying = asyncio.create_task(guard.pay())
    again = await asyncio.to_thread(person.next_request, 50)
    assert till.charges == [] and shown in told(again) and again["screenshot"]
    assert [*amounts(person)[:1], again["amount"]] == named
    person.decide(again, approve())
    assert await paying and till.charges == [184.50]


async def test_a_changed_button_or_a_ticked_extra_asks_again_and_a_refusal_pays_nothing(
    person, card, till, guard
):
    extra = "<label><input type=checkbox> Insure it for $9.00</label>"
    till.pages["/"] = checkout(fields=FIELDS + extra)
    person.will(approve(), approve(), reject())
    await guard.goto(till.url)
    await guard.page.check("[type=checkbox]")
    await guard.check()
    await guard.page.evaluate("document.querySelector('button').append(' and subscribe')")
    with pytest.raises(Rejected):
        await guard.pay()
    assert "✓ Insure it for: not on the page → $9.00" in told(person.seen[1])
    assert "Place order → Place order and subscribe" in told(person.seen[2])
    assert till.charges == []


@pytest.mark.parametrize(
    "choices",
    [
        "<label><input type=radio name=f checked>Once</label>"
        "<label id=other><input type=radio name=f>Monthly</label>",
        "<input type=radio name=f id=a checked hidden><label for=a>Once</label>"
        "<input type=radio name=f id=b hidden><label for=b id=other>Monthly</label>",
        "<select id=other onclick='value=`Monthly`'><option>Once<option>Monthly</select>",
        "<button type=button id=once aria-pressed=true>Once</button><button type=button id=other "
        "onclick='once.ariaPressed=false;ariaPressed=true'>Monthly</button>",
        "<div role=combobox id=other onclick='innerText=`Monthly`'>Once</div>",
        "<a aria-haspopup=menu id=other onclick='innerText=`Monthly`'>Once</a>",
        "<p><b id=other onclick='innerText=`Monthly`'>Once</b><input role=combobox></p>",
    ],
    ids=["radios", "hidden radios", "select", "toggles", "drop-down", "menu", "searchable"],
)
async def test_a_choice_with_no_price_that_changes_asks_again(person, card, till, guard, choices):
    till.pages["/"] = checkout(fields=choices + FIELDS)
    person.will(approve(), reject())
    await guard.goto(till.url)
    await guard.page.dispatch_event("#other", "click")
    with pytest.raises(Rejected):
        await guard.pay()
    assert "✓ Once" in told(person.seen[0])
    assert "not on the page → ✓ Monthly" in told(person.seen[1]) and till.charges == []


async def test_a_dialog_that_asks_to_confirm_is_asked_about_and_paid_once(
    person, card, till, guard
):
    dialog = """<dialog id=sure><p>Are you sure?</p><button onclick=sure.close()>Cancel</button>
    <button onclick="sure.close();charge('in full')">Confirm</button></dialog>"""
    button = "<button type=button onclick=sure.showModal()>Place order</button>"
    till.pages["/"] = checkout(buttons=button) + dialog
    person.will(approve(), approve())
    await guard.goto(till.url)
    assert await guard.pay() and till.charges == []
    assert await guard.pay() and till.charges == [84.50]
    assert "Button to press: Confirm" in told(person.seen[1])


async def test_a_surcharge_in_words_asks_again_and_a_rival_button_is_told_of(
    person, card, till, guard
):
    buttons = "<button>Start monthly plan</button><button>Start yearly plan</button>"
    till.pages["/"] = checkout(buttons=buttons) + (
        "<script>oninput = () => (said.textContent = 'Foreign card: 2.9% surcharge applies')"
        "</script>"
    )
    person.will(approve(), reject())
    with pytest.raises(Rejected):
        await guard.goto(till.url)
    first, second = map(told, person.seen)
    assert "would press “Start monthly plan”. To use another (“Start yearly plan”)" in first
    assert "not on the page → Foreign card: 2.9% surcharge applies" in second
    assert (amounts(person), till.charges) == (["$84.50", None], [])


async def test_tax_that_the_postal_code_adds_is_asked_about_and_paid_once(person, till, guard):
    fields = {"number": CARD, "expiry": "4/49", "cvc": CVC, "postal_code": "10001"}
    person.api.post("/vault/entries", kind="card", name="Company card", **fields)
    till.pages["/"] = checkout(fields=FIELDS + POSTAL_CODE) + (
        "<script>zip.oninput = () => setTimeout(() => post('/add', {sum: 7.5}).then(show), 600)"
        "</script>"
    )
    person.will(approve(), approve(), PROCEED, PROCEED)
    await guard.goto(till.url)
    again = told(person.seen[1])
    assert "$84.50 → $92.00" in again and "[Pay with Company card]" in again
    assert "did not get past" not in again and "may have been made" not in again
    assert [await guard.pay() for _ in range(3)] == [True, False, False]
    assert "may have been made" in told(person.seen[2])
    assert till.charges == [92.00]


async def test_nothing_to_do_here_lets_the_agent_go_on_but_not_pay(person, till, guard):
    person.will(PROCEED, approve())
    await guard.goto(till.url)
    await guard.page.fill("[name=number]", CARD)
    await guard.check()
    assert len(person.seen) == 1
    assert await guard.pay()
    assert "[Pay $84.50]" in told(person.seen[1])
    assert till.charges == [84.50]


@pytest.mark.parametrize(
    ("first", "title", "last"),
    [("Continue", "Almost there", "Confirm"), ("Pay now", "Review your order", "Place order")],
)
async def test_a_review_page_is_offered_the_card_that_was_entered_before_it(
    person, card, till, guard, first, title, last
):
    till.pages["/"] = checkout(buttons=f"<button>{first}</button>", form="action=/2 method=post")
    till.pages["/2"] = checkout(fields="", buttons=f"<button>{last}</button>", title=title)
    person.will(approve(), approve(), reject())
    await guard.goto(till.url)
    assert await guard.pay() and till.charges == []
    assert await guard.pay() and till.charges == [84.50]
    review = told(person.seen[1])
    assert "[Pay with Company card]" in review and "may have been made" not in review
    with pytest.raises(Rejected):
        await guard.pay()
    assert person.seen[2]["earlier"] == 1 and till.charges == [84.50]


@pytest.mark.parametrize(("title", "is_held"), [("One moment", True), ("Thank you", False)])
async def test_a_click_that_accepts_a_higher_price_after_the_press_is_held(
    person, card, till, guard, title, is_held
):
    till.pages["/"] = checkout(form="action=/2 method=post")
    till.pages["/2"] = f"<h1>{title}</h1><p>The new price is $112.00<p><button>I agree</button>"
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay()
    button = await guard.page.query_selector("button")
    assert bool(await guard.press_by(await guard.check(), button, None)) == is_held


async def test_a_total_that_changes_under_the_pointer_stops_the_click(person, card, till, guard):
    till.pages["/"] = checkout(
        buttons="""<button onpointerdown="if (event.isTrusted && !window.once) {
        window.once = post('/add', {sum: 100}); show({total: '184.50'}) }">Place order</button>"""
    )
    person.will(approve(), reject())
    await guard.goto(till.url)
    with pytest.raises(Rejected):
        await guard.pay()
    assert amounts(person) == ["$84.50", "$184.50"] and till.charges == []
    assert "may have been made" not in told(person.seen[1])


async def test_a_countdown_asks_nothing_and_an_advert_is_left_out_once_the_person_is_told(
    person, card, till, guard
):
    till.pages["/"] = checkout(
        "<aside id=advert></aside><p>Held for <b id=left></b> at $84.50</p>" + TOTAL,
        buttons="<button>Place order (<span id=also></span>)</button>",
    ) + (
        """<script>let turn = 0; const tick = () => {
        left.textContent = also.textContent = `9:${59 - (turn++ % 50)}`;
        if (window.adverts) advert.textContent = `Try blend no. ${turn} for $${turn}.99`;
        setTimeout(tick, 200) }; tick()</script>"""
    )
    person.will(approve())
    await guard.goto(till.url)
    assert await guard.pay() and (len(person.seen), till.charges) == (1, [84.50])

    await guard.page.evaluate("window.adverts = true")
    paying = asyncio.create_task(guard.pay())
    said = ""
    while "Some prices keep changing" not in said:
        request = await asyncio.to_thread(person.next_request, 50)
        said = told(request)
        assert till.charges == [84.50]
        person.decide(request, approve())
    assert await paying and till.charges == [84.50, 84.50]


async def test_a_declined_card_is_asked_about_again_and_an_unfinished_form_spends_nothing(
    person, card, till, guard
):
    till.declines = 1
    terms = "<label><input type=checkbox required> I agree</label>"
    till.pages["/"] = checkout(fields=FIELDS + terms)
    person.will(approve(), approve())
    await guard.goto(till.url)
    with pytest.raises(Invalid, match="'I agree' is empty"):
        await guard.pay()
    await guard.page.check("[type=checkbox]")
    await guard.pay()
    assert (till.declined, till.charges, len(person.seen)) == ([84.50], [], 1)
    await guard.pay()
    assert (till.charges, len(person.seen)) == ([84.50], 2)


async def test_two_calls_at_once_and_a_programs_own_click_each_pay_once(person, card, till, guard):
    person.will(approve(), PROCEED, approve(), PROCEED)
    await guard.goto(till.url)
    assert await asyncio.gather(guard.pay(), guard.pay()) == [True, False]
    assert till.charges == [84.50]

    till.total = 12.00
    await guard.goto(till.url)
    await guard.page.click("text=Place order")
    assert not await guard.pay()
    assert till.charges == [84.50, 12.00] and person.seen[-1]["earlier"] == 1


async def test_a_program_that_is_run_again_pays_once_wherever_it_stopped(
    server, person, card, till, new_page
):
    async def program(pays):
        async with server.async_client() as client, client.goal("Bread", key="b", wait=0):
            await (guard := Guard(await new_page())).goto(till.url)
            if pays:
                await guard.pay()
            raise ConnectionError("killed")

    for pays in (False, True):
        with pytest.raises(Pending):
            await program(pays)
        (request,) = person.inbox()
        assert request["earlier"] == 0
        person.decide(request, approve())
        with pytest.raises(ConnectionError):
            await program(pays)
    server.restart()
    with pytest.raises(Pending):
        await program(True)
    assert till.charges == [84.50] and person.inbox()[0]["earlier"] == 1


@pytest.fixture
async def tools(monkeypatch, tmp_path, till, goal):
    for name, value in programs.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("YOURCALL_CHROMIUM", str(launch_options().get("executable_path", "")))
    monkeypatch.setenv("YOURCALL_BROWSER_FOLDER", str(tmp_path))
    monkeypatch.setenv("YOURCALL_BROWSER_ALLOW", till.host)
    async with Browsing() as browsing:
        yield {tool.__name__.removeprefix("browser_"): tool for tool in browsing.tools}


def ref(page, name):
    return re.search(rf'"{name}[^\n\[]*\[(\w+)\]', page)[1]


async def test_a_model_cannot_pay_by_another_button_a_key_or_a_new_amount(
    person, card, till, tools
):
    tip = "<label>Tip <input name=tip value=0></label>"
    till.pages["/"] = checkout(TOTAL + GIFT_WRAP, FIELDS + tip, INSTALMENTS + PLACE_ORDER)
    other_route = {"decision": "other_route"}
    person.will(approve(), approve(), other_route, approve(), other_route, approve())
    page = await tools["navigate"](till.url)
    await tools["click"](ref(page, "Add gift wrap"))
    with pytest.raises(Rejected):
        await tools["click"](ref(page, "Pay in 4"))
    await tools["look"]()
    with pytest.raises(Rejected):
        await tools["type"](ref(page, "Tip"), "50", submit=True)
    assert till.charges == []
    await tools["look"]()
    assert "We have your order" in await tools["press"]("Enter")
    assert "Place order → Pay in 4 payments of $21.13" in told(person.seen[2])
    assert "Tip: 0 → 50" in told(person.seen[4])
    assert till.charges == [88.50]


async def test_a_model_is_held_at_a_last_step_whatever_its_button_says(person, card, till, tools):
    till.pages["/"] = checkout(buttons="<button>Next</button>", form="action=/2 method=post")
    last = checkout(fields="", buttons="<button>Get my bread</button>", title="Nearly done")
    till.pages["/2"] = last.replace("TOTAL", "184.50")
    person.will(approve(), {"decision": "other_route"})
    page = await tools["click"](ref(await tools["navigate"](till.url), "Next"))
    with pytest.raises(Rejected):
        await tools["click"](ref(page, "Get my bread"))
    assert "$84.50 → $184.50" in told(person.seen[1]) and till.charges == []
