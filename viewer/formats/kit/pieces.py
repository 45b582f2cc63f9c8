"""For formats in which one trace may lie in several lines, pages or files.

A reader notes in `Source.pieces` which records of which trace each file holds. The loader then has the files that
share a trace read again together.
"""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import TypeVar

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.reader import Folders
from viewer.formats.source import Log, Source

T = TypeVar("T")
_LAST_PAGE = "last"


def together(read: Callable[[list[Source]], Iterable[Draft]]) -> Folders:
    def read_members(log: Log, members: Collection[str]) -> Iterable[Draft]:
        for draft in read([log.open(log.root / name) for name in members]):
            # The readers' first versions made a run of each file's part.
            if len(draft.sources) > 1:
                draft.mark_unmappable()
            yield draft

    return Folders(lambda _: (), read_members)


def note_piece(record: Node, trace_id: str | None, record_id: object) -> None:
    if trace_id:
        digest = blake2b(ascii(record_id).encode(), digest_size=8).digest()
        record.source.pieces.setdefault(trace_id, array("Q")).frombytes(digest)


def each_trace(log: Log, traces: Mapping[str | None, T]) -> Iterator[tuple[str | None, T]]:
    """Any trace may have had records where a file is at fault, so each is shown the faults found so far."""
    faults = list(log.unclaimed)
    for trace in traces.items():
        log.unclaimed = list(faults)
        yield trace


class Pages:
    """The pages of an API's answer. Unless all are there, any trace in them may lack records."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._needed: dict[str, Node] = {}

    def add(self, page: Node, cursor: object) -> None:
        """`cursor` leads to the next page, if there is one."""
        self._note(page, f"before {cursor}" if cursor else _LAST_PAGE, [_LAST_PAGE])

    def add_numbered(self, page: Node, number: int, total: int) -> None:
        # Each page asks for the next, so any that is missing is asked for.
        self._note(page, str(number), map(str, {1, min(number + 1, total), total} - {0}))

    def _note(self, page: Node, name: str, needed: Iterable[str]) -> None:
        note_piece(page, "pages", name)
        self._seen.add(name)
        self._needed |= dict.fromkeys(needed, page)

    def report(self) -> None:
        for name, page in self._needed.items():
            if name not in self._seen:
                page.fault("is one page of several, and not all of them were opened; open the pages together")
                return
