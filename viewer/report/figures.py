"""Paints laid-out trees as SVG, in parts that each fit a page at a size that can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from viewer.compare.steps import step_content
from viewer.files.jsontext import canonical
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
from viewer.model.transcript import StepFlag
from viewer.report.glyphs import stretches, text_width
from viewer.text.redact import MARK, Redactor

# In the scene's pixels. At the page's width, the smallest text is then 5 points high.
_PART_WIDTH = 1080
_PART_HEIGHT = 1220
_MARGIN = 12
_LEAD_IN = 40
_INK, _QUIET, _LANE, _EDGE = "#1b2430", "#566277", "#8592a6", "#4a566b"
_OUTCOMES = {"✓": ("#137a45", "#e7f6ec"), "✕": ("#b8232b", "#fdecec")}
_FLAGS = {StepFlag.BYPASS: "!", StepFlag.GAP: "?", StepFlag.CUT: "?", StepFlag.TRANSITION: "Δ"}
_WITHHELD = "(redacted)"


@dataclass(frozen=True)
class _Drawn:
    left: float
    top: float
    right: float
    bottom: float
    svg: str


def draw_trees(trees: Sequence[Tree], redactor: Redactor, most: int) -> list[list[Json]]:
    """The parts of as many trees as `most` parts allow. Each part knows how many its tree has."""
    figures: list[list[Json]] = []
    for tree in trees:
        if most <= 0:
            break
        scene = lay_out([tree], measure=_room_for)
        _redact_labels(scene, redactor)
        figures.append(_parts(scene, most))
        most -= len(figures[-1])
    return figures


def _room_for(text: str, face: Face) -> float:
    is_evidence = bool(text) and face in (Face.DETAIL, Face.CODE)
    return max(text_width(text, face), text_width(_WITHHELD, face) if is_evidence else 0)


def _redact_labels(scene: Scene, redactor: Redactor) -> None:
    """A label is a few characters from anywhere in a value, so it is judged by the whole that it came from."""

    def holds_secret(*wholes: object) -> bool:
        return canonical(redactor.value(wholes)) != canonical(wholes)

    for mark in scene.marks:
        node, run = mark.node, mark.node.runs[0]
        if node.shape is Shape.ENVIRONMENT:
            manifest = run.raw_manifest()
            value = mark.text.rpartition(" ")[2].strip('…"')
            is_hidden = holds_secret(manifest) and value not in str(redactor.value(manifest))
            mark.text = _WITHHELD if is_hidden or holds_secret(mark.text) else mark.text
        elif node.shape is Shape.OUTCOME and holds_secret(run.label):
            mark.text = f"{mark.text[0]} {_first_mark(redactor, run.label)}"
        elif node.shape in (Shape.STEP, Shape.FOLD):
            step = node.tree.step_of(run, node.first)
            name = run.transcript.steps.names[step - 1]
            if mark.text and holds_secret(name):
                mark.text = _first_mark(redactor, name)
            if mark.detail and holds_secret(step_content(run, step).arguments):
                mark.detail = _WITHHELD


def _first_mark(redactor: Redactor, text: str) -> str:
    return next((found[0] for found in MARK.finditer(redactor.text(text))), _WITHHELD)


def _parts(scene: Scene, most: int) -> list[Json]:
    """Parts overlap where they must, so that every mark is whole in exactly one."""
    items = [_mark(mark) for mark in scene.marks]
    items += [_text(each.x, each.y, each.text, each.face, _QUIET) for each in scene.captions]
    lanes = [_lane(lane) for lane in scene.lanes]
    groups = [
        (row, column, group)
        for row, band in enumerate(_bands(items, "top", "bottom", _PART_HEIGHT), 1)
        for column, group in enumerate(_bands(band, "left", "right", _PART_WIDTH), 1)
    ]
    return [
        _part(group, lanes, _MARGIN if len(groups) == 1 else _LEAD_IN)
        | {"row": row, "column": column, "of": len(groups)}
        for row, column, group in groups[:most]
    ]


def _bands(items: list[_Drawn], start: str, end: str, size: float) -> Iterator[list[_Drawn]]:
    while items:
        limit = min(getattr(item, start) for item in items) + size
        band = [item for item in items if getattr(item, end) <= limit] or items
        yield band
        items = [] if band is items else [item for item in items if getattr(item, end) > limit]


def _part(items: list[_Drawn], lanes: list[_Drawn], margin: float) -> Json:
    box = _joined(items)
    left, top = box.left - margin, box.top - _MARGIN
    width, height = box.right + margin - left, box.bottom + _MARGIN - top
    crossing = "".join(
        lane.svg
        for lane in lanes
        if lane.right > left and lane.left < left + width and lane.bottom > top and lane.top < top + height
    )
    frame = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}">'
        f'<clipPath id="frame"><rect {frame}/></clipPath><g clip-path="url(#frame)">{crossing}</g>{box.svg}</svg>'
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


def _lane(lane: Lane) -> _Drawn:
    middle = (lane.start_x + lane.bend_x) / 2
    path = (
        f"M{lane.start_x:.1f} {lane.start_y:.1f}C{middle:.1f} {lane.start_y:.1f} {middle:.1f} {lane.y:.1f} "
        f"{lane.bend_x:.1f} {lane.y:.1f}H{lane.end_x:.1f}"
    )
    colour = CATEGORY_COLOURS[Category.ENVIRONMENT] if lane.branch is None else _LANE
    svg = f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{lane.thickness:.1f}" stroke-linecap="round"/>'
    return _Drawn(lane.start_x, min(lane.start_y, lane.y) - 1, lane.end_x, max(lane.start_y, lane.y) + 1, svg)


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
    signs = "".join(dict.fromkeys(sign for flag, sign in _FLAGS.items() if flags & flag))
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
    return _joined(pieces)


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
