"""The timeline's axes."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from viewer.gui.kit.theme import font
from viewer.present.timeline import Axis
from viewer.present.times import duration_text

MARGIN = 170
_DAY = 86_400
_PIXELS_A_TICK = {Axis.STEP: 44, Axis.ELAPSED: 80, Axis.CLOCK: 110}
_STEPS = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
_SECONDS = [
    *(digit * 10.0**power for power in range(-3, 1) for digit in (1, 2, 5)),
    *(10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200),
    *(_DAY * days for days in _STEPS),
]


def amount_text(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"


def seconds_text(seconds: float) -> str:
    return f"{seconds * 1000:g} ms" if 0 < seconds < 1 else f"{round(seconds, 3):,.10g} s"


def _clock_text(seconds: float, spacing: float) -> str:
    try:
        moment = datetime.fromtimestamp(round(seconds, 3), UTC)
    except (ValueError, OverflowError, OSError):
        return ""
    if spacing < 1:
        return f"{moment:%H:%M:%S.%f}"[:-3]
    return (
        f"{moment:%H:%M:%S}" if spacing < 3600 else f"{moment:%b %d %H:%M}" if spacing < _DAY else f"{moment:%Y-%m-%d}"
    )


class TimeAxis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("top")
        self.axis = Axis.STEP
        self.setTickFont(font(11))

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        least = (high - low) * _PIXELS_A_TICK[self.axis] / max(pixels, 1)
        choices = _STEPS if self.axis is Axis.STEP else _SECONDS
        spacing = next((choice for choice in choices if choice >= least), least)
        first = max(math.ceil(low / spacing), self.axis is Axis.STEP)
        return [(spacing, [at * spacing for at in range(first, math.floor(high / spacing) + 1)])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.axis is Axis.CLOCK:
            return [_clock_text(value, spacing) for value in values]
        if self.axis is Axis.STEP:
            return [f"{value:,.0f}" for value in values]
        # Rounded minutes would make neighbouring ticks read the same.
        return [duration_text(value).removesuffix(" 0 s") if spacing >= 60 else seconds_text(value) for value in values]


class MarginAxis(pg.AxisItem):  # type: ignore[misc]
    """The left margin of a plot: its title and scale, or whatever `draw` paints there."""

    def __init__(self, title: str = "", text_of: Callable[[float], str] = str) -> None:
        super().__init__("left", maxTickLength=-3)
        self._title, self._text_of = title, text_of
        self.draw: Callable[[QPainter, QRectF], None] | None = None
        self.setWidth(MARGIN)
        self.setTickFont(font(11))

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        least = high * 26 / max(pixels, 1)
        if self.draw or least <= 0:
            return []
        power = 10.0 ** math.floor(math.log10(least))
        spacing = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
        return [(spacing, [at * spacing for at in range(int(high / spacing) + 1)])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return list(map(self._text_of, values))

    def paint(self, painter: QPainter, *rest: Any) -> None:
        box = QRectF(0, 0, self.size().width(), self.size().height())
        painter.save()
        if self.draw:
            self.draw(painter, box)
        else:
            painter.setFont(font(12, bold=True))
            painter.setPen(self.textPen())
            painter.drawText(
                box.adjusted(8, 0, -70, 0), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap, self._title
            )
        painter.restore()
        super().paint(painter, *rest)
