"""Paints the Runs table's cells. The standard delegate asks the model seven times for each, at 55 ms a screen."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from viewer.gui.following import Index
from viewer.gui.kit.theme import tone_of
from viewer.gui.runs.columns import Cell, Column
from viewer.gui.runs.model import LEFT, RIGHT, RunsModel
from viewer.gui.state import State
from viewer.model.run import Run

_PADDING = 8
# As plain numbers, since combining flags runs Python code.
_SELECTED, _FOCUSED = QStyle.StateFlag.State_Selected.value, QStyle.StateFlag.State_HasFocus.value
_WORDS, _NUMBERS = (int(side | Qt.TextFlag.TextSingleLine) for side in (LEFT, RIGHT))
_IN_THE_MIDDLE = Qt.TextElideMode.ElideMiddle


class CellPainter(QStyledItemDelegate):
    def __init__(self, state: State, model: RunsModel, table: QTableView) -> None:
        super().__init__(table)
        self._state, self._model = state, model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        run, column = self._model.runs[index.row()], self._model.columns[index.column()]
        cell, box, flags, theme = self._model.cell(run, column), option.rect, option.state.value, self._state.theme
        if flags & _SELECTED:
            painter.fillRect(box, QColor(theme.selection))
        if flags & _FOCUSED:
            painter.setPen(QColor(theme.accent))
            painter.drawRect(box.adjusted(0, 0, -1, -1))
        box = box.adjusted(_PADDING, 0, -_PADDING, 0)
        painter.setPen(QColor(self._ink(run, column, cell)))
        text = option.fontMetrics.elidedText(cell.text, _IN_THE_MIDDLE, box.width())
        painter.drawText(box, _NUMBERS if column.is_number else _WORDS, text)

    def _ink(self, run: Run, column: Column, cell: Cell) -> str:
        theme = self._state.theme
        if cell.value is None:
            return theme.muted
        answers = {"outcome": run.summary.believed, "verdict": cell.value, "seal": cell.value != "broken" and None}
        tone = tone_of(answers.get(column.id))
        return theme.text if tone == "plain" else theme.tone(tone)[0]
