"""A painter as a surface for a close view: few enough marks for antialiased shapes."""

from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen

from viewer.graph.scene import Face, Mark
from viewer.gui.canvas.look import face_font
from viewer.present.drawing.surface import Dash, Point

_STYLES = {Dash.SOLID: Qt.PenStyle.SolidLine, Dash.DOTTED: Qt.PenStyle.DotLine, Dash.DASHED: Qt.PenStyle.DashLine}
# Narrower than this, rounded corners do not show.
_NARROWEST_ROUNDED = 7


@lru_cache(maxsize=512)
def _pen(colour: str, width: float, dash: Dash = Dash.SOLID) -> QPen:
    """Shared, so it is never changed."""
    if not colour:
        return QPen(Qt.PenStyle.NoPen)
    return QPen(QColor(colour), width, _STYLES[dash], Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin)


@lru_cache(maxsize=256)
def _brush(colour: str) -> QBrush:
    return QBrush(QColor(colour)) if colour else QBrush()


class PainterSurface:
    def __init__(self, painter: QPainter, has_text: bool = True) -> None:
        self._painter, self._has_text = painter, has_text
        self._opacity, self._zoom = 1.0, painter.transform().m11()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def begin(self, opacity: float = 1.0, mark: Mark | None = None) -> None:
        if opacity != self._opacity:
            self._opacity = opacity
            self._painter.setOpacity(opacity)

    def box(
        self, x: float, y: float, width: float, height: float, radius: float, fill: str, edge: str = "", line: float = 1
    ) -> None:
        rect = QRectF(x - width / 2, y - height / 2, width, height)
        if not edge and (not radius or (radius <= 2 and (width < _NARROWEST_ROUNDED or self._zoom < 0.8))):
            self._painter.fillRect(rect, _brush(fill))
            return
        self._painter.setPen(_pen(edge, line))
        self._painter.setBrush(_brush(fill))
        self._painter.drawRoundedRect(rect, radius, radius)

    def polygon(self, corners: Sequence[Point], fill: str, edge: str = "", line: float = 1) -> None:
        self._painter.setPen(_pen(edge, line))
        self._painter.setBrush(_brush(fill))
        self._painter.drawPolygon([QPointF(*corner) for corner in corners])

    def stroke(self, points: Sequence[Point], colour: str, line: float, dash: Dash = Dash.SOLID) -> None:
        path = QPainterPath(QPointF(*points[0]))
        if len(points) >= 4:
            path.cubicTo(*points[1], *points[2], *points[3])
        if len(points) != 4:
            path.lineTo(*points[-1])
        self._painter.strokePath(path, _pen(colour, line, dash))

    def text(self, x: float, baseline: float, text: str, face: Face, colour: str) -> None:
        if self._has_text:
            self._painter.setFont(face_font(face))
            self._painter.setPen(_pen(colour, 1))
            self._painter.drawText(QPointF(x, baseline), text)
