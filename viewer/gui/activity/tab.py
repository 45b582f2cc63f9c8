"""The Activity tab: what the selected runs did, or those of the task in view while none is selected."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter

from viewer.effects.markers import Marker
from viewer.effects.paths import base_name
from viewer.graph.names import run_names
from viewer.gui.activity.columns import Names, TurnRow
from viewer.gui.activity.detail import Detail
from viewer.gui.activity.grid import PADDING, Cell, Column, Grid
from viewer.gui.activity.strips import ROW_HEIGHT, Strips
from viewer.gui.activity.treating import TreatDialog
from viewer.gui.activity.views import Views
from viewer.gui.following import ElidedLabel, FollowingTab
from viewer.gui.kit.widgets import Label, button, column, holding, menu_text, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.activity import CAVEAT, marker_sentence
from viewer.present.authenticity import alteration_sentence
from viewer.present.call_table import CallRow, CallTable, FileRow, View, call_table
from viewer.present.selection import Selection
from viewer.text import count, listed, one_line

_CALLS_AT_ONCE = 1000
# A lower tab has no room for the strips and markers beside an open detail.
_TALL = 760
_MOST_FILES = 8
_JOB = "activity-table"


def _files_of(row: CallRow) -> list[str]:
    effects = (row.effect, *row.call.effects)
    named = (e.target for e in effects if e.is_path and e.target not in ("", ".") and (e.is_change or e.of == "file"))
    return list(dict.fromkeys(named))[:_MOST_FILES]


class ActivityTab(FollowingTab):
    # For one of the window's commands, by its id.
    command_requested = Signal(str)

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._runs: list[Run] = []
        self._names: Names = {}
        self._shown: object = None
        # A selection made here keeps the other runs in the table.
        self._own: Selection | None = None
        self._mirrored: object = None
        self.headline, self.details = Label(role="headline"), Label(role="muted")
        self.problem = Label(tone="bad")
        self.markers, self.strips = Grid(state, "Pointed out", is_plain=True), Strips(state)
        self.views, self.detail = Views(state), Detail(state)
        self.grid = self.views.grid
        self._hint = ElidedLabel(CAVEAT, "small")
        self._links = {
            "history": button("History", self.show_history, "link"),
            "sources": button("Source of its values", self.show_sources, "link"),
            "read": button("Transcript", self._read, "link"),
            "note": button("Note…", partial(self.command_requested.emit, "note"), "link"),
            "cite": button("Cite", partial(self.command_requested.emit, "cite"), "link"),
            "treat": button("Treat this tool as…", self.treat_tool, "link"),
        }
        self._lay_out()
        self.setFocusProxy(self.grid)
        self.grid.reached.connect(self._row_reached)
        self.grid.activated.connect(self._read)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(self._pop_up)
        self.markers.reached.connect(lambda found: self._show_marker(*found))
        self.strips.picked.connect(self._strip_picked)
        self.strips.activated.connect(self._read)
        self.views.turned.connect(self._turned)
        self.detail.call_wanted.connect(self._select)
        self.detail.event_wanted.connect(self._read_event)
        self.detail.closed.connect(self._share_height)
        self.follow(state.selection_changed, state.tree_shown, state.activities.changed)
        self.follow(state.notes_changed, state.theme_changed)

    def _lay_out(self) -> None:
        for link in self._links.values():
            link.setMinimumWidth(20)
        self._panes = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        links = row(self._hint, *self._links.values(), None, spacing=16, margins=(PADDING, 0, 0, 0))
        links.addStrut(24)
        self._panes.addWidget(holding(column(self.views, links, spacing=2)))
        self._panes.addWidget(self.detail)
        words = column(self.headline, self.details, self.problem, spacing=1, margins=(PADDING, 0, 0, 0))
        layout = column(words, self.markers, self.strips, self._panes, spacing=7, margins=(12, 9, 12, 2))
        layout.setStretch(3, 1)
        self.setLayout(layout)

    # What is shown

    @property
    def table(self) -> CallTable:
        return self.views.table

    def _wanted(self) -> list[Run]:
        state, selection = self._state, self._state.selection
        if selection == self._own and all(map(state.tree_of, self._runs)):
            return self._runs
        self._own = None
        return list(selection.runs or (state.tree.runs if state.tree else ()))

    def catch_up(self) -> None:
        store, runs = self._state.activities, self._wanted()
        self._runs = runs
        is_ready = store.want(runs, self)
        activities = {run: found for run in runs if (found := store.of(run))} if is_ready else {}
        # The table holds on to the activities, so no other can take their ids.
        if (shows := (runs, is_ready, list(map(id, activities.values())))) != self._shown:
            self._shown = shows
            self._state.jobs.cancel(_JOB)
            if is_ready and sum(len(activity.calls) + 1 for activity in activities.values()) <= _CALLS_AT_ONCE:
                self._show_table(call_table(activities))
            else:
                self._show_table(CallTable(lead=f"Reading what {count(len(runs), 'run')} did…"))
                if is_ready:
                    work = partial(call_table, activities)
                    self._state.jobs.start("Listing the calls", lambda job: work(job.paced), self._show_table, key=_JOB)
        self.views.show_notes()
        self._mirror()

    def _show_table(self, table: CallTable) -> None:
        state, runs = self._state, list(table.activities)
        self._names = run_names(runs)
        problems = [problem for run in self._runs if (problem := state.activities.problem(run))]
        self.headline.show_text(table.lead or ("What was done cannot be read." if problems else "No run is open."))
        self.details.show_text(table.details, f"{table.details} {CAVEAT}")
        left_out = f"{count(len(problems), 'run')} left out: " if runs else ""
        warnings = [left_out + one_line(problems[0], 400)] if problems else []
        if broken := [run for run in runs if run.summary.is_broken]:
            whose = f"{listed(self._names[run] for run in broken)}: the seal is broken."
            warnings.append(whose if len(runs) > 1 else alteration_sentence(broken[0]))
        self.problem.show_text(" ".join(warnings))
        self.problem.setVisible(bool(warnings))
        self.markers.show_rows(table.markers, [Column("Pointed out", self._marker_cell, 100, 1)])
        self.strips.show_strips(table.strips, self._names)
        self.views.show_table(table, self._names)
        self.detail.dismiss()

    def _marker_cell(self, found: tuple[Run, Marker]) -> Cell:
        whose = f"{self._names[found[0]]}: " if len(self._names) > 1 else ""
        return Cell(f"▸ {whose}{marker_sentence(found[1])}", fill="surface")

    def _share_height(self) -> None:
        has_room = self.detail.isHidden() or self.height() >= _TALL
        strips = min(len(self.table.strips), max(self.height() // 90, 2))
        markers = min(len(self.table.markers), max(self.height() // 56 - strips, 2))
        self.markers.setFixedHeight(markers * self.markers.verticalHeader().defaultSectionSize())
        self.strips.setFixedHeight(strips * ROW_HEIGHT)
        self.markers.setVisible(has_room and bool(markers))
        self.strips.setVisible(has_room and bool(strips))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_height()

    def changeEvent(self, event: QEvent) -> None:
        # The user may have been away editing their table of tools.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._state.activities.check_table()
        super().changeEvent(event)

    # The selection

    @property
    def selected(self) -> CallRow | None:
        selection = self._state.selection
        return self.table.row_at(selection.place()[0], address) if (address := selection.address) else None

    def _turned(self) -> None:
        if not self.views.marker:
            self.markers.mirror(None)
        self._mirror()

    def _mirror(self) -> None:
        found = self.selected
        self.strips.mirror(found)
        if self.views.shows_calls:
            self.grid.mirror(self.table.index_in(self.grid.rows, found.run, found.call.address) if found else None)
        files = _files_of(found) if found else []
        self._links["history"].setText(menu_text(f"History of {base_name(files[0])}", 34) if files else "")
        self._hint.setVisible(not found and bool(self.table.strips))
        is_offered = {"history": bool(files), "treat": bool(found and self._can_treat(found))}
        for name, link in self._links.items():
            link.setVisible(bool(found) and is_offered.get(name, True))
        for view in (self.markers, self.detail.lines):
            view.viewport().update()

    def _can_treat(self, row: CallRow) -> bool:
        # What a command does is in its line, not in the tool that ran it.
        return not row.call.is_command or row.call.by_users_table

    def _select(self, run: Run, address: int | str | None) -> None:
        self._own = Selection.of_runs([run], address)
        self._state.select(self._own)

    def _row_reached(self, row: CallRow | FileRow | TurnRow) -> None:
        if isinstance(row, CallRow):
            self._select(row.run, row.call.address)
        elif isinstance(row, TurnRow):
            self._select(row.run, row.turn.step if row.turn.step <= row.run.step_count else None)
        else:
            self._open_history(row.run, row.path)

    def _strip_picked(self, row: CallRow) -> None:
        if not self.views.shows_calls or self.table.index_in(self.grid.rows, row.run, row.call.address) is None:
            self.views.show_view(View.ALL)
        self._select(row.run, row.call.address)

    def _show_marker(self, run: Run, marker: Marker) -> None:
        self.views.show_marker(run, marker)
        self._select(run, marker.steps[-1])

    # Following a call up

    def _read(self) -> None:
        current = self.grid.current
        if isinstance(current, TurnRow) and self.sender() is self.grid:
            self._read_event(current.run, current.turn.position, "")
        elif isinstance(current, FileRow) and self.sender() is self.grid:
            self._open_history(current.run, current.path)
        elif found := self.selected:
            self._read_event(found.run, found.call.place.action, "", keeps_selection=True)

    def _read_event(self, run: Run, position: int, text: str, keeps_selection: bool = False) -> None:
        if not keeps_selection:
            step = run.transcript.event_steps[position]
            self._select(run, step if step <= run.step_count else None)
        self._state.tab_requested.emit("Transcript")
        self._state.search.hit_shown.emit(position, text)

    def _opening_detail(self, show: Callable[[], None]) -> None:
        was_hidden = self.detail.isHidden()
        show()
        self._share_height()
        if was_hidden:
            self._panes.setSizes([self.height() * 2, self.height() * 3])

    def _open_history(self, run: Run, path: str, address: str | None = None) -> None:
        self._opening_detail(partial(self.detail.show_history, run, self.table.activities[run], path, address))

    def _needed(self) -> CallRow | None:
        if not (found := self.selected):
            self._state.said.emit("Select a call first.")
        return found

    def show_history(self) -> None:
        if (found := self._needed()) and (files := _files_of(found)):
            self._open_history(found.run, files[0], found.call.address)
        elif found:
            self._state.said.emit(f"Step {found.call.address} names no file.")

    def show_sources(self) -> None:
        if found := self._needed():
            self._opening_detail(partial(self.detail.show_sources, found.run, found.call))

    def treat_tool(self) -> None:
        if (found := self._needed()) and self._can_treat(found):
            TreatDialog(self._state, self, found).open()
        elif found:
            self._state.said.emit("This tool runs commands, which are read one by one.")

    def _pop_up(self, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if isinstance(found := self.grid.current, CallRow):
            for path in _files_of(found):
                show = partial(self._open_history, found.run, path, found.call.address)
                menu.addAction(menu_text(f"History of {path}", 80), show)
            links: list[QPushButton] = [link for name, link in self._links.items() if name != "history"]
            for link in filter(QPushButton.isVisible, links):
                menu.addAction(link.text(), link.click)
            menu.addSeparator()
        menu.addAction("Copy the row", self.grid.copy).setEnabled(found is not None)
        menu.addAction("Export these rows as CSV…", self.views.export).setEnabled(bool(self.grid.rows))
        menu.popup(self.grid.viewport().mapToGlobal(at))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.detail.isVisible():
            self.detail.dismiss()
            self.grid.setFocus()
        elif event.key() == Qt.Key.Key_Escape and self.views.marker:
            self.views.show_view(View.ALL)
        else:
            super().keyPressEvent(event)
