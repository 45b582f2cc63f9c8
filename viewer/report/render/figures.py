"""Paints laid-out trees as SVG, in parts that each fit a page at a size that can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from math import inf, isfinite

from viewer.graph.layout import lay_out
from viewer.graph.scene import (
    BADGE_SIZE,
    CATEGORY_COLOURS,
    DETAIL_PITCH,
    ENVIRONMENT_HEIGHT,
    FORK_RADIUS,
    LABEL_INSET,
    NAME_RISE,
    NUMBER_DROP,
    PILL_HEIGHT,
    STEP_RADIUS,
    Face,
    Lane,
    Mark,
    Scene,
    Shape,
)
from viewer.graph.tree import Tree
from viewer.model.manifest import Json
from viewer.model.sections import Category
from viewer.present.legends import FLAG_SIGNS
from viewer.report.labels import WITHHELD, redact_labels
from viewer.report.render.glyphs import stretches, text_width
from viewer.text.redact import Redactor

# In the scene's pixels. At the page's width, the smallest text is then a little under 6 points high.
_PART_WIDTH = 930
_PART_HEIGHT = 1100
# Rather than cut a little off, a drawing shrinks until that text is 5 points high.
_WIDEST_UNCUT = 1070
_MARGIN = 12
_BEND = 70
_TAG_ROOM = 24
# How far a cut may move back to pass between marks.
_SEARCHED = 160
_INK, _QUIET, _LANE, _EDGE = "#1b2430", "#566277", "#8592a6", "#4a566b"
_OUTCOMES = {"✓": ("#137a45", "#e7f6ec"), "✕": ("#b8232b", "#fdecec")}


@dataclass(frozen=True)
class _Drawn:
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


def draw_trees(trees: Sequence[Tree], redactor: Redactor, most: int) -> list[list[Json]]:
    """The parts of as many trees as `most` parts allow. Each part knows how many its tree has."""
    figures: list[list[Json]] = []
    for tree in trees:
        if most <= 0:
            break
        scene = lay_out([tree], measure=_room_for)
        redact_labels(scene, redactor)
        figures.append(_parts(scene, most))
        most -= len(figures[-1])
    return figures


def _room_for(text: str, face: Face) -> float:
    is_evidence = bool(text) and face in (Face.DETAIL, Face.CODE)
    return max(text_width(text, face), text_width(WITHHELD, face) if is_evidence else 0)


def _parts(scene: Scene, most: int) -> list[Json]:
    """Every mark is whole in exactly one part. Parts side by side are cut along one line."""
    items = [_mark(mark) for mark in scene.marks]
    items += [_text(each.x, each.y, each.text, each.face, _QUIET) for each in scene.captions]
    places = [
        (row, column, band, *piece)
        for row, band in enumerate(_rows(items), 1)
        for column, piece in enumerate(_columns(band, scene), 1)
    ]
    tags: dict[Lane, str] = {}
    return [
        _part(members, _joined(band), cuts, scene.lanes, tags) | {"row": row, "column": column, "of": len(places)}
        for row, column, band, members, cuts in places[:most]
    ]


def _rows(items: list[_Drawn]) -> Iterator[list[_Drawn]]:
    while items:
        limit = min(item.top for item in items) + _PART_HEIGHT
        if any(item.bottom > limit for item in items):
            limit = _clearest(limit, [(item.top, item.bottom) for item in items])
        yield [item for item in items if item.top < limit]
        items = [item for item in items if item.top >= limit]


def _columns(items: list[_Drawn], scene: Scene) -> Iterator[tuple[list[_Drawn], tuple[float, float]]]:
    start, band = -inf, _joined(items)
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
    items: list[_Drawn], band: _Drawn, cuts: tuple[float, float], lanes: list[Lane], tags: dict[Lane, str]
) -> Json:
    top, bottom, box = band.top - _MARGIN, band.bottom + _MARGIN, _joined(items)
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
            pieces += [_box(at, y, _TAG_ROOM, 17, 2, _INK, _INK), _text(at, y + 4, tag, Face.NUMBER, "#ffffff", True)]
    whole = _joined(pieces)
    # Where no lane runs on into another row, the empty room goes.
    levels = [y for lane in crossing for y in (lane.start_y, lane.y)]
    top = whole.top - _MARGIN if min(levels, default=inf) >= band.top else top
    bottom = whole.bottom + _MARGIN if max(levels, default=-inf) <= band.bottom else bottom
    left = min(whole.left, max(first, 0)) - _MARGIN
    width, height = whole.right + _MARGIN - left, bottom - top
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}"><clipPath '
        f'id="frame"><rect x="{first:.1f}" y="{top:.1f}" width="{last - first:.1f}" height="{height:.1f}"/></clipPath>'
        f'<g clip-path="url(#frame)">{"".join(map(_lane, crossing))}</g>{whole.svg}</svg>'
    )
    return {"svg": svg, "width": round(width, 1), "height": round(height, 1)}


def _joined(items: Sequence[_Drawn]) -> _Drawn:
    return _Drawn(
        min(item.left for item in items),
        min(item.top for item in items),
        max(item.right for item in items),
        max(item.bottom for item in items),
        "".join(item.svg for item in items),
    )


def _lane(lane: Lane) -> str:
    middle = (lane.start_x + lane.bend_x) / 2
    path = (
        f"M{lane.start_x:.1f} {lane.start_y:.1f}C{middle:.1f} {lane.start_y:.1f} {middle:.1f} {lane.y:.1f} "
        f"{lane.bend_x:.1f} {lane.y:.1f}H{lane.end_x:.1f}"
    )
    colour = CATEGORY_COLOURS[Category.ENVIRONMENT] if lane.branch is None else _LANE
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{lane.thickness:.1f}" stroke-linecap="round"/>'
    )


def _text(x: float, y: float, text: str, face: Face, colour: str = _INK, centred: bool = False) -> _Drawn:
    size, bold, _ = face.value
    left = right = x - text_width(text, face) / 2 if centred else x
    svg = ""
    # Left to itself, the SVG renderer would set a whole label in the fallback font, at a width not allowed for.
    for family, stretch, width in stretches(text, face):
        svg += (
            f'<text x="{right:.1f}" y="{y:.1f}" font-family="{family}" font-size="{size}" '
            f'font-weight="{700 if bold else 400}" fill="{colour}" xml:space="preserve">{escape(stretch)}</text>'
        )
        right += width
    return _Drawn(left, y - size, right, y + size / 3, svg)


def _box(x: float, y: float, width: float, height: float, radius: float, edge: str, fill: str) -> _Drawn:
    left, top = x - width / 2, y - height / 2
    svg = (
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" rx="{radius}" '
        f'fill="{fill}" stroke="{edge}" stroke-width="1.6"/>'
    )
    return _Drawn(left, top, left + width, top + height, svg)


def _badges(left: float, y: float, categories: Sequence[Category]) -> Iterator[_Drawn]:
    for at, category in enumerate(categories):
        x, colour = left + BADGE_SIZE / 2 + at * (BADGE_SIZE + 2), CATEGORY_COLOURS[category]
        yield _box(x, y, BADGE_SIZE - 2, BADGE_SIZE - 2, 3, colour, colour)
        yield _text(x, y + 4.3, category.letter, Face.OUTCOME, "#ffffff", centred=True)


def _flags(x: float, y: float, flags: int) -> _Drawn:
    signs = "".join(dict.fromkeys(sign.on_paper for flag, sign in FLAG_SIGNS.items() if flags & flag))
    return _text(x, y, signs, Face.OUTCOME, _OUTCOMES["✕"][0])


def _mark(mark: Mark) -> _Drawn:
    x, y, shape, left = mark.x, mark.y, mark.node.shape, mark.x - mark.width / 2
    if shape is Shape.ENVIRONMENT:
        pieces = [
            _box(x, y, mark.width, ENVIRONMENT_HEIGHT, 7, CATEGORY_COLOURS[Category.ENVIRONMENT], "#fff7ef"),
            *_badges(left + 8, y, mark.badges),
            _text(left + 11 + len(mark.badges) * (BADGE_SIZE + 4), y + 4, mark.text, Face.CODE),
        ]
    elif shape is Shape.FORK:
        r = FORK_RADIUS
        path = f"M{x - r:.1f} {y:.1f}l{r} -{r}l{r} {r}l-{r} {r}z"
        diamond = f'<path d="{path}" fill="#ffffff" stroke="{_EDGE}" stroke-width="2.4"/>'
        pieces = [
            _Drawn(x - r, y - r, x + r, y + r, diamond),
            *_badges(x - len(mark.badges) * (BADGE_SIZE + 2) / 2 + 1, y - r - BADGE_SIZE + 3, mark.badges),
        ]
    elif shape is Shape.OUTCOME:
        ink, fill = _OUTCOMES.get(mark.text[:1], (_EDGE, "#f2f4f7"))
        width = max(mark.width, text_width(mark.text, Face.OUTCOME) + PILL_HEIGHT)
        pieces = [
            _box(left + width / 2, y, width, PILL_HEIGHT, PILL_HEIGHT / 2, ink, fill),
            _text(left + width / 2, y + 4.3, mark.text, Face.OUTCOME, ink, centred=True),
            *_badges(left + width + 5, y, mark.badges),
            _flags(left + width + 7 + len(mark.badges) * (BADGE_SIZE + 2), y + 4.3, mark.flags),
        ]
    else:
        pieces = _step(mark)
    return replace(_joined(pieces), anchor=left)


def _step(mark: Mark) -> list[_Drawn]:
    x, y = mark.x, mark.y
    if mark.node.shape is Shape.FOLD:
        pieces = [
            _box(x, y, mark.width, PILL_HEIGHT, PILL_HEIGHT / 2, _EDGE, "#ffffff"),
            _text(x, y + 4.5, mark.text, Face.NAME, centred=True),
        ]
    else:
        pieces = [
            _box(x, y, 2 * STEP_RADIUS, 2 * STEP_RADIUS, STEP_RADIUS, _EDGE, "#ffffff"),
            _text(x - LABEL_INSET, y - NAME_RISE - DETAIL_PITCH * bool(mark.detail), mark.text, Face.NAME),
            _text(x - LABEL_INSET, y - NAME_RISE, mark.detail, Face.DETAIL, _QUIET),
        ]
    number = _text(x, y + NUMBER_DROP + 3, mark.number, Face.NUMBER, _QUIET, centred=True)
    return [*pieces, number, _flags(number.right + 4, y + NUMBER_DROP + 3, mark.flags)]
