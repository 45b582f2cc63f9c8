"""The Runs tab: a sortable table of the runs that the filter lets through."""

import json
from collections import Counter
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QPoint, Qt
from PySide6.QtWidgets import QMenu

from viewer.gui.following import AFTER_OTHER_PANES_MS, MANY_RUNS, ElidedLabel, FollowingTab, RowTable
from viewer.gui.freshness import STALE
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import button, column, copy_text, row
from viewer.gui.runs.cells import CellPainter
from viewer.gui.runs.chooser import ColumnChooser
from viewer.gui.runs.columns import USUAL, Cell, Column, column_with, manifest_cells
from viewer.gui.runs.model import RunsModel
from viewer.gui.state import State
from viewer.model.run import Integrity, Run
from viewer.query.paths import manifest_paths
from viewer.text import count, listed

_SETTING = "run_columns"
_WIDEST = 380
_OFTEN_EMPTY = ("task", "outcome", "score", "model", "seal", "verdict", "tags")
_MEASURED_ROWS = 40
_RUNS_BETWEEN_REPORTS = 500


def runs_sentence(shown: list[Run], total: int) -> str:
    outcomes = Counter(run.summary.succeeded for run in shown)
    words = ((True, "succeeded"), (False, "failed"), (None, "ungraded"))
    counted = [f"{outcomes[outcome]:,} {word}" for outcome, word in words if outcomes[outcome]]
    runs = count(total, "run") if len(shown) == total else f"{len(shown):,} of {count(total, 'run')} match"
    return f"{runs}: {listed(counted)}." if set(outcomes) - {None} else f"{runs}."


class RunsTab(FollowingTab):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.model = RunsModel(state)
        self._chosen = self._remembered()
        # The column's id, and whether it is sorted downwards.
        self._sorting: tuple[str, bool] | None = None
        self._widths: dict[str, int] = {}
        self._is_mirroring = False
        self._reading: object = None
        self.headline = ElidedLabel(role="headline")
        self.table = RowTable(self.model, "Runs")
        self.table.setItemDelegate(CellPainter(state, self.model, self.table))
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = self.table.horizontalHeader()
        header.setSectionsClickable(True)
        # Or it asks about every cell whether its whole column is selected.
        header.setSelectionModel(QItemSelectionModel(self.model, self))
        header.setStretchLastSection(True)
        header.setAccessibleName("Column titles; click one to sort")
        self.sort_button, self.sort_menu = button("Sort  ▾"), QMenu(self)
        self.sort_button.setMenu(self.sort_menu)
        top = row(self.headline, self.sort_button, button("Columns…", self.choose_columns), margins=(20, 8, 14, 2))
        top.setStretch(0, 1)
        self.setLayout(column(top, row(self.table, margins=(12, 0, 0, 0))))
        self.setFocusProxy(self.table)
        header.sectionClicked.connect(lambda at: self.sort_by(self.model.columns[at].id))
        header.sectionResized.connect(self._resized)
        self.sort_menu.aboutToShow.connect(self._list_sortings)
        self.table.selectionModel().selectionChanged.connect(self._rows_chosen)
        self.table.activated.connect(lambda: state.tab_requested.emit("Transcript"))
        self.table.customContextMenuRequested.connect(self._pop_up)
        state.selection_changed.connect(self._mirror_unless_due)
        self.follow(state.notes_changed, state.theme_changed)
        self._later = self.follow_next_turn(state.trees_changed, state.search.changed, state.verdicts.changed)

    def _remembered(self) -> list[str]:
        with suppress(ValueError, TypeError):
            return [str(name) for name in json.loads(str(self._state.settings.value(_SETTING)))] or list(USUAL)
        return list(USUAL)

    def catch_up(self) -> None:
        state, model = self._state, self.model
        runs, columns = state.search.narrow(state.runs), list(map(column_with, self._chosen))
        self._later.setInterval(AFTER_OTHER_PANES_MS if len(state.runs) > MANY_RUNS else 0)
        self.headline.show_text(runs_sentence(runs, len(state.runs)))
        self._read_manifests([one for one in columns if not one.of_run])
        header = self.table.horizontalHeader()
        if self._sorting and self._sorting[0] in self._chosen:
            runs = model.in_order(runs, column_with(self._sorting[0]), self._sorting[1])
        self._is_mirroring = True
        if (runs, columns) != (model.runs, model.columns):
            model.show(runs, columns)
        model.arrows = {self._sorting[0]: " ▾" if self._sorting[1] else " ▴"} if self._sorting else {}
        header.viewport().update()
        for at, one in enumerate(columns):
            header.resizeSection(at, self._widths.get(one.id) or self._width_of(one))
            header.setSectionHidden(at, self._says_nothing(one))
        self._is_mirroring = False
        self.table.viewport().update()
        self._mirror()

    def _says_nothing(self, one: Column) -> bool:
        """Of the usual columns, one that is empty or repeats the run's name. A column that the user chose stays."""
        if self._chosen != list(USUAL) or one.id not in _OFTEN_EMPTY or not 0 < len(self.model.runs) <= MANY_RUNS:
            return False
        cells = ((run, self.model.cell(run, one)) for run in self.model.runs)
        return all(cell.value in (None, run.label, Integrity.UNSEALED) and cell.text != STALE for run, cell in cells)

    def _width_of(self, one: Column) -> int:
        width, runs = self.table.fontMetrics().horizontalAdvance, self.model.runs
        sample = runs[:: len(runs) // _MEASURED_ROWS + 1]
        cells = min(max((width(self.model.cell(run, one).text) for run in sample), default=0) + 20, _WIDEST)
        return max(cells, width(one.title) + 36)

    def _resized(self, at: int, _: int, width: int) -> None:
        if width and not self._is_mirroring and at < len(self.model.columns) - 1:
            self._widths[self.model.columns[at].id] = width

    def _read_manifests(self, columns: list[Column]) -> None:
        runs = self._state.runs
        if not columns or (runs, columns) == self._reading:
            return
        self._reading = runs, columns

        def work(job: Job) -> dict[Run, dict[str, Cell]]:
            cells = {}
            for at, run in enumerate(runs):
                if at % _RUNS_BETWEEN_REPORTS == 0:
                    job.report(at / len(runs))
                cells[run] = manifest_cells(run, columns)
            return cells

        def take(cells: dict[Run, dict[str, Cell]]) -> None:
            self.model.from_manifests = cells
            self.catch_up()

        self._state.jobs.start("Reading manifests", work, take, key="run-columns")

    def sort_by(self, column_id: str | None) -> None:
        """Upwards, then downwards, then as opened."""
        is_done = column_id is None or self._sorting == (column_id, True)
        self._sorting = None if is_done else (str(column_id), self._sorting == (column_id, False))
        self.catch_up()

    def _list_sortings(self) -> None:
        self.sort_menu.clear()
        self.sort_menu.addAction("By task, as opened", lambda: self.sort_by(None))
        for one in self.model.columns:
            arrow = self.model.arrows.get(one.id, "")
            self.sort_menu.addAction(one.title.replace("&", "&&") + arrow, partial(self.sort_by, one.id))

    def choose_columns(self) -> None:
        runs = self._state.runs

        def ask(paths: Counter[str]) -> None:
            ColumnChooser(self, self._chosen, paths, len(runs), self._use_columns).show()

        self._state.jobs.start("Listing fields", lambda _: manifest_paths(runs), ask, key="run-fields")

    def _use_columns(self, chosen: list[str]) -> None:
        is_added = len(chosen) == len(self._chosen) + 1
        self._chosen = list(chosen) or ["label"]
        self._state.settings.setValue(_SETTING, json.dumps(self._chosen))
        self.catch_up()
        if is_added:
            self.table.scrollTo(self.model.index(max(self.table.rowAt(0), 0), len(chosen) - 1))

    def _rows_chosen(self) -> None:
        if not self._is_mirroring:
            picked = dict.fromkeys(self.model.runs[at] for at in self.table.selected_rows())
            # In the order they were picked, as the first two are the ones compared.
            self._state.select_runs([*{run: None for run in self._state.selection.runs if run in picked} | picked])

    def _mirror_unless_due(self) -> None:
        """Catching up mirrors too, and with many rows once is slow enough."""
        if not (self._later.isActive() and self._later.interval()):
            self._mirror()

    def _mirror(self) -> None:
        if not self.isVisible():
            return
        selected, model = set(self._state.selection.runs), self.model
        rows = [at for at, run in enumerate(model.runs) if run in selected]
        if rows == self.table.selected_rows():
            return
        self._is_mirroring = True
        self.table.select_rows(rows)
        if rows:
            first = model.index(rows[0], max(self.table.columnAt(0), 0))
            self.table.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
        self._is_mirroring = False

    def _pop_up(self, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if (index := self.table.indexAt(at)).isValid():
            cell = self.model.cell(self.model.runs[index.row()], self.model.columns[index.column()])
            menu.addAction(
                "Copy the value", lambda: copy_text(cell.value if isinstance(cell.value, str) else cell.text)
            )
            menu.addAction("Copy the selected rows as CSV", self.table.copy)
        menu.addAction("Columns…", self.choose_columns)
        menu.popup(self.table.viewport().mapToGlobal(at))
