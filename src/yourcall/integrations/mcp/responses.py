"""The proxy's responses to `tools/call`: the server's own, a stored one, or our words."""

from contextlib import suppress
from typing import Any

from yourcall.integrations import model_messages
from yourcall.integrations.gating import Outcome
from yourcall.model.values import Json

# Where servers put a tool's plain text, when they must give it as an object.
_TEXT_FIELDS = ("yourcall", "result", "content", "text", "message", "output")
_DONE = "DONE. This is no failure, so do not retry it. Only the tool's own result is missing."


def of(outcome: Outcome[Json], output_schema: Json | None) -> Json:
    stored = outcome.stored
    if outcome.ran or (isinstance(stored, dict) and isinstance(stored.get("content"), list)):
        response = outcome.ran[0] if outcome.ran else {"result": stored}
        add_note(response.get("result", {}), outcome.note)
        return response
    text = model_messages.spell(outcome.beside(stored))
    return said(text) if outcome.error else _done(text, stored, output_schema)


def _done(text: str, stored: Any, output_schema: Json | None) -> Json:
    """For a call that has happened, and whose response is lost.

    A client refuses a success that does not fit the tool's output schema, and data that would fit
    is not ours to make up. So where no text fits, it has to be marked as an error.
    """
    response = said(text, is_error=False)
    if output_schema is None:
        return response
    given = [] if stored is None else [stored, {"result": stored}]
    for candidate in (*given, *({name: text} for name in _TEXT_FIELDS), {}):
        if isinstance(candidate, dict) and _fits(candidate, output_schema):
            response["result"]["structuredContent"] = candidate
            return response
    return said(f"{_DONE}\n{text}")


def _fits(value: Json, schema: Json) -> bool:
    from jsonschema.validators import validator_for  # slow to import, and seldom needed
    from referencing import Registry

    with suppress(Exception):  # the schema is another server's, and may be malformed
        return bool(validator_for(schema)(schema, registry=Registry()).is_valid(value))
    return False


def said(text: str, *, is_error: bool = True) -> Json:
    """Marked as an error, it need not fit the tool's output schema."""
    content = [{"type": "text", "text": text}]
    return {"result": {"content": content, "isError": is_error, "resultType": "complete"}}


def add_note(result: Json, note: str) -> None:
    if note and "content" in result:
        result["content"] = [*result["content"], {"type": "text", "text": note}]


def failure(response: Json) -> str | None:
    if "error" in response:
        return str(response["error"]["message"])
    if response["result"].get("isError"):
        return "\n".join(block.get("text", "") for block in response["result"].get("content", ()))
    return None
