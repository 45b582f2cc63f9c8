"""A cohort's three figures as plain data, which the window and the exported files both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from viewer.cohort.agreement import Series
from viewer.cohort.ranking import RankedFork
from viewer.cohort.rates import tally
from viewer.model.run import Run
from viewer.model.tally import Estimate, Tally

TOGETHER_TITLE = "Pairs still together"
FIRST_FORK_TITLE = "Where pairs first part"
OUTCOMES_TITLE = "Success by branch"
_MOST_BINS = 24
MOST_BRANCHES = 6


class Curve(NamedTuple):
    """The corners of a staircase, with those of its band where there is one."""

    steps: list[int]
    shares: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Histogram:
    # Bin N holds steps N * width + 1 to (N + 1) * width.
    width: int
    # For each series, the share of its pairs that first part in each bin.
    shares: list[list[float]]

    def bar(self, series: int, bin_number: int) -> tuple[float, float]:
        """Where a bar begins and ends along the steps."""
        breadth = self.width * 0.84 / len(self.shares)
        left = bin_number * self.width + 0.5 + self.width * 0.08 + series * breadth
        return left, left + breadth


class BranchOutcome(NamedTuple):
    label: str
    runs: list[Run]
    outcomes: Tally
    rate: Estimate


def last_step(series: Sequence[Series]) -> int:
    return max((one.points[-1].step for one in series), default=0) + 1


def curve(series: Series, end: int) -> Curve:
    points = series.points
    steps = [0, *(point.step for point in points[1:] for _ in range(2)), end]
    shares = [point.together for point in points for _ in range(2)]
    low = [share.low for share in shares if share.low is not None]
    return Curve(steps, [share.value for share in shares], low, [s.high for s in shares if s.high is not None])


def histogram(series: Sequence[Series]) -> Histogram:
    end = max(last_step(series) - 1, 1)
    width = math.ceil(end / _MOST_BINS)
    shares = [[0.0] * math.ceil(end / width) for _ in series]
    for bins, one in zip(shares, series, strict=True):
        for point in one.points[1:]:
            bins[(point.step - 1) // width] += point.forks / len(one.pairs)
    return Histogram(width, shares)


def branch_outcomes(fork: RankedFork, most: int = MOST_BRANCHES) -> list[BranchOutcome]:
    branches = fork.branches
    if len(branches) > most:
        # The ways after the first are ordered rarest first.
        cut = len(branches) + 2 - most
        rare, common = branches[1:cut], branches[cut:]
        branches = [branches[0], *common, (f"{len(rare)} other ways", [run for _, runs in rare for run in runs])]
    return [BranchOutcome(label, runs, (found := tally(runs)), found.rate) for label, runs in branches]


def whole_ticks(end: float, most: int = 8) -> list[int]:
    """Round whole numbers from 0 to `end`."""
    spacing = next(size for power in range(12) for base in (1, 2, 5) if end / (size := base * 10**power) <= most)
    return list(range(0, int(end) + 1, spacing))
