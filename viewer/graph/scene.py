"""A laid-out drawing of trees, as plain data that the window and the report both paint.

Units are pixels at 100% zoom, with y growing downwards. Room for every label is part of the layout, so labels
cannot overlap at any zoom.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum

from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.model.sections import Category

STEP_RADIUS = 6.5
FORK_RADIUS = 15
PILL_HEIGHT = 28
ENVIRONMENT_HEIGHT = 36
BADGE_SIZE = 18
# Baselines, from the lane. With a detail line, the name moves up to make room.
NAME_RISE = 21
DETAIL_PITCH = 16
NUMBER_DROP = 25
# A step's labels start this far left of its centre.
LABEL_INSET = 10


class Face(Enum):
    """(size in pixels, bold, monospace)"""

    NAME = (13, False, False)
    DETAIL = (11, False, True)
    NUMBER = (11, False, False)
    CODE = (12, False, True)
    OUTCOME = (12, True, False)
    TITLE = (15, True, False)


Measure = Callable[[str, Face], float]


def estimated_width(text: str, face: Face) -> float:
    """A little generous, for callers that have no font metrics."""
    size, bold, monospace = face.value
    em = 0.61 if monospace or bold else 0.57
    return size * sum(1.0 if unicodedata.east_asian_width(c) in "WF" or c in "MW@" else em for c in text)


class Shape(StrEnum):
    ENVIRONMENT = "environment"
    STEP = "step"
    # Several steps drawn as one.
    FOLD = "fold"
    FORK = "fork"
    OUTCOME = "outcome"


@dataclass(frozen=True, slots=True)
class Node:
    """A place in a tree that can be selected and verified: positions `first` to `last`, for `runs`."""

    shape: Shape
    tree: Tree
    branch: Branch
    first: int
    last: int
    runs: tuple[Run, ...] = field(hash=False)


@dataclass(slots=True, eq=False)
class Mark:
    node: Node
    # The centre.
    x: float
    y: float
    width: float
    # Inside the shape, or above it for a step.
    text: str = ""
    detail: str = ""
    badges: tuple[Category, ...] = ()
    # The StepFlags of any run here.
    flags: int = 0
    # How far right its labels reach.
    reach: float = 0.0

    @property
    def number(self) -> str:
        node = self.node
        if node.shape not in (Shape.STEP, Shape.FOLD):
            return ""
        return str(node.first) if node.first == node.last else f"{node.first}–{node.last}"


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

    @property
    def thickness(self) -> float:
        return 2.0 if self.branch is None else min(3.0 * len(self.runs) ** 0.75, 14.0)


@dataclass(slots=True)
class Caption:
    """Text that belongs to no mark. It starts at `x`, on the baseline `y`."""

    x: float
    y: float
    text: str
    face: Face


@dataclass
class Scene:
    marks: list[Mark] = field(default_factory=list)
    lanes: list[Lane] = field(default_factory=list)
    captions: list[Caption] = field(default_factory=list)
    width: float = 0.0
    height: float = 0.0
    # In a compact scene a fork's badges hang below it, and an environment's name may take two lines.
    is_compact: bool = False

    def take(self, other: "Scene", dx: float, dy: float) -> None:
        """Moves another scene's contents into this one."""
        for mark in other.marks:
            mark.x, mark.reach, mark.y = mark.x + dx, mark.reach + dx, mark.y + dy
        for lane in other.lanes:
            lane.start_x, lane.bend_x, lane.end_x = lane.start_x + dx, lane.bend_x + dx, lane.end_x + dx
            lane.start_y, lane.y = lane.start_y + dy, lane.y + dy
        for caption in other.captions:
            caption.x, caption.y = caption.x + dx, caption.y + dy
        self.marks += other.marks
        self.lanes += other.lanes
        self.captions += other.captions
        self.width = max(self.width, other.width + dx)


CATEGORY_COLOURS = {Category.ENVIRONMENT: "#c2570c", Category.ALGORITHM: "#7c3aed", Category.PARAMETER: "#1d6fd1"}
