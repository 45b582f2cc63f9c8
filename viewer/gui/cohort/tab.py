"""The Cohort tab: studies the runs that the filter lets through, and keeps its pages on the selection."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFileDialog, QStackedWidget, QTabBar, QVBoxLayout

from viewer.cohort import conduct, wording
from viewer.cohort.behaviour import Behaviour
from viewer.cohort.grid import Grid, step_grid
from viewer.cohort.groups import FIELDS, Task, group_runs, varying_fields
from viewer.cohort.measures import Measured, Measurements, measured
from viewer.cohort.ranking import RankedFork
from viewer.cohort.study import Cohort, study
from viewer.effects.table import users_file
from viewer.grades.joining import Fate
from viewer.graph.match import MatchRule
from viewer.gui.cohort.behaviour import BehaviourPage
from viewer.gui.cohort.forks import REPEATED_COLUMNS, ForksModel
from viewer.gui.cohort.grid import GridPane
from viewer.gui.cohort.groups import MOST_LISTED, groups_page
from viewer.gui.cohort.plots import BranchPlot, Plots
from viewer.gui.cohort.tasks import TasksPage
from viewer.gui.compare.document import Build, Document
from viewer.gui.compare.live import Index, Live, choice, size_columns, stacked, table_view
from viewer.gui.following import ElidedLabel
from viewer.gui.kit.jobs import Job, PacedList
from viewer.gui.kit.widgets import Label, button, column, holding, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.text import as_sentence, count, one_line

_FIRST_SCREEN = 30
_LEAST_BRANCH_WIDTH = 190
_WAITING = "The cohort is studied once all the runs are open."
_GRADES = "SWE-bench report folders, a results JSON or a CSV"
_EMPTY = (
    "Drop the logs of two models, or of two versions of an agent, on the same tasks, and this tab says how they differ."
    f" If the logs do not say which runs passed, drop their grades too: {_GRADES}."
)
PAGES = ("Behaviour", "Tasks", "Forks", "Steps", "Groups")


class _Result(NamedTuple):
    cohort: Cohort
    # Manifest paths that are worth grouping by.
    paths: list[str]
    lead: list[str]
    agreement: str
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


def _tools_stamp() -> int | None:
    try:
        return users_file().stat().st_mtime_ns
    except OSError:
        return None


class CohortTab(Live):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.cohort: Cohort | None = None
        self.fork: RankedFork | None = None
        self._field = "model"
        self._only: tuple[str, ...] = ()
        self._is_following = self._is_export_wanted = False
        # Kept with the table of tools that they were worked out under.
        self._measured: tuple[object, dict[Run, Measured]] = None, {}
        self.headline, self.details = Label(role="title"), Label(role="muted")
        self.warning = ElidedLabel(role="small")
        self.warning.setProperty("tone", "doubt")
        self.verdict, self.agreement = Label(role="small"), Label(role="small")
        self.behaviour, self.tasks = BehaviourPage(state), TasksPage(state)
        self.plots, self.grid, self.groups = Plots(state), GridPane(state), Document(state, "Groups and methods")
        self.forks, self.branches = ForksModel(state), BranchPlot(state)
        self.view = table_view(self.forks, "Forks, ranked")
        self._lay_out()
        self.behaviour.contrast_chosen.connect(self.tasks.model.show_contrast)
        self.view.selectionModel().currentRowChanged.connect(self._fork_chosen)
        self.view.clicked.connect(self._fork_chosen)
        self.view.activated.connect(lambda _: state.tab_requested.emit("Compare"))
        self.plots.steps_clicked.connect(self._select_pairs)
        self.branches.branch_clicked.connect(state.select_runs)
        self.follow(state.selection_changed, state.tree_shown, state.loading_ended)
        self.follow_next_turn(state.search.changed, state.activities.changed)

    def _lay_out(self) -> None:
        margins = (20, 4, 20, 0)
        ranking = holding(column(row(self.verdict, margins=margins), self.view, spacing=3))
        together = holding(column(row(self.agreement, margins=margins), self.plots, spacing=0))
        self._branches = holding(column(self.branches, margins=margins))
        forks = stacked((ranking, 7), (self._branches, 3))
        forks.setFocusProxy(self.view)
        self._pages, self.pages = QStackedWidget(), QTabBar()
        pages = (self.behaviour, self.tasks, forks, stacked((together, 1), (self.grid, 1)), self.groups)
        for name, page in zip(PAGES, pages, strict=True):
            self.pages.addTab(name)
            self._pages.addWidget(page)
        self.pages.setAccessibleName("Pages of the cohort")
        self.pages.setDrawBase(False)
        self.pages.setExpanding(False)
        self.pages.setStyleSheet("QTabBar::tab { margin: 0 8px; }")
        self.pages.currentChanged.connect(self._pages.setCurrentIndex)
        self._controls = holding(self._chooser())
        top = column(self.headline, self.details, self.warning, spacing=2, margins=(20, 10, 20, 0))
        layout = column(top, self._controls, holding(column(self._pages)), spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.pages)

    def _chooser(self) -> QVBoxLayout:
        self.field = choice("Group by", self._field_chosen)
        self.field.setEditable(True)
        if typed := self.field.lineEdit():
            typed.setAccessibleName("Group by")
        self.field.setToolTip("Choose a field, or type any manifest path and press Enter.")
        self.field.addItems(list(FIELDS))
        self.sides = choice("First group", self._groups_chosen), choice("Second group", self._groups_chosen)
        self._sides = holding(row(self.sides[0], Label("against", "muted", wrap=False), self.sides[1]))
        self._sides.hide()
        title = Label("Group by", "muted", wrap=False)
        first = row(self.pages, None, title, self.field, button("Export…", self.export), margins=(12, 0, 20, 0))
        return column(first, row(None, self._sides, margins=(20, 0, 20, 0)), spacing=2)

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
            self._show_nothing("No runs are open.", _EMPTY)
            return
        if state.is_loading:
            self.forget("Studying the cohort")
            if self.headline.plain != _WAITING:
                self._show_nothing(_WAITING, "")
            return
        chosen, named = state.search.narrow(state.runs), frozenset(state.evidence.named)
        if not chosen:
            self.forget("Studying the cohort")
            self._show_nothing("No run matches the filter.", "")
            return
        # The trees are built anew when runs are grouped or graded.
        question = chosen, list(state.trees), field, only, named, _tools_stamp(), state.evidence.sheets
        matching = state.trees[0].matching
        if self._measured[0] != question[-2]:
            self._measured = question[-2], {}
        known = self._measured[1]

        def work(job: Job) -> _Result:
            def measure(some: list[Run]) -> Measurements:
                if unread := [run for run in some if run not in known]:
                    known.update(measured(unread, job.workers, job.cancelled))
                return known

            runs = PacedList(chosen, job)
            # A chosen group may have been removed from the window since.
            kept = [name for name in only if name in group_runs(runs, field, named)]
            cohort = study(runs, matching, field, kept, lambda done, total: job.report(done / total), named, measure)
            # These are cached on first use, which should not be on the window's thread.
            _ = [(f.tallies, at < _FIRST_SCREEN and f.sides) for at, f in enumerate(cohort.ranking.forks)]
            agreement = " ".join([wording.headline(cohort), *wording.details(cohort)])
            sentences = conduct.lead(cohort), agreement, wording.warnings(cohort)
            ranking = " ".join(wording.ranking_sentences(cohort))
            return _Result(cohort, varying_fields(runs), *sentences, ranking, groups_page(cohort, state))

        if self.compute("Studying the cohort", question, work, self._take):
            self._show_nothing(f"Studying {count(len(chosen), 'run')}…", "")
        self._show_selection()

    def show_error(self, message: str) -> None:
        self._is_export_wanted = False
        self._show_nothing("The cohort could not be studied.", as_sentence(message))

    def _show_nothing(self, headline: str, details: str) -> None:
        self.cohort = self.fork = None
        self.headline.show_text(headline)
        self.details.show_text(details)
        self.details.show()
        self.warning.hide()
        self._controls.setVisible(bool(self._state.trees))
        self._pages.hide()
        self.behaviour.show_behaviour(Behaviour())
        self.tasks.show_behaviour(Behaviour())
        self.forks.show([])
        self.plots.show_series([])
        self.branches.show_fork(None)
        self.groups.show_page(lambda _: "")
        self.forget("Aligning a task")
        self.grid.show_grid("", Grid([], [], 0))

    def _take(self, result: _Result) -> None:
        cohort, paths, (headline, *details), agreement, warnings, ranking, page = result
        self.cohort = cohort
        self.headline.show_text(headline)
        self.details.show_text(" ".join([*details, *self._hints(cohort)]))
        self.details.setVisible(bool(self.details.plain))
        more = f" Groups lists {len(warnings) - 1} more." if warnings[1:] else ""
        self.warning.show_text(f"⚠ {warnings[0]}{more}" if warnings else "")
        self.warning.setVisible(bool(warnings))
        self._controls.show()
        self._pages.show()
        self.behaviour.show_behaviour(cohort.behaviour)
        self.tasks.show_behaviour(cohort.behaviour)
        self.verdict.show_text(ranking)
        self.agreement.show_text(agreement)
        self.forks.show(cohort.ranking.forks)
        for part in (self.view.horizontalHeader(), self._branches):
            part.setVisible(bool(cohort.ranking.forks))
        self._size_columns()
        self.plots.show_series(cohort.series)
        self.groups.show_page(page)
        self.field.clear()
        self.field.addItems(list(dict.fromkeys([*FIELDS, *map(one_line, paths), self._field])))
        self.field.setCurrentIndex(self.field.findText(self._field))
        self._list_groups(cohort.group_names)
        self._show_selection()
        if self._is_export_wanted:
            self._is_export_wanted = False
            self.export()

    def _hints(self, cohort: Cohort) -> list[str]:
        """What narrows the cohort, and what to do for a fuller answer."""
        state, hints = self._state, []
        if (shown := len(state.search.narrow(state.runs))) < len(state.runs):
            hints.append(f"The filter keeps {shown:,} of {count(len(state.runs), 'run')}.")
        rows = (one for joined in state.evidence.grading.sheets for one in joined.rows)
        if any(one.fate in (Fate.AMBIGUOUS, Fate.OTHER_MODEL) for one in rows):
            hints.append("Some grades were not used; say whose they are under Groups.")
        elif not cohort.behaviour.matchups:
            hints.append(_EMPTY)
        elif all(group.rate is None for group in cohort.groups):
            hints.append(f"Drop grades here: {_GRADES}.")
        elif len(cohort.groups) == 1:
            hints.append("Drop another model's runs of these tasks to compare, or group by something else.")
        return hints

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
            for name in names[:MOST_LISTED]:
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
        self.branches.show_fork(self.fork)
        self.plots.mark_step(None if cohort.matching.rule is MatchRule.CHANGE else state.selection.step)
        matchup = next((one for one in cohort.behaviour.matchups if selected and one.task is task), None)
        self.behaviour.plot.mark(matchup)
        self.tasks.mark(matchup)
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
        if pairs and self.cohort:
            # Under `change` the plots count changes, not steps.
            step = None if self.cohort.matching.rule is MatchRule.CHANGE else pairs[0].prefix + 1
            self._state.select_runs(list(dict.fromkeys(run for pair in pairs for run in pair[:2])), step)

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
