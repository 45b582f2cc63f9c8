"""Small building blocks. Qt guesses at rich text, so evidence reaches labels and tooltips only through here."""

import html
import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from viewer.graph.scene import BADGE_SIZE
from viewer.model.sections import Category
from viewer.text import count, one_line, visible

_LONG_WORD = re.compile(r"\S{20,}")
_PIECE = re.compile(r"[^./_\-,:]{1,16}[./_\-,:]*|.")
_BREAK_HERE = "\u200b"

# A layout's member: a widget, a layout, a gap in pixels, or None for stretch.
Member = QWidget | QLayout | int | None


def copy_text(text: str) -> None:
    QGuiApplication.clipboard().setText(text)


def tooltip(text: str) -> str:
    return f"<p style='white-space:pre-wrap'>{html.escape(visible(text))}</p>"


def menu_text(text: str, limit: int = 60) -> str:
    """For menus, buttons and tabs, where & would mark a shortcut."""
    return one_line(text, limit).replace("&", "&&")


class Label(QLabel):
    """Plain text that wraps even inside hashes and paths. Its context menu copies the whole value."""

    def __init__(
        self, text: str = "", role: str = "", tone: str = "", wrap: bool = True, whole: str | None = None
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setProperty("tone", tone)
        self.setWordWrap(wrap)
        if wrap:
            # Never wider than the pane, whatever the text.
            self.setMinimumWidth(1)
        self.plain = self._whole = ""
        self.show_text(text, whole)

    def show_text(self, text: str, whole: str | None = None) -> None:
        self.plain = visible(text)
        self._whole = self.plain if whole is None else visible(whole)
        breakable = _LONG_WORD.sub(lambda word: _BREAK_HERE.join(_PIECE.findall(word[0])), self.plain)
        self.setText(breakable if self.wordWrap() else self.plain)
        self.setToolTip("" if self._whole == self.plain else tooltip(self._whole[:2000]))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", lambda: copy_text(self._whole))
        menu.popup(event.globalPos())


def heading(text: str) -> Label:
    return Label(text.upper(), "heading", wrap=False)


def badge(category: Category) -> Label:
    label = Label(category.letter, "badge", category.value, wrap=False)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setFixedSize(BADGE_SIZE, BADGE_SIZE)
    label.setAccessibleName(f"{category} drift")
    label.setToolTip(f"{category} drift")
    return label


def button(text: str, pressed: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    made = QPushButton(menu_text(text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    if role == "link":
        made.setCursor(Qt.CursorShape.PointingHandCursor)
    if pressed:
        made.clicked.connect(lambda: pressed())
    return made


def fill(layout: QBoxLayout, *members: Member) -> None:
    for member in members:
        if member is None:
            layout.addStretch(1)
        elif isinstance(member, int):
            layout.addSpacing(member)
        elif isinstance(member, QLayout):
            layout.addLayout(member)
        else:
            layout.addWidget(member)


def row(*members: Member, spacing: int = 8, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    fill(layout, *members)
    return layout


def column(*members: Member, spacing: int = 6, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QVBoxLayout:
    layout = QVBoxLayout()
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    fill(layout, *members)
    return layout


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def card(*members: Member, tone: str = "") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    frame.setProperty("tone", tone)
    frame.setLayout(column(*members, spacing=4, margins=(12, 9, 12, 10)))
    return frame


class Disclosure(QWidget):
    """A link that unfolds content, which is built only when it is first shown.

    `opened` holds the titles that are open, so that a rebuilt pane comes back as the user left it.
    """

    def __init__(self, title: str, build: Callable[[], QWidget], opened: set[str]) -> None:
        super().__init__()
        self._title, self._build, self._opened = title, build, opened
        self._content: QWidget | None = None
        self.link = button(title, self._toggle, "link")
        self._layout = column(self.link)
        self.setLayout(self._layout)
        self._update()

    def _toggle(self) -> None:
        self._opened.symmetric_difference_update({self._title})
        self._update()

    def _update(self) -> None:
        is_open = self._title in self._opened
        self.link.setText(menu_text(f"{'▾' if is_open else '▸'} {self._title}"))
        if is_open and self._content is None:
            self._content = self._build()
            self._layout.addWidget(self._content)
        if self._content is not None:
            self._content.setVisible(is_open)


def size_text(size: int) -> str:
    return count(size, "byte") if size < 1000 else f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"
