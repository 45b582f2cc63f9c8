"""How two groups behave on the tasks that both ran, and on which tasks they fare differently.

Each task counts once, with the mean of a group's runs of it. Runs that crashed are left out.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from statistics import fmean

from viewer.cohort import statistics
from viewer.cohort.groups import Task
from viewer.cohort.measures import MEASURES, Measure, Measurements
from viewer.cohort.rates import tally
from viewer.model.run import Run
from viewer.model.tally import Estimate, Tally


@dataclass(eq=False)
class Matchup:
    """One task, with the runs of each group that is compared."""

    task: Task
    sides: list[list[Run]]

    @property
    def runs(self) -> list[Run]:
        """The pair to compare first."""
        return list(dict.fromkeys([*self.pair, *(run for side in self.sides for run in side)]))

    @cached_property
    def tallies(self) -> list[Tally]:
        return list(map(tally, self.sides))

    @property
    def gap(self) -> float | None:
        """The first side's success rate less the second's, if both are known."""
        rates = [found.successes / found.runs for found in self.tallies if found.runs]
        return rates[0] - rates[1] if len(rates) == 2 else None

    @property
    def pair(self) -> list[Run]:
        """The runs to compare: a failure of the side that did worse, then a success of the other."""
        if len(self.sides) == 1:
            ordered = sorted(self.sides[0], key=lambda run: run.summary.succeeded is not False)
            return list(dict.fromkeys((ordered[0], max(ordered[::-1], key=lambda run: bool(run.summary.succeeded)))))
        worse, better = self.sides[::-1] if (self.gap or 0) > 0 else self.sides
        failure = min(worse, key=lambda run: run.summary.succeeded is not False)
        return [failure, max(better, key=lambda run: bool(run.summary.succeeded))]


@dataclass(eq=False)
class Contrast:
    measure: Measure
    # For each task in which every side records it, the sides' means.
    values: dict[Matchup, list[float]]
    means: list[Estimate]
    # The first side less the second. None with one group.
    difference: Estimate | None = None
    p: float | None = None
    corrected_p: float | None = None

    @property
    def is_significant(self) -> bool:
        return self.corrected_p is not None and self.corrected_p <= statistics.ALPHA

    @property
    def reading(self) -> str:
        if self.difference is None:
            return ""
        if self.difference.low is None:
            return "too few tasks"
        return "beyond chance" if self.is_significant else "could be chance"


@dataclass
class Behaviour:
    # One group, or the two that share the most tasks.
    sides: list[str] = field(default_factory=list)
    matchups: list[Matchup] = field(default_factory=list)
    contrasts: list[Contrast] = field(default_factory=list)
    # Runs of the matchups that have steps missing, or could not be read again.
    unmeasured: int = 0
    by_users_table: bool = False

    @property
    def disagreements(self) -> list[Matchup]:
        """Where one side did better than the other, the widest gaps first."""
        return sorted((one for one in self.matchups if one.gap), key=lambda one: -abs(one.gap or 0))


def matchups_of(tasks: Sequence[Task], group_of: dict[Run, str], names: list[str]) -> tuple[list[str], list[Matchup]]:
    members = []
    for task in tasks:
        by_group: dict[str, list[Run]] = {}
        for run in (run for run in task.runs if not run.summary.is_crash):
            by_group.setdefault(group_of[run], []).append(run)
        members.append(by_group)
    if len(names) > 2:
        order = {name: at for at, name in enumerate(names)}
        shared = Counter(
            pair for groups in members for pair in combinations(sorted(map(order.__getitem__, groups))[:50], 2)
        )
        names = [names[at] for at in max(sorted(shared), key=shared.__getitem__, default=(0, 1))]
    paired = zip(tasks, members, strict=True)
    return names, [Matchup(task, [by[name] for name in names]) for task, by in paired if by.keys() >= set(names)]


def behaviour_of(sides: list[str], matchups: list[Matchup], measurements: Measurements) -> Behaviour:
    contrasts = [found for measure in MEASURES if (found := _contrast(measure, matchups, measurements))]
    tested = [one for one in contrasts if one.p is not None]
    for one, corrected in zip(tested, statistics.holm([one.p or 0 for one in tested]), strict=True):
        one.corrected_p = corrected
    used = [measurements[run] for matchup in matchups for side in matchup.sides for run in side]
    unmeasured = sum(not one.values for one in used)
    return Behaviour(sides, matchups, contrasts, unmeasured, any(one.by_users_table for one in used))


def _contrast(measure: Measure, matchups: Sequence[Matchup], measurements: Measurements) -> Contrast | None:
    values = {}
    for matchup in matchups:
        recorded = [[measurements[run].values.get(measure.key) for run in side] for side in matchup.sides]
        known = [[value for value in side if value is not None] for side in recorded]
        if all(known):
            values[matchup] = list(map(fmean, known))
    if not any(map(any, values.values())):
        return None
    sides = list(zip(*values.values(), strict=True))
    contrast = Contrast(measure, values, list(map(statistics.typical_mean, sides)))
    if len(sides) == 2:
        differences = [first - second for first, second in values.values()]
        contrast.difference, contrast.p = statistics.typical_mean(differences), statistics.sign_flip_p(differences)
    return contrast
