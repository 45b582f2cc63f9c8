"""One line on a terminal while a long load goes on. It is wiped afterwards, and a pipe never gets it."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from viewer.text import count

if TYPE_CHECKING:
    from viewer.case.reopen import Batches

_QUIET_SECONDS = 0.5


def with_progress(batches: "Batches") -> "Batches":
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield from batches
        return
    line = _Line()
    try:
        with _ticking(line.draw):
            for loaded, share in batches:
                line.runs, line.share = line.runs + len(loaded.runs), share
                line.draw()
                yield loaded, share
    finally:
        line.wipe()


class _Line:
    def __init__(self) -> None:
        self.runs, self.share = 0, 0.0
        self._began, self._width = time.monotonic(), 0

    def draw(self) -> None:
        seconds = time.monotonic() - self._began
        if seconds >= _QUIET_SECONDS:
            done = f" {self.share:.0%}, {count(self.runs, 'run')}," if self.share else ""
            text = f"Opening...{done} {seconds:.0f} s".ljust(self._width)
            self._width = len(text)
            _write(f"\r{text}")

    def wipe(self) -> None:
        if self._width:
            _write(f"\r{' ' * self._width}\r")


def _write(text: str) -> None:
    # Past the stream's buffer, which a signal handler may not enter twice.
    with suppress(OSError):
        os.write(sys.stderr.fileno(), text.encode())


@contextmanager
def _ticking(tick: Callable[[], None]) -> Iterator[None]:
    """One large file is a single batch. A thread could tick meanwhile too, but then workers could not be forked."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.signal(signal.SIGALRM, lambda *_: tick())
    signal.setitimer(signal.ITIMER_REAL, _QUIET_SECONDS, _QUIET_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
