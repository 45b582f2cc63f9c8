"""Writes JSON: as lines, and in the normal forms that values are compared and hashed in.

The bytes are those of the standard library, because they are hashed and stored. orjson writes them wherever its own
are the same.
"""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_sorted = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_JSON_TYPES_ONLY = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_SUBCLASS
# Apart, because a pattern that starts with a literal is quicker to search for than a choice of two.
_POINT_ZERO = re.compile(rb"\.0(?=[],}]|$)")
_EXPONENT = re.compile(rb"\+(?<=\de\+)").search
# Where the standard library writes 1e-05 and 1e-07, orjson writes 0.00001 and 1e-7.
_SMALL_IN_FULL = re.compile(rb"\.0000(?<!\d\d\.0000)").search
_SHORT_EXPONENT = re.compile(rb"-(?<=\de-)\d(?:[],}\n]|$)").search
_FROM_WIDE_CHARACTER = re.compile(r'[^\0-~][^"\\]*')
_PLAIN = frozenset({str, int, bool, type(None)})
_ORDINARY_DEPTH = 50


def _dump_quickly(value: Any, option: int = 0) -> bytes | None:
    """None wherever the standard library might write other bytes."""
    try:
        text = orjson.dumps(value, option=option | _JSON_TYPES_ONLY)
    except TypeError:
        return None
    return None if _SMALL_IN_FULL(text) or _SHORT_EXPONENT(text) or _lost_a_number(text, value) else text


def _lost_a_number(text: bytes, value: Any) -> bool:
    """orjson writes NaN and the infinities as null."""
    return b"null" in text and orjson.loads(text) != value


def dump_line(value: Any) -> bytes:
    """Compact UTF-8 with no line end. A lone surrogate is written as its JSON escape."""
    return _dump_quickly(value) or _compact(value).encode("utf-8", "backslashreplace")


def dump_pretty(value: Any) -> bytes:
    text = _dump_quickly(value, orjson.OPT_INDENT_2)
    return (text or json.dumps(value, ensure_ascii=False, indent=2).encode("utf-8", "backslashreplace")) + b"\n"


def canonical(value: Any) -> bytes:
    """The normal form for comparing: keys sorted, no spaces, ASCII, and 1.0 written as 1."""
    text = _dump_sorted(value)
    return _dump_sorted(normal_numbers(value)) if _EXPONENT(text) else _without_point_zero(text)


def _without_point_zero(text: bytes) -> bytes:
    """Of compact JSON. Mending the text is quicker than walking the value and writing it again."""
    if not _POINT_ZERO.search(text):
        return text
    # With its escapes blanked, a place is within a string if an odd number of quotes lie before it.
    plain = text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text
    pieces, copied, counted, quotes = [], 0, 0, 0
    for found in _POINT_ZERO.finditer(plain):
        point = found.start()
        quotes, counted = quotes + plain.count(b'"', counted, point), point
        if quotes % 2 == 0:
            number = text[copied:point]
            pieces.append(number[:-2] + b"0" if number.endswith(b"-0") else number)
            copied = found.end()
    return b"".join([*pieces, text[copied:]])


def _dump_sorted(value: Any) -> bytes:
    text = _dump_quickly(value, orjson.OPT_SORT_KEYS)
    return _sorted(value).encode() if text is None else _as_ascii(text)


def _as_ascii(text: bytes) -> bytes:
    if text.isascii() and b"\x7f" not in text:
        return text
    return _FROM_WIDE_CHARACTER.sub(lambda match: _sorted(match[0])[1:-1], text.decode()).encode()


class OrdinaryWriter:
    """Writes values that need none of the care above. They may share parts, which are then looked through once."""

    def __init__(self) -> None:
        # Holding each part keeps its id from being used again.
        self._ordinary: dict[int, Any] = {}

    def line(self, value: dict[str, Any]) -> bytes | None:
        """As `dump_line`, with a line end. None unless parsing that would give the very same value back."""
        try:
            return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE) if self._is_ordinary([value], 0) else None
        except TypeError:
            return None

    @staticmethod
    def canonical(part: Any) -> bytes:
        """Only for what `line` has written, or a part of it."""
        return _as_ascii(orjson.dumps(part, option=orjson.OPT_SORT_KEYS))

    def _is_ordinary(self, items: Iterable[Any], depth: int) -> bool:
        for item in items:
            kind = type(item)
            if kind in _PLAIN:
                continue
            if kind is dict or kind is list:
                if id(item) not in self._ordinary:
                    inner = item.values() if kind is dict else item
                    if depth == _ORDINARY_DEPTH or not self._is_ordinary(inner, depth + 1):
                        return False
                    self._ordinary[id(item)] = item
            elif kind is not float or not 1e-4 <= abs(item) < 1e15 or item.is_integer():
                return False
        return True


def comparable(value: Any) -> bytes:
    """Equal exactly when `canonical` is, and quicker. The bytes may change, so they are never stored."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
        if type(value) is dict and _PLAIN.issuperset(map(type, value.values())):
            return text
        if _EXPONENT(text):
            text = orjson.dumps(normal_numbers(value), option=orjson.OPT_SORT_KEYS)
    except TypeError:
        # A lone surrogate, or an integer past 64 bits.
        return canonical(value)
    return canonical(value) if _lost_a_number(text, value) else _without_point_zero(text)


def comparable_each(values: list[Any]) -> list[bytes]:
    with suppress(TypeError):
        if _PLAIN.issuperset(map(type, chain.from_iterable(map(dict.values, values)))):
            return [orjson.dumps(value, option=orjson.OPT_SORT_KEYS) for value in values]
    return list(map(comparable, values))


def normal_numbers(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        return {key: item if type(item) in _PLAIN else normal_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) in _PLAIN else normal_numbers(item) for item in value]
    return value


def is_finite(value: Any) -> bool:
    """Whether it holds neither NaN nor an infinity."""
    try:
        return bool(_dump_quickly(value) or json.dumps(value, allow_nan=False))
    except ValueError:
        return False


def dump_strict(value: Any) -> str:
    """JSON that every parser accepts: ASCII, with NaN and the infinities as strings."""
    return json.dumps(_finite(value), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
