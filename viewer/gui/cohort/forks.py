"""The ranked forks, as a table."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontMetrics

from viewer.cohort.ranking import RankedFork
from viewer.cohort.wording import p_text, points
from viewer.gui.compare.live import Role, Table
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State

_COLUMNS = {
    "Where": "The task and step, or how many tasks a kind of fork is pooled over.",
    "Branch": "What the runs on each side of the fork do.",
    "Succeeded": "On the branch, and among the runs that go another way.",
    "Points (95%)": "The branch's success rate less the others', within task and group, with its uncorrected interval.",
    "Corrected p": "How often shuffled outcomes make any fork look this good.",
}
REPEATED_COLUMNS = (2, 3)


class ForksModel(Table):
    width = len(_COLUMNS)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.forks: list[RankedFork] = []
        self.widths = self._widths()

    def show(self, forks: list[RankedFork]) -> None:
        self.beginResetModel()
        self.forks, self.height = forks, len(forks)
        self.widths = self._widths()
        self.endResetModel()

    def _widths(self) -> tuple[int | None, ...]:
        """Counts are never cut off; the branch takes the room that is left."""
        most = max((side.runs for fork in self.forks for side in fork.tallies), default=1)
        counts = QFontMetrics(font(12)).horizontalAdvance(f"{most:,}/{most:,} vs {most:,}/{most:,}")
        return 132, None, max(counts + 8, 88), 124, 128

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        title, meaning = list(_COLUMNS.items())[section]
        return {Role.DisplayRole: title, Role.ToolTipRole: meaning}.get(Role(role))

    def cell(self, row: int, column: int, role: int) -> Any:
        fork, theme = self.forks[row], self._state.theme
        if role == Role.DisplayRole:
            chosen, others = fork.tallies
            p = fork.reading if fork.follows_groups else f"{p_text(fork.corrected_p)}  {fork.reading}"
            return (fork.place, "  vs  ".join(fork.sides), f"{chosen} vs {others}", points(fork.difference), p)[column]
        if role == Role.ToolTipRole:
            sides = (f"{tally} succeeded: {side}" for side, tally in zip(fork.sides, fork.tallies, strict=True))
            closing = f"{points(fork.difference)} points, uncorrected p {p_text(fork.p)}."
            return tooltip("\n".join([fork.place, *sides, closing, "Double-click to compare two of these runs."]))
        if role == Role.ForegroundRole and column == self.width - 1:
            return QColor(theme.accent if fork.is_significant else theme.muted)
        return font(12, bold=fork.is_significant and column == self.width - 1) if role == Role.FontRole else None
