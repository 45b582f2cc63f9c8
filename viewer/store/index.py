"""Builds a transcript's index from its bytes."""

import io
import sys
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate
from typing import Any

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import OrdinaryWriter, canonical, dump_line
from viewer.files.jsontext import parse_each
from viewer.files.limits import limits, over_limit
from viewer.files.splitting import Damage
from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.store.digests import Digester
from viewer.store.lines import event_lines, parse_event, shape_fault
from viewer.store.steps import StepBuilder

# Only this much is held as parsed objects at a time.
_CHUNK_BYTES = 2**18
# Of each event: its offset, its length and its line number.
_Places = tuple["array[int]", "array[int]", Sequence[int]]


@dataclass
class Indexed:
    transcript: Transcript
    # Unlike the hash of the file, this ignores line ends, blank lines and where a reader found each event.
    content_sha256: str
    damage: list[Damage]

    @property
    def unreadable_lines(self) -> int:
        return len(self.transcript.unreadable)


def index_events(data: bytes, artifacts: Collection[str] = (), digester: Digester | None = None) -> Indexed:
    longest = limits().line_bytes
    if len(data) > longest and any(len(line) > longest for line in io.BytesIO(data)):
        raise TrajscopeError(over_limit("line_bytes", "the size of one event"))
    digester = digester or Digester()
    return _index_sound(data, StepBuilder(artifacts, digester)) or _index_any(data, StepBuilder(artifacts, digester))


def _index_sound(data: bytes, builder: StepBuilder) -> Indexed | None:
    """The same result as `_index_any`, a column at a time. It gives up at the first sign of anything unusual."""
    stream = io.BytesIO(data)
    lengths, content = array("I"), sha256()
    while lines := stream.readlines(_CHUNK_BYTES):
        events = parse_each(lines)
        if events is None or not _are_sound(events, len(lengths)) or not builder.extend(events):
            return None
        lengths.fromlist(list(map(len, lines)))
        has_origins = [event for event in events if "origin" in event]
        content.update(b"".join(map(_content, lines, events) if has_origins else map(bytes.strip, lines)))
    return _finish(builder, data, _end_to_end(lengths), content.hexdigest())


def index_drafted(events: list[Json]) -> tuple[bytes, Indexed]:
    """Events written as lines, and what `index_events` would make of those, mostly without parsing them again."""
    writer, content = OrdinaryWriter(), sha256()
    lines, as_read = [], []
    for event in events:
        if (line := writer.line(event)) and event.get("origin") is not None:
            event = event.copy()
            del event["origin"]
            content.update(writer.canonical(event))
        else:
            line = line or dump_line(event) + b"\n"
            [event] = parse_each([line]) or [None]
            content.update(_content(line, event) if type(event) is dict else b"")
        lines.append(line)
        as_read.append(event)
    data, builder = b"".join(lines), StepBuilder((), Digester())
    if len(data) > limits().line_bytes or not _are_sound(as_read, 0) or not builder.extend(as_read):
        return data, index_events(data)
    return data, _finish(builder, data, _end_to_end(array("I", list(map(len, lines)))), content.hexdigest())


def _end_to_end(lengths: "array[int]") -> _Places:
    return array("Q", list(accumulate(lengths, initial=0))[:-1]), lengths, range(1, len(lengths) + 1)


def _are_sound(events: list[Any], first_seq: int) -> bool:
    for seq, event in enumerate(events, first_seq):
        if shape_fault(event) or type(stated := event.get("seq")) is not int or stated != seq:
            return False
    return True


def _content(line: bytes, event: Json) -> bytes:
    return line.strip() if event.pop("origin", None) is None else canonical(event)


def _finish(builder: StepBuilder, data: bytes, places: _Places, content_sha256: str) -> Indexed:
    steps, event_steps = builder.finish()
    steps.names = list(map(sys.intern, steps.names))
    return Indexed(Transcript(steps, *places, event_steps, size=len(data)), content_sha256, [])


def _index_any(data: bytes, builder: StepBuilder) -> Indexed:
    offsets, lengths, lines = array("Q"), array("I"), array("I")
    content = sha256()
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
        content.update(_content(line, event))
    indexed = _finish(builder, data, (offsets, lengths, lines), content.hexdigest())
    indexed.transcript.unreadable, indexed.damage = tuple(unreadable), damage
    return indexed
