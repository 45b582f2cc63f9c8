"""Builds a transcript's index from its bytes."""

import sys
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from zlib import crc32

from viewer.files.jsontext import canonical
from viewer.files.records import Damage
from viewer.model.transcript import Transcript
from viewer.store.digests import Digester
from viewer.store.lines import event_lines, parse_event
from viewer.store.steps import StepBuilder


@dataclass
class Indexed:
    transcript: Transcript
    # Unlike the hash of the file, this ignores line ends, blank lines and where a reader found each event.
    content_sha256: str
    damage: list[Damage]
    unreadable_lines: int = 0


def index_events(data: bytes, artifacts: Collection[str] = (), digester: Digester | None = None) -> Indexed:
    builder = StepBuilder(artifacts, digester or Digester())
    offsets, lengths, lines, checksums = array("Q"), array("I"), array("I"), array("I")
    content = sha256()
    damage: list[Damage] = []
    # None after a gap, which may stand for any number of events.
    expected_seq: int | None = 0
    unreadable = 0
    for number, offset, line in event_lines(data):
        known = len(damage)
        event = parse_event(line, number, damage)
        is_gap, seq = event["type"] == "gap", event.get("seq")
        if len(damage) > known:
            unreadable += is_gap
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
        checksums.append(crc32(line))
        content.update(line.strip() if event.pop("origin", None) is None else canonical(event))
    steps, event_steps = builder.finish()
    steps.names = list(map(sys.intern, steps.names))
    transcript = Transcript(steps, offsets, lengths, lines, checksums, event_steps, size=len(data))
    return Indexed(transcript, content.hexdigest(), damage, unreadable)
