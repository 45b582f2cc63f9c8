"""Ranks forks by how well they separate success from failure.

Runs are compared only within one task and one group, or a stronger model's habits would pass for causes of success.
Outcomes are shuffled within each of those strata, and each shuffle's best p-value over every fork is kept. A fork's
corrected p-value is the share of shuffles whose best is as good (Westfall and Young's single-step method). Unlike
Bonferroni's, this does not charge for forks that overlap or that are too small ever to look good.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from viewer.cohort import statistics
from viewer.cohort.groups import Task
from viewer.cohort.measures import is_whole
from viewer.cohort.rates import result_of, tally
from viewer.cohort.splits import Kind, Split, splits_of
from viewer.cohort.statistics import ALPHA, SHUFFLES, Floats, Integers
from viewer.graph.match import Matching
from viewer.model.run import Run
from viewer.model.tally import Estimate, Tally
from viewer.text import count, one_line


@dataclass(eq=False)
class RankedFork:
    # One split, or for a pooled fork one or more from each task.
    splits: list[Split]
    kind: Kind | None
    p: float
    # What a perfect separation of the same runs would give.
    best_possible_p: float
    group_of: Mapping[Run, str]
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
    def _within(self) -> list[tuple[Tally, Tally]]:
        sides = (pair for split in self.splits for pair in _within_groups(split, self.group_of))
        return [(tally(chosen), tally(others)) for chosen, others in sides]

    @cached_property
    def difference(self) -> Estimate:
        """The first side's success rate less the other's: within tasks, and within groups unless it follows them."""
        return statistics.rate_difference(self.strata if self.follows_groups or not self._within else self._within)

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
        if self.follows_groups:
            return "follows the groups"
        return "beyond chance" if self.is_significant else "could be chance" if self.has_enough_runs else "too few runs"

    @cached_property
    def follows_groups(self) -> bool:
        """Whether the groups' own success rates account for most of what sets its sides apart."""
        across = _excess(self.strata)
        return not self.is_significant and abs(across) > 1e-9 and _excess(self._within) / across <= 0.5


def _excess(strata: Sequence[tuple[Tally, Tally]]) -> float:
    """How many more successes the first sides have than their share."""
    return sum(a.successes - a.runs * (a.successes + b.successes) / (a.runs + b.runs) for a, b in strata)


def _by_group(runs: Sequence[Run], group_of: Mapping[Run, str]) -> dict[str, list[Run]]:
    members: dict[str, list[Run]] = {}
    for run in runs:
        members.setdefault(group_of[run], []).append(run)
    return members


def _within_groups(split: Split, group_of: Mapping[Run, str]) -> list[tuple[list[Run], list[Run]]]:
    """The two sides, for each group that has runs on both."""
    chosen, others = _by_group(split.chosen, group_of), _by_group(split.others, group_of)
    return [(runs, others[name]) for name, runs in chosen.items() if name in others]


@dataclass
class Ranking:
    # Those whose sides differ in success at all, best first.
    forks: list[RankedFork] = field(default_factory=list)
    # How many were tested, the rest included.
    tested: int = 0
    runs: int = 0
    # Tasks with both a success and a failure. The others cannot tell forks apart.
    mixed_tasks: int = 0
    # Those of them in which a single group has both.
    mixed_within_groups: int = 0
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
    """Sums over strata. Element 0 is for the outcomes as they are, and each further one for a shuffle."""

    excess: Floats = field(default_factory=lambda: np.zeros(SHUFFLES + 1))
    variance: Floats = field(default_factory=lambda: np.zeros(SHUFFLES + 1))
    # The furthest that the successes of the observed strata could lean, each way.
    extremes: Floats = field(default_factory=lambda: np.zeros(2))

    def add(self, stratum: "_Counts") -> None:
        chosen, runs, successes, chosen_successes = stratum
        self.excess += chosen_successes - chosen * successes / runs
        self.variance += chosen * (runs - chosen) * successes * (runs - successes) / (runs**2 * (runs - 1))
        found = int(successes[0])
        self.extremes += np.array([min(chosen, found), max(0, chosen + found - runs)]) - chosen * found / runs

    def tested(self) -> tuple[Floats, float]:
        possible = statistics.pooled_p(self.extremes, self.variance[:1]).min()
        return statistics.pooled_p(self.excess, self.variance), float(possible)


class _Counts(NamedTuple):
    """One group's runs at a split: how many, and for each shuffle how many of them succeed."""

    chosen: int
    runs: int
    successes: Integers
    chosen_successes: Integers


def is_rankable(run: Run) -> bool:
    """A run with steps missing would pass for one that omitted them."""
    return is_whole(run) and result_of(run) is not None


def rank_forks(
    tasks: Sequence[Task],
    matching: Matching,
    group_of: Mapping[Run, str] | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Ranking:
    ranking, random = Ranking(), statistics.generator()
    group_of = group_of or {run: "" for task in tasks for run in task.runs}
    best, perfect = np.ones(SHUFFLES + 1), np.zeros(SHUFFLES + 1)
    forks: list[RankedFork] = []
    pools: dict[Kind, _Pool] = defaultdict(_Pool)
    pooled: dict[Kind, list[Split]] = defaultdict(list)

    def add(splits: list[Split], kind: Kind | None, p: Floats, possible: float) -> None:
        np.minimum(best, p, out=best)
        forks.append(RankedFork(splits, kind, float(p[0]), possible, group_of))

    for whole in tasks:
        tick()
        task = Task(whole.title, list(filter(is_rankable, whole.runs)))
        ranking.runs += len(task.runs)
        if len(task.runs) < 2:
            continue
        own, kinds = splits_of(task, matching)
        for kind, splits in kinds.items():
            pooled[kind] += splits
        if tally(task.runs).successes in (0, len(task.runs)):
            continue
        ranking.mixed_tasks += 1
        outcomes = _shuffled_within_groups(task, group_of, random)
        ranking.mixed_within_groups += bool(outcomes)
        for split in own:
            strata = _strata(split, group_of, outcomes)
            add([split], None, *_tested(strata))
            perfect += _is_perfect(strata)
        for kind, splits in kinds.items():
            for stratum in (one for split in splits for one in _strata(split, group_of, outcomes)):
                pools[kind].add(stratum)
    for kind, splits in sorted(pooled.items()):
        if len({split.task for split in splits}) > 1:
            add(splits, kind, *pools[kind].tested())
    ranking.perfect, ranking.shuffled_perfect = int(perfect[0]), float(perfect[1:].mean())
    return _corrected(ranking, forks, best[1:])


def _shuffled_within_groups(
    task: Task, group_of: Mapping[Run, str], random: np.random.Generator
) -> dict[Run, Integers]:
    """Only for groups with both a success and a failure in this task, since the others can show nothing."""
    outcomes: dict[Run, Integers] = {}
    for runs in _by_group(task.runs, group_of).values():
        if 0 < tally(runs).successes < len(runs):
            shuffles = statistics.with_shuffles([bool(result_of(run)) for run in runs], random)
            outcomes.update(zip(runs, np.ascontiguousarray(shuffles.T), strict=True))
    return outcomes


def _strata(split: Split, group_of: Mapping[Run, str], outcomes: dict[Run, Integers]) -> list[_Counts]:
    strata = []
    for chosen, others in _within_groups(split, group_of):
        if chosen[0] in outcomes:
            first, rest = (reduce(np.add, map(outcomes.__getitem__, side)) for side in (chosen, others))
            strata.append(_Counts(len(chosen), len(chosen) + len(others), first + rest, first))
    return strata


def _is_perfect(strata: list[_Counts]) -> Integers | int:
    """For each shuffle, whether one side has every success and the other every failure."""
    first, rest = (
        sum(one.chosen_successes for one in strata),
        sum(one.successes - one.chosen_successes for one in strata),
    )
    chosen, others = sum(one.chosen for one in strata), sum(one.runs - one.chosen for one in strata)
    return np.asarray(((first == chosen) & (rest == 0)) | ((first == 0) & (rest == others))) if strata else 0


def _tested(strata: list[_Counts]) -> tuple[Floats, float]:
    """The p-value under each shuffle, and the best that these runs could give."""
    if not strata:
        return np.ones(SHUFFLES + 1), 1.0
    if len(strata) == 1:
        chosen, runs, successes, chosen_successes = strata[0]
        return statistics.fisher_p(runs, chosen, successes, chosen_successes), statistics.smallest_fisher_p(
            runs, chosen
        )
    pool = _Pool()
    for stratum in strata:
        pool.add(stratum)
    return pool.tested()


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


def _merit(fork: RankedFork) -> tuple[bool, bool, float, float]:
    """By p, and among forks that could be chance by the difference, discounted by how little its interval allows."""
    value, low, high = fork.difference
    least = (low or 0) if value > 0 else -(high or 0)
    return (
        not fork.is_significant,
        fork.follows_groups,
        fork.p if fork.is_significant else 1 if fork.follows_groups else round(fork.corrected_p, 2),
        -round(abs(value) + least, 9),
    )
