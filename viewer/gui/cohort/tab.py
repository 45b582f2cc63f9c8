"""The Cohort tab: studies everything open, and keeps its plots, forks and grid on the selection."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QStackedWidget

from viewer.cohort import wording
from viewer.cohort.grid import Grid, step_grid
from viewer.cohort.groups import FIELDS, Task, group_runs, varying_fields
from viewer.cohort.ranking import RankedFork
from viewer.cohort.study import Cohort, study
from viewer.gui.cohort.forks import REPEATED_COLUMNS, ForksModel
from viewer.gui.cohort.grid import GridPane
from viewer.gui.cohort.plots import Plots
from viewer.gui.compare.document import Build, Document, paragraph, plain_table
from viewer.gui.compare.live import Index, Live, choice, size_columns, stacked, table_view
from viewer.gui.kit.jobs import Job, PacedList
from viewer.gui.kit.widgets import Label, button, column, copy_text, holding, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.text import as_sentence, count, one_line

_MOST_LISTED = 500
_FIRST_SCREEN = 30
_LEAST_BRANCH_WIDTH = 190
_WAITING = "The cohort is studied once all the runs are open."


class _Result(NamedTuple):
    cohort: Cohort
    # Manifest paths that are worth grouping by.
    paths: list[str]
    headline: str
    details: list[str]
    warnings: list[str]
    ranking: str
    groups_page: Build


def _telling_pair(fork: RankedFork) -> tuple[Run, Run]:
    """A failure and a success from opposite sides, in the task that shows the fork's effect best."""
    sign = 1 if fork.difference.value > 0 else -1
    leads = [sign * (left.rate.value - right.rate.value) for left, right in fork.strata]
    split = fork.splits[leads.index(max(leads))]
    worse, better = (split.others, split.chosen)[::sign]
    return min(worse, key=lambda run: bool(run.summary.succeeded)), max(better, key=lambda r: bool(r.summary.succeeded))


def _is_about(fork: RankedFork, selected: set[Run]) -> bool:
    """A pooled fork holds most runs, so it stays in view only for its whole or one of its sides."""
    if fork.kind:
        return any(selected == set(runs) for runs in (fork.runs, *(runs for _, runs in fork.branches)))
    return bool(selected) and selected <= set(fork.runs)


def _groups_page(cohort: Cohort) -> Build:
    parts = [paragraph(warning, "doubt") for warning in wording.warnings(cohort)]
    parts.append(plain_table(*wording.group_table(cohort, _MOST_LISTED)))
    if cohort.series:
        parts.append(plain_table(*wording.series_table(cohort)))
    if cohort.unpaired:
        rows = [(task.title, cohort.group_of[task.runs[0]], str(len(task.runs))) for task in cohort.unpaired]
        parts.append(plain_table((count(len(rows), "unpaired task"), "run only by", "runs"), rows[:_MOST_LISTED]))
    methods = wording.methods(cohort)

    def build(page: Document) -> str:
        copy = page.link("copy", lambda: copy_text(methods))
        return f"{''.join(parts)}<p><b>Methods</b> &nbsp; {copy}</p>{paragraph(methods)}"

    return build


class CohortTab(Live):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.cohort: Cohort | None = None
        self.fork: RankedFork | None = None
        self._field = "model"
        self._only: tuple[str, ...] = ()
        self._is_following = self._is_export_wanted = False
        self.headline, self.details = Label(role="headline"), Label(role="muted")
        self.warning, self.verdict = Label(role="small", tone="doubt"), Label(role="small")
        self.plots, self.grid, self.groups = Plots(state), GridPane(state), Document(state, "Groups and methods")
        self.forks = ForksModel(state)
        self.view = table_view(self.forks, "Forks, ranked")
        self._pages = QStackedWidget()
        ranking = holding(column(row(self.verdict, margins=(20, 4, 20, 0)), self.view, spacing=3))
        self._pages.addWidget(stacked((self.plots, 4), (ranking, 5), (self.grid, 4)))
        self._pages.addWidget(self.groups)
        top = column(self.headline, self.details, self.warning, 4, self._controls(), spacing=2, margins=(20, 12, 20, 0))
        layout = column(top, self._pages, spacing=4)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.view)
        self.view.selectionModel().currentRowChanged.connect(self._fork_chosen)
        self.view.clicked.connect(self._fork_chosen)
        self.view.activated.connect(lambda _: state.tab_requested.emit("Compare"))
        self.plots.steps_clicked.connect(self._select_pairs)
        self.plots.branch_clicked.connect(state.select_runs)
        self.follow(state.selection_changed, state.tree_shown, state.loading_ended)

    def _controls(self) -> QHBoxLayout:
        self.field = choice("Group by", self._field_chosen)
        self.field.setEditable(True)
        if typed := self.field.lineEdit():
            typed.setAccessibleName("Group by")
        self.field.setToolTip("Choose a field, or type any manifest path and press Enter.")
        self.field.addItems(list(FIELDS))
        self.sides = choice("First group", self._groups_chosen), choice("Second group", self._groups_chosen)
        self._sides = holding(row(self.sides[0], Label("against", "muted", wrap=False), self.sides[1]))
        self._sides.hide()
        more = button("Groups and methods")
        more.setCheckable(True)
        more.toggled.connect(lambda is_on: self._pages.setCurrentIndex(int(is_on)))
        title = Label("Group by", "muted", wrap=False)
        return row(title, self.field, self._sides, None, more, button("Export…", self.export))

    def _field_chosen(self) -> None:
        if (field := self.field.currentText().strip()) != self._field and field:
            self._field, self._only = field, ()
            self.catch_up()

    def _groups_chosen(self) -> None:
        first, second = (side.currentData() for side in self.sides)
        self._only = () if first is None else tuple(dict.fromkeys(filter(None, (first, second))))
        self.catch_up()

    def catch_up(self) -> None:
        state, field, only = self._state, self._field, self._only
        if not state.trees:
            self.forget("Studying the cohort")
            self._show_nothing("No runs are open.", "")
            return
        if state.is_loading:
            self.forget("Studying the cohort")
            if self.headline.plain != _WAITING:
                self._show_nothing(_WAITING, "")
            return
        question = state.runs, state.trees[0].matching, field, only

        def work(job: Job) -> _Result:
            runs, matching = PacedList(question[0], job), question[1]
            # A chosen group may have been removed from the window since.
            kept = [name for name in only if name in group_runs(runs, field)]
            cohort = study(runs, matching, field, kept, lambda done, total: job.report(done / total))
            # These are cached on first use, which should not be on the window's thread.
            _ = [(f.tallies, at < _FIRST_SCREEN and f.sides) for at, f in enumerate(cohort.ranking.forks)]
            ranking = " ".join(wording.ranking_sentences(cohort))
            sentences = wording.headline(cohort), wording.details(cohort), wording.warnings(cohort), ranking
            return _Result(cohort, varying_fields(runs), *sentences, _groups_page(cohort))

        if self.compute("Studying the cohort", question, work, self._take):
            self._show_nothing(f"Studying {count(len(question[0]), 'run')}…", "")
        self._show_selection()

    def show_error(self, message: str) -> None:
        self._is_export_wanted = False
        self._show_nothing("The cohort could not be studied.", as_sentence(message))

    def _show_nothing(self, headline: str, details: str) -> None:
        self.cohort = self.fork = None
        self.headline.show_text(headline)
        self.details.show_text(details)
        self.warning.hide()
        self.verdict.show_text("")
        self.forks.show([])
        self.plots.show_series([])
        self.plots.show_fork(None)
        self.groups.show_page(lambda _: "")
        self.forget("Aligning a task")
        self.grid.show_grid("", Grid([], [], 0))

    def _take(self, result: _Result) -> None:
        cohort, paths, headline, details, warnings, ranking, groups_page = result
        self.cohort = cohort
        self.headline.show_text(headline)
        unpaired = [f"{count(len(cohort.unpaired), 'task')} unpaired."] if cohort.unpaired else []
        self.details.show_text(" ".join([*details, *unpaired]))
        more = f" Groups and methods lists {len(warnings) - 1} more." if warnings[1:] else ""
        self.warning.show_text(f"⚠ {warnings[0]}{more}" if warnings else "")
        self.warning.setVisible(bool(warnings))
        self.verdict.show_text(ranking)
        self.forks.show(cohort.ranking.forks)
        self._size_columns()
        self.plots.show_series(cohort.series)
        self.groups.show_page(groups_page)
        self.field.clear()
        self.field.addItems(list(dict.fromkeys([*FIELDS, *map(one_line, paths), self._field])))
        self.field.setCurrentIndex(self.field.findText(self._field))
        self._list_groups(cohort.group_names)
        self._show_selection()
        if self._is_export_wanted:
            self._is_export_wanted = False
            self.export()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._size_columns()

    def _size_columns(self) -> None:
        """In a narrow pane the figures that the plot and the tooltip repeat give way to the branch."""
        widths = self.forks.widths
        size_columns(self.view, widths)
        room = self.width() - 28 - sum(filter(None, widths))
        for at in REPEATED_COLUMNS:
            self.view.setColumnHidden(at, room < _LEAST_BRANCH_WIDTH)
            room += widths[at] or 0

    def _list_groups(self, names: Sequence[str]) -> None:
        self._sides.setVisible(len(names) > 2)
        for at, (side, nothing) in enumerate(zip(self.sides, ("every group", "itself"), strict=True)):
            side.clear()
            side.addItem(nothing if self._only or not at else "the others")
            for name in names[:_MOST_LISTED]:
                side.addItem(one_line(name, 80), name)
            side.setCurrentIndex(max(side.findData(self._only[at]), 0) if self._only[at:] else 0)
        self.sides[1].setEnabled(bool(self._only))

    def _show_selection(self) -> None:
        """Shows the selection's task in the grid, and its fork in the table and the plots."""
        cohort, state = self.cohort, self._state
        if cohort is None:
            return
        selected, anchor = set(state.selection.runs), state.selection.run or (state.tree and state.tree.runs[0])
        task = cohort.task_of(anchor) if anchor else None
        if not (self.fork and _is_about(self.fork, selected)):
            own = cohort.forks_in(task) if task else []
            exact = [fork for fork in own if set(fork.runs) == selected]
            # Until the user has chosen anything, the best fork of all is the one to show.
            is_untouched = not selected and state.tree is next(iter(state.trees), None)
            self.fork = next(iter(cohort.ranking.forks if is_untouched else exact or own), None)
        self._is_following = True
        if self.fork and selected:
            self.view.selectRow(cohort.ranking.forks.index(self.fork))
        else:
            self.view.selectionModel().clear()
        self._is_following = False
        self.plots.show_fork(self.fork)
        self.plots.mark_step(state.selection.step)
        self._show_task(cohort, task)

    def _show_task(self, cohort: Cohort, task: Task | None) -> None:
        if task is None:
            self.forget("Aligning a task")
            self.grid.show_grid("The selection is in no task of this cohort.", Grid([], [], 0))
            return
        self.compute(
            "Aligning a task",
            task,
            lambda _: step_grid(task.runs, cohort.matching),
            lambda grid: self.grid.show_grid(task.title, grid),
        )

    def _fork_chosen(self, index: Index) -> None:
        if index.isValid() and not self._is_following:
            fork = self.fork = self.forks.forks[index.row()]
            pair = _telling_pair(fork)
            after = next(split.after_step for split in fork.splits if pair[0] in split.chosen + split.others)
            step = None if after is None else min(after + 1, pair[0].step_count)
            self._state.select_runs(list(dict.fromkeys([*pair, *fork.runs])), step)
            self._show_selection()

    def _select_pairs(self, first: int, last: int) -> None:
        series = self.cohort.series if self.cohort else []
        pairs = [pair for one in series for pair in one.pairs if pair.parts and first <= pair.prefix + 1 <= last]
        steps = f"step {first}" if first == last else f"steps {first} to {last}"
        self._state.said.emit(f"First parting at {steps}: {count(len(pairs), 'pair')}.")
        if pairs:
            self._state.select_runs(list(dict.fromkeys(run for pair in pairs for run in pair[:2])), pairs[0].prefix + 1)

    def export(self) -> None:
        from viewer.report.cohort.export import export_cohort

        state, cohort, fork, grid = self._state, self.cohort, self.fork, self.grid.model.grid
        if cohort is None:
            self._is_export_wanted = bool(state.trees)
        elif folder := QFileDialog.getExistingDirectory(self, "A folder for the tables, figures, graph and methods"):
            places = state.evidence.places(state.verdicts.request.target)
            state.jobs.start(
                "Exporting the cohort",
                lambda job: job.call(export_cohort, cohort, Path(folder), places, fork, grid if grid.runs else None),
                lambda written: state.said.emit(f"Wrote {count(len(written), 'file')} to {folder}."),
            )
