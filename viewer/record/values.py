"""Python values to JSON and back. Nothing that a record names is ever imported or called."""

import base64
import dataclasses
import json
import typing
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from subprocess import CompletedProcess
from typing import Any
from uuid import UUID

Json = dict[str, Any]

# Stands for a value that has no JSON form. Its repr is left out: that can hold secrets, and changes between runs.
UNKEPT = "$py.object"
# The field of an event that holds what only a replay needs. Comparisons leave it out.
REPLAY = "replay"
SCALARS = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 100
_LONGEST_INTEGER_BITS = 14_000
# Prefixed, because other formats already use `$date` and the like.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "$py.bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "$py.datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "$py.date": (date, date.isoformat, date.fromisoformat),
    "$py.seconds": (timedelta, timedelta.total_seconds, lambda seconds: timedelta(seconds=seconds)),
    "$py.decimal": (Decimal, str, Decimal),
    "$py.uuid": (UUID, str, UUID),
    "$py.path": (PurePath, str, Path),
    "$py.process": (
        CompletedProcess,
        lambda done: {name: getattr(done, name) for name in ("args", "returncode", "stdout", "stderr")},
        lambda fields: CompletedProcess(**restore(fields)),
    ),
}


def _convert(value: Any) -> Any:
    for tag, (kind, write, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=_encode)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        with suppress(Exception):
            if hasattr(type(value), "model_dump"):
                return value.model_dump(mode="json", by_alias=True)
            if hasattr(type(value), "tolist"):
                return value.tolist()
    return _unkept(value)


def _unkept(value: Any) -> Json:
    return {UNKEPT: type(value).__qualname__}


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False, default=_convert).encode


def encode(value: Any) -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError):
        return _encode(plain(value))


def plain(value: Any, around: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's types alone."""
    if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
        return _unkept(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in around or len(around) > _DEEPEST:
        return _unkept(value)
    around = (*around, id(value))
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else _encode(plain(key)): plain(item, around) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain(item, around) for item in value]
    return plain(_convert(value), around)


def restore(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(restore, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (tag := next(iter(value))) in _TAGS:
        with suppress(ArithmeticError, AttributeError, TypeError, ValueError):
            return _TAGS[tag][2](value[tag])
    return {key: restore(item) for key, item in value.items()}


def restorer(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """For a run recorded without types: rebuilds what JSON flattened from the function's own return annotation."""
    adapters: list[Any] = []

    def rebuild(recorded: Any) -> Any:
        value = restore(recorded)
        # Annotations are not binding, so one that cannot be resolved or does not fit leaves the value as it is.
        with suppress(Exception):
            if not adapters:
                adapters.append(None)
                wanted = typing.get_type_hints(function)["return"]
                from pydantic import TypeAdapter

                adapters[0] = TypeAdapter(wanted)
            rebuilt = adapters[0].validate_python(value)
            if isinstance(value, dict | list) or isinstance(rebuilt, Enum):
                is_container = type(rebuilt) in (dict, list)
                return value if is_container and encode(rebuilt) != encode(value) else rebuilt
        return value

    return rebuild


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def time_of(event: Json) -> float:
    try:
        return datetime.fromisoformat(event["time"]).timestamp()
    except (LookupError, TypeError, ValueError):
        return 0.0


def read_from(event: Json) -> int | None:
    """The id of the model call that an event was read from when the run was sealed, if it was."""
    kept = event.get(REPLAY)
    return kept.get("from_call") if isinstance(kept, dict) else None


def holds(value: Any, key: str) -> bool:
    """Whether a JSON value has an object with this key, at any depth."""
    return f'"{key}":' in encode(value)
