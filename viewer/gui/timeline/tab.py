"""The Timeline tab: the runs of the task in view, or all that the filter lets through."""

from functools import partial, reduce
from operator import or_

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QWidget

from viewer.errors import TrajscopeError
from viewer.graph.names import run_names
from viewer.gui.following import ElidedLabel, FollowingTab
from viewer.gui.kit.flow import Flow
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, button, column, holding, row
from viewer.gui.state import State
from viewer.gui.timeline.bars import swatch
from viewer.gui.timeline.chart import LINES, MEASURES, Chart
from viewer.gui.timeline.lane import Lane, lanes_of
from viewer.gui.timeline.lanes import MARKS
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.timeline import Axis, Series, series_of_each, spent_sentence
from viewer.present.times import duration_text, utc_text
from viewer.present.waterfall import SPENT_NAMES
from viewer.text import count, listed, one_line

_AXES = {Axis.STEP: "By step", Axis.ELAPSED: "By elapsed time", Axis.CLOCK: "By the clock (UTC)"}
_BYTES_IN_A_THREAD = 1_000_000
_RUNS_A_BATCH = 100
# Beyond this, bars keep their tools' names rather than wait for what the calls did.
_MOST_BYTES_NAMED = 50_000_000


def _choice(name: str, items: list[str]) -> QComboBox:
    box = QComboBox()
    box.addItems(items)
    box.setAccessibleName(name)
    return box


def _key(sign: QWidget, words: str) -> QWidget:
    return holding(row(sign, Label(one_line(words, 60), "small", wrap=False), spacing=4))


def _read(runs: list[Run], job: Job) -> dict[Run, Series | TrajscopeError]:
    transcripts = [run.transcript for run in runs]
    if sum(transcript.size for transcript in transcripts) < _BYTES_IN_A_THREAD:
        return dict(zip(runs, series_of_each(transcripts), strict=True))
    size = min(len(runs) // (2 * job.workers.count) + 1, _RUNS_A_BATCH)
    calls = [(transcripts[at : at + size],) for at in range(0, len(runs), size)]
    results: list[Series | TrajscopeError] = []
    for batch in job.workers.each(series_of_each, calls, job.cancelled):
        results += batch
        job.report(len(results) / len(runs))
    return dict(zip(runs, results, strict=True))


def timeline_sentence(lanes: list[Lane]) -> str:
    if not lanes:
        return "No run to show."
    subject = "This run" if len(lanes) == 1 else f"These {len(lanes):,} runs"
    took = [extent[1] for lane in lanes if (extent := lane.series.extent(Axis.ELAPSED))]
    steps = [lane.run.step_count for lane in lanes]
    length = count(steps[0], "step") if len(set(steps)) == 1 else f"{min(steps):,} to {max(steps):,} steps"
    if len(took) < len(lanes):
        return f"{subject} took {length}."
    return f"{subject} took {length}, in {' to '.join(dict.fromkeys(map(duration_text, (min(took), max(took)))))}."


class TimelineTab(FollowingTab):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._series: dict[Run, Series | TrajscopeError] = {}
        self._asked: list[Run] = []
        self._shown: object = None
        self._charted: object = None
        self._is_axis_chosen = False
        self.headline, self.details = ElidedLabel(role="headline"), Label(role="muted")
        self.axis_box, self.scope_box = (
            _choice("Axis", list(_AXES.values())),
            _choice("Runs", ["This task", "All tasks"]),
        )
        self.chart = Chart(state)
        self._legend = QWidget()
        controls = row(self.axis_box, self.scope_box, button("Fit", self.chart.fit), None)
        top = column(self.headline, self.details, 2, controls, spacing=2, margins=(20, 12, 14, 0))
        self._layout = column(top, row(self.chart, self.chart.scroll_bar, spacing=0), self._legend, spacing=4)
        self._layout.setStretch(1, 1)
        self.setLayout(self._layout)
        self.setFocusProxy(self.chart)
        self.chart.picked.connect(lambda run, step: state.select_runs([run], step))
        self.chart.activated.connect(partial(state.tab_requested.emit, "Transcript"))
        self.axis_box.currentIndexChanged.connect(self._axis_chosen)
        state.activities.changed.connect(self.chart.viewport().update)
        self.follow(self.axis_box.currentIndexChanged, self.scope_box.currentIndexChanged, state.search.changed)
        self.follow(state.trees_changed, state.tree_shown, state.selection_changed, state.theme_changed)

    def next_axis(self) -> None:
        self.axis_box.setCurrentIndex((self.axis_box.currentIndex() + 1) % len(_AXES))

    def _axis_chosen(self) -> None:
        self._is_axis_chosen = True

    def _axis_for(self, runs: list[Run]) -> Axis:
        """The waterfall, if every run has times and the user has not chosen."""
        if not self._is_axis_chosen:
            found = [one for run in runs if isinstance(one := self._series[run], Series)]
            is_timed = bool(found) and all(one.last > one.first for one in found)
            with QSignalBlocker(self.axis_box):
                self.axis_box.setCurrentText(_AXES[Axis.ELAPSED if is_timed else Axis.STEP])
        return list(_AXES)[self.axis_box.currentIndex()]

    @property
    def _run_lanes(self) -> list[Lane]:
        return [lane for lane in self.chart.lanes.lanes if lane.is_main]

    def _wanted(self) -> list[Run]:
        state = self._state
        if self.scope_box.currentIndex():
            return state.search.narrow(state.runs)
        own = state.search.narrow(list(state.tree.runs)) if state.tree else []
        return list(dict.fromkeys([*own, *(run for run in state.selection.runs if state.tree_of(run))]))

    def catch_up(self) -> None:
        runs, chart = self._wanted(), self.chart
        chart.restyle()
        self.scope_box.setVisible(len(self._state.trees) > 1)
        if missing := [run for run in runs if run not in self._series]:
            self._ask(missing)
            return
        axis = self._axis_for(runs)
        is_named = axis is not Axis.STEP and sum(run.transcript.size for run in runs) <= _MOST_BYTES_NAMED
        self._state.activities.want(runs if is_named else [], self)
        if (runs, axis) != self._shown:
            self._shown, self._charted = (runs, axis), None
            names = run_names(runs)
            found = ((run, self._series[run]) for run in runs)
            lanes = [
                lane for run, one in found if isinstance(one, Series) for lane in lanes_of(run, names[run], one, axis)
            ]
            chart.show_lanes(lanes, axis)
            self.headline.show_text(timeline_sentence(self._run_lanes))
        selection, lanes = self._state.selection, self._run_lanes
        chosen = set(selection.runs)
        charted = lanes if len(lanes) <= len(LINES) else [lane for lane in lanes if lane.run in chosen] or lanes
        charted = charted[: len(LINES)]
        if (shows := ([lane.run for lane in charted], self._state.theme)) != self._charted:
            self._charted = shows
            chart.chart(charted)
            self.details.show_text(" ".join(self._remarks(runs, axis)))
            self.details.setVisible(bool(self.details.plain))
            self._show_legend()
        chart.show_selection()

    def _ask(self, runs: list[Run]) -> None:
        if runs == self._asked and any(job.key == "timeline" for job in self._state.jobs.running):
            return
        self._asked, self._shown = runs, None
        self.headline.show_text(f"Reading the times of {count(len(runs), 'run')}…")
        self.chart.show_lanes([], Axis.STEP)
        self.chart.chart([])

        def take(found: dict[Run, Series | TrajscopeError]) -> None:
            self._series = {run: one for run, one in self._series.items() if self._state.tree_of(run)} | found
            self._catch_up_if_visible()

        self._state.jobs.start("Reading times", partial(_read, runs), take, key="timeline")

    def _remarks(self, runs: list[Run], axis: Axis) -> list[str]:
        chart, remarks = self.chart, []
        if axis is not Axis.STEP and (spent := spent_sentence([lane.series for lane in self._run_lanes])):
            remarks.append(spent)
        if axis is Axis.CLOCK and (placed := [lane for lane in chart.lanes.lanes if lane.is_placed]):
            remarks.append(f"From {utc_text(min(lane.series.first for lane in placed))}.")
        absent = [
            one.title.lower() for one in MEASURES if all(np.isnan(one.of(lane.series)).all() for lane in chart.charted)
        ]
        if absent and chart.charted:
            remarks.append(f"Not recorded: {listed(absent)}.")
        if chart.shown_measures and len(chart.charted) < len(self._run_lanes):
            remarks.append(f"The plots show {count(len(chart.charted), 'run')}; select up to {len(LINES)}.")
        if errors := [one for run in runs if isinstance(one := self._series[run], TrajscopeError)]:
            remarks.append(f"{count(len(errors), 'run')} cannot be shown: {one_line(str(errors[0]), 300)}.")
        return remarks

    def _show_legend(self) -> None:
        theme, chart = self._state.theme, self.chart
        flags = reduce(or_, {lane.series.flags for lane in chart.lanes.lanes}, 0)
        if any(lane.bars and lane.bars.has_failed.any() for lane in chart.lanes.lanes):
            flags |= StepFlag.ERROR.value
        marks = [(sign, colour, words) for flag, sign, colour, words in MARKS if flags & flag]
        lines = zip(chart.charted if chart.shown_measures and len(self._run_lanes) > 1 else (), LINES, strict=False)
        members: list[QWidget] = []
        for spent, name in SPENT_NAMES.items():
            if any(lane.bars and spent in lane.bars.spent for lane in chart.lanes.lanes):
                members.append(_key(swatch(spent, theme), name))
        for sign, colour, words in (*((sign, colour, lane.name) for lane, (colour, _, sign) in lines), *marks):
            mark = Label(sign, wrap=False)
            mark.setStyleSheet(f"color: {getattr(theme, colour)}")
            members.append(_key(mark, words))
        old, self._legend = self._legend, Flow(members, margin=20)
        self._layout.replaceWidget(old, self._legend, Qt.FindChildOption.FindDirectChildrenOnly)
        old.hide()
        old.deleteLater()
