"""The Transcript tab: the selected run's task, answer and score, an outline, and its events."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QMenu, QSpinBox, QSplitter

from viewer.errors import TrajscopeError
from viewer.gui.following import ElidedLabel, FollowingTab
from viewer.gui.kit.widgets import Label, button, column, holding, menu_text, row
from viewer.gui.state import State
from viewer.gui.transcript.outline import Outline
from viewer.gui.transcript.source import show_source
from viewer.gui.transcript.view import TranscriptView
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.authenticity import alteration_sentence
from viewer.present.selection import Selection
from viewer.present.survey import Excerpt, Survey, survey_of
from viewer.store.calls import calls_of
from viewer.text import count, one_line, show_value

_SURVEYED_AT_ONCE = 1_000_000
_MOST_KINDS = 30


def _how_it_went(run: Run) -> str:
    summary, steps = run.summary, count(run.step_count, "step")
    if summary.is_broken:
        return f" has a broken seal. Its record shows {steps}; outcome: {summary.outcome_text}."
    ending = {"success": "succeeded in", "failure": "failed after", "error": "ended in an error after"}
    score = "" if summary.score is None else f", scoring {show_value(summary.score, 24)}"
    return f" {ending.get(summary.status or '', 'took')} {steps}{score}."


class TranscriptTab(FollowingTab):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        # The step being read. It stays as it is in a run that is too short to have it.
        self._step = 1
        self._followed: object = None
        # The address of a sub-agent's call that is still to be gone to.
        self._call_sought: str | None = None
        # A hit that was chosen while the tab was out of sight: the selection it made, its event and its text.
        self._hit: tuple[Selection, int, str] | None = None
        self.headline = ElidedLabel(role="headline")
        self.task, self.answer = ElidedLabel(), ElidedLabel()
        self._links = button("Task", self._go_to_task, "link"), button("Answer", self._go_to_answer, "link")
        self.view, self.outline = TranscriptView(state), Outline(state)
        self.step_box = QSpinBox(prefix="Step ", minimum=1)
        self.step_box.setKeyboardTracking(False)
        self.step_box.setAccessibleName("Go to step")
        self.step_box.setToolTip("Type a step's number, then press Enter")
        self.step_box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.step_box.setProperty("role", "plain")
        self.kinds_button, self.kinds_menu = button("Events"), QMenu(self)
        self.kinds_button.setMenu(self.kinds_menu)
        self.kinds_button.setAccessibleName("Event types to show")
        self._remark = Label(tone="doubt")
        self._lay_out()
        self.setFocusProxy(self.view)
        self.step_box.valueChanged.connect(self.select_step)
        self.outline.chosen.connect(self.select_step)
        self.view.event_clicked.connect(self._select_event)
        self.view.scrolled.connect(lambda: self._show_step(self.view.top_step or 1))
        self.view.folded.connect(lambda: self._describe())
        self.kinds_menu.aboutToShow.connect(self._list_kinds)
        state.search.hit_shown.connect(self._show_hit)
        self.follow(state.selection_changed, state.tree_shown, state.theme_changed, state.notes_changed)
        state.activities.changed.connect(lambda: self._call_sought and self._catch_up_if_visible())

    def _lay_out(self) -> None:
        facts = QGridLayout()
        facts.setVerticalSpacing(0)
        facts.setHorizontalSpacing(12)
        facts.setColumnStretch(1, 1)
        for at, (link, text) in enumerate(zip(self._links, (self.task, self.answer), strict=True)):
            facts.addWidget(link, at, 0)
            facts.addWidget(text, at, 1)
        title = row(self.headline, self.kinds_button)
        title.setStretch(0, 1)
        panes = QSplitter(Qt.Orientation.Horizontal, handleWidth=1)
        panes.addWidget(holding(column(self.step_box, self.outline, margins=(16, 10, 6, 0))))
        panes.addWidget(self.view)
        panes.setStretchFactor(1, 1)
        panes.setChildrenCollapsible(False)
        panes.setSizes([190, 700])
        layout = column(column(title, facts, self._remark, spacing=0, margins=(20, 8, 14, 0)), panes, spacing=4)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def catch_up(self) -> None:
        state, view = self._state, self.view
        selection = state.selection
        run = selection.run or (state.tree.runs[0] if state.tree else None)
        if view.theme != state.theme:
            view.rebuild()
        if (run, selection.step, selection.call) != self._followed:
            self._followed = run, selection.step, selection.call
            if run is not view.run:
                self._show_run(run)
            view.marked_step = selection.step
            self._show_step(self._step if selection.step is None else max(selection.step, 1))
            view.go_to_step(self._step)
            self._call_sought = selection.call
        if run and self._call_sought and state.activities.want([run], self):
            activity = state.activities.of(run)
            if call := activity and activity.by_address.get(self._call_sought):
                self._show_event(call.place.action)
            self._call_sought = None
        view.show_notes()
        self.outline.show_notes(state.evidence.notes.of(run) if run else [])
        hit, self._hit = self._hit, None
        if hit and hit[0] is selection:
            self._show_event(*hit[1:])

    def _show_step(self, step: int) -> None:
        self._step = step
        self.outline.follow(min(step, self.outline.model().rowCount()))
        self.step_box.blockSignals(True)
        self.step_box.setValue(step)
        self.step_box.blockSignals(False)

    def _show_run(self, run: Run | None) -> None:
        self._state.jobs.cancel("survey")
        self.headline.kept_ending = _how_it_went(run) if run else ""
        self.headline.show_text(
            self._state.names.beside_task(run) + self.headline.kept_ending if run else "No run is open."
        )
        self.outline.show_run(run)
        self.step_box.blockSignals(True)
        self.step_box.setMaximum(max(run.step_count, 1) if run else 1)
        self.step_box.setSuffix(f" of {run.step_count if run else 0:,}")
        self.step_box.blockSignals(False)
        survey, error = None, ""
        if run and run.transcript.size <= _SURVEYED_AT_ONCE:
            try:
                survey = survey_of(run.transcript)
            except TrajscopeError as changed:
                error = str(changed)
        elif run:
            self._state.jobs.start(
                "Surveying the run",
                lambda job: job.call(survey_of, run.transcript),
                self._take_survey,
                key="survey",
                failed=self._describe,
            )
        self.view.show_run(run, survey)
        self._describe(error)

    def _take_survey(self, survey: Survey) -> None:
        self.view.survey = survey
        if self.view.hidden_kinds or any(survey.depths.tobytes().strip(b"\0")[:1]):
            self.view.rebuild()
        self._describe()

    def _describe(self, error: str = "") -> None:
        run, survey = self.view.run, self.view.survey
        total, shown = len(run.transcript) if run else 0, self.view.shown_events
        task_name = one_line(run.summary.task_name or run.summary.task_id or "", 80) if run else ""
        excerpts = (survey.task, survey.answer) if survey else (None, None)
        absent = ("no message from a user", "no message from the agent") if survey else ("…", "…")
        task, answer = (excerpt.text if excerpt else none for excerpt, none in zip(excerpts, absent, strict=True))
        # Where a log names no task, its opening words stand in for the name.
        self.task.show_text(task if task.startswith(task_name.removesuffix("…")) else f"{task_name} · {task}")
        self.answer.show_text(answer)
        for link, excerpt in zip(self._links, excerpts, strict=True):
            link.setEnabled(excerpt is not None)
        self.kinds_button.setText(f"{'' if shown == total else f'{shown:,} of '}{count(total, 'event')}  ▾")
        self.kinds_button.setEnabled(bool(survey and total))
        remark = error or ("This run has a manifest, but no events." if run and not total else "")
        if run and run.summary.is_broken and not remark:
            remark = alteration_sentence(run)
        self._remark.show_text(remark)
        self._remark.setVisible(bool(remark))

    def _list_kinds(self) -> None:
        self.kinds_menu.clear()
        totals = self.view.survey.totals.most_common(_MOST_KINDS) if self.view.survey else []
        kinds = {kind for kind, _ in totals}
        self.kinds_menu.addAction("Every type", partial(self._hide_kinds, set()))
        self.kinds_menu.addAction(
            "Only messages, calls and results", partial(self._hide_kinds, kinds - {"message", "action", "observation"})
        )
        self.kinds_menu.addSeparator()
        for kind, total in totals:
            action = self.kinds_menu.addAction(
                f"{menu_text(kind)} ({total:,})", partial(self._hide_kinds, self.view.hidden_kinds ^ {kind})
            )
            action.setCheckable(True)
            action.setChecked(kind not in self.view.hidden_kinds)

    def _hide_kinds(self, kinds: set[str]) -> None:
        self.view.hidden_kinds = set(kinds)
        self.view.rebuild()
        self._describe()

    def _go_to_task(self) -> None:
        self._go_to_excerpt(self.view.survey.task if self.view.survey else None)

    def _go_to_answer(self) -> None:
        self._go_to_excerpt(self.view.survey.answer if self.view.survey else None)

    def _go_to_excerpt(self, excerpt: Excerpt | None) -> None:
        if excerpt:
            self._show_event(excerpt.position)

    def _show_hit(self, position: int, text: str) -> None:
        self._hit = self._state.selection, position, text
        self._catch_up_if_visible()

    def _show_event(self, position: int, text: str = "") -> None:
        if self.view.run:
            self.view.go_to_event(position, text)
            self._show_step(self.view.run.transcript.event_steps[position])
            self._describe()

    def _select_event(self, position: int) -> None:
        """Selects the sub-agent's call that the event is or answers, and otherwise its step."""
        if run := self.view.run:
            step, call = run.transcript.event_steps[position], None
            if step > run.step_count or run.transcript.steps.has(step, StepFlag.NESTED):
                activity = self._state.activities.of(run)
                with suppress(TrajscopeError):
                    places = (each.place for each in activity.calls) if activity else calls_of(run.transcript)
                    call = next((at.address for at in places if position in (at.action, at.result)), None)
            self.select_step(step, scroll=False, call=call if call and "." in call else None)

    def select_step(self, step: int, scroll: bool = True, call: str | None = None) -> None:
        run, selection = self.view.run, self._state.selection
        if run is None:
            return
        step = max(1, min(step, run.step_count + 1))
        # The run's end is not a step that other views know.
        selected = step if step <= run.step_count or call else None
        self._followed, self.view.marked_step, self._call_sought = (run, selected, call), step, None
        self._show_step(step)
        self.view.go_to_step(step) if scroll else self.view.viewport().update()
        if selection.pair and selection.runs == selection.pair:
            self._state.select(replace(selection, nodes=(), step=selected, call=call))
        else:
            self._state.select_runs([run], call or selected)

    def move_by(self, steps: int) -> None:
        self.select_step(self._step + steps)

    def ask_for_step(self) -> None:
        self.step_box.setFocus()
        self.step_box.selectAll()

    def switch_run(self, by: int) -> None:
        runs = self._state.runs
        if self.view.run in runs:
            run = runs[(runs.index(self.view.run) + by) % len(runs)]
            self._state.select_runs([run], self._step if self._step <= run.step_count else None)

    def show_source(self) -> None:
        """Of the event with the focus, else of the last hit while it is in sight, else of the step's action."""
        run = self.view.run
        focused = [row.place.position for row in self.view.rows.values() if row.hasFocus()]
        focused += [row.place.position for row in self.view.rows.values() if row.place.position == self.view.visited]
        if run and len(run.transcript):
            positions = [*focused, *run.transcript.steps.action_event[self._step - 1 : self._step]]
            show_source(self._state, self, run, positions[0] if positions else len(run.transcript) - 1)
