"""A row that goes on in the next line where it has no room."""

from collections.abc import Sequence

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

_GAP = 14


class Flow(QWidget):
    def __init__(self, members: Sequence[QWidget], margin: int) -> None:
        super().__init__()
        self._members, self._margin = members, margin
        for member in members:
            member.setParent(self)
        self._line = max((member.sizeHint().height() for member in members), default=0)
        # Now, so that what is above it is not laid out twice.
        self.setFixedHeight(self._line + _GAP // 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        x, y, height = self._margin, 0, self._line
        for member in self._members:
            width = min(member.sizeHint().width(), self.width() - 2 * self._margin)
            if x + width > self.width() - self._margin:
                x, y = self._margin, y + height
            member.setGeometry(x, y, width, height)
            x += width + _GAP
        self.setFixedHeight(y + height + _GAP // 2)
