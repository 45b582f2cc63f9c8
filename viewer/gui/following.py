"""What the tabs that show runs share: catching up only while in sight, and a few small widgets."""

from collections.abc import Callable

from PySide6.QtCore import (
    QAbstractItemModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QSignalBlocker,
    Qt,
    QTimer,
    SignalInstance,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView, QWidget

from viewer.gui.kit.widgets import Label, copy_text, tooltip
from viewer.gui.state import State

Index = QModelIndex | QPersistentModelIndex
# With many runs, catching up in the same breath as the other panes adds up to a stall.
MANY_RUNS, AFTER_OTHER_PANES_MS = 500, 120
_FEW_RANGES = 50


def next_turn(owner: QObject, action: Callable[[], object], *signals: SignalInstance) -> QTimer:
    """Acts once on a burst of signals, after input has had its turn. For news that redraws many panes at once."""
    timer = QTimer(owner, singleShot=True, interval=0)
    timer.timeout.connect(action)
    for signal in signals:
        signal.connect(timer.start)
    return timer


def show_selected(view: QAbstractItemView, selection: QItemSelection) -> None:
    """With many ranges it sends no signal, which the view would answer by asking its model about every row."""
    chooser = view.selectionModel()
    if max(selection.count(), chooser.selection().count()) <= _FEW_RANGES:
        chooser.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        return
    with QSignalBlocker(chooser):
        chooser.clearSelection()
        chooser.select(selection, QItemSelectionModel.SelectionFlag.Select)
    view.viewport().update()


class FollowingTab(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self._catch_up_if_visible)

    def follow_next_turn(self, *signals: SignalInstance) -> QTimer:
        return next_turn(self, self._catch_up_if_visible, *signals)

    def catch_up(self) -> None:
        """Brings the tab in line with the state. It is also called when nothing has changed."""
        raise NotImplementedError

    def _catch_up_if_visible(self) -> None:
        if self.isVisible():
            self.catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.catch_up()


class ElidedLabel(Label):
    """One line that ends in an ellipsis where there is no room. Its tooltip and its Copy have the rest."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, role, wrap=False)
        self.setMinimumWidth(1)
        # An ending of the text that is to stay, at the cost of what comes before it.
        self.kept_ending = ""

    def show_text(self, text: str, whole: str | None = None) -> None:
        super().show_text(text, whole)
        self.setToolTip(tooltip(whole or text) if text else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            metrics, ending = self.fontMetrics(), self.kept_ending if self.plain.endswith(self.kept_ending) else ""
            mode = Qt.TextElideMode.ElideLeft if ending else Qt.TextElideMode.ElideRight
            room = self.width() - metrics.horizontalAdvance(ending)
            text = metrics.elidedText(self.plain.removesuffix(ending), mode, room) + ending
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class RowTable(QTableView):
    """A plain table of whole rows, which Copy puts on the clipboard as CSV."""

    def __init__(self, model: QAbstractItemModel, name: str) -> None:
        super().__init__()
        self.setModel(model)
        self.setAccessibleName(name)
        self.setFrameShape(QTableView.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(24)

    def selected_rows(self) -> list[int]:
        # From the ranges, because asking for the indexes makes one for each cell.
        ranges = self.selectionModel().selection()
        return sorted(
            {at for n in range(ranges.count()) for at in range(ranges.at(n).top(), ranges.at(n).bottom() + 1)}
        )

    def select_rows(self, rows: list[int]) -> None:
        """In ascending order."""
        model, selection = self.model(), QItemSelection()
        last_column = model.columnCount() - 1
        starts = [at for number, at in enumerate(rows) if number == 0 or rows[number - 1] != at - 1]
        ends = [at for number, at in enumerate(rows, 1) if number == len(rows) or rows[number] != at + 1]
        for start, end in zip(starts, ends, strict=True):
            selection.select(model.createIndex(start, 0), model.createIndex(end, last_column))
        show_selected(self, selection)

    def copy(self) -> None:
        from viewer.text.tables import as_csv

        model, across = self.model(), range(self.model().columnCount())
        titles = [model.headerData(at, Qt.Orientation.Horizontal) for at in across]
        rows = ({titles[at]: model.index(line, at).data() for at in across} for line in self.selected_rows())
        copy_text(as_csv(rows).decode())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
