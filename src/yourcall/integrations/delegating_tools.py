"""Recognises a tool that only hands work to another agent, and so is as harmless as one that reads.

Taking a tool for one removes caution. So it is one only if its source shows that it runs an agent,
and that everything else it calls changes nothing that outlasts the call. The functions that it
calls, and its decorators, are read in the same way.
"""

import ast
import asyncio
import builtins
import inspect
import json
import logging
import textwrap
import time
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from yourcall.integrations import nesting

_INERT = (
    *(bool, dict, float, int, list, set, str, tuple),
    *(abs, all, any, enumerate, isinstance, len, max, min, print, range, repr, round),
    *(sorted, sum, zip),
    *(json.dumps, json.loads),
    *(logging.debug, logging.info, logging.warning, logging.error, logging.exception),
    *(time.monotonic, time.perf_counter, time.sleep, time.time, asyncio.sleep, asyncio.timeout),
    *(Exception, RuntimeError, TimeoutError, TypeError, ValueError),
)
_INERT_OBJECTS = (str, logging.Logger)
_READING_METHODS = {"copy", "count", "get", "index", "items", "keys", "values"}
_MESSAGE_MODULES = ("langchain_core.messages", "pydantic_ai.usage", "langgraph.types")
_TEXT_METHODS = {"format", "join", "lower", "split", "splitlines", "strip", "upper"}
_TENACITY_CALLBACKS = ("before", "after", "before_sleep", "retry_error_callback")
_OTHER_WAYS_TO_ACT = (ast.Attribute, ast.Subscript)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_DEPTH = 8
_UNKNOWN = object()


class _MayActError(Exception):
    """Something in the source cannot be shown to be harmless."""


class _Source(NamedTuple):
    calls: list[ast.Call]
    rebound: set[str]  # the names that may not keep the value that they came with


class _Arguments(NamedTuple):
    """What is known of a call's arguments. If not `is_whole`, there may be more."""

    positional: tuple[Any, ...]
    named: dict[str, Any]
    is_whole: bool = False

    def after(self, positional: tuple[Any, ...], /, **named: Any) -> "_Arguments":
        certain = named if self.is_whole else dict.fromkeys(named, _UNKNOWN)
        return _Arguments((*positional, *self.positional), certain | self.named, self.is_whole)


def only_delegates(function: Any, **known: Any) -> bool:
    """`known` has values of its parameters, such as a context that holds the inner agent."""
    nesting.load_adapters()
    try:
        return _runs_an_agent(function, _Arguments((), known), _MAX_DEPTH)
    except _MayActError:
        return False


def _runs_an_agent(function: Any, given: _Arguments, depth: int) -> bool:
    """Raises `_MayActError` if it may do anything else that lasts."""
    function, given = _unwrapped(function, given)
    if not depth or type(function) is not FunctionType:
        raise _MayActError
    if (source := _source(function.__code__)) is None:
        raise _MayActError
    names = _names(function, given) | dict.fromkeys(source.rebound, _UNKNOWN)
    runs = False
    for call in source.calls:
        callee = _resolve(call.func, names)
        if any(is_one(callee) for is_one in nesting.AGENT_CALLS):
            runs = True
        elif not _is_inert(call, callee):
            runs |= _runs_an_agent(callee, _arguments(call, names), depth - 1)
    return runs


def _unwrapped(callee: Any, given: _Arguments) -> tuple[Any, _Arguments]:
    """The plain function that calling it comes down to, and what that is given."""
    if type(callee) is partial:
        return _unwrapped(callee.func, given.after(callee.args, **callee.keywords))
    if inspect.ismethod(callee):
        return _unwrapped(callee.__func__, given.after((callee.__self__,)))
    if type(callee) is FunctionType:
        return (
            _unwrapped(vars(callee)["__wrapped__"], given)
            if _passes_on(callee)
            else (callee, given)
        )
    if type(call := inspect.getattr_static(type(callee), "__call__", None)) is FunctionType:
        return _unwrapped(call, given.after((callee,)))
    return callee, given


def _passes_on(wrapper: FunctionType) -> bool:
    """A library's decorator that only traces or retries, and is too involved to be read."""
    module = str(wrapper.__globals__.get("__name__"))
    if "__wrapped__" not in vars(wrapper):
        return False
    if module.partition(".")[0] != "tenacity":
        return module == "langsmith.run_helpers"
    callbacks = (getattr(vars(wrapper).get("retry"), name, None) for name in _TENACITY_CALLBACKS)
    return all(str(getattr(it, "__module__", "")).startswith("tenacity.") for it in callbacks if it)


@lru_cache(1024)
def _source(code: CodeType) -> _Source | None:
    """None if there is no source, or if it can act by other means than a call."""
    try:
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(code))).body
    except (OSError, TypeError, SyntaxError, ValueError):
        return None
    if not isinstance(definition, _FUNCTIONS) or code.co_name == "<lambda>":
        return None
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    parameters = {node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)}
    if any(_acts_without_a_call(node, parameters) for node in nodes):
        return None
    rebound = {name for node in nodes if (name := _name_bound_by(node))}
    return _Source([node for node in nodes if isinstance(node, ast.Call)], rebound)


def _acts_without_a_call(node: ast.AST, parameters: set[str]) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal() | ast.keyword(arg="file"):  # the last is of `print`
            return True
        case ast.Await(value=value) | ast.withitem(context_expr=value):
            return not isinstance(value, ast.Call)
        case ast.AugAssign(target=ast.Name(id=name), value=value):  # it may be the caller's list
            return name in parameters and not isinstance(value, ast.Constant | ast.JoinedStr)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return bool(node.decorator_list)
    return isinstance(node, _OTHER_WAYS_TO_ACT) and not isinstance(node.ctx, ast.Load)


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None)  # a function, a class, a caught error or a pattern


def _names(function: FunctionType, given: _Arguments) -> dict[str, Any]:
    code = function.__code__
    local = dict.fromkeys((*code.co_varnames, *code.co_cellvars, *code.co_freevars), _UNKNOWN)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not yet assigned
            local[name] = cell.cell_contents
    # A decorator may have given its wrapper the signature of the function within.
    bare = FunctionType(code, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    with suppress(TypeError):
        bound = inspect.signature(bare).bind_partial(*given.positional, **given.named)
        if given.is_whole:
            bound.apply_defaults()
        local |= bound.arguments
    return {**vars(builtins), **function.__globals__, **local}


def _arguments(call: ast.Call, names: dict[str, Any]) -> _Arguments:
    """Of `*args`, only the start may be known, and so nothing is of what follows it."""
    positional: list[Any] = []
    named: dict[str, Any] = {}
    is_whole = True
    for node in call.args:
        if isinstance(node, ast.Starred):
            positional += values if type(values := _resolve(node.value, names)) is tuple else ()
            is_whole = False
            break
        positional.append(_resolve(node, names))
    for keyword in call.keywords:
        value = _resolve(keyword.value, names)
        if keyword.arg:
            named[keyword.arg] = value
        else:
            named |= value if type(value) is dict else {}
            is_whole = False
    return _Arguments(tuple(positional), named, is_whole)


def _resolve(node: ast.expr, names: dict[str, Any]) -> Any:
    """What an expression such as `deps.agent.run` is, found without running a property."""
    if isinstance(node, ast.Name):
        return names.get(node.id, _UNKNOWN)
    if not isinstance(node, ast.Attribute) or (owner := _resolve(node.value, names)) is _UNKNOWN:
        return _UNKNOWN
    if isinstance(inspect.getattr_static(owner, node.attr, None), property):
        return _UNKNOWN
    return getattr(owner, node.attr, _UNKNOWN)


def _is_inert(call: ast.Call, callee: Any) -> bool:
    if callee is _UNKNOWN:
        return isinstance(call.func, ast.Attribute) and call.func.attr in _TEXT_METHODS
    if hasattr(callee, "yourcall_action"):  # it is gated and replayed by itself
        return True
    if isinstance(callee, type) and callee.__module__.startswith(_MESSAGE_MODULES):
        return True
    if callee is asyncio.gather or callee is asyncio.run or callee is asyncio.wait_for:
        awaited = call.args if callee is asyncio.gather else call.args[:1]
        return bool(awaited) and all(map(_is_made_by_calls, awaited))
    owner = getattr(callee, "__self__", None)
    if type(owner) in (list, dict, set):  # which outlasts the call, or it would be unknown
        return callee.__name__ in _READING_METHODS
    return any(callee is each for each in _INERT) or type(owner) in _INERT_OBJECTS


def _is_made_by_calls(node: ast.expr) -> bool:
    """Those are judged in their turn, whereas awaiting anything else could do anything."""
    match node:
        case ast.Starred(value=ast.ListComp(elt=each) | ast.GeneratorExp(elt=each)):
            return isinstance(each, ast.Call)
    return isinstance(node, ast.Call)
