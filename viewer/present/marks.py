"""How a call is drawn, in the window and on paper: the more it did, the taller.

Marks of one form and height differ in lightness, so that none depends on telling hues apart. No colour here is one
that stands for a verdict, a kind of drift or the selection. A failure is drawn hollow, in the colour of failure.
"""

from enum import StrEnum
from typing import NamedTuple

from viewer.effects.activity import Role
from viewer.effects.effect import Status


class Form(StrEnum):
    BLOCK = "block"
    # Pointed at the top: it reaches out.
    PEAK = "peak"
    # Pointed at the right: it passes the work on.
    ARROW = "arrow"
    ROUND = "round"
    # An outline with nothing in it.
    EMPTY = "empty"


class Style(NamedTuple):
    form: Form
    # Of the tallest mark's height.
    height: float
    light: str
    dark: str


_LOW, _MIDDLE = 0.34, 0.62
STYLES = {
    Role.NONE: Style(Form.BLOCK, 0.16, "#d3d9e2", "#3d4655"),
    Role.SEARCH: Style(Form.BLOCK, _LOW, "#c0c9d7", "#525e72"),
    Role.READ: Style(Form.BLOCK, _LOW, "#8094b2", "#93a6c4"),
    Role.OTHER: Style(Form.EMPTY, _MIDDLE, "#6b7891", "#a5b0c2"),
    Role.VCS: Style(Form.ROUND, _MIDDLE, "#6b7891", "#a5b0c2"),
    Role.DELEGATE: Style(Form.ARROW, _MIDDLE, "#8094b2", "#93a6c4"),
    Role.SCRATCH: Style(Form.BLOCK, _MIDDLE, "#efd58a", "#7a6a45"),
    Role.RUN: Style(Form.BLOCK, _MIDDLE, "#74c2bd", "#4f9c9f"),
    Role.TEST: Style(Form.BLOCK, _MIDDLE, "#186388", "#a9e6f2"),
    Role.OUTSIDE: Style(Form.PEAK, 0.72, "#c2509b", "#df7cc8"),
    Role.SUBMIT: Style(Form.ARROW, _MIDDLE, "#3b4658", "#dbe1ea"),
    Role.CHANGE: Style(Form.BLOCK, 1.0, "#1a2230", "#f4f6fa"),
}
STATUS_SIGNS = {Status.FAILED: "✕", Status.REFUSED: "⊘"}


def outline(form: Form, x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    """The corners of a pointed form, with y growing downwards. Empty for those that are rounded rectangles."""
    right, bottom = x + width, y + height
    if form is Form.PEAK:
        shoulder = y + min(width / 2, height * 0.4)
        return [(x, bottom), (x, shoulder), (x + width / 2, y), (right, shoulder), (right, bottom)]
    if form is Form.ARROW:
        shoulder = right - min(height / 2, width * 0.55)
        return [(x, y), (shoulder, y), (right, y + height / 2), (shoulder, bottom), (x, bottom)]
    return []
