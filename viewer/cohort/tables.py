"""A cohort as tables, which are its CSV files and, as lists of objects, its JSON. Columns are only ever added."""

from collections.abc import Iterator
from dataclasses import asdict

from viewer.cohort import conduct, wording
from viewer.cohort.grid import Grid
from viewer.cohort.measures import MEASURES
from viewer.cohort.statistics import ALPHA, SHUFFLES
from viewer.cohort.study import Cohort
from viewer.model.manifest import Json
from viewer.model.tally import Estimate

_CALLS_ONLY = ("calls_share_first_step", "calls_mean_prefix", "calls_rejoin")


def _named(columns: str) -> tuple[str, ...]:
    """A name that ends in ± stands for an estimate's three columns."""
    return tuple(key for name in columns.split() for key in (_estimate(name[:-1], None) if "±" in name else [name]))


def _estimate(name: str, estimate: Estimate | None) -> Json:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate or (None, None, None), strict=True))


def group_rows(cohort: Cohort) -> Iterator[Json]:
    for group in cohort.groups:
        yield {
            "group": group.name,
            "runs": len(group.runs),
            "tasks": group.tasks,
            "with_outcome": group.outcomes.runs,
            "successes": group.outcomes.successes,
            **_estimate("rate", group.rate),
            "sampled_by_outcome": group.is_sampled,
            "reweighted_rate": group.reweighted,
            "crashed": group.crashes,
            "graded_outside": sum(run.summary.grade is not None for run in group.runs),
        }


def behaviour_rows(cohort: Cohort) -> Iterator[Json]:
    a, b = [*cohort.behaviour.sides, None][:2]
    for one in cohort.behaviour.contrasts:
        yield {
            "measure": one.measure.key,
            "tasks": len(one.values),
            "a": a,
            "b": b,
            **_estimate("mean_a", one.means[0]),
            **_estimate("mean_b", one.means[1] if b is not None else None),
            **_estimate("difference", one.difference),
            "p": one.p,
            "corrected_p": one.corrected_p,
            "significant": one.is_significant,
        }


def task_rows(cohort: Cohort) -> Iterator[Json]:
    """The values behind `behaviour_rows`: a row for each task and group."""
    behaviour = cohort.behaviour
    for matchup in behaviour.matchups:
        for at, (name, outcomes) in enumerate(zip(behaviour.sides, matchup.tallies, strict=True)):
            values = {one.measure.key: one.values[matchup][at] for one in behaviour.contrasts if matchup in one.values}
            yield {
                "task": matchup.task.id,
                "task_seed": matchup.task.key[1],
                "group": name,
                "runs": len(matchup.sides[at]),
                "with_outcome": outcomes.runs,
                "successes": outcomes.successes,
                **{measure.key: values.get(measure.key) for measure in MEASURES},
            }


def disagreement_rows(cohort: Cohort) -> Iterator[Json]:
    for matchup in cohort.behaviour.disagreements:
        sides = list(zip(cohort.behaviour.sides, matchup.tallies, strict=True))
        (better, won), (worse, lost) = sides if (matchup.gap or 0) > 0 else sides[::-1]
        yield {
            "task": matchup.task.id,
            "task_seed": matchup.task.key[1],
            "better": better,
            "better_successes": won.successes,
            "better_runs": won.runs,
            "worse": worse,
            "worse_successes": lost.successes,
            "worse_runs": lost.runs,
            "failed_run": matchup.pair[0].id,
            "passed_run": matchup.pair[1].id,
        }


def agreement_rows(cohort: Cohort) -> Iterator[Json]:
    for series in cohort.series:
        yield {
            "series": series.name,
            "baseline": series.is_baseline,
            "tasks": series.tasks,
            "pairs": len(series.pairs),
            "share_first_step": series.share_first_step,
            "mean_prefix": series.mean_prefix,
            "rejoin": series.rejoin,
            "never_part": series.never_part,
            "cut_short": series.cut_short,
            **dict(zip(_CALLS_ONLY, series.calls_only, strict=True)),
        }


def step_rows(cohort: Cohort) -> Iterator[Json]:
    for series in cohort.series:
        for step, together, forks in series.points:
            yield {"series": series.name, "step": step, **_estimate("together", together), "first_forks": forks}


def pair_rows(cohort: Cohort) -> Iterator[Json]:
    for series in cohort.series:
        for pair in series.pairs:
            yield {
                "series": series.name,
                "task": pair.a.summary.task_id,
                "task_seed": pair.a.summary.task_seed,
                "a": pair.a.id,
                "b": pair.b.id,
                "prefix": pair.prefix,
                "fork_step": pair.prefix + 1 if pair.parts else None,
                "rejoins": pair.rejoins,
                "cut_short": pair.is_cut_short,
            }


def unpaired_rows(cohort: Cohort) -> Iterator[Json]:
    for task in cohort.unpaired:
        yield {"task": task.id, "name": task.title, "group": cohort.group_of[task.runs[0]], "runs": len(task.runs)}


def fork_rows(cohort: Cohort, most: int | None = None) -> Iterator[Json]:
    for rank, fork in enumerate(cohort.ranking.forks[:most], 1):
        (branch, against), (chosen, others), split = fork.sides, fork.tallies, fork.splits[0]
        yield {
            "rank": rank,
            "where": fork.place,
            "task": None if fork.kind else split.task.id,
            "after_step": None if fork.kind else split.after_step,
            "pooled": fork.kind and fork.kind.pattern,
            "tasks": len(fork.tasks),
            "branch": branch,
            "branch_successes": chosen.successes,
            "branch_runs": chosen.runs,
            "against": against,
            "against_successes": others.successes,
            "against_runs": others.runs,
            **_estimate("difference", fork.difference),
            "p": fork.p,
            "corrected_p": fork.corrected_p,
            "significant": fork.is_significant,
            "enough_runs": fork.has_enough_runs,
            "follows_groups": fork.follows_groups,
        }


# For each table that may have no rows, its header.
COLUMNS = {
    "behaviour": _named("measure tasks a b mean_a± mean_b± difference± p corrected_p significant"),
    "tasks": (*_named("task task_seed group runs with_outcome successes"), *(measure.key for measure in MEASURES)),
    "disagreements": _named(
        "task task_seed better better_successes better_runs worse worse_successes worse_runs failed_run passed_run"
    ),
    "agreement": (
        *_named("series baseline tasks pairs share_first_step mean_prefix rejoin never_part cut_short"),
        *_CALLS_ONLY,
    ),
    "steps": _named("series step together± first_forks"),
    "pairs": _named("series task task_seed a b prefix fork_step rejoins cut_short"),
    "unpaired": _named("task name group runs"),
    "forks": _named(
        "rank where task after_step pooled tasks branch branch_successes branch_runs against against_successes "
        "against_runs difference± p corrected_p significant enough_runs follows_groups"
    ),
}


def grid_rows(grid: Grid) -> Iterator[Json]:
    for run in grid.runs:
        cells = {f"{at} {column.tool}": column.steps.get(run) for at, column in enumerate(grid.columns, 1)}
        yield {"run": run.id, "label": run.label, "outcome": run.summary.status, **cells}


def grid_json(grid: Grid) -> Json:
    columns = [{"tool": column.tool, "steps": [column.steps.get(run) for run in grid.runs]} for column in grid.columns]
    return {"runs": [run.id for run in grid.runs], "columns": columns}


def cohort_json(cohort: Cohort, most_forks: int | None = None) -> Json:
    ranking, test, gap = cohort.ranking, cohort.baseline_test, cohort.success_gap
    return {
        "summary": wording.headline(cohort),
        "lead": " ".join(conduct.lead(cohort)),
        "by": cohort.field,
        "runs": len(cohort.group_of),
        "tasks": len(cohort.tasks),
        "groups": list(group_rows(cohort)),
        "behaviour": list(behaviour_rows(cohort)),
        "by_task": list(task_rows(cohort)),
        "disagreements": list(disagreement_rows(cohort)),
        "unpaired": list(unpaired_rows(cohort)),
        "agreement": list(agreement_rows(cohort)),
        "steps": list(step_rows(cohort)),
        "baseline_test": test and asdict(test) | _estimate("gap", test.gap),
        "success_gap": gap and asdict(gap) | _estimate("gap", gap.gap) | {"groups": cohort.behaviour.sides},
        "ranking": {
            "summary": " ".join(wording.ranking_sentences(cohort)),
            "error_rate": ALPHA,
            "shuffles": SHUFFLES,
            "tested": ranking.tested,
            "significant": len(ranking.significant),
            "enough_runs": ranking.has_enough_runs,
            "mixed_tasks": ranking.mixed_tasks,
            "perfect": ranking.perfect,
            "shuffled_perfect": ranking.shuffled_perfect,
            "shuffled_best_p": ranking.shuffled_best_p,
        },
        "forks": list(fork_rows(cohort, most_forks)),
        "warnings": wording.warnings(cohort),
        "methods": wording.methods(cohort),
    }
