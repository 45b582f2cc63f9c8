"""Finds the events that meet terms. This is the part of a search that runs in worker processes."""

import time
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_line
from viewer.files.jsontext import parse, parse_each, parse_embedded
from viewer.files.storage import Storage
from viewer.model.event import referenced_artifact
from viewer.model.manifest import Json
from viewer.model.run import EvidenceFile, Run
from viewer.query.narrowing import could_match
from viewer.query.sifting import candidates
from viewer.query.terms import REGEX_SECONDS, REGEX_SECONDS_A_CHARACTER, Term, as_text
from viewer.store.artifacts import artifact_files, read_unchanged
from viewer.store.blocks import Blocks
from viewer.store.lines import parse_event

# The position that stands for the run's manifest and label.
MANIFEST = -1
_NOT_TEXT = frozenset({"seq", "type", "origin", "salt"})
_PARSED_AT_ONCE = 50
_BEFORE, _AFTER = 40, 200
ArtifactText = Callable[[str], Any]


def _span(offsets: Sequence[int], lengths: Sequence[int]) -> int:
    return offsets[-1] + lengths[-1] - offsets[0] if offsets else 0


@dataclass
class Stretch:
    """Consecutive events of one run, with all that a worker needs to read them."""

    blocks: Blocks
    first: int
    offsets: "array[int]"
    lengths: "array[int]"
    lines: Sequence[int]
    # The rows that show a gap, whatever their bytes say.
    unreadable: list[int]
    artifacts: dict[str, EvidenceFile]
    # The label and the manifest, in one stretch of each run.
    manifest: tuple[str, bytes] | None

    @classmethod
    def of(cls, run: Run, first: int, end: int, with_manifest: bool) -> "Stretch":
        found = run.transcript
        offsets, lengths = found.offsets[first:end], found.lengths[first:end]
        blocks = Blocks.of(found, offsets[0] if offsets else 0, _span(offsets, lengths))
        manifest = (run.label, run.manifest_json) if with_manifest else None
        unreadable = found.unreadable[bisect_left(found.unreadable, first) : bisect_left(found.unreadable, end)]
        lines, rows = found.lines[first:end], [position - first for position in unreadable]
        return cls(blocks, first, offsets, lengths, lines, rows, artifact_files(run.provenance), manifest)

    @property
    def span(self) -> int:
        return _span(self.offsets, self.lengths)

    @property
    def size(self) -> int:
        return self.span + len(self.manifest[1] if self.manifest else b"")

    def read(self) -> tuple[bytes, list[int]]:
        """The bytes, and where in them each event begins."""
        if not self.offsets:
            return b"", []
        base = self.offsets[0]
        [data] = self.blocks.read([(base, self.span)])
        return data, [offset - base for offset in self.offsets]

    def events(
        self, data: bytes, starts: list[int], rows: Sequence[int], terms: Sequence[Term] = ()
    ) -> Iterator[tuple[int, Json]]:
        """Those of `rows`, and then the manifest, unless it cannot meet any of the `terms` given."""
        for at in range(0, len(rows), _PARSED_AT_ONCE):
            some = rows[at : at + _PARSED_AT_ONCE]
            lines = [data[starts[row] : starts[row] + self.lengths[row]] for row in some]
            events = None if self.unreadable else parse_each(lines)
            events = events or [parse_event(line, self.lines[row], []) for row, line in zip(some, lines, strict=True)]
            yield from zip([self.first + row for row in some], events, strict=True)
        if self.manifest and (not terms or candidates(terms, dump_line(self.manifest[0]) + self.manifest[1], [0])):
            yield (
                MANIFEST,
                {"type": None, "label": self.manifest[0], "manifest": list(parse(self.manifest[1]).values())},
            )


def _artifact_reader(storage: Storage, stretch: Stretch) -> ArtifactText:
    @lru_cache(maxsize=4)
    def text(digest: str) -> str:
        file = stretch.artifacts.get(digest)
        return read_unchanged(storage, file).decode("utf-8", "replace") if file else ""

    return text


def _gather(value: Any, texts: list[str], artifact: ArtifactText) -> None:
    kind = type(value)
    if kind is str:
        texts.append(value)
        # Results are often JSON inside a string, and are shown with its escapes undone.
        if value[:1] in "{[" and "\\" in value and (inner := parse_embedded(value)) is not value:
            _gather(inner, texts, artifact)
    elif kind is dict:
        if "$artifact" in value and (digest := referenced_artifact(value)):
            # As in the transcript, references within an artifact are not followed.
            _gather(artifact(digest), texts, lambda digest: None)
        for key, item in value.items():
            if type(item) is str and item[:1] not in "{[":
                texts += key, item
            else:
                texts.append(key)
                _gather(item, texts, artifact)
    elif kind is list:
        for item in value:
            _gather(item, texts, artifact)
    elif value is not None:
        texts.append(str(value).lower())


def _texts(event: Json, kind: str | None, keys: tuple[str, ...], artifact: ArtifactText) -> list[str]:
    """The values, and the keys within them, that a field covers."""
    texts: list[str] = []
    if not keys:
        for key, value in event.items():
            if key in _NOT_TEXT:
                continue
            if type(value) is str and value[:1] not in "{[":
                texts.append(value)
            else:
                _gather(value, texts, artifact)
    elif kind is None or event["type"] == kind:
        for key in keys:
            _gather(event.get(key), texts, artifact)
    return texts


def _test(term: Term, artifact: ArtifactText) -> Callable[[Json], object]:
    kind, keys = term.field.event_type, term.field.event_keys
    if term.operator == ":":
        lowered = term.lowered
        return lambda event: lowered in "\n".join(_texts(event, kind, keys, artifact)).lower()
    if term.operator == "~":
        may_meet = could_match(term.wanted)

        def meets(event: Json) -> object:
            texts = _texts(event, kind, keys, artifact)
            return texts and may_meet(text := "\n".join(texts)) and term.search(text)

        return meets
    return lambda event: any(map(term.accepts, _texts(event, kind, keys, artifact)))


class Scanned(NamedTuple):
    # For each term.
    positions: "list[array[int]]"
    is_cut_short: bool


def scan(stretches: list[Stretch], terms: list[Term], enough: int | None) -> list[Scanned | TrajscopeError]:
    """For each stretch, the positions that meet each term; or why it could not be read.

    Once `enough` have been found in all, a stretch is left as soon as it has one for every term.
    """
    slow = next((term for term in terms if term.operator == "~"), None)
    # Many texts that each stay just within their own limit must not add up without end.
    deadline = time.monotonic() + 5 * (REGEX_SECONDS + sum(s.size for s in stretches) * REGEX_SECONDS_A_CHARACTER)
    results: list[Scanned | TrajscopeError] = []
    with Storage() as storage:
        for stretch in stretches:
            artifact = _artifact_reader(storage, stretch)
            tests = [(_test(term, artifact), array("i")) for term in terms]
            unsatisfied = len(tests)
            try:
                data, starts = stretch.read()
                rows = candidates(terms, data, starts, stretch.unreadable)
                for position, event in stretch.events(data, starts, rows, terms):
                    for test, positions in tests:
                        if test(event):
                            positions.append(position)
                            unsatisfied -= len(positions) == enough
                    if not unsatisfied:
                        break
                    if slow and time.monotonic() > deadline:
                        raise slow.too_slow()
            except TrajscopeError as error:
                if error.file is None:
                    raise
                results.append(error)
            else:
                results.append(Scanned([positions for _, positions in tests], not unsatisfied))
                enough = enough and max(enough - min(len(positions) for _, positions in tests), 1)
    return results


class Excerpt(NamedTuple):
    # What the event is, such as a tool's name or a speaker.
    what: str
    before: str
    match: str
    after: str


def excerpts(stretches: list[Stretch], terms: list[Term]) -> list[Excerpt]:
    """One for each stretch, which holds a single event or only the manifest."""
    found = []
    with Storage() as storage:
        for stretch in stretches:
            try:
                _, event = next(stretch.events(*stretch.read(), range(len(stretch.offsets))))
                found.append(_excerpt(event, terms, _artifact_reader(storage, stretch)))
            except TrajscopeError as error:
                found.append(Excerpt("", "", "", error.message))
    return found


def _excerpt(event: Json, terms: list[Term], artifact: ArtifactText) -> Excerpt:
    kind = event["type"] or "manifest"
    names = {"action": event.get("name"), "message": event.get("role"), "observation": "result"}
    what = str(names.get(kind) or kind.replace("_", " "))[:_AFTER]
    # A tool's name or an event's type is already in `what`.
    for term in (term for term in terms if term.name not in ("tool", "type")):
        text = "\n".join(_texts(event, term.field.event_type, term.field.event_keys, artifact))
        if text and (span := term.span_in(text)):
            start, end = span[0], min(span[1], span[0] + _AFTER)
            before = "…" * (start > _BEFORE) + text[max(start - _BEFORE, 0) : start]
            return Excerpt(what, before, text[start:end], text[end : end + _AFTER])
    body = next(
        (
            event[key]
            for key in ("arguments", "error", "output", "text")
            if isinstance(event.get(key), str | dict | list)
        ),
        None,
    )
    rest = {key: value for key, value in event.items() if key not in (*_NOT_TEXT, "time", "id")}
    return Excerpt(what, "", "", as_text(rest if body is None else body)[:_AFTER])
