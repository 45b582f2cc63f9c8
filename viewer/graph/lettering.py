"""Decides which of a lane's steps are named and numbered, and where, so that no two texts overlap.

Lasting changes come first, then the steps that tell a branch from its siblings, and the rest as marks move apart.
"""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import groupby, pairwise, product
from math import inf
from typing import NamedTuple

from viewer.graph.scene import BADGE_SIZE, NAME_ROW, NOTABLE, WIDEST_STEP, Face, Lane, Mark, Measure, Rank, Shape
from viewer.text import one_line

# From one step to the next: with this much each is numbered, named where it fits, and named without fail.
NUMBERED = 26
_TWO_ROWS = 64
NAMED = 150
_LONGEST_NAME = 36
_SPACE = 8
# Baselines, from the lane.
_NEAR, _FAR, _UNDER = -20, -20 - NAME_ROW, 35
# Beside a line that leads from a step to its name.
_CLEARANCE = 2


class Lettered(NamedTuple):
    mark: Mark
    # Where the baseline starts.
    x: float
    y: float
    text: str
    face: Face
    is_quiet: bool = False
    # A line leads to it from its step, since it stands over others too.
    has_leader: bool = False


class Taken:
    """The stretches of a line that hold text."""

    def __init__(self, left: float = -inf, right: float = inf) -> None:
        self._starts, self._ends = [-inf, right + _SPACE], [left - _SPACE, inf]

    def is_free(self, left: float, width: float, space: float = _SPACE) -> bool:
        at = max(bisect_left(self._starts, left), 1)
        return self._ends[at - 1] + space <= left and left + width + space <= self._starts[at]

    def take(self, left: float, width: float, space: float = _SPACE) -> bool:
        if not self.is_free(left, width, space):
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


def names_above(
    lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure, selected: Container[Mark] = ()
) -> list[Lettered]:
    """`marks` are those of the lane that are in or near the view."""
    step = lane.pitch * stretch
    if step >= NAMED and all(mark.node.shape is not Shape.FOLD for mark in marks):
        return list(_in_own_slots(lane, marks, stretch, measure))
    wanted = [mark for mark in marks if (mark.rank or mark in selected) and name_of(mark)]
    turns = _turns(wanted, selected)
    detailed = {mark for mark in wanted if _detail_of(mark)}
    tries = []
    # Details give way to names, the first step's last. Close names climb like stairs, from one side or the other.
    for some, way in product((detailed, {lane.marks[0]}) if detailed - {lane.marks[0]} else (detailed,), (1, -1)):
        tries.append(rows := _Rows(lane, stretch, measure))
        rows.name(wanted, turns, some, way)
        if len(rows.named) == len(wanted):
            break
    rows = min(tries, key=lambda rows: [*sorted(turns[mark] for mark in rows.named), (inf,)])
    if step >= NUMBERED:
        for text, group in groupby(
            marks, key=lambda mark: mark not in turns and mark.node.shape is not Shape.FOLD and mark.text
        ):
            first, *rest = group
            if text:
                name = name_of(first) + (f" ×{len(rest) + 1}" if rest else "")
                rows.place(first, name, range(lane.rows if step >= _TWO_ROWS or rest else 1))
    return rows.placed


def _turns(marks: Sequence[Mark], selected: Container[Mark]) -> dict[Mark, tuple[float, ...]]:
    """The lowest is named first."""
    said, turns = set(), dict[Mark, tuple[float, ...]]()
    for mark in marks:
        turns[mark] = (mark not in selected, not (mark.did and mark.did.inner), mark.text in said, -mark.rank)
        said.add(mark.text)
    return turns


class _Rows:
    """The rows of names over a lane, from the nearest up. No name stands between a step and its own."""

    def __init__(self, lane: Lane, stretch: float, measure: Measure) -> None:
        self._stretch, self._measure, self._step = stretch, measure, lane.pitch * stretch
        self._bounds = lane.bend_x * stretch - 4, lane.end_x * stretch + lane.overhang
        self._rows = [Taken(*self._bounds) for _ in range(lane.rows)]
        self.placed: list[Lettered] = []
        self.named: list[Mark] = []

    def name(self, marks: list[Mark], turns: dict[Mark, tuple[float, ...]], detailed: set[Mark], way: int) -> None:
        """From the left if `way` is 1, and from the right if it is -1."""
        following = {mark: after.x * self._stretch for mark, after in pairwise(marks)} if way > 0 else {}
        for mark in sorted(marks[::way], key=turns.__getitem__):
            name, detail = name_of(mark), _detail_of(mark) if mark in detailed else ""
            next_x = following.get(mark, inf)
            if (detail and self.place(mark, name, [1], next_x, detail)) or self.place(
                mark, name, range(len(self._rows)), next_x
            ):
                self.named.append(mark)

    def place(self, mark: Mark, name: str, levels: Sequence[int], next_x: float = inf, detail: str = "") -> bool:
        face, x, rows, inset = face_of(mark), mark.x * self._stretch, self._rows, _inset(self._step)
        if not rows[0].is_free(x, 0, _CLEARANCE):
            return False
        width = max(self._measure(name, face), self._measure(detail, Face.CODE))
        lefts = [x - inset, x + inset - width]
        # It leans left where that leaves room for the next.
        if x + width > next_x:
            lefts.reverse()
        lefts += [max(self._bounds[0], x - width), self._bounds[1] - width]
        lefts = [left for left in lefts if left <= x <= left + width] if mark.rank or len(levels) > 1 else lefts[:1]
        for level in levels:
            if not rows[level].is_free(x, 0, _CLEARANCE):
                break
            for left in lefts:
                if (not detail or rows[0].is_free(left, width)) and rows[level].take(left, width):
                    has_leader = not detail and (level > 0 or left != x - inset or self._step < NUMBERED)
                    y = mark.y + _NEAR - level * NAME_ROW
                    self.placed.append(Lettered(mark, left, y, name, face, has_leader=has_leader))
                    if detail:
                        rows[0].take(left, width)
                        self.placed.append(Lettered(mark, left, mark.y + _NEAR, detail, Face.CODE, is_quiet=True))
                    for row in rows[:level]:
                        row.take(x, 0, _CLEARANCE)
                    return True
        return False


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
    right = lane.end_x * stretch + (-BADGE_SIZE / 2 - 4 if lane.has_badges else lane.overhang)
    taken, placed = Taken(lane.bend_x * stretch - 12, right), []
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
