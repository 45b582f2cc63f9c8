"""The drift badges as icons, for table cells."""

from functools import cache

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from viewer.graph.scene import CATEGORY_COLOURS
from viewer.gui.kit.theme import LIGHT, font
from viewer.model.sections import Category

_SIZE = 48


@cache
def badge_icon(category: Category) -> QIcon:
    image = QPixmap(_SIZE, _SIZE)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(CATEGORY_COLOURS[category]))
        painter.drawRoundedRect(QRect(0, 0, _SIZE, _SIZE), 11, 11)
        painter.setPen(QColor(LIGHT.background))
        painter.setFont(font(32, bold=True))
        painter.drawText(QRect(0, 0, _SIZE, _SIZE), Qt.AlignmentFlag.AlignCenter, category.letter)
    return QIcon(image)
