"""One event in the transcript, under its step's heading if it is the first of that step."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QMenu, QWidget

from viewer.case.notes import Note
from viewer.gui.kit.theme import Theme, font
from viewer.gui.kit.widgets import copy_text, tooltip
from viewer.gui.transcript.sheet import Sheet, style
from viewer.gui.transcript.values import PassageWriter, Viewing
from viewer.present.cards import Card
from viewer.present.legends import NOTE_SIGNS
from viewer.present.times import EARLIEST_DATE, utc_text
from viewer.text import one_line

PASSAGES_AT_ONCE = 12
_LONGEST_NOTE = 600


@dataclass
class Reading:
    """How the reader has set one event. It outlives the row, which exists only while it is in sight."""

    is_whole: bool = False
    first_part: int = 0
    passages: defaultdict[int, Viewing] = field(default_factory=lambda: defaultdict(Viewing))


@dataclass
class Place:
    position: int
    step: int
    depth: int
    # The step's title and remark, on its first row.
    heading: tuple[str, str] | None
    ends_step: bool
    # The link that folds the step's sub-agents, on the action that started them.
    folding: tuple[str, Callable[[], object]] | None = None
    # The step is not as it was sealed.
    is_altered: bool = False
    notes: Sequence[Note] = ()


class EventRow(Sheet):
    # The reader changed what the row should show.
    changed = Signal()
    source_wanted = Signal()

    def __init__(self, theme: Theme, place: Place, reading: Reading, parent: QWidget) -> None:
        super().__init__(theme, parent)
        self.place, self.reading = place, reading
        self.card = Card("", "")

    def show_card(self, card: Card) -> None:
        self.card, theme, place = card, self.theme, self.place
        self.setAccessibleName(f"Step {place.step}, event {place.position}: {card.title}")
        small = style(theme.muted, font(12))
        self.begin()
        if place.heading:
            self.line()
            self.write(place.heading[0], style(theme.bad if place.is_altered else theme.accent, font(14, bold=True)))
            self.write(f"   {place.heading[1]}", style(theme.bad if place.is_altered else theme.doubt, font(12)))
        self._first_line(above=6 if place.heading else 0)
        for note in place.notes:
            self.line(3)
            words = one_line(" ".join(note.text.split()), _LONGEST_NOTE) or "Bookmark"
            self.write(f"{NOTE_SIGNS[note.kind]} {words}", style(theme.accent, font(13, bold=True)))
            self.write(f"   {one_line(note.byline, 90)}", small)
        whole = (f"{'▾' if self.reading.is_whole else '▸'} {card.more}", self._toggle_whole) if card.more else None
        facts = "" if self._facts_fit() else " · ".join(card.facts)
        if facts or whole:
            self.line()
            self.write(facts and f"{facts}     ", small)
        if whole:
            self.link(*whole)
        first = self.reading.first_part
        gap, title = 0, ""
        self._other_parts(gap, "Earlier", first - PASSAGES_AT_ONCE)
        for at, passage in enumerate(card.passages[first : first + PASSAGES_AT_ONCE], first):
            if passage.title and (passage.title != title or not gap):
                self.line(4 + gap)
                self.write(one_line(passage.title, 120), style(theme.muted, font(11, bold=True)))
            elif gap:
                self.line()
                self.write(" ", style(theme.muted, font(2)))
            gap, title = (
                5 * PassageWriter(self, passage, self.reading.passages[at], self.changed.emit).write(),
                passage.title,
            )
        if self._other_parts(gap, "Later", first + PASSAGES_AT_ONCE):
            gap = 0
        if place.folding:
            self.line(3 + gap)
            self.link(*place.folding)
        self.end()

    def _facts_fit(self) -> bool:
        return len(self.card.title) + len(" · ".join(self.card.facts)) < 36

    def _first_line(self, above: int) -> None:
        card, theme = self.card, self.theme
        small = style(theme.muted, font(12))
        is_main = card.kind in ("message", "action", "observation")
        ink = theme.tone(card.tone)[0] if card.tone else theme.text if is_main else theme.muted
        self.line(above)
        self.write(card.title, style(ink, font(13 if is_main else 12, bold=True)))
        if card.facts and self._facts_fit():
            self.write("   " + " · ".join(card.facts), small)
        self.to_the_right()
        if card.seconds is not None:
            utc = utc_text(card.seconds)
            shown = f"{utc[11:19]} UTC" if card.seconds >= EARLIEST_DATE and len(utc) > 19 else utc
            self.write(f"{shown}   ", style(theme.muted, font(12), tooltip(f"{utc}\nRecorded as {card.recorded_time}")))
        self.link("Source", self.source_wanted.emit)

    def _other_parts(self, gap: int, word: str, first: int) -> bool:
        total = len(self.card.passages)
        if 0 <= first < total:
            self.line(4 + gap)
            self.link(
                f"{word} parts, {first + 1:,} to {min(first + PASSAGES_AT_ONCE, total):,}", partial(self._go, first)
            )
            self.write(f" of {total:,}", style(self.theme.muted, font(12)))
        return 0 <= first < total

    def _go(self, first: int) -> None:
        self.reading.first_part = first
        self.changed.emit()

    def _toggle_whole(self) -> None:
        self.reading.is_whole = not self.reading.is_whole
        self.reading.passages.clear()
        self._go(0)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy the selection", self.copy).setEnabled(self.textCursor().hasSelection())
        menu.addAction("Copy the event as text", partial(_copy_card, self.card))
        menu.addAction("Hide the bookkeeping" if self.reading.is_whole else "Show every field", self._toggle_whole)
        menu.addAction("Show the original bytes…", self.source_wanted.emit)
        menu.popup(event.globalPos())


def _copy_card(card: Card) -> None:
    passages = (f"{passage.title}:\n{passage.text()}" if passage.title else passage.text() for passage in card.passages)
    copy_text("\n".join([" · ".join([card.title, *card.facts]), *passages]))
