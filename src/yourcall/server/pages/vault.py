"""A person's vault: their entries, standing consents and uses. No page ever holds a secret."""

import re

from starlette.responses import Response

from yourcall.model.errors import Invalid, YourCallError
from yourcall.model.values import Json
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.extensions import Link
from yourcall.story import vault as told

_HOME = "/settings/vault"
_FIELDS = {
    "login": ("username", "password", "totp"),
    "card": ("number", "expiry", "holder", "cvc", "postal_code"),
    "wallet": (),
    "state": (),
}
_RECENT_USES = 20


def _render(visit: Visit, template: str, error: YourCallError | None, **values: object) -> Response:
    status, problem = (error.status, visit.words.error(error)) if error else (200, None)
    return visit.render(template, status, problem=problem, told=told, typed=visit.form, **values)


def _cursor(visit: Visit) -> int | None:
    given = visit.request.query_params.get("cursor", "")
    return int(given) if re.fullmatch(r"[0-9]{1,15}", given) else None


async def _list(visit: Visit) -> Response:
    search = visit.request.query_params.get("search", "").replace("\0", "").strip()[:200]
    found = await visit.call("list_entries", search=search or None, cursor=_cursor(visit))
    consents = await visit.call("list_consents")
    uses = (await visit.call("list_uses", limit=_RECENT_USES))["uses"]
    return _render(visit, "vault.html", None, search=search, uses=uses, **found | consents)


def _described(visit: Visit, kind: str) -> Json:
    form = visit.form
    given = {name: form[name] for name in ("name", *_FIELDS[kind]) if form.get(name)}
    tags = [tag for tag in re.split("[,，]", form.get("tags", "")) if tag.strip()]
    return given | {"tags": tags, "expires": form.get("expires", "")}


def _kind(visit: Visit) -> str:
    asked = visit.request.query_params.get("kind", "")
    return asked if asked in ("card", "wallet") else "login"


async def _new(visit: Visit, error: YourCallError | None = None) -> Response:
    kind = _kind(visit)
    return _render(visit, "vault_new.html", error, kind=kind, fields=_FIELDS[kind])


async def _add(visit: Visit) -> Response:
    place = {name: visit.form.get(name) or None for name in ("site", "provider")}
    try:
        await visit.call("add_entry", kind=_kind(visit), **place | _described(visit, _kind(visit)))
    except YourCallError as error:
        return await _new(visit, error)
    return see_other(_HOME, "entry_saved")


async def _show(visit: Visit, error: YourCallError | None = None) -> Response:
    entry = await visit.call("get_entry", **visit.request.path_params)
    consents = (await visit.call("list_consents"))["consents"]
    agents = (await visit.call("list_agents"))["agents"]
    return _render(
        visit,
        "vault_entry.html",
        error,
        entry=entry,
        fields=_FIELDS[entry["kind"]],
        consents=[each for each in consents if each["entry_id"] == entry["id"]],
        agents=[(each["id"], each["name"]) for each in agents if not each["disabled"]],
        **await visit.call("list_uses", entry_id=entry["id"], cursor=_cursor(visit)),
    )


async def _change(visit: Visit) -> Response:
    entry, form = await visit.call("get_entry", **visit.request.path_params), visit.form
    try:
        if form.get("do") == "remove":
            await visit.call("remove_entry", entry_id=entry["id"])
            return see_other(_HOME, "entry_removed")
        if form.get("do") == "allow":
            days = form.get("days", "").strip()
            if not (re.fullmatch(r"[0-9]{1,3}", days) and 1 <= int(days) <= 366):
                raise Invalid("The days are out of range.", why="bad_days")
            await visit.call(
                "give_consent", entry_id=entry["id"], agent=form.get("agent"), days=int(days)
            )
            return see_other(f"{_HOME}/{entry['id']}", "consent_given")
        changes = _described(visit, entry["kind"])
        if changes["expires"] == (entry["expires_at"] or "")[:10]:
            del changes["expires"]  # so that a card's new expiry moves it
        await visit.call("change_entry", entry_id=entry["id"], **changes)
    except YourCallError as error:
        return await _show(visit, error)
    return see_other(f"{_HOME}/{entry['id']}", "entry_saved")


async def _revoke(visit: Visit) -> Response:
    await visit.call("revoke_consent", **visit.request.path_params)
    return see_other(_HOME, "consent_revoked")


async def _importing(visit: Visit) -> Response:
    error, report = None, None
    if visit.request.method == "POST":
        try:
            imported = await visit.call("import_entries", content=visit.form.get("content", ""))
            report = told.imported(visit.words, imported)
        except YourCallError as refusal:
            error = refusal
    return _render(visit, "vault_import.html", error, report=report)


SETTINGS = [Link(_HOME, "vault.title", order=40)]
ROUTES = [
    page(f"GET {_HOME}", _list),
    page(f"GET {_HOME}/new", _new),
    page(f"POST {_HOME}/new", _add),
    page(f"GET {_HOME}/import", _importing),
    page(f"POST {_HOME}/import", _importing),
    page(f"GET {_HOME}/{{entry_id}}", _show),
    page(f"POST {_HOME}/{{entry_id}}", _change),
    page(f"POST {_HOME}/consents/{{consent_id}}/revoke", _revoke),
]
