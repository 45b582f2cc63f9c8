"""The aligned steps: an overview strip, the two runs side by side, and the differences of the row in focus."""

from bisect import bisect_right
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.compare.discrepancy import Discrepancy
from viewer.compare.outline import Likeness, Line
from viewer.compare.pair import Comparison
from viewer.compare.steps import all_differences, step_content, step_differences
from viewer.compare.values import shown_sides
from viewer.compare.words import as_text
from viewer.errors import TrajscopeError
from viewer.graph.deeds import deeds_of
from viewer.graph.match import MatchRule
from viewer.gui.compare.badges import badge_icon
from viewer.gui.compare.document import Build, Document, paragraph, prepared
from viewer.gui.compare.live import Index, Live, Role, Table, size_columns, stacked, table_view
from viewer.gui.kit.theme import Theme, font
from viewer.gui.kit.widgets import column, row, tooltip
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.authenticity import with_alteration
from viewer.present.discrepancies import discrepancy_sentence
from viewer.text import count, one_line

_NOTE = 2
_OWN = ("arguments", "result", "tool", "reply")
_MOST_SHOWN = 4000


def _tone(likeness: Likeness) -> str:
    """A difference is no failure, so it is told by weight and not in red."""
    return "strong" if likeness is Likeness.DIFFERENT else "doubt" if likeness > Likeness.MASKED else "plain"


def _ink(theme: Theme, tone: str) -> QColor:
    return QColor(theme.text if tone == "strong" else theme.tone(tone)[0])


class Strip(QWidget):
    """The whole alignment at a glance. The taller a mark, the more the runs differ there."""

    picked = Signal(int)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.likenesses = np.zeros(0, dtype=np.int8)
        self.current = 0
        # Under `effect` most steps of two agents differ, and that is no alarm.
        self.is_parting_usual = False
        self.setFixedHeight(18)
        self.setAccessibleName("Overview of the differences")
        self.setToolTip(
            "Tall marks are different steps; short ones, equal steps with other results. Click to go there."
        )
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (lines := len(self.likenesses)):
            return
        theme, width, height = self._state.theme, self.width(), self.height()
        slots = min(lines, max(width // 2, 1))
        worst = np.maximum.reduceat(self.likenesses, np.arange(slots) * lines // slots)
        with QPainter(self) as painter:
            for at, likeness in enumerate(worst.tolist()):
                tone = _tone(Likeness(likeness))
                tall = {"strong": 12, "doubt": 8, "plain": 4}[tone]
                box = QRectF(at * width / slots, (height - tall) / 2, width / slots - (width / slots > 6), tall)
                is_quiet = tone == "plain" or (tone == "strong" and self.is_parting_usual)
                painter.fillRect(box, QColor(theme.lane) if is_quiet else _ink(theme, tone))
            painter.setPen(QColor(theme.accent))
            breadth = max(width / lines, 4)
            painter.drawRect(QRectF(min(self.current * width / lines, width - breadth), 0, breadth - 1, height - 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if lines := len(self.likenesses):
            # Where a pixel holds many steps, the one meant is the one that left the mark.
            reach = 2 * lines // self.width()
            at = min(max(int(event.position().x() * lines / self.width()), 0), lines - 1)
            first = max(at - reach, 0)
            self.picked.emit(first + int(self.likenesses[first : at + reach + 1].argmax()))


class StepsModel(Table):
    width = 5

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.comparison: Comparison | None = None
        self.lines: list[Line] = []
        self.items: list[int | range] = []
        self._calls: dict[int, tuple[str, str]] = {}
        # Each run's steps that complete a lasting change.
        self._changing: list[set[int]] = [set(), set()]

    def show(self, comparison: Comparison, lines: list[Line], items: list[int | range]) -> None:
        self.beginResetModel()
        self.comparison, self.lines, self.items, self.height = comparison, lines, items, len(items)
        self._calls.clear()
        sides = zip(*((item.a, item.b) for item in comparison.changes.items), strict=True)
        self._changing = [{c.step for made in side for c in made if c.addresses} for side in sides] or [set(), set()]
        self.endResetModel()

    def unfold(self, at: int, around: int | None = None) -> None:
        """The whole of a folded row, or only the lines near one."""
        stretch = self.items[at]
        if isinstance(stretch, range) and self.comparison:
            first, last = stretch.start, stretch.stop
            if around is not None:
                first, last = max(first, around - 2), min(last, around + 3)
            pieces: list[int | range] = [range(stretch.start, first), *range(first, last), range(last, stretch.stop)]
            opened = [piece for piece in pieces if piece != range(0)]
            self.show(self.comparison, self.lines, [*self.items[:at], *opened, *self.items[at + 1 :]])

    def row_of(self, line: int) -> int:
        return bisect_right(self.items, line, key=lambda item: item if isinstance(item, int) else item.start) - 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_title = role == Role.DisplayRole and orientation is Qt.Orientation.Horizontal
        return ("A", "", "", "B", "")[section] if is_title else None

    def cell(self, row: int, column: int, role: int) -> Any:
        item, theme = self.items[row], self._state.theme
        if role == Role.TextAlignmentRole and column == _NOTE:
            return Qt.AlignmentFlag.AlignCenter
        if isinstance(item, range):
            text = f"▸ {len(item):,} equal steps" if column == _NOTE else ""
            looks = {Role.ForegroundRole: QColor(theme.accent), Role.BackgroundRole: QColor(theme.surface)}
            return ({Role.DisplayRole: text, Role.ToolTipRole: "Click to unfold"} | looks).get(Role(role))
        line, side = self.lines[item], int(column > _NOTE)
        step = line.b if side else line.a
        if column == _NOTE:
            is_alone = line.differs and not (line.a and line.b)
            colour = _ink(theme, "ab"[not line.a] if is_alone else _tone(line.likeness))
            return {Role.DisplayRole: line.note, Role.ToolTipRole: line.note, Role.ForegroundRole: colour}.get(
                Role(role)
            )
        if role == Role.BackgroundRole and step and line.differs:
            return QColor(theme.tone("ab"[side] if _tone(line.likeness) == "strong" else "doubt")[1])
        if column in (0, 3):
            number = "end" if item == len(self.lines) - 1 else str(step or "")
            return {Role.DisplayRole: number, Role.ForegroundRole: QColor(theme.muted)}.get(Role(role))
        if role == Role.DecorationRole and line.drift[side]:
            return badge_icon(line.drift[side][0].category)
        if role == Role.ToolTipRole and step:
            return tooltip("\n".join([self._call(item)[side], *map(str, line.drift[side][:5])]))
        if role == Role.FontRole:
            return font(12, bold=step in self._changing[side])
        return self._call(item)[side] if role == Role.DisplayRole else None

    def _call(self, at: int) -> tuple[str, str]:
        if at not in self._calls and self.comparison:
            try:
                comparison, line = self.comparison, self.lines[at]
                a, b = _call_texts(comparison, line, at == len(self.lines) - 1)
                self._calls[at] = with_alteration(a, comparison.a, line.a), with_alteration(b, comparison.b, line.b)
            except TrajscopeError as error:
                self._calls[at] = (one_line(error.message),) * 2
        return self._calls[at]


def _call_texts(comparison: Comparison, line: Line, is_end: bool) -> tuple[str, str]:
    """Calls to one tool are shown by where they differ, which a narrow column would otherwise cut off."""
    if is_end:
        a_text, b_text = (f"{r.summary.outcome_mark} {r.summary.outcome_text}" for r in (comparison.a, comparison.b))
        return one_line(a_text), one_line(b_text)
    a, b = (step_content(run, step) if step else None for run, step in ((comparison.a, line.a), (comparison.b, line.b)))
    texts = a.line_text(240) if a else "", b.line_text(240) if b else ""
    if comparison.rule.needs_effects:
        return _by_effect(comparison.a, line.a, texts[0]), _by_effect(comparison.b, line.b, texts[1])
    if a and b and texts[0][:30] == texts[1][:30] and a.arguments != b.arguments and a.command is None:
        for difference in step_differences(replace(a, result=None), b)[:1]:
            field = next((f"{part}: " for part in reversed(difference.parts[1:]) if isinstance(part, str)), "")
            left, right = (one_line(f"{a.name} … {field}{text}", 240) for text in shown_sides(difference, 40))
            return left, right
    return texts


def _by_effect(run: Run, step: int | None, typed: str) -> str:
    """What the step did comes first, and then how it was spelled."""
    if step is None or not (calls := deeds_of(run).steps[step - 1]) or not calls[0].is_command:
        return typed
    return f"{deeds_of(run).label(step)}  ·  {typed}"


def _details(comparison: Comparison, line: Line, is_end: bool) -> Build:
    runs, steps = (comparison.a, comparison.b), (line.a, line.b)
    found = all_differences(comparison.a, line.a, comparison.b, line.b) if line.a and line.b else []
    beside = [item for item in (*comparison.differences, *comparison.doubts) if _is_on(line, item, is_end)]
    if beside:
        # Those say it more exactly than the events set side by side do.
        found = [item for item in found if item.parts[0] in _OWN or item.parts[:2] == ("messages", "agent")]
        found = [item for item in found if item.parts not in {other.parts for other in beside}]
    fields = prepared(found, comparison.matching)
    said = list(zip((discrepancy_sentence(comparison, item) for item in beside), prepared(beside), strict=False))
    places = [f"step {step} of {side}" for side, step in zip("AB", steps, strict=True) if step]
    title = "After the last step" if is_end else f"Step {line.a}" if line.a == line.b else " and ".join(places)
    differing = len(found) + sum(item.doubt is None for item in beside)
    state = f"{count(differing, 'field')} different" if differing else "no recorded difference"
    state = state if len(places) == 2 else "the other run has no such step here"
    state += "; something is cut, withheld or missing" if line.likeness is Likeness.UNKNOWN else ""
    head = f'<p><b>{title[0].upper()}{title[1:]}</b> &nbsp; <span class="plain">{state}</span></p>'
    for side, changes in zip("AB", line.drift, strict=True):
        head += "".join(paragraph(f"Within {side}: {change}", "doubt") for change in changes[:5])
    body = ""
    if not is_end and not any(item.parts[0] in _OWN for item in found):
        content = next(step_content(run, step) for run, step in zip(runs, steps, strict=True) if step)
        result = "" if content.result is None else "\n→ " + as_text(content.result.get("output", content.result))
        cut = result[:_MOST_SHOWN] + " …" * (len(result) > _MOST_SHOWN)
        body = paragraph(content.code_text()[:_MOST_SHOWN] + cut, "code")

    def build(page: Document) -> str:
        around = "".join(paragraph(sentence, "doubt") + page.fields([field]) for sentence, field in said)
        return head + page.fields(fields, len(found)) + around + body

    return build


def _is_on(line: Line, item: Discrepancy, is_end: bool) -> bool:
    """What the manifests say of the outcome goes with the runs' ends."""
    if item.step is None:
        return is_end
    return item.a_step == line.a if item.a_step else item.b_step == line.b


class StepsPage(Live):
    # The user moved to this step of A.
    step_chosen = Signal(object)

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.model, self.strip, self.details = (
            StepsModel(state),
            Strip(state),
            Document(state, "Differences in the step"),
        )
        self.view = table_view(self.model, "Aligned steps")
        self.current = 0
        self._is_moving = False
        layout = column(row(self.strip, margins=(20, 0, 20, 0)), stacked((self.view, 5), (self.details, 4)))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.view)
        self.strip.picked.connect(self._choose)
        self.view.selectionModel().currentRowChanged.connect(self._row_changed)
        self.view.clicked.connect(self._unfold)
        self.view.activated.connect(self._unfold)

    def show_lines(self, comparison: Comparison, lines: list[Line], items: list[int | range], at: int) -> None:
        self.model.show(comparison, lines, items)
        number = max(self.fontMetrics().horizontalAdvance(str(len(lines))) + 14, 40)
        size_columns(self.view, (number, None, 136, number, None))
        self.strip.likenesses = np.array([line.likeness for line in lines], dtype=np.int8)
        self.strip.is_parting_usual = comparison.rule is MatchRule.EFFECT
        self.go_to(at)

    def go_to(self, line: int) -> None:
        self._is_moving = True
        self.model.unfold(self.model.row_of(line), around=line)
        index = self.model.index(self.model.row_of(line), 1)
        self.view.setCurrentIndex(index)
        self.view.scrollTo(index, self.view.ScrollHint.PositionAtCenter)
        self._is_moving = False
        self._focus_on(line)

    def go_to_difference(self, by: int) -> None:
        differing = np.flatnonzero(self.strip.likenesses > Likeness.MASKED)
        ahead = differing[differing > self.current] if by > 0 else differing[differing < self.current][::-1]
        if len(ahead):
            self._choose(int(ahead[0]))
        else:
            self._state.said.emit(f"There is no {'later' if by > 0 else 'earlier'} difference.")

    def _choose(self, line: int) -> None:
        self.go_to(line)
        self._announce()

    def _announce(self) -> None:
        self.step_chosen.emit(self.model.lines[self.current].a if self.current < len(self.model.lines) - 1 else None)

    def _row_changed(self, index: Index) -> None:
        if not self._is_moving and index.isValid() and isinstance(line := self.model.items[index.row()], int):
            self._focus_on(line)
            self._announce()

    def _unfold(self, index: Index) -> None:
        if isinstance(stretch := self.model.items[index.row()], range):
            self.model.unfold(index.row())
            self._choose(stretch.start)

    def _focus_on(self, line: int) -> None:
        self.current = self.strip.current = line
        self.strip.update()
        self._catch_up_if_visible()

    def catch_up(self) -> None:
        if comparison := self.model.comparison:
            line, is_end = self.model.lines[self.current], self.current == len(self.model.lines) - 1
            question = comparison.a, comparison.b, comparison.matching, line
            self.compute(
                "Reading a step", question, lambda _: _details(comparison, line, is_end), self.details.show_page
            )

    def show_error(self, message: str) -> None:
        self.details.show_page(lambda _: paragraph(message, "bad"))
