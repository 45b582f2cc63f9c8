"""Times a cohort of two models, 500 tasks and 8 epochs, and measures the fork ranking's false alarms.

Run as `python -m tests.benchmarks.cohort [FOLDER]`. With a folder, the runs are left there.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.cohort.cohorts import wandering, with_outcome, write_member
from viewer.case.evidence import Evidence
from viewer.cohort import wording
from viewer.cohort.groups import tasks_of
from viewer.cohort.measures import measured
from viewer.cohort.ranking import rank_forks
from viewer.cohort.study import study
from viewer.graph.match import Matching
from viewer.workers.collector import tune_for_command

TRIALS = 1000


def write_cohort(folder):
    """About 20 steps a run. The older model more often skips its checks, and runs without one mostly fail."""
    chance = random.Random(0)
    for model, skipping in (("older", 0.4), ("newer", 0.1)):
        for number in range(500 * 8):
            steps = [step for _ in range(4) for step in wandering(chance)]
            if chance.random() < skipping:
                steps = [step for step in steps if not step.startswith("check")]
            succeeded = chance.random() < (0.7 if any(step.startswith("check") for step in steps) else 0.3)
            write_member(folder / model / f"{model}-{number}", steps, f"task {number % 500}", model, succeeded)


def false_alarms(runs):
    chance, alarms = random.Random(1), 0
    for _ in range(TRIALS):
        ease = {run.summary.task_id: chance.random() for run in runs}
        dealt = [with_outcome(run, chance.random() < ease[run.summary.task_id]) for run in runs]
        alarms += bool(rank_forks(tasks_of(dealt), Matching()).significant)
    return alarms


def main():
    tune_for_command()
    with tempfile.TemporaryDirectory() as scratch, Evidence() as evidence:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (folder / "older").exists():
            write_cohort(folder)
        runs = evidence.open([str(folder)])
        started = time.perf_counter()
        measurements = measured(runs)
        halfway = time.perf_counter()
        cohort = study(runs, Matching(), measure=lambda _: measurements)
        rest = time.perf_counter() - halfway
        print(f"{len(runs):,} runs: their effects in {halfway - started:.1f} s, the rest in {rest:.1f} s")
        print(wording.ranking_sentences(cohort)[0], "The best:", cohort.ranking.forks[0].sides[0])
        few = [run for task in cohort.tasks[:10] for run in task.runs[:8]]
        print(f"On random outcomes for {len(few)} runs, {false_alarms(few)} of {TRIALS:,} trials found any fork")


if __name__ == "__main__":
    main()
