"""What the graph's signs mean, under it."""

from math import ceil

from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.gui.canvas.close import PainterSurface
from viewer.gui.canvas.item import GraphItem
from viewer.present.drawing.key import Entry, draw_key, entries_of, key_height


class Legend(QWidget):
    def __init__(self, item: GraphItem) -> None:
        super().__init__()
        self._item = item
        self.entries: list[Entry] = []
        self.setAccessibleName("Legend")

    def refresh(self) -> None:
        self.entries = entries_of(self._item.index.contents, self._item.look)
        self.setAccessibleDescription(", ".join(entry.words for entry in self.entries))
        self._fit()
        self.update()

    def _fit(self) -> None:
        self.setFixedHeight(ceil(key_height(self.entries, max(self.width(), 400), self._item.measure)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_key(PainterSurface(painter), self.entries, max(self.width(), 400), self._item.look, self._item.measure)
