"""Writes JSON: as lines, and in the normal forms that values are compared and hashed in.

The bytes are those of the standard library, because they are hashed and stored. `quick_json` is tried first.
"""

import json
import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import orjson

from viewer.files.quick_json import (
    PLAIN_TYPES,
    Ordinary,
    are_ordinary,
    canonical_quickly,
    dump_quickly,
    lost_a_number,
    may_hold_whole_float,
    needs_no_escapes,
    ordinary_canonical,
    standard_sorted,
)

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def dump_line(value: Any) -> bytes:
    """Compact UTF-8 with no line end. A lone surrogate is written as its JSON escape."""
    return dump_quickly(value) or _compact(value).encode("utf-8", "backslashreplace")


def dump_pretty(value: Any) -> bytes:
    text = dump_quickly(value, orjson.OPT_INDENT_2)
    return (text or json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "backslashreplace")) + b"\n"


def canonical(value: Any) -> bytes:
    """The normal form for comparing: keys sorted, no spaces, ASCII, and 1.0 written as 1."""
    if text := canonical_quickly(value):
        return text
    normal = normal_numbers(value)
    return canonical_quickly(normal) or standard_sorted(normal).encode()


def canonical_writer(values: list[Any]) -> Callable[[Any], bytes] | None:
    """A quicker `canonical` for these values, if they are ordinary. It raises TypeError for one that orjson refuses."""
    return _WRITERS.get(are_ordinary(values))


_WRITERS: dict[Ordinary, Callable[[Any], bytes]] = {
    Ordinary.YES: ordinary_canonical,
    Ordinary.WITH_WHOLE_FLOATS: lambda value: ordinary_canonical(normal_numbers(value)),
}


def comparable(value: Any) -> bytes:
    """Equal exactly when `canonical` is, and quicker. The bytes may change, so they are never stored."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
        if type(value) is dict and PLAIN_TYPES.issuperset(map(type, value.values())):
            return text
        if may_hold_whole_float(text):
            text = orjson.dumps(normal_numbers(value), option=orjson.OPT_SORT_KEYS)
    except TypeError:
        # A lone surrogate, or an integer past 64 bits.
        return canonical(value)
    return canonical(value) if lost_a_number(text, value) else text


def comparable_each(values: list[Any]) -> Iterator[bytes]:
    """One at a time, because orjson is several times slower while what it wrote before is held."""
    if not {dict}.issuperset(map(type, values)):
        return map(comparable, values)
    is_flat = PLAIN_TYPES.issuperset(map(type, chain.from_iterable(map(dict.values, values))))
    return map(_flat_comparable if is_flat else comparable, values)


def _flat_comparable(value: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        return canonical(value)


def normal_numbers(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        normal = dict(value)
        for key, item in value.items():
            if type(item) not in PLAIN_TYPES:
                normal[key] = normal_numbers(item)
        return normal
    if isinstance(value, list | tuple):
        return [item if type(item) in PLAIN_TYPES else normal_numbers(item) for item in value]
    return value


def is_finite(value: Any) -> bool:
    """Whether it holds neither NaN nor an infinity."""
    try:
        return bool(dump_quickly(value) or json.dumps(value, allow_nan=False))
    except ValueError:
        return False


def dump_strict(value: Any) -> str:
    """JSON that every parser accepts: ASCII, with NaN and the infinities as strings."""
    if (text := dump_quickly(value, orjson.OPT_INDENT_2)) and needs_no_escapes(text):
        return text.decode()
    return json.dumps(_finite(value), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
