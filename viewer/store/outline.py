"""What a list of runs needs of a log's events: the steps' names and the content hash. The events are not kept.

Without it, listing logs takes 21 to 32% more CPU time.
"""

from array import array
from collections.abc import Callable

from viewer.files.jsonforms import canonical_writer, dump_line
from viewer.files.limits import limits
from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.store.content import ContentHash
from viewer.store.index import Indexed, refuse_long_lines
from viewer.store.lines import parse_event, shape_fault
from viewer.store.quick_index import CHUNK_EVENTS
from viewer.store.steps import StepNames

# An event's line is its normal form and its origin, and no origin comes near this.
_ORIGIN_BYTES = 2**16


class Outline:
    """Takes the events of a built-in reader as `StreamedTranscript` does, and gives the same hash and names."""

    def __init__(self) -> None:
        self._content, self._names = ContentHash(), StepNames()
        self._count = 0

    def add(self, events: list[Json]) -> None:
        surely_short = limits().line_bytes - _ORIGIN_BYTES
        for start in range(0, len(events), CHUNK_EVENTS):
            chunk = events[start : start + CHUNK_EVENTS]
            shared = canonical_writer(chunk)
            for row, event in enumerate(chunk):
                text = _normal_form(event, shared or canonical_writer([event]))
                if text and len(text) < surely_short:
                    self._content.add_normal_form(text)
                else:
                    refuse_long_lines(line := dump_line(event) + b"\n")
                    chunk[row] = parse_event(line, self._count + row + 1, [])
                    self._content.add(line, chunk[row])
            self._names.extend(chunk, self._count)
            self._count += len(chunk)

    def finish(self) -> Indexed:
        nowhere = array("Q"), array("I"), (), array("i")
        return Indexed(Transcript(self._names.finish(), *nowhere), self._content.hexdigest(), [])


def _normal_form(event: Json, write: Callable[[Json], bytes] | None) -> bytes | None:
    """None if the event might not be read back from its line as it is."""
    rest = event.copy()
    if write is None or rest.pop("origin", None) is None or shape_fault(rest):
        return None
    try:
        return write(rest)
    except TypeError:
        return None
