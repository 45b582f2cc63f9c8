"""Paints a lane for each run in sight: a bar for each step, merged where they get too thin, and marks above them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTransform

from viewer.gui.kit.theme import font, tone_of
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.legends import FLAG_SIGNS
from viewer.present.timeline import Axis, Numbers, Series
from viewer.text import one_line

LANE_HEIGHT = 30
_BAR_TOP, _BAR_HEIGHT = 13, 14
_THINNEST_BAR = 4
_MARK_WIDTH = 11
# The flags, the sign, the theme's colour and the legend's word.
MARKS = (
    (StepFlag.ERROR | StepFlag.REFUSED, "✕", "bad", "error"),
    *((flag, sign.on_screen, sign.tone, sign.meaning) for flag, sign in reversed(FLAG_SIGNS.items())),
)


@dataclass
class Lane:
    run: Run
    name: str
    series: Series
    axis: Axis

    @cached_property
    def _spans(self) -> tuple[Numbers, Numbers]:
        return self.series.spans(self.axis)

    @property
    def left(self) -> Numbers:
        return self._spans[0]

    @property
    def right(self) -> Numbers:
        return self._spans[1]

    @property
    def is_placed(self) -> bool:
        return self.series.extent(self.axis) is not None

    def step_at(self, x: float, reach: float) -> int | None:
        if not self.is_placed:
            return None
        distance = np.maximum(np.maximum(self.left - x, x - self.right), 0)
        # Of steps that overlap, as those of a batch do, the one that ends first could not be reached otherwise.
        nearest = int(np.nanargmin(distance + (self.right - self.left) * 1e-9))
        return nearest + 1 if distance[nearest] <= reach else None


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
            if lane.run in selected:
                painter.fillRect(box, QColor(theme.selection))
            painter.setPen(QColor(theme.tone(tone_of(lane.run.summary.believed))[0]))
            painter.drawText(box.adjusted(8, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, lane.run.summary.outcome_mark)
            painter.setPen(QColor(theme.text))
            name = painter.fontMetrics().elidedText(lane.name, Qt.TextElideMode.ElideLeft, int(box.width()) - 28)
            painter.drawText(box.adjusted(24, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)

    def paint(self, painter: QPainter, *_: Any) -> None:
        view, theme, selected = self.boundingRect(), self._state.theme, set(self._state.selection.runs)
        # In pixels, since text must not stretch and a clock's values are too large for the painter.
        area = painter.transform().mapRect(view)
        painter.setTransform(QTransform())
        painter.setFont(font(11))
        scale = area.width() / (view.width() or 1)
        for lane, box in self._in_sight(area):
            if lane.run in selected:
                painter.fillRect(box, QColor(theme.selection))
            painter.fillRect(QRectF(box.x(), box.bottom() - 1, box.width(), 1), QColor(theme.border))
            if not lane.is_placed:
                painter.setPen(QColor(theme.muted))
                words = "no times recorded" if len(lane.left) else "no events"
                painter.drawText(box.adjusted(8, 6, 0, 0), Qt.AlignmentFlag.AlignVCenter, words)
                continue
            rows = np.flatnonzero((lane.right >= view.left()) & (lane.left <= view.right()))
            left, right = (np.clip((x[rows] - view.left()) * scale, 0, box.width()) for x in (lane.left, lane.right))
            ink = QColor(theme.accent if lane.run in selected else theme.lane)
            if len(rows) * _THINNEST_BAR > box.width():
                _paint_merged(painter, box, left, right, ink)
            else:
                self._paint_bars(painter, box, lane.run, zip(rows.tolist(), left, right, strict=True), ink)
            self._paint_marks(painter, box, np.asarray(lane.run.transcript.steps.flags)[rows], (left + right) / 2)

    def _paint_bars(self, painter: QPainter, box: QRectF, run: Run, bars: Any, ink: QColor) -> None:
        theme, names, metrics = self._state.theme, run.transcript.steps.names, painter.fontMetrics()
        fill = QColor(ink)
        fill.setAlpha(80)
        selection = self._state.selection
        current = selection.step if run is selection.run else None
        painter.setPen(QColor(theme.text))
        named: list[tuple[int, QRectF]] = []
        top = box.y() + _BAR_TOP
        boxes = [
            (row, QRectF(round(box.x() + left), top, max(round(right - left) - 1, 2), _BAR_HEIGHT))
            for row, left, right in bars
        ]
        # Bars are translucent so that those of a batch show through each other; the cursor's line should not.
        for _, bar in boxes:
            painter.fillRect(bar, QColor(theme.background))
        for row, bar in boxes:
            painter.fillRect(bar, fill if bar.width() > 2 * _THINNEST_BAR else ink)
            if row + 1 == current:
                painter.drawRect(bar.adjusted(0, 0, -1, -1))
            # The bars of a batch overlap, and their names must not.
            if bar.width() > 44 and (not named or bar.left() >= named[-1][1].right()):
                named.append((row, bar))
        for row, bar in named:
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


def _paint_merged(painter: QPainter, box: QRectF, left: Numbers, right: Numbers, ink: QColor) -> None:
    size = int(box.width()) + 3
    depth = np.cumsum(
        np.bincount(left.astype(int), minlength=size) - np.bincount(right.astype(int) + 1, minlength=size)
    )
    edges = np.flatnonzero(np.diff(depth > 0, prepend=False)).tolist()
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        painter.fillRect(QRectF(box.x() + start, box.y() + _BAR_TOP, end - start, _BAR_HEIGHT), ink)
