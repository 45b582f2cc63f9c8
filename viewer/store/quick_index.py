"""Two quick paths beside the general indexer, for transcripts with nothing wrong with them.

Each fills the builder and the hash as the general one would, or gives up at the first sign of anything unusual.
Without `take_lines`, opening a sealed bundle takes 29% more CPU time; without `take_drafted`, opening logs takes 23 to
47% more.
"""

import io
from array import array
from typing import Any

from viewer.files.jsonforms import canonical_writer, dump_line
from viewer.files.jsontext import parse_each
from viewer.files.quick_json import ordinary_line
from viewer.model.manifest import Json
from viewer.store.content import ContentHash
from viewer.store.lines import shape_fault
from viewer.store.steps import StepBuilder

# Only this much is held as parsed objects at a time.
_CHUNK_BYTES = 2**18
# One unusual event slows only this many.
CHUNK_EVENTS = 32


def take_lines(data: bytes, builder: StepBuilder, content: ContentHash) -> "array[int] | None":
    """Takes in stored events, a column at a time. Returns the length of each line."""
    stream, lengths = io.BytesIO(data), array("I")
    while lines := stream.readlines(_CHUNK_BYTES):
        events = parse_each(lines)
        if events is None or not _are_sound(events, len(lengths)) or not builder.extend(events):
            return None
        lengths.fromlist(list(map(len, lines)))
        content.add_all(lines, events)
    return lengths


def take_drafted(
    events: list[Json], builder: StepBuilder, content: ContentHash, first_seq: int = 0
) -> "tuple[bytes, array[int]] | None":
    """Takes in a reader's events, mostly without parsing what it writes. Returns their lines, and each one's length."""
    # Not a list of lines: orjson gives each a buffer many times its size, which is used again only if it is let go of.
    written, lengths, as_read = io.BytesIO(), array("I"), []
    for start in range(0, len(events), CHUNK_EVENTS):
        chunk = events[start : start + CHUNK_EVENTS]
        shared = canonical_writer(chunk)
        for event in chunk:
            if (write := shared or canonical_writer([event])) and (line := ordinary_line(event)):
                content.add(line, event, write)
            else:
                line = dump_line(event) + b"\n"
                [event] = parse_each([line]) or [None]
                if type(event) is not dict:
                    return None
                content.add(line, event)
            lengths.append(written.write(line))
            as_read.append(event)
    return (written.getvalue(), lengths) if _are_sound(as_read, first_seq) and builder.extend(as_read) else None


def _are_sound(events: list[Any], first_seq: int) -> bool:
    for seq, event in enumerate(events, first_seq):
        if shape_fault(event) or type(stated := event.get("seq")) is not int or stated != seq:
            return False
    return True
