"""What a recheck found."""

from dataclasses import dataclass, field
from typing import Any

from viewer.compare.values import differences, shown_sides
from viewer.text import count, show_value
from viewer.verify.authenticity import Authenticity
from viewer.verify.finding import Result


@dataclass(frozen=True)
class Disagreement:
    subject: str
    fact: str
    stated: Any
    now: Any

    def sides(self) -> tuple[str, str]:
        """Of two structures, the first place where they differ."""
        stated, now = self.stated, self.now
        if type(stated) is type(now) and isinstance(stated, dict | list) and (found := differences(stated, now)):
            a, b = shown_sides(found[0], 140)
            return f"{found[0].path}: {a}", f"{found[0].path}: {b}"
        return _shown_whole(stated), _shown_whole(now)


def _shown_whole(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict) and "message" in value[0]:
        value = f"{value[0].get('result')}: {value[0]['message']}"
    return "(none)" if value is None else show_value(value, 160)


@dataclass
class Recheck:
    agreed: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    # What could be neither confirmed nor refuted.
    unchecked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # What a corrected reader or a later release gives differently, from the same bytes.
    revised: list[Disagreement] = field(default_factory=list)
    handovers: list[Authenticity] = field(default_factory=list)

    @property
    def result(self) -> Result:
        return Result.FAIL if self.disagreements else Result.UNKNOWN if self.unchecked else Result.PASS

    @property
    def summary(self) -> str:
        agreed = f"{count(self.agreed, 'statement')} {'agrees' if self.agreed == 1 else 'agree'}"
        if any(found.result is Result.FAIL for found in self.handovers):
            return "The handover is not as it was signed, so nothing in it can be relied on."
        if self.disagreements:
            return f"The report does not agree with the evidence: {agreed}, {len(self.disagreements):,} not."
        if self.unchecked:
            return f"Undetermined: {agreed} and none disagrees, but not everything could be checked."
        return f"The report agrees with the evidence: all {agreed}."
