"""When each run or handover was checked, and whether its files have changed since.

It polls, because system watchers run out on a bundle of thousands of files and miss changes on a network drive.
"""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.files.stamps import stamp_of, stamp_parts

STALE = "stale: files changed"
_SLICE_SECONDS = 0.005
_BETWEEN_SLICES_MS = 45
_BETWEEN_SWEEPS_MS = 1000


class Check(NamedTuple):
    time: datetime
    # Of each file or folder that it was read from, taken before it was read.
    stamps: dict[str, int]

    @classmethod
    def before_reading(cls, places: Iterable[str], stamp: Callable[[str], int] = stamp_of) -> "Check":
        return cls(datetime.now(UTC).replace(microsecond=0), {place: stamp(place) for place in places})


class Freshness(QObject):
    went_stale = Signal(list)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.checks: dict[Hashable, Check] = {}
        self.stale: set[Hashable] = set()
        self._sweep: Iterator[None] | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._go_on)

    def checked(self, subject: Hashable, check: Check) -> None:
        self.checks[subject] = check
        self.stale.discard(subject)
        # What a sweep under way has seen may be older than this check.
        self._sweep = None
        self._timer.start(_BETWEEN_SWEEPS_MS)

    def forget(self, subject: Hashable) -> None:
        self.checks.pop(subject, None)
        self.stale.discard(subject)

    def _go_on(self) -> None:
        sweep = self._sweep = self._sweep or self._sweeping()
        until = time.monotonic() + _SLICE_SECONDS
        for _ in sweep:
            if time.monotonic() > until:
                self._timer.start(_BETWEEN_SLICES_MS)
                return
        self._sweep = None
        if len(self.checks) > len(self.stale):
            self._timer.start(_BETWEEN_SWEEPS_MS)

    def _sweeping(self) -> Iterator[None]:
        now: dict[str, int] = {}
        changed = []
        for subject, check in list(self.checks.items()):
            for place in () if subject in self.stale else check.stamps.keys() - now.keys():
                now[place] = 0
                for part in stamp_parts(place):
                    now[place] += part
                    yield
            if subject not in self.stale and any(now[place] != stamp for place, stamp in check.stamps.items()):
                changed.append(subject)
            yield
        if changed := [subject for subject in changed if subject in self.checks]:
            self.stale.update(changed)
            self.went_stale.emit(changed)
