"""Scrolls through any number of rows of unknown height. Only the rows in sight exist.

The position is a row and the pixels of it that are above the top, so nothing outside the view is ever measured.
"""

from collections.abc import Callable
from itertools import groupby

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QFrame

from viewer.gui.kit.theme import Theme
from viewer.gui.transcript.row import EventRow

_LINE = 40
_UNITS_A_ROW = 100
_MARGIN, _PADDING, _BETWEEN_CARDS, _BETWEEN_ROWS, _INDENT = 12, 12, 10, 8, 18
_DEEPEST = 6


class Scroller(QAbstractScrollArea):
    # By the user, and not by `go_to`.
    scrolled = Signal()

    def __init__(self, theme: Theme, make_row: Callable[[int], EventRow]) -> None:
        super().__init__()
        self.theme, self._make_row = theme, make_row
        self.marked_step: int | None = None
        self.rows: dict[int, EventRow] = {}
        self.top, self._hidden, self._count = 0, 0, 0
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Transcript")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().actionTriggered.connect(self._bar_used)
        self.verticalScrollBar().sliderReleased.connect(self.arrange)
        # A drag sends more positions than can be shown.
        self._dragged = QTimer(self, singleShot=True, interval=0)
        self._dragged.timeout.connect(self._follow_bar)

    def reset(self, count: int) -> None:
        """Forgets every row. Follow it with `go_to`."""
        self._count, self.top, self._hidden = count, 0, 0
        self._keep_only(range(0))

    def go_to(self, row: int, hidden: int = 0) -> None:
        self.top, self._hidden = max(0, min(row, self._count - 1)), hidden
        self.arrange()

    def scroll_by(self, pixels: int) -> None:
        self.go_to(self.top, self._hidden + pixels)
        self.scrolled.emit()

    def reveal(self, row: EventRow, height: int) -> None:
        y = row.y() + height
        if not 0 <= y < self.viewport().height() - _LINE:
            self.go_to(self.top, self._hidden + y - self.viewport().height() // 3)

    def _above(self, row: EventRow) -> int:
        return _BETWEEN_CARDS + _PADDING - 2 if row.place.heading else _BETWEEN_ROWS

    def _left(self, row: EventRow) -> int:
        return _MARGIN + _PADDING + _INDENT * min(row.place.depth, _DEEPEST)

    def height_of(self, at: int) -> int:
        if at not in self.rows:
            self.rows[at] = self._make_row(at)
        row = self.rows[at]
        width = max(self.viewport().width() - self._left(row) - _MARGIN - _PADDING, 120)
        below = (_PADDING - 2) * row.place.ends_step + _BETWEEN_CARDS * (at == self._count - 1)
        return self._above(row) + row.fit(width) + below

    def _settle(self) -> None:
        while self._hidden < 0 and self.top > 0:
            self.top -= 1
            self._hidden += self.height_of(self.top)
        self._hidden = max(self._hidden, 0)
        while self.top < self._count - 1 and self._hidden >= self.height_of(self.top):
            self._hidden -= self.height_of(self.top)
            self.top += 1

    def _fill(self) -> tuple[int, int]:
        """The row after the last in sight, and where it would begin."""
        at, y = self.top, -self._hidden
        while at < self._count and y < self.viewport().height():
            y += self.height_of(at)
            at += 1
        return at, y

    def arrange(self) -> None:
        self.viewport().update()
        if not self._count:
            self.verticalScrollBar().setRange(0, 0)
            return
        self._settle()
        end, bottom = self._fill()
        if bottom < self.viewport().height():
            self._hidden -= self.viewport().height() - bottom
            self._settle()
            end, bottom = self._fill()
        self._keep_only(range(self.top, end))
        y, in_order = -self._hidden, [self.rows[at] for at in range(self.top, end)]
        for at, row in enumerate(in_order, self.top):
            row.move(self._left(row), y + self._above(row))
            row.show()
            y += self.height_of(at)
        bar = self.verticalScrollBar()
        if in_order and not bar.isSliderDown():
            first = round((self.top + self._hidden / self.height_of(self.top)) * _UNITS_A_ROW)
            last = round((end - max(bottom - self.viewport().height(), 0) / self.height_of(end - 1)) * _UNITS_A_ROW)
            bar.setRange(0, self._count * _UNITS_A_ROW - (last - first))
            bar.setPageStep(max(last - first, 1))
            bar.setValue(first)

    def _keep_only(self, wanted: range) -> None:
        for at in [at for at in self.rows if at not in wanted]:
            row = self.rows.pop(at)
            if row.hasFocus():
                self.setFocus()
            row.hide()
            row.deleteLater()

    def _bar_used(self, action: int) -> None:
        kind, page = QAbstractSlider.SliderAction, self.viewport().height() - _LINE
        pixels = {
            kind.SliderSingleStepAdd: _LINE,
            kind.SliderSingleStepSub: -_LINE,
            kind.SliderPageStepAdd: page,
            kind.SliderPageStepSub: -page,
        }.get(kind(action))
        if pixels:
            self.scroll_by(pixels)
        else:
            self._dragged.start()

    def _follow_bar(self) -> None:
        bar = self.verticalScrollBar()
        if self._count:
            is_at_end = bar.sliderPosition() == bar.maximum()
            at, units = (self._count - 1, _UNITS_A_ROW) if is_at_end else divmod(bar.sliderPosition(), _UNITS_A_ROW)
            self.go_to(at, self.height_of(at) * units // _UNITS_A_ROW)
            self.scrolled.emit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """The bar follows the rows, and not the other way round."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scroll_by(-(event.pixelDelta().y() or event.angleDelta().y() * 2 // 3))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End) and self._count:
            last = self._count - 1
            self.go_to(*((0, 0) if event.key() == Qt.Key.Key_Home else (last, self.height_of(last))))
            self.scrolled.emit()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        rows = [self.rows[at] for at in sorted(self.rows)]
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for step, members in groupby(rows, lambda row: row.place.step):
                shown = list(members)
                top = shown[0].y() - _PADDING + 2 if shown[0].place.heading else -_LINE
                bottom = shown[-1].geometry().bottom() + (_PADDING - 2 if shown[-1].place.ends_step else _LINE)
                is_marked = step == self.marked_step
                painter.setPen(QPen(QColor(self.theme.accent if is_marked else self.theme.border), 1 + is_marked))
                width = self.viewport().width() - 2 * _MARGIN
                painter.drawRoundedRect(QRectF(_MARGIN + 0.5, top + 0.5, width, bottom - top), 8, 8)
            painter.setPen(QPen(QColor(self.theme.lane), 2))
            for row in rows:
                for level in range(min(row.place.depth, _DEEPEST)):
                    x = _MARGIN + _PADDING + 4 + _INDENT * level
                    painter.drawLine(x, row.y() - 3, x, row.geometry().bottom() + 4)
