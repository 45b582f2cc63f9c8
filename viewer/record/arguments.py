"""Notices what a call changes in its arguments, so that a replay can make the same changes without the call."""

import dataclasses
import sys
from operator import is_
from subprocess import CompletedProcess
from types import MemberDescriptorType
from typing import Any

from viewer.record.values import SCALARS, Json, encode

Path = list[str | int]
_TEXT = frozenset({str})


def is_data_class(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "model_dump")


def has_text_keys(value: dict[Any, Any]) -> bool:
    return _TEXT.issuperset(map(type, value))


def is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray


def state_of(value: Any) -> Json:
    """Its attributes, slots included, without running any of its code."""
    state: Any = object.__getstate__(value)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})


def set_state(value: Any, state: Json) -> None:
    for name, item in state.items():
        slot = next((vars(kind)[name] for kind in type(value).__mro__ if name in vars(kind)), None)
        if isinstance(slot, MemberDescriptorType):
            slot.__set__(value, item)
        else:
            vars(value)[name] = item


def _contents(value: Any) -> Any:
    """A shallow copy, or None for what holds nothing that a call could change."""
    kind = type(value)
    if isinstance(value, dict):
        return dict(value) if kind is dict else dict(value) | {(name,): item for name, item in _own(value).items()}
    if isinstance(value, list | tuple | set):
        return list(value) if kind is list else [*value, *_own(value).values()]
    if is_data_class(kind) or kind is CompletedProcess:
        return state_of(value)
    if is_array(value) and not value.dtype.hasobject:
        return bytes(str(value.shape), "ascii") + value.tobytes()
    # Such as a tensor, which is recorded by its items. A change to it cannot be made again, but must be noticed.
    return encode(value).encode("utf-8", "backslashreplace") if hasattr(kind, "tolist") else None


def _own(container: Any) -> Json:
    """The attributes of a subclass."""
    return getattr(container, "__dict__", {})


def _are_same(before: Any, after: Any) -> bool:
    if type(before) is dict:
        return list(before) == list(after) and all(map(is_, before.values(), after.values()))
    return len(before) == len(after) and all(map(is_, before, after)) if type(before) is list else before == after


class Arguments:
    """Every container among a call's arguments, as it was before the call."""

    def __init__(self, bound: Json) -> None:
        # By id: the container, what it held, and the id and key that it was first reached by.
        self.found: dict[int, tuple[Any, Any, int | None, Any]] = {}
        # Whether any is of a class, or has keys of one, that JSON does not have.
        self.has_objects = False
        pending: list[tuple[int | None, Any]] = [(None, bound)]
        for holder, held in pending:
            for key, item in held.items() if type(held) is dict else enumerate(held):
                if (kind := type(item)) in SCALARS:
                    continue
                self.has_objects |= kind is not list and not (kind is dict and has_text_keys(item))
                if id(item) not in self.found and (inner := _contents(item)) is not None:
                    self.found[id(item)] = item, inner, holder, key
                    if type(inner) is not bytes and not isinstance(item, set):
                        pending.append((id(item), inner))

    def path_of(self, value: Any) -> Path:
        path: Path = []
        number: int | None = id(value)
        while number is not None:
            _, _, number, key = self.found[number]
            path.insert(0, key if type(key) in (str, int) else encode(key))
        return path

    def at(self, path: Path) -> Any:
        for value, *_ in self.found.values():
            if self.path_of(value) == path:
                return value
        raise LookupError(f"the call has no argument at {encode(path)}")

    def changed(self) -> list[Any]:
        return [value for value, before, _, _ in self.found.values() if not _are_same(before, _contents(value))]


def take_contents(value: Any, source: Any) -> None:
    """Changes `value` in place."""
    if is_array(value):
        if value.shape != source.shape:
            raise ValueError("the call gave an array another shape")
        value[...] = source
        return
    if isinstance(value, list):
        value[:] = source
    elif isinstance(value, dict | set):
        value.clear()
        value.update(source)
    _own(value).clear()
    set_state(value, state_of(source))
