"""The one pyqtgraph item that draws the whole graph, culled to what is in view."""

from functools import lru_cache

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from viewer.graph.scene import LEGIBLE_ZOOM
from viewer.gui.canvas.close import PainterSurface
from viewer.gui.canvas.far import paint_far, paint_titles
from viewer.gui.canvas.index import SceneIndex
from viewer.gui.canvas.landmarks import paint_landmarks
from viewer.gui.canvas.look import Look, TextWidths
from viewer.present.drawing.picture import Letterings, Picture

# Below this zoom the view is a far one, and may be stretched to fill the pane.
CLOSE_ZOOM = 0.3
_MOST_CLOSE_MARKS = 1500


class GraphItem(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, index: SceneIndex, look: Look) -> None:
        super().__init__()
        self.index, self.look = index, look
        self.measure = lru_cache(maxsize=8192)(TextWidths())
        # The names that the last frame showed in place of labels.
        self.landmarks: list[str] = []
        self._letterings: Letterings = {}

    def show_scene(self, index: SceneIndex) -> None:
        self.prepareGeometryChange()
        self.index, self._letterings = index, {}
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
        is_legible, is_close = zoom >= LEGIBLE_ZOOM - 0.005, False
        if zoom >= CLOSE_ZOOM - 0.005:
            rows, lanes = index.mark_rows_in(box), index.lane_rows_in(box)
            is_close = is_legible or len(rows) + len(lanes) <= _MOST_CLOSE_MARKS
        if is_close:
            # Rounded, or noise in its last digit would decide which steps are named.
            scene, stretch = index.scene, round(to_screen.m11() / to_screen.m22(), 6)
            painter.scale(1 / stretch, 1)
            surface = PainterSurface(painter, is_legible)
            Picture(surface, self.look, self.measure, stretch, box[::2], is_legible, self._letterings).draw(
                scene,
                [scene.lanes[at] for at in lanes],
                [scene.marks[at] for at in rows],
                [scene.captions[at] for at in index.caption_rows_in(box)],
                index.links_in(box),
            )
        self.landmarks = []
        if not is_legible:
            painter.resetTransform()
            if not is_close:
                paint_far(painter, to_screen, index, box, self.look)
            paint_titles(painter, to_screen, index, box, self.look)
            # Among many small trees, names would hide the titles.
            if is_close or not index.has_titles:
                self.landmarks = paint_landmarks(painter, to_screen, index, box, self.look, self.measure)
