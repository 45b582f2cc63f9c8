"""Paints a call's mark. `present.marks` says what each looks like."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from viewer.effects.activity import Role
from viewer.effects.effect import Status
from viewer.gui.kit.theme import Theme
from viewer.present.marks import STYLES, Form, outline

# Below this width there is no room for a form or a sign.
_NARROW = 5.0
_LEAST_FOR_A_SIGN = 8.0


def role_colour(role: Role, theme: Theme) -> str:
    return STYLES[role].dark if theme.name == "dark" else STYLES[role].light


def mark_rect(room: QRectF, role: Role) -> QRectF:
    """The part of `room` that the mark takes. The tallest takes all of it."""
    spare = room.height() * (1 - STYLES[role].height) / 2
    return room.adjusted(0, spare, 0, -spare)


def paint_mark(painter: QPainter, room: QRectF, role: Role, status: Status, theme: Theme) -> None:
    """A failure is hollow with a cross, a refusal with a slash, and a call whose end is not known is half filled."""
    rect, form = mark_rect(room, role), STYLES[role].form
    colour = QColor(theme.bad if status.is_failure else role_colour(role, theme))
    if rect.width() < _NARROW:
        painter.fillRect(rect, colour)
        return
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if status.is_failure and (lacking := min(_LEAST_FOR_A_SIGN, room.height()) - rect.height()) > 0:
        rect.adjust(0, -lacking / 2, 0, lacking / 2)
    is_hollow = status is not Status.DONE or form is Form.EMPTY
    if is_hollow:
        rect.adjust(0.5, 0.5, -0.5, -0.5)
    is_dotted = form is Form.EMPTY and not status.is_failure
    line = Qt.PenStyle.DotLine if is_dotted else Qt.PenStyle.SolidLine if is_hollow else Qt.PenStyle.NoPen
    painter.setPen(QPen(colour, 1, line))
    painter.setBrush(QColor(theme.background) if is_hollow else colour)
    _draw_form(painter, rect, form)
    if status.is_failure:
        paint_sign(painter, rect.center(), min(rect.width() / 4, rect.height() / 4, 3), status, theme)
    elif is_hollow and form is not Form.EMPTY:
        painter.setClipRect(rect.adjusted(0, 0, -rect.width() / 2, 0), Qt.ClipOperation.IntersectClip)
        painter.setBrush(colour)
        _draw_form(painter, rect, form)
    painter.restore()


def paint_sign(painter: QPainter, centre: QPointF, reach: float, status: Status, theme: Theme) -> None:
    """The cross of a failure or the slash of a refusal, by itself. It leaves its pen on the painter."""
    painter.setPen(QPen(QColor(theme.bad), 1.2))
    painter.drawLine(centre + QPointF(-reach, reach), centre + QPointF(reach, -reach))
    if status is not Status.REFUSED:
        painter.drawLine(centre + QPointF(-reach, -reach), centre + QPointF(reach, reach))


def _draw_form(painter: QPainter, rect: QRectF, form: Form) -> None:
    if corners := outline(form, rect.x(), rect.y(), rect.width(), rect.height()):
        painter.drawPolygon([QPointF(*corner) for corner in corners])
    else:
        radius = min(rect.width(), rect.height()) / 2 if form is Form.ROUND else 2
        painter.drawRoundedRect(rect, radius, radius)
