"""The manual, read from the same pages that ship in resources/docs."""

from typing import Any

from PySide6.QtCore import QByteArray, Qt, QUrl
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

from viewer.assets import asset
from viewer.gui.dialogs.base import Dialog
from viewer.gui.kit.widgets import row

_FIRST_PAGE = "window.md"
_PICTURE_WIDTH = 700


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Pictures are scaled down to the page, which Markdown cannot ask for."""
        resource = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not isinstance(resource, QByteArray):
            return resource
        ratio = self.devicePixelRatioF()
        picture = QImage.fromData(resource).scaledToWidth(
            round(_PICTURE_WIDTH * ratio), Qt.TransformationMode.SmoothTransformation
        )
        picture.setDevicePixelRatio(ratio)
        return picture


class Manual(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "trajscope manual", 700)
        self._pages = sorted(asset("docs").glob("*.md"), key=lambda page: (page.name != _FIRST_PAGE, page.name))
        self.contents = QListWidget()
        self.contents.setAccessibleName("Pages")
        self.contents.setFixedWidth(220)
        self.contents.setWordWrap(True)
        self.contents.addItems(
            [page.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for page in self._pages]
        )
        self.page = _Page(openLinks=False)
        self.page.setAccessibleName("Page")
        self.page.document().setDocumentMargin(18)
        self.page.anchorClicked.connect(self._follow)
        self.contents.currentRowChanged.connect(self._show)
        self.contents.setCurrentRow(0)
        self.lay_out(row(self.contents, self.page))
        self.resize(1040, 660)

    def _show(self, at: int) -> None:
        self.page.setSource(QUrl.fromLocalFile(self._pages[at]), QTextDocument.ResourceType.MarkdownResource)

    def _follow(self, link: QUrl) -> None:
        names = [page.name for page in self._pages]
        if link.fileName() in names:
            self.contents.setCurrentRow(names.index(link.fileName()))
