"""What the bundled fonts can draw, and how wide. A character that none has would abort a PDF/A export."""

import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from viewer.assets import asset
from viewer.graph.scene import Face
from viewer.text.escape import escape_character, one_line, visible

SANS = ("Noto Sans", "DejaVu Sans", "WenQuanYi Micro Hei", "DejaVu Sans Mono")
MONO = ("DejaVu Sans Mono", "DejaVu Sans", "WenQuanYi Micro Hei", "Noto Sans")
_FILES = {
    "Noto Sans": "NotoSans-Regular.ttf",
    "Noto Sans Bold": "NotoSans-Bold.ttf",
    "DejaVu Sans": "DejaVuSans.ttf",
    "DejaVu Sans Mono": "DejaVuSansMono.ttf",
    "WenQuanYi Micro Hei": "WenQuanYiMicroHei.ttc",
}


class _Font:
    def __init__(self, name: str) -> None:
        from fontTools.ttLib import TTFont

        self._file: Any = TTFont(asset("fonts", _FILES[name]), fontNumber=0)
        # Glyph names are slow to read, and numbers serve as well.
        self._file.setGlyphOrder([str(number) for number in range(self._file["maxp"].numGlyphs)])
        self.glyphs: dict[int, str] = self._file.getBestCmap()

    @cached_property
    def _metrics(self) -> Any:
        return self._file["hmtx"].metrics

    def advance(self, character: str) -> float:
        return float(self._metrics[self.glyphs[ord(character)]][0] / self._file["head"].unitsPerEm)


_font = cache(_Font)


@cache
def _is_drawn(character: str) -> bool:
    is_ordinary = not unicodedata.category(character).startswith("C") and not "\ufe00" <= character <= "\ufe0f"
    return character == "\n" or (is_ordinary and any(ord(character) in _font(name).glyphs for name in SANS))


def _joins(character: str) -> bool:
    """Whether it is shaped together with the character before it, and so must be in the same font."""
    return unicodedata.category(character).startswith("M") or "\U0001f3fb" <= character <= "\U0001f3ff"


def drawable(text: str) -> str:
    """With an escape in place of whatever cannot be drawn. Newlines stay."""
    text = visible(text).replace("\t", "\\t")
    if text.isascii():
        return text
    pieces, cluster = [], ""
    for character in text:
        cluster = cluster + character if _joins(character) else character
        is_drawn = _is_drawn(character) and (
            len(cluster) == 1 or any(all(ord(part) in _font(name).glyphs for part in cluster) for name in SANS)
        )
        pieces.append(character if is_drawn else escape_character(character))
        cluster = cluster if is_drawn else pieces[-1][-1]
    return "".join(pieces)


@cache
def _setting(character: str, bold: bool, monospace: bool) -> tuple[str, float]:
    names = MONO if monospace else ("Noto Sans Bold", *SANS) if bold else SANS
    name = next(name for name in names if ord(character) in _font(name).glyphs)
    return name.removesuffix(" Bold"), _font(name).advance(character)


def stretches(text: str, face: Face) -> Iterator[tuple[str, str, float]]:
    """One line as (font family, text, width), for each stretch that one font draws."""
    size, bold, monospace = face.value
    for family, group in groupby(drawable(one_line(text)), key=lambda each: _setting(each, bold, monospace)[0]):
        stretch = "".join(group)
        yield family, stretch, size * sum(_setting(each, bold, monospace)[1] for each in stretch)


def text_width(text: str, face: Face) -> float:
    return sum(width for _, _, width in stretches(text, face))
