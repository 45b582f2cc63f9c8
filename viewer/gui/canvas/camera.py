"""Pan and zoom, on a pyqtgraph ViewBox."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal

from viewer.graph.scene import LEGIBLE_ZOOM, Scene
from viewer.gui.canvas.item import CLOSE_ZOOM

# Across and down.
MARGINS = (20, 6)
# Past this, zooming in only moves steps apart.
_LARGEST_SIZE = 1.15
# From one step to the next, at the most.
_WIDEST_PITCH = 260
_WHEEL_BASE = 1.0015


class Camera(pg.ViewBox):  # type: ignore[misc]
    """Zooming in stretches the lanes. Far out, neither axis shrinks past what already shows everything."""

    clicked = Signal(QPointF, object)
    double_clicked = Signal(QPointF)
    boxed = Signal(QRectF, object)

    def __init__(self) -> None:
        super().__init__(invertY=True, enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self.zoom = 1.0
        self._size = (1.0, 1.0)
        self._root_y, self._largest_zoom = 0.0, 1.0
        # How the view was last set, for as long as the user has not moved it.
        self._framing: str | None = "legible"
        self.sigRangeChangedManually.connect(self._moved_by_user)
        self.sigResized.connect(self._reframe)

    def _moved_by_user(self) -> None:
        self._framing = None

    def set_scene(self, scene: Scene, keep_view: bool) -> None:
        self._size = max(scene.width, 1.0), max(scene.height, 1.0)
        self._root_y = scene.lanes[0].y if scene.lanes else 0.0
        self._largest_zoom = max(_WIDEST_PITCH / next((lane.pitch for lane in scene.lanes if lane.pitch), 100), 2)
        self._framing = self._framing if keep_view else "legible"
        self._reframe()

    def fit(self) -> None:
        self._framing = "whole"
        self._reframe()

    def _fitting_scales(self) -> tuple[float, float]:
        room = (max(self.width() - 2 * MARGINS[0], 50), max(self.height() - 2 * MARGINS[1], 50))
        return room[0] / self._size[0], room[1] / self._size[1]

    def _scales(self) -> tuple[float, float]:
        x, y = (max(self.zoom, min(fitting, CLOSE_ZOOM)) for fitting in self._fitting_scales())
        return x, min(y, _LARGEST_SIZE)

    @property
    def stretch(self) -> float:
        return max(self.zoom / _LARGEST_SIZE, 1.0)

    @property
    def is_moved(self) -> bool:
        return self._framing is None

    def _reframe(self) -> None:
        if self._framing is None:
            self._look_at(self.viewRect().center())
            return
        fitting = min(*self._fitting_scales(), 1.0)
        # On first sight of a tree, text stays legible even if that leaves part of it out of view.
        is_vast = fitting < CLOSE_ZOOM / 2
        self.zoom = fitting if self._framing == "whole" or is_vast else max(fitting, LEGIBLE_ZOOM)
        x, y = self._size[0] / 2, self._size[1] / 2
        if self.zoom > fitting:
            half_width, half_height = (
                (self.width() / 2 - MARGINS[0]) / self.zoom,
                (self.height() / 2 - MARGINS[1]) / self.zoom,
            )
            x = min(x, half_width)
            y = y if y <= half_height else min(max(self._root_y, half_height), self._size[1] - half_height)
        self._look_at(QPointF(x, y))

    def _look_at(self, centre: QPointF) -> None:
        scale_x, scale_y = self._scales()
        width, height = max(self.width(), 1) / scale_x, max(self.height(), 1) / scale_y
        self.setRange(QRectF(centre.x() - width / 2, centre.y() - height / 2, width, height), padding=0)

    def centre_on(self, point: QPointF) -> None:
        self._framing = None
        self._look_at(point)

    def reveal(self, point: QPointF) -> None:
        """Moves only if the point is out of view, or too small to read."""
        view = self.viewRect()
        if self.zoom < CLOSE_ZOOM:
            self.zoom = LEGIBLE_ZOOM
        elif view.adjusted(view.width() / 40, view.height() / 40, -view.width() / 40, -view.height() / 40).contains(
            point
        ):
            return
        self.centre_on(point)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        centre = self.viewRect().center()
        about = about or centre
        before = self._scales()
        self.zoom = min(max(self.zoom * factor, min(*self._fitting_scales(), LEGIBLE_ZOOM) * 0.8), self._largest_zoom)
        after = self._scales()
        offset = centre - about
        self.centre_on(about + QPointF(offset.x() * before[0] / after[0], offset.y() * before[1] / after[1]))

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        self.zoom_by(_WHEEL_BASE ** event.delta(), self.mapToView(event.pos()))
        event.accept()

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            point = self.mapToView(event.pos())
            if event.double():
                self.double_clicked.emit(point)
            else:
                self.clicked.emit(point, event.modifiers())

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            event.ignore()
        elif not event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not self.rbScaleBox.isVisible():
            super().mouseDragEvent(event, axis)
        elif event.isFinish():
            event.accept()
            self.rbScaleBox.hide()
            corners = self.mapToView(event.buttonDownPos()), self.mapToView(event.pos())
            self.boxed.emit(QRectF(*corners).normalized(), event.modifiers())
        else:
            event.accept()
            self.updateScaleBox(event.buttonDownPos(), event.pos())
