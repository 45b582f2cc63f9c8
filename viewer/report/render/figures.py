"""Paints laid-out trees as SVG, in parts that each fit a page at a size that can be read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, isfinite

from viewer.graph.layout import lay_out
from viewer.graph.scene import FORK_RADIUS, Face, Lane, Mark, Scene
from viewer.graph.tree import Tree
from viewer.model.manifest import Json
from viewer.present.drawing.key import contents_of, draw_key, entries_of
from viewer.present.drawing.picture import Picture
from viewer.present.drawing.reading import doings_if_readable
from viewer.present.drawing.signs import Signs
from viewer.present.drawing.surface import Dress
from viewer.present.palette import LIGHT
from viewer.report.labels import redact_labels
from viewer.report.render.glyphs import text_width
from viewer.report.render.svg_surface import Drawn, SvgSurface, joined
from viewer.text.redact import Redactor

# In the scene's pixels. At the page's width, the smallest text is then about 6 points high.
_PART_WIDTH = 930
_PART_HEIGHT = 1080
# Rather than cut a little off, a drawing shrinks until that text is 5 points high.
_WIDEST_UNCUT = 1070
_MARGIN = 12
_BEND = 70
_TAG_ROOM = 24
# How far a cut may move back to pass between marks.
_SEARCHED = 160
_ROW = 105
_DRESS = Dress(LIGHT, is_on_paper=True)


def draw_trees(trees: Sequence[Tree], redactor: Redactor, most: int) -> list[list[Json]]:
    """The parts of as many trees as `most` parts allow. Each part knows how many its tree has."""
    figures: list[list[Json]] = []
    for tree in trees:
        if most <= 0:
            break
        room = _PART_WIDTH - 2 * _MARGIN, min((len(tree.runs) + 1) * _ROW, _PART_HEIGHT / 2)
        scene = lay_out([tree], None, text_width, doings_if_readable([tree]), room, redactor.text)
        redact_labels(scene, redactor)
        figures.append(_parts(scene, most))
        most -= len(figures[-1])
    return figures


def _parts(scene: Scene, most: int) -> list[Json]:
    """Every mark is whole in exactly one part. Parts side by side are cut along one line."""
    surface, captions = SvgSurface(is_on_paper=True), SvgSurface(is_on_paper=True)
    Picture(surface, _DRESS, text_width).draw(scene, scene.lanes, scene.marks, (), scene.links)
    Picture(captions, _DRESS, text_width).draw(Scene(), (), (), scene.captions, ())
    by_mark: dict[Mark | None, list[Drawn]] = defaultdict(list)
    for mark, piece in surface.pieces:
        by_mark[mark].append(piece)
    # Lanes and links belong to no mark, and are cut where the parts are.
    lines = by_mark.pop(None)
    items = [replace(joined(pieces), anchor=mark.x - mark.width / 2) for mark, pieces in by_mark.items() if mark]
    items += [piece for _, piece in captions.pieces]
    places = [
        (row, column, band, *piece)
        for row, band in enumerate(_rows(items), 1)
        for column, piece in enumerate(_columns(band, scene), 1)
    ]
    tags: dict[Lane, str] = {}
    key = SvgSurface(is_on_paper=True)
    draw_key(key, entries_of(contents_of(scene), _DRESS), _PART_WIDTH - _BEND - 2 * _MARGIN, _DRESS, text_width)
    return [
        _part(members, joined(band), cuts, scene.lanes, lines, tags, key.whole if row == column == 1 else None)
        | {"row": row, "column": column, "of": len(places)}
        for row, column, band, members, cuts in places[:most]
    ]


def _rows(items: list[Drawn]) -> Iterator[list[Drawn]]:
    while items:
        limit = min(item.top for item in items) + _PART_HEIGHT
        if any(item.bottom > limit for item in items):
            limit = _clearest(limit, [(item.top, item.bottom) for item in items])
        yield [item for item in items if item.top < limit]
        items = [item for item in items if item.top >= limit]


def _columns(items: list[Drawn], scene: Scene) -> Iterator[tuple[list[Drawn], tuple[float, float]]]:
    start, band = -inf, joined(items)
    marks = [mark for mark in scene.marks if band.top <= mark.y <= band.bottom]
    # Cutting through a shape is much worse than through a label or a bend.
    avoided = 5 * [(mark.x - mark.width / 2 - 4, mark.x + mark.width / 2 + 4) for mark in marks]
    avoided += [(lane.start_x, lane.bend_x - 10) for lane in scene.lanes if band.top <= lane.y <= band.bottom]
    while items:
        left, cut = min(item.left for item in items), inf
        left = max(start - _TAG_ROOM, left - _PART_WIDTH / 4) if isfinite(start) else max(left - _BEND, 0)
        if any(item.right > left + _WIDEST_UNCUT for item in items):
            too_far = min(item.begins for item in items if item.right > left + _PART_WIDTH)
            latest = max(min(too_far, left + _PART_WIDTH) - _TAG_ROOM / 2, left + _PART_WIDTH * 2 / 3)
            cut = _clearest(latest, [(item.left - 6, item.right + 6) for item in items] + avoided)
            cut = max(cut, min(item.begins for item in items) + 1)
        yield [item for item in items if item.begins < cut], (start, cut)
        items, start = [item for item in items if item.begins >= cut], cut


def _clearest(latest: float, spans: list[tuple[float, float]]) -> float:
    """The place shortly before `latest` that the fewest spans lie across."""
    near = [(start, end) for start, end in spans if start < latest and end > latest - _SEARCHED]
    places = (latest - back for back in range(0, _SEARCHED, 4))
    return min(places, key=lambda place: sum(start < place < end for start, end in near))


def _height_at(lane: Lane, x: float) -> float:
    low, high, middle = 0.0, 1.0, (lane.start_x + lane.bend_x) / 2
    for _ in range(16):
        t = (low + high) / 2
        reached = (1 - t) ** 3 * lane.start_x + 3 * t * (1 - t) * middle + t**3 * lane.bend_x
        low, high = (t, high) if reached < x else (low, t)
    return lane.start_y + (lane.y - lane.start_y) * high**2 * (3 - 2 * high)


def _part(
    items: list[Drawn],
    band: Drawn,
    cuts: tuple[float, float],
    lanes: list[Lane],
    lines: list[Drawn],
    tags: dict[Lane, str],
    key: Drawn | None,
) -> Json:
    top, bottom, box = band.top - _MARGIN, band.bottom + _MARGIN, joined(items)
    first, last = (
        cut if isfinite(cut) else edge for cut, edge in zip(cuts, (box.left - _BEND, box.right), strict=True)
    )
    crossing = [
        lane
        for lane in lanes
        if lane.end_x > first and lane.start_x < last and min(lane.start_y, lane.y) < bottom
        if max(lane.start_y, lane.y) > top
    ]
    pieces = [box]
    for cut, x in zip(cuts, (first - _TAG_ROOM / 2, last + _TAG_ROOM / 2), strict=True):
        heights = {lane: _height_at(lane, cut) for lane in crossing if lane.start_x < cut <= lane.end_x}
        for lane in sorted((lane for lane in heights if top < heights[lane] < bottom), key=heights.__getitem__):
            y = heights[lane]
            # A shape that lies across the cut is drawn in the earlier part, so the tag follows it.
            ends = [mark.x + mark.width / 2 for mark in lane.marks if mark.x - mark.width / 2 < cut]
            is_forked = lane.branch is not None and bool(lane.tree.children(lane.branch))
            ends += [lane.end_x + FORK_RADIUS] * (is_forked and lane.end_x - FORK_RADIUS < cut)
            at = max([cut, *ends]) + _TAG_ROOM / 2 if cut == last else x
            tag = tags.setdefault(lane, str(len(tags) + 1))
            pieces.append(_tag(at, y, tag))
    whole = joined(pieces)
    # Where no lane runs on into another row, the empty room goes.
    levels = [y for lane in crossing for y in (lane.start_y, lane.y)]
    top = whole.top - _MARGIN if min(levels, default=inf) >= band.top else top
    bottom = whole.bottom + _MARGIN if max(levels, default=-inf) <= band.bottom else bottom
    left = min(whole.left, max(first, 0)) - _MARGIN
    width, height = whole.right + _MARGIN - left, bottom - top
    frame = f'<rect x="{first:.1f}" y="{top:.1f}" width="{last - first:.1f}" height="{height:.1f}"/>'
    behind = (
        line for line in lines if line.right > first and line.left < last and line.bottom > top and line.top < bottom
    )
    clipped = "".join(line.svg for line in behind)
    body = f'<clipPath id="frame">{frame}</clipPath><g clip-path="url(#frame)">{clipped}</g>{whole.svg}'
    if key:
        body += f'<g transform="translate({left + _MARGIN:.1f} {bottom:.1f})">{key.svg}</g>'
        width, height = max(width, key.right + 2 * _MARGIN), height + key.bottom + _MARGIN / 2
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}">{body}</svg>'
    )
    return {"svg": svg, "width": round(width, 1), "height": round(height, 1)}


def _tag(x: float, y: float, number: str) -> Drawn:
    surface = SvgSurface(is_on_paper=True)
    surface.box(x, y, _TAG_ROOM, 17, 8.5, LIGHT.muted)
    Signs(surface, _DRESS, text_width).centred(x, y, number, Face.PLAIN, LIGHT.background)
    return surface.whole
