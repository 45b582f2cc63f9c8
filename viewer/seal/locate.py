"""Names the events that changed, by aligning a transcript's leaf hashes with the sealed ones."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from dataclasses import dataclass

from viewer.seal.merkle import leaf_hash

_SEQ = re.compile(rb'("seq"\s*:\s*)(-?\d{1,18})')


@dataclass(frozen=True)
class Change:
    kind: str
    seq: int
    # The last seq, where the change covers several events in a row.
    last_seq: int
    # In the file as it is now.
    line: int

    def __str__(self) -> str:
        several = self.last_seq != self.seq
        which = f"events seq {self.seq} to {self.last_seq} were" if several else f"event seq {self.seq} was"
        return f"{which} {self.kind}"


@dataclass
class Located:
    changes: list[Change]
    matching: int
    # How many lines from the start are exactly as sealed.
    unchanged_head: int
    # Of every change, in the file as it is now.
    lines: set[int]


def locate_changes(lines: list[bytes], sealed: list[bytes]) -> Located:
    leaves = list(map(leaf_hash, lines))
    origin, renumbered = _trace(lines, leaves, sealed)
    kept = _longest_rising([(row, place) for row, place in enumerate(origin) if place is not None])
    traced = set(origin)
    found: list[tuple[str, int, int]] = []
    last_row = last_place = -1
    shift = 0
    for row, place in [*kept, (len(lines), len(sealed))]:
        # `shift` turns a sealed position into its seq, where the sealed transcript had holes or blank lines.
        gone = [other for other in range(last_place + 1, place) if other not in traced]
        new = []
        for between in range(last_row + 1, row):
            source = origin[between]
            if source is None:
                new.append(between)
            else:
                seq = source + shift if between in renumbered else _seq(lines[between], source)
                found.append(("moved", seq, between))
        at_tail = row == len(lines) and place == len(sealed)
        found += _explain([other + shift for other in gone], new, lines, min(last_row + 1, len(lines) - 1), at_tail)
        if row in renumbered:
            found.append(("renumbered", place + shift, row))
        elif row < len(lines):
            shift = _seq(lines[row], place + shift) - place
        last_row, last_place = row, place
    head = next(
        (row for row, (a, b) in enumerate(zip(leaves, sealed, strict=False)) if a != b), min(len(leaves), len(sealed))
    )
    altered = {max(row, 0) + 1 for kind, _, row in found if kind != "renumbered"}
    return Located(_merged(found), len(kept) - len(renumbered & {row for row, _ in kept}), head, altered)


def _seq(line: bytes, fallback: int) -> int:
    match = _SEQ.search(line)
    return int(match[2]) if match else fallback


def _trace(lines: list[bytes], leaves: list[bytes], sealed: list[bytes]) -> tuple[list[int | None], set[int]]:
    """The sealed position of each line, and the lines that match only with their seq put back."""
    origin: list[int | None] = [None] * len(lines)
    head = 0
    while head < min(len(leaves), len(sealed)) and leaves[head] == sealed[head]:
        origin[head] = head
        head += 1
    places: dict[bytes, deque[int]] = defaultdict(deque)
    for place in range(head, len(sealed)):
        places[sealed[place]].append(place)
    # A copy of an event may stand before the original; the one whose neighbours came along is the original.
    tail = 1
    while tail <= min(len(leaves), len(sealed)) - head and leaves[-tail] == sealed[-tail]:
        origin[-tail] = places[leaves[-tail]].pop()
        tail += 1
    for row in range(head, len(lines)):
        if origin[row] is None and places.get(leaves[row]):
            origin[row] = places[leaves[row]].popleft()
    return origin, _trace_renumbered(lines, origin, places, len(sealed) - len(lines))


def _trace_renumbered(
    lines: list[bytes], origin: list[int | None], places: dict[bytes, deque[int]], difference: int
) -> set[int]:
    """Someone who removes, inserts or moves events may renumber the rest to hide it."""
    renumbered = set()
    shift = 0
    for row, line in enumerate(lines):
        if origin[row] is not None or not (match := _SEQ.search(line)):
            continue
        for guess in dict.fromkeys((shift, shift + 1, shift - 1, difference, shift + 2, shift - 2)):
            restored = leaf_hash(line[: match.start(2)] + b"%d" % (int(match[2]) + guess) + line[match.end(2) :])
            if places.get(restored):
                origin[row], shift = places[restored].popleft(), guess
                renumbered.add(row)
                break
    return renumbered


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most (row, sealed position) pairs that are still in their sealed order."""
    ends: list[int] = []
    end_pairs: list[int] = []
    previous: list[int] = []
    for index, (_, place) in enumerate(pairs):
        length = bisect_left(ends, place)
        previous.append(end_pairs[length - 1] if length else -1)
        ends[length : length + 1] = [place]
        end_pairs[length : length + 1] = [index]
    chain = []
    index = end_pairs[-1] if end_pairs else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def _explain(
    gone: list[int], new: list[int], lines: list[bytes], row: int, at_tail: bool
) -> list[tuple[str, int, int]]:
    """Between two unchanged events: which of the sealed seqs that are gone were edited into which new rows."""
    if len(gone) == len(new):
        edited = dict(zip(gone, new, strict=True))
    else:
        rows_by_seq = {_seq(lines[other], -1): other for other in reversed(new)}
        edited = {seq: rows_by_seq[seq] for seq in gone if seq in rows_by_seq}
        if not edited and gone and new:
            edited = {gone[0]: new[0]}
    used = set(edited.values())
    last_edited = max(edited, default=-1)
    found = [("edited", seq, other) for seq, other in edited.items()]
    for seq in gone:
        if seq not in edited:
            found.append(("cut off the end" if at_tail and seq > last_edited else "removed", seq, row))
    return found + [("inserted", _seq(lines[other], other), other) for other in new if other not in used]


def _merged(found: list[tuple[str, int, int]]) -> list[Change]:
    changes: list[Change] = []
    # Renumbering only follows from another change, so that one is named first.
    for kind, seq, row in sorted(found, key=lambda item: (item[0] == "renumbered", item[2], item[1])):
        last = changes[-1] if changes else None
        if last and last.kind == kind and last.last_seq + 1 == seq:
            changes[-1] = Change(kind, last.seq, seq, last.line)
        else:
            changes.append(Change(kind, seq, seq, max(row, 0) + 1))
    return changes
