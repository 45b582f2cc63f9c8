"""A strip of marks for each agent. Where calls outnumber the pixels, a mark stands for the one that did most."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from viewer.effects.activity import Role
from viewer.effects.effect import Status
from viewer.gui.kit.marks import paint_mark
from viewer.gui.kit.theme import Theme, font
from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.activity import ROLE_NAMES, call_text, effect_text
from viewer.present.call_table import CallRow, Strip
from viewer.text import one_line

ROW_HEIGHT = 23
_MARK_HEIGHT = 17
# Room around a mark for its outline.
_BLEED = 2
_WIDEST, _CLEAR, _NARROWEST = 18.0, 6.0, 3.0
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_MOVES = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


def call_words(row: CallRow) -> str:
    call = row.call
    title = f"Step {call.address}: {ROLE_NAMES[row.role]}, {call.status}"
    return "\n".join((title, *map(effect_text, call.effects[:8]), call_text(call)))


def _stamp(width: int, theme: Theme, ratio: float, role: int, status: Status) -> QPixmap:
    picture = QPixmap(QSize(width + 2 * _BLEED, _MARK_HEIGHT + 2 * _BLEED) * ratio)
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        paint_mark(painter, QRectF(_BLEED, _BLEED, width, _MARK_HEIGHT), Role(role), status, theme)
    return picture


class Strips(QAbstractScrollArea):
    picked = Signal(object)
    activated = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.strips: list[Strip] = []
        self._names: Mapping[Run, str] = {}
        self._longest, self._widest_name = 1, 0
        # The strip that holds the selected call, and the call's place in it.
        self._current: tuple[int, int] | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Each agent's calls")

    def show_strips(self, strips: list[Strip], names: Mapping[Run, str]) -> None:
        self.strips, self._names, self._current = strips, names, None
        self._longest = max((len(strip.rows) for strip in strips), default=1)
        longest = max((f"{strip.address} {self._name(strip)}" for strip in strips), key=len, default="")
        self._widest_name = QFontMetrics(font(12, bold=True)).horizontalAdvance(longest[:100])
        self.verticalScrollBar().setValue(0)
        self._set_range()

    def mirror(self, row: CallRow | None) -> None:
        self._current = None
        under = row.call.address.rpartition(".")[0] if row else ""
        for number, strip in enumerate(self.strips):
            is_its = row and strip.run is row.run and strip.address == under
            if row and is_its and (at := strip.index_of(row.call.address)) is not None:
                self._current, bar = (number, at), self.verticalScrollBar()
                bar.setValue(min(max(bar.value(), number - bar.pageStep() + 1), number))
        self.setAccessibleDescription(call_words(row) if row else "")
        self.viewport().update()

    def _set_range(self) -> None:
        fitting = max(self.height() // ROW_HEIGHT, 1)
        self.verticalScrollBar().setRange(0, max(len(self.strips) - fitting, 0))
        self.verticalScrollBar().setPageStep(fitting)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_range()

    @property
    def _margin(self) -> int:
        return min(self._widest_name + 24, self.width() // 4, 260)

    def _pitch(self, strip: Strip) -> float:
        """The same for all strips, unless one is so long that the others would be lost."""
        room = max(self.viewport().width() - self._margin - 4, 1)
        return max(min(room / self._longest, _WIDEST), min(room / len(strip.rows), _CLEAR))

    def room_of(self, number: int, at: int) -> QRectF:
        pitch = self._pitch(self.strips[number])
        top = (number - self.verticalScrollBar().value()) * ROW_HEIGHT + (ROW_HEIGHT - _MARK_HEIGHT) / 2
        width = int(pitch) - (2 if pitch > 10 else 1)
        return QRectF(int(self._margin + at * pitch), top, max(width, _NARROWEST - 1), _MARK_HEIGHT)

    def _name(self, strip: Strip) -> str:
        if len(self._names) == 1:
            return strip.name
        return strip.name if strip.address else self._names[strip.run]

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, first = self._state.theme, self.verticalScrollBar().value()
        with QPainter(self.viewport()) as painter:
            for number in range(first, min(first + self.height() // ROW_HEIGHT + 1, len(self.strips))):
                self._paint_name(painter, number)
                self._paint_marks(painter, number)
            if self._current:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.accent), 2 if self.hasFocus() else 1.5))
                painter.drawRoundedRect(self.room_of(*self._current).adjusted(-2, -2, 2, 2), 3, 3)

    def _paint_name(self, painter: QPainter, number: int) -> None:
        strip, theme = self.strips[number], self._state.theme
        box = QRectF(8, self.room_of(number, 0).y(), self._margin - 14, _MARK_HEIGHT)
        painter.setFont(font(12))
        if strip.address:
            painter.setPen(QColor(theme.muted))
            painter.drawText(box, _MIDDLE, strip.address)
            box.setLeft(box.x() + painter.fontMetrics().horizontalAdvance(strip.address) + 7)
        painter.setFont(font(12, bold=bool(self._current and self._current[0] == number)))
        painter.setPen(QColor(theme.text))
        cut = Qt.TextElideMode.ElideRight if strip.address else Qt.TextElideMode.ElideMiddle
        name = painter.fontMetrics().elidedText(one_line(self._name(strip), 200), cut, int(box.width()))
        painter.drawText(box, _MIDDLE, name)

    def _paint_marks(self, painter: QPainter, number: int) -> None:
        strip, theme = self.strips[number], self._state.theme
        pitch, room = self._pitch(strip), self.room_of(number, 0)
        left, top = int(room.x()), int(room.y()) - _BLEED
        # A strip has hundreds of marks of a few kinds, and stamping one is many times as fast as drawing it.
        stamp = cache(partial(_stamp, int(room.width()), theme, self.devicePixelRatioF()))
        if pitch >= _NARROWEST:
            for at, row in enumerate(strip.rows):
                painter.drawPixmap(int(left + at * pitch) - _BLEED, top, stamp(row.role, row.call.status))
            return
        starts = np.arange(0, len(strip.rows), _NARROWEST / pitch).astype(int).clip(max=len(strip.rows) - 1)
        roles, failed = (np.frombuffer(each, np.uint8) for each in (strip.roles, strip.failures))
        # What failed did nothing, so it is shown apart, below the marks.
        roles, failed = np.maximum.reduceat(roles * (1 - failed), starts), np.maximum.reduceat(failed, starts)
        for at, (role, has_failure) in enumerate(zip(roles.tolist(), failed.tolist(), strict=True)):
            x = int(left + at * _NARROWEST)
            painter.drawPixmap(x - _BLEED, top, stamp(role, Status.DONE))
            if has_failure:
                painter.fillRect(QRectF(x, room.bottom() + 1, room.width(), 2), QColor(theme.bad))

    def _under(self, point: QPoint) -> tuple[Strip, CallRow | None] | None:
        number = point.y() // ROW_HEIGHT + self.verticalScrollBar().value()
        if not 0 <= number < len(self.strips):
            return None
        strip = self.strips[number]
        pitch, along = self._pitch(strip), point.x() - self._margin
        if pitch >= _NARROWEST:
            at = int(along // pitch)
            return strip, strip.rows[at] if 0 <= at < len(strip.rows) else None
        start, end = (int((along // _NARROWEST + by) * _NARROWEST / pitch) for by in (0, 1))
        is_below = point.y() % ROW_HEIGHT >= (ROW_HEIGHT + _MARK_HEIGHT) // 2
        rows = strip.rows[start:end] if along >= 0 else []
        return strip, max(rows, key=lambda row: (row.call.status.is_failure == is_below, row.role), default=None)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            strip, row = self._under(event.pos()) or (None, None)
            words = call_words(row) if row else f"{strip.name}\n{strip.run.label}" if strip else ""
            QToolTip.showText(event.globalPos(), tooltip(words) if words else "", self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        strip, row = self._under(point) or (None, None)
        if strip and (row or point.x() < self._margin):
            self.picked.emit(row or strip.rows[0])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (found := self._under(event.position().toPoint())) and found[1]:
            self.activated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _MOVES and self.strips:
            (number, at), (down, along) = self._current or (0, 0), _MOVES[key] if self._current else (0, 0)
            rows = self.strips[min(max(number + down, 0), len(self.strips) - 1)].rows
            self.picked.emit(rows[min(max(at + along, 0), len(rows) - 1)])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._current:
            self.activated.emit()
        else:
            super().keyPressEvent(event)
