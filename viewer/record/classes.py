"""What JSON leaves out of a value that still tells it from another: `Approve(40)` and `Deny(40)` have one form."""

import dataclasses
from collections.abc import Iterator
from enum import Enum
from hashlib import sha256
from typing import Any

from viewer.record.arguments import has_text_keys, is_data_class, state_of
from viewer.record.values import SCALARS, encode

# Of a field that pydantic writes as asterisks.
MASKED = "(masked)"
_CONTAINERS = (dict, list, tuple, set, frozenset)


def classes_in(value: Any) -> list[str]:
    """The names of its classes, without their modules, since a script's is `__main__` only when it is run directly."""
    containers: list[str] = []
    classes = list(_classes(value, set(), containers))
    if names := sorted(set(containers) - {""}):
        # A digest of where they are, since a table of rows has thousands.
        classes.append(f"{', '.join(names)} (layout {sha256(encode(containers).encode()).hexdigest()[:8]})")
    return classes


def _classes(value: Any, seen: set[int], containers: list[str]) -> Iterator[str]:
    kind = type(value)
    if isinstance(value, Enum):
        yield f"{kind.__name__}.{value.name}"
    elif kind.__module__ == "numpy" and hasattr(value, "dtype"):
        yield f"{value.dtype.kind if value.dtype.kind in 'SU' else value.dtype}{'' if value.size else value.shape}"
    elif hasattr(kind, "get_secret_value"):
        yield MASKED
    elif kind not in SCALARS and id(value) not in seen:
        seen.add(id(value))
        if is_data_class(kind) or hasattr(kind, "_fields"):
            yield kind.__name__
            yield from _excluded(value)
        elif isinstance(value, _CONTAINERS):
            containers.append(_container_name(value))
        for item in _items(value):
            if type(item) not in SCALARS:
                yield from _classes(item, seen, containers)
        seen.discard(id(value))


def _container_name(value: Any) -> str:
    """Empty for those that JSON has: a list, and a dict with text for keys."""
    name = type(value).__name__
    if isinstance(value, dict) and not has_text_keys(value):
        return f"{name} by {' or '.join(sorted({type(key).__name__ for key in value}))}"
    return "" if type(value) in (dict, list) else name


def _items(value: Any) -> Any:
    if isinstance(value, dict):
        # The order of keys is no difference.
        return [value[key] for key in sorted(value, key=str) if type(value[key]) not in SCALARS]
    if isinstance(value, list | tuple):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [state_of(value).get(field.name) for field in dataclasses.fields(value)]
    fields = getattr(type(value), "model_fields", {}) if is_data_class(type(value)) else {}
    return [vars(value).get(name) for name, field in fields.items() if not field.exclude]


def _excluded(value: Any) -> Iterator[str]:
    """A pydantic model's fields that it does not write, as digests."""
    for name, field in getattr(type(value), "model_fields", {}).items():
        if field.exclude:
            yield f"{name}={sha256(encode(vars(value).get(name)).encode('utf-8', 'backslashreplace')).hexdigest()}"
