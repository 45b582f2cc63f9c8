"""Lines two runs' steps up, past the fork and through to where they rejoin."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from viewer.graph.match import Cursor, MatchRule, step_keys, take_common
from viewer.model.transcript import Steps

# The exact method keeps a bit for every pair of steps; past this many pairs a banded one takes over.
_MOST_EXACT_CELLS = 2**31


class Row(NamedTuple):
    a: int | None
    b: int | None
    same: bool

    def mirrored(self) -> "Row":
        return Row(self.b, self.a, self.same)


def shared_prefix(a: Cursor, b: Cursor) -> list[tuple[int, int]]:
    """Takes the steps that both runs begin with, and returns them in pairs."""
    pairs = []
    while common := a.offers.keys() & b.offers.keys():
        if len(common) > 1:
            pairs += [(x, y) for x, y in take_common((a, b), lambda key: a.offers[key][0] + b.offers[key][0])]
        else:
            key = common.pop()
            pairs.append((a.take(key), b.take(key)))
    return pairs


def align(a: Steps, b: Steps, rule: MatchRule) -> list[Row]:
    cursors = Cursor(a, rule), Cursor(b, rule)
    # Among equally good alignments the choice must not depend on which run is called A.
    if (cursors[0].keys, a.batch) > (cursors[1].keys, b.batch):
        return [row.mirrored() for row in _align(b, a, cursors[1], cursors[0])]
    return _align(a, b, *cursors)


def _align(a: Steps, b: Steps, in_a: Cursor, in_b: Cursor) -> list[Row]:
    rows = [Row(*pair, True) for pair in shared_prefix(in_a, in_b)]
    rest_a = _batches_ordered_like(in_a.rest(), a, in_a.keys, [in_b.keys[step - 1] for step in in_b.rest()])
    rest_b = _batches_ordered_like(in_b.rest(), b, in_b.keys, [in_a.keys[step - 1] for step in rest_a])
    for same, left, right in stretches(rest_a, rest_b, in_a.keys, in_b.keys):
        if same:
            rows += [Row(x, y, True) for x, y in zip(left, right, strict=True)]
            continue
        # Between matches, calls to the same tool face each other, so that their arguments can be compared.
        for _, near_left, near_right in stretches(left, right, a.names, b.names):
            for x, y in zip_longest(near_left, near_right):
                rows.append(Row(x, y, bool(x and y) and in_a.keys[x - 1] == in_b.keys[y - 1]))
    return rows


def _batches_ordered_like(numbers: list[int], steps: Steps, keys: list[bytes], other: list[bytes]) -> list[int]:
    if not steps.has_batches():
        return numbers
    first_seen = {key: at for at, key in reversed(list(enumerate(other)))}
    batches = groupby(numbers, key=lambda step: steps.batch[step - 1])
    return [
        step for _, batch in batches for step in sorted(batch, key=lambda n: first_seen.get(keys[n - 1], len(other)))
    ]


def stretches(
    left: list[int], right: list[int], left_keys: Sequence[Hashable], right_keys: Sequence[Hashable]
) -> Iterator[tuple[bool, list[int], list[int]]]:
    """Alternating stretches of equal and unequal steps."""
    if not left or not right:
        yield False, left, right
        return
    from rapidfuzz.distance import Indel, Levenshtein

    codes: dict[Hashable, int] = {}
    xs = [codes.setdefault(left_keys[step - 1], len(codes)) for step in left]
    ys = [codes.setdefault(right_keys[step - 1], len(codes)) for step in right]
    exact = len(xs) * len(ys) <= _MOST_EXACT_CELLS
    edits = Indel.editops(xs, ys) if exact else Levenshtein.editops(xs, ys, score_hint=64)
    x = y = 0
    for block in edits.as_matching_blocks():
        if (x, y) != (block.a, block.b):
            yield False, left[x : block.a], right[y : block.b]
        x, y = block.a + block.size, block.b + block.size
        if block.size:
            yield True, left[block.a : x], right[block.b : y]


def moved_steps(rows: Sequence[Row], a: Steps, b: Steps, rule: MatchRule) -> dict[int, int]:
    """Steps that both runs make, but at different places: A's number to B's."""
    keys_a, keys_b = step_keys(a, rule), step_keys(b, rule)
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    for y in sorted(row.b for row in rows if row.b and not row.same):
        waiting[keys_b[y - 1]].append(y)
    unmatched = sorted(row.a for row in rows if row.a and not row.same)
    return {x: found.popleft() for x in unmatched if (found := waiting.get(keys_a[x - 1]))}
