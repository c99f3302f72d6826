"""One question to a model, answered in text or as a Pydantic model."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_ai.messages import ModelMessage, ModelRequest, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from yourcall.llm.turns import OnText, Purpose, turn

M = TypeVar("M", bound=BaseModel)


async def write(
    model: Model,
    prompt: str,
    *,
    key: str,
    purpose: Purpose,
    instructions: str | None = None,
    max_tokens: int | None = None,
    on_text: OnText | None = None,
) -> str:
    asked = [ModelRequest([UserPromptPart(prompt)], instructions=instructions)]
    settings = ModelSettings(max_tokens=max_tokens) if max_tokens else None
    taken = await turn(model, asked, key=key, purpose=purpose, settings=settings, on_text=on_text)
    return taken.said.text or ""


async def fill_in(
    model: Model,
    prompt: str,
    form: type[M],
    *,
    key: str,
    purpose: Purpose,
    instructions: str | None = None,
) -> M | None:
    """None if the model fails twice to fit the form."""
    is_native = model.profile.get("supports_json_schema_output", False)
    parameters = ModelRequestParameters(
        output_mode="native" if is_native else "prompted",
        output_object=OutputObjectDefinition(form.model_json_schema(), form.__name__),
    )
    messages: list[ModelMessage] = []
    for attempt in ("first", "second"):
        messages.append(ModelRequest([UserPromptPart(prompt)], instructions=instructions))
        taken = await turn(
            model, messages, key=f"{key}/{attempt}", purpose=purpose, parameters=parameters
        )
        text = taken.said.text or ""
        try:  # without a fence or a remark around it
            return form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError as error:
            messages.append(taken.said)
            prompt = f"That does not fit. Reply with the JSON object alone.\n{error}"
    return None
