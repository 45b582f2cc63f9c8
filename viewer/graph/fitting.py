"""How far apart a tree's steps go, for it to fill the room that it has."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from viewer.graph.lettering import NAMED
from viewer.graph.scene import FORK_RADIUS, Mark, Rank, Shape

# From one step to the next: the least, the most, and where no pitch makes the tree fit.
NARROWEST, _WIDEST, USUAL = 4.0, NAMED + 20, 26.0
# Enough for most names, in two rows.
ROOMY = 76.0
_TIGHT_BEND = 22


@dataclass(slots=True, eq=False)
class Stretch:
    """A branch with its marks, and the room that they need."""

    parent: "Stretch | None"
    marks: list[Mark]
    # Its fork, or its outcomes.
    ends: list[Mark]
    steps: int
    folds_width: float
    # For the label of its first step.
    least: float
    least_without_detail: float
    # For the label of its last, where each step has a slot.
    last_slot: float
    # From the end of the lane to the right of whatever ends it.
    tail: float
    bend: float

    def length(self, pitch: float) -> float:
        """From the end of its bend to the middle of its fork, or to its outcomes."""
        # The last step needs less than a whole pitch where the pitch is wide.
        last = max(2 * USUAL, self.last_slot if pitch >= NAMED else 0)
        steps = max(self.steps * pitch - max(pitch - last, 0), 0)
        end = FORK_RADIUS + (10 if self.ends[0].badges else 4) if self.ends[0].node.shape is Shape.FORK else 4
        return max(steps + self.folds_width + end, self.least)

    def squeeze(self, keeps_name: bool) -> None:
        is_kept = keeps_name or any(mark.rank is Rank.LASTING for mark in self.marks[:1])
        self.least, self.bend = self.least_without_detail if is_kept else 0, min(self.bend, _TIGHT_BEND)

    def pitch_within(self, length: float, least: float) -> float:
        return _largest(least, ROOMY, lambda pitch: self.length(pitch) <= length)


def _reach(stretches: Collection[Stretch], length: Callable[[Stretch], float]) -> float:
    reached: dict[Stretch, float] = {}
    for stretch in stretches:
        reached[stretch] = (reached[stretch.parent] if stretch.parent else 0) + length(stretch)
    return max(end + stretch.tail for stretch, end in reached.items())


def tree_width(stretches: Collection[Stretch], pitch: float) -> float:
    return _reach(stretches, lambda stretch: stretch.bend + stretch.length(pitch))


def least_width(stretches: Collection[Stretch]) -> float:
    """Without sub-agents' calls, so that unfolding one never folds its lane."""

    def length(stretch: Stretch) -> float:
        bare = replace(stretch, least=0, steps=stretch.steps - sum(bool(mark.node.call) for mark in stretch.marks))
        return min(stretch.bend, _TIGHT_BEND) + bare.length(NARROWEST)

    return _reach(stretches, length)


def fitting_pitch(stretches: Collection[Stretch], left: float, room: float, most_room: float) -> float:
    def width(pitch: float) -> float:
        return left + tree_width(stretches, pitch)

    # A drawing that is a little too wide is shown a little smaller.
    if width(NARROWEST) > most_room:
        return USUAL / 2
    if width(NARROWEST) > room:
        room = min(width(USUAL / 2), most_room)
    return _largest(NARROWEST, _WIDEST, lambda pitch: width(pitch) <= room)


def _largest(low: float, high: float, fits: Callable[[float], bool]) -> float:
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low
