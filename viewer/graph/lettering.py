"""Decides which of a lane's steps are named and numbered, and where, so that no two texts overlap.

Lasting changes come first, then the steps that tell a branch from its siblings, and the rest as marks move apart.
"""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import groupby, pairwise, product
from math import inf
from typing import NamedTuple

from viewer.graph.scene import BADGE_SIZE, NAME_ROW, NOTABLE, WIDEST_STEP, Face, Lane, Mark, Measure, Rank, Shape
from viewer.text import one_line

# From one step to the next: with this much each is numbered, named where it fits, and named without fail.
NUMBERED = 26
NAMED = 150
_MOST_ORDINARY_ROWS = 3
_LONGEST_NAME = 36
_SPACE = 8
# Baselines, from the lane.
_NEAR, _FAR, _UNDER = -20, -20 - NAME_ROW, 35
# Beside a line that leads from a step to its name.
_CLEARANCE = 2
# From a link to the text beside it.
_BESIDE = 5
# The turn of the argument that sets a branch apart: after every new name, and before one that is repeated.
_TELLING_DETAIL = (True, 1, True, False, 0)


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
        # A line needs less room than another text.
        end, start = self._ends[at - 1], self._starts[at]
        before = min(space, _CLEARANCE) if self._starts[at - 1] == end else space
        after = min(space, _CLEARANCE) if self._ends[at] == start else space
        return end + before <= left and left + width + after <= start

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
    name = one_line(mark.text, _LONGEST_NAME) + (" ▾" if mark.is_open else " ▸" if mark.did and mark.did.inner else "")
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
    first = detailed & {lane.marks[0]}
    # If there are rows for all, none needs to go first.
    orders: list[Mapping[Mark, tuple[float, ...]]] = (
        [turns, dict.fromkeys(turns, (0.0,))] if len(wanted) <= 2 * lane.rows else [turns]
    )
    tries = []
    # Details give way to names, the first step's last. Close names climb like stairs, from one side or the other.
    for some, order, way in product((detailed, first) if detailed != first else (first,), orders, (-1, 1)):
        rows = _Rows(lane, marks, stretch, measure)
        rows.name(wanted, order, some, way)
        told = [_TELLING_DETAIL for each in rows.placed if each.mark in first and each.face is Face.CODE]
        tries.append(([*sorted([*map(turns.__getitem__, rows.named), *told]), (inf,)], rows))
        if len(rows.named) == len(wanted) and len(told) == len(first):
            break
    rows = min(tries, key=lambda each: each[0])[1]
    if step >= NUMBERED:
        alike = groupby(marks, key=lambda mark: mark not in turns and mark.node.shape is not Shape.FOLD and mark.text)
        # From the right, since a name that is placed blocks the steps under it.
        for mark, *rest in reversed([list(group) for text, group in alike if text]):
            name = name_of(mark) + (f" ×{len(rest) + 1}" if rest else "")
            rows.place(mark, name, range(min(lane.rows, _MOST_ORDINARY_ROWS)))
    return rows.placed


def _turns(marks: Sequence[Mark], selected: Container[Mark]) -> dict[Mark, tuple[float, ...]]:
    """The lowest is named first."""
    said, turns = set(), dict[Mark, tuple[float, ...]]()
    for mark in marks:
        if mark.did and mark.did.inner:
            turns[mark] = (mark not in selected, 0)
        else:
            turns[mark] = (mark not in selected, 1, not mark.is_shared, mark.text in said, -mark.rank)
        said.add(mark.text)
    return turns


class _Rows:
    """The rows of names over a lane, from the nearest up. No name stands between a step and its own, or on a link."""

    def __init__(self, lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure) -> None:
        self._stretch, self._measure, self._step = stretch, measure, lane.pitch * stretch
        self._bounds = lane.bend_x * stretch - 4, lane.end_x * stretch + lane.overhang
        self._rows = [Taken(*self._bounds) for _ in range(lane.rows)]
        for mark, row in product((mark for mark in marks if mark.is_linked), self._rows):
            row.take(mark.x * stretch, 0, 0)
        self.placed: list[Lettered] = []
        self.named: list[Mark] = []

    def name(self, marks: list[Mark], turns: Mapping[Mark, tuple[float, ...]], detailed: set[Mark], way: int) -> None:
        """From the left if `way` is 1, and from the right if it is -1."""
        before = {mark: other.x * self._stretch for other, mark in pairwise(marks)}
        for mark in sorted(marks[::way], key=turns.__getitem__):
            name, levels = name_of(mark), range(len(self._rows))
            leaning = before.get(mark, -inf) if way > 0 else None
            if (mark in detailed and self.place(mark, name, levels[1:3], None, _detail_of(mark))) or self.place(
                mark, name, levels, leaning
            ):
                self.named.append(mark)

    def place(self, mark: Mark, name: str, levels: range, leaning: float | None = None, detail: str = "") -> bool:
        """With `leaning`, the place of the last step that has a name, it keeps to the left of its own if it can."""
        face, x, rows, inset = face_of(mark), mark.x * self._stretch, self._rows, _inset(self._step)
        if not mark.is_linked:
            for level in range(levels.stop):
                if not rows[level].is_free(x, 0, _CLEARANCE):
                    levels = range(levels.start, level)
                    break
        if not levels:
            return False
        width = max(self._measure(name, face), self._measure(detail, Face.CODE))
        right, left = (x + _BESIDE, x - _BESIDE - width) if mark.is_linked else (x - inset, x + inset - width)
        places = [(level, right) for level in levels]
        if leaning is not None:
            # In the lowest row it would seem to name a step that it stands over.
            lefts = [(level, left) for level in levels if level or left > leaning + inset]
            places = sorted(lefts + places, key=lambda place: place[0])
        if not (mark.is_linked or detail) and x <= self._bounds[1] < right + width:
            places += [(level, self._bounds[1] - width) for level in levels]
        for level, start in places:
            if (not detail or rows[level - 1].is_free(start, width)) and rows[level].take(start, width):
                y, lowest = mark.y + _NEAR - level * NAME_ROW, level - bool(detail)
                is_plain = not lowest and start == right and (detail or self._step >= NUMBERED)
                has_leader = not (is_plain or mark.is_linked)
                self.placed.append(Lettered(mark, start, y, name, face, has_leader=has_leader and not detail))
                if detail:
                    rows[lowest].take(start, width)
                    self.placed.append(Lettered(mark, start, y + NAME_ROW, detail, Face.CODE, True, has_leader))
                for row in rows[:lowest]:
                    row.take(x, 0, _CLEARANCE)
                return True
        return False


def _inset(step: float) -> float:
    return min(step, WIDEST_STEP) / 2


def _in_own_slots(lane: Lane, marks: Sequence[Mark], stretch: float, measure: Measure) -> Iterator[Lettered]:
    for mark in marks:
        shift = WIDEST_STEP / 2 + _BESIDE if mark.is_linked else 0
        left, face = mark.x * stretch - WIDEST_STEP / 2 + shift, face_of(mark)
        room = lane.pitch * stretch - _SPACE - shift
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
    """In a dense lane only every fifth or tenth step is numbered. Elsewhere a flag's sign goes before the number."""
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
    following = {mark: after.x * stretch for mark, after in pairwise(first)}
    for mark in (*sorted(first, key=lambda mark: (not mark.flags & NOTABLE, -mark.rank)), *rest):
        sign = sign_of(mark.flags) if mark.flags & NOTABLE else ""
        is_bare = mark in numbered or (sign and every > 1)
        number, face = sign if is_bare else f"{sign} {mark.number}".strip(), Face.BOLD if sign else Face.PLAIN
        x = mark.x * stretch
        start = x + _BESIDE if mark.is_shared else x - _inset(step)
        remarked = f"{number} {mark.remark}".strip()
        choices = []
        if mark.short_remark:
            is_clear = start + measure(remarked, face) + _SPACE + _inset(step) <= following.get(mark, inf)
            choices = [(remarked, start)] * is_clear + [(mark.short_remark, start)]
        elif mark.remark:
            choices = [(remarked, start), (remarked, x - measure(remarked, face) / 2)]
        choices += [(text, x - measure(text, face) / 2) for text in (number, sign) if text]
        for text, left in choices:
            if taken.take(left, measure(text, face)):
                placed.append(Lettered(mark, left, mark.y + _UNDER, text, face, is_quiet=True))
                break
    return placed
