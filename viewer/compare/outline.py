"""The alignment as a reader meets it: what to say of each row, and which stretches can be folded away."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from viewer.compare.alignment import moved_steps
from viewer.compare.midrun import MidRunDrift
from viewer.compare.pair import Comparison, results_differ
from viewer.graph.match import MatchRule
from viewer.graph.tracks import tracks_of
from viewer.model.transcript import RESULT_UNKNOWN, Steps, digest_at

_FEWEST_FOLDED = 2


class Likeness(IntEnum):
    """From most alike to least."""

    SAME = 0
    MASKED = 1
    UNKNOWN = 2
    OTHER_EVENTS = 3
    OTHER_RESULT = 4
    OTHER_ARGUMENTS = 5
    DIFFERENT = 6


class Line(NamedTuple):
    # Each run's step. On the last line, the runs' ends, they are one past the last step.
    a: int | None
    b: int | None
    likeness: Likeness
    note: str
    # What changed within each run at its step.
    drift: tuple[Sequence[MidRunDrift], Sequence[MidRunDrift]] = ((), ())

    @property
    def differs(self) -> bool:
        return self.likeness > Likeness.MASKED


_NOTES = {
    Likeness.SAME: "=",
    Likeness.MASKED: "= masked",
    Likeness.UNKNOWN: "? cannot tell",
    Likeness.OTHER_EVENTS: "≈ other events",
    Likeness.OTHER_RESULT: "≈ other result",
    Likeness.OTHER_ARGUMENTS: "≈ other arguments",
    Likeness.DIFFERENT: "≠",
}


def outline(comparison: Comparison) -> list[Line]:
    fork, rule = comparison.fork, comparison.rule
    a, b = comparison.steps
    links = {link.a: link for link in comparison.links} if rule.needs_effects else {}
    moved = (
        {x: link.b for x, link in links.items()}
        if rule.needs_effects
        else moved_steps(comparison.alignment, a, b, rule)
    )
    changing = _changing_steps(comparison)
    rejoins = set(comparison.rejoins)
    moved_back = {y: x for x, y in moved.items()}
    drift: dict[tuple[int, int | None], list[MidRunDrift]] = defaultdict(list)
    for side, changes in enumerate(comparison.mid_run):
        for change in changes:
            drift[side, change.step].append(change)
    # By the steps of A and of B, for what differs outside the steps themselves.
    around: dict[tuple[int, int | None], Likeness] = {}
    for item in (*comparison.doubts, *comparison.differences):
        place = (0, item.a_step) if item.a_step else (1, item.b_step or len(b) + 1)
        around[place] = Likeness.UNKNOWN if item.doubt else Likeness.OTHER_EVENTS

    def with_events(likeness: Likeness, x: int | None, y: int | None) -> Likeness:
        return max(likeness, *(around.get(place, likeness) for place in ((0, x), (1, y)) if place[1]))

    lines = []
    for at, (x, y, same) in enumerate(comparison.alignment):
        likeness = with_events(_likeness(comparison, a, x, b, y), x, y) if same and x and y else Likeness.DIFFERENT
        note = _NOTES[likeness] if same else "≠" if x and y else "− only A" if x else "+ only B"
        if rule is MatchRule.CHANGE and x not in changing[0] and y not in changing[1]:
            # The rule leaves such steps out, as a mask would.
            likeness, note = Likeness.MASKED, ""
        if same and rule.needs_effects and likeness is Likeness.OTHER_ARGUMENTS:
            note = f"= same {rule}"
        elif x and y and x in links and links[x].b == y and not same:
            is_same_call = digest_at(a.action_digests, x) == digest_at(b.action_digests, y)
            note = "= same call" if is_same_call else "≈ same target"
        elif not same:
            note = f"↕ {moved[x]} in B" if x in moved else f"↕ {moved_back[y]} in A" if y in moved_back else note
        if x in links and links[x] == (x, y, True) and likeness >= Likeness.OTHER_ARGUMENTS:
            likeness, note = Likeness.OTHER_ARGUMENTS, "= same change"
        if at == comparison.fork_row:
            note = "◇ fork" if note == "≠" else f"◇ fork, {note.lstrip('−+')}".replace("  ", " ")
        elif (x, y, same) in rejoins and not rule.needs_effects:
            note = "= rejoin" if likeness is Likeness.SAME else f"rejoin, {note}"
        lines.append(Line(x, y, likeness, note, (drift.get((0, x), ()), drift.get((1, y), ()))))
    x, y = len(a) + 1, len(b) + 1
    is_parted = bool(fork and fork.a_step is None and fork.b_step is None)
    likeness = Likeness.DIFFERENT if is_parted else with_events(Likeness.SAME, x, y)
    note = "◇ fork" if is_parted else _NOTES[likeness] if likeness else ""
    return [*lines, Line(x, y, likeness, note, (drift.get((0, x), ()), drift.get((1, y), ())))]


def _changing_steps(comparison: Comparison) -> list[set[int]]:
    runs = [comparison.a, comparison.b]
    tracks = tracks_of(runs, comparison.matching)[1] if comparison.rule is MatchRule.CHANGE else {}
    return [set(tracks[run].numbers) for run in runs if tracks]


def _likeness(comparison: Comparison, a: Steps, x: int, b: Steps, y: int) -> Likeness:
    if digest_at(a.action_digests, x) != digest_at(b.action_digests, y):
        return Likeness.OTHER_ARGUMENTS
    if results_differ(a, x, b, y):
        return Likeness.OTHER_RESULT
    if a.has(x, RESULT_UNKNOWN) or b.has(y, RESULT_UNKNOWN):
        return Likeness.UNKNOWN
    if comparison.matching.masks:
        a, b = comparison.a.transcript.steps, comparison.b.transcript.steps
        if digest_at(a.action_digests, x) != digest_at(b.action_digests, y) or results_differ(a, x, b, y):
            return Likeness.MASKED
    return Likeness.SAME


def fold(lines: Sequence[Line], kept: Collection[int] = ()) -> list[int | range]:
    """The lines to show, by position, with a range for each folded stretch. A difference keeps its neighbours."""
    shown = {*kept, len(lines) - 1}
    for at, line in enumerate(lines):
        if line.likeness or any(line.drift):
            shown.update((at - 1, at, at + 1) if line.differs else (at,))
    items: list[int | range] = []
    for is_shown, group in groupby(range(len(lines)), key=shown.__contains__):
        stretch = list(group)
        items += stretch if is_shown or len(stretch) < _FEWEST_FOLDED else [range(stretch[0], stretch[-1] + 1)]
    return items
