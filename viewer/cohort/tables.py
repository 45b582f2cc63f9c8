"""A cohort as tables, which are its CSV files and, as lists of objects, its JSON. Columns are only ever added."""

from collections.abc import Iterator
from dataclasses import asdict

from viewer.cohort import wording
from viewer.cohort.grid import Grid
from viewer.cohort.statistics import ALPHA, SHUFFLES
from viewer.cohort.study import Cohort
from viewer.model.manifest import Json
from viewer.model.tally import Estimate

_CALLS_ONLY = ("calls_share_first_step", "calls_mean_prefix", "calls_rejoin")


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
            "follows_groups": fork.follows(cohort.group_of),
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
        "by": cohort.field,
        "runs": len(cohort.group_of),
        "tasks": len(cohort.tasks),
        "groups": list(group_rows(cohort)),
        "unpaired": list(unpaired_rows(cohort)),
        "agreement": list(agreement_rows(cohort)),
        "steps": list(step_rows(cohort)),
        "baseline_test": test and asdict(test) | _estimate("gap", test.gap),
        "success_gap": gap and asdict(gap) | _estimate("gap", gap.gap),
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
