"""Names the lasting changes and the runs where the graph is too small for its own labels, in screen pixels."""

from collections import defaultdict

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QTransform

from viewer.graph.lettering import Taken, name_of
from viewer.graph.scene import STEP_HEIGHT, Face, Measure, Shape
from viewer.gui.canvas.index import Box, SceneIndex
from viewer.gui.canvas.look import Look, face_font
from viewer.present.drawing.picture import outcome_tone

_LINE = 15
# A label is kept apart from others in bands of this height.
_BAND = 5
# More than these would hide the graph, and slow it.
_MOST_CHANGES = 150
_MOST_RUNS = 40


def paint_landmarks(
    painter: QPainter, to_screen: QTransform, index: SceneIndex, box: Box, look: Look, measure: Measure
) -> list[str]:
    """Returns the names that had room."""
    view = to_screen.mapRect(QRectF(QPointF(*box[:2]), QPointF(*box[2:])))
    bands: dict[int, Taken] = defaultdict(lambda: Taken(view.left(), view.right()))
    changes, outcomes = index.landmarks_in(box, _MOST_CHANGES, _MOST_RUNS)
    painter.setFont(face_font(Face.BOLD))
    named = []
    for mark in (*outcomes, *changes):
        at, is_run = to_screen.map(QPointF(mark.anchor, mark.y)), mark.node.shape is Shape.OUTCOME
        text = mark.text if is_run else name_of(mark)
        width = measure(text, Face.BOLD)
        top = at.y() - _LINE / 2 if is_run else at.y() - max(STEP_HEIGHT / 2 * to_screen.m22(), 6) - _LINE - 1
        crossed = [bands[band] for band in range(int(top // _BAND), int((top + _LINE - 3) // _BAND) + 1)]
        lefts = (at.x() + 5, view.right() - width - 1) if is_run else (at.x() - 3, at.x() + 3 - width)
        left = next((left for left in lefts if all(band.is_free(left, width) for band in crossed)), None)
        if left is None:
            continue
        for band in crossed:
            band.take(left, width)
        tone = outcome_tone(mark) if is_run else "plain"
        painter.setOpacity(look.opacity(mark.node.runs))
        painter.fillRect(QRectF(left - 1, top, width + 2, _LINE), QColor(look.theme.background))
        painter.setPen(QColor(look.theme.text if tone == "plain" else look.theme.tone(tone)[0]))
        painter.drawText(QPointF(left, top + _LINE - 3.2), text)
        named.append(text)
    painter.setOpacity(1)
    return named
