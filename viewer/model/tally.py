"""Counts of successes, with their 95% intervals."""

import math
from typing import NamedTuple

Z = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its 95% interval, where one can be given."""

    value: float
    low: float | None = None
    high: float | None = None


class Tally(NamedTuple):
    successes: int
    runs: int

    def __str__(self) -> str:
        return f"{self.successes:,}/{self.runs:,}"

    @property
    def rate(self) -> Estimate:
        return Estimate(self.successes / self.runs, *wilson(self.successes / self.runs, self.runs))


def wilson(rate: float, size: float) -> tuple[float, float]:
    centre = rate + Z**2 / (2 * size)
    margin = Z * math.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
    scale = 1 + Z**2 / size
    return max(0.0, min(rate, (centre - margin) / scale)), min(1.0, max(rate, (centre + margin) / scale))


def _cautious_wilson(tally: Tally) -> tuple[float, float]:
    """Corrected for continuity. Without that, two runs against two would seem to show a difference."""
    low, high = (min(max(tally.successes + shift, 0), tally.runs) / tally.runs for shift in (-0.5, 0.5))
    return wilson(low, tally.runs)[0], wilson(high, tally.runs)[1]


def difference_of(left: Tally, right: Tally) -> Estimate:
    """Newcombe's interval."""
    p, q = left.successes / left.runs, right.successes / right.runs
    (p_low, p_high), (q_low, q_high) = _cautious_wilson(left), _cautious_wilson(right)
    return Estimate(p - q, p - q - math.hypot(p - p_low, q_high - q), p - q + math.hypot(p_high - p, q - q_low))
