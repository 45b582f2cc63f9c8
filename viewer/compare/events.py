"""Reads the events that comparisons need beyond actions and results."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from typing import NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store import events as stored


class Placed(NamedTuple):
    position: int
    step: int
    event: Json


def events_of(run: Run, kinds: Collection[str]) -> Iterator[Placed]:
    """The events of these types, in order. None may be an action or a result."""
    found = events_at(run, stored.positions_of_kinds(run.transcript, kinds))
    return (placed for placed in found if placed.event["type"] in kinds)


def events_with(run: Run, clues: Collection[bytes]) -> Iterator[Placed]:
    """The events whose lines could hold one of the clues, in order. No other line is parsed."""
    return events_at(run, stored.positions_holding(run.transcript, clues))


def events_at(run: Run, positions: list[int]) -> Iterator[Placed]:
    steps = map(run.transcript.event_steps.__getitem__, positions)
    return map(Placed, positions, steps, stored.events_at(run.transcript, positions))


def events_in_step(run: Run, step: int) -> list[Json]:
    """Everything that belongs to a step; one past the last step is the run's end."""
    import numpy as np

    return stored.read_events(run.transcript, np.flatnonzero(np.asarray(run.transcript.event_steps) == step).tolist())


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
