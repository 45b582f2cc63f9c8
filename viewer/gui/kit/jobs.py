"""Slow work, off the window's thread.

A job's `work` runs on a thread and must not touch Qt, not even to import it; anything that parses or hashes at length
goes on to `job.workers`. Its callbacks run on the window's thread, and never after it is cancelled.
"""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from PySide6.QtCore import QObject, Qt, Signal

from viewer.errors import Cancelled, TrajscopeError
from viewer.gui.kit.bugs import describe_bug
from viewer.workers import collector

if TYPE_CHECKING:
    from viewer.workers import Workers

T = TypeVar("T")
_TURN_SECONDS, _MOST_SECONDS_GIVEN_WAY = 0.01, 0.15


@dataclass(eq=False)
class Job:
    title: str
    key: str | None
    _jobs: Jobs
    _partial: Callable[[Any], None] | None
    # From 0 to 1, or None while it is not known.
    progress: float | None = None
    _stop: threading.Event = field(default_factory=threading.Event)
    _workers: Workers | None = None
    _turn_ends: float = 0.0

    def cancel(self) -> None:
        self._stop.set()

    def cancelled(self) -> bool:
        if time.monotonic() > self._turn_ends and threading.current_thread() is not threading.main_thread():
            self._give_way()
        return self._stop.is_set()

    def _give_way(self) -> None:
        """Qt lets go of the interpreter at every call, and beside a busy thread waits to get it back."""
        if not self._stop.is_set():
            window_is_free = threading.Event()
            self._jobs.posted.emit(window_is_free.set)
            window_is_free.wait(_MOST_SECONDS_GIVEN_WAY)
        self._turn_ends = time.monotonic() + _TURN_SECONDS

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """For a long loop, which can then be cancelled and gives way to the window."""
        for item in items:
            if self.cancelled():
                raise Cancelled
            yield item

    def in_window(self, function: Callable[[], T]) -> T:
        """Runs a short step on the window's thread, and waits for it."""
        from concurrent.futures import Future, wait

        answer: Future[T] = Future()

        def run() -> None:
            try:
                answer.set_result(function())
            except Exception as error:
                answer.set_exception(error)

        self._jobs.posted.emit(run)
        while not wait([answer], _TURN_SECONDS).done:
            if self._stop.is_set():
                raise Cancelled
        return answer.result()

    @property
    def workers(self) -> Workers:
        """Processes for this job alone, so that cancelling it stops no other."""
        if self._workers is None:
            from viewer.workers import Workers

            self._workers = self._jobs.take_idle_workers() or Workers()
        return self._workers

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Runs a picklable function in a worker process."""
        from viewer.model.run import Run
        from viewer.workers.packing import call_packed, pack_call

        return cast(
            "T",
            self.workers.call(
                call_packed, pack_call(function, arguments, Run, self.cancelled), cancelled=self.cancelled
            ),
        )

    def report(self, progress: float | None, result: Any = None) -> None:
        """Notes progress, hands over a partial result, and is where cancelling takes effect."""
        if self.cancelled():
            raise Cancelled
        self.progress = progress
        self._jobs.posted.emit(lambda: self._deliver(result))

    def _deliver(self, result: Any) -> None:
        if result is not None and self._partial and not self.cancelled():
            self._partial(result)
        self._jobs.changed.emit()


class PacedList(list[T]):
    """Paces every loop over it, for handing to code that knows nothing of jobs."""

    def __init__(self, items: Iterable[T], job: Job) -> None:
        super().__init__(items)
        self._job = job

    def __iter__(self) -> Iterator[T]:
        return self._job.paced(super().__iter__())


class Jobs(QObject):
    changed = Signal()
    # The job's title, the message, and for an unexpected error its traceback.
    failed = Signal(str, str, str)
    posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[Job, threading.Thread] = {}
        self._idle_workers: list[Workers] = []
        self.posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)

    def _run_posted(self, action: Callable[[], None]) -> None:
        action()

    @property
    def running(self) -> list[Job]:
        return list(self._threads)

    def start(
        self,
        title: str,
        work: Callable[[Job], T],
        done: Callable[[T], object] | None = None,
        *,
        key: str | None = None,
        partial: Callable[[Any], None] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> Job:
        """A job with a `key` cancels the one before it. Without `failed`, the window shows the error."""
        if key:
            self.cancel(key)
        job = Job(title, key, self, partial)
        # A collection that began on the job's thread could destroy widgets there.
        collector.pause()
        thread = self._threads[job] = threading.Thread(target=self._work, args=(job, work, done, failed), daemon=True)
        thread.start()
        self.changed.emit()
        return job

    def cancel(self, key: str | None = None) -> None:
        """The jobs with this key, or all of them."""
        for job in self._threads:
            if key in (None, job.key):
                job.cancel()

    def take_idle_workers(self) -> Workers | None:
        try:
            return self._idle_workers.pop()
        except IndexError:
            return None

    def keep_workers(self, workers: Workers) -> None:
        """One set stays warm for the next job."""
        if self._idle_workers:
            workers.stop()
        else:
            self._idle_workers.append(workers)

    def shut_down(self) -> None:
        self.cancel()
        for job, thread in list(self._threads.items()):
            thread.join(5)
            if job._workers:
                job._workers.stop()
        self._threads.clear()
        while workers := self.take_idle_workers():
            workers.stop()
        collector.resume()

    def _work(
        self,
        job: Job,
        work: Callable[[Job], T],
        done: Callable[[T], object] | None,
        failed: Callable[[str], object] | None,
    ) -> None:
        result: Any = None
        error: tuple[str, str] | None = None
        try:
            result = work(job)
        except Cancelled:
            job.cancel()
        except TrajscopeError as expected:
            error = str(expected), ""
        except Exception as unexpected:
            traceback.print_exc()
            error = describe_bug(unexpected)
        if job._workers and (error or job.cancelled()):
            job._workers.stop()
        elif job._workers:
            self.keep_workers(job._workers)
        job._workers = None

        def finish() -> None:
            if self._threads.pop(job, None) is None:
                return
            if not self._threads:
                collector.resume()
            if job.cancelled():
                pass
            elif error and failed and not error[1]:
                failed(error[0])
            elif error:
                self.failed.emit(job.title, *error)
            elif done:
                done(result)
            self.changed.emit()

        self.posted.emit(finish)
