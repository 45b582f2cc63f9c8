"""The events of one run, step by step, less the types and sub-agents that the reader has hidden."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal

from viewer.case.notes import Note
from viewer.gui.state import State
from viewer.gui.transcript.loading import CardLoader, Key
from viewer.gui.transcript.marks import notes_by_event
from viewer.gui.transcript.outline import step_heading
from viewer.gui.transcript.row import PASSAGES_AT_ONCE, EventRow, Place, Reading
from viewer.gui.transcript.scroller import Scroller
from viewer.gui.transcript.source import show_source
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.survey import Survey


class TranscriptView(Scroller):
    event_clicked = Signal(int)
    folded = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state.theme, self._row)
        self._state = state
        self.run: Run | None = None
        self.survey: Survey | None = None
        self.hidden_kinds: set[str] = set()
        self._folded_steps: set[int] = set()
        self._readings: defaultdict[int, Reading] = defaultdict(Reading)
        # For each row: the event's position, and its step.
        self._positions: NDArray[np.int64] = np.zeros(0, np.int64)
        self._steps: NDArray[np.int32] = np.zeros(0, np.int32)
        self._highlighted = ""
        self._notes: dict[int, list[Note]] = {}
        # The event that was last gone to by itself, rather than with its step.
        self.visited: int | None = None
        # The event whose highlighted text is still to be brought into sight.
        self._sought: int | None = None
        self._loader = CardLoader(state.jobs, lambda: list(map(self._key, self.rows.values())), self._card_arrived)

    @property
    def top_step(self) -> int | None:
        return int(self._steps[self.top]) if len(self._steps) else None

    @property
    def shown_events(self) -> int:
        return len(self._positions)

    def show_run(self, run: Run | None, survey: Survey | None) -> None:
        """Follow it with `go_to_step`."""
        self.run, self.survey, self._highlighted, self._sought = run, survey, "", None
        self._folded_steps.clear()
        self._readings.clear()
        self._notes = self._placed_notes()
        self._list_rows()
        self.viewport().update()

    def _placed_notes(self) -> dict[int, list[Note]]:
        return notes_by_event(self.run, self._state.evidence.notes.of(self.run)) if self.run else {}

    def show_notes(self) -> None:
        if (notes := self._placed_notes()) != self._notes:
            self._notes = notes
            self.rebuild()

    def rebuild(self) -> None:
        """After a change of theme, survey or filter. What is at the top stays there, or else its step does."""
        top, step, hidden = self._positions[self.top : self.top + 1], self.top_step, self._hidden
        self.theme = self._state.theme
        self._list_rows()
        if len(top) and (at := self._row_of(int(top[0]))) is not None:
            self.go_to(at, hidden)
        else:
            self.go_to_step(step or self.marked_step or 1)

    def _list_rows(self) -> None:
        steps = np.asarray(self.run.transcript.event_steps if self.run else [], np.int32)
        is_shown = np.ones(len(steps), bool)
        if self.survey:
            hidden = [code for code, kind in enumerate(self.survey.totals) if kind in self.hidden_kinds]
            is_folded = (np.asarray(self.survey.depths) > 0) & np.isin(steps, list(self._folded_steps))
            is_shown = ~np.isin(self.survey.kinds, hidden) & ~is_folded
        positions = np.flatnonzero(is_shown)
        self._positions = positions[np.argsort(steps[positions], kind="stable")]
        self._steps = steps[self._positions]
        self.reset(len(positions))

    def _row_of(self, position: int) -> int | None:
        return next(map(int, np.flatnonzero(self._positions == position)), None)

    def go_to_step(self, step: int) -> None:
        self.visited = None
        self.go_to(int(np.searchsorted(self._steps, step)))

    def go_to_event(self, position: int, text: str = "") -> None:
        """Unhides the event, and opens it at the page where `text` stands."""
        if self.run and self.survey and self._row_of(position) is None:
            self.hidden_kinds.discard(list(self.survey.totals)[self.survey.kinds[position]])
            self._folded_steps.discard(self.run.transcript.event_steps[position])
        self.visited = position
        self._highlighted = max(text.splitlines() or [""], key=len)
        self._sought = position if self._highlighted else None
        self._list_rows()
        at = self._row_of(position) or 0
        self.go_to(at)
        self._seek()

    def _key(self, row: EventRow) -> Key:
        assert self.run
        return self.run, row.place.position, row.reading.is_whole

    def _row(self, at: int) -> EventRow:
        assert self.run
        run, position, step = self.run, int(self._positions[at]), int(self._steps[at])
        is_first, is_last = at == 0 or self._steps[at - 1] != step, step not in self._steps[at + 1 : at + 2]
        depth = self.survey.depths[position] if self.survey else 0
        place = Place(position, step, depth, step_heading(run, step) if is_first else None, is_last)
        steps = run.transcript.steps
        place.is_altered, place.notes = steps.has(step, StepFlag.ALTERED), self._notes.get(position, ())
        if self.survey and steps.has(step, StepFlag.NESTED) and position in steps.action_event[step - 1 : step]:
            text = f"{'▸' if step in self._folded_steps else '▾'} The sub-agent's events"
            place.folding = text, partial(self._fold, step)
        row = EventRow(self.theme, place, self._readings[position], self.viewport())
        # Queued, because the link that asked for the change is part of the text that gets replaced.
        row.changed.connect(self._row_changed, Qt.ConnectionType.QueuedConnection)
        row.clicked.connect(partial(self.event_clicked.emit, position))
        row.focused_at.connect(self._reveal_focus)
        row.source_wanted.connect(partial(show_source, self._state, self, run, position))
        self._write(row)
        return row

    def _write(self, row: EventRow) -> None:
        row.show_card(self._loader.card(self._key(row)))
        if self._highlighted:
            row.highlight(self._highlighted)

    def _row_changed(self) -> None:
        at = next((at for at, row in self.rows.items() if row is self.sender()), None)
        if at is not None:
            self._write(self.rows[at])
            # A new page is read from its beginning.
            self.go_to(at) if self.rows[at].y() < 0 else self.arrange()

    def _reveal_focus(self, height: int) -> None:
        if isinstance(row := self.sender(), EventRow):
            self.reveal(row, height)

    def _fold(self, step: int) -> None:
        self._folded_steps ^= {step}
        self.rebuild()
        self.folded.emit()

    def _card_arrived(self, key: Key) -> None:
        for row in self.rows.values():
            if self._key(row) == key:
                self._write(row)
        self.arrange()
        self._seek()

    def _seek(self) -> None:
        row = next((row for row in self.rows.values() if row.place.position == self._sought), None)
        if row is None or not self._loader.has(self._key(row)):
            return
        text, reading = self._highlighted, row.reading
        pages = ((at, passage.page_holding(text)) for at, passage in enumerate(row.card.passages))
        at, page = next(((at, page) for at, page in pages if page is not None), (0, None))
        if page is not None:
            reading.first_part = at - at % PASSAGES_AT_ONCE
            reading.passages[at].page, reading.passages[at].is_tree = page, False
        elif not reading.is_whole and row.highlight(text) is None:
            reading.is_whole = True
            self._write(row)
            self.arrange()
            self._seek()
            return
        self._sought = None
        self._write(row)
        self.arrange()
        if row in self.rows.values() and (height := row.highlight(text)) is not None:
            self.reveal(row, height)
