"""Signing in: passwords, first steps, one-time codes, providers' buttons and consent screens."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import urlsplit

from msgspec import structs

from yourcall.browser.detection import challenges
from yourcall.browser.detection.finding import (
    CERTAIN,
    DOUBTFUL,
    LEANING,
    LIKELY,
    UNLIKELY,
    Finding,
    Part,
    with_submit,
)
from yourcall.browser.detection.snapshot import Button, Control, Item, View
from yourcall.browser.detection.vocabulary import brand, fold, says

_SAME_FORM = 400  # characters of text between two controls
_OAUTH = re.compile(r"[?&]client_id=|/oauth2?\b|/authorize\b|/auth/\w|/sso\b|/saml\b", re.I)
_NOT_A_LOGIN = re.compile(r"api ?key|client ?secret|access ?token|\bssn\b|social security|cv[vc]")


def find(view: View) -> Iterator[Finding]:
    host = brand("sign_in_hosts", urlsplit(view.url).hostname or "")
    offers = _offers(view)
    oauth_url = next((it.href for _, it in offers if _is_oauth(it.href)), None)
    if "client_id=" in view.url and _is_oauth(view.url):
        oauth_url = view.url
    # Many languages have one word for a CAPTCHA's characters and for a one-time code.
    answers = challenges.answer_boxes(view)
    controls = [it for it in view.controls if it not in answers and not it.locked]
    view = structs.replace(view, controls=controls)
    for finding in (*_codes(view), *_passwords(view), *_first_steps(view), *_consent(view)):
        finding.provider = host
        finding.oauth_url = oauth_url
        finding.parts = with_submit(view, finding.parts, "login.sign_in", "login.go_on")
        yield finding
    if offers:
        provider, button = offers[0]
        belief = min(_prominence(view, button, needs_purpose=True), LEANING)
        yield Finding("social", belief, provider, button.href if _is_oauth(button.href) else None)


def _is_oauth(url: str) -> bool:
    return url.startswith(("https://", "http://")) and _OAUTH.search(url) is not None


def _purpose(view: View) -> str:
    """Where a page says what it is for: its headline, host and path."""
    address = urlsplit(view.url)
    steps = [step for step in [*address.path.split("/"), address.query] if len(step) < 40]
    return "\n".join([view.headline, *map(fold, [address.netloc.split(".")[0], *steps])])


def _prominence(view: View, item: Item, *, needs_purpose: bool = False) -> float:
    """Whether signing in is what the page is for, or only something that it offers."""
    if view.blocks:
        return DOUBTFUL if view.prose > 3000 else CERTAIN
    purpose = _purpose(view)
    stated = [
        it for it in purpose.split("\n") if says("login.sign_in", it) or says("login.sign_up", it)
    ]
    if stated and not view.is_reading:
        return CERTAIN
    if stated:  # a sign-in page with small print, or an article about signing in
        is_label = min(map(len, stated)) < 40
        return LEANING if is_label and view.prose < (2500 if item.margin else 8000) else DOUBTFUL
    if view.is_reading:
        return UNLIKELY
    if view.is_bare:
        has_own_form = any(it.takes_text and not it.margin for it in view.controls)
        has_content = has_own_form or view.prose > 300 or view.links > 12
        return DOUBTFUL if item.margin and has_content else LIKELY
    if item.margin or needs_purpose:
        return UNLIKELY
    above = [it for it in view.headings if 0 <= item.offset - it.offset < _SAME_FORM]
    is_headed = any(says("login.sign_in", fold(it.text)) for it in above)
    is_expected = says("login.account", purpose) or view.links <= 60
    return LEANING if is_expected or (is_headed and view.prose < 500) else DOUBTFUL


def _neighbours(view: View, control: Control) -> list[Control]:
    """The controls of the same form. Some pages are one big form, and some have none."""
    return [
        it
        for it in view.controls
        if (it.frame, it.form) == (control.frame, control.form)
        and abs(it.offset - control.offset) < _SAME_FORM
        and it.type not in ("checkbox", "radio")
        and not _is_unrelated(it.about)
    ]


def _is_unrelated(words: str) -> bool:
    return says("login.search", words) or says("login.mailing", words)


def _is_password(control: Control) -> bool:
    if control.type == "password":
        return not (_NOT_A_LOGIN.search(control.about) or _is_code(control))
    is_revealed = control.type == "text" and says("login.password", control.clues.names)
    return "current-password" in control.autocomplete or (
        is_revealed and not says("login.username", control.clues.names) and not _is_code(control)
    )


def _passwords(view: View) -> Iterator[Finding]:
    passwords = [it for it in view.controls if _is_password(it)]
    for password in passwords[:8]:
        near = _neighbours(view, password)
        earlier = [it for it in near if it.order < password.order and it.takes_text]
        if earlier and _is_password(earlier[-1]):
            continue  # the repetition of the one before
        later = [it for it in near if it.order > password.order]
        repeats = [it for it in later[:1] if _is_password(it)]
        is_new = bool(repeats) or _is_new(view, password)
        names = [it for it in earlier if not _is_code(it)]
        named = [it for it in names[-3:] if _is_username(it)] or names
        parts: list[Part] = [("username", named[-1])] if named else []
        parts += [("new_password" if is_new else "password", it) for it in [password, *repeats]]
        parts += [("otp", it) for it in near if _is_code(it)]
        parts.sort(key=lambda part: part[1].order)
        belief = _prominence(view, password)
        # Of two forms on a page, the main one wins, and signing in wins over signing up.
        belief -= 0.02 * password.margin + 0.01 * is_new
        yield Finding("signup" if is_new else "password", belief, parts=parts)


def _is_new(view: View, password: Control) -> bool:
    """Sites also put `new-password` on sign-in forms, to keep browsers from filling them."""
    if "current-password" in password.autocomplete:
        return False
    if says("login.new_password", password.clues.label):
        return True
    after = (it for it in view.buttons if it.frame == password.frame and it.order > password.order)
    for button in [it for it in after if not it.link and it.form == password.form][:3]:
        if says("login.sign_in", button.words) or says("login.sign_up", button.words):
            return not says("login.sign_in", button.words)
    return "new-password" in password.autocomplete and not says("login.sign_in", view.headline)


def _is_username(control: Control) -> bool:
    declared = control.type == "email" or "username" in control.autocomplete
    return control.takes_text and (declared or says("login.username", control.about))


def _is_code(control: Control) -> bool:
    if not control.takes_text:
        return False
    if "one-time-code" in control.autocomplete:
        return control.type != "password" or not says("login.password", control.clues.label)
    return says("login.code", control.about) and not says("login.other_code", control.about)


def _codes(view: View) -> Iterator[Finding]:
    texts = [it for it in view.controls if it.takes_text]
    if any(map(_is_password, texts)):
        return
    codes = [it for it in texts if _is_code(it)]
    for is_box, run in groupby(texts, lambda it: it.max_length == 1 or it.width < 64):
        if is_box and 4 <= len(boxes := list(run)) <= 8 and _tells_of_a_code(view, codes):
            codes = boxes
    if not codes and 0 < len(texts) <= 2 and _tells_of_a_code(view, codes):
        codes = [it for it in texts if says("login.any_code", it.about)]
        codes = [it for it in codes if not says("login.other_code", it.about)]
    if not codes or any(it.type == "textarea" for it in _neighbours(view, codes[0])):
        return
    names = [it for it in _neighbours(view, codes[0]) if it not in codes and _is_username(it)]
    parts: list[Part] = [("username", it) for it in names[:1]]
    parts += [("otp", it) for it in codes]
    is_sure = _tells_of_a_code(view, []) and not view.is_reading and not codes[0].margin
    belief = _prominence(view, codes[0], needs_purpose=True)
    yield Finding("otp", max(belief, LIKELY) if is_sure else belief, parts=parts)


def _tells_of_a_code(view: View, codes: list[Control]) -> bool:
    return bool(codes) or says("login.code_sent", view.words)


def _first_steps(view: View) -> Iterator[Finding]:
    """A name alone, with the password to follow. A newsletter box looks much the same."""
    for control in [it for it in view.controls if it.takes_text][:12]:
        if not _is_username(control) or _is_unrelated(control.about):
            continue
        near = [it for it in _neighbours(view, control) if it.type != "select"]
        if any(it is not control for it in near):
            continue
        parts = with_submit(view, [("username", control)], "login.sign_in", "login.go_on")
        button = parts[-1][1].words if isinstance(parts[-1][1], Button) else ""
        lead = fold(view.text[max(0, control.offset - 150) : control.offset])
        if _is_unrelated(button) or says("login.mailing", lead):
            continue
        signs = (
            "username" in control.autocomplete,
            says("login.sign_in", _purpose(view)),
            says("login.sign_in", button) or says("login.sign_in", control.clues.names),
            says("login.go_on", button) and (says("login.sign_in", lead) or bool(_offers(view))),
        )
        if any(signs) and (view.is_bare or not control.margin):
            belief = _prominence(view, control, needs_purpose=True)
            belief = min(belief, LIKELY if sum(signs) > 1 else LEANING + 0.01)
            yield Finding("username", belief - 0.005, parts=parts[:1])


def _offers(view: View) -> list[tuple[str, Button]]:
    """Buttons such as "Continue with Google"."""
    found = []
    for button in view.buttons:
        is_offer = says("login.through", button.words) or _is_oauth(button.href)
        if (
            is_offer
            and len(button.words) < 45
            and (name := brand("sign_in_providers", button.text))
        ):
            found.append((name, button))
    return found


def _consent(view: View) -> Iterator[Finding]:
    if view.is_reading and not _is_oauth(view.url):
        return
    buttons = [it for it in view.buttons if not it.link and not it.margin]
    if any(says("login.allow", it.words) for it in buttons) and says("login.grant", view.words):
        if _is_oauth(view.url):
            yield Finding("oauth", CERTAIN)
        elif view.is_bare and not says("gate.cookies", view.words):
            yield Finding("oauth", LEANING)
