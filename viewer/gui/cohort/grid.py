"""One task's runs against their aligned steps. A column is one step, so shared work stacks up."""

from itertools import groupby
from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QWidget

from viewer.cohort.grid import Grid
from viewer.compare.steps import step_content
from viewer.errors import TrajscopeError
from viewer.graph.labels import short_names
from viewer.gui.compare.live import Index, Role, Table, table_view
from viewer.gui.following import ElidedLabel
from viewer.gui.kit.theme import font, tone_of
from viewer.gui.kit.widgets import Label, column, row, tooltip
from viewer.gui.state import State
from viewer.text import one_line

_NARROWEST, _WIDEST = 28, 150
_MOST_FITTED = 300
_KEY = "A column is a step: grey if all make it, solid if some, faint if one."


class GridModel(Table):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.grid = Grid([], [], 0)
        self._names: list[str] = []

    def show(self, grid: Grid) -> None:
        self.beginResetModel()
        self.grid, self.height, self.width = grid, len(grid.runs), len(grid.columns)
        self._names = list(short_names(grid.runs).values())
        self.endResetModel()

    def call(self, at: int, limit: int) -> str:
        try:
            return step_content(*next(iter(self.grid.columns[at].steps.items()))).line_text(limit)
        except TrajscopeError as error:
            return error.message

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Horizontal:
            if role == Role.ToolTipRole:
                return tooltip(self.call(section, 600))
            return one_line(self.grid.columns[section].tool, 60) if role == Role.DisplayRole else None
        run = self.grid.runs[section]
        return {
            Role.DisplayRole: f"{run.summary.outcome_mark} {self._names[section]}",
            Role.ToolTipRole: tooltip(f"{run.label}\n{run.summary.outcome_text}"),
            Role.ForegroundRole: QColor(self._state.theme.tone(tone_of(run.summary.believed))[0]),
            Role.FontRole: font(12),
        }.get(Role(role))

    def cell(self, row: int, column: int, role: int) -> Any:
        steps, theme = self.grid.columns[column].steps, self._state.theme
        step = steps.get(self.grid.runs[row])
        if step is None:
            return None
        if role == Role.ToolTipRole:
            return tooltip(f"{self.call(column, 600)}\nMade here by {len(steps):,} of {self.height:,} runs.")
        is_common, is_shared = len(steps) == self.height, len(steps) > 1
        fill = theme.border if is_common else theme.accent if is_shared else theme.selection
        return {
            Role.DisplayRole: str(step),
            Role.TextAlignmentRole: Qt.AlignmentFlag.AlignCenter,
            Role.BackgroundRole: QColor(fill),
            Role.ForegroundRole: QColor(theme.background if is_shared and not is_common else theme.text),
            Role.FontRole: font(11),
        }.get(Role(role))


class ToolHeader(QHeaderView):
    """Writes a tool's name once across all its neighbouring columns, which are too narrow for it alone."""

    def __init__(self, state: State, model: GridModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._state, self._model = state, model
        self.setFixedHeight(22)
        self.setMinimumSectionSize(_NARROWEST)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, columns = self._state.theme, self._model.grid.columns
        first, last = max(self.logicalIndexAt(0), 0), self.logicalIndexAt(self.width() - 1)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(theme.surface))
            painter.setFont(font(11))
            for tool, group in groupby(range(first, last + 1 or len(columns)), key=lambda at: columns[at].tool):
                span = list(group)
                left = max(self.sectionViewportPosition(span[0]), 0)
                right = self.sectionViewportPosition(span[-1]) + self.sectionSize(span[-1]) - 1
                box = QRect(left + 4, 0, right - left - 5, self.height())
                name = painter.fontMetrics().elidedText(one_line(tool, 60), Qt.TextElideMode.ElideRight, box.width())
                painter.setPen(QColor(theme.muted))
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, name)
                painter.setPen(QColor(theme.border))
                painter.drawLine(right, 0, right, self.height())


class GridPane(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.model = GridModel(state)
        self.view = table_view(self.model, "Runs against their aligned steps", by_row=False)
        self.view.setHorizontalHeader(ToolHeader(state, self.model))
        self.view.verticalHeader().setDefaultSectionSize(20)
        self.title, self.caption = Label(role="strong", wrap=False), ElidedLabel(role="small")
        top = row(self.title, self.caption, spacing=12, margins=(20, 4, 20, 0))
        top.setStretch(1, 1)
        self.setLayout(column(top, self.view, spacing=3))
        self.view.selectionModel().currentChanged.connect(self._describe)
        self.view.clicked.connect(self._select)
        self.view.activated.connect(self._compare)

    def show_grid(self, title: str, grid: Grid) -> None:
        self.title.show_text(one_line(title, 32), title)
        self.caption.show_text(_KEY if grid.columns else "")
        self.model.show(grid)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Spare width goes to the tools whose names need it."""
        header, metrics, columns = self.view.horizontalHeader(), QFontMetrics(font(11)), self.model.grid.columns
        narrowest = max(_NARROWEST, metrics.horizontalAdvance(str(len(columns))) + 12)
        header.setDefaultSectionSize(narrowest)
        if len(columns) > _MOST_FITTED:
            return
        wanted: list[float] = []
        for tool, group in groupby(step.tool for step in columns):
            span = len(list(group))
            wanted += [max(min(metrics.horizontalAdvance(tool[:60]) + 12, _WIDEST) / span - narrowest, 0)] * span
        spare = self.width() - self.view.verticalHeader().sizeHint().width() - 32 - narrowest * len(columns)
        share = min(1, max(spare / max(sum(wanted), 1), 0.3))
        for at, more in enumerate(wanted):
            header.resizeSection(at, narrowest + int(more * share))

    def _describe(self, index: Index) -> None:
        if index.isValid():
            self.caption.show_text(self.model.call(index.column(), 600))

    def _select(self, index: Index) -> None:
        run = self.model.grid.runs[index.row()]
        self._state.select_runs([run], self.model.grid.columns[index.column()].steps.get(run))

    def _compare(self, index: Index) -> None:
        """With one run selected, the Compare tab sets it against its nearest good run."""
        self._select(index)
        self._state.tab_requested.emit("Compare")
