"""A private temporary file for events that are not on disk as plain native lines."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from viewer.errors import TrajscopeError, cause_of

_PREFIX = "trajscope-spool-"
_IN_USE = "in-use"


class SpoolFolder:
    """Readable by this user alone. One that a killed process left behind is removed when the next is made."""

    def __init__(self) -> None:
        try:
            self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
            self.path = self._folder.name
            self._claim = open(os.path.join(self.path, _IN_USE), "wb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise TrajscopeError(f"no temporary folder could be made: {cause_of(error)}") from None
        with suppress(OSError):
            _lock(self._claim)
            # Only a folder whose claim is not empty is ever judged, so one that is still being made is safe.
            self._claim.write(b"1")
        _remove_abandoned(Path(self.path))

    def close(self) -> None:
        self._claim.close()
        self._folder.cleanup()


def _lock(file: IO[bytes]) -> None:
    """Raises OSError if a living process holds the lock."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned(own: Path) -> None:
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            claim = folder / _IN_USE
            if folder != own and folder.lstat().st_uid == own.stat().st_uid and claim.stat().st_size:
                with claim.open("rb") as file:
                    _lock(file)
                shutil.rmtree(folder)


class Spool:
    """One job's file in the spool folder. It is made on first use, and removed with the folder."""

    def __init__(self, folder: str, keeps_logs: bool = True) -> None:
        self._folder = folder
        # False where runs are only listed, so that their events are never read back.
        self.keeps_logs = keeps_logs
        self._path: str | None = None

    def another(self) -> "Spool":
        return Spool(self._folder)

    def add(self, data: bytes) -> tuple[str, int]:
        """The file and offset at which the bytes can be read back."""
        try:
            if self._path is None:
                handle, self._path = tempfile.mkstemp(suffix=".jsonl", dir=self._folder)
                os.close(handle)
            with open(self._path, "ab") as file:
                start = file.tell()
                file.write(data)
        except OSError as error:
            raise TrajscopeError(f"could not be copied to {self._folder} for reading: {cause_of(error)}") from None
        return self._path, start
