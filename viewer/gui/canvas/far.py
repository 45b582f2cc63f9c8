"""Paints a far view in screen pixels. Lines that fall on the same pixels are drawn once."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from viewer.graph.scene import Face
from viewer.gui.canvas.index import Box, Floats, SceneIndex
from viewer.gui.canvas.look import Look
from viewer.gui.kit.theme import font

_EDGE = 2**14
_NARROWEST_TITLE = 40
_TITLE_HEIGHT = 14


def paint_far(painter: QPainter, to_screen: QTransform, index: SceneIndex, box: Box, look: Look) -> None:
    """The painter must be in screen coordinates."""
    scale, shift = np.array((to_screen.m11(), to_screen.m22())), np.array((to_screen.dx(), to_screen.dy()))
    theme = look.theme
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def pixels(points: Floats) -> NDArray[np.int64]:
        """Distinct rows of whole pixels; a row holds one point or two."""
        repeats = points.shape[1] // 2
        placed = np.clip(points * np.tile(scale, repeats) + np.tile(shift, repeats), -1, _EDGE - 2).astype(np.int64)
        keys = (placed + 1) @ (_EDGE ** np.arange(points.shape[1], dtype=np.int64))
        return np.asarray(placed[np.unique(keys, return_index=True)[1]])

    def lines(rows: NDArray[np.intp], colour: str, width: int) -> None:
        x, y = pixels(index.lane_lines(rows)).reshape(-1, 2).T.astype(np.float64)
        pen = QPen(QColor(colour), width)
        pen.setCosmetic(True)
        painter.strokePath(pg.arrayToQPath(x, y, connect="pairs", finiteCheck=False), pen)

    def dots(points: Floats, colour: str, size: int) -> None:
        if len(points):
            painter.setPen(QPen(QColor(colour), size, c=Qt.PenCapStyle.SquareCap))
            painter.drawPointsNp(*np.ascontiguousarray(pixels(points).T, dtype=np.float64))

    lines(index.lane_rows_in(box), theme.lane, 1)
    lit = [at for run in look.lit for at in index.lanes_through(run)]
    lines(np.array(lit, dtype=np.intp), theme.accent, 2)
    changes = index.change_points_in(box)
    if len(changes):
        x, y = pixels(changes).T.astype(np.float64)
        ticks = pg.arrayToQPath(
            np.repeat(x, 2), np.column_stack((y - 5, y + 5)).ravel(), connect="pairs", finiteCheck=False
        )
        painter.strokePath(ticks, QPen(QColor(theme.text), 3, c=Qt.PenCapStyle.FlatCap))
    x, y = index.outcome_points
    is_in_view = (x >= box[0]) & (y >= box[1]) & (x <= box[2]) & (y <= box[3])
    points = index.outcome_points.T
    # Failures go on top and are larger, and broken seals larger still, so that neither is lost among the rest.
    dots(points[is_in_view & ~index.has_failed], theme.lane, 3)
    dots(points[is_in_view & index.has_failed], theme.bad, 5)
    dots(points[is_in_view & index.is_broken], theme.text, 11)
    dots(points[is_in_view & index.is_broken], theme.bad, 7)
    selected = [(mark.x, mark.y) for node in list(look.selected)[:200] if (mark := index.mark_of(node))]
    dots(np.array(selected).reshape(-1, 2), theme.accent, 9)


def paint_titles(painter: QPainter, to_screen: QTransform, index: SceneIndex, box: Box, look: Look) -> None:
    """Each title gets the room up to the next one. With less than a word's room, none is drawn."""
    width = index.title_pitch[0] * to_screen.m11() - 8
    if width < _NARROWEST_TITLE or index.title_pitch[1] * to_screen.m22() < _TITLE_HEIGHT:
        return
    painter.setFont(font(11))
    painter.setPen(QColor(look.theme.text))
    metrics = painter.fontMetrics()
    for at in index.caption_rows_in(box).tolist():
        caption = index.scene.captions[at]
        if caption.face is Face.TITLE and box[0] - index.title_pitch[0] < caption.x < box[2]:
            text = metrics.elidedText(caption.text, Qt.TextElideMode.ElideMiddle, int(width))
            # The gap to the tree below has shrunk with the zoom, and the letters have not.
            painter.drawText(to_screen.map(QPointF(caption.x, caption.y)) - QPointF(0, metrics.descent()), text)
