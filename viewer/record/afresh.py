"""Finds where a request differs from the recorded one, leaving aside the ids and times that are made afresh each run.

An order's id or a delivery date looks just like those, and is a real difference. So within text, an id counts as
fresh only if this very process drew it, and a time only if it is now, where the record has the time of the recording.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from viewer.record.values import Json

# These label a request for the provider's accounts and caches. The model never sees them.
_LABELS = ("metadata", "user", "safety_identifier", "prompt_cache_key", "labels", "requestMetadata")
_RESULT_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolUseId")
_IDS = ("id", *_RESULT_IDS)
# Below these, an `id` is the tool's own data.
_DATA = ("input", "args", "arguments", "response", "json", "tools", "toolConfig")
_TOKEN = re.compile(
    r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|(?:[A-Z][a-z]{2,5}day, )?[A-Z][a-z]{2,8} \d\d?, \d{4}|\d\d:\d\d:\d\d"
    r"|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|\d{10}\.\d+|(?<![0-9A-Za-z])(?:0x)?[0-9a-f]{8,})"
)
_WRITTEN_DATES = ("%A, %B %d, %Y", "%B %d, %Y", "%b %d, %Y")
_ID_LENGTH = 8
_DAY = 86_400
# The recording's time zone is not known.
_ZONE_SECONDS = 15 * 3600
_SLACK_SECONDS = 60
ABSENT = "(absent)"


class Difference(NamedTuple):
    path: str
    recorded: Any
    found: Any


class Afresh:
    def __init__(self, recorded_from: float, recorded_until: float) -> None:
        self._then = recorded_from - _ZONE_SECONDS, recorded_until + _ZONE_SECONDS
        self._began = time.time()
        self._drawn: set[str] = set()

    def drew(self, data: bytes) -> None:
        self._drawn.add(data.hex()[:_ID_LENGTH])

    def difference(self, recorded: Json, found: Json) -> Difference | None:
        """The first one between two requests' bodies."""
        if recorded == found:
            return None
        a, b = ({name: value for name, value in body.items() if name not in _LABELS} for body in (recorded, found))
        first = next(self._differences(a, b, "", {}, False), None)
        # Parallel tools may finish in any order.
        if first and not next(self._differences(_results_sorted(a), _results_sorted(b), "", {}, False), None):
            return None
        return first

    def _differences(self, a: Any, b: Any, path: str, renamed: dict[str, str], is_data: bool) -> Iterator[Difference]:
        if isinstance(a, dict) and isinstance(b, dict):
            for key in {**a, **b}:
                old, new, inner = a.get(key, ABSENT), b.get(key, ABSENT), f"{path}.{key}" if path else key
                if key in _IDS and not is_data and isinstance(old, str) and isinstance(new, str):
                    # The same id must stand for the same call throughout.
                    if renamed.setdefault(old, new) != new:
                        yield Difference(inner, old, new)
                else:
                    is_below = is_data or (key in _DATA and (bool(path) or key != "input"))
                    yield from self._differences(old, new, inner, renamed, is_below)
        elif isinstance(a, list) and isinstance(b, list):
            for at in range(max(len(a), len(b))):
                old, new = (items[at] if at < len(items) else ABSENT for items in (a, b))
                yield from self._differences(old, new, f"{path}[{at}]", renamed, is_data)
        elif a != b and not (type(a) is type(b) and self._is_fresh_text(str(a), str(b), renamed)):
            yield Difference(path, a, b)

    def _is_fresh_text(self, a: str, b: str, renamed: dict[str, str]) -> bool:
        for old, new in renamed.items():
            a = a.replace(old, new) if old != new and len(old) >= _ID_LENGTH else a
        olds, news = _TOKEN.split(a), _TOKEN.split(b)
        return olds[::2] == news[::2] and all(map(self._is_fresh, olds[1::2], news[1::2]))

    def _is_fresh(self, old: str, new: str) -> bool:
        if old == new or new.startswith("0x") or (len(old) == len(new) and new[:_ID_LENGTH].lower() in self._drawn):
            return True
        now = self._began - _SLACK_SECONDS, time.time() + _SLACK_SECONDS
        return _lies_within(old, *self._then) and _lies_within(new, *now)


def _lies_within(text: str, earliest: float, latest: float) -> bool:
    return any(start <= latest and earliest <= start + length for start, length in _readings(text, earliest))


def _readings(text: str, near: float) -> Iterator[tuple[float, float]]:
    """Each span of time that the text could name, as its start and length."""
    with suppress(ValueError):
        yield from ((float(text) / scale, 1) for scale in (1, 1e3, 1e6, 1e9))
    if len(text) == 36 and text[14] == "7":
        # This version of UUID begins with the time.
        yield int(text[:13].replace("-", ""), 16) / 1e3, 1
    moments: list[tuple[datetime, float]] = []
    with suppress(ValueError):
        moments.append((datetime.fromisoformat(text), _DAY if len(text) == len("2026-01-01") else 60))
    for layout in _WRITTEN_DATES:
        with suppress(ValueError):
            moments.append((datetime.strptime(text, layout), _DAY))
    with suppress(ValueError):
        clock = datetime.strptime(text, "%H:%M:%S").time()
        moments += [(datetime.combine(datetime.fromtimestamp(near + days * _DAY), clock), 1) for days in (-1, 0, 1)]
    for moment, length in moments:
        with suppress(OSError, OverflowError, ValueError):
            yield moment.timestamp(), length
            yield moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), length


def _result_id(item: Any) -> str | None:
    fields = item.get("toolResult", item.get("functionResponse", item)) if isinstance(item, dict) else None
    if not isinstance(fields, dict) or str(fields.get("type")).endswith("_call"):
        return None
    names = _RESULT_IDS if fields is item else (*_IDS, "name")
    return next((str(fields[name]) for name in names if name in fields), None)


def _results_sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _results_sorted(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    runs = groupby(map(_results_sorted, value), key=lambda item: _result_id(item) is None)
    return [item for _, run in runs for item in sorted(run, key=lambda item: _result_id(item) or "")]
