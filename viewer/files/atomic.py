"""Writes that either finish or leave the destination as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from viewer.errors import TrajscopeError, cause_of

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
        staging = Path(tempfile.mkdtemp(prefix=".trajscope-", dir=destination.parent))
        _unfinished.add(staging)
        try:
            draft = staging / "draft"
            yield draft
            if draft.is_dir() and destination.is_dir():
                destination.rmdir()
            os.replace(draft, destination)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _unfinished.discard(staging)
    except OSError as error:
        raise TrajscopeError(f"could not be written: {cause_of(error)}", str(destination)) from error


def write_atomically(destination: Path, data: bytes, mode: int = 0o666) -> None:
    def create(path: str, flags: int) -> int:
        return os.open(path, flags, mode)

    with staged(destination) as draft, open(draft, "xb", opener=create) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
