"""What a reader is: it scores a file or a folder, and makes drafts of those that it wins."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.formats.draft import Draft
from viewer.formats.source import Log, Source

HEAD_BYTES = 4096


class Score(IntEnum):
    """How surely an input is in a reader's format. The best score wins."""

    NONE = 0
    # A layout that many formats embed, such as plain messages.
    EMBEDDED = 10
    # A key that other tools write too, such as `run_id`.
    POSSIBLE = 20
    LIKELY = 30
    # What a plug-in's plain True counts as.
    CLAIMED = 40
    # It bears the format's own marks. What a built-in reader's plain True counts as.
    MARKED = 50
    # It bears another format's marks too, and this reader has told the two apart.
    DISTINCT = 60

    def when(self, holds: object) -> "Score":
        return self if holds else Score.NONE


@dataclass(frozen=True)
class Folder:
    """An opened folder or archive, in which readers look for logs that are made of several files."""

    storage: Storage
    root: Location
    # Every file below it, as a path with "/".
    names: Collection[str]

    def head(self, name: str, size: int = HEAD_BYTES) -> bytes:
        """A file's first bytes, with any compression undone. Empty if it cannot be read."""
        try:
            return self.storage.head(self.root / name, size)
        except TrajscopeError:
            return b""

    def peek(self, name: str) -> Source | None:
        """A whole file, of which nothing is reported. It is read again later, so try `head` first."""
        location = self.root / name
        try:
            return Log(self.storage, location, location.parent).read(location)
        except TrajscopeError:
            return None


class FolderLog(NamedTuple):
    """Files that are one log together."""

    # Their folder: empty, or ending in "/".
    prefix: str
    # Paths from that folder.
    members: list[str]
    score: Score = Score.MARKED


@dataclass(frozen=True)
class Folders:
    """How a reader takes a log that is several files."""

    find: Callable[[Folder], Iterable[FolderLog]]
    # Given the members, each of which is `log.open(log.root / name)`.
    read: Callable[[Log, Collection[str]], Iterable[Draft]]
    # Splits the members into sets that different workers can read.
    portions: Callable[[list[str]], list[list[str]]] = lambda members: [members]
    # No member is a log by itself, so they stay together even where the user has named another format.
    is_indivisible: bool = False


@dataclass(frozen=True)
class Reader:
    name: str
    title: str
    # Every reader is asked about every file, so it should look only at `Source.head` or through `Source.holds`.
    recognises: Callable[[Source], Score | bool]
    read: Callable[[Source], Iterable[Draft]]
    # Named in seals. Raise it when the same file starts to give other events, and mark the steps that moved.
    version: str = "1"
    # For formats that are never JSON: the endings of the files to offer. The reader parses `Source.data` itself.
    suffixes: tuple[str, ...] = ()
    folders: Folders | None = None
    # Whether to offer a file unparsed, by its lower-case name and first bytes. JSON files are offered as well.
    takes_bytes: Callable[[str, bytes], bool] | None = None
    # The best score that it ever gives. It is not asked about a file for which another has given a better one.
    at_most: Score = Score.DISTINCT
