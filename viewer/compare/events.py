"""Reads the events that comparisons need beyond actions and results."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.blocks import Blocks
from viewer.store.events import read_all, read_events
from viewer.store.lines import parse_event

# A plain word may be spelt with escapes.
_ESCAPED_LETTERS = (b"\\u004", b"\\u005", b"\\u006", b"\\u007")


class Placed(NamedTuple):
    position: int
    step: int
    event: Json


def events_of(run: Run, kinds: Collection[str]) -> Iterator[Placed]:
    """The events of these types, in order."""
    # A damaged line is a gap without saying so.
    found = events_with(run, [f'"{kind}"'.encode() for kind in kinds], run.transcript.unreadable)
    return (placed for placed in found if placed.event["type"] in kinds)


def events_with(run: Run, clues: Collection[bytes], also: Iterable[int] = ()) -> Iterator[Placed]:
    """The events whose lines could hold one of the clues, in order. No other line is parsed."""
    transcript = run.transcript
    data, offsets, lengths = read_all(transcript), transcript.offsets, transcript.lengths
    positions = set(also)
    for clue in (*clues, *(_ESCAPED_LETTERS if b"\\u00" in data else ())):
        at = data.find(clue)
        while at >= 0:
            position = bisect_right(offsets, at) - 1
            positions.add(position)
            at = data.find(clue, max(at + 1, offsets[position] + lengths[position]))
    for position in sorted(positions):
        line = data[offsets[position] : offsets[position] + lengths[position]]
        yield Placed(position, transcript.event_steps[position], parse_event(line, transcript.lines[position], []))


def events_at(run: Run, positions: list[int]) -> Iterator[Placed]:
    """One at a time, so that a whole run can be walked in little memory."""
    transcript = run.transcript
    lines = Blocks.of(transcript).read((transcript.offsets[at], transcript.lengths[at]) for at in positions)
    for position, line in zip(positions, lines, strict=False):
        yield Placed(position, transcript.event_steps[position], parse_event(line, transcript.lines[position], []))


def events_in_step(run: Run, step: int) -> list[Json]:
    """Everything that belongs to a step; one past the last step is the run's end."""
    import numpy as np

    return read_events(run.transcript, np.flatnonzero(np.asarray(run.transcript.event_steps) == step).tolist())


def stored_artifact(run: Run, digest: str) -> bytes | None:
    """None where the run does not hold it, or no longer does."""
    if digest not in run.provenance.artifacts:
        return None
    places = (file.location for file in run.provenance.files if file.sha256 == digest)
    try:
        with Storage() as storage:
            data = storage.read(next(places, run.provenance.location / "artifacts" / digest))
    except TrajscopeError:
        return None
    return data if sha256(data).hexdigest() == digest else None
