"""The Runs table's rows, sorted here because a proxy model would call into Python for every comparison."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt

from viewer.gui.following import Index
from viewer.gui.kit.widgets import tooltip
from viewer.gui.runs.columns import Cell, Column
from viewer.gui.state import State
from viewer.model.run import Run

_PENDING = Cell(None, "…")
_SHORTENED = ("label", "task")
_ROLE = Qt.ItemDataRole
# As plain numbers: a view asks for many roles of every cell, and reading an enum's member is slow.
_DISPLAY, _TIP, _ALIGNMENT = (role.value for role in (_ROLE.DisplayRole, _ROLE.ToolTipRole, _ROLE.TextAlignmentRole))
LEFT, RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)


class RunsModel(QAbstractTableModel):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.runs: list[Run] = []
        self.columns: list[Column] = []
        # The style's own sort indicator is drawn over right-aligned titles.
        self.arrows: dict[str, str] = {}
        self.from_manifests: dict[Run, dict[str, Cell]] = {}

    def cell(self, run: Run, column: Column) -> Cell:
        if column.of_run:
            return column.of_run(run, self._state)
        return self.from_manifests.get(run, {}).get(column.id, _PENDING)

    def in_order(self, runs: list[Run], column: Column, is_descending: bool) -> list[Run]:
        """What is not recorded comes last either way."""
        cells = {run: self.cell(run, column) for run in runs}
        known = [run for run in runs if cells[run].value is not None]
        known.sort(key=lambda run: cells[run].order, reverse=is_descending)
        return known + [run for run in runs if cells[run].value is None]

    def show(self, runs: list[Run], columns: list[Column]) -> None:
        self.beginResetModel()
        self.runs, self.columns = runs, columns
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.runs)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TIP, _ALIGNMENT) or orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        if role == _ALIGNMENT:
            return RIGHT if column.is_number else LEFT
        return column.title + self.arrows.get(column.id, "") if role == _DISPLAY else tooltip(column.title)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TIP):
            return None
        column = self.columns[index.column()]
        cell = self.cell(self.runs[index.row()], column)
        if role == _DISPLAY:
            return cell.text
        return tooltip(cell.value[:2000] if column.id in _SHORTENED and cell.value else cell.text)
