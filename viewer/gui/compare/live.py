"""What the Compare and Cohort tabs share: working only while shown, and plain tables."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QFrame, QHeaderView, QSplitter, QTableView, QWidget

from viewer.gui.following import FollowingTab
from viewer.gui.kit.jobs import Job
from viewer.gui.state import State

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
ROW_HEIGHT = 24


class Live(FollowingTab):
    """A view that asks jobs for what it shows, and drops the unanswered ones when it is hidden."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        # By job key: what the latest job was asked, and whether it has answered.
        self._asked: dict[str, tuple[object, bool]] = {}

    def show_error(self, message: str) -> None:
        self._state.said.emit(message)

    def hideEvent(self, event: QHideEvent) -> None:
        for key in [key for key, (_, is_answered) in self._asked.items() if not is_answered]:
            self.forget(key)

    def forget(self, key: str) -> None:
        self._state.jobs.cancel(key)
        self._asked.pop(key, None)

    def compute(self, title: str, question: object, work: Callable[[Job], T], show: Callable[[T], object]) -> bool:
        """Starts a job, keyed by its title, unless that question is already answered or under way."""
        asked, is_answered = self._asked.get(title, (None, False))
        is_running = any(job.key == title and not job.cancelled() for job in self._state.jobs.running)
        if asked == question and (is_answered or is_running):
            return False
        self._asked[title] = question, False

        def done(result: T) -> None:
            self._asked[title] = question, True
            show(result)

        self._state.jobs.start(title, work, done, key=title, failed=self.show_error)
        return True


class Table(QAbstractTableModel):
    """A flat model of `height` by `width` cells."""

    height = width = 0

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self.height

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self.width

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        return self.cell(index.row(), index.column(), role) if index.isValid() else None

    def cell(self, row: int, column: int, role: int) -> Any:
        raise NotImplementedError


def table_view(model: Table, name: str, by_row: bool = True) -> QTableView:
    view = QTableView()
    view.setModel(model)
    view.setAccessibleName(name)
    view.setFrameShape(QFrame.Shape.NoFrame)
    view.setShowGrid(not by_row)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.setCornerButtonEnabled(False)
    view.setProperty("role", "compact")
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    if by_row:
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.verticalHeader().setVisible(not by_row)
    view.verticalHeader().setMinimumSectionSize(ROW_HEIGHT - 4)
    view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    for header in (view.horizontalHeader(), view.verticalHeader()):
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
    return view


def size_columns(view: QTableView, widths: tuple[int | None, ...]) -> None:
    """None shares out the room that is left."""
    header = view.horizontalHeader()
    for at, width in enumerate(widths):
        header.setSectionResizeMode(at, QHeaderView.ResizeMode.Interactive if width else QHeaderView.ResizeMode.Stretch)
        if width:
            header.resizeSection(at, width)


def stacked(*panes: tuple[QWidget, int]) -> QSplitter:
    """Panes one above another, each with its share of the height."""
    splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
    for at, (pane, share) in enumerate(panes):
        pane.setMinimumHeight(max(pane.minimumHeight(), 3 * ROW_HEIGHT))
        splitter.addWidget(pane)
        splitter.setStretchFactor(at, share)
    splitter.setSizes([share * 100 for _, share in panes])
    return splitter


def choice(name: str, chosen: Callable[[], object]) -> QComboBox:
    """A drop-down list that long evidence text cannot widen."""
    box = QComboBox()
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(9)
    box.activated.connect(lambda _: chosen())
    return box
