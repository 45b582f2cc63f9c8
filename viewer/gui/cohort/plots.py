"""The plots of pairs and of branches. pyqtgraph reads titles and legends as HTML, so evidence is kept out of those."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.cohort import charts
from viewer.cohort.agreement import Series
from viewer.cohort.ranking import RankedFork
from viewer.gui.following import ElidedLabel
from viewer.gui.kit.theme import Theme, font
from viewer.gui.kit.widgets import column, row, tooltip
from viewer.gui.state import State
from viewer.text import count, one_line

_BRANCH_HEIGHT = 24
_DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine)
_FILLS = (Qt.BrushStyle.SolidPattern, Qt.BrushStyle.Dense2Pattern, Qt.BrushStyle.Dense4Pattern)


def _pen(theme: Theme, at: int) -> QPen:
    pen = QPen(QColor((theme.accent, theme.muted, theme.text)[at]), 2, _DASHES[at])
    pen.setCosmetic(True)
    return pen


def faint(colour: QColor | str, alpha: int) -> QColor:
    faint = QColor(colour)
    faint.setAlpha(alpha)
    return faint


def _percent_ticks(top: float, most: int) -> list[list[tuple[float, str]]]:
    return [[(share / 100, f"{share}%") for share in charts.whole_ticks(top * 100, most)], []]


class Plot(QWidget):
    # Where the user clicked, in the plot's own units.
    clicked = Signal(float, float)

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self.title = ElidedLabel(title.upper(), "heading")
        self.canvas = pg.PlotWidget(enableMenu=False)
        self.canvas.setAccessibleName(title)
        self.canvas.setToolTip(hint)
        self.canvas.setAntialiasing(True)
        self.canvas.setMouseEnabled(False, False)
        self.canvas.hideButtons()
        self.canvas.setMinimumHeight(84)
        self.canvas.scene().sigMouseClicked.connect(self._clicked)
        self.marker = pg.InfiniteLine(angle=90)
        self.setLayout(column(self.title, self.canvas, spacing=2))

    def _clicked(self, event: Any) -> None:
        point = self.canvas.getViewBox().mapSceneToView(event.scenePos())
        self.clicked.emit(point.x(), point.y())

    def reset(self, theme: Theme, x_range: tuple[float, float], y_range: tuple[float, float]) -> None:
        self.canvas.clear()
        self.canvas.setBackground(theme.background)
        self.canvas.setRange(xRange=x_range, yRange=y_range, padding=0)
        for side in ("left", "bottom"):
            axis = self.canvas.getAxis(side)
            axis.setPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=font(11), tickLength=3, hideOverlappingLabels=False)
        self.marker.setPen(pg.mkPen(theme.text, style=Qt.PenStyle.DotLine))

    def by_step(self, theme: Theme, end: float, top: float) -> None:
        self.reset(theme, (0, end * 1.04), (0, top * 1.1))
        self.canvas.getAxis("left").setWidth(42)
        self.canvas.getAxis("left").setTicks(_percent_ticks(top, 3))
        self.canvas.getAxis("bottom").setTicks(
            [[(step, f"{step:,}" if step else "step") for step in charts.whole_ticks(end, 5)], []]
        )
        self.canvas.getAxis("bottom").setHeight(22)
        self.canvas.addItem(self.marker)

    def write(self, text: str, colour: str, x: float, y: float) -> None:
        item = pg.TextItem(text, colour, anchor=(0, 0.88))
        item.setFont(font(11))
        item.setPos(x, y)
        self.canvas.addItem(item)


class Legend(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.names: list[str] = []
        self.setFixedHeight(18)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, metrics, x = self._state.theme, QFontMetrics(font(11)), 0
        names = self.names
        if sum(metrics.horizontalAdvance(name) + 46 for name in names) > self.width():
            names = [name.rpartition(" · ")[0] for name in names]
        widths = [metrics.horizontalAdvance(name) + 2 for name in names]
        scale = min(1.0, (self.width() - 44 * len(widths)) / max(sum(widths), 1))
        with QPainter(self) as painter:
            painter.setFont(font(11))
            for at, name in enumerate(names):
                painter.setPen(_pen(theme, at))
                painter.drawLine(QPointF(x + 1, 9), QPointF(x + 22, 9))
                painter.setPen(QColor(theme.muted))
                room = int(widths[at] * scale)
                painter.drawText(x + 28, 13, metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room))
                x += room + 44


class Plots(QWidget):
    """How long pairs stay together."""

    # The first and last step of the bar, or place on the curve, that was clicked.
    steps_clicked = Signal(int, int)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._series: Sequence[Series] = ()
        self._bin_width = 1
        hint = "Click a step to select the pairs that first part there."
        self.together = Plot(charts.TOGETHER_TITLE, f"Bands are 95% intervals. {hint}")
        self.first_forks = Plot(charts.FIRST_FORK_TITLE, f"Bars are in the order of the legend. {hint}")
        self.legend = Legend(state)
        plots = row(self.together, self.first_forks, spacing=12)
        self.setLayout(column(plots, self.legend, spacing=0, margins=(20, 4, 20, 4)))
        self.together.clicked.connect(lambda x, _: self.steps_clicked.emit(round(x), round(x)))
        self.first_forks.clicked.connect(self._bar_clicked)
        state.theme_changed.connect(self._restyle)

    def _restyle(self) -> None:
        self.show_series(self._series)

    def _bar_clicked(self, x: float, _: float) -> None:
        first = (round(x) - 1) // self._bin_width * self._bin_width + 1
        self.steps_clicked.emit(first, first + self._bin_width - 1)

    def show_series(self, series: Sequence[Series]) -> None:
        self._series, theme = series, self._state.theme
        self.legend.names = [f"{one_line(one.name)} · {count(len(one.pairs), 'pair')}" for one in series]
        self.legend.setToolTip(tooltip("\n".join(self.legend.names)))
        self.legend.update()
        end, bins = charts.last_step(series), charts.histogram(series)
        self._bin_width = bins.width
        self.together.by_step(theme, end, 1)
        self.first_forks.by_step(theme, end + bins.width - 1, max(map(max, bins.shares), default=0) or 1)
        for plot in () if series else (self.together, self.first_forks):
            plot.write("No pairs.", theme.muted, 0.05, 0.5)
        for at, one in enumerate(series):
            pen, curve = _pen(theme, at), charts.curve(one, end)
            if curve.low:
                edges = (pg.PlotCurveItem(curve.steps, edge) for edge in (curve.low, curve.high))
                self.together.canvas.addItem(pg.FillBetweenItem(*edges, brush=faint(pen.color(), 40)))
            self.together.canvas.addItem(pg.PlotCurveItem(curve.steps, curve.shares, pen=pen, antialias=True))
            lefts, rights = zip(*(bins.bar(at, number) for number in range(len(bins.shares[at]))), strict=True)
            brush = pg.mkBrush(pen.color())
            brush.setStyle(_FILLS[at])
            bars = pg.BarGraphItem(x0=lefts, x1=rights, height=bins.shares[at], brush=brush, pen=pg.mkPen(None))
            self.first_forks.canvas.addItem(bars)

    def mark_step(self, step: int | None) -> None:
        for plot in (self.together, self.first_forks):
            plot.marker.setVisible(bool(step))
            plot.marker.setPos(step or 0)


class BranchPlot(Plot):
    branch_clicked = Signal(object)

    def __init__(self, state: State) -> None:
        super().__init__(charts.OUTCOMES_TITLE, "Lines are 95% intervals. Click a branch to select its runs.")
        self._state = state
        self._fork: RankedFork | None = None
        self.branches: list[charts.BranchOutcome] = []
        self.clicked.connect(self._branch_clicked)
        state.theme_changed.connect(self._draw_branches)

    def _branch_clicked(self, _: float, y: float) -> None:
        if 0 <= -y < len(self.branches):
            self.branch_clicked.emit(self.branches[int(-y)].runs)

    def show_fork(self, fork: RankedFork | None) -> None:
        if fork and fork is self._fork:
            return
        self._fork = fork
        place = f": {fork.place}" if fork else ""
        self.title.show_text(charts.OUTCOMES_TITLE.upper() + place)
        self._draw_branches()

    def _draw_branches(self) -> None:
        theme, metrics = self._state.theme, QFontMetrics(font(11))
        fitting = min(max((self.canvas.height() - 24) // _BRANCH_HEIGHT, 2), charts.MOST_BRANCHES)
        self.branches = charts.branch_outcomes(self._fork, fitting) if self._fork else []
        self.reset(theme, (-0.05, 1.08), (-max(len(self.branches), 2), 0))
        self.canvas.hideAxis("left")
        self.canvas.getAxis("bottom").setTicks(_percent_ticks(1, 2))
        if not self.branches:
            self.write("No ranked fork here.", theme.muted, 0, -1)
        for at, branch in enumerate(self.branches):
            y, (rate, low, high) = -at - 0.8, branch.rate
            text = f"{branch.outcomes}  {branch.label}"
            room = int(self.width() * 0.94) - 8
            self.write(metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room), theme.text, -0.015, y + 0.15)
            fill = faint(theme.accent, 130)
            self.canvas.addItem(pg.BarGraphItem(x0=[0], x1=[rate], y=[y], height=0.28, brush=fill, pen=pg.mkPen(None)))
            self.canvas.addItem(pg.PlotCurveItem([low, high], [y, y], pen=pg.mkPen(theme.text)))
            self.canvas.addItem(pg.ScatterPlotItem([rate], [y], size=5, brush=theme.text, pen=None))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw_branches()
