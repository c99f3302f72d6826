"""A function's parameters and result, as JSON."""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, get_type_hints

from yourcall.client.codec import Changed, Codec
from yourcall.model.errors import Invalid
from yourcall.model.values import Json

_Parameter = inspect.Parameter


class Signature:
    """Annotations are read at the first call, by when the names in them exist."""

    def __init__(self, function: Callable[..., Any], namespace: dict[str, Any]) -> None:
        self._function, self._namespace = function, namespace
        self._signature = inspect.signature(function)
        self.names = list(self._signature.parameters)
        self.receiver = self.names[0] if self.names[:1] in (["self"], ["cls"]) else None

    @cached_property
    def _codecs(self) -> dict[str, Codec]:
        codecs = {}
        for name, parameter in self._signature.parameters.items():
            if name != self.receiver:
                kind: Any = self._resolve(parameter.annotation)
                if parameter.default is None and kind is not Any:
                    kind = kind | None
                if parameter.kind is _Parameter.VAR_POSITIONAL:
                    kind = list[kind] if kind is not Any else kind
                elif parameter.kind is _Parameter.VAR_KEYWORD:
                    kind = dict[str, kind] if kind is not Any else kind
                codecs[name] = Codec(kind, f"`{name}` of {self._function.__name__}()")
        return codecs

    @cached_property
    def result(self) -> Codec:
        annotation = self._resolve(self._signature.return_annotation)
        return Codec(annotation, f"The result of {self._function.__name__}()")

    @cached_property
    def result_schema(self) -> Json | None:
        try:
            return self.result.schema("") or None
        except Invalid:
            return None

    @cached_property
    def _schema(self) -> Json:
        properties = {
            name: each.schema(f"/properties/{name}") for name, each in self._codecs.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def schema_for(self, arguments: Json) -> Json:
        """The JSON Schema that an edit must fit. A method's object cannot be edited."""
        if self.receiver is None:
            return self._schema
        fixed = {self.receiver: {"const": arguments[self.receiver]}}
        return self._schema | {"properties": fixed | self._schema["properties"]}

    def propose(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Json, Any]:
        """The arguments as JSON, with defaults bound, and the object of a method."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = bound.arguments
        arguments = {name: codec.accept(given[name]) for name, codec in self._codecs.items()}
        if self.receiver is None:
            return arguments, None
        return {self.receiver: shown(given[self.receiver])} | arguments, given[self.receiver]

    def bind(self, arguments: Json, receiver: Any, unchecked: set[str]) -> inspect.BoundArguments:
        """Values decoded from the JSON. Raises `Changed` if validators alter `unchecked` ones."""
        values, changed = {}, {}
        if self.receiver is not None:
            values[self.receiver] = receiver
            if shown(receiver) != arguments[self.receiver]:
                raise Invalid(
                    f"`{self.receiver}` of {self._function.__name__}() is no longer what was "
                    "proposed, so the action did not run. Call it again."
                )
        for name, codec in self._codecs.items():
            if name not in arguments:
                raise Invalid(f"{codec.what} was added after the call began. Raise `version`.")
            try:
                values[name] = codec.load(arguments[name], validated=name not in unchecked)
            except Changed as change:
                changed[name] = change.json
        if changed:
            raise Changed(arguments | changed)
        return inspect.BoundArguments(self._signature, values)

    def _resolve(self, annotation: Any) -> Any:
        if annotation is _Parameter.empty:
            return Any
        module = sys.modules.get(self._function.__module__)
        holder = SimpleNamespace(__annotations__={"it": annotation})
        try:
            scope = vars(module) if module else {}
            return get_type_hints(holder, scope, self._namespace, include_extras=True)["it"]
        except NameError as error:
            raise Invalid(f"An annotation of {self._function.__name__}(): {error}.") from None


def shown(receiver: Any) -> Any:
    """How a method's object is shown to people, and told apart from others."""
    if isinstance(receiver, type):
        return receiver.__qualname__
    kind: type = type(receiver)
    if declared := getattr(receiver, "__yourcall__", None):
        return Codec(Any, f"{kind.__name__}.__yourcall__()").dump(declared())
    if dataclasses.is_dataclass(receiver) or hasattr(kind, "__pydantic_core_schema__"):
        return _codec_of(kind).dump(receiver)
    raise Invalid(
        f"A person cannot be shown which {kind.__name__} this is. Make it a dataclass or a "
        "Pydantic model, or give it a `__yourcall__(self)` that returns JSON, such as its name."
    )


@cache
def _codec_of(kind: type) -> Codec:
    return Codec(kind, f"`self` (or give {kind.__name__} a `__yourcall__` method)")
