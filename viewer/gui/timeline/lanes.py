"""Paints the lanes in sight: their bars, merged where they get too thin, and marks above them."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTransform

from viewer.gui.kit.theme import font, tone_of
from viewer.gui.state import State
from viewer.gui.timeline.bars import THINNEST_BAR, merged, paint_bars
from viewer.gui.timeline.lane import BAR_HEIGHT, BAR_TOP, LANE_HEIGHT, Lane
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.legends import FLAG_SIGNS
from viewer.present.timeline import Numbers
from viewer.text import one_line

_MARK_WIDTH = 11
# The flags, the sign, the theme's colour and the legend's word.
MARKS = (
    (StepFlag.ERROR | StepFlag.REFUSED, "✕", "bad", "error"),
    *((flag, sign.on_screen, sign.tone, sign.meaning) for flag, sign in reversed(FLAG_SIGNS.items())),
)


class Lanes(pg.GraphicsObject):  # type: ignore[misc]
    """Lane N lies between N and N + 1 on the plot's upright axis."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.lanes: list[Lane] = []
        self.first = 0

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def _in_sight(self, box: QRectF) -> list[tuple[Lane, QRectF]]:
        lanes = self.lanes[self.first : self.first + int(box.height() // LANE_HEIGHT) + 1]
        return [
            (lane, QRectF(box.x(), box.y() + at * LANE_HEIGHT, box.width(), LANE_HEIGHT))
            for at, lane in enumerate(lanes)
        ]

    def paint_names(self, painter: QPainter, margin: QRectF) -> None:
        theme, selected = self._state.theme, set(self._state.selection.runs)
        painter.setClipRect(margin)
        painter.setFont(font(12))
        for lane, box in self._in_sight(margin):
            if lane.run in selected and lane.holds(self._state.selection):
                painter.fillRect(box, QColor(theme.selection))
            if lane.is_main:
                painter.setPen(QColor(theme.tone(tone_of(lane.run.summary.believed))[0]))
                painter.drawText(box.adjusted(8, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, lane.run.summary.outcome_mark)
            painter.setPen(QColor(theme.text if lane.is_main else theme.muted))
            cut = Qt.TextElideMode.ElideLeft if lane.is_main else Qt.TextElideMode.ElideRight
            title = lane.title(self._state.activities.of(lane.run))
            name = painter.fontMetrics().elidedText(title, cut, int(box.width()) - 28)
            painter.drawText(box.adjusted(24, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)

    def paint(self, painter: QPainter, *_: Any) -> None:
        view, theme, selected = self.boundingRect(), self._state.theme, set(self._state.selection.runs)
        # In pixels, since text must not stretch and a clock's values are too large for the painter.
        area = painter.transform().mapRect(view)
        painter.setTransform(QTransform())
        painter.setFont(font(11))
        scale = area.width() / (view.width() or 1)
        for lane, box in self._in_sight(area):
            if lane.run in selected and lane.holds(self._state.selection):
                painter.fillRect(box, QColor(theme.selection))
            painter.fillRect(QRectF(box.x(), box.bottom() - 1, box.width(), 1), QColor(theme.border))
            if not lane.is_placed:
                painter.setPen(QColor(theme.muted))
                words = "no times recorded" if len(lane.series.start) else "no events"
                painter.drawText(box.adjusted(8, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, words)
                continue
            rows = np.flatnonzero((lane.right >= view.left()) & (lane.left <= view.right()))
            left, right = (np.clip((x[rows] - view.left()) * scale, 0, box.width()) for x in (lane.left, lane.right))
            ink = QColor(theme.accent if lane.run in selected else theme.lane)
            band = QRectF(box.x(), box.y() + BAR_TOP, box.width(), BAR_HEIGHT)
            if lane.bars:
                name_of = partial(lane.bar_name, self._state.activities.of(lane.run))
                paint_bars(
                    painter, band, lane.bars, (rows, left, right), theme, name_of, lane.bar_of(self._state.selection)
                )
            elif len(rows) * THINNEST_BAR > box.width():
                for start, end in merged(left, right, box.width()):
                    painter.fillRect(QRectF(box.x() + start, band.y(), end - start, BAR_HEIGHT), ink)
            else:
                self._paint_bars(painter, box, lane.run, zip(rows.tolist(), left, right, strict=True), ink)
            self._paint_marks(painter, box, lane.flags[rows], (left + right) / 2)

    def _paint_bars(self, painter: QPainter, box: QRectF, run: Run, bars: Any, ink: QColor) -> None:
        theme, names, metrics = self._state.theme, run.transcript.steps.names, painter.fontMetrics()
        fill = QColor(ink)
        fill.setAlpha(80)
        selection = self._state.selection
        current = selection.step if run is selection.run else None
        painter.setPen(QColor(theme.text))
        top = box.y() + BAR_TOP
        boxes = [
            (row, QRectF(round(box.x() + left), top, max(round(right - left) - 1, 2), BAR_HEIGHT))
            for row, left, right in bars
        ]
        # The cursor's line should not show through.
        for _, bar in boxes:
            painter.fillRect(bar, QColor(theme.background))
        for row, bar in boxes:
            painter.fillRect(bar, fill if bar.width() > 2 * THINNEST_BAR else ink)
            if row + 1 == current:
                painter.drawRect(bar.adjusted(0, 0, -1, -1))
            if bar.width() <= 44:
                continue
            name = one_line(names[row], 60) if row < len(names) else "end"
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(bar.width()) - 6)
            painter.drawText(bar.adjusted(3, -1, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _paint_marks(self, painter: QPainter, box: QRectF, flags: NDArray[Any], middles: Numbers) -> None:
        """Each has a slot to itself, so that none hides another."""
        taken: set[int] = set()
        # The rarer kinds choose first.
        for flag, sign, colour, _ in reversed(MARKS):
            places = middles[flags & flag.value > 0]
            painter.setPen(QColor(getattr(self._state.theme, colour)))
            slots, firsts = np.unique((places // _MARK_WIDTH).astype(int), return_index=True)
            for slot, x in zip(slots.tolist(), places[firsts].tolist(), strict=True):
                free = next((by for by in (0, 1, -1, 2) if slot + by not in taken), None)
                if free is not None:
                    taken.add(slot + free)
                    at = box.x() + (x if len(slots) < 20 else (slot + 0.5) * _MARK_WIDTH) + free * _MARK_WIDTH
                    painter.drawText(QRectF(at - 8, box.y() - 1, 16, 14), Qt.AlignmentFlag.AlignCenter, sign)
