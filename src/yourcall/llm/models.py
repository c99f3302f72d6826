"""Which model a name means."""

import os

from yourcall.model.errors import Invalid

try:
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import Model as Model
    from pydantic_ai.models import infer_model
except ImportError:
    raise Invalid('Models need an extra: pip install "yourcall[models]"') from None


def resolve(model: Model | str | None = None) -> Model:
    """A name is Pydantic AI's, such as `openai:gpt-5`. The default is YOURCALL_MODEL.

    With YOURCALL_MODEL_URL, it is a name at that OpenAI-compatible endpoint, which is sent
    YOURCALL_MODEL_KEY and never another provider's key.
    """
    if isinstance(model, Model):
        return model
    if not (name := model or os.environ.get("YOURCALL_MODEL", "").strip()):
        raise Invalid("No model is set. Pass --model, or set YOURCALL_MODEL.")
    try:
        if url := os.environ.get("YOURCALL_MODEL_URL", "").strip():
            from pydantic_ai.models.openai import OpenAIChatModel
            from pydantic_ai.providers.openai import OpenAIProvider

            key = os.environ.get("YOURCALL_MODEL_KEY", "").strip() or "none"
            return OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key=key))
        return infer_model(name)
    except (UserError, ImportError) as error:
        raise Invalid(f"The model {name!r} cannot be used: {error}") from None
