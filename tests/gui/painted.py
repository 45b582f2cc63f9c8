"""Reads the text that a widget paints, as it is cut and sized on the screen."""

from typing import NamedTuple
from xml.etree import ElementTree

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgGenerator


class Text(NamedTuple):
    words: str
    size: float
    colour: str
    is_bold: bool


def painted(widget):
    picture, buffer = QSvgGenerator(), QBuffer()
    picture.setOutputDevice(buffer)
    picture.setSize(widget.size())
    with QPainter(picture) as painter:
        widget.render(painter, QPoint())
    texts = ElementTree.fromstring(buffer.data().data()).iterfind(".//{*}text")
    return [
        Text(text.text, float(text.get("font-size")), text.get("fill"), text.get("font-weight") == "700")
        for text in texts
        if (text.text or "").strip()
    ]
