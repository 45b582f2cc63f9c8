"""What the painters need to know beyond the scene: theme, selection, verdicts and colouring."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from PySide6.QtGui import QFont, QFontMetricsF

from viewer.graph.scene import Face, Node
from viewer.gui.colouring import Colouring
from viewer.gui.kit.theme import FADED, font, tone_of
from viewer.gui.verdicts import Verdicts
from viewer.model.run import Integrity, Run
from viewer.present.drawing.surface import Dress
from viewer.present.selection import points_of
from viewer.verify.engine import worst_verdict
from viewer.verify.finding import Result, Verdict

# Any other character is given a full square of room.
_MEASURED = [*map(chr, range(32, 127)), *"…–×·✓✕★▸▾"]
# Clear of the colours of drift, verdicts and the selection.
AGENT_COLOURS = ("#56b4e9", "#d055a5", "#e0b000", "#8c564b", "#4b4fa8", "#f2a7b8")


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
class Look(Dress):
    verdicts: Verdicts = field(kw_only=True)
    colouring: Colouring = Colouring.NONE
    agents: dict[str, str] = field(default_factory=dict)
    # The runs that the filter lets through, or None without one.
    let_through: frozenset[Run] | None = None
    # A Look is replaced whenever the verdicts change, so what it has worked out stays true.
    _standings: dict[Node, list[Verdict]] = field(default_factory=dict)

    @property
    def agent_colours(self) -> dict[str, str]:
        return self.agents if self.colouring is Colouring.AGENT else {}

    @property
    def shows_verdicts(self) -> bool:
        return bool(self.verdicts) or self.colouring is Colouring.VERDICT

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
