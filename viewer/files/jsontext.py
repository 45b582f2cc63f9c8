"""Parses one JSON value, with every value kept exact.

jiter does the bulk parsing. The standard library takes over for what jiter refuses: lone surrogates and
duplicate keys. orjson never parses, because it rounds integers past 64 bits, which seeds often are.
"""

import json
from typing import Any

import jiter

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
