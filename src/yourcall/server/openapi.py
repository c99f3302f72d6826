"""The OpenAPI description, made from the table of commands."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from yourcall import __version__
from yourcall.model.commands import Command
from yourcall.model.errors import YourCallError
from yourcall.model.request_types import AnyDetails
from yourcall.model.values import Json
from yourcall.server.rest import PREFIX, takes_key
from yourcall.server.streams import StreamQuery

_WHO = {
    "anyone": "any caller",
    "agent": "agents",
    "person": "people",
    "admin": "admins",
    "visitor": "anyone, without a token",
}
_PROBLEM = {
    "description": "Problem details (RFC 9457).",
    "content": {
        "application/problem+json": {
            "schema": {
                "type": "object",
                "required": ["type", "title", "status", "code", "detail"],
                "properties": {"code": {"type": "string"}, "detail": {"type": "string"}},
            }
        }
    },
}


def _events() -> None:
    """Follow events as server-sent events. `/ws` takes the same query."""


def describe(commands: Iterable[Command]) -> Json:
    table = [
        *commands,
        Command("events", "GET", "/events", "anyone", "task", 200, _events, StreamQuery, str),
    ]
    types = [kind for command in table for kind in (command.body, _success(command.reply))]
    (*schemas, details), components = msgspec.json.schema_components(
        [*types, AnyDetails], ref_template="#/components/schemas/{name}"
    )
    components["RequestView"] |= details  # the fields of its type stand beside the common ones
    paths: dict[str, Json] = defaultdict(dict)
    for command, body, reply in zip(table, schemas[::2], schemas[1::2], strict=True):
        if "$ref" in body:
            body = components[body["$ref"].rpartition("/")[2]]
        paths[PREFIX + command.path][command.method.lower()] = _operation(command, body, reply)
    stream = paths[f"{PREFIX}/events"]["get"]["responses"]["200"]["content"]
    stream["text/event-stream"] = stream.pop("application/json")
    return {
        "openapi": "3.1.0",
        "info": {"title": "yourcall", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _success(reply: Any) -> Any:
    if get_origin(reply) not in (Union, UnionType):
        return reply
    return reduce(or_, (kind for kind in get_args(reply) if kind is not YourCallError))


def _operation(command: Command, body: Json, reply: Json) -> Json:
    in_path = re.findall(r"{(\w+)}", command.path)
    fields = dict(body.get("properties", {}))
    required = [name for name in body.get("required", ()) if name not in in_path]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name)}
        for name in in_path
    ]
    if takes_key(command):
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}})
    success = {"description": "Done.", "content": {"application/json": {"schema": reply}}}
    operation: Json = {
        "operationId": command.name,
        "summary": " ".join((command.run.__doc__ or "").split()),
        "description": f"For {_WHO[command.who]}.",
        "tags": [command.path.split("/")[1]],
        "parameters": parameters,
        "responses": {str(command.status): success, "4XX": _PROBLEM, "503": _PROBLEM},
    }
    if command.who == "visitor":
        operation["security"] = []
    if command.method in ("GET", "DELETE"):
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in fields.items()
        ]
    else:
        schema = body | {"properties": fields, "required": required} if in_path else body
        content = {"application/json": {"schema": schema}}
        operation["requestBody"] = {
            "required": bool(required or "anyOf" in body),
            "content": content,
        }
    return operation
