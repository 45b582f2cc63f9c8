"""A place, outside the steps and the drift, where two records differ or cannot be shown to agree."""

from dataclasses import dataclass
from enum import StrEnum

from viewer.compare.values import Difference


class Doubt(StrEnum):
    """Why it cannot be told whether the runs differ there."""

    WITHHELD = "withheld"
    CUT = "cut"
    GAP = "gap"
    ONE_SIDED = "one_sided"
    ALIAS = "alias"


@dataclass(frozen=True)
class Discrepancy(Difference):
    # Such as "the system prompt" or "the check tests".
    what: str
    # Each run's own step. One past the last is the run's end; None is the manifest, or a run without the event.
    a_step: int | None = None
    b_step: int | None = None
    doubt: Doubt | None = None

    @property
    def step(self) -> int | None:
        return self.a_step or self.b_step
