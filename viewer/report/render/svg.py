"""A graph as one SVG file: its lead, the drawing and its key. Text stays text, and nothing in it is fetched or run."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape

from viewer.errors import TrajscopeError
from viewer.graph.layout import lay_out
from viewer.graph.scene import Face, Scene
from viewer.graph.tree import Tree
from viewer.present.drawing.key import contents_of, draw_key, entries_of
from viewer.present.drawing.picture import Picture
from viewer.present.drawing.reading import doings_if_readable, lead_over
from viewer.present.drawing.surface import Dress
from viewer.present.palette import LIGHT, Theme
from viewer.report.render.glyphs import drawable, text_width
from viewer.report.render.svg_surface import SvgSurface
from viewer.text import one_line

WIDTH = 1200
_ROW = 120
_MARGIN = 20
_NARROWEST = 600
_MOST_MARKS = 100_000
measure = lru_cache(maxsize=8192)(text_width)


class Sheet:
    """Drawings one below the other."""

    def __init__(self, theme: Theme, title: str) -> None:
        self.theme, self._title = theme, title
        self._parts: list[str] = []
        self._width, self._height = 0.0, float(_MARGIN)

    def add(self, surface: SvgSurface, gap: float = 14) -> None:
        if surface.pieces:
            whole = surface.whole
            left = min(whole.left, 0)
            self._parts.append(
                f'<g transform="translate({_MARGIN - left:.1f} {self._height - whole.top:.1f})">{whole.svg}</g>'
            )
            self._width, self._height = (
                max(self._width, whole.right - left),
                self._height + whole.bottom - whole.top + gap,
            )

    def write(self, text: str, face: Face, colour: str, width: float, gap: float = 14) -> None:
        surface = SvgSurface()
        for row, line in enumerate(_wrapped(text, face, width)):
            surface.text(0, row * face.value[0] * 1.4, line, face, colour)
        self.add(surface, gap)

    def add_graph(self, scene: Scene, headline: str, details: str, dress: Dress, stretch: float = 1.0) -> None:
        if len(scene.marks) > _MOST_MARKS:
            raise TrajscopeError(
                f"the drawing has {len(scene.marks):,} marks, and at most {_MOST_MARKS:,} are saved as SVG; "
                "fold it, or choose fewer runs"
            )
        width = min(max(scene.width * stretch, _NARROWEST), WIDTH)
        self.write(headline, Face.TITLE, self.theme.text, width, gap=4)
        self.write(details, Face.PLAIN, self.theme.muted, width, gap=20)
        picture, key = SvgSurface(), SvgSurface()
        Picture(picture, dress, measure, stretch).draw_whole(scene)
        draw_key(key, entries_of(contents_of(scene), dress), width, dress, measure)
        self.add(picture)
        self.add(key, gap=28)

    def as_bytes(self) -> bytes:
        width, height = round(self._width + 2 * _MARGIN), round(self._height)
        size = f'width="{width}" height="{height}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">'
            f'<title>{escape(drawable(one_line(self._title)))}</title><rect {size} fill="{self.theme.background}"/>\n'
            + "\n".join(self._parts)
            + "\n</svg>\n"
        ).encode()


def _wrapped(text: str, face: Face, width: float) -> Iterator[str]:
    line = ""
    for word in text.split():
        if line and text_width(f"{line} {word}", face) > width:
            yield line
            line = ""
        line = f"{line} {word}".lstrip()
    yield line


def scene_of(tree: Tree) -> Scene:
    """As the window would lay it out in a wide pane."""
    rows = sum(not tree.children(branch) for branch in tree.branches)
    return lay_out([tree], None, measure, doings_if_readable([tree]), (WIDTH, (rows + 1) * _ROW))


def scene_svg(scene: Scene, headline: str, details: str, dress: Dress, stretch: float) -> bytes:
    sheet = Sheet(dress.theme, headline)
    sheet.add_graph(scene, headline, details, dress, stretch)
    return sheet.as_bytes()


def trees_svg(trees: Sequence[Tree], may_read: bool) -> bytes:
    """Each task under its name and its lead. `may_read` is for the leads."""
    sheet = Sheet(LIGHT, trees[0].title if len(trees) == 1 else f"{len(trees):,} tasks")
    for tree in trees:
        lead = lead_over(tree, may_read=may_read)
        sheet.write(one_line(tree.title, 160), Face.PLAIN, LIGHT.muted, WIDTH, gap=4)
        sheet.add_graph(scene_of(tree), lead.headline, " ".join(lead.details), Dress(LIGHT))
    return sheet.as_bytes()
