"""The inspector's account of a repeated what-if: two rates with their intervals, changed beside unchanged."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QWidget

from viewer.gui.kit.widgets import Label, Member, card, heading
from viewer.gui.state import State
from viewer.model.tally import Estimate
from viewer.present.replaying import open_experiments, repeats_among
from viewer.text import count, one_line

if TYPE_CHECKING:
    from viewer.record.repeats import Experiment

_MOST_SHOWN = 6
_DOT = 3.5


class _Interval(QWidget):
    """A rate as a dot on its interval, along a line from 0 to 100%."""

    def __init__(self, state: State, rate: Estimate) -> None:
        super().__init__()
        self._state, self._rate = state, rate
        self.setFixedHeight(10)

    def paintEvent(self, _event: QPaintEvent) -> None:
        def at(share: float | None) -> QPointF:
            return QPointF(_DOT + (share or 0) * (self.width() - 2 * _DOT), self.height() / 2)

        theme, (value, low, high) = self._state.theme, self._rate
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width, ends in ((theme.border, 1, (0, 1)), (theme.lane, 3, (low, high))):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawLine(at(ends[0]), at(ends[1]))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.text))
            painter.drawEllipse(at(value), _DOT, _DOT)


def repeats_section(state: State) -> list[Member]:
    """Those of the selected runs or, with nothing selected, of all."""
    found = open_experiments(repeats_among(state.runs if state.evidence.may_hold_repeats else ()), state.selection.runs)
    if not found:
        return []
    members: list[Member] = [heading("Repeats"), *(_card(state, one) for one in found[:_MOST_SHOWN])]
    if rest := found[_MOST_SHOWN:]:
        members.append(Label(f"And {count(len(rest), 'other')}; select one of its runs to see it.", "small"))
    return members


def _card(state: State, experiment: "Experiment") -> QWidget:
    from viewer.record.repeats import CHANGED, UNCHANGED, rate_text

    members: list[Member] = [Label(one_line(experiment.title, 200), "strong")]
    for measure in experiment.measures:
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setHorizontalSpacing(12)
        grid.setColumnStretch(1, 1)
        for row, (arm, tally) in enumerate(((CHANGED, measure.changed), (UNCHANGED, measure.unchanged))):
            grid.addWidget(Label(arm, "muted", wrap=False), 2 * row, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(Label(rate_text(tally)), 2 * row, 1)
            grid.addWidget(_Interval(state, tally.rate), 2 * row + 1, 1)
        members += [4, Label(measure.name.capitalize()), grid]
    if experiment.measures:
        members.append(Label("With 95% intervals.", "small"))
    return card(*members, 4, Label(experiment.conclusion))
