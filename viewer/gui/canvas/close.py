"""Paints a close view: few enough lanes for wide, antialiased pens, and room for text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF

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
    Caption,
    Face,
    Lane,
    Mark,
    Shape,
)
from viewer.gui.canvas.look import Look, face_font
from viewer.gui.kit.theme import tone_of
from viewer.model.run import Integrity
from viewer.model.sections import Category
from viewer.present.legends import FLAG_SIGNS, Sign
from viewer.verify.finding import Verdict

_SHADE_STYLES = {
    Verdict.ADMISSIBLE: Qt.PenStyle.SolidLine,
    Verdict.UNDETERMINED: Qt.PenStyle.DotLine,
    Verdict.REJECTED: Qt.PenStyle.DashLine,
}
_SHADE_WIDTH = 3.0


@lru_cache(maxsize=256)
def _pen(colour: str, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """Shared, so it is never changed."""
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin)


@lru_cache(maxsize=256)
def _brush(colour: str) -> QBrush:
    return QBrush(QColor(colour))


@cache
def _sign(flags: int) -> Sign | None:
    return next((sign for flag, sign in FLAG_SIGNS.items() if flags & flag), None)


@lru_cache(maxsize=4096)
def _from_centre(text: str, face: Face) -> tuple[float, float]:
    """How far left and down the baseline starts. Qt's own centring lays the text out at every paint."""
    metrics = QFontMetricsF(face_font(face))
    return metrics.horizontalAdvance(text) / 2, (metrics.ascent() - metrics.descent()) / 2


def _box(x: float, y: float, width: float, height: float) -> QRectF:
    return QRectF(x - width / 2, y - height / 2, width, height)


class ClosePainter:
    def __init__(self, painter: QPainter, look: Look, view: QRectF, has_text: bool, is_compact: bool) -> None:
        self._painter, self._look, self._theme = painter, look, look.theme
        self._view, self._has_text = view, has_text
        self._is_compact = is_compact

    def paint(self, lanes: Sequence[Lane], marks: Sequence[Mark], captions: Sequence[Caption]) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        lit = {lane: not self._look.lit.isdisjoint(lane.runs) for lane in lanes}
        for lane in sorted(lanes, key=lit.__getitem__):
            self._painter.setOpacity(self._look.opacity(lane.runs))
            self._lane(lane, lit[lane])
        if self._look.verdicts:
            self._shade(lanes, marks)
        for mark in marks:
            self._painter.setOpacity(self._look.opacity(mark.node.runs))
            self._mark(mark)
        self._painter.setOpacity(1)
        for caption in captions:
            self._text(
                caption.x,
                caption.y,
                caption.text,
                caption.face,
                self._theme.text if caption.face is Face.TITLE else self._theme.muted,
            )

    def _lane(self, lane: Lane, is_lit: bool) -> None:
        path = QPainterPath(QPointF(lane.start_x, lane.start_y))
        middle = (lane.start_x + lane.bend_x) / 2
        path.cubicTo(middle, lane.start_y, middle, lane.y, lane.bend_x, lane.y)
        # A lane can be millions of pixels long; only the part in view is stroked.
        path.lineTo(max(lane.bend_x, min(lane.end_x, self._view.right() + 20)), lane.y)
        colour = self._theme.environment if lane.branch is None else self._look.lane_colour(lane.runs)
        pen = QPen(_pen(colour, lane.thickness))
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        self._painter.strokePath(path, pen)
        if is_lit and lane.branch is not None:
            is_wholly = self._look.lit.issuperset(lane.runs)
            pen.setColor(QColor(self._theme.accent))
            pen.setWidthF(lane.thickness + 0.5 if is_wholly else 3.0)
            self._painter.strokePath(path, pen)

    def _shade(self, lanes: Sequence[Lane], marks: Sequence[Mark]) -> None:
        """Under each stretch of lane, a line for each verdict that the runs there have."""
        straight = {lane.branch: lane for lane in reversed(lanes) if lane.branch is not None}
        reached: dict[Lane, float] = {}
        for mark in marks:
            lane = straight.get(mark.node.branch)
            if lane is None or mark.node.shape is Shape.ENVIRONMENT:
                continue
            self._painter.setOpacity(self._look.opacity(lane.runs))
            start = reached.get(lane, max(lane.bend_x, self._view.left() - 20))
            end = reached[lane] = min(mark.x, lane.end_x)
            for row, verdict in enumerate(self._look.standings(replace(mark.node, runs=lane.runs))):
                y = lane.y + lane.thickness / 2 + 1 + (row + 0.5) * (_SHADE_WIDTH + 0.5)
                self._painter.setPen(_pen(self._theme.tone(tone_of(verdict))[0], _SHADE_WIDTH, _SHADE_STYLES[verdict]))
                self._painter.drawLine(QPointF(start, y), QPointF(end, y))

    def _mark(self, mark: Mark) -> None:
        theme, node = self._theme, mark.node
        is_selected = node in self._look.selected
        line, fill = theme.muted, theme.background
        if node.shape is Shape.ENVIRONMENT:
            line, fill = theme.environment, theme.environment_fill
        elif node.shape is Shape.OUTCOME:
            line, fill = theme.tone(
                "bad" if node.runs[0].integrity is Integrity.BROKEN else tone_of(node.runs[0].summary.succeeded)
            )
        if is_selected or mark is self._look.hovered:
            halo = QColor(theme.accent)
            halo.setAlpha(90 if is_selected else 45)
            self._outline(mark, QPen(halo, 11, j=Qt.PenJoinStyle.RoundJoin), fill)
        is_light = node.shape in (Shape.ENVIRONMENT, Shape.OUTCOME)
        self._outline(mark, _pen(theme.accent, 2.6) if is_selected else _pen(line, 1.2 if is_light else 2.0), fill)
        {
            Shape.ENVIRONMENT: self._environment_text,
            Shape.STEP: self._step_text,
            Shape.FOLD: self._fold_text,
            Shape.FORK: self._fork_text,
            Shape.OUTCOME: self._outcome_text,
        }[node.shape](mark, line)
        if node in self._look.noted:
            corner = mark.width / 2 - (0 if node.shape is Shape.STEP else 8)
            self._centred(
                mark.x + corner + 3, mark.y - (9 if node.shape is Shape.STEP else 14), "★", Face.NUMBER, theme.doubt
            )

    def _outline(self, mark: Mark, pen: QPen, fill: str) -> None:
        painter, x, y = self._painter, mark.x, mark.y
        painter.setPen(pen)
        painter.setBrush(_brush(fill))
        if mark.node.shape is Shape.STEP:
            painter.drawEllipse(QPointF(x, y), STEP_RADIUS, STEP_RADIUS)
        elif mark.node.shape is Shape.FORK:
            r = FORK_RADIUS
            painter.drawPolygon(QPolygonF([QPointF(x - r, y), QPointF(x, y - r), QPointF(x + r, y), QPointF(x, y + r)]))
        elif mark.node.shape is Shape.ENVIRONMENT:
            painter.drawRoundedRect(_box(x, y, mark.width, ENVIRONMENT_HEIGHT), 8, 8)
        else:
            painter.drawRoundedRect(_box(x, y, mark.width, PILL_HEIGHT), PILL_HEIGHT / 2, PILL_HEIGHT / 2)

    def _environment_text(self, mark: Mark, _: str) -> None:
        left = mark.x - mark.width / 2 + 9
        left = self._badges(mark.badges, left, mark.y) + 2
        field, _, value = mark.text.rpartition("\n")
        self._text(left, mark.y - 3, field, Face.DETAIL, self._theme.muted)
        self._text(
            left,
            mark.y + (11 if field else 4.5),
            value,
            Face.DETAIL if self._is_compact else Face.CODE,
            self._theme.text,
        )
        self._verdict(mark, mark.x + mark.width / 2 - 2, mark.y - ENVIRONMENT_HEIGHT / 2 + 2)

    def _step_text(self, mark: Mark, _: str) -> None:
        left, baseline = mark.x - LABEL_INSET, mark.y - NAME_RISE
        self._text(left, baseline, mark.detail, Face.DETAIL, self._theme.muted)
        self._text(left, baseline - DETAIL_PITCH * bool(mark.detail), mark.text, Face.NAME, self._theme.text)
        self._under(mark, 0)
        self._verdict(mark, mark.x, mark.y)

    def _fold_text(self, mark: Mark, _: str) -> None:
        self._centred(mark.x, mark.y, mark.text, Face.NAME, self._theme.text)
        self._under(mark, 4)
        self._verdict(mark, mark.x + mark.width / 2 - 2, mark.y + PILL_HEIGHT / 2 - 2)

    def _fork_text(self, mark: Mark, _: str) -> None:
        width, rise = len(mark.badges) * (BADGE_SIZE + 2) - 2, FORK_RADIUS + 16
        # Below the fork they extend to the left, clear of the lanes that curve away to the right.
        left = mark.x + BADGE_SIZE / 2 - width if self._is_compact else mark.x - width / 2
        self._badges(mark.badges, left, mark.y + rise if self._is_compact else mark.y - rise)
        self._verdict(mark, mark.x, mark.y)

    def _outcome_text(self, mark: Mark, colour: str) -> None:
        self._centred(mark.x, mark.y, mark.text, Face.OUTCOME, colour)
        left = self._badges(mark.badges, mark.x + mark.width / 2 + 6, mark.y)
        if sign := _sign(mark.flags):
            self._centred(left + BADGE_SIZE / 2, mark.y, sign.on_screen, Face.NAME, self._theme.tone(sign.tone)[0])
            left += BADGE_SIZE + 2
        self._verdict(mark, left + BADGE_SIZE / 2, mark.y)

    def _under(self, mark: Mark, extra_drop: float) -> None:
        sign = _sign(mark.flags)
        text, colour = (
            (f"{sign.on_screen} {mark.number}", self._theme.tone(sign.tone)[0])
            if sign
            else (mark.number, self._theme.muted)
        )
        self._centred(
            mark.x, mark.y + NUMBER_DROP - 2 + extra_drop, text, Face.OUTCOME if sign else Face.NUMBER, colour
        )

    def _badges(self, badges: Sequence[Category], left: float, y: float) -> float:
        """Returns where the next thing can start."""
        for category in badges:
            self._painter.setPen(Qt.PenStyle.NoPen)
            self._painter.setBrush(_brush(CATEGORY_COLOURS[category]))
            self._painter.drawRoundedRect(_box(left + BADGE_SIZE / 2, y, BADGE_SIZE, BADGE_SIZE), 4, 4)
            self._centred(left + BADGE_SIZE / 2, y, category.letter, Face.OUTCOME, "#ffffff")
            left += BADGE_SIZE + 2
        return left + 2 * bool(badges)

    def _verdict(self, mark: Mark, x: float, y: float) -> None:
        node = mark.node
        # A branch's last step has the same verdict as the fork or outcome that follows it.
        is_repeated = bool(mark.number) and node.last == node.branch.last and node not in self._look.selected
        if not is_repeated and (verdict := self._look.verdict_at(node)):
            self._painter.setPen(_pen(self._theme.background, 1.2))
            self._painter.setBrush(QColor(self._theme.tone(tone_of(verdict))[0]))
            self._painter.drawEllipse(QPointF(x, y), BADGE_SIZE / 2, BADGE_SIZE / 2)
            self._centred(x, y, verdict.mark, Face.OUTCOME, self._theme.background)

    def _text(self, x: float, baseline: float, text: str, face: Face, colour: str) -> None:
        if text and self._has_text:
            self._painter.setFont(face_font(face))
            self._painter.setPen(_pen(colour, 1))
            self._painter.drawText(QPointF(x, baseline), text)

    def _centred(self, x: float, y: float, text: str, face: Face, colour: str) -> None:
        if self._has_text:
            left, drop = _from_centre(text, face)
            self._text(x - left, y + drop, text, face, colour)
