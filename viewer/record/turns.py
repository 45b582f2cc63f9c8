"""Hands concurrent answers over in the order that they first came, since a program can act on which came first."""

import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from viewer.record.values import time_of

if TYPE_CHECKING:
    from viewer.record.playback import Recorded

_POLL_SECONDS = 0.002
# Time for whoever waited on one answer to act on it before the next.
_LONGEST_GAP_SECONDS = 0.02
# Beyond the call's own duration. A program may ask in another order, and then the earlier question may never come.
_PATIENCE_SECONDS = {False: 0.25, True: 2.0}


class Turns:
    def __init__(self, crossings: "list[Recorded]") -> None:
        answered = [crossing for crossing in crossings if crossing.answer and "duration" in crossing.answer]
        self._order = sorted(answered, key=_answered_at)
        self._waiting = set(answered)
        self._start = 0
        self._lock = threading.Lock()
        self._last: tuple[Recorded, float] | None = None

    def take(self, crossing: "Recorded") -> None:
        """Its answer has been handed over, or never will be."""
        if crossing in self._waiting:
            self._last = crossing, time.monotonic()
            self._waiting.discard(crossing)

    def pauses(self, crossing: "Recorded") -> Iterator[float]:
        """How long to sleep, again and again, until it is this one's turn."""
        answer = crossing.answer or {}
        duration = answer["duration"] if isinstance(answer.get("duration"), int | float) else 0
        if "asyncio.exceptions.CancelledError" in answer.get("error_types", ()):
            # It was cancelled, as by a timeout, and waits for the program to cancel it again.
            yield 2 * duration + 1
        began = time.monotonic()
        while crossing in self._waiting and (ahead := self._ahead_of(crossing)):
            progress = max(began, self._last[1]) if self._last else began
            if time.monotonic() > progress + duration + _PATIENCE_SECONDS[ahead.is_taken]:
                self._waiting.discard(ahead)
            else:
                yield _POLL_SECONDS
        if self._last and self._last[0].lane != crossing.lane:
            gap = min(_answered_at(crossing) - _answered_at(self._last[0]), _LONGEST_GAP_SECONDS)
            if (left := self._last[1] + gap - time.monotonic()) > 0:
                yield left

    def _ahead_of(self, crossing: "Recorded") -> "Recorded | None":
        with self._lock:
            while self._start < len(self._order) and self._order[self._start] not in self._waiting:
                self._start += 1
            start = self._start
        for at in range(start, len(self._order)):
            if (other := self._order[at]) is crossing:
                break
            if other in self._waiting and other.lane != crossing.lane:
                return other
        return None


def _answered_at(crossing: "Recorded") -> float:
    return time_of(crossing.answer or {})
