"""Reads the events that comparisons need beyond actions and results."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.events import read_all, read_events
from viewer.store.lines import parse_event


class Placed(NamedTuple):
    position: int
    step: int
    event: Json


def events_of(run: Run, kinds: Collection[str]) -> Iterator[Placed]:
    """The events of these types, in order. Lines that cannot be one are not parsed."""
    transcript = run.transcript
    data = read_all(transcript)
    # A type may be spelt with escapes, and a damaged line is a gap without saying so.
    wanted = re.compile(b"" if "gap" in kinds else "|".join([*(f'"{kind}"' for kind in kinds), r"\\u00[67]"]).encode())
    for position, (start, length) in enumerate(zip(transcript.offsets, transcript.lengths, strict=True)):
        if wanted.search(data, start, start + length):
            event = parse_event(data[start : start + length], transcript.lines[position], [])
            if event["type"] in kinds:
                yield Placed(position, transcript.event_steps[position], event)


def events_in_step(run: Run, step: int) -> list[Json]:
    """Everything that belongs to a step; one past the last step is the run's end."""
    import numpy as np

    return read_events(run.transcript, np.flatnonzero(np.asarray(run.transcript.event_steps) == step).tolist())
