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


def index_events(data: bytes, artifacts: Collection[str] = (), digester: Digester | None = None) -> Indexed:
    builder = StepBuilder(artifacts, digester or Digester())
    offsets, lengths, lines, checksums = array("Q"), array("I"), array("I"), array("I")
    content = sha256()
    damage: list[Damage] = []
    for number, offset, line in event_lines(data):
        event = parse_event(line, number, damage)
        builder.add(event)
        offsets.append(offset)
        lengths.append(len(line))
        lines.append(number)
        checksums.append(crc32(line))
        if type(event.get("seq", 0)) is not int:
            damage.append(Damage(number, "seq should be a whole number"))
        content.update(line.strip() if event.pop("origin", None) is None else canonical(event))
    steps, event_steps = builder.finish()
    steps.names = list(map(sys.intern, steps.names))
    transcript = Transcript(steps, offsets, lengths, lines, checksums, event_steps, size=len(data))
    return Indexed(transcript, content.hexdigest(), damage)
