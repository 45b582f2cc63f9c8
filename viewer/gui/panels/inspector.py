"""The right pane: the selection's verdict, drift, step and manifest."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QScrollArea, QSizePolicy, QWidget

from viewer.compare.pair import Comparison, compare
from viewer.errors import TrajscopeError
from viewer.graph.labels import short_names
from viewer.graph.match import Matching
from viewer.graph.scene import Shape
from viewer.gui.following import AFTER_OTHER_PANES_MS, MANY_RUNS, next_turn
from viewer.gui.kit.widgets import Disclosure, Label, Member, button, column, holding, row
from viewer.gui.panels.call import call_events, step_section
from viewer.gui.panels.difference import discrepancy_section, drift_section, fork_section
from viewer.gui.panels.introduction import introduction
from viewer.gui.panels.notes import notes_section
from viewer.gui.panels.repeats import repeats_section
from viewer.gui.panels.run_facts import json_box, run_section, source_details
from viewer.gui.panels.tally import MOST_AT_ONCE, Tally, tally_of
from viewer.gui.panels.verdict import verdict_section
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.describe import node_title
from viewer.present.replaying import place_to_replay
from viewer.present.selection import Selection
from viewer.present.story import Lead, pair_lead
from viewer.text import count, one_line

_MOST_CHOICES = 300
# Runs larger than this together are compared in the background.
_MOST_BYTES_AT_ONCE = 60_000
_SECTION_GAP = 8
# Beside the two pickers' text: their arrows and padding, the gaps, the pane's margins and its scroll bar.
_AROUND_PICKERS = 164


class _Compared(NamedTuple):
    comparison: Comparison
    lead: Lead


def _compared(a: Run, b: Run, matching: Matching) -> _Compared:
    comparison = compare(a, b, matching)
    return _Compared(comparison, pair_lead(comparison))


class _Names(dict[Run, str]):
    def __missing__(self, run: Run) -> str:
        """Of a large selection, only the runs on offer are told apart: naming all would stall the window."""
        return one_line(run.label, 200)


class _Picker(QComboBox):
    def showPopup(self) -> None:
        # Not sooner: asking for the list makes it, which would slow every selection of a fork.
        self.view().setMinimumWidth(self.sizeHint().width())
        super().showPopup()


class Inspector(QScrollArea):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._opened: set[str] = set()
        self._compared: tuple[tuple[Run, Run, Matching], _Compared] | None = None
        self._tallied: tuple[Selection, Tally] | None = None
        self._showing: object = None
        self._activity: object = None
        self._content = QWidget()
        self._holder = column(self._content)
        self.setWidget(holding(self._holder))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Inspector")
        # Sooner than the tabs, so as not to meet them either.
        self._later = QTimer(self, singleShot=True, interval=AFTER_OTHER_PANES_MS // 2)
        self._later.timeout.connect(self._refresh_once_settled)
        state.selection_changed.connect(self._refresh_soon)
        state.notes_changed.connect(self.refresh)
        state.verdicts.changed.connect(self._forget_tally)
        next_turn(self, self._refresh_soon, state.verdicts.changed)
        state.activities.changed.connect(self._take_activity)
        self.refresh()

    def _refresh_soon(self) -> None:
        if len(self._state.selection.runs or self._state.runs) > MANY_RUNS:
            self._later.start()
        else:
            self.refresh()

    def _refresh_once_settled(self) -> None:
        """New trees change a large selection again."""
        if len(self._state.selection.runs) > MANY_RUNS and self._state.is_building():
            self._later.start()
        else:
            self.refresh()

    def _take_activity(self) -> None:
        run, store = self._state.selection.run, self._state.activities
        if run and self._state.selection.step and (store.of(run) or store.problem(run)) is not self._activity:
            self.refresh()

    def refresh(self) -> None:
        self._later.stop()
        selection = self._state.selection
        sections = self._sections() if selection.run else introduction(self._state, self._opened)
        members = [member for section in sections if section for member in (*section, _SECTION_GAP)]
        scrolled = self.verticalScrollBar().value() if selection == self._showing else 0
        self._showing = selection
        # The old content may be what sent the signal that led here, so it cannot be deleted yet.
        old, self._content = self._content, holding(column(*members, None, margins=(18, 12, 16, 4)))
        old.hide()
        old.deleteLater()
        self._holder.replaceWidget(old, self._content)
        self._content.show()
        self.verticalScrollBar().setValue(scrolled)

    def _sections(self) -> list[list[Member]]:
        state, selection = self._state, self._state.selection
        run = selection.run
        assert run is not None
        names = self._names()
        shape = selection.nodes[0].shape if len(selection.nodes) == 1 else None
        is_about_a_step = shape in (Shape.STEP, Shape.FOLD) or (len(selection.runs) == 1 and shape is None)
        step = selection.step if selection.step and selection.step <= run.step_count and is_about_a_step else None
        if step and selection.nodes:
            step = selection.nodes[0].tree.step_of(run, selection.nodes[0].first)
        compared = self._comparison() if selection.pair and not is_about_a_step else None
        call = selection.call
        # A sub-agent's call has no other way to be found.
        state.activities.want([run] if call else [], self)
        self._activity = state.activities.of(run) or state.activities.problem(run)
        about = _guarded(lambda: step_section(state, run, step or 0, call)) if step or call else []
        if about and place_to_replay(selection):
            about.append(button("Replay from here…", self.offer_replay, "link"))
        # A node's verdict is about its step. A run's is not, and must leave room for the call.
        is_brief = bool(compared or (about and not selection.nodes))
        verdict: list[Member] = [Label("Summing up the verdicts…", "muted")]
        if tally := self._tally():
            verdict = verdict_section(state, selection, tally, names.__getitem__, self._opened, is_brief)
        # A verdict that was asked for comes first.
        is_verified = state.verdicts.cover_any(selection.runs)
        sections = [self._title(names, compared), *((verdict, about) if is_verified else (about, verdict))]
        sections.append(repeats_section(state))
        if compared:
            sections += [
                drift_section(compared.comparison, names, self._opened),
                _guarded(lambda: fork_section(compared.comparison, names)),
                discrepancy_section(compared.comparison, names),
            ]
        if len(selection.runs) == 1:
            sections.append(run_section(run))
        sections.append(notes_section(state, names))
        whose = f" of {one_line(names[run], 24)}" if len(selection.runs) > 1 else ""
        return [
            *sections,
            [
                Disclosure(f"Manifest{whose}", lambda: json_box(run.raw_manifest(), "Manifest"), self._opened),
                Disclosure(
                    f"Raw source{whose}",
                    lambda: holding(
                        column(*_guarded(lambda: [source_details(run, call_events(state, run, step, call))]))
                    ),
                    self._opened,
                ),
            ],
        ]

    def offer_replay(self) -> None:
        from viewer.gui.dialogs.replay import ReplayDialog

        if place := place_to_replay(self._state.selection):
            ReplayDialog(self._state, self.window(), *place).open()

    def _names(self) -> dict[Run, str]:
        """The same short names as in the graph, as long as the runs are all in one tree."""
        selection = self._state.selection
        runs = list(dict.fromkeys((*selection.runs[:_MOST_CHOICES], *(selection.pair or ()))))
        trees = set(map(self._state.tree_of, runs))
        tree = trees.pop() if len(trees) == 1 else None
        return _Names(short_names(tree.runs if tree else runs))

    def _forget_tally(self) -> None:
        self._state.jobs.cancel("tally")
        self._tallied = None

    def _tally(self) -> Tally | None:
        verdicts, selection = self._state.verdicts, self._state.selection
        if len(selection.runs) <= MOST_AT_ONCE:
            return tally_of(verdicts, selection)
        if self._tallied and self._tallied[0] is selection:
            return self._tallied[1]

        def keep(tally: Tally) -> None:
            self._tallied = selection, tally
            self._refresh_soon()

        self._state.jobs.start("Summing up", lambda job: tally_of(verdicts, selection, job.paced), keep, key="tally")
        return None

    def _comparison(self) -> _Compared | None:
        state = self._state
        assert state.selection.pair is not None
        key = (*state.selection.pair, state.tree.matching if state.tree else state.matching)
        if self._compared and self._compared[0] == key:
            return self._compared[1]
        if key[0].transcript.size + key[1].transcript.size <= _MOST_BYTES_AT_ONCE:
            try:
                self._compared = key, _compared(*key)
            except TrajscopeError as error:
                state.said.emit(str(error))
                return None
            return self._compared[1]

        def keep(compared: _Compared) -> None:
            self._compared = key, compared
            self._refresh_soon()

        state.jobs.start("Comparing", lambda _: _compared(*key), keep, key="inspector")
        return None

    def _title(self, names: dict[Run, str], compared: _Compared | None) -> list[Member]:
        selection = self._state.selection
        runs, nodes = selection.runs, selection.nodes
        if nodes:
            title = node_title(nodes[0]) if len(nodes) == 1 else count(len(nodes), "node")
        else:
            title = runs[0].label if len(runs) == 1 else count(len(runs), "run")
        members: list[Member] = [Label(one_line(title, 200), "title")]
        if compared is None:
            if len(runs) > 1 or title != runs[0].label:
                members.append(
                    Label(
                        f"Shared by {count(len(runs), 'run')}"
                        if len(runs) > 1
                        else f"of {one_line(runs[0].label, 200)}",
                        "muted",
                    )
                )
            return members
        a, b = compared.comparison.a, compared.comparison.b
        if len(runs) == 2:
            members.append(Label(f"Comparing {names[a]} with {names[b]}", "muted"))
        else:
            first = self._picker("First run", names, a, b, lambda run: selection.comparing(run, b))
            second = self._picker("Second run", names, b, a, lambda run: selection.comparing(a, run))
            words = Label("Comparing", "muted", wrap=False), Label("with", "muted", wrap=False)
            text = max(self.fontMetrics().horizontalAdvance(one.currentText()) for one in (first, second))
            if 2 * text + sum(word.sizeHint().width() for word in words) + _AROUND_PICKERS <= self.width():
                members.append(row(words[0], first, words[1], second, spacing=6))
            else:
                words[1].setMinimumWidth(words[0].sizeHint().width())
                members.append(column(row(words[0], first), row(words[1], second), spacing=3))
        return [*members, Label(compared.lead.headline, "strong"), Label(" ".join(compared.lead.details), "small")]

    def _picker(
        self, name: str, names: dict[Run, str], current: Run, other: Run, chosen: Callable[[Run], Selection]
    ) -> QComboBox:
        choices = [
            run for run in dict.fromkeys((*self._state.selection.runs[:_MOST_CHOICES], current)) if run is not other
        ]
        picker = _Picker()
        picker.setAccessibleName(name)
        picker.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        picker.setMinimumWidth(50)
        picker.addItems([f"{run.summary.outcome_mark} {names[run]}" for run in choices])
        picker.setCurrentIndex(choices.index(current))
        picker.activated.connect(lambda at: self._state.select(chosen(choices[at])))
        return picker


def _guarded(build: Callable[[], list[Member]]) -> list[Member]:
    """Evidence can change or vanish while it is open; that is said in place of what cannot be shown."""
    try:
        return build()
    except TrajscopeError as error:
        return [Label(str(error), tone="bad")]
