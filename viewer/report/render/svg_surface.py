"""A surface that keeps what is drawn on it as pieces of SVG, each with the room that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from viewer.graph.scene import Face, Mark
from viewer.present.drawing.surface import Dash, Point
from viewer.report.render.glyphs import MONO, SANS, stretches

_DASHES = {Dash.SOLID: "", Dash.DOTTED: ' stroke-dasharray="2 4"', Dash.DASHED: ' stroke-dasharray="7 4"'}


@dataclass(frozen=True)
class Drawn:
    left: float
    top: float
    right: float
    bottom: float
    svg: str
    # Where a mark's own shape begins, which decides its part. Its labels may begin earlier.
    anchor: float | None = None

    @property
    def begins(self) -> float:
        return self.left if self.anchor is None else self.anchor


def joined(items: Sequence[Drawn]) -> Drawn:
    return Drawn(
        min(item.left for item in items),
        min(item.top for item in items),
        max(item.right for item in items),
        max(item.bottom for item in items),
        "".join(item.svg for item in items),
    )


def _paint(fill: str, edge: str, line: float) -> str:
    return f'fill="{fill or "none"}"' + (f' stroke="{edge}" stroke-width="{line:.1f}"' if edge else "")


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f} {y:.1f}" for x, y in points)


class SvgSurface:
    def __init__(self, is_on_paper: bool = False) -> None:
        self._is_on_paper = is_on_paper
        # In the order drawn, with the mark that each belongs to.
        self.pieces: list[tuple[Mark | None, Drawn]] = []
        self._opacity = 1.0
        self._mark: Mark | None = None

    @property
    def whole(self) -> Drawn:
        return joined([piece for _, piece in self.pieces] or [Drawn(0, 0, 0, 0, "")])

    def begin(self, opacity: float = 1.0, mark: Mark | None = None) -> None:
        self._opacity, self._mark = opacity, mark

    def _add(self, points: Sequence[Point], svg: str) -> None:
        xs, ys = zip(*points, strict=True)
        svg = svg if self._opacity == 1 else f'<g opacity="{self._opacity}">{svg}</g>'
        self.pieces.append((self._mark, Drawn(min(xs), min(ys), max(xs), max(ys), svg)))

    def box(
        self, x: float, y: float, width: float, height: float, radius: float, fill: str, edge: str = "", line: float = 1
    ) -> None:
        left, top = x - width / 2, y - height / 2
        self._add(
            ((left, top), (left + width, top + height)),
            f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" rx="{radius:.1f}" '
            f"{_paint(fill, edge, line)}/>",
        )

    def polygon(self, corners: Sequence[Point], fill: str, edge: str = "", line: float = 1) -> None:
        self._add(corners, f'<polygon points="{_points(corners)}" {_paint(fill, edge, line)}/>')

    def stroke(self, points: Sequence[Point], colour: str, line: float, dash: Dash = Dash.SOLID) -> None:
        path = f"M{_points(points[:1])}"
        if len(points) >= 4:
            path += f"C{_points(points[1:4])}"
        if len(points) != 4:
            path += f"L{_points(points[-1:])}"
        self._add(points, f'<path d="{path}" {_paint("", colour, line)}{_DASHES[dash]}/>')

    def text(self, x: float, baseline: float, text: str, face: Face, colour: str) -> None:
        size, bold, monospace = face.value
        found = list(stretches(text, face))
        # The PDF's renderer would set a whole label in the fallback font, at a width not allowed for. A file is
        # opened where these fonts may be missing, and its labels should be whole for searching and editing.
        if found and not self._is_on_paper:
            family = (
                f"{MONO[0]}, Menlo, Consolas, monospace" if monospace else f"{SANS[0]}, Helvetica, Arial, sans-serif"
            )
            found = [(family, "".join(part[1] for part in found), sum(part[2] for part in found))]
        for family, stretch, width in found:
            self._add(
                ((x, baseline - size), (x + width, baseline + size / 3)),
                f'<text x="{x:.1f}" y="{baseline:.1f}" font-family="{family}" font-size="{size}" '
                f'font-weight="{700 if bold else 400}" fill="{colour}" xml:space="preserve">{escape(stretch)}</text>',
            )
            x += width
