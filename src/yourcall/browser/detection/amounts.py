"""Which of a page's sums it is about to charge. A wrong one misleads, so in doubt there is none."""

from yourcall.browser.detection.pay_buttons import adds_something
from yourcall.browser.detection.sums import Line, PageSum, is_plain, sums_in
from yourcall.browser.detection.vocabulary import fold, says, without

_TOTALS = ("payment.final_total", "payment.total")
_NEAR = 4  # lines


def amount_due(sums: list[PageSum], notes: list[Line], button: str | None) -> str | None:
    """The sum on the pay button or the plainly labelled total, if nothing casts doubt on it."""
    if any(adds_to_total(it.text) for it in notes) or adds_something(fold(button or "")):
        return None
    totals = [it for it in sums if _is_total(it)]
    finals = [it for it in totals if says("payment.final_total", fold(it.label))]
    on_button = sums_in([Line(button or "", 0)])
    if not all(is_plain(it.label, "payment.pay", "payment.charge") for it in on_button):
        return None
    stated = [*(finals or totals), *on_button]
    if not stated or not all(it.equals(stated[0]) for it in stated) or stated[0].value < 0:
        return None
    if not on_button and _may_pay_a_part(stated[0], sums, fold(button or "")):
        return None
    total = stated[0]
    if not any(char in ".," or not char.isdigit() for char in total.amount):
        return None  # it may be a count
    total = next((it for it in (*stated, *sums) if it in sums and it.equals(total)), total)
    has_discount = any(it.value < 0 or says("payment.discount", fold(it.label)) for it in sums)
    end = sums.index(total) if total in sums else len(sums)
    for at, other in enumerate(sums):
        is_rival = not other.equals(total) and not _is_beside_the_point(other)
        if is_rival and _casts_doubt(other, total, at < end, has_discount):
            return None
        if is_rival and _is_chosen_but_not_listed(other, sums):
            return None
    named = [it for it in stated if it.in_full != it.amount] or [it for it in stated if it.currency]
    return (named or [total])[0].in_full


def adds_to_total(text: str) -> bool:
    words = fold(text)
    if says("payment.nothing_on_top", words):
        return False
    is_chosen = words.startswith("✓") and not says("payment.discount", words)  # such as a tip
    is_charge = is_chosen or says("payment.fee", words)
    is_rate = "%" in words and is_charge and not says("payment.included", words)
    return is_rate or says("payment.on_top", words)


def may_be_total(sum_: PageSum) -> bool:
    label = fold(sum_.label)
    is_named = any(says(it, label) for it in (*_TOTALS, "payment.charged", "payment.partial"))
    return (is_named or sum_.is_unexplained) and not _is_beside_the_point(sum_)


def _is_chosen_but_not_listed(chosen: PageSum, sums: list[PageSum]) -> bool:
    """An extra or a plan of instalments may come on top, unless the summary has it too.

    A ticked box's own label is read once more, beside it.
    """
    if not chosen.label.startswith("✓") or chosen.value <= 0:
        return False
    own = chosen.label.removeprefix("✓").strip()
    others = (it for it in sums if it.label != own or abs(it.line - chosen.line) > 1)
    return not any(it is not chosen and it.equals(chosen) for it in others)


def _may_pay_a_part(total: PageSum, sums: list[PageSum], button: str) -> bool:
    """The button speaks of a deposit or the like, or names what another sum is for."""
    named = without(button, "payment.charge", "payment.plain")
    labels = [fold(it.label) for it in sums if not it.equals(total)]
    is_named = bool(named) and any(named in without(label) for label in labels)
    return is_named or says("payment.partial", button)


def _is_total(sum_: PageSum) -> bool:
    if sum_.label[-1:].isdigit():  # the number may be a part of the sum
        return False
    is_named = any(says(it, fold(sum_.label)) for it in _TOTALS)
    return is_named and not _is_beside_the_point(sum_) and is_plain(sum_.label, *_TOTALS)


def _is_beside_the_point(sum_: PageSum) -> bool:
    """It is a part of the total, or an offer that has not been taken."""
    if sum_.is_unexplained:
        return False
    label = fold(sum_.label)
    if sum_.is_aside or says("payment.part_total", label):
        return True
    is_offer = says("payment.offer", label) or says("payment.instalments", label)
    is_chosen = sum_.label.startswith("✓")
    return is_offer and not is_chosen and not any(says(it, label) for it in _TOTALS)


def _casts_doubt(other: PageSum, total: PageSum, is_earlier: bool, has_discount: bool) -> bool:
    is_explained = is_earlier and (has_discount or other.value < total.value)
    if may_be_total(other):
        return not (_is_total(other) and is_explained)
    if not is_earlier and says("payment.on_top", fold(other.label)):
        return True
    if abs(other.line - total.line) > _NEAR:
        return False
    label = fold(other.label)
    is_tax = says("payment.fee", label) and not says("payment.included", label)
    is_tax &= not says("payment.final_total", fold(total.label))  # which holds the tax
    is_fee = other.value > 0 and (is_tax or says("payment.surcharge", label))
    if not is_earlier and (is_fee or other.value < 0):
        return True
    return other.value > total.value and not is_explained
