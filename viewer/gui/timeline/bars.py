"""Paints an agent's row of the waterfall. Its kinds of time differ in lightness and pattern, not in hue."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QLabel

from viewer.gui.kit.theme import Theme
from viewer.present.timeline import Numbers
from viewer.present.waterfall import AgentBars, Spent

THINNEST_BAR = 4
_ALWAYS_APART = 24
_LEAST_FOR_A_NAME = (44, 13)
_PATTERNS = {Spent.WAITING: Qt.BrushStyle.BDiagPattern, Spent.MIXED: Qt.BrushStyle.Dense4Pattern}


def merged(left: Numbers, right: Numbers, width: float) -> list[tuple[int, int]]:
    """The stretches of pixels that any of the bars covers."""
    size = int(width) + 3
    depth = np.cumsum(
        np.bincount(left.astype(int), minlength=size) - np.bincount(right.astype(int) + 1, minlength=size)
    )
    edges = np.flatnonzero(np.diff(depth > 0, prepend=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def paint_bar(painter: QPainter, bar: QRectF, spent: Spent, theme: Theme) -> None:
    ink = QColor(theme.text if spent is Spent.TOOL else theme.lane)
    ink.setAlpha({Spent.MODEL: 110, Spent.TOOL: 200}.get(spent, 255))
    painter.fillRect(bar, QColor(theme.background))
    if spent is Spent.SUB_AGENT:
        painter.setPen(ink)
        painter.drawRect(bar.adjusted(0, 0, -1, -1))
    else:
        painter.fillRect(bar, QBrush(ink, _PATTERNS.get(spent, Qt.BrushStyle.SolidPattern)))


def swatch(spent: Spent, theme: Theme) -> QLabel:
    picture, label = QPixmap(18, 11), QLabel()
    with QPainter(picture) as painter:
        paint_bar(painter, QRectF(picture.rect()), spent, theme)
    label.setPixmap(picture)
    return label


def paint_bars(
    painter: QPainter,
    band: QRectF,
    bars: AgentBars,
    shown: tuple[NDArray[np.intp], Numbers, Numbers],
    theme: Theme,
    name_of: Callable[[int], str],
    current: int | None,
) -> None:
    """`shown` is which bars are in sight, and their left and right edges in pixels."""
    rows, left, right = shown

    def rect_of(at: int) -> QRectF:
        height = band.height() / bars.tracks[rows[at]]
        top, width = round(band.y() + bars.track[rows[at]] * height), round(right[at]) - round(left[at])
        return QRectF(band.x() + round(left[at]), top, max(width, 1), max(int(height) - 1, 1))

    # A sub-agent's calls may all lie within a few pixels of a long run.
    is_crowded = len(rows) > _ALWAYS_APART and len(rows) * THINNEST_BAR > (right.max() - left.min()) * 2
    for spent in Spent:
        own = np.flatnonzero(bars.spent[rows] == spent)
        if is_crowded:
            for start, end in merged(left[own], right[own], band.width()):
                # Lower, or the calls would hide all that lies between them.
                top = band.height() / 2 if spent is Spent.TOOL else 0
                paint_bar(
                    painter, QRectF(band.x() + start, band.y() + top, end - start, band.height() - top), spent, theme
                )
            continue
        for at in own.tolist():
            paint_bar(painter, rect := rect_of(at), spent, theme)
            if (
                rect.width() > _LEAST_FOR_A_NAME[0]
                and rect.height() >= _LEAST_FOR_A_NAME[1]
                and (name := name_of(rows[at]))
            ):
                painter.setPen(QColor(theme.background if spent is Spent.TOOL else theme.text))
                text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(rect.width()) - 6)
                flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
                painter.drawText(rect.adjusted(3, -1, 0, 0), flags, text)
    for at in np.flatnonzero(rows == current).tolist():
        painter.setPen(QPen(QColor(theme.accent), 2))
        painter.drawRect(rect_of(at).adjusted(-1, -1, 1, 1))
