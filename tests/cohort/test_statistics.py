import random
from math import comb

import numpy as np
import pytest

from tests.cohort.cohorts import wandering, with_outcome, write_member
from viewer.case.evidence import Evidence
from viewer.cohort.agreement import baseline_test, pairs_of
from viewer.cohort.groups import tasks_of
from viewer.cohort.ranking import rank_forks
from viewer.cohort.statistics import clustered_rate, fisher_p, pooled_p, rate_difference
from viewer.graph.match import Matching
from viewer.model.tally import Tally


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Twelve tasks of eight runs each."""
    folder, chance = tmp_path_factory.mktemp("cohort"), random.Random(1)
    for number in range(96):
        write_member(folder / str(number), wandering(chance), task=f"t{number % 12}")
    with Evidence() as evidence:
        yield sorted(evidence.open([str(folder)]), key=lambda run: run.id)


def test_fisher_agrees_with_counting_tables():
    for size, chosen, successes in [(4, 2, 2), (4, 1, 1), (9, 4, 3), (30, 11, 17)]:
        ways = [comb(chosen, k) * comb(size - chosen, successes - k) for k in range(min(chosen, successes) + 1)]
        expected = [sum(other for other in ways if other <= way) / comb(size, successes) for way in ways]
        found = fisher_p(size, chosen, np.full(len(ways), successes), np.arange(len(ways)))
        assert found == pytest.approx(expected)


def test_the_pooled_test_is_the_normal_tail_beyond_half_a_count():
    assert pooled_p(np.array([0.5 + 2 * 1.959964, -0.4]), np.array([4.0, 1.0])) == pytest.approx([0.05, 1], abs=1e-6)


def test_runs_that_repeat_their_task_do_not_narrow_a_rate():
    assert Tally(5, 10).rate == pytest.approx((0.5, 0.2366, 0.7634), abs=1e-4)
    repeated = clustered_rate([Tally(8, 8), Tally(0, 8)] * 5)
    assert repeated.low < Tally(5, 10).rate.low < Tally(40, 80).rate.low


@pytest.mark.parametrize(("strata", "size"), [(1, 4), (1, 30), (25, 2), (6, 10)])
def test_intervals_for_a_difference_cover_the_truth(strata, size):
    chance, covered = np.random.default_rng(0), 0
    for _ in range(400):
        bases = chance.uniform(0.1, 0.6, strata)
        tallies = [[Tally(int(chance.binomial(size, rate)), size) for rate in (base + 0.3, base)] for base in bases]
        _, low, high = rate_difference(tallies)
        covered += low <= 0.3 <= high
    assert covered >= 0.92 * 400


def test_on_random_outcomes_the_ranking_keeps_to_its_error_rate(runs):
    chance, alarms, uncorrected = random.Random(2), 0, 0
    for _ in range(60):
        # Tasks differ in difficulty, which must not pass for the effect of a fork.
        ease = {run.summary.task_id: chance.random() for run in runs}
        dealt = [with_outcome(run, chance.random() < ease[run.summary.task_id]) for run in runs]
        ranking = rank_forks(tasks_of(dealt), Matching())
        assert ranking.has_enough_runs
        alarms += bool(ranking.significant)
        uncorrected += any(fork.p <= 0.05 for fork in ranking.forks)
    # More than 7 of 60 would happen once in a hundred tries at a true rate of 5%.
    assert alarms <= 7 < uncorrected


def test_an_omission_planted_across_tasks_is_found_behind_earlier_forks(runs):
    chance = random.Random(3)
    dealt = [with_outcome(run, chance.random() < (0.9 if "check" in run.tools else 0.05)) for run in runs]
    best = rank_forks(tasks_of(dealt), Matching()).forks[0]
    assert (best.sides[0], best.is_significant) == ("never calls check", True)
    assert best.difference.low < -0.85 < best.difference.high + 0.1 < 0


def test_a_fork_planted_in_one_task_is_found_and_no_other(runs, tmp_path):
    chance = random.Random(4)
    for number in range(24):
        steps = ["look", f"pay:{'right' if number % 2 else 'wrong'}"]
        write_member(tmp_path / f"p{number}", steps, task="planted", succeeded=bool(number % 2))
    with Evidence() as evidence:
        dealt = [with_outcome(run, chance.random() < 0.5) for run in runs] + evidence.open([str(tmp_path)])
        [found] = rank_forks(tasks_of(dealt), Matching()).significant
        assert found.place == "planted · seed 7, step 2"
        assert dict(zip(found.sides, found.tallies, strict=True)) == {"pay q right": (12, 12), "pay q wrong": (0, 12)}


def test_one_agent_under_two_names_seldom_differs_from_its_baseline(runs):
    chance, tasks = random.Random(5), tasks_of(runs)
    by_task = [list(pairs_of(task.runs, Matching())) for task in tasks]
    alarms = 0
    for _ in range(60):
        names = {run: name for task in tasks for run, name in zip(task.runs, chance.sample("aaaabbbb", 8), strict=True)}
        alarms += baseline_test(by_task, names).p <= 0.05
    assert alarms <= 7
