"""Exceptions to JSON and back. Only classes that the program has loaded are used, and none is initialised."""

import sys
from contextlib import suppress
from types import BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from viewer.record.arguments import set_state
from viewer.record.typed import class_name, loaded_class
from viewer.record.values import SCALARS, Json, error_text

# `obj` is whatever an attribute was missing from.
_NOT_ATTRIBUTES = ("obj", "__weakref__", "__dict__")


def error_fields(error: BaseException) -> Json:
    return {"error": error_text(error), "error_types": list(map(class_name, type(error).__mro__[:-2]))}


def attributes_of(error: BaseException) -> Json:
    """What the error holds beyond its message."""
    found: Json = {} if error.args == _usual_arguments(str(error)) else {"args": error.args}
    for kind in type(error).__mro__[:-2]:
        for name, slot in vars(kind).items():
            is_slot = isinstance(slot, MemberDescriptorType | GetSetDescriptorType) and name not in _NOT_ATTRIBUTES
            if is_slot and (value := getattr(error, name, None)) is not None:
                found[name] = value
    return found | vars(error)


def has_hidden_state(error: BaseException) -> bool:
    """Whether its class is native code, as pydantic's ValidationError is, with state that no attribute shows."""
    kinds = (kind for kind in type(error).__mro__ if kind.__module__.partition(".")[0] not in sys.stdlib_module_names)
    return any(isinstance(vars(kind).get("__new__"), BuiltinFunctionType) for kind in kinds)


def simple_attributes(error: BaseException) -> Json:
    """Those that JSON holds as they are, for an error that is given back only as well as it can be."""
    found = attributes_of(error)
    simple = {name: value for name, value in found.items() if type(value) in SCALARS}
    return simple | ({"args": found["args"]} if SCALARS.issuperset(map(type, found.get("args", [error]))) else {})


def _usual_arguments(message: str) -> tuple[str, ...]:
    return (message,) if message else ()


def rebuilt_error(event: Json, attributes: Json | None = None) -> BaseException:
    """Of its own class where that gives its message again; else of a subclass, which the same handlers catch."""
    name, _, message = str(event["error"]).partition(": ")
    state = {"args": _usual_arguments(message)} | (attributes or {})
    members = {"_is_rebuilt": True, "__str__": lambda _: message}
    for base in filter(None, (loaded_class(kind, BaseException) for kind in event.get("error_types", ()))):
        with suppress(Exception):
            if base.__name__ == name and str(error := _made(base, state)) == message:
                return error
        with suppress(Exception):
            return _made(type(name, (base,), members | {"__module__": base.__module__}), state)
    return RuntimeError(event["error"])


def _made(kind: Any, state: Json) -> BaseException:
    if hasattr(kind, "__del__"):
        raise TypeError("a finaliser would run")
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error: BaseException = built_in.__new__(kind)
    error.args = tuple(state["args"])
    set_state(error, {name: value for name, value in state.items() if name != "args"})
    return error
