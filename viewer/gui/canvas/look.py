"""What the painters need to know beyond the scene: theme, selection, verdicts and colouring."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from PySide6.QtGui import QFont, QFontMetricsF

from viewer.graph.scene import Face, Mark, Node
from viewer.gui.colouring import Colouring
from viewer.gui.kit.theme import FADED, Theme, font, tone_of
from viewer.gui.verdicts import Verdicts
from viewer.model.run import Integrity, Run
from viewer.present.selection import points_of
from viewer.verify.engine import worst_verdict
from viewer.verify.finding import Result, Verdict

# Any other character is given a full square of room.
_MEASURED = [*map(chr, range(32, 127)), *"…–×·✓✕"]
# Clear of the three drift colours.
AGENT_COLOURS = ("#009e73", "#cc79a7", "#56b4e9", "#b8a000", "#8c564b", "#6b8e23")


@cache
def face_font(face: Face) -> QFont:
    made = QFont(font(*face.value))
    # Unhinted glyphs keep their widths at every zoom, so text stays inside the room it was given.
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


class TextWidths:
    """Measures with the real fonts. Only making one touches Qt, whose fonts are not safe to share with a job."""

    def __init__(self) -> None:
        metrics = {face: QFontMetricsF(face_font(face)) for face in Face}
        self._advances = {face: {sign: metrics[face].horizontalAdvance(sign) for sign in _MEASURED} for face in Face}

    def __call__(self, text: str, face: Face) -> float:
        advances, otherwise = self._advances[face], face.value[0]
        return sum(advances.get(sign, otherwise) for sign in text)


def agent_name(run: Run) -> str:
    return run.summary.model or "model not recorded"


@dataclass
class Look:
    theme: Theme
    verdicts: Verdicts
    colouring: Colouring = Colouring.NONE
    selected: frozenset[Node] = frozenset()
    # The runs whose paths are lit.
    lit: frozenset[Run] = frozenset()
    hovered: Mark | None = None
    # Nodes that carry a note or bookmark.
    noted: frozenset[Node] = frozenset()
    agents: dict[str, str] = field(default_factory=dict)
    # The runs that the filter lets through, or None without one.
    let_through: frozenset[Run] | None = None
    # A Look is replaced whenever the verdicts change, so what it has worked out stays true.
    _standings: dict[Node, list[Verdict]] = field(default_factory=dict)

    def opacity(self, runs: Sequence[Run]) -> float:
        return FADED if self.let_through is not None and self.let_through.isdisjoint(runs) else 1.0

    def lane_colour(self, runs: Sequence[Run]) -> str:
        colours = {self._colour_of(run) for run in runs} if self.colouring is not Colouring.NONE else set()
        return colours.pop() if len(colours) == 1 else self.theme.lane

    def _colour_of(self, run: Run) -> str:
        if self.colouring is Colouring.AGENT:
            return self.agents.get(agent_name(run), self.theme.lane)
        result = self.verdicts.furthest(run)
        answer = run.summary.believed if self.colouring is Colouring.OUTCOME else result.verdict if result else None
        return self.theme.lane if answer is None else self.theme.tone(tone_of(answer))[0]

    def verdict_at(self, node: Node) -> Verdict | None:
        """The worst verdict of the runs through a node, once all of them have been verified up to it."""
        if not self.verdicts or self.verdicts.furthest(node.runs[0]) is None:
            return None
        results = [self.verdicts.at(run, step) for run, step in points_of(node)]
        return worst_verdict(result.verdict for result in results if result) if all(results) else None

    def standings(self, node: Node) -> list[Verdict]:
        """The verdicts that the verified runs through a node have there, for shading its lane."""
        if node not in self._standings:
            self._standings[node] = self._find_standings(node)
        return self._standings[node]

    def _find_standings(self, node: Node) -> list[Verdict]:
        found = set()
        for run in node.runs:
            result = self.verdicts.furthest(run)
            step = node.tree.step_reached(run, node.last)
            if result is None or step > result.step:
                continue
            replay = result.modes[result.mode]
            if any(not finding.modes and finding.result is Result.FAIL for finding in result.findings):
                found.add(Verdict.REJECTED)
            elif replay.through_step is not None and step <= replay.through_step:
                found.add(Verdict.ADMISSIBLE if result.integrity is Integrity.INTACT else Verdict.UNDETERMINED)
            else:
                found.add(replay.verdict)
        return sorted(found, key=list(Verdict).index, reverse=True)
