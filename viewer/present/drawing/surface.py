"""What a drawing is made on, and what it knows beyond the scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from viewer.graph.scene import Face, Mark, Node
from viewer.model.run import Run
from viewer.present.palette import Theme
from viewer.verify.finding import Verdict

Point = tuple[float, float]


class Dash(Enum):
    SOLID = auto()
    DOTTED = auto()
    DASHED = auto()


class Surface(Protocol):
    """An empty colour draws nothing."""

    def begin(self, opacity: float = 1.0, mark: Mark | None = None) -> None:
        """What follows belongs to this mark, and is never cut off from it."""

    def box(
        self, x: float, y: float, width: float, height: float, radius: float, fill: str, edge: str = "", line: float = 1
    ) -> None:
        """About its centre."""

    def polygon(self, corners: Sequence[Point], fill: str, edge: str = "", line: float = 1) -> None: ...

    def stroke(self, points: Sequence[Point], colour: str, line: float, dash: Dash = Dash.SOLID) -> None:
        """Two points make a line, and four a cubic curve. A fifth is gone on to in a line."""

    def text(self, x: float, baseline: float, text: str, face: Face, colour: str) -> None: ...


@dataclass
class Dress:
    """By itself, a drawing with nothing selected, verified or filtered."""

    theme: Theme
    selected: frozenset[Node] = frozenset()
    # The runs whose paths are lit.
    lit: frozenset[Run] = frozenset()
    hovered: Mark | None = None
    # Nodes that carry a note or bookmark.
    noted: frozenset[Node] = frozenset()
    # The report's fonts have fewer symbols.
    is_on_paper: bool = False

    @property
    def agent_colours(self) -> dict[str, str]:
        """Empty unless lanes are coloured by agent. Steps are then grey, so that each hue has one meaning."""
        return {}

    @property
    def shows_verdicts(self) -> bool:
        return False

    def opacity(self, runs: Sequence[Run]) -> float:
        return 1.0

    def lane_colour(self, runs: Sequence[Run]) -> str:
        return self.theme.lane

    def verdict_at(self, node: Node) -> Verdict | None:
        return None

    def standings(self, node: Node) -> list[Verdict]:
        return []
