"""What the graph's signs mean, on screen and on paper, and what drift does not mean."""

from typing import NamedTuple

from viewer.model.sections import Category
from viewer.model.transcript import StepFlag

DRIFT_CAVEAT = "Drift is a candidate for the cause, not proof of it."


class Sign(NamedTuple):
    on_screen: str
    # The report's fonts have fewer symbols.
    on_paper: str
    tone: str
    meaning: str


# The most serious first. Only one fits beside a step's number on screen; the tooltip lists them all.
FLAG_SIGNS = {
    StepFlag.ALTERED: Sign("≠", "≠", "bad", "changed after sealing"),
    StepFlag.BYPASS: Sign("⚡", "!", "bad", "entropy bypass"),
    StepFlag.GAP: Sign("∅", "?", "doubt", "gap in the evidence"),
    StepFlag.CUT: Sign("✂", "?", "doubt", "cut result"),
    StepFlag.TRANSITION: Sign("⇄", "Δ", "doubt", "mid-run change"),
}
NOTE_SIGNS = {"note": "✎", "bookmark": "★", "tag": "#"}
DRIFT_BADGES = {category: f"{category} drift" for category in Category}
_SHAPES = ("◇ fork", "thicker lane = more runs", "✓ ✕ outcome")


def screen_legend(flags: int) -> list[str]:
    """Without the drift badges, which the window draws, and with only the flags that can appear."""
    return [*_SHAPES, *(f"{sign.on_screen} {sign.meaning}" for flag, sign in FLAG_SIGNS.items() if flags & flag)]


def paper_legend() -> str:
    meanings: dict[str, list[str]] = {}
    for sign in FLAG_SIGNS.values():
        meanings.setdefault(sign.on_paper, []).append(sign.meaning)
    entries = [
        *_SHAPES,
        "– outcome not recorded",
        *(f"{category[0].upper()} {meaning}" for category, meaning in DRIFT_BADGES.items()),
        *(f"{sign} {' or '.join(words)}" for sign, words in meanings.items()),
    ]
    return (
        "Read from left to right. A circle is a step and a pill is a stretch of steps, with their numbers below. "
        f"Signs: {'; '.join(entries)}."
    )
