"""The Tasks page: those on which the groups fare differently first, each a click from its comparison."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from viewer.cohort.behaviour import Behaviour, Contrast, Matchup
from viewer.cohort.conduct import number_text, outcome_text, side_names, tasks_sentence
from viewer.graph.names import shortened
from viewer.gui.compare.live import Index, Role, Table, size_columns, table_view
from viewer.gui.kit.theme import font, tone_of
from viewer.gui.kit.widgets import Label, column, row, tooltip
from viewer.gui.state import State

_LONGEST_TASK = 60


class TasksModel(Table):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.matchups: list[Matchup] = []
        self._names: list[str] = []
        self._tasks: list[str] = []
        self._contrast: Contrast | None = None

    def show(self, behaviour: Behaviour) -> None:
        self.beginResetModel()
        self.matchups = list(dict.fromkeys([*behaviour.disagreements, *behaviour.matchups]))
        self._names = side_names(behaviour)
        self._tasks = shortened([matchup.task.title for matchup in self.matchups], _LONGEST_TASK)
        self.height, self.width = len(self.matchups), len(self._names) + 3
        self.endResetModel()

    def show_contrast(self, contrast: Contrast | None) -> None:
        self.beginResetModel()
        self._contrast = contrast
        self.endResetModel()

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        title = ["Task", *self._names, self._contrast.measure.title if self._contrast else "", ""][section]
        return {Role.DisplayRole: title, Role.ToolTipRole: tooltip(title), Role.FontRole: font(12)}.get(Role(role))

    def cell(self, row: int, column: int, role: int) -> Any:
        matchup, contrast, theme = self.matchups[row], self._contrast, self._state.theme
        if role == Role.DisplayRole:
            values = [number_text(v, contrast.measure) for v in contrast.values.get(matchup, ())] if contrast else []
            measured = " vs ".join(value.removesuffix(".0") for value in values) or "–"
            link = "Compare ›" * (len(matchup.pair) == 2)
            return [self._tasks[row], *map(outcome_text, matchup.tallies), measured, link][column]
        if role == Role.ToolTipRole:
            runs = (f"{run.label}: {run.summary.outcome_text}" for run in matchup.pair)
            return tooltip("\n".join([matchup.task.title, *runs]))
        if role == Role.ForegroundRole and column == self.width - 1:
            return QColor(theme.accent)
        if role == Role.ForegroundRole and 0 < column <= len(self._names):
            successes, runs_graded = matchup.tallies[column - 1]
            is_alike = runs_graded and successes in (0, runs_graded)
            return QColor(theme.tone(tone_of(bool(successes) if is_alike else None))[0])
        return font(12, bold=bool(matchup.gap) and not column) if role == Role.FontRole else None


class TasksPage(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._is_following = state, False
        self.model, self.caption = TasksModel(state), Label(role="small")
        self.view = table_view(self.model, "Tasks")
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setLayout(column(row(self.caption, margins=(20, 4, 20, 0)), self.view, spacing=3))
        self.setFocusProxy(self.view)
        self.view.selectionModel().currentRowChanged.connect(self._select)
        self.view.clicked.connect(self._clicked)
        self.view.activated.connect(self._compare)

    def show_behaviour(self, behaviour: Behaviour) -> None:
        self.model.show(behaviour)
        self.caption.show_text(tasks_sentence(behaviour))
        size_columns(self.view, (None, *(146 for _ in behaviour.sides), 150, 80))

    def mark(self, matchup: Matchup | None) -> None:
        self._is_following = True
        if matchup:
            self.view.selectRow(self.model.matchups.index(matchup))
        else:
            self.view.selectionModel().clear()
        self._is_following = False

    def _select(self, index: Index) -> None:
        if index.isValid() and not self._is_following:
            self._state.select_runs(self.model.matchups[index.row()].runs)

    def _clicked(self, index: Index) -> None:
        (self._compare if index.column() == self.model.width - 1 and index.data() else self._select)(index)

    def _compare(self, index: Index) -> None:
        self._state.select_runs(self.model.matchups[index.row()].pair)
        self._state.tab_requested.emit("Compare")
