"""The Compare tab: chooses the two runs, says what they share, and holds the pages."""

from dataclasses import dataclass

from PySide6.QtWidgets import QButtonGroup, QStackedWidget

from viewer.compare.nearest import nearest_good_run
from viewer.compare.outline import Line, fold, outline
from viewer.compare.pair import Comparison, compare
from viewer.compare.shown import earliest_shown_differently
from viewer.graph.match import Matching
from viewer.graph.names import short_names
from viewer.gui.compare.changes import GoTo, changes_page
from viewer.gui.compare.document import Build, Document
from viewer.gui.compare.drift import DriftPage
from viewer.gui.compare.live import Live, choice
from viewer.gui.compare.pages import causes_page, checks_page
from viewer.gui.compare.steps import StepsPage
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, button, column, holding, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.changes import CHANGES_TITLE
from viewer.present.selection import Selection
from viewer.present.sentences import comparison_sentence, split_sentence
from viewer.present.story import pair_lead

_PAGES = ("Changes", "Steps", "Before the fork", "Drift", "Checks")
_CHANGES, _STEPS = 0, 1


@dataclass
class _Result:
    comparison: Comparison
    lines: list[Line]
    items: list[int | range]
    headline: str
    details: str
    changes: Build
    causes: Build
    checks: Build


def _default_pair(run: Run | None, runs: list[Run], matching: Matching) -> tuple[Run, Run]:
    """Without two runs selected: the selected run, or else a failure, against its nearest good run."""
    a = run or next((run for run in runs if run.summary.succeeded is False), runs[0])
    return a, nearest_good_run(a, runs, matching) or next(other for other in runs if other is not a)


def _work(a: Run, b: Run, matching: Matching, job: Job, go_to: GoTo) -> _Result:
    comparison = compare(a, b, matching)
    lines = outline(comparison)
    job.report(None)
    shown = earliest_shown_differently(comparison)
    headline, details = pair_lead(comparison)
    if headline == comparison_sentence(comparison):
        details = [*filter(None, [split_sentence(comparison)]), *details]
    job.report(None)
    pages = changes_page(comparison, go_to), causes_page(comparison, shown), checks_page(comparison)
    return _Result(comparison, lines, fold(lines), headline, " ".join(details), *pages)


class CompareTab(Live):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.comparison: Comparison | None = None
        self.headline, self.details = Label(role="headline"), Label(role="muted")
        self.steps, self.drift = StepsPage(state), DriftPage(state)
        self.causes, self.checks = Document(state, "Before the fork"), Document(state, "Checks")
        self.changes = Document(state, CHANGES_TITLE)
        # Until the user picks a page, the one that bears out the headline is shown.
        self._is_page_chosen = False
        self.pickers = choice("Run A", self._pick), choice("Run B", self._pick)
        self._choices: list[Run] = []
        # The selection that this tab last made or followed.
        self._followed: Selection | None = None
        self._pages, self._switch = QStackedWidget(), QButtonGroup(self)
        for at, page in enumerate((self.changes, self.steps, self.causes, self.drift, self.checks)):
            self._pages.addWidget(page)
            self._switch.addButton(button(_PAGES[at]), at)
            self._switch.button(at).setCheckable(True)
        self._switch.idClicked.connect(self._choose_page)
        self._moves = holding(
            row(
                button("▴ Previous", lambda: self.go_to_difference(-1), "link"),
                button("▾ Next  D", lambda: self.go_to_difference(1), "link"),
                spacing=16,
            )
        )
        self._moves.setToolTip("The next difference is D, and the previous one Shift+D.")
        sides = [Label(side, "strong", side.lower(), wrap=False) for side in "AB"]
        pickers = row(sides[0], self.pickers[0], button("Swap", self.swap, "link"), sides[1], self.pickers[1])
        pickers.setStretch(1, 1)
        pickers.setStretch(4, 1)
        controls = column(pickers, row(*self._switch.buttons(), None, self._moves, spacing=6), margins=(20, 0, 20, 2))
        self._body = holding(column(controls, self._pages))
        layout = column(column(self.headline, self.details, spacing=2, margins=(20, 12, 20, 2)), self._body)
        layout.addStretch(0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._body.hide()
        self.show_page(_STEPS)
        self.steps.step_chosen.connect(self._step_chosen)
        self.follow(state.selection_changed, state.tree_shown, state.matching_changed)
        state.theme_changed.connect(self.update)

    def show_page(self, at: int) -> None:
        self._switch.button(at).setChecked(True)
        self._pages.setCurrentIndex(at)
        self._moves.setVisible(at == _STEPS)
        self.setFocusProxy(self._pages.currentWidget() or self._pages)

    def _choose_page(self, at: int) -> None:
        self._is_page_chosen = True
        self.show_page(at)

    def _go_to_step(self, a: int | None, b: int | None) -> None:
        self.show_page(_STEPS)
        self.steps.go_to(
            next(at for at, line in enumerate(self.steps.model.lines) if (line.a == a if a else line.b == b))
        )

    def go_to_difference(self, by: int) -> None:
        if self.comparison:
            self._choose_page(_STEPS)
            self.steps.go_to_difference(by)

    def swap(self) -> None:
        if self.comparison:
            self._select(self.comparison.b, self.comparison.a)

    def catch_up(self) -> None:
        state = self._state
        pair, run, matching = state.selection.pair, state.selection.run, state.matching
        runs = state.tree.runs if state.tree else []
        if not pair and len(runs) < 2:
            self.forget("Comparing")
            other = "Ctrl-click another in the list" if len(state.runs) > 1 else "drop another on the window"
            self._show_nothing("Select two runs to compare.", f"This task has one run; {other}.")
            return

        def work(job: Job) -> _Result:
            return _work(*(pair or _default_pair(run, runs, matching)), matching, job, self._go_to_step)

        shown = self.comparison and ((self.comparison.a, self.comparison.b), self.comparison.matching)
        if shown == (pair, matching):
            self.forget("Comparing")
            self._show_selection()
        elif self.compute("Comparing", (pair or (run, runs), matching), work, self._take):
            if not self.comparison:
                self.headline.show_text("Comparing…")
        elif self.comparison and not pair:
            self._show_selection()

    def show_error(self, message: str) -> None:
        self._show_nothing("These runs could not be compared.", message)

    def _show_nothing(self, headline: str, details: str) -> None:
        self.comparison = None
        self.headline.show_text(headline)
        self.details.show_text(details)
        self._body.hide()

    def _take(self, result: _Result) -> None:
        before, line = self.comparison, self.steps.model.lines[self.steps.current] if self.comparison else None
        self.comparison = comparison = result.comparison
        self.headline.show_text(result.headline)
        self.changes.show_page(result.changes)
        if not self._is_page_chosen:
            is_about_changes = result.headline != comparison_sentence(comparison)
            self.show_page(_CHANGES if is_about_changes else _STEPS)
        self.details.show_text(result.details)
        self.causes.show_page(result.causes)
        self.checks.show_page(result.checks)
        differing = (at for at, found in enumerate(result.lines) if found.differs)
        at = next(differing, len(result.lines) - 1) if comparison.fork_row is None else comparison.fork_row
        # After "ignore this" the reader stays on the row, to see what the mask did.
        if before and line and (before.a, before.b) == (comparison.a, comparison.b):
            at = next(
                (n for n, found in enumerate(result.lines) if (found.a or 0, found.b) == (line.a or 0, line.b)), at
            )
        self.steps.show_lines(comparison, result.lines, result.items, at)
        self._body.show()
        self._show_selection()

    def _show_selection(self) -> None:
        """Takes up what else the selection says: its step, and the other runs in it."""
        selection, comparison = self._state.selection, self.comparison
        if comparison is None:
            return
        pair = comparison.a, comparison.b
        trees = filter(None, map(self._state.tree_of, pair))
        choices = list(dict.fromkeys([*(run for tree in trees for run in tree.runs), *selection.runs, *pair]))
        for picker, run in zip(self.pickers, pair, strict=True):
            if choices != self._choices:
                picker.clear()
                picker.addItems([f"{run.summary.outcome_mark} {name}" for run, name in short_names(choices).items()])
            picker.setCurrentIndex(choices.index(run))
        self._choices = choices
        self.drift.set_pair(*pair)
        lines = self.steps.model.lines
        if selection != self._followed and selection.step and lines[self.steps.current].a != selection.step:
            at = next((at for at, line in enumerate(lines[:-1]) if line.a == selection.step), None)
            is_fork = bool(selection.nodes and comparison.fork and comparison.fork.step == selection.step)
            if at is not None:
                self.steps.go_to((comparison.fork_row or 0) if is_fork else at)
        self._followed = selection

    def _pick(self) -> None:
        a, b = (self._choices[picker.currentIndex()] for picker in self.pickers)
        if a is b:
            self.swap()
        else:
            self._select(a, b)

    def _step_chosen(self, step: int | None) -> None:
        if self.comparison:
            self._select(self.comparison.a, self.comparison.b, step)

    def _select(self, a: Run, b: Run, step: int | None = None) -> None:
        """A wider selection is kept while it still holds both runs."""
        selected = self._state.selection.runs
        others = selected if a in selected and b in selected else ()
        self._followed = Selection.of_runs(list(dict.fromkeys([a, b, *others])), step)
        self._state.select(self._followed)
