"""Writes one part of a card onto a sheet: a preview or a page of text, a JSON tree, a diff or an image."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from PySide6.QtCore import QBuffer, QByteArray, Qt
from PySide6.QtGui import QGuiApplication, QImage, QImageReader
from PySide6.QtWidgets import QInputDialog

from viewer.files.jsontext import parse
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import copy_text, size_text
from viewer.gui.transcript.sheet import Sheet, style
from viewer.present.passages import MOST_INDENTED, Look, Passage
from viewer.text import count, json_line, one_line, visible

_PREVIEW_LINES = 12
_PREVIEW_PROSE_LINES = 24
_TREE_CHILDREN = 100
# A small file can hold a huge picture.
_PIXELS_AT_ONCE = 2_500_000
_MOST_PIXELS = 40_000_000
_PICTURE_WIDTH = 420
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(:)?|-?\d[\d.eE+-]*|true|false|null')
_MOST_COLOURED = 600
Path = tuple[str | int, ...]


@dataclass
class Viewing:
    """How the reader has set one part."""

    # None while only the start is shown.
    page: int | None = None
    is_tree: bool = False
    # For each open node of the tree, the first of its children that is shown.
    nodes: dict[Path, int] = field(default_factory=lambda: {(): 0})


class PassageWriter:
    def __init__(self, sheet: Sheet, passage: Passage, viewing: Viewing, redraw: Callable[[], object]) -> None:
        self._sheet, self._part, self._viewing, self._redraw = sheet, passage, viewing, redraw
        self._theme = sheet.theme
        self._small = style(self._theme.muted, font(12))
        self._code = partial(style, face=font(12, monospace=True))

    def write(self) -> bool:
        """Returns whether it ends in a box, which needs room below."""
        passage, viewing = self._part, self._viewing
        if passage.look is Look.IMAGE:
            self._image()
            return False
        text = passage.page(viewing.page or 0)
        lines = _PREVIEW_PROSE_LINES if passage.look is Look.PROSE and not passage.title else _PREVIEW_LINES
        preview = "\n".join(text[: lines * 80].split("\n")[:lines])
        is_long = len(passage.page_starts) > 1 or len(text) > len(preview) * 1.2 + 40
        can_branch = passage.look is Look.JSON and len(passage.data) <= MOST_INDENTED and passage.data.count(b"\n") > 6
        if viewing.page is not None and text.count("\n") + len(text) // 80 > 30 and not viewing.is_tree:
            self._controls(is_long, can_branch, above=6)
        if viewing.is_tree:
            self._sheet.line(9, is_boxed=True)
            first = self._sheet.here()
            self._node((), parse(passage.data, []))
            self._sheet.box(first, self._theme.surface)
        else:
            self._text(preview + " …" if is_long and viewing.page is None else text)
        is_boxed = passage.look is not Look.PROSE
        if is_long or can_branch:
            self._controls(is_long, can_branch, above=8 if is_boxed else 2)
            return False
        return is_boxed

    def _set(self, **changes: Any) -> None:
        vars(self._viewing).update(changes)
        self._redraw()

    def _controls(self, is_long: bool, can_branch: bool, above: int) -> None:
        passage, page, last = self._part, self._viewing.page, len(self._part.page_starts) - 1
        links: list[tuple[str, Callable[[], object]]] = []
        if self._viewing.is_tree:
            links.append(("As text", partial(self._set, is_tree=False)))
        elif is_long and page is None:
            links.append((f"▸ Show all {size_text(len(passage.data))}", partial(self._set, page=0)))
        elif is_long and page is not None:
            links.append(("▾ Show less", partial(self._set, page=None)))
            links += [("‹ Previous", partial(self._set, page=page - 1))] * (page > 0)
            links += [(f"Page {page + 1:,} of {last + 1:,}…", self._ask_page)] * (last > 0)
            links += [("Next ›", partial(self._set, page=page + 1))] * (page < last)
        if can_branch and not self._viewing.is_tree:
            links.append(("As a tree", partial(self._set, is_tree=True)))
        self._sheet.line(above)
        for text, action in (*links, ("Copy all", lambda: copy_text(passage.text()))):
            self._sheet.link(text, action)
            self._sheet.write("     ", self._small)

    def _ask_page(self) -> None:
        pages, now = len(self._part.page_starts), (self._viewing.page or 0) + 1
        page, is_given = QInputDialog.getInt(self._sheet.window(), "Go to a page", f"1 to {pages:,}:", now, 1, pages)
        if is_given:
            self._set(page=page - 1)

    def _text(self, text: str) -> None:
        sheet, theme, look = self._sheet, self._theme, self._part.look
        ink = theme.tone(self._part.tone)[0] if self._part.tone else theme.text
        plain = style(ink) if look is Look.PROSE else self._code(ink)
        lines = visible(text.replace("\r\n", "\n")).removesuffix("\n").split("\n")
        if not text:
            lines, plain = ["(empty)"], self._small
        fills = {"+": theme.good_fill, "-": theme.bad_fill, "@": theme.selection} if look is Look.DIFF else {}
        key, coloured = self._code(theme.muted), 0
        for at, line in enumerate(lines):
            sheet.line(0 if at else 2 if look is Look.PROSE else 9, look is not Look.PROSE, fills.get(line[:1], ""))
            if not at:
                first = sheet.here()
            written = 0
            for token in islice(_JSON_TOKEN.finditer(line), _MOST_COLOURED - coloured) if look is Look.JSON else ():
                sheet.write(line[written : token.start()], plain)
                sheet.write(token[0], key if token[2] else plain)
                written, coloured = token.end(), coloured + 1
            sheet.write(line[written:], plain)
        if look is not Look.PROSE:
            sheet.box(first, theme.tone(self._part.tone or "plain")[1])

    def _node(self, path: Path, value: Any) -> None:
        sheet, theme, nodes = self._sheet, self._theme, self._viewing.nodes
        name, face = f"{one_line(str(path[-1]), 80)}: " if path else "", font(12, monospace=True)
        if not (value and isinstance(value, dict | list)):
            sheet.write(f"  {name}", self._code(theme.muted))
            sheet.write(json_line(json.dumps(value, ensure_ascii=False), 300), self._code(theme.text))
            return
        start = nodes.get(path)
        size = count(len(value), "field" if isinstance(value, dict) else "item")
        without = {other: first for other, first in nodes.items() if other != path}
        toggle = partial(self._set, nodes=without | ({path: 0} if start is None else {}))
        sheet.link(f"{'▸' if start is None else '▾'} {name}{size}", toggle, face)
        if start is None:
            return
        indent = 16 * min(len(path) + 1, 16)
        children = value.items() if isinstance(value, dict) else enumerate(value)
        for key, child in islice(children, start, start + _TREE_CHILDREN):
            sheet.line(is_boxed=True, indent=indent)
            self._node((*path, key), child)
        for word, other in (("Earlier", start - _TREE_CHILDREN), ("Later", start + _TREE_CHILDREN)):
            if 0 <= other < len(value):
                sheet.line(is_boxed=True, indent=indent)
                sheet.link(f"  {word} ones…", partial(self._set, nodes=without | {path: other}), face)

    def _reader(self) -> QImageReader:
        self._buffer = QBuffer()
        self._buffer.setData(QByteArray(self._part.data))
        return QImageReader(self._buffer)

    def _image(self) -> None:
        sheet, reader = self._sheet, self._reader()
        size = reader.size()
        pixels = size.width() * size.height()
        can_show = size.isValid() and pixels <= _MOST_PIXELS
        is_wanted = pixels <= _PIXELS_AT_ONCE or self._viewing.page is not None
        picture = reader.read() if can_show and is_wanted else QImage()
        if not picture.isNull():
            sheet.line(4)
            if max(size.width(), size.height()) > _PICTURE_WIDTH:
                keep, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
                side = round(_PICTURE_WIDTH * sheet.devicePixelRatio())
                picture = picture.scaled(side, side, keep, smooth)
                picture.setDevicePixelRatio(sheet.devicePixelRatio())
            sheet.image(picture)
        sheet.line(2)
        shape = f"{size.width()} × {size.height()}, " if size.isValid() else ""
        sheet.write(f"Image, {shape}{size_text(len(self._part.data))}     ", self._small)
        if not picture.isNull():
            sheet.link("Copy at full size", lambda: QGuiApplication.clipboard().setImage(self._reader().read()))
        elif can_show and not is_wanted:
            sheet.link("▸ Show", partial(self._set, page=0))
        else:
            sheet.write("It is damaged, or too large to show.", style(self._theme.doubt, font(12)))
