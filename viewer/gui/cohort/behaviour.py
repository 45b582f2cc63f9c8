"""The Behaviour page: a row for each measure, and below it every task's values of the chosen one."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.cohort.behaviour import Behaviour, Contrast, Matchup
from viewer.cohort.conduct import estimate_text, number_text, side_names
from viewer.cohort.wording import p_text
from viewer.gui.cohort.plots import Plot, faint
from viewer.gui.compare.live import Index, Role, Table, size_columns, stacked, table_view
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import column, holding, tooltip
from viewer.gui.state import State
from viewer.text import count, one_line

_ROW_HEIGHT = 20
_MOST_DRAWN = 2000
_REACH_PIXELS = 9
# How far a side's mean lies from its dots, where a row is 1 high.
_MEAN = 0.28


class BehaviourModel(Table):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.behaviour = Behaviour()
        self._titles: list[str] = []

    def show(self, behaviour: Behaviour) -> None:
        self.beginResetModel()
        compared = ["Difference (95%)", ""] * (len(behaviour.sides) == 2)
        self.behaviour, self._titles = behaviour, ["Mean over tasks", *side_names(behaviour), *compared]
        self.height, self.width = len(behaviour.contrasts), len(self._titles)
        self.endResetModel()

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        meanings = [
            "Each task counts once, with the mean of a group's runs of it.",
            *self.behaviour.sides,
            "The first group less the second, task by task. The interval is not corrected for the other measures.",
            "Corrected for testing all the measures.",
        ]
        answers = {Role.DisplayRole: self._titles[section], Role.ToolTipRole: tooltip(meanings[section])}
        return (answers | {Role.FontRole: font(12)}).get(Role(role))

    def cell(self, row: int, column: int, role: int) -> Any:
        one, theme = self.behaviour.contrasts[row], self._state.theme
        is_verdict = column > len(one.means)
        if role == Role.DisplayRole:
            if one.difference is None:
                return (one.measure.title, estimate_text(one.means[0], one.measure))[column]
            means = (number_text(mean.value, one.measure) for mean in one.means)
            return (one.measure.title, *means, estimate_text(one.difference, one.measure, "+"), one.reading)[column]
        if role == Role.ToolTipRole:
            sides = zip(self.behaviour.sides, one.means, strict=True)
            means = (f"{name}: {estimate_text(mean, one.measure)}" for name, mean in sides)
            p = "" if one.corrected_p is None else f"; corrected p {p_text(one.corrected_p)}"
            return tooltip("\n".join([one.measure.meaning, *means, f"Over {count(len(one.values), 'task')}{p}."]))
        if role == Role.ForegroundRole and is_verdict:
            return QColor(theme.text if one.is_significant else theme.muted)
        return font(12, bold=is_verdict and one.is_significant) if role == Role.FontRole else None


class PairedPlot(Plot):
    """A row of dots for each side, one dot a task, and a line between the two dots of one task."""

    task_clicked = Signal(object)

    def __init__(self, state: State) -> None:
        hint = "A dot is a task. The bar is the mean's 95% interval. Click a dot to select its runs."
        super().__init__("Each task", hint)
        self._state = state
        self._contrast: Contrast | None = None
        self._names: list[str] = []
        self._marked: Matchup | None = None
        self._mark = pg.PlotDataItem()
        self.clicked.connect(self._pick)
        state.theme_changed.connect(self._draw)

    def show_contrast(self, contrast: Contrast | None, names: list[str]) -> None:
        self._contrast, self._names = contrast, names
        self._draw()

    def _draw(self) -> None:
        contrast, theme, rows = self._contrast, self._state.theme, len(self._names)
        self.setVisible(contrast is not None)
        if contrast is None:
            return
        measure, values = contrast.measure, np.array(list(contrast.values.values()))
        self.title.show_text(f"{measure.title.upper()} IN EACH OF {count(len(values), 'task').upper()}")
        end = float(values.max()) * 1.04
        self.reset(theme, (-end * 0.02, end), (0.5 - rows, 0.5))
        left, bottom = self.canvas.getAxis("left"), self.canvas.getAxis("bottom")
        # Ticks are painted as plain text, so evidence may stand in them.
        left.setTicks([[(-at, one_line(name, 24)) for at, name in enumerate(self._names)], []])
        left.setWidth(156)
        spacing = float(bottom.tickSpacing(0, end, 300)[0][0])
        ticks = np.arange(0, end * 0.97, spacing).tolist()
        bottom.setTicks([[(at, number_text(at, measure).removesuffix(".0")) for at in ticks], []])
        bottom.setHeight(22)
        drawn = values[:: len(values) // _MOST_DRAWN + 1]
        ys = np.tile(-np.arange(rows), len(drawn))
        if rows == 2:
            pen = pg.mkPen(faint(theme.lane, 110 if len(drawn) < 100 else 30))
            self.canvas.addItem(pg.PlotCurveItem(drawn.ravel(), ys, connect="pairs", pen=pen, antialias=True))
        self.canvas.addItem(pg.ScatterPlotItem(drawn.ravel(), ys, size=7, brush=faint(theme.muted, 170), pen=None))
        for at, (mean, low, high) in enumerate(contrast.means):
            y = -at + (-_MEAN if at else _MEAN)
            if low is not None:
                self.canvas.addItem(pg.PlotCurveItem([low, high], [y, y], pen=pg.mkPen(theme.text, width=2)))
            self.canvas.addItem(pg.ScatterPlotItem([mean], [y], size=9, symbol="d", brush=theme.text, pen=None))
        ring = pg.mkPen(theme.accent, width=2)
        self._mark = pg.PlotDataItem(pen=ring, symbol="o", symbolSize=12, symbolPen=ring, symbolBrush=None)
        self.canvas.addItem(self._mark)
        self.mark(self._marked)

    def mark(self, matchup: Matchup | None) -> None:
        self._marked = matchup
        values = self._contrast.values.get(matchup, []) if self._contrast and matchup else []
        self._mark.setData(values, [-at for at in range(len(values))])

    def _pick(self, x: float, y: float) -> None:
        if self._contrast:
            side, values = min(max(round(-y), 0), len(self._names) - 1), self._contrast.values
            nearest = min(values, key=lambda matchup: abs(values[matchup][side] - x))
            if abs(values[nearest][side] - x) <= _REACH_PIXELS * self.canvas.getViewBox().viewPixelSize()[0]:
                self.task_clicked.emit(nearest)


class BehaviourPage(QWidget):
    contrast_chosen = Signal(object)

    def __init__(self, state: State) -> None:
        super().__init__()
        self.model, self.plot = BehaviourModel(state), PairedPlot(state)
        self.view = table_view(self.model, "Behaviour by group")
        self.view.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.view.setMinimumHeight(90)
        self._panes = stacked((self.view, 0), (holding(column(self.plot, margins=(20, 4, 20, 2))), 1))
        self.setLayout(column(self._panes))
        self.setFocusProxy(self.view)
        self._key = ""
        self.view.selectionModel().currentRowChanged.connect(self._chosen)
        self.plot.task_clicked.connect(lambda matchup: state.select_runs(matchup.runs))

    def show_behaviour(self, behaviour: Behaviour) -> None:
        self.model.show(behaviour)
        size_columns(self.view, (164, None, None, 164, 108) if len(behaviour.sides) == 2 else (164, None))
        self._fit()
        keys = [one.measure.key for one in behaviour.contrasts]
        if keys:
            telling = next((at for at, one in enumerate(behaviour.contrasts) if one.is_significant), 0)
            self.view.selectRow(keys.index(self._key) if self._key in keys else telling)
        else:
            self.plot.show_contrast(None, [])
            self.contrast_chosen.emit(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """The table gets its rows, and the plot the rest."""
        wanted = self.model.height * _ROW_HEIGHT + self.view.horizontalHeader().sizeHint().height() + 4
        self._panes.setSizes([wanted, max(self.height() - wanted, 1)])

    def _chosen(self, index: Index) -> None:
        if index.isValid():
            contrast = self.model.behaviour.contrasts[index.row()]
            self._key = contrast.measure.key
            self.plot.show_contrast(contrast, side_names(self.model.behaviour))
            self.contrast_chosen.emit(contrast)
