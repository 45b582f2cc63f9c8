"""The canvas widget: turns the mouse and keys into selections."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from viewer.graph.scene import Mark, Scene, Shape
from viewer.gui.canvas.camera import Camera
from viewer.gui.canvas.index import SceneIndex
from viewer.gui.canvas.item import GraphItem
from viewer.gui.canvas.look import Look
from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State
from viewer.present.describe import node_summary
from viewer.present.selection import Selection
from viewer.text import one_line

_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


def _about(mark: Mark) -> list[str]:
    if mark.node.shape is Shape.EXPECTED:
        return list(mark.notes)
    title, *rest = node_summary(mark.node, mark.flags)
    if mark.did and mark.node.call:
        rest.insert(0, one_line(mark.did.target, 240))
    if mark.did and mark.did.inner:
        rest.append(f"Its sub-agent made {mark.did.detail}. A double click unfolds or folds them.")
    return [f"{title}: {mark.text}" if mark.did else title, *mark.notes, *rest]


class Canvas(pg.GraphicsView):  # type: ignore[misc]
    activated = Signal(object)
    menu_requested = Signal(QPoint)

    def __init__(self, state: State) -> None:
        super().__init__(background=state.theme.background)
        self._state = state
        self.camera = Camera()
        self.setCentralItem(self.camera)
        self.item = GraphItem(SceneIndex(Scene()), Look(state.theme, verdicts=state.verdicts))
        self.camera.addItem(self.item, ignoreBounds=True)
        self.setAccessibleName("Graph")
        self.setAccessibleDescription("Arrow keys move between nodes, Enter unfolds, V verifies.")
        self.setAcceptDrops(False)
        self.camera.clicked.connect(self._clicked)
        self.camera.double_clicked.connect(self._double_clicked)
        self.camera.boxed.connect(self._boxed)

    @property
    def index(self) -> SceneIndex:
        return self.item.index

    def screen_point(self, mark: Mark) -> QPoint:
        stretch = self.camera.stretch
        point: QPoint = self.mapFromScene(self.camera.mapViewToScene(QPointF(mark.centre(stretch) / stretch, mark.y)))
        return point

    def _mark_at(self, point: QPointF) -> Mark | None:
        return self.index.mark_at(point.x(), point.y(), self.camera.viewPixelSize())

    def _mark_under(self, position: QPoint) -> Mark | None:
        return self._mark_at(self.camera.mapSceneToView(self.mapToScene(position)))

    def _clicked(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        mark = self._mark_at(point)
        if mark and mark.node.shape is Shape.EXPECTED:
            return
        nodes = list(self._state.selection.nodes) if modifiers & _ADDING else []
        if mark and mark.node in nodes:
            nodes.remove(mark.node)
        elif mark:
            nodes.append(mark.node)
        self._state.select(Selection.of_nodes(nodes))

    def _double_clicked(self, point: QPointF) -> None:
        if (mark := self._mark_at(point)) and mark.node.shape is not Shape.EXPECTED:
            self.activated.emit(mark)

    def _boxed(self, box: QRectF, modifiers: Qt.KeyboardModifier) -> None:
        kept = self._state.selection.nodes if modifiers & Qt.KeyboardModifier.ControlModifier else ()
        inside = self.index.centred_in((box.left(), box.top(), box.right(), box.bottom()))
        self._state.select(Selection.of_nodes(list(dict.fromkeys((*kept, *(mark.node for mark in inside))))))

    def _hover(self, mark: Mark | None) -> None:
        if mark is not self.item.look.hovered:
            self.item.look.hovered = mark
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if mark else Qt.CursorShape.ArrowCursor)
            self.item.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if not event.buttons():
            self._hover(self._mark_under(event.position().toPoint()))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return bool(super().viewportEvent(event))
        mark = self._mark_under(event.pos())
        QToolTip.showText(event.globalPos(), tooltip("\n".join(_about(mark))) if mark else "", self)
        return True

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        mark = self._mark_under(event.pos()) if event.reason() == QContextMenuEvent.Reason.Mouse else None
        if mark and mark.node.shape is not Shape.EXPECTED and mark.node not in self._state.selection.nodes:
            self._state.select(Selection.of_nodes([mark.node]))
        self.menu_requested.emit(event.globalPos())

    def current_mark(self) -> Mark | None:
        selection = self._state.selection
        if selection.nodes:
            return self.index.mark_of(selection.nodes[-1])
        return (
            self.index.mark_for(selection.runs[0], selection.step, selection.call) if len(selection.runs) == 1 else None
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current, key = self.current_mark(), Qt.Key(event.key())
        if key in _ARROWS and self.index.scene.marks:
            mark = self._next(current, *_ARROWS[key]) if current else self.index.scene.marks[0]
            kept = self._state.selection.nodes if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else ()
            if mark:
                self._state.select(Selection.of_nodes([*(node for node in kept if node != mark.node), mark.node]))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and current:
            self.activated.emit(current)
        elif key == Qt.Key.Key_Escape:
            self._state.select(Selection())
        else:
            event.ignore()

    def _next(self, mark: Mark, dx: int, dy: int) -> Mark | None:
        """Left and right follow the lanes; up and down go to the nearest mark."""
        if dy or mark.node.shape is Shape.ENVIRONMENT:
            return self.index.neighbour(mark, dx, dy)
        tree, branch = mark.node.tree, mark.node.branch
        onward = [other for other in self.index.marks_of[branch][::dx] if (other.x - mark.x) * dx > 0]
        if mark.node.shape is Shape.OUTCOME:
            onward = [other for other in onward if other.node.shape is not Shape.OUTCOME]
        beside = next(iter(tree.children(branch)), None) if dx > 0 else tree.parent(branch)
        return next(iter(onward or (self.index.marks_of.get(beside, [])[::dx] if beside else [])), None)
