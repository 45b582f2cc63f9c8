"""The whole scene in a corner, with the view framed. It is there only while part of several runs is out of view."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from viewer.gui.canvas.camera import Camera
from viewer.gui.canvas.far import paint_far
from viewer.gui.canvas.item import GraphItem

_PADDING = 8


class Minimap(QWidget):
    def __init__(self, camera: Camera, item: GraphItem, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._camera, self._item = camera, item
        self._picture: QPixmap | None = None
        self.setFixedSize(146, 64)
        self.setAccessibleName("Minimap")
        self.setToolTip("Click or drag to move the view")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        camera.sigRangeChanged.connect(self._view_moved)

    def _view_moved(self) -> None:
        scene = self._item.index.scene
        is_needed = not self._camera.viewRect().adjusted(-2, -2, 2, 2).contains(QRectF(0, 0, scene.width, scene.height))
        self.setVisible(is_needed and self._item.index.run_count > 1)
        self.move(self._canvas.width() - self.width() - 14, self._canvas.height() - self.height() - 4)
        self.update()

    def redraw(self) -> None:
        self._picture = None
        self._view_moved()

    def _to_map(self) -> QTransform:
        scene = self._item.index.scene
        scales = (
            (self.width() - 2 * _PADDING) / max(scene.width, 1),
            (self.height() - 2 * _PADDING) / max(scene.height, 1),
        )
        return QTransform(scales[0], 0, 0, scales[1], _PADDING, _PADDING)

    def _draw_picture(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        scene = self._item.index.scene
        with QPainter(picture) as painter:
            paint_far(painter, self._to_map(), self._item.index, (0, 0, scene.width, scene.height), self._item.look)
        return picture

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            self._picture = self._draw_picture()
        theme, frame = self._item.look.theme, QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.border))
            painter.setBrush(QColor(theme.surface))
            painter.drawRoundedRect(frame, 5, 5)
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(QPen(QColor(theme.accent), 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            view = self._to_map().mapRect(self._camera.viewRect()).adjusted(-1, -1, 1, 1)
            painter.drawRect(view.intersected(frame.adjusted(3, 3, -3, -3)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._camera.centre_on(self._to_map().inverted()[0].map(QPointF(event.position())))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
