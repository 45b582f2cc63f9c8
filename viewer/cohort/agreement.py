"""How long pairs of runs of one task stay together: across groups, and within a group as the baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import factorial, prod
from typing import NamedTuple

import numpy as np

from viewer.cohort import statistics
from viewer.cohort.groups import Task
from viewer.cohort.statistics import ALPHA, Floats
from viewer.compare.alignment import shared_prefix
from viewer.graph.deeds import deeds_of
from viewer.graph.match import Matching
from viewer.graph.tracks import tracks_of
from viewer.model.run import Run
from viewer.model.tally import Estimate
from viewer.model.transcript import StepFlag

# Pairs grow with the square of the runs, so a task gives at most this many runs from each group.
MOST_RUNS = 150


class Pair(NamedTuple):
    a: Run
    b: Run
    prefix: int
    parts: bool
    # Evidence is missing where they part, so they are only known to be together up to there.
    is_cut_short: bool
    # They have a further step in common after parting, other than boilerplate such as `ls`.
    rejoins: bool


class Point(NamedTuple):
    step: int
    # The share of pairs that are still together after this step.
    together: Estimate
    # How many pairs first part at it.
    forks: int


@dataclass
class Series:
    name: str
    is_baseline: bool
    tasks: int
    pairs: list[Pair]
    # Step 0, and each step at which some pair parts.
    points: list[Point]

    @property
    def share_first_step(self) -> int:
        return sum(pair.prefix > 0 for pair in self.pairs)

    @property
    def mean_prefix(self) -> float:
        return sum(pair.prefix for pair in self.pairs) / len(self.pairs)

    @property
    def rejoin(self) -> int:
        return sum(pair.rejoins for pair in self.pairs)

    @property
    def calls_only(self) -> tuple[int, float, int]:
        """The three figures above when replies, the steps of a run without actions, do not count."""
        calling = [pair for pair in self.pairs if pair.a.tools and pair.b.tools]
        prefixes = [pair.prefix for pair in calling]
        return sum(map(bool, prefixes)), sum(prefixes) / len(self.pairs), sum(pair.rejoins for pair in calling)

    @property
    def never_part(self) -> int:
        return sum(not pair.parts and not pair.is_cut_short for pair in self.pairs)

    @property
    def cut_short(self) -> int:
        return sum(pair.is_cut_short for pair in self.pairs)


@dataclass(frozen=True)
class BaselineTest:
    """Mean shared prefixes, each task counting once, over the tasks that have both kinds of pair."""

    tasks: int
    within: float
    between: float
    gap: Estimate
    p: float
    # False when so few runs could not reach significance, whatever they did.
    has_enough_runs: bool


def capped(task: Task, group_of: dict[Run, str]) -> list[Run]:
    """Content order is unrelated to behaviour, so the first runs in it are a fair sample."""
    seen: Counter[str] = Counter()
    kept = []
    for run in task.runs:
        seen[group_of[run]] += 1
        if seen[group_of[run]] <= MOST_RUNS:
            kept.append(run)
    return kept


def pairs_of(runs: Sequence[Run], matching: Matching) -> Iterator[Pair]:
    tracks = tracks_of(runs, matching)[1]
    batched = {run for run in runs if tracks[run].steps.has_batches()}
    lost = {run for run in runs if any(flags & StepFlag.LOST.value for flags in set(tracks[run].steps.flags))}

    # By the step alone, so that few of a task's runs need to be traced.
    telling: dict[bytes, bool] = {}

    def is_telling(run: Run, key: bytes) -> bool:
        if key not in telling:
            telling[key] = not deeds_of(run).is_boilerplate(tracks[run].numbers[tracks[run].keys.index(key)])
        return telling[key]

    for a, b in combinations(runs, 2):
        one, other = tracks[a], tracks[b]
        if a in batched or b in batched:
            cursors = one.cursor(), other.cursor()
            prefix = len(shared_prefix(*cursors))
            rest_a, rest_b = ([cursor.keys[step - 1] for step in cursor.rest()] for cursor in cursors)
        else:
            prefix = 0
            for left, right in zip(one.keys, other.keys, strict=False):
                if left != right:
                    break
                prefix += 1
            rest_a, rest_b = one.keys[prefix:], other.keys[prefix:]
        is_cut_short = not (a.transcript and b.transcript) or any(
            run in lost and tracks[run].steps.has(prefix + 1, StepFlag.LOST) for run in (a, b)
        )
        parts = bool(rest_a or rest_b) or one.end != other.end
        shared = set(rest_a).intersection(rest_b)
        rejoins = any(map(telling.get, shared)) or any(is_telling(a, key) for key in sorted(shared))
        yield Pair(a, b, prefix, parts and not is_cut_short, is_cut_short, rejoins)


def series_of(name: str, is_baseline: bool, by_task: list[list[Pair]]) -> Series:
    """A Kaplan-Meier curve, in which missing evidence censors a pair, with a band from resampling tasks."""
    pairs = [pair for task in by_task for pair in task]
    steps = np.array(sorted({pair.prefix + 1 for pair in pairs if pair.parts}), dtype=np.int64)
    parted, gone = np.zeros((2, len(by_task), len(steps)))
    for row, task in enumerate(by_task):
        forks = np.sort([pair.prefix + 1 for pair in task if pair.parts])
        cuts = np.sort([pair.prefix + 1 for pair in task if pair.is_cut_short])
        before = np.searchsorted(forks, steps, "left")
        parted[row] = np.searchsorted(forks, steps, "right") - before
        gone[row] = before + np.searchsorted(cuts, steps, "right")
    at_risk = np.array([len(task) for task in by_task])[:, None] - gone

    def curves(weights: Floats) -> Floats:
        return np.cumprod(1 - (weights @ parted) / np.maximum(weights @ at_risk, 1), axis=1)

    curve, draws = curves(np.ones((1, len(by_task))))[0].tolist(), statistics.resampled(len(by_task))
    if draws is None:
        shares = [Estimate(1.0), *map(Estimate, curve)]
    else:
        low, high = np.quantile(curves(draws), [ALPHA / 2, 1 - ALPHA / 2], axis=0).tolist()
        shares = [Estimate(1.0, 1.0, 1.0), *map(Estimate, curve, low, high)]
    points = map(Point, [0, *steps.tolist()], shares, [0, *parted.sum(axis=0).astype(int).tolist()])
    return Series(name, is_baseline, len(by_task), pairs, list(points))


def baseline_test(by_task: list[list[Pair]], group_of: dict[Run, str]) -> BaselineTest | None:
    """Do runs of different groups part sooner than runs of one group? Group names are shuffled within each task."""
    random = statistics.generator()
    withins, betweens = [], []
    orderings = 1.0
    for pairs in by_task:
        place = {run: at for at, run in enumerate(dict.fromkeys(run for pair in pairs for run in pair[:2]))}
        codes: dict[str, int] = {}
        labels = [codes.setdefault(group_of[run], len(codes)) for run in place]
        same = sum(group_of[pair.a] == group_of[pair.b] for pair in pairs)
        if same in (0, len(pairs)):
            continue
        prefixes = np.zeros((len(place), len(place)))
        for pair in pairs:
            prefixes[place[pair.a], place[pair.b]] = pair.prefix
        shuffled = statistics.with_shuffles(labels, random)
        inside = np.zeros(len(shuffled))
        for code in (code for code, size in Counter(labels).items() if size > 1):
            members = (shuffled == code).astype(float)
            inside += ((members @ prefixes) * members).sum(axis=1)
        withins.append(inside / same)
        betweens.append((prefixes.sum() - inside) / (len(pairs) - same))
        orderings *= min(_partitions(labels), 1e6) if orderings < 1e6 else 1
    if not withins:
        return None
    within, between = np.array(withins), np.array(betweens)
    gaps = within - between
    return BaselineTest(
        len(withins),
        float(within[:, 0].mean()),
        float(between[:, 0].mean()),
        statistics.mean_over_tasks(gaps[:, 0].tolist()),
        statistics.share_as_large(gaps.mean(axis=0)),
        orderings >= 1 / ALPHA,
    )


def _partitions(labels: list[int]) -> int:
    """How many different ways there are to split the runs into groups of these sizes."""
    sizes = list(Counter(labels).values())
    return factorial(len(labels)) // prod(map(factorial, [*sizes, *Counter(sizes).values()]))
