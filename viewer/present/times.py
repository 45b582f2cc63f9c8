"""Recorded times and durations, for showing."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from viewer.text.times import nanoseconds

_LATEST = 1e11
# A smaller number, before 1973, is a stopwatch reading rather than a date.
EARLIEST_DATE = 1e8


def seconds_of(time: Any) -> float | None:
    """Seconds since 1970. A time without a zone is taken as UTC."""
    # The usual spelling goes a shorter way, as a run can have a million of them.
    if isinstance(time, str) and time[4:5] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(time)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    exact = 0 if type(time) in (int, float) and not time else nanoseconds(time)
    return None if exact is None else exact / 10**9


def utc_text(seconds: float) -> str:
    if not EARLIEST_DATE <= seconds < _LATEST:
        return f"{seconds:g} s"
    moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + " UTC"


def duration_text(seconds: float) -> str:
    if abs(seconds) < 0.9995:
        return f"{seconds * 1000:.3g} ms" if seconds else "0 s"
    if seconds < 120:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 120 else f"{minutes // 60:,} h {minutes % 60} min"
