"""Values that stand for something which was not kept. Two of them are not equal, and neither differs from anything."""

from collections.abc import Iterator
from typing import Any

from viewer.compare.values import Path
from viewer.files.jsontext import parse_embedded
from viewer.model.placeholders import CLUES, is_placeholder

_REDACTED = "[redacted]"

# Where one was found, and what each side holds there.
Withheld = tuple[Path, Any, Any]


def holds_placeholder(value: Any) -> bool:
    return bool(without_placeholders(value, value)[2])


def without_placeholders(a: Any, b: Any, is_redacted: bool = False) -> tuple[Any, Any, list[Withheld]]:
    """Both values, blanked wherever either has a placeholder, and those places.

    Text that only holds a mark may be quoting it, unless its event says that it `is_redacted`.
    """
    found: list[Withheld] = []

    def blanked(x: Any, y: Any, parts: Path) -> tuple[Any, Any]:
        if is_placeholder(x) or is_placeholder(y) or (is_redacted and (_could_be(x, y) or _could_be(y, x))):
            found.append((parts, x, y))
            return None, None
        if _has_clue(x) or _has_clue(y):
            known, parsed = len(found), (parse_embedded(x), parse_embedded(y))
            inner = (x, y) if isinstance(parsed[0], str) or isinstance(parsed[1], str) else blanked(*parsed, parts)
            return inner if len(found) > known else (x, y)
        if type(x) is not type(y) or not isinstance(x, dict | list):
            return x, y
        x, y = x.copy(), y.copy()
        for key in _common_keys(x, y):
            x[key], y[key] = blanked(x[key], y[key], (*parts, key))
        return x, y

    return *blanked(a, b, ()), found


def _common_keys(x: Any, y: Any) -> Iterator[Any]:
    return iter(sorted(x.keys() & y.keys()) if isinstance(x, dict) else range(min(len(x), len(y))))


def _has_clue(value: Any) -> bool:
    return isinstance(value, str) and any(clue in value for clue in CLUES)


def _could_be(redacted: Any, other: Any) -> bool:
    """Whether some text in place of each mark would make the one the other."""
    if not (isinstance(redacted, str) and isinstance(other, str) and _REDACTED in redacted):
        return False
    first, *between, last = redacted.split(_REDACTED)
    at = len(first)
    for piece in between:
        if (start := other.find(piece, at)) < 0:
            return False
        at = start + len(piece)
    return other.startswith(first) and other[at:].endswith(last)
