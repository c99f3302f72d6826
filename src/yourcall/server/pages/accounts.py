"""Managing people, agents and their tokens."""

import re
from functools import partial

from starlette.responses import Response

from yourcall.access.tokens import token_id
from yourcall.model.accounts import ADMIN, fold
from yourcall.model.errors import Conflict, Forbidden, Invalid, NotFound
from yourcall.model.values import Json
from yourcall.server.pages.context import Visit, page, see_other
from yourcall.server.pages.extensions import Link

_OWN_TOKENS = "/settings/tokens"


def _roles(visit: Visit) -> list[str]:
    typed = (role.strip() for role in re.split("[,，、]", visit.form.get("roles", "")))
    return [*{fold(r): r for r in ([ADMIN] * (ADMIN in visit.form) + [*typed]) if r}.values()]


async def _listing(plural: str, visit: Visit, status: int = 200, **shown: object) -> Response:
    if not visit.caller.is_admin:
        raise Forbidden("Only an admin may do this.", why="admins_only")
    accounts = (await visit.call(f"list_{plural}"))[plural]
    shown = {"issued": None, "typed": {}} | shown
    return visit.render("accounts.html", status, plural=plural, accounts=accounts, **shown)


async def _add(plural: str, visit: Visit) -> Response:
    name = visit.form.get("name", "").strip()
    try:
        if not name:
            raise Invalid("A name cannot be blank.", why="blank_name")
        command = "add_person" if plural == "people" else "add_agent"
        added = await visit.call(command, name=name, roles=_roles(visit))
    except (Conflict, Invalid) as error:
        problem = visit.words.error(error)
        return await _listing(plural, visit, error.status, problem=problem, typed=visit.form)
    if plural == "agents":
        return await _listing(plural, visit, issued=_token_for(visit, name, added["token"]))
    # A person signs in by the link, and a token that nobody was shown should not stay valid.
    await visit.call("revoke_token", token_id=token_id(added["token"]))
    return await _listing(plural, visit, issued=await _link_for(visit, added["id"], name))


def _token_for(visit: Visit, name: str, token: str) -> Json:
    settings = f"YOURCALL_URL={visit.ledger.settings.public_url}\nYOURCALL_TOKEN={token}"
    return {"about": visit.words("accounts.token_for", name=name), "secret": settings}


async def _link_for(visit: Visit, account_id: str, name: str) -> Json:
    link = await visit.call("create_link", account_id=account_id)
    span = visit.words.span(link["expires_in_seconds"])
    return {"about": visit.words("accounts.link_for", name=name, span=span), "secret": link["url"]}


async def _account(visit: Visit) -> Json:
    """The one that the path names, or else the person's own."""
    where = visit.request.path_params
    if "account_id" not in where:
        return {**await visit.call("who_am_i"), "path": _OWN_TOKENS}
    plural = visit.request.url.path.split("/")[2]
    for account in (await visit.call(f"list_{plural}"))[plural]:
        if account["id"] == where["account_id"]:
            return {**account, "path": f"/settings/{plural}/{account['id']}"}
    raise NotFound("There is no such account.", why="no_page")


async def _show(visit: Visit, status: int = 200, **shown: object) -> Response:
    account = await _account(visit)
    return visit.render(
        "account.html",
        status,
        account=account,
        is_admin=ADMIN in map(fold, account["roles"]),
        roles=[role for role in account["roles"] if fold(role) != ADMIN],
        manages=account["path"] != _OWN_TOKENS,
        **await visit.call("list_tokens", account_id=account["id"]),
        **{"issued": None} | shown,
    )


async def _change(visit: Visit) -> Response:
    account, form = await _account(visit), visit.form
    of, name = {"account_id": account["id"]}, account["name"]
    try:
        match form.get("do"):
            case "token":
                label = form.get("label", "").strip() or visit.words("accounts.unnamed")
                issued = await visit.call("create_token", label=label, **of)
                return await _show(visit, issued=_token_for(visit, name, issued["token"]))
            case "link":
                return await _show(visit, issued=await _link_for(visit, account["id"], name))
            case "revoke":
                await visit.call("revoke_token", token_id=form.get("token_id", ""))
                return see_other(account["path"], "revoked")
            case "codes":
                await visit.call("reset_codes", **of)
                return see_other(account["path"], "codes_reset")
            case "roles":
                await visit.call("change_account", roles=_roles(visit), **of)
            case "disable" | "enable":
                await visit.call("change_account", disabled=form["do"] == "disable", **of)
            case _:
                raise Invalid("No choice was made.", why="no_such_choice")
    except (Conflict, Invalid) as error:
        return await _show(visit, error.status, problem=visit.words.error(error))
    return see_other(account["path"], "saved")


ROUTES = [page(f"GET {_OWN_TOKENS}", _show), page(f"POST {_OWN_TOKENS}", _change)]
for _plural in ("people", "agents"):
    ROUTES += [
        page(f"GET /settings/{_plural}", partial(_listing, _plural)),
        page(f"POST /settings/{_plural}", partial(_add, _plural)),
        page(f"GET /settings/{_plural}/{{account_id}}", _show),
        page(f"POST /settings/{_plural}/{{account_id}}", _change),
    ]
SETTINGS = [
    Link(_OWN_TOKENS, "accounts.own_tokens", 30),
    Link("/settings/people", "accounts.people", 80, admins_only=True),
    Link("/settings/agents", "accounts.agents", 81, admins_only=True),
]
