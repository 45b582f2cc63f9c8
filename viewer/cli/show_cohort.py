"""A cohort as text."""

from collections.abc import Sequence

from viewer.cli.terminal import say, table
from viewer.cohort import conduct, wording
from viewer.cohort.grid import Grid
from viewer.cohort.groups import Task
from viewer.cohort.ranking import RankedFork
from viewer.cohort.study import Cohort
from viewer.compare.steps import step_content
from viewer.graph.names import short_names, told_apart
from viewer.text import count

_MOST_GROUPS = 20
_MOST_STEPS = 200


def show_cohort(cohort: Cohort, top: int, task: Task | None, grid: Grid | None) -> None:
    headline, *details = conduct.lead(cohort)
    say((headline, "bold"))
    for sentence in details:
        say(sentence)
    for warning in wording.warnings(cohort):
        say((f"Warning: {warning}", "yellow"))
    _show_groups(cohort)
    _show_behaviour(cohort, top)
    _show_agreement(cohort)
    if unpaired := wording.unpaired_sentence(cohort):
        say("  ", unpaired)
    say()
    verdict, *rest = wording.ranking_sentences(cohort)
    say((verdict, "bold"))
    for sentence in rest:
        say(sentence)
    _show_forks(cohort.ranking.forks, top)
    if task and grid:
        say()
        say((task.title, "bold"))
        _show_grid(grid)
        _show_forks(cohort.forks_in(task), top)
    say()
    say((f"Methods: {wording.methods(cohort)}", "dim"))


def _show_groups(cohort: Cohort) -> None:
    say()
    table(*wording.group_table(cohort, _MOST_GROUPS), "  ")
    if len(cohort.groups) > _MOST_GROUPS:
        say(f"  and {count(len(cohort.groups) - _MOST_GROUPS, 'more group')}")


def _show_behaviour(cohort: Cohort, top: int) -> None:
    if cohort.behaviour.contrasts:
        say()
        table(*conduct.behaviour_table(cohort.behaviour), "  ")
    if (found := cohort.behaviour.disagreements) and top:
        say()
        rows = [
            [one.task.title, *map(conduct.outcome_text, one.tallies), *(run.id for run in one.pair)]
            for one in found[:top]
        ]
        table(["task", *conduct.side_names(cohort.behaviour), "failed", "passed"], rows, "  ")
        if len(found) > top:
            say(f"  and {len(found) - top:,} more; --top N lists them")


def _show_agreement(cohort: Cohort) -> None:
    if cohort.behaviour.matchups:
        say()
        say((wording.headline(cohort), "bold"))
    for sentence in wording.details(cohort):
        say(sentence)
    if cohort.series:
        table(*wording.series_table(cohort), "  ")


def _show_forks(forks: Sequence[RankedFork], top: int) -> None:
    for rank, fork in enumerate(forks[:top], 1):
        if rank == 1:
            say()
        figures = f"{wording.points(fork.difference)} points · p {wording.p_text(fork.p)}"
        corrected = f", corrected {wording.p_text(fork.corrected_p)} · {fork.reading}"
        say((f"{rank:>3}. {fork.place}", "bold"), f"  {figures}{corrected}")
        for side, outcomes in zip(fork.sides, fork.tallies, strict=True):
            say(f"     {outcomes!s:>9} succeeded  {side}")
    if len(forks) > top > 0:
        say(f"     and {len(forks) - top:,} more; --top N lists them")


def _show_grid(grid: Grid) -> None:
    """A line for each step, since calls are too long to head columns."""
    names = told_apart(list(short_names(grid.runs).values()), 14)
    rows = []
    for column in grid.columns[:_MOST_STEPS]:
        call = step_content(*next(iter(column.steps.items()))).line_text(64)
        rows.append([*(str(column.steps.get(run, "·")) for run in grid.runs), call])
    table(
        [*(f"{run.summary.outcome_mark} {name}" for run, name in zip(grid.runs, names, strict=True)), "step"],
        rows,
        "  ",
    )
    if len(grid.columns) > _MOST_STEPS:
        say("  … --json lists the whole grid")
