"""A laid-out drawing of trees, as plain data that the window and the report both paint.

Units are pixels at 100% zoom, with y growing downwards. Zooming in moves marks apart and leaves their sizes, so
shapes never overlap. `lettering` decides which steps have room for their names.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum
from typing import NamedTuple

from viewer.graph.doings import Did
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag

# Of the tallest step.
STEP_HEIGHT = 28
WIDEST_STEP = 18
FORK_RADIUS = 12
PILL_HEIGHT = 24
ENVIRONMENT_HEIGHT = 36
BADGE_SIZE = 18
# How far a lane's labels reach, in two rows of names and one of numbers.
ABOVE = 46
BELOW = 38
NAME_ROW = 15
NOTABLE = (StepFlag.ALTERED | StepFlag.GAP | StepFlag.BYPASS | StepFlag.TRANSITION | StepFlag.CUT).value
FAILURES = (StepFlag.ERROR | StepFlag.REFUSED).value


class Face(Enum):
    """(size in pixels, bold, monospace)"""

    PLAIN = (12, False, False)
    CODE = (12, False, True)
    BOLD = (12, True, False)
    TITLE = (15, True, False)


# Below this zoom the smallest face would be under 10 pixels high.
LEGIBLE_ZOOM = 0.84
Measure = Callable[[str, Face], float]


def estimated_width(text: str, face: Face) -> float:
    """A little generous, for callers that have no font metrics."""
    size, bold, monospace = face.value
    em = 0.61 if monospace or bold else 0.57
    return size * sum(1.0 if unicodedata.east_asian_width(c) in "WF" or c in "MW@" else em for c in text)


def step_width(pitch: float) -> float:
    return min(pitch - min(pitch / 5, 3), WIDEST_STEP)


class Shape(StrEnum):
    ENVIRONMENT = "environment"
    STEP = "step"
    # Several steps drawn as one.
    FOLD = "fold"
    FORK = "fork"
    OUTCOME = "outcome"
    # An action that the task expects. It is in no run, and cannot be selected.
    EXPECTED = "expected"


@dataclass(frozen=True, slots=True)
class Node:
    """A place in a tree that can be selected and verified: positions `first` to `last`, for `runs`."""

    shape: Shape
    tree: Tree
    branch: Branch
    first: int
    last: int
    runs: tuple[Run, ...] = field(hash=False)
    # The address of a sub-agent's call within the step, in the only run.
    call: str | None = None

    def steps_at(self, position: int) -> list[int]:
        """The runs' own numbers for a position, each once."""
        if not self.tree.reordered:
            return [position]
        return sorted({self.tree.step_of(run, position) for run in self.runs})

    @property
    def number(self) -> str:
        """Such as "7", "2–6", "5.22", or "7, 16" where the runs get there at different steps."""
        if self.shape not in (Shape.STEP, Shape.FOLD):
            return ""
        if self.call or (self.first == self.last and not self.tree.reordered):
            return self.call or str(self.first)
        ends = range(self.first, self.last + 1) if self.tree.reordered else (self.first, self.last)
        steps = sorted({step for position in ends for step in self.steps_at(position)})
        is_listed = len(steps) == 1 or (self.first == self.last and len(steps) <= 3)
        return ", ".join(map(str, steps)) if is_listed else f"{steps[0]}–{steps[-1]}"


class Rank(IntEnum):
    """Who is named first, where there is not room for all."""

    ORDINARY = 0
    # The first step after a fork, or one that started a sub-agent.
    TELLING = 1
    LASTING = 2


@dataclass(slots=True, eq=False)
class Mark:
    node: Node
    # The centre.
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    # Inside the shape, or above it for a step.
    text: str = ""
    detail: str = ""
    # The StepFlags of any run here.
    flags: int = 0
    # None until the effects are known.
    did: Did | None = None
    rank: Rank = Rank.ORDINARY
    badges: tuple[Category, ...] = ()
    # A link comes down to it, which its lane's names keep clear of.
    is_linked: bool = False
    # It makes a change that another lane makes too.
    is_shared: bool = False
    # Under the number: how it stands to what was expected.
    remark: str = ""
    # In its place, where it would reach the next mark.
    short_remark: str = ""
    # Its sub-agent's calls follow it.
    is_open: bool = False
    # For the tooltip.
    notes: tuple[str, ...] = ()

    @property
    def number(self) -> str:
        return self.node.number

    @property
    def reach(self) -> float:
        """How far right it goes. After an outcome there is room for its badges, a flag and the verdict."""
        after = len(self.badges) + 1 + bool(self.flags & NOTABLE) if self.node.shape is Shape.OUTCOME else 0
        return self.x + self.width / 2 + after * (BADGE_SIZE + 4)

    @property
    def anchor(self) -> float:
        """The point that stays on its lane as marks move apart."""
        shape = self.node.shape
        if shape is Shape.OUTCOME:
            return self.x - self.width / 2
        return self.x + self.width / 2 if shape is Shape.ENVIRONMENT else self.x

    def centre(self, stretch: float) -> float:
        return self.x + self.anchor * (stretch - 1)


@dataclass(slots=True, eq=False)
class Lane:
    """An S-curve from the start to (`bend_x`, `y`), then straight on to `end_x`."""

    tree: Tree
    # None for the line from an environment to the trunk.
    branch: Branch | None
    runs: tuple[Run, ...]
    start_x: float
    start_y: float
    bend_x: float
    y: float
    end_x: float
    marks: list[Mark] = field(default_factory=list)
    # From one step to the next.
    pitch: float = 0.0
    # How far past its end labels may go.
    overhang: float = 0.0
    # How many rows of names fit above it.
    rows: int = 2
    # Its fork's badges hang where its last numbers would go.
    has_badges: bool = False

    @property
    def thickness(self) -> float:
        return 1.5 if self.branch is None else min(2.0 * len(self.runs) ** 0.7, 8.0)


class Tie(StrEnum):
    EFFECT = "effect"
    CHANGE = "change"
    # An expected action, and the step that made it differently.
    DIFFERENT = "different"


class Link(NamedTuple):
    upper: Mark
    lower: Mark
    tie: Tie
    # It repeats or crosses another, so it is drawn only while one of its steps is pointed at.
    is_spare: bool = False


@dataclass(slots=True)
class Caption:
    """Text that belongs to no mark. It starts at `x`, on the baseline `y`."""

    x: float
    y: float
    text: str
    face: Face
    # The anchor of the marks that it stands over, from its own start.
    follows: float = 0.0


@dataclass
class Scene:
    marks: list[Mark] = field(default_factory=list)
    lanes: list[Lane] = field(default_factory=list)
    captions: list[Caption] = field(default_factory=list)
    width: float = 0.0
    height: float = 0.0
    links: list[Link] = field(default_factory=list)
    # The expected actions. Its marks are not among `marks`.
    reference: Lane | None = None
    # The step and the last call of each sub-agent that is unfolded.
    bands: list[tuple[Mark, Mark]] = field(default_factory=list)
    folded: set[Branch] = field(default_factory=set)

    def take(self, other: "Scene", dx: float, dy: float) -> None:
        """Moves another scene's contents into this one."""
        for mark in other.marks:
            mark.x, mark.y = mark.x + dx, mark.y + dy
        for lane in other.lanes:
            lane.start_x, lane.bend_x, lane.end_x = lane.start_x + dx, lane.bend_x + dx, lane.end_x + dx
            lane.start_y, lane.y = lane.start_y + dy, lane.y + dy
        for caption in other.captions:
            caption.x, caption.y = caption.x + dx, caption.y + dy
        self.marks += other.marks
        self.lanes += other.lanes
        self.captions += other.captions
        self.bands += other.bands
        self.folded |= other.folded
        self.width = max(self.width, other.width + dx)


CATEGORY_COLOURS = {Category.ENVIRONMENT: "#c2570c", Category.ALGORITHM: "#7c3aed", Category.PARAMETER: "#0b76c2"}
