"""The export dialog's right half: the report's pages, and what redaction takes out of them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QTabWidget, QTreeWidget, QTreeWidgetItem

from viewer.gui.kit.widgets import Label, button, column, holding, row
from viewer.report.export import Made
from viewer.text import one_line

_MARGINS = (8, 8, 8, 8)


class Preview(QTabWidget):
    def __init__(self) -> None:
        super().__init__()
        self._pages: list[bytes] = []
        self._at = 0
        self.page = QLabel(alignment=Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.tabBar().setAccessibleName("Preview")
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setAccessibleName("Page preview")
        self._scroll.setWidget(self.page)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.place = Label(role="muted", wrap=False)
        self.back, self.forward = button("‹ Previous", lambda: self.turn(-1)), button("Next ›", lambda: self.turn(1))
        turning = row(self.back, None, self.place, None, self.forward)
        self.addTab(holding(column(self._scroll, turning, margins=_MARGINS)), "Pages")
        self.summary = Label(role="strong")
        self.redacted = QTreeWidget()
        self.redacted.setAccessibleName("Redactions")
        self.redacted.setRootIsDecorated(False)
        self.redacted.setHeaderLabels(["Shown as", "Kind", "Begins", "Places"])
        self.redacted.header().setDefaultSectionSize(130)
        advice = Label("Redaction can miss a secret. Read the pages, and add a pattern for anything left.", "small")
        self.addTab(holding(column(self.summary, self.redacted, advice, margins=_MARGINS)), "Redactions")
        self.turn(0)

    def show_waiting(self, text: str) -> None:
        """Old pages go at once: they could show as hidden what no longer is."""
        self._pages = []
        self.turn(0)
        self.redacted.clear()
        self.setTabText(1, "Redactions")
        for label in (self.place, self.summary):
            label.show_text(text)

    def show_made(self, made: Made) -> None:
        self._pages = made.files
        self.turn(0)
        self.summary.show_text(made.redaction_sentence)
        self.setTabText(1, f"Redactions ({len(made.redacted):,})")
        self.redacted.clear()
        for item in made.redacted:
            QTreeWidgetItem(self.redacted, [item.mark, item.kind, one_line(item.hint), f"{item.places:,}"])

    def turn(self, by: int) -> None:
        if self._pages:
            self._at = max(0, min(self._at + by, len(self._pages) - 1))
            self.place.show_text(f"Page {self._at + 1} of {len(self._pages):,}")
        self.back.setEnabled(bool(self._pages) and self._at > 0)
        self.forward.setEnabled(self._at < len(self._pages) - 1)
        if by:
            self._scroll.verticalScrollBar().setValue(0)
        self._paint()

    def _paint(self) -> None:
        picture, ratio = QPixmap(), self.devicePixelRatioF()
        if self._pages and picture.loadFromData(self._pages[self._at]):
            width = round(self._scroll.viewport().width() * ratio)
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            with QPainter(picture) as painter:
                painter.setPen(Qt.GlobalColor.gray)
                painter.drawRect(picture.rect().adjusted(0, 0, -1, -1))
            picture.setDevicePixelRatio(ratio)
        self.page.setPixmap(picture)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._paint()
