"""Intervals and tests, for counts of successes and for means over tasks."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from viewer.model.tally import Estimate, Tally, Z, difference_of, wilson

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ALPHA = 0.05
SHUFFLES = 999
RESAMPLES = 1000
FLIPS = 4095
# With fewer tasks than this, resampling them gives intervals that are too narrow.
FEWEST_TASKS = 10


def total(tallies: Sequence[Tally]) -> Tally:
    return Tally(sum(tally.successes for tally in tallies), sum(tally.runs for tally in tallies))


def generator() -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(0))


def clustered_rate(tasks: Sequence[Tally]) -> Estimate:
    """Wilson's interval, on the number of independent runs that the runs of these tasks are worth."""
    whole = total(tasks)
    rate, size = whole.successes / whole.runs, float(whole.runs)
    if len(tasks) > 1:
        spread = sum((task.successes - rate * task.runs) ** 2 for task in tasks) * len(tasks) / (len(tasks) - 1)
        if rate in (0, 1):
            size = len(tasks)
        elif spread:
            size = min(size, rate * (1 - rate) * whole.runs**2 / spread)
    return Estimate(rate, *wilson(rate, size))


def rate_difference(strata: Sequence[tuple[Tally, Tally]]) -> Estimate:
    """Newcombe's interval for one stratum; for several, Mantel-Haenszel's estimate with Sato's variance inverted."""
    if len(strata) == 1:
        return difference_of(*strata[0])
    x, m, y, n = np.array([[*left, *right] for left, right in strata], dtype=float).T
    size = m + n
    weight = float((m * n / size).sum())
    value = float(((x * n - y * m) / size).sum()) / weight
    slope = float(((m**2 * y - n**2 * x + m * n * (n - m) / 2) / size**2).sum()) / weight**2
    level = float(((x * (n - y) + y * (m - x)) / (2 * size)).sum()) / weight**2
    centre = value + Z**2 * slope / 2
    margin = math.sqrt(max(centre**2 - value**2 + Z**2 * level, 0))
    return Estimate(value, max(-1.0, centre - margin), min(1.0, centre + margin))


def fisher_p(runs: int, chosen: int, successes: Integers, chosen_successes: Integers) -> Floats:
    """Fisher's exact two-sided p for each pair of counts, where `chosen` of the `runs` are on one side."""
    fewest = int(successes.min())
    return _fisher_table(runs, chosen, fewest, int(successes.max()))[successes - fewest, chosen_successes]


def smallest_fisher_p(runs: int, chosen: int) -> float:
    """What a perfect split of this size would give."""
    return float(_fisher_table(runs, chosen, chosen, chosen).min())


@lru_cache(maxsize=2048)
def _fisher_table(runs: int, chosen: int, fewest: int, most: int) -> Floats:
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, runs + 1)))])
    table = np.ones((most - fewest + 1, chosen + 1))
    for successes in range(fewest, most + 1):
        k = np.arange(max(0, chosen + successes - runs), min(chosen, successes) + 1)
        cells = (k, chosen - k, successes - k, runs - chosen - successes + k)
        logs = -np.sum([log_factorial[cell] for cell in cells], axis=0)
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        ordered = np.sort(chances)
        table[successes - fewest, k] = np.cumsum(ordered)[np.searchsorted(ordered, chances * (1 + 1e-7), "right") - 1]
    return np.minimum(table, 1.0)


def pooled_p(excess: Floats, variance: Floats) -> Floats:
    """The Cochran-Mantel-Haenszel test, with the correction for continuity."""
    z = np.maximum(np.abs(excess) - 0.5, 0) / np.sqrt(np.maximum(variance, 1e-12))
    # A thousand shuffles of a few runs give only a few different values.
    values, places = np.unique(z / math.sqrt(2), return_inverse=True)
    return np.array(list(map(math.erfc, values.tolist())))[places]


def resampled(tasks: int) -> Floats | None:
    """How often each task is drawn in each resample; None with too few tasks."""
    if tasks < FEWEST_TASKS:
        return None
    return generator().multinomial(tasks, np.full(tasks, 1 / tasks), RESAMPLES).astype(float)


def mean_over_tasks(values: Sequence[float]) -> Estimate:
    mean, draws = float(np.mean(values)), resampled(len(values))
    if draws is None:
        return Estimate(mean)
    low, high = np.quantile(draws @ np.array(values) / len(values), [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(mean, float(low), float(high))


def with_shuffles(values: Sequence[int], random: np.random.Generator) -> Integers:
    """Row 0 is the values as they are; each further row is a shuffle of them."""
    rows = np.tile(np.array(values, dtype=np.int64), (SHUFFLES + 1, 1))
    rows[1:] = random.permuted(rows[1:], axis=1)
    return rows


def share_as_large(scores: Floats) -> float:
    """The p-value of row 0 among its shuffles."""
    return float(np.mean(scores >= scores[0] - 1e-9))


@lru_cache(maxsize=4)
def _subsets(size: int) -> NDArray[np.bool_]:
    """A row for each subset but the empty one, or a sample of them where there are too many."""
    if 2**size <= FLIPS + 1:
        return (np.arange(1, 2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    drawn = generator().integers(0, 2, (FLIPS, size), dtype=np.bool_)
    return drawn[drawn.any(axis=1)]


def _subset_sums(values: Sequence[float]) -> tuple[Floats, Integers]:
    subsets = _subsets(len(values))
    return np.einsum("ij,j->i", subsets, np.sort(values).astype(float)), subsets.sum(axis=1)


def sign_flip_p(differences: Sequence[float]) -> float:
    """How often swapping the two sides of some tasks gives a total as far from zero."""
    total, (flipped, _) = float(np.sum(differences)), _subset_sums(differences)
    slack = 1e-9 * float(np.abs(differences).sum())
    return (1 + int((np.abs(total - 2 * flipped) >= abs(total) - slack).sum())) / (len(flipped) + 1)


def typical_mean(values: Sequence[float]) -> Estimate:
    """The interval holds the means that `sign_flip_p` would not reject, which are those of subsets (Hartigan, 1969).

    Unlike resampling, it is not too narrow for few tasks. Fewer than six give none.
    """
    sums, sizes = _subset_sums(values)
    means, outside = np.sort(sums / sizes), int(ALPHA / 2 * (len(sizes) + 1))
    mean = math.fsum(values) / len(values)
    if not outside:
        return Estimate(mean)
    return Estimate(mean, min(mean, float(means[outside - 1])), max(mean, float(means[-outside])))


def holm(ps: Sequence[float]) -> list[float]:
    """Corrected for testing them all."""
    corrected, worst = [1.0] * len(ps), 0.0
    for rank, at in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[at] = worst = min(1.0, max(worst, (len(ps) - rank) * ps[at]))
    return corrected
