"""Which sum is named as the total, on checkouts laid out as shops lay them out."""

import pytest

from tests.browser.detection.pages import CARD, NAV, SENTENCE, modal

FIELDS = CARD.partition("<button")[0]


def rows(*pairs):
    cells = (f"<span>{label}</span><span>{amount}</span>" for label, amount in pairs)
    row = "<div style='display:flex;justify-content:space-between'>{}</div>"
    return "".join(map(row.format, cells))


def pieces(*parts):
    return f"<div style=display:flex>{''.join(f'<div>{part}</div>' for part in parts)}</div>"


def shadow(content):
    return f"<x-box><template shadowrootmode=open>{content}</template></x-box>"


CERTAIN = {
    "$42.00": "<p>Subtotal $40.00<p>Shipping total $2.00<p>Total <b>$42.00</b>",
    "1.234,50 €": "<table><tr><td>Gesamtbetrag<td>1.234,50&nbsp;€<tr><td>MwSt.<td>9,00 €</table>",
    "¥88.00": "<p>应付金额：<span>¥</span><span>88.00</span>",
    "$42.99": "<p>Total <s>$50.00</s> $42<sup>99</sup>",
    "₹1,23,456.00": "<p>Total ₹1,23,456.00",
    "$900.00": "<p hidden>Total $1.00<p>Total $900.00",
    "£84.50": "<p>Total (including £14.08 VAT)<p>£84.50",
    "£84.51": "<p>Total (incl. VAT £14.08): £84.51",
    "£84.52": "<p>Total £84.52 including £14.08 VAT",
    "£84.53": "<p>Total<p>Including £14.08 in taxes<p>GBP<p>£84.53",
    "£84.54": rows(("Total incl. VAT", "£84.54"), ("VAT total", "£14.08")),
    "£84.55": rows(("Total excl. VAT", "£70.42"), ("VAT", "£14.13"), ("Total to pay", "£84.55")),
    "$84.50": "<p>Total $84.50 <button>Add gift wrap to order ($4.00)</button>",
    "$84.51": "<p>Order total: $84.51<p>or 4 interest-free payments of $21.13 with Klarna",
    "$84.52": rows(("Subtotal", "$94.52"), ("Discount", "−$10.00"), ("Total (3 items)", "$84.52")),
    "$84.53": rows(("Total", "$80.00"), ("Delivery", "$4.53"), ("Grand total", "$84.53")),
    "$84.54": "<p>Total</p>" + pieces("$", "84", ".54"),
    "$84.55": "<p>Total</p>" + pieces("$", "84", "<small>55</small>"),
    "$184.56": "<p>Total</p>" + pieces(*"$184.56"),
    "$84.57": shadow("<p>Total " + shadow("<b>$84.57</b>")),
    "$84.58": "<p>Total <span style=text-decoration:line-through>$99.00</span> $84.58",
    "$84.59": "<p>Free shipping on orders over $100<p>Total $84.59<p>You saved $120.00 this year",
    "$84.60": "<p>Your card will be charged $84.60.",
    "$84.61": "<p><span>Subtotal $80.00</span> <span>Tax $4.61</span> <span>Total $84.61</span>",
    "$84.62": f"{NAV}<p>{SENTENCE * 20}" + "<p>A line of small print." * 3000 + "<p>Total $84.62",
    "$84.64": "<style>i::after{content:'$' attr(data-sum)}</style><p>Total <i data-sum=84.64></i>",
    "$84.65": "<svg width=200 height=30><text y=20>Total $84.65</text></svg>",
    "£84.66": rows(("VAT (20%)", "£14.11"), ("Total", "£84.66")) + "<p>Includes 20% VAT",
    "$84.67": "<p>Total $84.67<p>No hidden fees or surcharges. Get 10% off your next order.",
    "84.63": "<table><tr><th>Item<th>USD<tr><td>Bread<td>80.00<tr><td>Total<td>84.63</table>",
    "1 084,50 €": rows(("Sous-total", "1 000,00 €"), ("Total TTC", "1&#8239;084,50&nbsp;€")),
    "84,50 €": rows(("Gesamtsumme (inkl. 19 % MwSt.)", "84,50 €"), ("davon MwSt.", "13,49 €")),
    "CAD $84.50": "<p>Subtotal $80.00<p>Total CAD $84.50",
    "AUD $84.50": "<p>Total<p>AUD<p>$84.50",
    "CHF 1’084.50": "<p>Total CHF 1’084.50",
    "R$ 1.084,50": "<p>Total: R$ 1.084,50<p>em 10x de R$ 108,45",
    "8,450円": "<dl><dt>小計<dd>7,682円<dt>合計（税込）<dd>8,450円</dl>",
    "￥84.50": rows(("商品总额", "￥94.50"), ("优惠", "-￥10.00"), ("实付款：", "￥84.50")),
    "129€99": "<p>Livraison 4€99<p>Total 129<sup>€99</sup>",
    "£240.00": "<p>Total £240.00<p>Includes VAT £40.00",
    "1 298:-": rows(("Soffa", "1 249:-"), ("Frakt", "49 kr"), ("Totalt", "1 298:-")),
    "8 990,-": rows(("Doprava", "0 Kč"), ("Celkem", "8 990,-")),
    "$425.00": "<div><p>$25.00<p>Delivery</div><div><p>$425.00<p>Total</div>",
    "84.50元": "<p>共2件商品，合计：84.50元<p>花呗分期 每期28.17元",
}
UNCERTAIN = [
    "<p>Total 129 €99",
    "<p>Amount due $120.00<p>Card convenience fee $3.95",
    "<p>Total £200.00<p>VAT (20%) £40.00",
    "<p>Total $40.00<p>Add a tip <label><input type=radio checked>20%</label>",
    "<p>Total $1.00<p>Total $900.00<p>Total $1.00",
    "<p>Total $1.00<p>Total $900.00",
    "<p>Total $5<p>Total €5",
    "<p>Total $120<p>Due today $10",
    "<p>Total $120</p><button>Pay CHF 15.50</button>",
    "<p>Free shipping on orders over $49",
    "<p>Total $80.00 + tax",
    "<p>Total $21.13 a month",
    "<p>Total $80.00<p>Plus $4.50 delivery",
    "<p>Total $80.00<p>With the booking fee, we charge your card $84.50 on dispatch.",
    "<p>Total due today $0.00<p>Then $84.50 every year",
    "<p>Total $100.00<p>A 3% surcharge is added to card payments.",
    "<p>Total £100.00<p>All prices exclude VAT at 20%.",
    "<p>Total $40.00<p>Taxes and fees are calculated at the next step.",
    "<p>Total $40.00<p>Service charge: 12.5%",
    "<p>合计 ¥40.00<p>以上价格不含运费",
    rows(("Order total", "$120.00"), ("Gift card", "−$50.00"), ("Balance", "$70.00")),
    "<p>Total: 3",
    rows(("Total", "$900.00"), ("Deposit (20%)", "$180.00")),
    "<p>总价 ¥900.00<p>定金 ¥180.00",
    "<p>Gift wrap $4.00<p><canvas></canvas>",
    rows(("Shipping", "$4.50")),
    "<h2>$7.00</h2>",
    "<h2>Delivery</h2>" + rows(("Standard", "$5.50")),
    "<table><tr><th>Subtotal<th>Tax<th>Total<tr><td>$80.00<td>$4.50<td>$84.50</table>",
    "<p>$84.50<p>Total<p>$14.08<p>VAT",
]


def test_the_total_is_named_where_it_is_certain(tab):
    assert [tab.open(summary + CARD).detect().amount for summary in CERTAIN.values()] == [*CERTAIN]


def test_no_total_is_named_behind_a_dialog_with_another_price(tab):
    dialog = modal("<p>The fare has changed. It is now $112.00.<p><button>Accept and pay</button>")
    found = tab.open(f"<p>Total $84.50{CARD}{'<p>Terms' * 6}{dialog}").detect()
    assert (found.intervention_type, found.amount) == ("payment", None)


def test_no_total_is_named_where_it_is_not(tab):
    named = {summary: tab.open(CARD + summary).detect().amount for summary in UNCERTAIN}
    assert named == dict.fromkeys(UNCERTAIN)


@pytest.mark.parametrize(
    ("after", "button", "amount"),
    [
        ("<button>Pay in 4 payments of $21.13</button><button>Place order</button>", 1, None),
        ("<button>Pay $84.50</button><button>Add gift wrap to order ($4.00)</button>", 0, "$84.50"),
        ("<button>Apply</button></form><aside><button>Place order · $9</button></aside>", 1, "$9"),
        ("<button>Start membership</button>", 0, None),
        (
            "<button type=button>Buy gift wrap for $29</button><button>Book my seat</button>",
            1,
            None,
        ),
        ("<p>Total $5<p><button>Buy with insurance</button><button>No, finish</button>", 1, "$5"),
        ("<p>Total $5<p><button>Buy with insurance</button>", 0, None),
        (
            "<button>Apply</button><button type=button>Back</button><button>Go for it</button>",
            2,
            None,
        ),
        ("<p>Total $184.50<p><button>Pay $84.50</button>", 0, None),
        ("<p>Total $900<p><button>Pay deposit</button>", 0, None),
        ("<p>First night $180<p>Total $900<p><button>Pay first night</button>", 0, None),
        ("<button>分期付款 ¥28.17×3期</button><button>确认支付 ¥84.50</button>", 1, "¥84.50"),
    ],
)
def test_the_button_is_the_one_that_pays_in_full(tab, after, button, amount):
    found = tab.open(FIELDS + after).detect()
    texts = tab.run(tab.page.locator("button").all_inner_texts())
    assert (found.button.text, found.amount) == (texts[button], amount)


def test_every_sum_is_read_wherever_it_stands_and_no_date_or_card(tab):
    page = f"""<h1>Checkout</h1><p>{SENTENCE * 30}</p><p>Arrives 12.05.2027, 2.50% off</p>
    <select aria-label=Delivery><option>Post $3<option selected>Courier $15</select>
    <label>Amount <input name=amount value=250></label>
    <label><input type=radio checked> Insured (€2)</label><p>Total (JPY)<p>8450</p>
    <iframe src=https://cart.test/></iframe>{CARD.replace("name=b", "name=b value=04.49")}"""
    found = tab.open(page, frames={"https://cart.test/": "Loaves: 19.99"}).detect()
    assert [(it.label, it.amount) for it in found.sums] == [
        ("✓ Delivery Courier", "$15"),
        ("Amount", "250"),
        ("✓ Insured", "€2"),
        ("Insured", "€2"),
        ("Total (JPY)", "8450"),
        ("Loaves", "19.99"),
    ]


@pytest.mark.parametrize("summary", ["<p>We charge KSh 8,450 today", "<p>Total<p>8,450 credits"])
def test_a_charge_in_an_unknown_currency_is_read_but_not_named(tab, summary):
    found = tab.open(f"<p>Subtotal $3.00{summary}{CARD}").detect()
    assert ([it.amount for it in found.sums], found.amount) == (
        ["$3.00", "8,450"],
        None,
    )


@pytest.mark.parametrize(
    "choice",
    [
        "<label>Currency <select><option>{}</select></label>",
        "<p>All prices are in {}.",
        "<label><input type=radio checked> {}</label>",
    ],
)
def test_a_currency_that_is_named_apart_from_the_total_is_a_note(tab, choice):
    for currency in ("CAD", "US dollars"):
        found = tab.open(f"{choice.format(currency)}<p>Total $60.00{CARD}").detect()
        assert currency in found.notes[0].text and found.amount == "$60.00"


def test_choices_are_notes_except_for_the_card_the_address_and_consents(tab):
    page = f"""<label><input type=radio checked> One time</label><label><input type=radio> Monthly
    </label><label>Country <select><option>Chile</select></label>
    <select name=exp_month><option>04 - April</select>
    <label><input type=checkbox checked> I accept the terms</label>
    <label><input type=checkbox checked> I accept the terms of the yearly plan</label>
    <p>Total $60.00{CARD}"""
    notes = [it.text for it in tab.open(page).detect().notes]
    assert notes == ["✓ One time", "✓ I accept the terms of the yearly plan"]


@pytest.mark.parametrize(
    "field",
    [
        "<label>How much would you like to pay? <input name=q1 value=100></label>",
        "<p>Payment $<input value=100>",
        "<label>Top up by <input type=number value=100></label>",
        "<label>Kwota <input type=range max=500 value=100></label>",
    ],
)
def test_a_number_in_a_field_of_unknown_purpose_may_be_the_charge(tab, field):
    details = """<label>House number <input value=12></label><input name=zip value=10115>
    <label>Phone <input value=5550100></label><label>One-time code <input value=482913></label>"""
    found = tab.open(f"<p>Balance due $240.00<p>{field}{details}{CARD}").detect()
    assert ([it.value for it in found.sums], found.amount) == ([240, 100], None)


def test_a_quantity_is_read_with_the_sums(tab):
    found = tab.open(f"<p>$45.00 each<p><label>Quantity <input value=4></label>{CARD}").detect()
    assert (found.sums[-1].amount, found.amount) == ("4", None)


@pytest.mark.parametrize(
    ("choice", "listed", "amount"),
    [
        ("<select><option>12 payments of $8.50 with interest</select>", "", None),
        ("<label><input type=checkbox checked>Insurance $9.50</label>", "", None),
        ("<label><input type=radio checked>Express $9.50</label>", "<p>Shipping $9.50", "$84.50"),
    ],
)
def test_a_chosen_price_that_the_summary_lacks_casts_doubt(tab, choice, listed, amount):
    assert tab.open(f"<p>{choice}<p>Bread{listed}<p>Total $84.50{CARD}").detect().amount == amount
