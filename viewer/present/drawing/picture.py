"""Draws a scene, or the part of it that is in view. With a `stretch`, places move apart and sizes stay."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil, floor, inf, isfinite

from viewer.graph.lettering import NUMBERED, Lettered, names_above, numbers_below
from viewer.graph.scene import (
    ABOVE,
    BADGE_SIZE,
    BELOW,
    ENVIRONMENT_HEIGHT,
    FAILURES,
    FORK_RADIUS,
    NAME_ROW,
    NOTABLE,
    PILL_HEIGHT,
    STEP_HEIGHT,
    Caption,
    Face,
    Lane,
    Link,
    Mark,
    Measure,
    Scene,
    Shape,
    Tie,
    step_width,
)
from viewer.model.run import Integrity
from viewer.present.drawing.signs import Signs, share_of, sign_of
from viewer.present.drawing.surface import Dash, Dress, Surface
from viewer.present.palette import tone_of
from viewer.verify.finding import Verdict

# Marks this far out of view may have labels that are in it.
_LABEL_REACH = 300
# The stretch that is lettered moves by this much at a time, so that names hold still while the view is dragged.
_LETTERING_GRID = 200
_FAILURE_DROP = STEP_HEIGHT / 2 + 6
_ON_LANES = (Shape.STEP, Shape.FOLD)
# For each lane: what it was last lettered for, and how.
Letterings = dict[Lane, tuple[object, list[Lettered]]]


def outcome_tone(mark: Mark) -> str:
    run = mark.node.runs[0]
    return "bad" if run.integrity is Integrity.BROKEN else tone_of(run.summary.succeeded)


class Picture:
    def __init__(
        self,
        surface: Surface,
        dress: Dress,
        measure: Measure,
        stretch: float = 1.0,
        span: tuple[float, float] = (-inf, inf),
        has_text: bool = True,
        letterings: Letterings | None = None,
    ) -> None:
        """`span` is the left and right of the view, in the scene's units. `letterings` outlasts a frame."""
        self._letterings = {} if letterings is None else letterings
        self._surface, self._dress, self._theme, self._measure = surface, dress, dress.theme, measure
        self._stretch, self._span, self._has_text = stretch, span, has_text
        self._signs = Signs(surface, dress, measure)
        self._picked = {node.branch for node in dress.selected | dress.noted}

    def draw_whole(self, scene: Scene) -> None:
        self.draw(scene, scene.lanes, scene.marks, scene.captions, scene.links)

    def draw(
        self,
        scene: Scene,
        lanes: Sequence[Lane],
        marks: Sequence[Mark],
        captions: Iterable[Caption],
        links: Iterable[Link],
    ) -> None:
        dress = self._dress
        self._surface.begin()
        for first, last in scene.bands:
            left, right = first.x * self._stretch, last.x * self._stretch + step_width(NUMBERED)
            self._surface.box(
                (left + right) / 2, first.y, right - left, STEP_HEIGHT + 4, 6, self._theme.surface, self._theme.border
            )
        for link in sorted(links, key=lambda link: link.tie is not Tie.EFFECT):
            self._link(link)
        for lane in sorted(lanes, key=lambda lane: not dress.lit.isdisjoint(lane.runs)):
            self._lane(lane)
        shown = [lane for lane in (*lanes, *filter(None, [scene.reference])) if lane.marks]
        if dress.shows_verdicts:
            self._shade(lanes, marks)
        if reference := scene.reference:
            self._surface.begin()
            ends = (reference.start_x, reference.y), (reference.end_x * self._stretch, reference.y)
            self._surface.stroke(ends, self._theme.lane, 1.2, Dash.DOTTED)
        left, right = self._span
        for lane in shown:
            self._stops(lane, _between(lane, left - 2 * PILL_HEIGHT, right + 2 * PILL_HEIGHT))
        for mark in marks:
            if mark.node.shape not in _ON_LANES:
                self._surface.begin(dress.opacity(mark.node.runs), mark)
                self._junction(mark)
        left, right = left * self._stretch, right * self._stretch
        for lane in shown if self._has_text else ():
            opacity = dress.opacity(lane.runs)
            for each in self._lettering(lane):
                if each.x < right and (each.x > left or each.x + self._measure(each.text, each.face) > left):
                    self._surface.begin(opacity, each.mark)
                    self._lettered(each, is_over_links=bool(scene.links))
        self._surface.begin()
        for caption in captions:
            colour = self._theme.muted if caption.face is Face.PLAIN else self._theme.text
            x = caption.x * self._stretch + caption.follows * (self._stretch - 1)
            self._surface.text(x, caption.y, caption.text, caption.face, colour)

    def _lettering(self, lane: Lane) -> list[Lettered]:
        stretch, (left, right) = self._stretch, self._span
        if isfinite(left):
            grid, reach = _LETTERING_GRID / stretch, (_LABEL_REACH - _LETTERING_GRID / 2) / stretch
            left, right = floor((left - reach) / grid) * grid, ceil((right + reach) / grid) * grid
        near = _between(lane, left, right)
        selected = {mark for mark in near if mark.node in self._dress.selected} if lane.branch in self._picked else ()
        key = stretch, near, selected
        if lane not in self._letterings or self._letterings[lane][0] != key:
            above = names_above(lane, near, stretch, self._measure, selected)
            below = numbers_below(lane, near, stretch, self._measure, self._signs.flag_text, above)
            self._letterings[lane] = key, above + below
        return self._letterings[lane][1]

    def _link(self, link: Link) -> None:
        upper, lower, dress = link.upper, link.lower, self._dress
        self._surface.begin(min(dress.opacity(upper.node.runs), dress.opacity(lower.node.runs)))
        is_lit = any(mark is dress.hovered or mark.node in dress.selected for mark in (upper, lower))
        if link.is_spare and not is_lit:
            return
        x1, x2, drop = upper.x * self._stretch, lower.x * self._stretch, lower.y - upper.y
        reach = STEP_HEIGHT / 2 if drop > 0 else -STEP_HEIGHT / 2
        y1, y2 = upper.y + reach * _share(upper), lower.y - reach * _share(lower)
        # It goes straight past the upper lane's remarks and the lower lane's names, and bends between them.
        start = upper.y + min(BELOW, drop * 0.4) if upper.remark and drop > 0 else y1
        end = lower.y - min(ABOVE + NAME_ROW, drop * 0.4) if drop > 0 else y2
        if start != y1:
            self._signs.tie(((x1, y1), (x1, start)), link.tie, is_lit)
        middle = (start + end) / 2
        self._signs.tie(((x1, start), (x1, middle), (x2, middle), (x2, end), (x2, y2)), link.tie, is_lit)

    def _lane(self, lane: Lane) -> None:
        dress, stretch = self._dress, self._stretch
        self._surface.begin(dress.opacity(lane.runs))
        start, bend = lane.start_x * stretch, lane.bend_x * stretch
        # A lane can be millions of pixels long; only the part in view is stroked.
        end = max(bend, min(lane.end_x, self._span[1] + 20) * stretch)
        middle = (start + bend) / 2
        points = ((start, lane.start_y), (middle, lane.start_y), (middle, lane.y), (bend, lane.y), (end, lane.y))
        has_drifted = lane.branch is None and len(lane.runs) < len(lane.tree.runs)
        self._surface.stroke(
            points, self._theme.environment if has_drifted else dress.lane_colour(lane.runs), lane.thickness
        )
        if lane.branch is not None and not dress.lit.isdisjoint(lane.runs):
            self._surface.stroke(
                points, self._theme.accent, lane.thickness + 0.5 if dress.lit.issuperset(lane.runs) else 2.5
            )

    def _shade(self, lanes: Sequence[Lane], marks: Sequence[Mark]) -> None:
        """Under each stretch of lane, a line for each verdict that the runs there have."""
        straight = {lane.branch: lane for lane in reversed(lanes) if lane.branch is not None}
        spans: dict[Lane, list[tuple[float, list[Verdict]]]] = {}
        for mark in marks:
            if (lane := straight.get(mark.node.branch)) and mark.node.shape is not Shape.ENVIRONMENT:
                verdicts = self._dress.standings(replace(mark.node, runs=lane.runs, call=None))
                some = spans.setdefault(lane, [])
                if some and some[-1][1] == verdicts:
                    some.pop()
                some.append((min(mark.x, lane.end_x), verdicts))
        for lane, some in spans.items():
            self._surface.begin(self._dress.opacity(lane.runs))
            start = max(lane.bend_x, self._span[0] - 20)
            for end, verdicts in some:
                for row, verdict in enumerate(verdicts):
                    y = lane.y + STEP_HEIGHT / 2 + 1.5 + 3 * row
                    self._signs.standing(start * self._stretch, end * self._stretch, y, verdict)
                start = end

    def _stops(self, lane: Lane, marks: Sequence[Mark]) -> None:
        surface, dress, theme = self._surface, self._dress, self._theme
        opacity, width = dress.opacity(lane.runs), step_width(lane.pitch * self._stretch)
        is_picked, shows_verdicts = lane.branch in self._picked, dress.shows_verdicts and lane.branch
        for mark in marks:
            surface.begin(opacity, mark)
            node, did, x, y = mark.node, mark.did, mark.x * self._stretch, mark.y
            is_fold = node.shape is Shape.FOLD
            if is_fold:
                surface.box(x, y, mark.width, PILL_HEIGHT, PILL_HEIGHT / 2, theme.background, theme.muted, 1.4)
                self._signs.centred(x, y, mark.text, Face.PLAIN, theme.text)
            elif did is None:
                self._signs.step(x, y, width, STEP_HEIGHT, None, False)
            else:
                # A change that failed is drawn as the outline of the one that it would have been.
                is_hollow = did.role is did.role.CHANGE and not did.is_lasting
                self._signs.step(x, y, width, STEP_HEIGHT, did.role, is_hollow)
            if mark.flags & FAILURES:
                self._signs.failure(x, y + _FAILURE_DROP, mark.flags, min(width / 2, 2.6))
            is_selected = is_picked and node in dress.selected
            if is_selected or mark is dress.hovered:
                if is_fold:
                    self._ring(x, y, mark.width, PILL_HEIGHT, PILL_HEIGHT / 2, is_selected)
                else:
                    self._ring(x, y, width, STEP_HEIGHT * _share(mark), 2, is_selected)
            if is_picked and node in dress.noted:
                self._star(x + (mark.width if is_fold else width) / 2, y - STEP_HEIGHT / 2 * _share(mark) - 2)
            # Among close steps a verdict would hide them, and a branch's last has the same as what follows it.
            is_roomy = is_fold or lane.pitch * self._stretch >= 2 * NUMBERED
            if shows_verdicts and (is_selected or (is_roomy and node.last < node.branch.last)):
                self._verdict(mark, x + (mark.width if is_fold else width) / 2 + BADGE_SIZE / 2 + 3, y)

    def _ring(self, x: float, y: float, width: float, height: float, radius: float, is_selected: bool) -> None:
        self._surface.box(x, y, width + 6, height + 6, radius + 3, "", self._theme.accent, 2.4 if is_selected else 1)

    def _star(self, x: float, y: float) -> None:
        self._signs.centred(x, y, "★", Face.PLAIN, self._theme.text)

    def _junction(self, mark: Mark) -> None:
        """An environment, a fork or an outcome."""
        theme, shape, x, y = self._theme, mark.node.shape, mark.centre(self._stretch), mark.y
        is_selected = mark.node in self._dress.selected
        is_ringed = is_selected or mark is self._dress.hovered
        if shape is Shape.FORK:
            self._signs.fork(x, y, FORK_RADIUS, theme.accent if is_ringed else theme.muted, 3.5 if is_selected else 1.6)
            # They hang a little to the left, clear of the lanes that curve away to the right.
            for row, badge in enumerate(mark.badges):
                self._signs.badges([badge], x - BADGE_SIZE / 2 - 3, y + FORK_RADIUS + 13 + row * (BADGE_SIZE + 2))
            self._verdict(mark, x, y)
        else:
            height, radius = (ENVIRONMENT_HEIGHT, 7) if shape is Shape.ENVIRONMENT else (PILL_HEIGHT, PILL_HEIGHT // 2)
            edge, fill = theme.tone("plain" if shape is Shape.ENVIRONMENT else outcome_tone(mark))
            if shape is Shape.ENVIRONMENT and mark.badges:
                edge, fill = theme.environment, theme.environment_fill
            self._surface.box(x, y, mark.width, height, radius, fill, edge, 1.1)
            if is_ringed:
                self._ring(x, y, mark.width, height, radius, is_selected)
            if shape is Shape.ENVIRONMENT:
                self._environment(mark, x - mark.width / 2)
            else:
                self._outcome(mark, x, theme.text if edge == theme.muted else edge)
        if mark.node in self._dress.noted:
            self._star(x + mark.width / 2 - 4, y - PILL_HEIGHT / 2)

    def _environment(self, mark: Mark, edge: float) -> None:
        left = self._signs.badges(mark.badges, edge + 7, mark.y) + 1
        field, _, value = mark.text.rpartition("\n")
        if field:
            self._surface.text(left, mark.y - 3, field, Face.PLAIN, self._theme.muted)
        self._surface.text(left, mark.y + (11 if field else 4.3), value, Face.PLAIN, self._theme.text)
        self._verdict(mark, edge + mark.width - 2, mark.y - ENVIRONMENT_HEIGHT / 2 + 2)

    def _outcome(self, mark: Mark, x: float, colour: str) -> None:
        self._signs.centred(x, mark.y, mark.text, Face.BOLD, colour)
        left = self._signs.badges(mark.badges, x + mark.width / 2 + 4, mark.y)
        if sign := sign_of(mark.flags):
            self._surface.text(
                left, mark.y + 4.3, self._signs.flag_text(mark.flags), Face.BOLD, self._theme.tone(sign.tone)[0]
            )
            left += BADGE_SIZE + 2
        self._verdict(mark, left + BADGE_SIZE / 2, mark.y)

    def _verdict(self, mark: Mark, x: float, y: float) -> None:
        if verdict := self._dress.verdict_at(mark.node):
            colour = self._theme.tone(tone_of(verdict))[0]
            self._surface.box(x, y, BADGE_SIZE, BADGE_SIZE, BADGE_SIZE / 2, colour, self._theme.background, 1.2)
            self._signs.centred(x, y, verdict.mark, Face.BOLD, self._theme.background)

    def _lettered(self, lettered: Lettered, is_over_links: bool) -> None:
        mark, x, y, text, face, is_quiet, has_leader = lettered
        colour = self._theme.muted if is_quiet else self._theme.text
        if y > mark.y and mark.flags & NOTABLE and (sign := sign_of(mark.flags)):
            colour = self._theme.tone(sign.tone)[0]
        if is_over_links:
            width = self._measure(text, face)
            self._surface.box(x + width / 2, y - 4, width + 2, 13, 0, self._theme.background)
        if has_leader:
            at, top = mark.x * self._stretch, mark.y - STEP_HEIGHT / 2 * _share(mark)
            self._surface.stroke(((at, top), (at, y + 3)), self._theme.muted, 0.8)
        self._surface.text(x, y, text, face, colour)


def _between(lane: Lane, left: float, right: float) -> list[Mark]:
    start, end = (bisect_left(lane.marks, x, key=lambda mark: mark.x) for x in (left, right))
    return lane.marks[start:end]


def _share(mark: Mark) -> float:
    if mark.node.shape is Shape.FOLD:
        return PILL_HEIGHT / STEP_HEIGHT
    return share_of(mark.did.role if mark.did else None)
