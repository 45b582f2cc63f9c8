"""The one pyqtgraph item that draws the whole graph, culled to what is in view."""

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from viewer.gui.canvas.close import ClosePainter
from viewer.gui.canvas.far import paint_far
from viewer.gui.canvas.index import SceneIndex
from viewer.gui.canvas.look import Look

# Below this zoom the view is a far one, and may be stretched to fill the pane.
CLOSE_ZOOM = 0.3
_TEXT_ZOOM = 0.44
_MOST_CLOSE_MARKS = 1500


class GraphItem(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, index: SceneIndex, look: Look) -> None:
        super().__init__()
        self.index, self.look = index, look

    def show_scene(self, index: SceneIndex) -> None:
        self.prepareGeometryChange()
        self.index = index
        self.update()

    def boundingRect(self) -> QRectF:
        # The whole view, because a far view's dots and titles keep their size and can reach past the scene.
        return self.viewRect() or QRectF()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        view, to_screen, index = self.viewRect(), painter.transform(), self.index
        if view is None:
            return
        box = (view.left(), view.top(), view.right(), view.bottom())
        zoom = min(to_screen.m11(), to_screen.m22())
        if zoom >= CLOSE_ZOOM - 1e-6:
            rows, lanes = index.mark_rows_in(box), index.lane_rows_in(box)
            if len(rows) + len(lanes) <= _MOST_CLOSE_MARKS:
                scene = index.scene
                ClosePainter(painter, self.look, view, zoom >= _TEXT_ZOOM, scene.is_compact).paint(
                    [scene.lanes[at] for at in lanes],
                    [scene.marks[at] for at in rows],
                    [scene.captions[at] for at in index.caption_rows_in(box)],
                )
                return
        painter.resetTransform()
        paint_far(painter, to_screen, index, box, self.look, titles=True)
