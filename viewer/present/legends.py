"""What the graph's signs mean, on screen and on paper, and what drift does not mean."""

from typing import NamedTuple

from viewer.graph.scene import Tie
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
FAILURE_WORDS = {StepFlag.ERROR: "failed", StepFlag.REFUSED: "refused"}
TIE_WORDS = {Tie.CHANGE: "same change", Tie.EFFECT: "same effect", Tie.DIFFERENT: "made differently"}


def paper_legend() -> str:
    return (
        "Read from left to right. A block is a step, the taller the more it did, and a pill is a stretch of steps. "
        "A thicker lane has more runs, and ends in ✓ or ✕ where their outcome is recorded. "
        "A tree's key is below its first part."
    )
