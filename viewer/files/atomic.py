"""Writes that either finish or leave the destination as it was."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from viewer.errors import TrajscopeError, cause_of
from viewer.files.locking import try_lock

_PREFIX = ".trajscope-"
# Held while a staging folder is in use, and empty until then.
_LOCK = "lock"
# Windows replaces no file that is open, and scanners open new files for a moment.
_PAUSES_SECONDS = (0.02, 0.1, 0.4)
_swept: dict[Path, float] = {}
_unfinished: set[Path] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)


def discard_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for staging in list(_unfinished):
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yields a path to make a file or folder at. It replaces `destination` only if the block succeeds."""
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        _sweep(destination.parent)
        staging = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=destination.parent))
        _unfinished.add(staging)
        try:
            with open(staging / _LOCK, "xb", buffering=0) as lock:
                if try_lock(lock.fileno()):
                    lock.write(b"held")
                draft = staging / "draft"
                yield draft
                _put_in_place(draft, destination)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _unfinished.discard(staging)
    except OSError as error:
        raise TrajscopeError(f"could not be written: {cause_of(error)}", str(destination)) from error


def _put_in_place(draft: Path, destination: Path) -> None:
    if not draft.is_dir():
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
    elif destination.is_dir():
        destination.rmdir()
    for pause in _PAUSES_SECONDS:
        with suppress(PermissionError):
            return os.replace(draft, destination)
        time.sleep(pause)
    try:
        os.replace(draft, destination)
    except PermissionError as error:
        message = f"could not be replaced: {cause_of(error)}. If another program has it open, close it there"
        raise TrajscopeError(message, str(destination)) from error


def _sweep(folder: Path) -> None:
    """Removes what killed writers left. Not on each of a run of writes, which would list the folder every time."""
    if time.monotonic() < _swept.get(folder, 0):
        return
    started = time.monotonic()
    for staging in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            with open(staging / _LOCK, "r+b") as lock:
                is_abandoned = try_lock(lock.fileno()) and lock.read(1)
            if is_abandoned:
                shutil.rmtree(staging)
    _swept.clear()
    _swept[folder] = started + 20 * (time.monotonic() - started)


def write_atomically(destination: Path, data: bytes, mode: int = 0o666) -> None:
    def create(path: str, flags: int) -> int:
        return os.open(path, flags, mode)

    with staged(destination) as draft, open(draft, "xb", opener=create) as file:
        file.write(data)
