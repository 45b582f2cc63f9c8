"""Tells whether two texts differ only by ids and times that are made afresh each run.

An order's id or a delivery date looks just like those, and is a real difference. So an id counts as fresh only if this
very process drew it, and a time only if it is now, where the record has the time of the recording.
"""

import re
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from os.path import commonprefix
from uuid import UUID

_DAY = 86_400
# The recording's time zone is not known.
_ZONE_SECONDS = 15 * 3600
_SLACK_SECONDS = 60
_SHORTEST_ID = 6
# How far before the first character that differs an id or a time may begin.
_LONGEST_SHARED_START = 40
_ID = re.compile(r"[\w-]+")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_LAYOUTS = (
    *("%A, %B %d, %Y", "%B %d, %Y", "%b %d, %Y", "%A, %d %B %Y", "%d %B %Y", "%a, %d %b %Y", "%d %b %Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%a %b %d %H:%M:%S %Y", "%a %b %d %Y"),
    *(f"%Y%m%d{between}%H%M%S" for between in ("", "_", "-", "T")),
    *("%H:%M:%S.%f", "%I:%M:%S %p", "%H:%M:%S", "%I:%M %p", "%H:%M"),
)
_DIRECTIVES = {"Y": r"\d{4}", "d": r" ?\d\d?", "f": r"\d{1,6}", "p": "[AP]M"} | dict.fromkeys("aAbB", "[A-Z][a-z]{2,8}")
_ISO, _EPOCH, _TIMED_UUID = "iso", "epoch", "uuid"


def _pattern_of(layout: str) -> str:
    return re.sub(r"%(\w)", lambda found: _DIRECTIVES.get(found[1], r"\d\d"), re.escape(layout))


_TIMES = {
    _ISO: r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?",
    _EPOCH: r"\d{10,19}(?:\.\d+)?",
    _TIMED_UUID: r"[0-9a-f]{8}-[0-9a-f]{4}-[17][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}",
} | {layout: _pattern_of(layout) for layout in _LAYOUTS}


class FreshText:
    def __init__(self, recorded_from: float, recorded_until: float) -> None:
        self._then = recorded_from - _ZONE_SECONDS, recorded_until + _ZONE_SECONDS
        self._began = time.time()
        # By how each starts.
        self._ids: dict[str, list[str]] = {}

    def drew(self, data: bytes) -> None:
        """In the ways that programs spell an id, whole or cut short."""
        digits = data.hex()
        forms = [digits, digits[-8:], digits[-12:]]
        if len(data) == 16:
            forms += [str(as_uuid := UUID(bytes=data, version=4)), as_uuid.hex]
        self.made(urlsafe_b64encode(data).decode().rstrip("="), *forms, *map(str.upper, forms))

    def made(self, *ids: str) -> None:
        for one in ids:
            if len(one) >= _SHORTEST_ID:
                self._ids.setdefault(one[:_SHORTEST_ID], []).append(one)

    def agree(self, old: str, new: str) -> bool:
        while old != new:
            same = len(commonprefix([old, new]))
            starts = range(max(same - _LONGEST_SHARED_START, 0), same + 1)
            ends = (ends for start in starts for ends in self._fresh_ends(old, new, start) if max(ends) > same)
            if (found := max(ends, default=None)) is None:
                return False
            old, new = old[found[0] :], new[found[1] :]
        return True

    def _fresh_ends(self, old: str, new: str, start: int) -> Iterator[tuple[int, int]]:
        """Where, in each text, something fresh that starts here ends."""
        for one in self._ids.get(new[start : start + _SHORTEST_ID], ()):
            end = start + len(commonprefix([one, new[start : start + len(one)]]))
            if end <= len(old) and _ID.fullmatch(old, start, end):
                yield end, end
        if (a := _ADDRESS.match(old, start)) and (b := _ADDRESS.match(new, start)):
            yield a.end(), b.end()
        now = self._began - _SLACK_SECONDS, time.time() + _SLACK_SECONDS
        for layout, text in _TIMES.items():
            pattern = re.compile(rf"(?<!\d){text}(?!\d)")
            if not ((a := pattern.match(old, start)) and (b := pattern.match(new, start))):
                continue
            if _lies_within(a[0], layout, *self._then) and _lies_within(b[0], layout, *now):
                yield a.end(), b.end()


def _lies_within(text: str, layout: str, earliest: float, latest: float) -> bool:
    with suppress(OSError, OverflowError, ValueError):
        return any(start <= latest and earliest <= start + length for start, length in _spans(text, layout, earliest))
    return False


def _spans(text: str, layout: str, near: float) -> list[tuple[float, float]]:
    """Each span of time that the text could name, as its start and length."""
    if layout == _EPOCH:
        return [(float(text) / scale, 1) for scale in (1, 1e3, 1e6, 1e9)]
    if layout == _TIMED_UUID:
        value, gregorian = UUID(text), datetime(1582, 10, 15, tzinfo=UTC).timestamp()
        return [(gregorian + value.time / 1e7 if text[14] == "1" else (value.int >> 80) / 1e3, 1)]
    moments = [datetime.fromisoformat(text) if layout == _ISO else datetime.strptime(text, layout)]
    if layout != _ISO and "%Y" not in layout:
        days = (datetime.fromtimestamp(near + shift * _DAY) for shift in (-1, 0, 1))
        moments = [datetime.combine(day, moments[0].time()) for day in days]
    length = 60 if ":" in text or "%M" in layout else _DAY
    zoned = (moment.replace(tzinfo=moment.tzinfo or UTC) for moment in moments)
    return [(moment.timestamp(), length) for moment in (*moments, *zoned)]
