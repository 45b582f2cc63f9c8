"""The lanes, and below them a plot for each measure that the charted runs record, all on one axis."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QToolTip

from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State
from viewer.gui.timeline.axes import MARGIN, MarginAxis, TimeAxis, amount_text, seconds_text
from viewer.gui.timeline.lane import LANE_HEIGHT, Lane
from viewer.gui.timeline.lanes import Lanes
from viewer.present.selection import Selection
from viewer.present.timeline import Axis, Numbers, Series, bar_facts, step_facts

# For each charted run: the theme's colour, pyqtgraph's symbol, and that symbol as text.
LINES = (("accent", "o", "●"), ("text", "s", "■"), ("muted", "t", "▼"), ("lane", "+", "✚"))
_AXIS_HEIGHT = 24
_LEAST_PLOT_HEIGHT = 40
_MOST_SYMBOLS = 300
_REACH = 12


class Measure(NamedTuple):
    title: str
    of: Callable[[Series], Numbers]
    text_of: Callable[[float], str]


MEASURES = (
    Measure("Duration", lambda series: series.duration, seconds_text),
    Measure("Tokens", lambda series: series.tokens, amount_text),
    Measure("Context size", lambda series: series.context, amount_text),
)


class Chart(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    # A run, and a step, a call's address or None.
    picked = Signal(object, object)
    activated = Signal()
    # pyqtgraph resizes the widget before it is built.
    _is_built = False

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.lanes, self.time_axis, self.scroll_bar = Lanes(state), TimeAxis(), QScrollBar()
        self.charted: list[Lane] = []
        self._extent = (0.0, 1.0)
        names = MarginAxis()
        names.draw = self.lanes.paint_names
        self.lane_plot = self._plot({"left": names, "top": self.time_axis})
        self.lane_plot.showAxis("top")
        self.lane_plot.invertY()
        self.lane_plot.addItem(self.lanes, ignoreBounds=True)
        self.time_axis.setHeight(_AXIS_HEIGHT)
        self.plots = {one: self._plot({"left": MarginAxis(one.title, one.text_of)}) for one in MEASURES}
        self.shown_measures: list[Measure] = []
        self.cursors = {plot: pg.InfiniteLine() for plot in (self.lane_plot, *self.plots.values())}
        for plot, cursor in self.cursors.items():
            cursor.setZValue(-1)
            plot.addItem(cursor, ignoreBounds=True)
            plot.sigXRangeChanged.connect(self._share_range)
            plot.setVisible(plot is self.lane_plot)
        self.ci.addItem(self.lane_plot, 0, 0)
        self.ci.setContentsMargins(12, 0, 12, 8)
        self.ci.setSpacing(12)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")
        self.scroll_bar.setAccessibleName("Runs in the timeline")
        self.scroll_bar.valueChanged.connect(self._scroll_lanes)
        self.scene().sigMouseClicked.connect(self._clicked)
        self._is_built = True

    def _plot(self, axes: dict[str, Any]) -> Any:
        plot = pg.PlotItem(axisItems=axes, enableMenu=False)
        plot.hideAxis("bottom")
        plot.hideButtons()
        plot.setMouseEnabled(x=True, y=False)
        plot.disableAutoRange()
        return plot

    def _share_range(self, source: Any, span: tuple[float, float]) -> None:
        for plot in self.cursors:
            if plot.vb is not source and not np.allclose(plot.vb.viewRange()[0], span, rtol=0, atol=1e-6):
                plot.setXRange(*span, padding=0)

    # What is shown

    def show_lanes(self, lanes: list[Lane], axis: Axis) -> None:
        self.lanes.lanes, self.time_axis.axis, self.time_axis.picture = lanes, axis, None
        extents = [extent for lane in lanes if (extent := lane.series.extent(axis))] or [(0.0, 1.0)]
        low, high = min(extent[0] for extent in extents), max(extent[1] for extent in extents)
        room = (high - low) * 0.02 or 0.5
        self._extent = low - room, high + room
        closest = min(2 if axis is Axis.STEP else 0.01, 2 * room)
        for plot in self.cursors:
            plot.blockSignals(True)
            plot.setLimits(xMin=self._extent[0], xMax=self._extent[1], minXRange=closest)
            plot.setXRange(*self._extent, padding=0)
            plot.blockSignals(False)
        self.charted = []
        self._share_height()

    def fit(self) -> None:
        self.lane_plot.setXRange(*self._extent, padding=0)

    def chart(self, lanes: list[Lane]) -> None:
        theme = self._state.theme
        self.charted, measures = lanes, []
        for measure, plot in self.plots.items():
            plot.clearPlots()
            highest = None
            for lane, (colour, symbol, _) in zip(lanes, LINES, strict=False):
                x, y = lane.step_middles, measure.of(lane.series)
                rows = np.flatnonzero(~np.isnan(x + y))
                rows = rows[np.argsort(x[rows], kind="stable")]
                if len(rows):
                    ink, is_few = getattr(theme, colour), len(rows) <= _MOST_SYMBOLS
                    dots = {"symbol": symbol, "symbolSize": 7, "symbolBrush": ink, "symbolPen": None} if is_few else {}
                    # A line across steps that record nothing would claim values for them.
                    unrecorded_before = np.cumsum(np.isnan(x + y))[rows]
                    joined: Any = np.append(np.diff(unrecorded_before) == 0, False) if is_few else "all"
                    curve = plot.plot(x[rows], y[rows], pen=pg.mkPen(ink), antialias=is_few, connect=joined, **dots)
                    if not is_few:
                        curve.setDownsampling(auto=True, method="peak")
                        curve.setClipToView(True)
                    highest = max(highest or 0, float(y[rows].max()))
            if highest is not None:
                plot.setYRange(-0.1 * (highest or 1), 1.12 * (highest or 1), padding=0)
                measures.append(measure)
        if measures != self.shown_measures:
            for measure in self.shown_measures:
                self.ci.removeItem(self.plots[measure])
            for at, measure in enumerate(measures, 1):
                self.ci.addItem(self.plots[measure], at, 0)
                self.plots[measure].show()
            self.shown_measures = measures
        self._share_height()

    def restyle(self) -> None:
        theme = self._state.theme
        self.setBackground(theme.background)
        for plot, cursor in self.cursors.items():
            cursor.setPen(pg.mkPen(theme.accent, style=Qt.PenStyle.DashLine))
            plot.vb.setBackgroundColor(None if plot is self.lane_plot else theme.surface)
            for axis in (plot.getAxis("left"), self.time_axis):
                axis.setPen(theme.border)
                axis.setTextPen(theme.muted)

    def _current(self) -> int | None:
        selection, run = self._state.selection, self._state.selection.run
        return next((at for at, lane in enumerate(self.lanes.lanes) if lane.run is run and lane.holds(selection)), None)

    def show_selection(self) -> None:
        at, bar, x = self._current(), self.scroll_bar, np.nan
        if at is not None:
            lane = self.lanes.lanes[at]
            bar.setValue(min(max(bar.value(), at - bar.pageStep() + 1), at))
            if (own := lane.bar_of(self._state.selection)) is not None:
                x = (lane.left[own] + lane.right[own]) / 2
        for cursor in self.cursors.values():
            cursor.setVisible(not np.isnan(x))
            cursor.setValue(np.nan_to_num(x))
        low, high = self.lane_plot.vb.viewRange()[0]
        if x < low or x > high:
            self.lane_plot.vb.translateBy(x=x - (low + high) / 2)
        self.viewport().update()

    def _share_height(self) -> None:
        below = len(self.shown_measures) * (_LEAST_PLOT_HEIGHT + 12)
        room = min(self.height() - below, self.height() * 0.65) if below else self.height()
        total = len(self.lanes.lanes)
        fitting = max(min(int((room - _AXIS_HEIGHT - 10) // LANE_HEIGHT), total), 1)
        self.lane_plot.setFixedHeight(fitting * LANE_HEIGHT + _AXIS_HEIGHT + 2)
        bar, at = self.scroll_bar, self._current()
        was_in_sight = at in range(bar.value(), bar.value() + bar.pageStep())
        bar.setRange(0, max(total - fitting, 0))
        bar.setPageStep(fitting)
        bar.setVisible(total > fitting)
        if at is not None and was_in_sight:
            bar.setValue(max(bar.value(), at - fitting + 1))
        self._scroll_lanes()

    def _scroll_lanes(self) -> None:
        self.lanes.first = first = self.scroll_bar.value()
        self.lane_plot.setYRange(first, first + self.scroll_bar.pageStep(), padding=0)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self._is_built:
            self._share_height()

    # The mouse and the keyboard

    def point_of(self, at: int, step: int | str) -> QPoint:
        """Where a lane's step or call is in the viewport."""
        lane = self.lanes.lanes[at]
        bar = lane.bar_of(Selection.of_runs([lane.run], step)) or 0
        place = QPointF((lane.left[bar] + lane.right[bar]) / 2, at + lane.height_of(bar))
        point: QPoint = self.mapFromScene(self.lane_plot.vb.mapViewToScene(place))
        return point

    def _under(self, point: QPointF) -> tuple[Lane, int | None] | None:
        """For a point of the scene: a lane, or the nearest charted run's, and the bar there."""
        plots = (self.lane_plot, *(self.plots[measure] for measure in self.shown_measures))
        at = next((at for at, plot in enumerate(plots) if plot.sceneBoundingRect().contains(point)), None)
        if at is None:
            return None
        view = plots[at].vb
        place, pixel = view.mapSceneToView(point), view.viewPixelSize()[0]
        is_in_margin = point.x() < view.sceneBoundingRect().left()
        if at == 0:
            if not self.lanes.first <= place.y() < len(self.lanes.lanes):
                return None
            lane = self.lanes.lanes[int(place.y())]
            return lane, None if is_in_margin else lane.bar_at(place.x(), place.y() % 1, pixel, _REACH)
        measure = self.shown_measures[at - 1]
        # The plots are of whole steps.
        by_step = [] if is_in_margin else [replace(lane, bars=None) for lane in self.charted]
        near = [(lane, bar) for lane in by_step if (bar := lane.bar_at(place.x(), 0, pixel, _REACH)) is not None]
        gaps = [np.nan_to_num(abs(measure.of(lane.series)[bar] - place.y()), nan=np.inf) for lane, bar in near]
        return near[int(np.argmin(gaps))] if near else None

    def words_at(self, point: QPoint) -> str:
        found = self._under(self.mapToScene(point))
        return self._words(*found) if found else ""

    def _words(self, lane: Lane, bar: int | None) -> str:
        activity = self._state.activities.of(lane.run)
        if bar is None:
            return lane.run.label if lane.is_main else lane.title(activity)
        if lane.bars:
            return "\n".join(bar_facts(lane.bars, bar, lane.bar_name(activity, bar)))
        return "\n".join(step_facts(lane.run, lane.series, bar + 1))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            words = self.words_at(event.pos())
            QToolTip.showText(event.globalPos(), tooltip(words) if words else "", self)
            return True
        return bool(super().viewportEvent(event))

    def _clicked(self, click: Any) -> None:
        if click.button() == Qt.MouseButton.LeftButton and (found := self._under(click.scenePos())):
            self._pick(*found)
            if click.double():
                self.activated.emit()

    def _pick(self, lane: Lane, bar: int | None) -> None:
        self.setAccessibleDescription(self._words(lane, bar))
        self.picked.emit(lane.run, None if bar is None else lane.place_of(bar))

    def _move(self, down: int, along: int) -> None:
        """To the next call in a lane, or to the next lane's call that is nearest on the axis."""
        lanes, at = self.lanes.lanes, self._current()
        # A sub-agent that made no calls has nothing to select.
        ahead = lanes[: at or 0][::-1] if down < 0 else lanes[0 if at is None else at + down :]
        lane = next((lane for lane in ahead if lane.is_main or len(lane.calls)), lanes[at or 0])
        bar = None if at is None else lanes[at].bar_of(self._state.selection)
        if not len(lane.calls) or not lane.is_placed or (bar is None and down and lane.is_main):
            self._pick(lane, None)
        elif at is None or bar is None:
            self._pick(lane, int(lane.calls[0]))
        else:
            distance = abs(lane.left[lane.calls] - lanes[at].left[bar]) if down else abs(lane.calls - bar)
            self._pick(lane, int(lane.calls[np.clip(np.argmin(distance) + along, 0, len(lane.calls) - 1)]))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.position().x() < MARGIN + 12:
            self.scroll_bar.event(event)
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        zooms = {Qt.Key.Key_Plus: 1 / 1.5, Qt.Key.Key_Equal: 1 / 1.5, Qt.Key.Key_Minus: 1.5}
        moves = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}
        if key in zooms:
            cursor = self.cursors[self.lane_plot]
            self.lane_plot.vb.scaleBy(x=zooms[key], center=QPointF(cursor.value(), 0) if cursor.isVisible() else None)
        elif key == Qt.Key.Key_0:
            self.fit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.activated.emit()
        elif key in moves and self.lanes.lanes:
            self._move(*moves[key])
        else:
            event.ignore()
