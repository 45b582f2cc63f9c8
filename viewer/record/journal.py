"""The run on disk while it is being made: a loose run, at the very path where its bundle will be.

Each event reaches the operating system before the call that made it returns, so killing the process loses none.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from viewer.errors import cause_of
from viewer.record.errors import RecordingError

MANIFEST, EVENTS, ARTIFACTS = "manifest.json", "events.jsonl", "artifacts"
# Left by a forked child that had something to record.
FORKED = "forked"
# Left by any other child that called a model.
CHILD_CALLED = "child-called"


def claim(folder: Path) -> None:
    """Makes the folder, which no other recording can then take."""
    try:
        if os.path.lexists(folder) and (folder.is_symlink() or not folder.is_dir() or any(folder.iterdir())):
            raise FileExistsError
        folder.mkdir(parents=True, exist_ok=True)
        (folder / EVENTS).touch(exist_ok=False)
    except FileExistsError:
        message = "already exists, and a recording never replaces anything; choose another name"
        raise RecordingError(message, str(folder)) from None
    except OSError as error:
        raise RecordingError(f"could not be written: {cause_of(error)}", str(folder)) from None


class Journal:
    """After a failed write it drops everything further, so that what is on disk has no hole in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure: OSError | None = None
        self._lock = threading.RLock()
        self._is_closed = False
        written = (folder / EVENTS).read_bytes()
        self._count, self._size = written.count(b"\n"), written.rfind(b"\n") + 1
        self._file = open(folder / EVENTS, "ab", buffering=0)  # noqa: SIM115
        self._file.truncate(self._size)
        self._second, self._second_text = -1, ""

    def append(self, members: str) -> None:
        """`members` is the event's JSON without its braces."""
        with self._lock:
            if self.failure or self._file.closed:
                return
            second, nanoseconds = divmod(time.time_ns(), 1_000_000_000)
            if second != self._second:
                self._second, self._second_text = second, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
            line = f'{{"seq":{self._count},"time":"{self._second_text}.{nanoseconds // 1000:06}Z",{members}}}\n'
            data = line.encode("utf-8", "backslashreplace")
            try:
                done = self._file.write(data)
                while done < len(data):
                    done += self._file.write(data[done:])
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(self._size)
                self._fail(error)
            self._count += 1
            self._size += len(data)

    def add_artifact(self, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        if not (self.folder / ARTIFACTS / digest).exists():
            self._replace(self.folder / ARTIFACTS / digest, data)
        return digest

    def save_manifest(self, text: str) -> None:
        self._replace(self.folder / MANIFEST, text.encode("utf-8", "backslashreplace"))

    def rewrite_events(self, change: Callable[[bytes], bytes]) -> None:
        """The last thing done to them: an event that comes later is dropped."""
        with self._lock:
            self._file.close()
            written = (self.folder / EVENTS).read_bytes()
            if not self.failure and (changed := change(written)) is not written:
                self._replace(self.folder / EVENTS, changed)

    def _replace(self, path: Path, data: bytes) -> None:
        draft = self.folder / ".draft"
        with self._lock:
            if self.failure or self._is_closed:
                return
            try:
                path.parent.mkdir(exist_ok=True)
                draft.write_bytes(data)
                draft.replace(path)
            except OSError as error:
                with suppress(OSError):
                    draft.unlink()
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        self.failure = error
        with suppress(OSError):
            print(f"trajscope: recording to {self.folder} stopped: {cause_of(error)}", file=sys.stderr)

    def close(self) -> None:
        with self._lock:
            self._file.close()
            self._is_closed = True
