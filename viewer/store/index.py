"""Builds a transcript's index from its bytes."""

import io
import sys
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_line
from viewer.files.limits import limits, over_limit
from viewer.files.splitting import Damage
from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.store.content import ContentHash
from viewer.store.digests import Digester
from viewer.store.lines import event_lines, parse_event
from viewer.store.quick_index import take_drafted, take_lines
from viewer.store.steps import StepBuilder

# Of each event: its offset, its length and its line number.
_Places = tuple["array[int]", "array[int]", Sequence[int]]


@dataclass
class Indexed:
    transcript: Transcript
    content_sha256: str
    damage: list[Damage]

    @property
    def unreadable_lines(self) -> int:
        return len(self.transcript.unreadable)


def refuse_long_lines(data: bytes) -> None:
    longest = limits().line_bytes
    if len(data) > longest and any(len(line) > longest for line in io.BytesIO(data)):
        raise TrajscopeError(over_limit("line_bytes", "the size of one event"))


def index_events(data: bytes, artifacts: Collection[str] = (), digester: Digester | None = None) -> Indexed:
    refuse_long_lines(data)
    digester = digester or Digester()
    builder, content = StepBuilder(artifacts, digester), ContentHash()
    if (lengths := take_lines(data, builder, content)) is not None:
        return index_built(builder, lengths, content)
    return _index_any(data, StepBuilder(artifacts, digester))


def index_drafted(events: list[Json]) -> tuple[bytes, Indexed]:
    """A reader's events written as lines, and what `index_events` makes of those."""
    builder, content = StepBuilder((), Digester()), ContentHash()
    data, lengths = take_drafted(events, builder, content) or (b"".join(dump_line(one) + b"\n" for one in events), None)
    if lengths is None or len(data) > limits().line_bytes:
        return data, index_events(data)
    return data, index_built(builder, lengths, content)


def index_built(builder: StepBuilder, lengths: "array[int]", content: ContentHash) -> Indexed:
    """Of sound events that lie end to end, a line each."""
    offsets = array("Q", accumulate(lengths, initial=0))
    return _finish(builder, offsets.pop(), (offsets, lengths, range(1, len(lengths) + 1)), content)


def _finish(builder: StepBuilder, size: int, places: _Places, content: ContentHash) -> Indexed:
    steps, event_steps = builder.finish()
    steps.names = list(map(sys.intern, steps.names))
    return Indexed(Transcript(steps, *places, event_steps, size=size), content.hexdigest(), [])


def _index_any(data: bytes, builder: StepBuilder) -> Indexed:
    offsets, lengths, lines = array("Q"), array("I"), array("I")
    content = ContentHash()
    damage: list[Damage] = []
    # None after a gap, which may stand for any number of events.
    expected_seq: int | None = 0
    unreadable = []
    for number, offset, line in event_lines(data):
        known = len(damage)
        event = parse_event(line, number, damage)
        is_gap, seq = event["type"] == "gap", event.get("seq")
        if len(damage) > known:
            unreadable += [len(offsets)] * is_gap
            builder.doubt_next()
        if type(seq) is not int:
            damage += [] if seq is None else [Damage(number, "seq should be a whole number")]
            seq = expected_seq
        elif seq != expected_seq and expected_seq is not None and not is_gap:
            damage.append(Damage(number, f"seq is {seq} where {expected_seq} was due"))
            builder.doubt_next()
        expected_seq = None if is_gap or seq is None else seq + 1
        if fault := builder.add(event):
            damage.append(Damage(number, fault))
        offsets.append(offset)
        lengths.append(len(line))
        lines.append(number)
        content.add(line, event)
    indexed = _finish(builder, len(data), (offsets, lengths, lines), content)
    indexed.transcript.unreadable, indexed.damage = tuple(unreadable), damage
    return indexed
