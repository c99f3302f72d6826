"""The tool by which a framework's model asks a person."""

import msgspec

from yourcall.client.adapters import Scope, Wire, file_and_wait
from yourcall.integrations import model_messages
from yourcall.model.errors import YourCallError

NAME = "ask_person"
DESCRIPTION = (
    "Ask a person a question, and wait for the answer. Use it only for what you cannot find out or "
    "decide yourself. Give `options` if the answer is one of a few."
)


async def ask_person(scope: Scope, wire: Wire, question: str, options: list[str] | None) -> str:
    payload = {"type": "clarification", "question": question, "options": options}
    try:
        request = await file_and_wait(scope, wire, payload | {"allow_other": True})
    except YourCallError as error:
        return f"There is no answer ({error.code}). {error}"
    return model_messages.answer(msgspec.to_builtins(request))
