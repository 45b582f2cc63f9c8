"""Times as logs write them: ISO text with or without a zone, or epoch numbers in any unit."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_WITHOUT_ZONE = _EPOCH.replace(tzinfo=None)
_NUMBER = re.compile(r"\d{9,20}(\.\d{1,9})?")
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
# Each unit is told by size: as seconds, 10**11 would be the year 5138.
_UNITS = ((10**11, 10**9), (10**14, 10**6), (10**17, 10**3), (10**20, 1))


def _epoch_nanoseconds(value: Any) -> int | None:
    if type(value) is not int:
        is_number = type(value) is float or (isinstance(value, str) and _NUMBER.fullmatch(value))
        if not (is_number and (value := Decimal(str(value))).is_finite()):
            return None
    for below, scale in _UNITS:
        if value < below:
            return int(value * scale) if value > 0 else None
    return None


def nanoseconds(value: Any) -> int | None:
    """For ordering. A time without a zone counts as UTC."""
    epoch = _epoch_nanoseconds(value)
    if epoch is not None or not isinstance(value, str):
        return epoch
    fraction = _FRACTION.search(value)
    try:
        moment = datetime.fromisoformat(_FRACTION.sub("", value.strip().upper().removesuffix(" UTC")))
    except ValueError:
        return None
    seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(seconds=1)
    return seconds * 10**9 + (int(fraction[1][:9].ljust(9, "0")) if fraction else 0)


def time_text(value: Any) -> str | None:
    """An epoch number as ISO text in UTC. Text stays as written, so that no zone is invented."""
    if value is None or (type(value) is str and "-" in value):
        return value
    epoch = _epoch_nanoseconds(value)
    if epoch is None:
        return value if isinstance(value, str) and value else None
    minutes, rest = divmod(epoch, 60 * 10**9)
    seconds, fraction = divmod(rest, 10**9)
    whole = f"{_minute_text(minutes)}:{seconds:02}"
    return f"{whole}.{fraction:09}".rstrip("0") + "Z" if fraction else whole + "Z"


@lru_cache(maxsize=64)
def _minute_text(minutes: int) -> str:
    return (_EPOCH_WITHOUT_ZONE + timedelta(minutes=minutes)).isoformat(timespec="minutes")
