"""Reads events back through the index, refusing bytes that changed since they were indexed."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.store.blocks import Blocks
from viewer.store.lines import parse_event

# A plain word may be spelt with escapes.
_ESCAPED_LETTERS = (b"\\u004", b"\\u005", b"\\u006", b"\\u007")
_SIFTED_AT_ONCE = 4000


def read_all(transcript: Transcript) -> bytes:
    return b"".join(Blocks.of(transcript).read([(0, transcript.size)])) if transcript.size else b""


def read_lines(transcript: Transcript, positions: list[int]) -> list[bytes]:
    parts = [(transcript.offsets[position], transcript.lengths[position]) for position in positions]
    return list(Blocks.of(transcript).read(parts)) if parts else []


def read_events(transcript: Transcript, positions: Iterable[int]) -> list[Json]:
    positions = list(positions)
    lines = zip(read_lines(transcript, positions), positions, strict=True)
    return [parse_event(line, transcript.lines[position], []) for line, position in lines]


def events_at(transcript: Transcript, positions: Sequence[int]) -> Iterator[Json]:
    """One at a time, so that a whole run can be walked in little memory."""
    lines = Blocks.of(transcript).read((transcript.offsets[at], transcript.lengths[at]) for at in positions)
    return (parse_event(line, transcript.lines[at], []) for at, line in zip(positions, lines, strict=False))


def positions_holding(transcript: Transcript, clues: Collection[bytes]) -> list[int]:
    """Of the lines that could hold one of the clues, in order. None is parsed."""
    offsets, lengths = transcript.offsets, transcript.lengths
    positions = set()
    for first in range(0, len(offsets), _SIFTED_AT_ONCE):
        start, last = offsets[first], min(first + _SIFTED_AT_ONCE, len(offsets)) - 1
        size = offsets[last] + lengths[last] - start
        [data] = Blocks.of(transcript, start, size).read([(start, size)])
        for clue in (*clues, *(_ESCAPED_LETTERS if b"\\" in data and b"\\u00" in data else ())):
            at = data.find(clue)
            while at >= 0:
                positions.add(position := bisect_right(offsets, start + at) - 1)
                at = data.find(clue, max(at + 1, offsets[position] + lengths[position] - start))
    return sorted(positions)


def positions_of_kinds(transcript: Transcript, kinds: Collection[str]) -> list[int]:
    """Of the lines that could be events of these types, which are not actions or results."""
    steps = transcript.steps
    if not steps.are_replies and len(transcript) == 2 * len(steps) - steps.result_event.count(-1):
        return []
    # A damaged line is a gap without saying so.
    return sorted({*transcript.unreadable, *positions_holding(transcript, [f'"{kind}"'.encode() for kind in kinds])})


def continued_input(seq: int, shared: int, rest: list[Any]) -> Json:
    """A model input that starts with the first `shared` messages of the input of the event `seq`."""
    return {"$continues": seq, "shared": shared, "then": rest}


def resolved_input(transcript: Transcript, position: int) -> Any:
    """A model call's whole input, also where it is stored as a continuation of an earlier one."""
    value: Any = read_events(transcript, [position])[0].get("input")
    links: list[Json] = []
    while _is_continued(value) and 0 <= value["$continues"] < position:
        links.append(value)
        position = value["$continues"]
        value = read_events(transcript, [position])[0].get("input")
    if not isinstance(value, list):
        return links[0] if links else value
    for link in reversed(links):
        value[link["shared"] :] = link["then"]
    return value


def _is_continued(value: Any) -> bool:
    kinds = (("$continues", int), ("shared", int), ("then", list))
    return isinstance(value, dict) and all(type(value.get(key)) is kind for key, kind in kinds)


def read_step(transcript: Transcript, step: int) -> tuple[Json, Json | None]:
    """A step's action (or reply) and its result."""
    action, *result = read_events(transcript, step_events(transcript, step))
    return action, result[0] if result else None


def step_events(transcript: Transcript, step: int) -> list[int]:
    """The positions of a step's action (or reply) and its result."""
    steps = transcript.steps
    return [at for at in dict.fromkeys((steps.action_event[step - 1], steps.result_event[step - 1])) if at >= 0]
