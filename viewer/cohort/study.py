"""Studies a cohort: groups the runs, pairs them by task, and ranks the forks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count

from viewer.cohort.agreement import BaselineTest, Pair, Series, baseline_test, capped, pairs_of, series_of
from viewer.cohort.behaviour import Behaviour, behaviour_of, matchups_of
from viewer.cohort.groups import NOT_RECORDED, Task, choose_groups, group_runs, tasks_of
from viewer.cohort.measures import Measurements, measured
from viewer.cohort.ranking import RankedFork, Ranking, rank_forks
from viewer.cohort.rates import Group, SuccessGap, describe_group, success_gap
from viewer.graph.match import Matching
from viewer.model.run import Run


@dataclass
class Cohort:
    matching: Matching
    field: str
    groups: list[Group]
    # Every group that the field gives, the ones left out included.
    group_names: list[str]
    group_of: dict[Run, str]
    tasks: list[Task]
    # Tasks that only one group ran; with a single group, tasks that it ran only once.
    unpaired: list[Task]
    # Pairs across groups first, then the baselines. Only those that have a pair.
    series: list[Series]
    baseline_test: BaselineTest | None
    # Between the two sides of `behaviour`.
    success_gap: SuccessGap | None
    ranking: Ranking
    # Tasks with so many runs that only a sample of them was paired.
    capped_tasks: int
    behaviour: Behaviour

    def __post_init__(self) -> None:
        self._forks_by_task: dict[object, list[RankedFork]] = {}
        for fork in self.ranking.forks:
            if not fork.kind:
                self._forks_by_task.setdefault(fork.splits[0].task.key, []).append(fork)

    @property
    def runs(self) -> list[Run]:
        return list(self.group_of)

    def forks_in(self, task: Task) -> list[RankedFork]:
        """The task's own forks, best first."""
        return self._forks_by_task.get(task.key, [])

    def task_of(self, run: Run) -> Task | None:
        return next((task for task in self.tasks if run in task.runs), None)


def study(
    runs: Sequence[Run],
    matching: Matching,
    field: str = "model",
    only: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda _done, _total: None,
    named: Collection[str] = (),
    measure: Callable[[list[Run]], Measurements] = measured,
) -> Cohort:
    """`only` names the groups to keep, in order, and `named` has the paths opened. `progress` may raise to cancel."""
    every_group = group_runs(runs, field, named)
    groups = choose_groups(every_group, only)
    group_of = {run: name for name, members in groups.items() for run in members}
    tasks = tasks_of(group_of)
    done = count()

    def tick() -> None:
        progress(next(done), 2 * len(tasks))

    unpaired, by_task, capped_tasks = [], [], 0
    for task in tasks:
        tick()
        # The baseline uses the same tasks as the pairs across groups, or easy tasks could pass for a steady agent.
        if len({group_of[run] for run in task.runs} if len(groups) > 1 else task.runs) < 2:
            unpaired.append(task)
            continue
        kept = capped(task, group_of)
        capped_tasks += len(kept) < len(task.runs)
        by_task.append(list(pairs_of(kept, matching)))
    sides, matchups = matchups_of(tasks, group_of, list(groups))
    compared = [Task(one.task.title, [run for side in one.sides for run in side]) for one in matchups]
    measurements = measure([run for task in compared for run in task.runs])
    return Cohort(
        matching,
        field,
        [describe_group(name, members) for name, members in groups.items()],
        list(every_group),
        group_of,
        tasks,
        unpaired,
        _series(list(groups), group_of, by_task),
        baseline_test(by_task, group_of),
        success_gap(compared, group_of, sides[0]) if len(sides) == 2 else None,
        rank_forks(tasks, matching, group_of, tick),
        capped_tasks,
        behaviour_of(sides, matchups, measurements),
    )


def _series(names: list[str], group_of: dict[Run, str], by_task: list[list[Pair]]) -> list[Series]:
    """Two groups each have a baseline of their own; more than two are pooled."""
    is_pooled = len(names) > 2
    across = "different groups" if is_pooled else " against ".join(names)
    within = {name: "the same group" if is_pooled else f"{name} against itself" for name in names}
    if names in ([NOT_RECORDED], ["all runs"]):
        within = {names[0]: "runs of the same task"}
    sorted_pairs: dict[tuple[bool, str], dict[int, list[Pair]]] = {(False, across): {}}
    sorted_pairs |= {(True, title): {} for title in within.values()}
    for number, pairs in enumerate(by_task):
        for pair in pairs:
            is_baseline = group_of[pair.a] == group_of[pair.b]
            title = within[group_of[pair.a]] if is_baseline else across
            sorted_pairs[is_baseline, title].setdefault(number, []).append(pair)
    return [
        series_of(title, is_baseline, list(found.values()))
        for (is_baseline, title), found in sorted_pairs.items()
        if found
    ]
