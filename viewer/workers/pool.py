"""Runs heavy work in other processes: parsing holds the interpreter lock, so a thread would stall the window."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing import connection
from multiprocessing.process import BaseProcess
from typing import Any, Self, TypeVar

from viewer.errors import Cancelled, TrajscopeError
from viewer.files.atomic import discard_unfinished
from viewer.workers.collector import tune_for_worker

T = TypeVar("T")
_POLL_SECONDS = 0.05
# For a stopped worker to remove what it was writing, before it is killed.
_GRACE_SECONDS = 1.0
_NICENESS = 5
_STOPS = {signal.SIGINT, signal.SIGTERM}
_is_alone = ContextVar("is_alone", default=False)


@contextmanager
def in_this_process() -> Iterator[None]:
    """For work done inside someone else's program, whose main script a new process would run again."""
    token = _is_alone.set(True)
    try:
        yield
    finally:
        _is_alone.reset(token)


def _can_fork() -> bool:
    """A fork starts with every import done, but is safe only on Linux, and only while there is one thread."""
    try:
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1 and "PySide6" not in sys.modules
    except OSError:
        return False


class _TrackingContext:
    """Remembers its processes, because the executor offers no way to stop a busy one."""

    def __init__(self) -> None:
        self.started: list[BaseProcess] = []
        self.forks = _can_fork()
        self._context: Any = multiprocessing.get_context("fork" if self.forks else "spawn")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def Process(self, *args: Any, **kwargs: Any) -> BaseProcess:
        self.started.append(self._context.Process(*args, **kwargs))
        return self.started[-1]


def _leave(*_: object) -> None:
    discard_unfinished()
    os._exit(1)


def _serve_parent() -> None:
    signal.signal(signal.SIGTERM, _leave)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    if hasattr(os, "nice"):
        # With every core at work, the window still comes first.
        os.nice(_NICENESS)
    tune_for_worker()

    def leave_with_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            _leave()

    threading.Thread(target=leave_with_parent, daemon=True).start()


class Workers:
    """Processes start on first use and stay warm. Cancelling kills them; the next job starts fresh ones."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or min(os.cpu_count() or 1, 8)
        self._started: list[BaseProcess] = []
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        pool, self._pool = self._pool, None
        started, self._started = [process for process in self._started if process.pid is not None], []
        for process in started:
            process.terminate()
        for process in started:
            if not connection.wait([process.sentinel], _GRACE_SECONDS):
                process.kill()
        if pool:
            # A worker may have ended partway through a result. While our end is open too, its reader waits for ever.
            pool._result_queue._writer.close()  # type: ignore[union-attr, attr-defined, unused-ignore]
            pool.shutdown(cancel_futures=True)

    def _start(self) -> ProcessPoolExecutor:
        context: Any = _TrackingContext()
        self._pool, self._started = ProcessPoolExecutor(self.count, context, _serve_parent), context.started
        if context.forks:
            # The first call forks them all. Until one has handlers of its own, ours would end it with a traceback.
            held = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
            try:
                self._pool.submit(bool)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, held)
        return self._pool

    def call(self, function: Callable[..., T], *arguments: Any, cancelled: Callable[[], bool] = bool) -> T:
        return next(self.each(function, [arguments], cancelled))

    def each(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]], cancelled: Callable[[], bool] = bool
    ) -> Iterator[T]:
        """The results, in the order of the calls."""
        if _is_alone.get():
            yield from (function(*call) for call in calls)
            return
        try:
            pool = self._pool or self._start()
            pending = deque(pool.submit(function, *call) for call in calls)
            while pending:
                is_done = wait([pending[0]], _POLL_SECONDS).done
                if cancelled():
                    self.stop()
                    raise Cancelled
                if is_done:
                    yield pending.popleft().result()
        except BrokenProcessPool:
            self.stop()
            raise TrajscopeError("a worker process was killed, perhaps for lack of memory; try again") from None
