"""Success rates of groups, and what would make them misleading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewer.cohort import statistics
from viewer.cohort.groups import Task
from viewer.model.run import Run
from viewer.model.tally import Estimate, Tally

# Runs kept for these reasons are all kept, whatever rate the recorder sampled the others at.
_ALWAYS_KEPT = ("error", "failure")


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Run]
    tasks: int
    crashes: int
    # Of the other runs that record success or failure.
    outcomes: Tally
    rate: Estimate | None
    # Whether a run's outcome decided its chance of being kept.
    is_sampled: bool
    # The rate with each run standing for those not kept, where the manifests give the means.
    reweighted: float | None


@dataclass(frozen=True)
class SuccessGap:
    """The first group's success rate less the second's, each task that both ran counting once."""

    tasks: int
    gap: Estimate
    p: float


def result_of(run: Run) -> bool | None:
    """Whether it counts as a success. A crash counts neither way."""
    return None if run.summary.is_crash else run.summary.succeeded


def tally(runs: Sequence[Run]) -> Tally:
    outcomes = list(map(result_of, runs))
    return Tally(outcomes.count(True), len(outcomes) - outcomes.count(None))


def describe_group(name: str, runs: list[Run]) -> Group:
    by_task: dict[object, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.content_sha256):
        by_task.setdefault(run.summary.task_key if run.summary.task_id else run, []).append(run)
    tallies = [found for members in by_task.values() if (found := tally(members)).runs]
    tasks = len({run.summary.task_key for run in runs if run.summary.task_id is not None})
    rate = statistics.clustered_rate(tallies) if tallies else None
    return Group(name, runs, tasks, sum(run.summary.is_crash for run in runs), tally(runs), rate, *_sampling(runs))


def _sampling(runs: Sequence[Run]) -> tuple[bool, float | None]:
    weights: dict[bool, list[float]] = {True: [], False: []}
    reasons, by_outcome = set(), False
    for run in runs:
        if (result := result_of(run)) is None:
            continue
        capture = run.raw_manifest().get("capture")
        reason, rate = (capture.get(key) if isinstance(capture, dict) else None for key in ("reason", "sample_rate"))
        reason = reason if isinstance(reason, str) else ""
        is_thinned = isinstance(rate, float) and 1e-12 < rate < 1
        by_outcome = by_outcome or (is_thinned and (reason in _ALWAYS_KEPT or "success" in reason))
        by_outcome = by_outcome or (rate is None and reason == "success-sample")
        reasons.add(reason if rate is None else "")
        weights[result].append(1 / rate if rate and is_thinned and reason not in _ALWAYS_KEPT else 1.0)
    is_uneven = len({*weights[True], *weights[False]}) > 1
    is_sampled = is_uneven or by_outcome or (bool(reasons) and reasons <= set(_ALWAYS_KEPT))
    good, bad = sum(sorted(weights[True])), sum(sorted(weights[False]))
    return is_sampled, good / (good + bad) if is_uneven and good and bad else None


def success_gap(tasks: Sequence[Task], group_of: dict[Run, str], first: str) -> SuccessGap | None:
    random = statistics.generator()
    gaps = []
    for task in tasks:
        known = [run for run in task.runs if result_of(run) is not None]
        in_first = np.array([group_of[run] == first for run in known])
        if 0 < in_first.sum() < len(known):
            outcomes = statistics.with_shuffles([bool(run.summary.succeeded) for run in known], random)
            gaps.append(outcomes[:, in_first].mean(axis=1) - outcomes[:, ~in_first].mean(axis=1))
    if not gaps:
        return None
    p = statistics.share_as_large(np.abs(np.mean(gaps, axis=0)))
    return SuccessGap(len(gaps), statistics.mean_over_tasks([float(gap[0]) for gap in gaps]), p)
