"""Decides which of a lane's steps are named and numbered, and where, so that no two texts overlap.

Lasting changes come first, then the steps that tell a branch from its siblings, and the rest as marks move apart.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

from viewer.graph.scene import NOTABLE, WIDEST_STEP, Face, Lane, Mark, Measure, Rank, Shape
from viewer.text import one_line

# From one step to the next: with this much each is numbered, named where it fits, and named without fail.
NUMBERED = 26
_TWO_ROWS = 64
NAMED = 150
_LONGEST_NAME = 36
_SPACE = 8
# Baselines, from the lane.
_NEAR, _FAR, _UNDER = -20, -35, 35


class Lettered(NamedTuple):
    mark: Mark
    # Where the baseline starts.
    x: float
    y: float
    text: str
    face: Face
    is_quiet: bool = False


class Taken:
    """The stretches of a line that hold text."""

    def __init__(self, left: float = -inf, right: float = inf) -> None:
        self._starts, self._ends = [-inf, right + _SPACE], [left - _SPACE, inf]

    def is_free(self, left: float, width: float) -> bool:
        at = max(bisect_left(self._starts, left), 1)
        return self._ends[at - 1] + _SPACE <= left and left + width + _SPACE <= self._starts[at]

    def take(self, left: float, width: float) -> bool:
        if not self.is_free(left, width):
            return False
        at = bisect_left(self._starts, left)
        self._starts.insert(at, left)
        self._ends.insert(at, left + width)
        return True


def name_of(mark: Mark, is_numbered: bool = True) -> str:
    if mark.node.shape is Shape.FOLD:
        return mark.detail
    name = one_line(mark.text, _LONGEST_NAME) + (" ▸" if mark.did and mark.did.inner else "")
    return f"{mark.number} {name}" if is_numbered and mark.number.replace(".", "").isdigit() else name


def face_of(mark: Mark) -> Face:
    return Face.BOLD if mark.rank is Rank.LASTING else Face.PLAIN


def label_widths(mark: Mark, measure: Measure) -> tuple[float, float]:
    """With its detail, and without."""
    name = measure(name_of(mark), face_of(mark))
    return max(name, measure(_detail_of(mark), Face.CODE)), name


def _detail_of(mark: Mark) -> str:
    return "" if mark.node.shape is Shape.FOLD else mark.detail


def shortened(text: str, face: Face, room: float, measure: Measure) -> str:
    if measure(text, face) <= room:
        return text
    kept = bisect_left(range(len(text)), room, key=lambda size: measure(text[:size] + "…", face)) - 1
    return text[: max(kept, 1)] + "…"


def names_above(lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure) -> list[Lettered]:
    """`marks` are those of the lane that are in or near the view."""
    step = lane.pitch * stretch
    if step >= NAMED and all(mark.node.shape is not Shape.FOLD for mark in marks):
        return list(_in_own_slots(lane, marks, stretch, measure))
    # Details give way to names, the first step's last.
    ranked = {mark for mark in marks if mark.rank}
    detailed = {mark for mark in ranked if mark.detail}
    placed = _where_they_fit(lane, marks, stretch, measure, detailed)
    if detailed - {lane.marks[0]} and not ranked.issubset(each.mark for each in placed):
        placed = _where_they_fit(lane, marks, stretch, measure, {lane.marks[0]})
    return placed


def _where_they_fit(
    lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure, detailed: set[Mark]
) -> list[Lettered]:
    step = lane.pitch * stretch
    bounds = lane.bend_x * stretch - 4, lane.end_x * stretch + lane.overhang
    rows = {_NEAR: Taken(*bounds), _FAR: Taken(*bounds)}
    placed: list[Lettered] = []

    def place(mark: Mark, name: str, detail: str, levels: Sequence[int], next_x: float = inf) -> bool:
        face, x = face_of(mark), mark.x * stretch
        own = measure(name, face)
        width = max(own, measure(detail, Face.CODE))
        lefts = [x - _inset(step)]
        if mark.rank:
            lefts += [x + _inset(step) - width, x - width / 2, max(bounds[0], x - width), bounds[1] - width]
            # It leans left where that leaves room for the next.
            lefts = lefts[1::-1] + lefts[2:] if x + width > next_x else lefts
        for level, left in ((level, left) for level in levels for left in lefts if left <= x <= left + width):
            if (not detail or rows[_NEAR].is_free(left, width)) and rows[level].take(left, width):
                placed.append(Lettered(mark, left, mark.y + level, name, face))
                if detail:
                    rows[_NEAR].take(left, width)
                    placed.append(Lettered(mark, left, mark.y + _NEAR, detail, Face.CODE, is_quiet=True))
                return True
        return False

    ranked = [mark for mark in marks if mark.rank]
    said: set[str] = set()
    turns = []
    for at, mark in enumerate(ranked):
        next_x = ranked[at + 1].x * stretch if at + 1 < len(ranked) else inf
        turns.append((mark.text in said, -mark.rank, at, mark, next_x))
        said.add(mark.text)
    for is_repeat, _, _, mark, next_x in sorted(turns):
        name, detail = name_of(mark), _detail_of(mark) if mark in detailed else ""
        if not (detail and place(mark, name, detail, [_FAR], next_x)):
            place(mark, name, "", [_NEAR] if is_repeat and step < NUMBERED else [_NEAR, _FAR], next_x)
    if step >= NUMBERED:
        for text, group in groupby(
            marks, key=lambda mark: not mark.rank and mark.node.shape is not Shape.FOLD and mark.text
        ):
            first, *rest = group
            if text:
                name = name_of(first) + (f" ×{len(rest) + 1}" if rest else "")
                place(first, name, "", [_NEAR, _FAR] if step >= _TWO_ROWS or rest else [_NEAR])
    return placed


def _inset(step: float) -> float:
    return min(step, WIDEST_STEP) / 2


def _in_own_slots(lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure) -> Iterator[Lettered]:
    for mark in marks:
        left, face = mark.x * stretch - WIDEST_STEP / 2, face_of(mark)
        room = lane.pitch * stretch - _SPACE
        if mark is lane.marks[-1]:
            room = lane.end_x * stretch + lane.overhang - left
        name = shortened(name_of(mark, is_numbered=False), face, room, measure)
        yield Lettered(mark, left, mark.y + (_FAR if mark.detail else _NEAR), name, face)
        if mark.detail:
            detail = shortened(mark.detail, Face.CODE, room, measure)
            yield Lettered(mark, left, mark.y + _NEAR, detail, Face.CODE, is_quiet=True)


def numbers_below(
    lane: Lane,
    marks: Sequence[Mark],
    stretch: float,
    measure: Measure,
    sign_of: Callable[[int], str],
    named: Sequence[Lettered],
) -> list[Lettered]:
    """In a dense lane only every fifth or tenth step is numbered. A flag's sign goes before the number."""
    step = lane.pitch * stretch
    every = 1 if step >= NUMBERED else 5 if step >= NUMBERED / 2 else 10
    numbered = {each.mark for each in named if each.text.startswith(f"{each.mark.number} ") and "×" not in each.text}
    first, rest = [], []
    for mark in marks:
        node = mark.node
        if mark.flags & NOTABLE or mark.remark:
            first.append(mark)
        elif mark in numbered:
            continue
        elif node.first < node.last or (int(node.call.rpartition(".")[2]) if node.call else node.first) % every == 0:
            rest.append(mark)
    taken, placed = Taken(lane.bend_x * stretch - 12, lane.end_x * stretch + lane.overhang), []
    for mark in (*sorted(first, key=lambda mark: (not mark.flags & NOTABLE, -mark.rank)), *rest):
        sign = sign_of(mark.flags) if mark.flags & NOTABLE else ""
        number, face = sign if mark in numbered else f"{sign} {mark.number}".strip(), Face.BOLD if sign else Face.PLAIN
        x = mark.x * stretch
        remarked = f"{number} {mark.remark}".strip()
        width = measure(remarked, face)
        choices = [(remarked, x - _inset(step)), (remarked, x - width / 2)] if mark.remark else []
        choices += [(text, x - measure(text, face) / 2) for text in (number, sign) if text]
        for text, left in choices:
            if taken.take(left, measure(text, face)):
                placed.append(Lettered(mark, left, mark.y + _UNDER, text, face, is_quiet=True))
                break
    return placed
