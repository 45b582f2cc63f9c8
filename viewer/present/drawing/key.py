"""A drawing's legend. It lists only what the drawing holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from viewer.graph.scene import BADGE_SIZE, Face, Measure, Scene, Shape, Tie
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag
from viewer.present.drawing.signs import Signs
from viewer.present.drawing.surface import Dress, Surface
from viewer.present.legends import DRIFT_BADGES, FAILURE_WORDS, FLAG_SIGNS, TIE_WORDS
from viewer.text import one_line
from viewer.verify.finding import Verdict

if TYPE_CHECKING:
    from viewer.effects.activity import Role

_LINE = 20
_SAMPLE = 10
_SPACE = 14


@dataclass
class Contents:
    """Gathered once for a scene, since that takes a pass over every mark."""

    roles: set["Role"] = field(default_factory=set)
    has_attempts: bool = False
    flags: int = 0
    badges: set[Category] = field(default_factory=set)
    ties: set[Tie] = field(default_factory=set)
    has_forks: bool = False


def contents_of(scene: Scene) -> Contents:
    found = Contents(ties={link.tie for link in scene.links})
    for mark in (*scene.marks, *(scene.reference.marks if scene.reference else ())):
        found.flags |= mark.flags
        if did := mark.did:
            if did.role is did.role.CHANGE and not did.is_lasting:
                found.has_attempts = True
            else:
                found.roles.add(did.role)
        elif mark.badges:
            found.badges.update(mark.badges)
    found.has_forks = any(lane.branch and lane.tree.children(lane.branch) for lane in scene.lanes)
    return found


class _Attempt(NamedTuple):
    role: "Role"


class Entry(NamedTuple):
    words: str
    # What is drawn before them. Text is a colour, for a lane.
    sample: "Role | _Attempt | StepFlag | Category | Tie | Shape | Verdict | str"


def entries_of(contents: Contents, dress: Dress) -> list[Entry]:
    entries = []
    if contents.roles or contents.has_attempts:
        from viewer.effects.activity import Role
        from viewer.present.activity import ROLE_NAMES

        entries += [Entry(words, role) for role, words in ROLE_NAMES.items() if role in contents.roles]
        if contents.has_attempts:
            entries.append(Entry("change not made", _Attempt(Role.CHANGE)))
    entries += [Entry(words, flag) for flag, words in FAILURE_WORDS.items() if contents.flags & flag]
    entries += [Entry(words, tie) for tie, words in TIE_WORDS.items() if tie in contents.ties]
    if contents.has_forks:
        entries.append(Entry("fork", Shape.FORK))
    entries += [Entry(words, category) for category, words in DRIFT_BADGES.items() if category in contents.badges]
    entries += [Entry(sign.meaning, flag) for flag, sign in FLAG_SIGNS.items() if contents.flags & flag]
    if dress.shows_verdicts:
        entries += [Entry(f"{verdict.mark} {verdict}", verdict) for verdict in Verdict]
    return entries + [Entry(one_line(name, 24), colour) for name, colour in dress.agent_colours.items()]


def _sample_width(entry: Entry) -> float:
    is_wide = type(entry.sample) in (Tie, Verdict, Category, str)
    return BADGE_SIZE if is_wide else _SAMPLE


def _places(entries: Sequence[Entry], width: float, measure: Measure) -> list[tuple[float, float]]:
    places, x, y = [], 0.0, _LINE / 2
    for entry in entries:
        own = _sample_width(entry) + 5 + measure(entry.words, Face.PLAIN)
        if x and x + own > width:
            x, y = 0, y + _LINE
        places.append((x, y))
        x += own + _SPACE
    return places


def key_height(entries: Sequence[Entry], width: float, measure: Measure) -> float:
    return _places(entries, width, measure)[-1][1] + _LINE / 2 if entries else 0


def draw_key(surface: Surface, entries: Sequence[Entry], width: float, dress: Dress, measure: Measure) -> None:
    """From the origin, in as many lines as the width asks."""
    signs, theme = Signs(surface, dress, measure), dress.theme
    surface.begin()
    for entry, (left, y) in zip(entries, _places(entries, width, measure), strict=True):
        sample, right = entry.sample, left + _sample_width(entry)
        x = (left + right) / 2
        if isinstance(sample, StepFlag) and sample in FAILURE_WORDS:
            signs.failure(x, y, sample)
        elif isinstance(sample, StepFlag):
            signs.centred(x, y, signs.flag_text(sample), Face.BOLD, theme.tone(FLAG_SIGNS[sample].tone)[0])
        elif isinstance(sample, Category):
            signs.badges([sample], left, y)
        elif isinstance(sample, Tie):
            signs.tie(((left, y), (right, y)), sample)
        elif isinstance(sample, Verdict):
            signs.standing(left, right, y, sample)
        elif isinstance(sample, Shape):
            signs.fork(x, y, _SAMPLE / 2, theme.muted, 1.2)
        elif isinstance(sample, str):
            surface.stroke(((left, y), (right, y)), sample, 3)
        elif isinstance(sample, _Attempt):
            signs.step(x, y, _SAMPLE, _LINE - 3, sample.role, True)
        else:
            signs.step(x, y, _SAMPLE, _LINE - 3, sample, False)
        surface.text(right + 5, y + 4.3, entry.words, Face.PLAIN, theme.muted)
