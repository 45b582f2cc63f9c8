"""The small shapes that a graph and its key both draw."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from viewer.graph.scene import BADGE_SIZE, CATEGORY_COLOURS, Face, Measure, Tie
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag
from viewer.present.drawing.surface import Dash, Dress, Point, Surface
from viewer.present.legends import FLAG_SIGNS, Sign
from viewer.present.palette import tone_of
from viewer.verify.finding import Verdict

if TYPE_CHECKING:
    from viewer.effects.activity import Role

VERDICT_DASHES = {Verdict.ADMISSIBLE: Dash.SOLID, Verdict.UNDETERMINED: Dash.DOTTED, Verdict.REJECTED: Dash.DASHED}
_PLAIN_HEIGHT = 0.4
_ERROR = StepFlag.ERROR.value


@cache
def _marks() -> ModuleType:
    """Loaded with the first effect: it brings the shell parser, which the first tree must not wait for."""
    from viewer.present import marks

    return marks


@cache
def sign_of(flags: int) -> Sign | None:
    return next((sign for flag, sign in FLAG_SIGNS.items() if flags & flag), None)


def share_of(role: "Role | None") -> float:
    """How tall a step is, of the tallest."""
    return _PLAIN_HEIGHT if role is None else float(_marks().STYLES[role].height)


def colour_of(role: "Role | None", dress: Dress) -> str:
    if role is None or (dress.agent_colours and role is not role.CHANGE):
        return dress.theme.lane
    return str(getattr(_marks().STYLES[role], dress.theme.name))


class Signs:
    def __init__(self, surface: Surface, dress: Dress, measure: Measure) -> None:
        self._surface, self._dress, self._theme, self._measure = surface, dress, dress.theme, measure

    def step(self, x: float, y: float, width: float, tallest: float, role: "Role | None", is_hollow: bool) -> None:
        """A hollow one was attempted, and not made."""
        height, colour = tallest * share_of(role), colour_of(role, self._dress)
        radius, corners = min(2, width / 4), []
        if is_hollow:
            colour = self._theme.bad
        if role is not None:
            marks = _marks()
            form = marks.STYLES[role].form
            is_hollow |= form is marks.Form.EMPTY
            radius = min(width, height) / 2 if form is marks.Form.ROUND else radius
            corners = marks.outline(form, x - width / 2, y - height / 2, width, height)
        if corners:
            self._surface.polygon(corners, self._theme.background if is_hollow else colour, colour if is_hollow else "")
        elif is_hollow:
            self._surface.box(x, y, width - 1, height - 1, radius, self._theme.background, colour)
        else:
            self._surface.box(x, y, width, height, radius, colour)

    def failure(self, x: float, y: float, flags: int, reach: float = 2.6) -> None:
        """A cross, or a slash for a refusal."""
        self._surface.stroke(((x - reach, y + reach), (x + reach, y - reach)), self._theme.bad, 1.3)
        if flags & _ERROR:
            self._surface.stroke(((x - reach, y - reach), (x + reach, y + reach)), self._theme.bad, 1.3)

    def fork(self, x: float, y: float, r: float, edge: str, line: float) -> None:
        self._surface.polygon(((x - r, y), (x, y - r), (x + r, y), (x, y + r)), self._theme.background, edge, line)

    def tie(self, points: Sequence[Point], tie: Tie, is_lit: bool = False) -> None:
        theme = self._theme
        colour = theme.accent if is_lit else theme.border if tie is Tie.EFFECT else theme.text
        line = {Tie.CHANGE: 2.0, Tie.DIFFERENT: 1.4, Tie.EFFECT: 1.6 if is_lit else 1.1}[tie]
        self._surface.stroke(points, colour, line, Dash.DASHED if tie is Tie.DIFFERENT else Dash.SOLID)

    def standing(self, left: float, right: float, y: float, verdict: Verdict) -> None:
        self._surface.stroke(
            ((left, y), (right, y)), self._theme.tone(tone_of(verdict))[0], 2.5, VERDICT_DASHES[verdict]
        )

    def badges(self, badges: Sequence[Category], left: float, y: float) -> float:
        """Returns where the next thing can start."""
        for category in badges:
            self._surface.box(left + BADGE_SIZE / 2, y, BADGE_SIZE, BADGE_SIZE, 4, CATEGORY_COLOURS[category])
            self.centred(left + BADGE_SIZE / 2, y, category.letter, Face.BOLD, "#ffffff")
            left += BADGE_SIZE + 2
        return left + 2 * bool(badges)

    def flag_text(self, flags: int) -> str:
        """On screen only the most serious fits, and the tooltip lists them all."""
        if self._dress.is_on_paper:
            return "".join(dict.fromkeys(sign.on_paper for flag, sign in FLAG_SIGNS.items() if flags & flag))
        return sign.on_screen if (sign := sign_of(flags)) else ""

    def centred(self, x: float, y: float, text: str, face: Face, colour: str) -> None:
        self._surface.text(x - self._measure(text, face) / 2, y + 4.3, text, face, colour)
