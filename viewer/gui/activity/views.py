"""The table under its quick views. Files and user turns are read when they are first asked for."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.effects.activity import final_patch
from viewer.effects.markers import Marker
from viewer.effects.sources import user_turns
from viewer.files.atomic import write_atomically
from viewer.gui.activity.columns import Names, TurnRow, call_columns, file_columns, turn_columns
from viewer.gui.activity.grid import PADDING, Column, Grid
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, button, column, row
from viewer.gui.state import State
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.present.activity import users_table_sentence
from viewer.present.call_table import NOTHING_IN, CallRow, CallTable, FileRow, View, file_rows, patches_sentence
from viewer.present.notes import note_text
from viewer.text import count, one_line

_JOB = "activity-view"


class Page(NamedTuple):
    rows: Sequence[Any]
    columns: Sequence[Column]
    remark: str = ""


class Views(QWidget):
    # Other rows are shown.
    turned = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.table = CallTable()
        self.view = View.ALL
        # The marker whose steps are shown in place of a view.
        self.marker: tuple[Run, Marker] | None = None
        self._names: Names = {}
        self._pages: dict[View, Page] = {}
        self._notes: dict[tuple[str, str | None], str] = {}
        self.grid = Grid(state, "Calls")
        self.remark = Label(role="muted")
        self.remark.setContentsMargins(PADDING, 0, PADDING, 0)
        self.buttons = {view: button(view, partial(self.show_view, view), "chip") for view in View}
        for chip in self.buttons.values():
            chip.setCheckable(True)
            chip.setMinimumWidth(30)
        self.export_button = button("CSV…", self.export, "chip")
        self.export_button.setAccessibleName("Export these rows as CSV")
        self.export_button.setToolTip("Export these rows as CSV")
        chips = row(*self.buttons.values(), None, self.export_button, spacing=4, margins=(PADDING, 0, 2, 0))
        self.setLayout(column(chips, self.remark, self.grid))
        self.setFocusProxy(self.grid)

    def show_table(self, table: CallTable, names: Names) -> None:
        self.table, self._names = table, names
        columns = call_columns(table, names, lambda run, address: self._notes.get((run.content_sha256, address), ""))
        self._pages = {view: Page(rows, columns) for view, rows in table.views.items()}
        for view, rows in table.views.items():
            self.buttons[view].setToolTip(count(len(rows), "call"))
        self.show_view(self.view)

    def show_notes(self) -> None:
        self._notes = {}
        for note in self._state.evidence.notes.all:
            text, at = one_line(note_text(note), 300), (note.run_sha256, note.address)
            self._notes[at] = f"{self._notes.get(at, '')} {'★ ' if note.kind == 'note' else ''}{text}".strip()
        self.grid.viewport().update()

    def show_view(self, view: View) -> None:
        self.view, self.marker = view, None
        self._state.jobs.cancel(_JOB)
        if view in self._pages or not self.table.activities:
            self._turn_to(self._pages.get(view, Page([], [])), NOTHING_IN[view] if self.table.activities else "")
            return

        def keep(page: Page) -> None:
            self._pages[view] = page
            self._turn_to(page, NOTHING_IN[view])

        self._turn_to(Page([], []), "Reading…")
        read = partial(_files if view is View.FILES else _turns, self.table, self._names)
        self._state.jobs.start("Reading the runs", read, keep, key=_JOB, failed=partial(self._turn_to, Page([], [])))

    def show_marker(self, run: Run, marker: Marker) -> None:
        self.view, self.marker = View.ALL, (run, marker)
        self._state.jobs.cancel(_JOB)
        steps = set(marker.steps)
        rows = [row for row in self.table.views[View.ALL] if row.run is run and row.call.place.address in steps]
        remark = f"Only the {count(len(rows), 'call')} pointed out above."
        self._turn_to(Page(rows, self._pages[View.ALL].columns, remark), "")

    @property
    def shows_calls(self) -> bool:
        return self.view in self.table.views

    def _turn_to(self, page: Page, nothing: str) -> None:
        for view, chip in self.buttons.items():
            chip.setChecked(view is self.view and not self.marker)
        self.grid.setAccessibleName(self.view)
        self.grid.show_rows(page.rows, page.columns, nothing)
        self.remark.show_text(page.remark)
        self.remark.setVisible(bool(page.remark and page.rows))
        self.export_button.setEnabled(bool(page.rows))
        self.turned.emit()

    def export(self) -> None:
        from viewer.report.activity_json import call_row, file_json
        from viewer.seal.protection import refuse_writing_into_evidence
        from viewer.text.tables import as_csv

        state, rows, activities = self._state, self.grid.rows, self.table.activities
        name = f"{self.view.lower().replace(' ', '-')}.csv"
        if not rows or not (path := QFileDialog.getSaveFileName(self, "Export these rows", name, "CSV (*.csv)")[0]):
            return
        places = state.evidence.places(state.verdicts.request.target)

        def flat(row: CallRow | FileRow | TurnRow) -> Json:
            if isinstance(row, CallRow):
                return call_row(row.run.id, activities[row.run], row.call)
            if isinstance(row, TurnRow):
                return {"run": row.run.id, "step": row.turn.step, "time": row.turn.time, "text": row.turn.text}
            entry = file_json(row.entry) | {"steps": " ".join(row.entry.steps)} if row.entry else {}
            empty = dict.fromkeys(("state", "steps", "certain", "scratch"))
            return {"run": row.run.id, "path": row.path} | empty | entry | {"in_patch": bool(row.patch)}

        def work(job: Job) -> str:
            refuse_writing_into_evidence(Path(path), places=places)
            write_atomically(Path(path), as_csv(map(flat, job.paced(rows))))
            return f"Wrote {count(len(rows), 'row')} to {path}. {users_table_sentence(activities.values())}".strip()

        state.jobs.start("Exporting the rows", work, state.said.emit)


def _each(job: Job, function: Callable[[Run], Any], runs: Iterable[Run]) -> dict[Run, Any]:
    runs = list(runs)
    return dict(zip(runs, job.workers.each(function, [(run,) for run in runs], job.cancelled), strict=True))


def _files(table: CallTable, names: Names, job: Job) -> Page:
    patches = _each(job, final_patch, table.activities)
    rows = file_rows(table.activities, patches, job.paced)
    return Page(rows, file_columns(names, patches), patches_sentence(table.activities, patches))


def _turns(table: CallTable, names: Names, job: Job) -> Page:
    rows = [TurnRow(run, turn) for run, turns in _each(job, user_turns, table.activities).items() for turn in turns]
    return Page(rows, turn_columns(names, any(row.turn.time is not None for row in rows)))
