"""One JSON value to and from bytes, with every value kept exact.

jiter does the bulk parsing. The standard library takes over for what jiter refuses: lone surrogates and
duplicate keys. orjson never parses, because it rounds integers past 64 bits, which seeds often are.
"""

import json
import math
import re
from contextlib import suppress
from itertools import chain
from typing import Any

import jiter
import orjson

from viewer.errors import TrajscopeError
from viewer.files.limits import limits, over_limit


class NotJson(TrajscopeError):
    """The line counts from the start of the bytes given."""


def parse(data: bytes, duplicates: list[str] | None = None) -> Any:
    """Repeated keys are added to `duplicates`, and the last value wins. Without that list they are an error."""
    try:
        return jiter.from_json(data, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError:
        pass
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise NotJson("not valid UTF-8 text", line=data.count(b"\n", 0, error.start) + 1) from None
    value, end = parse_from(text, len(text) - len(text.lstrip(" \t\r\n")), duplicates)
    if text[end:].strip(" \t\r\n"):
        raise NotJson("not valid JSON: more text follows the value", line=text.count("\n", 0, end) + 1)
    return value


def parse_each(texts: list[bytes]) -> list[Any] | None:
    """All of them at once, or None if any needs the care of `parse`."""
    try:
        return [jiter.from_json(text, catch_duplicate_keys=True, cache_mode="keys") for text in texts]
    except ValueError:
        return None


def parse_from(text: str, start: int, duplicates: list[str] | None = None) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built: dict[str, Any] = {}
        for key, value in pairs:
            if key in built:
                if duplicates is None:
                    raise NotJson(f"the key {json.dumps(key)} is given twice")
                duplicates.append(key)
            built[key] = value
        return built

    try:
        value, end = json.JSONDecoder(object_pairs_hook=build).raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise NotJson(
            f"not valid JSON: {cause[0].lower()}{cause[1:]} (column {error.colno})", line=error.lineno
        ) from None
    except RecursionError:
        raise NotJson(over_limit("json_depth", "the nesting")) from None
    except ValueError:
        raise NotJson("a number has too many digits") from None
    if _depth(value) > limits().json_depth:
        raise NotJson(over_limit("json_depth", "the nesting"))
    return value, end


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def parse_embedded(value: Any) -> Any:
    """The object or array that a string spells, or the value unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse(value.encode("utf-8", "backslashreplace"))
        except NotJson:
            pass
    return value


_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_sorted = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_JSON_TYPES_ONLY = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_SUBCLASS
# Apart, because a pattern that starts with a literal is quicker to search for than a choice of two.
_POINT_ZERO = re.compile(rb"\.0(?=[],}]|$)")
_EXPONENT = re.compile(rb"\+(?<=\de\+)").search
# Where the standard library writes 1e-05 and 1e-07, orjson writes 0.00001 and 1e-7.
_SMALL_IN_FULL = re.compile(rb"\.0000(?<!\d\d\.0000)").search
_SHORT_EXPONENT = re.compile(rb"-(?<=\de-)\d(?:[],}]|$)").search
_FROM_WIDE_CHARACTER = re.compile(r'[^\0-~][^"\\]*')
_PLAIN = frozenset({str, int, bool, type(None)})


def _dump_quickly(value: Any, option: int = 0) -> bytes | None:
    """None wherever the standard library, whose bytes are hashed and stored, might write others."""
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
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode("utf-8", "backslashreplace")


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
    if text is None:
        return _sorted(value).encode()
    if text.isascii() and b"\x7f" not in text:
        return text
    return _FROM_WIDE_CHARACTER.sub(lambda match: _sorted(match[0])[1:-1], text.decode()).encode()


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
