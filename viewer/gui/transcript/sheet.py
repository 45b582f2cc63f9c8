"""A read-only text that is as tall as its content, written piece by piece and never from markup.

Its links are the window's own and call Python functions. It loads nothing that evidence could name.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt, QUrl, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QTextBrowser, QTextEdit, QWidget

from viewer.gui.kit.theme import Theme, font

_PADDING = 8
_MOST_HIGHLIGHTS = 200
_SCROLL_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End)


def style(colour: str, face: QFont | None = None, tip: str = "") -> QTextCharFormat:
    made = QTextCharFormat()
    made.setFont(face or font())
    made.setForeground(QColor(colour))
    made.setToolTip(tip)
    return made


class Sheet(QTextBrowser):
    clicked = Signal()
    # Keyboard focus moved to this height, which may be out of sight.
    focused_at = Signal(int)

    def __init__(self, theme: Theme, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.theme = theme
        self.links: list[tuple[str, Callable[[], object]]] = []
        self._boxes: list[tuple[QTextBlock, QTextBlock, str]] = []
        self._split_lines: list[QTextBlock] = []
        self._pen = QTextCursor(self.document())
        self._is_blank = True
        self._width = 0
        self.setOpenLinks(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.setTabStopDistance(32)
        self.viewport().setAutoFillBackground(False)
        self.document().setDocumentMargin(0)
        self.anchorClicked.connect(self._follow)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        # Given nothing at all, Qt would look for a file of that name.
        return QImage(1, 1, QImage.Format.Format_Mono)

    def _follow(self, link: QUrl) -> None:
        self.links[int(link.path())][1]()

    # Writing

    def begin(self) -> None:
        self.clear()
        self.links, self._boxes, self._split_lines, self._is_blank, self._width = [], [], [], True, 0
        self._pen = QTextCursor(self.document())
        self._pen.beginEditBlock()

    def end(self) -> None:
        self._pen.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def line(self, above: int = 0, is_boxed: bool = False, fill: str = "", indent: int = 0) -> None:
        shape = QTextBlockFormat()
        shape.setTopMargin(above)
        shape.setLeftMargin(_PADDING * is_boxed + indent)
        shape.setRightMargin(_PADDING * is_boxed)
        if fill:
            shape.setBackground(QColor(fill))
        if self._is_blank:
            self._pen.setBlockFormat(shape)
        else:
            self._pen.insertBlock(shape, style(self.theme.text, font(12, monospace=is_boxed)))
        self._is_blank = False

    def write(self, text: str, look: QTextCharFormat) -> None:
        self._pen.insertText(text, look)

    def to_the_right(self) -> None:
        """What follows on this line goes against the right edge."""
        self._split_lines.append(self._pen.block())
        self.write("\t", style(self.theme.muted, font(12)))

    def link(self, text: str, action: Callable[[], object], face: QFont | None = None) -> None:
        look = style(self.theme.accent, face or font(12))
        look.setAnchor(True)
        look.setAnchorHref(f"do:{len(self.links)}")
        self.links.append((text, action))
        self.write(text.replace(" ", "\N{NO-BREAK SPACE}"), look)

    def image(self, picture: QImage) -> None:
        name = f"picture:{picture.cacheKey()}"
        self.document().addResource(QTextDocument.ResourceType.ImageResource.value, QUrl(name), picture)
        shape = QTextImageFormat()
        shape.setName(name)
        self._pen.insertImage(shape)

    def here(self) -> QTextBlock:
        return self._pen.block()

    def box(self, first: QTextBlock, fill: str) -> None:
        """Puts a background behind the lines from `first` to the last one written."""
        self._boxes.append((first, self._pen.block(), fill))

    def highlight(self, text: str) -> int | None:
        """Marks the text wherever it stands, and returns the height of the first place."""
        marks: list[QTextEdit.ExtraSelection] = []
        found = self.document().find(text)
        while not found.isNull() and len(marks) < _MOST_HIGHLIGHTS:
            mark: Any = QTextEdit.ExtraSelection()
            look = QTextCharFormat()
            look.setBackground(QColor(self.theme.accent))
            look.setForeground(QColor(self.theme.background))
            mark.cursor, mark.format = found, look
            marks.append(mark)
            found = self.document().find(text, found)
        self.setExtraSelections(marks)
        return self.cursorRect(self.document().find(text)).top() if marks else None

    # Showing

    def fit(self, width: int) -> int:
        if width != self._width:
            self._width = width
            for block in self._split_lines:
                shape = block.blockFormat()
                shape.setTabPositions([QTextOption.Tab(width - 2, QTextOption.TabType.RightTab)])
                QTextCursor(block).setBlockFormat(shape)
            self.setLineWrapColumnOrWidth(width)
            self.document().setTextWidth(width)
            ends_in_box = bool(self._boxes) and self._boxes[-1][1] == self.document().lastBlock()
            self.setFixedSize(width, int(self.document().size().height()) + (7 if ends_in_box else 1))
        return self.height()

    def paintEvent(self, event: QPaintEvent) -> None:
        layout = self.document().documentLayout()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for first, last, fill in self._boxes:
                top, bottom = layout.blockBoundingRect(first).top(), layout.blockBoundingRect(last).bottom()
                painter.setBrush(QColor(fill))
                painter.drawRoundedRect(QRectF(QPointF(0, top - 5), QPointF(self.width(), bottom + 5)), 5, 5)
        super().paintEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _SCROLL_KEYS:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_plain = not self.anchorAt(event.position().toPoint()) and not self.textCursor().hasSelection()
        super().mouseReleaseEvent(event)
        if is_plain and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()

    def focusNextPrevChild(self, forward: bool) -> bool:
        moved = super().focusNextPrevChild(forward)
        if self.hasFocus():
            self.focused_at.emit(self.cursorRect().top())
        return moved
