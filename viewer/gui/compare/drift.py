"""The drift table: a row for each field, and a column for each distinct manifest."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QHeaderView

from viewer.compare.drift import equal_and_unrecorded
from viewer.compare.drift_table import CellState, DriftRow, DriftTable, drift_table
from viewer.compare.midrun import mid_run_drift
from viewer.compare.values import Change, Difference
from viewer.graph.labels import short_names
from viewer.gui.compare.badges import badge_icon
from viewer.gui.compare.document import Build, Document, paragraph, prepared
from viewer.gui.compare.live import Live, Role, Table, choice, stacked, table_view
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, column, row, tooltip
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.legends import DRIFT_CAVEAT
from viewer.text import count, listed, one_line

_MOST_READ = 50
_MOST_CHANGES = 40
_PATH_LENGTH = 40


class DriftModel(Table):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.rows: list[DriftRow] = []
        self.titles: list[str] = []

    def show(self, rows: list[DriftRow], titles: list[str]) -> None:
        self.beginResetModel()
        self.rows, self.titles, self.height, self.width = rows, titles, len(rows), len(titles)
        self.endResetModel()

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Horizontal:
            title = self.titles[section]
            return {Role.DisplayRole: title, Role.ToolTipRole: tooltip(title)}.get(Role(role))
        field = self.rows[section]
        path = one_line(field.path)
        return {
            Role.DisplayRole: path if len(path) <= _PATH_LENGTH else "…" + path[1 - _PATH_LENGTH :],
            Role.ToolTipRole: tooltip(f"{field.category}: {field.path}"),
            Role.DecorationRole: badge_icon(field.category),
        }.get(Role(role))

    def cell(self, row: int, column: int, role: int) -> Any:
        field, theme = self.rows[row], self._state.theme
        cell = field.cells[column]
        if role == Role.DisplayRole:
            return ("≠ " if cell.state is CellState.CHANGED else "") + cell.text(200)
        if role == Role.ToolTipRole:
            return tooltip(cell.text(1000))
        if role == Role.BackgroundRole and cell.state is CellState.CHANGED:
            return QColor(theme.b_fill if self.titles == ["A", "B"] else theme.border)
        if role == Role.ForegroundRole and cell.state in (CellState.ABSENT, CellState.NULL):
            return QColor(theme.muted if cell.state is CellState.ABSENT else theme.doubt)
        return font(12, monospace=cell.state is not CellState.ABSENT) if role == Role.FontRole else None


def _summary(runs: list[Run], names: dict[Run, str], job: Job) -> str:
    """What the table cannot show: drift within a run, and what no run recorded."""
    changes = []
    for run in runs[:_MOST_READ]:
        job.report(None)
        changes += [
            f"{c.category.capitalize()} drift within {names[run]}, at step {c.step}: {c}" for c in mid_run_drift(run)
        ]
    parts = [paragraph(change, "doubt") for change in changes[:_MOST_CHANGES]]
    if len(changes) > _MOST_CHANGES:
        parts.append(paragraph(f"and {count(len(changes) - _MOST_CHANGES, 'more change')}", "plain"))
    if len(runs) > _MOST_READ:
        parts.append(paragraph(f"Only the first {_MOST_READ} runs were read for drift within a run.", "plain"))
    for title, topics in zip(("Equal", "Not recorded"), equal_and_unrecorded(runs), strict=True):
        parts += [paragraph(f"{title}: {', '.join(topics)}", "plain")] if topics else []
    return "".join(parts)


def _field_details(field: DriftRow, at: int, titles: list[str]) -> Build:
    """The chosen column against the first, or the first against the nearest that differs."""
    first = field.cells[0]
    at = at or next((other for other, cell in enumerate(field.cells) if cell != first), 0)
    cell = field.cells[at]
    if cell == first:
        return lambda _: paragraph(field.path, bold=True) + paragraph(cell.text(4000), "code")
    change = {first.state: Change.ONLY_B, cell.state: Change.ONLY_A}.get(CellState.ABSENT, Change.CHANGED)
    fields = prepared([Difference(field.parts, change, first.value, cell.value)])
    return lambda page: paragraph(f"{titles[0]} against {titles[at]}", "plain") + page.fields(fields)


class DriftPage(Live):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.model, self.details = DriftModel(state), Document(state, "The field as text")
        self.view = table_view(self.model, "Drift", by_row=False)
        self.scope = choice("Whose drift to show", self.catch_up)
        self.scope.setMinimumContentsLength(18)
        self.show_all = QCheckBox("Show equal fields")
        self.sentence = Label(role="small")
        self._scopes: dict[str, list[Run]] = {}
        self._table, self._titles, self._summary = DriftTable([], []), [""], ""
        top = row(self.scope, self.show_all, self.sentence, spacing=12, margins=(20, 0, 20, 0))
        top.setStretch(2, 1)
        layout = column(top, stacked((self.view, 5), (self.details, 3)))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.view)
        self.show_all.toggled.connect(self._list_rows)
        self.view.selectionModel().currentChanged.connect(self._show_field)

    def set_pair(self, a: Run, b: Run) -> None:
        """More than two selected runs are shown together, unless the user asks for the pair."""
        selected, tree = list(self._state.selection.runs), self._state.tree_of(a)
        scopes = {"A and B": [a, b]}
        if len(selected) > 2:
            scopes[f"All {len(selected):,} selected runs"] = selected
        if tree and len(tree.runs) > 2 and set(tree.runs) != set(selected):
            scopes[f"All {len(tree.runs):,} runs of the task"] = tree.runs
        if scopes != self._scopes:
            self._scopes = scopes
            self.scope.clear()
            self.scope.addItems(list(scopes))
            self.scope.setCurrentIndex(int(len(selected) > 2))
        self._catch_up_if_visible()

    def catch_up(self) -> None:
        if not self._scopes:
            return
        runs, is_pair = self._scopes[self.scope.currentText()], self.scope.currentIndex() == 0

        def work(job: Job) -> tuple[DriftTable, list[str], str]:
            names = dict(zip(runs, "AB", strict=True)) if is_pair else short_names(runs)
            table = drift_table(runs, keep_order=is_pair)
            titles = [listed((names[run] for run in members), 2) for members in table.columns]
            return table, titles, _summary(runs, names, job)

        self.compute("Finding drift", (runs, is_pair), work, self._take)

    def _take(self, result: tuple[DriftTable, list[str], str]) -> None:
        self._table, self._titles, self._summary = result
        differing = len(self._table.differing)
        self.sentence.show_text(
            f"The manifests differ in {count(differing, 'field')}. {DRIFT_CAVEAT}"
            if differing
            else "The manifests do not differ in what they record."
        )
        self._list_rows()

    def _list_rows(self) -> None:
        self.forget("Reading a field")
        self.model.show(self._table.rows if self.show_all.isChecked() else self._table.differing, self._titles)
        header = self.view.horizontalHeader()
        header.setDefaultSectionSize(150)
        is_few = self.model.width <= 4
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch if is_few else QHeaderView.ResizeMode.Interactive)
        self.details.show_page(lambda _: self._summary)

    def _show_field(self) -> None:
        index = self.view.currentIndex()
        if index.isValid():
            field, at, titles = self.model.rows[index.row()], index.column(), self._titles

            def show(build: Build) -> None:
                self.details.show_page(lambda page: build(page) + self._summary)

            self.compute("Reading a field", (field.parts, at), lambda _: _field_details(field, at, titles), show)

    def show_error(self, message: str) -> None:
        self.details.show_page(lambda _: paragraph(message, "bad"))
