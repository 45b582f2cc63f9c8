"""What a reader is given: a log's files, parsed, and the tally of what could not be read in them."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import islice
from typing import Any, overload

from viewer.errors import TrajscopeError
from viewer.files.large import LargeLines, split_frugally
from viewer.files.location import Location
from viewer.files.salvage import Broken
from viewer.files.splitting import Damage, Split
from viewer.files.storage import Storage
from viewer.formats.node import Node
from viewer.model.manifest import Json
from viewer.text import count, one_line

# Readers are first shown a few entries, and more only if none of them finds its marks there.
GLANCE, CLOSE_LOOK = 24, 2000


def of_type(kind: str | None) -> str:
    return f"of type {one_line(kind, 60)}" if kind else "of no known type"


class Log:
    """One log as it is being read: a file with any others that it names, or a folder of them."""

    def __init__(self, storage: Storage, location: Location, root: Location, is_forced: bool = False) -> None:
        self.storage = storage
        self.location = location
        # What the user opened. No file outside it is read.
        self.root = root
        # The user named the format, so records need not bear its usual marks.
        self.is_forced = is_forced
        # Not where the evidence is the one archive that they lie in.
        self.hashes_files = True
        self.problems: dict[Location, dict[Damage, None]] = {}
        # Faults that no run shows as a gap yet.
        self.unclaimed: list[tuple[Source, Damage]] = []
        # Losses that no run shows as a gap yet. Those left at the end were whole runs.
        self.unshown: set[tuple[Location, Damage]] = set()
        # By file and type, the line and pointer of each record that was not understood.
        self._unread: dict[tuple[Location, str | None], dict[tuple[int | None, str], None]] = {}
        # Those of them that no run shows as a gap yet.
        self.unplaced: set[tuple[Location, str | None]] = set()
        # Set by the loader: stores a stretch of a draft's events, which the draft then lets go of.
        self.store: Callable[[Any, list[Json]], None] | None = None

    def report(self, location: Location, damage: Damage) -> None:
        self.problems.setdefault(location, {})[damage] = None

    def count_unread(self, record: Node, kind: str | None) -> None:
        self._unread.setdefault((record.source.location, kind), {})[record.line, record.pointer] = None

    def report_unread(self) -> None:
        """Makes one problem of the unread records of each type in each file. Called by the loader."""
        for (location, kind), places in self._unread.items():
            verb = "was" if len(places) == 1 else "were"
            damage = Damage(next(iter(places))[0], f"{count(len(places), 'record')} {of_type(kind)} {verb} not read")
            self.report(location, damage)
            if (location, kind) in self.unplaced:
                self.unshown.add((location, damage))

    def forget_faults(self) -> None:
        """Whatever the other readers made of a file is not wrong with it."""
        for found in (self.problems, self.unclaimed, self.unshown, self._unread, self.unplaced):
            found.clear()

    def read(self, location: Location, is_json: bool = True) -> "Source":
        """Unless `is_json`, the source has only its `data`, and not being JSON is no damage."""
        stored, plain, shortfall = self.storage.content(location)
        digest = sha256(stored).hexdigest() if self.hashes_files else None
        if is_json:
            return Source(self, location, split_frugally(plain, shortfall), plain, digest)
        return Source(self, location, Split(lost=[Damage(None, shortfall.message)] if shortfall else []), plain, digest)

    def open(self, location: Location, is_json: bool = True) -> "Source":
        """A further file of this log. One that cannot be read is given as wholly lost."""
        try:
            source = self.read(location, is_json)
            if is_json and not source.records.intact and not source.records.lost:
                source.records.lost.append(Damage(None, "the file is empty"))
        except TrajscopeError as error:
            source = Source(self, location, Split(lost=[Damage(None, error.message)]))
        source.report_damage()
        return source

    def find(self, folder: Location, path: str) -> Location | None:
        """The regular file at a relative path, if it is within what was opened and reached through no link."""
        *parts, name = path.replace("\\", "/").split("/")
        for part in parts:
            if part == ".." and folder != self.root:
                folder = folder.parent
            elif part in self.storage.children(folder).folders:
                folder = folder / part
            elif part != ".":
                return None
        files = self.storage.children(folder).files
        return next((folder / found for found in (name, f"{name}.gz", f"{name}.zst") if found in files), None)


class Source:
    def __init__(
        self, log: Log, location: Location, records: Split, data: bytes = b"", sha256: str | None = None
    ) -> None:
        self.log = log
        self.location = location
        self.records = records
        # The file's bytes, with any compression undone.
        self.data = data
        self.sha256 = sha256
        # How many entries `head` gives.
        self.horizon = CLOSE_LOOK
        # By type, the origin of the first record that was not understood and whose run is not known.
        self.strays: dict[str | None, Json] = {}
        # For each trace that other files may hold more of, digests of the ids of its records here.
        self.pieces: dict[str, array[int]] = {}

    @cached_property
    def name_in_log(self) -> str | None:
        """None for the log's own file; else a path from its folder."""
        if self.location == self.log.location:
            return None
        main, own = (re.split(r"!?[/\\]", str(place)) for place in (self.log.location, self.location))
        shared = next((at for at, (a, b) in enumerate(zip(main, own, strict=False)) if a != b), len(main))
        return "/".join([".."] * (len(main) - shared - 1) + own[shared:])

    def documents(self) -> list[Node]:
        """The file's top-level values."""
        intact = self.records.intact
        alone = len(intact) == 1 and (not self.records.lost or isinstance(intact[0].value, Broken))
        return [Node(self, value, None if alone else line, "", losses) for value, line, losses in intact]

    def document(self) -> Node:
        """The first top-level value, which is absent if there is none."""
        if isinstance(self.records.intact, LargeLines):
            return self.stream()[0]
        return next(iter(self.documents()), Node(self, None, None, "", len(self.records.lost)))

    def entries(self) -> list[Node]:
        """The top-level values with arrays opened, so that an array and lines read the same."""
        return self._entries

    @cached_property
    def _entries(self) -> list[Node]:
        documents = self.documents()
        if all(type(node.value) is dict for node in documents):
            return documents
        return [entry for node in documents for entry in node.each()]

    def stream(self) -> Sequence[Node]:
        """The same as `entries`, except that those of a large file of lines are parsed anew each time they are used."""
        return _LargeEntries(self) if isinstance(self.records.intact, LargeLines) else self._entries

    def head(self) -> list[Node]:
        """The first entries, which can be looked at without causing faults."""
        return self._glance if self.horizon == GLANCE else [entry.lenient() for entry in self.stream()[: self.horizon]]

    @cached_property
    def _glance(self) -> list[Node]:
        return [entry.lenient() for entry in self.stream()[:GLANCE]]

    def holds(self, test: Callable[[Node], Any]) -> bool:
        """Whether one of the first entries passes the test, which may look at it without causing faults."""
        further = islice(self.stream(), GLANCE, self.horizon) if self.horizon > GLANCE else ()
        return any(map(test, self._glance)) or any(test(entry.lenient()) for entry in further)

    def matching(self, test: Callable[[Node], Any]) -> list[Node]:
        """The entries that pass the test, for formats where each is complete in itself. The rest are reported."""
        passed = [bool(test(entry.lenient())) for entry in self.entries()]
        if self.log.is_forced and not any(passed):
            passed = [isinstance(entry.value, dict) for entry in self.entries()]
        for entry, is_match in zip(self.entries(), passed, strict=True):
            if not is_match:
                entry.stray()
        return [entry for entry, is_match in zip(self.entries(), passed, strict=True) if is_match]

    def release(self) -> None:
        """Lets go of its nodes. They point back here, which would keep the parsed file until the collector next ran."""
        for name in ("_entries", "_glance"):
            vars(self).pop(name, None)

    def report_damage(self) -> None:
        for damage in (*self.records.lost, *self.records.ambiguous):
            self.log.report(self.location, damage)
        self.log.unshown.update((self.location, damage) for damage in self.records.lost)


class _LargeEntries(Sequence[Node]):
    def __init__(self, source: Source) -> None:
        self._source, self._values = source, source.records.intact

    def __len__(self) -> int:
        return len(self._values)

    @overload
    def __getitem__(self, row: int) -> Node: ...
    @overload
    def __getitem__(self, row: slice) -> list[Node]: ...
    def __getitem__(self, row: int | slice) -> Any:
        if isinstance(row, slice):
            return [self[one] for one in range(len(self))[row]]
        value, line, losses = self._values[row]
        return Node(self._source, value, line, "", losses)

    def __iter__(self) -> Iterator[Node]:
        return (Node(self._source, value, line, "", losses) for value, line, losses in self._values)
