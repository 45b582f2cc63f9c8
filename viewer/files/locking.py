"""Locks between processes. The system lets go of one when its process dies, so none is ever stale."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from viewer.errors import TrajscopeError, cause_of

_PATIENCE_SECONDS = 120
_PAUSE_SECONDS = 0.02


def try_lock(handle: int) -> bool:
    """Holds until the file is closed. False only if another holds it: a disk without locks must still be writable."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """For reading a file or folder and writing it again, with no other trajscope doing so in between."""
    real = Path(os.path.realpath(path))
    lock = real.with_name(f".trajscope-{real.name[:100]}.lock")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        handle = _acquire(lock, path)
    except OSError as error:
        raise TrajscopeError(f"could not be written: {cause_of(error)}", str(path)) from None
    try:
        yield
    finally:
        # Windows removes only a closed file. Elsewhere it must go first, or a waiter could lock a file that is gone.
        if sys.platform == "win32":
            os.close(handle)
        with suppress(OSError):
            lock.unlink()
        if sys.platform != "win32":
            os.close(handle)


def _acquire(lock: Path, path: Path) -> int:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        handle = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(FileNotFoundError):
            if try_lock(handle) and os.path.samestat(os.fstat(handle), lock.stat()):
                return handle
        os.close(handle)
        time.sleep(_PAUSE_SECONDS)
    raise TrajscopeError("another trajscope is still changing it; try again when that has finished", str(path))
