"""Finds the rollouts that belong with one: its sub-agents, and the thread that it was forked from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID
from weakref import WeakKeyDictionary

from viewer.errors import TrajscopeError
from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.files.splitting import as_utf8
from viewer.files.storage import Storage
from viewer.formats.node import Node
from viewer.formats.source import Source

# A header names the thread and its parent first, and then holds the whole system prompt.
_START_BYTES, _HEADER_BYTES = 2**13, 2**20
_ID_LENGTH = 36
_HISTORY = ("response_item", "compacted")


class Relative(NamedTuple):
    location: Location
    id: str | None
    parent: str | None
    # What its parent knows it by, besides its id.
    path: str | None


# Every rollout of a folder asks about the same neighbours, so each job looks at them once.
_SUBAGENTS: WeakKeyDictionary[Storage, dict[Location, list[Relative]]] = WeakKeyDictionary()


def is_early_header(entry: Node) -> bool:
    return entry.has("id", "timestamp") and "instructions" in entry.value and "type" not in entry.value


def header_of(source: Source) -> Node:
    """The first: any later one is a repeat, or was copied from a parent."""
    for line in source.stream():
        if is_early_header(line):
            return line
        if line.has("payload") and line.get("type") == "session_meta":
            return line["payload"]
    return Node(source, None, None, lenient=True)


def spawn_fact(header: Node, key: str) -> str | None:
    header = header.lenient()
    return header.name_at(key) or header["source"]["subagent"]["thread_spawn"].name_at(key)


class Family:
    def __init__(self, source: Source) -> None:
        self._source, self._log = source, source.log
        # Each file joins a run once, which also ends any ring of references.
        self._taken = {source.location}

    def children(self, source: Source, thread: str | None) -> list[Relative]:
        """Those in its folder. Others are looked for by `find`, once they are known to exist."""
        folder, known = source.location.parent, _SUBAGENTS.setdefault(self._log.storage, {})
        if folder not in known:
            known[folder] = list(self._in(folder, "parent_thread_id"))
        return [one for one in known[folder] if thread and one.parent == thread]

    def find(self, thread: str | None) -> Relative | None:
        """Beside the log, or else anywhere in what was opened under a name that holds the id, as Codex names them."""
        for folder in self._likely_folders(thread) if thread else ():
            for one in self._in(folder, str(thread)):
                if thread in (one.id, one.location.stem[-_ID_LENGTH:]) and one.location not in self._taken:
                    return one
        return None

    def take(self, relative: Relative | None) -> Source | None:
        if relative is None or relative.location in self._taken:
            return None
        self._taken.add(relative.location)
        return self._log.open(relative.location)

    def _likely_folders(self, thread: str) -> Iterator[Location]:
        yield self._source.location.parent
        # A lone file's folder may be a whole home folder, which the user did not ask to have searched.
        folders = [] if self._log.root == self._source.location.parent else [self._log.root]
        for folder in folders:
            files, below = self._log.storage.children(folder)
            if any(thread in name for name in files):
                yield folder
            folders += [folder / name for name in below]

    def _in(self, folder: Location, word: str) -> Iterator[Relative]:
        """The rollouts that have a word in their name or near their start."""
        storage = self._log.storage
        for name in storage.children(folder).files:
            with suppress(TrajscopeError):
                if ".jsonl" in name.lower() and (
                    word in name or word.encode(errors="replace") in as_utf8(storage.head(folder / name, _START_BYTES))
                ):
                    line = as_utf8(storage.head(folder / name, _HEADER_BYTES)).lstrip().partition(b"\n")[0]
                    header = Node(self._source, parse(line, []), None, lenient=True)["payload"]
                    parent, path = spawn_fact(header, "parent_thread_id"), spawn_fact(header, "agent_path")
                    if header.has("id"):
                        yield Relative(folder / name, header.name_at("id"), parent, path)

    def own_start(self, source: Source, header: Node, parent: Source | None) -> int:
        """The row at which a sub-agent's own history starts, after what it copied from its parent."""
        lines, header = source.stream(), header.lenient()
        if (start := header["subagent_history_start_ordinal"].number()) is not None:
            ordinals = (line.lenient()["ordinal"].number() for line in lines)
            own = (row for row, ordinal in enumerate(ordinals) if (row if ordinal is None else ordinal) >= start)
            return next(own, len(lines))
        headers = (line for line in source.head() if line.get("type") == "session_meta")
        if not header.has("forked_from_id") and all(line["payload"].get("id") == header.get("id") for line in headers):
            return 0
        if (row := _first_own_turn(source, header)) is not None:
            return row
        if parent is None and (relative := self.find(spawn_fact(header, "parent_thread_id"))):
            parent = self._log.read(relative.location)
        if parent is None:
            header.remark("opens with a copy of its parent's history, which is shown as its own: the end is not marked")
        return _end_of_copy(source, parent) if parent else 0


def _made_at(identifier: str | None) -> int | None:
    """Codex's ids are UUIDs of version 7, which start with the time."""
    with suppress(ValueError):
        if (uuid := UUID(identifier or "")).version == 7:
            return uuid.int >> 80
    return None


def _first_own_turn(source: Source, header: Node) -> int | None:
    if born := _made_at(header.text_at("id")):
        for row, line in enumerate(source.stream()):
            if (_made_at(line.lenient()["payload"].text_at("turn_id")) or 0) >= born:
                return row
    return None


def _end_of_copy(source: Source, parent: Source) -> int:
    """The copy holds items of the parent in their order, though not all of them."""
    originals = (line.get("payload") for line in map(Node.lenient, parent.stream()) if line.get("type") in _HISTORY)
    end = 0
    for row, line in enumerate(map(Node.lenient, source.stream())):
        if line.get("type") in _HISTORY:
            if line.get("payload") not in originals:
                break
            end = row + 1
    return end
