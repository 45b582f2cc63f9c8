"""Ranks forks by how well they separate success from failure.

Outcomes are shuffled within each task, and each shuffle's best p-value over every fork is kept. A fork's corrected
p-value is the share of shuffles whose best is as good (Westfall and Young's single-step method). Unlike Bonferroni's,
this does not charge for forks that overlap or that are too small ever to look good.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from viewer.cohort import statistics
from viewer.cohort.groups import Task
from viewer.cohort.rates import tally
from viewer.cohort.splits import Kind, Split, splits_of
from viewer.cohort.statistics import ALPHA, SHUFFLES, Floats, Integers
from viewer.graph.match import Matching
from viewer.model.run import Run
from viewer.model.tally import Estimate, Tally
from viewer.model.transcript import StepFlag
from viewer.text import count, one_line


@dataclass(eq=False)
class RankedFork:
    # One split, or for a pooled fork one or more from each task.
    splits: list[Split]
    kind: Kind | None
    p: float
    # What a perfect separation of the same runs would give.
    best_possible_p: float
    corrected_p: float = 1.0
    # False when even a perfect separation would not survive the correction.
    has_enough_runs: bool = False

    @cached_property
    def strata(self) -> list[tuple[Tally, Tally]]:
        return [(tally(split.chosen), tally(split.others)) for split in self.splits]

    @cached_property
    def tallies(self) -> tuple[Tally, Tally]:
        return statistics.total([left for left, _ in self.strata]), statistics.total(
            [right for _, right in self.strata]
        )

    @cached_property
    def difference(self) -> Estimate:
        """The success rate on the first side less that on the other, within tasks."""
        return statistics.rate_difference(self.strata)

    @cached_property
    def tasks(self) -> list[Task]:
        return list(dict.fromkeys(split.task for split in self.splits))

    @property
    def runs(self) -> list[Run]:
        return [run for split in self.splits for run in (*split.chosen, *split.others)]

    @property
    def place(self) -> str:
        if self.kind:
            return f"pooled over {count(len(self.tasks), 'task')}"
        split = self.splits[0]
        step = "" if split.after_step is None else f", step {split.after_step + 1}"
        return one_line(split.task.title, 60) + step

    @property
    def sides(self) -> tuple[str, str]:
        if self.kind:
            return self.kind.sides
        first, *others = self.splits[0].labels
        if first == f"omits {others[0]}":
            return first, "makes it"
        if len(others) == 1:
            return first, others[0]
        instead = " or ".join(others) if len(others) == 2 else f"{len(others)} other ways"
        return first, f"omits it: {instead}" if self.splits[0].is_omitted else instead

    @property
    def branches(self) -> list[tuple[str, list[Run]]]:
        if self.kind is None:
            return [(label, way.runs) for label, way in zip(self.splits[0].labels, self.splits[0].ways, strict=True)]
        chosen = [run for split in self.splits for run in split.chosen]
        return list(zip(self.sides, (chosen, [run for split in self.splits for run in split.others]), strict=True))

    @property
    def is_significant(self) -> bool:
        return self.corrected_p <= ALPHA

    @property
    def reading(self) -> str:
        return "beyond chance" if self.is_significant else "could be chance" if self.has_enough_runs else "too few runs"

    def follows(self, group_of: dict[Run, str]) -> bool:
        """Whether the fork only tells the groups apart, so that any other difference between them may be the cause."""
        sides = [({group_of[run] for run in s.chosen}, {group_of[run] for run in s.others}) for s in self.splits]
        return all(left.isdisjoint(right) for left, right in sides)


@dataclass
class Ranking:
    # Those whose sides differ in success at all, best first.
    forks: list[RankedFork] = field(default_factory=list)
    # How many were tested, the rest included.
    tested: int = 0
    runs: int = 0
    # Tasks with both a success and a failure. The others cannot tell forks apart.
    mixed_tasks: int = 0
    # Forks within one task that put every success on one side: as found, and on average when shuffled.
    perfect: int = 0
    shuffled_perfect: float = 0.0
    # The median, over shuffles, of the best uncorrected p-value.
    shuffled_best_p: float = 1.0
    has_enough_runs: bool = False

    @property
    def significant(self) -> list[RankedFork]:
        return [fork for fork in self.forks if fork.is_significant]


@dataclass
class _Pool:
    splits: list[Split] = field(default_factory=list)
    excess: Floats = field(default_factory=lambda: np.zeros(SHUFFLES + 1))
    variance: Floats = field(default_factory=lambda: np.zeros(SHUFFLES + 1))
    # The furthest that the successes of the observed strata could lean, each way.
    extremes: Floats = field(default_factory=lambda: np.zeros(2))

    def add(self, split: Split, successes: Integers, chosen_successes: Integers) -> None:
        chosen, runs = len(split.chosen), len(split.chosen) + len(split.others)
        self.excess += chosen_successes - chosen * successes / runs
        self.variance += chosen * (runs - chosen) * successes * (runs - successes) / (runs**2 * (runs - 1))
        found = int(successes[0])
        self.extremes += np.array([min(chosen, found), max(0, chosen + found - runs)]) - chosen * found / runs


def is_rankable(run: Run) -> bool:
    """A run with steps missing would pass for one that omitted them."""
    is_whole = bool(run.transcript) and not any(
        flags & StepFlag.LOST.value for flags in set(run.transcript.steps.flags)
    )
    return is_whole and run.summary.succeeded is not None


def rank_forks(tasks: Sequence[Task], matching: Matching, tick: Callable[[], None] = lambda: None) -> Ranking:
    ranking, random = Ranking(), statistics.generator()
    best, perfect = np.ones(SHUFFLES + 1), np.zeros(SHUFFLES + 1)
    forks: list[RankedFork] = []
    pools: dict[Kind, _Pool] = {}
    for whole in tasks:
        tick()
        task = Task(whole.title, list(filter(is_rankable, whole.runs)))
        ranking.runs += len(task.runs)
        if len(task.runs) < 2:
            continue
        own, kinds = splits_of(task, matching)
        for kind, splits in kinds.items():
            pools.setdefault(kind, _Pool()).splits += splits
        if tally(task.runs).successes in (0, len(task.runs)):
            continue
        ranking.mixed_tasks += 1
        counts = _counter(task, statistics.with_shuffles([bool(run.summary.succeeded) for run in task.runs], random))
        for split in own:
            chosen, others = len(split.chosen), len(split.others)
            successes, chosen_successes = counts(split)
            p = statistics.fisher_p(chosen + others, chosen, successes, chosen_successes)
            np.minimum(best, p, out=best)
            perfect += ((chosen_successes == chosen) & (successes == chosen)) | (
                (chosen_successes == 0) & (successes == others)
            )
            forks.append(RankedFork([split], None, float(p[0]), statistics.smallest_fisher_p(chosen + others, chosen)))
        for kind, splits in kinds.items():
            for split in splits:
                pools[kind].add(split, *counts(split))
    for kind, pool in sorted(pools.items()):
        if len({split.task for split in pool.splits}) > 1:
            p = statistics.pooled_p(pool.excess, pool.variance)
            np.minimum(best, p, out=best)
            possible = statistics.pooled_p(pool.extremes, pool.variance[:1]).min()
            forks.append(RankedFork(pool.splits, kind, float(p[0]), float(possible)))
    ranking.perfect, ranking.shuffled_perfect = int(perfect[0]), float(perfect[1:].mean())
    return _corrected(ranking, forks, best[1:])


def _counter(task: Task, outcomes: Integers) -> Callable[[Split], tuple[Integers, Integers]]:
    """For each shuffle: the successes among a split's runs, and among those on its first side."""
    by_run, place = np.ascontiguousarray(outcomes.T), {run: at for at, run in enumerate(task.runs)}

    def counts(split: Split) -> tuple[Integers, Integers]:
        chosen, others = (by_run[[place[run] for run in side]].sum(axis=0) for side in (split.chosen, split.others))
        return chosen + others, chosen

    return counts


def _corrected(ranking: Ranking, forks: list[RankedFork], shuffled_best: Floats) -> Ranking:
    ordered = np.sort(shuffled_best)

    def corrected(p: float) -> float:
        return max(p, (1 + int(np.searchsorted(ordered, p * (1 + 1e-9), "right"))) / (SHUFFLES + 1))

    for fork in forks:
        fork.corrected_p = corrected(fork.p)
        fork.has_enough_runs = corrected(min(fork.p, fork.best_possible_p)) <= ALPHA
    ranking.tested = len(forks)
    ranking.shuffled_best_p = float(np.median(ordered))
    ranking.has_enough_runs = any(fork.has_enough_runs for fork in forks)
    ranking.forks = sorted((fork for fork in forks if abs(fork.difference.value) > 1e-12), key=_merit)
    return ranking


def _merit(fork: RankedFork) -> tuple[bool, float, float]:
    """By p, and among forks that could be chance by the difference, discounted by how little its interval allows."""
    value, low, high = fork.difference
    least = (low or 0) if value > 0 else -(high or 0)
    return (
        not fork.is_significant,
        fork.p if fork.is_significant else round(fork.corrected_p, 2),
        -round(abs(value) + least, 9),
    )
