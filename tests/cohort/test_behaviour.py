import csv
import random

import numpy as np
import pytest

from tests.cohort.cohorts import with_outcome, write_member
from tests.support import call, trajscope, write_run
from viewer.api import open_runs
from viewer.case.evidence import Evidence
from viewer.cohort import statistics, tables
from viewer.cohort.groups import tasks_of
from viewer.cohort.measures import measured
from viewer.cohort.ranking import rank_forks
from viewer.graph.match import Matching


def shell(*commands):
    return [event for command in commands for event in call("bash", {"command": command})]


def cohort(*paths, **options):
    with open_runs(paths) as evidence:
        return evidence.cohort(**options)


def test_a_runs_measures(tmp_path):
    events = shell("cat a.py", "echo 1 > repro.py", "cat a.py", "pytest", "sed -i s/a/b/ a.py && pytest", "pytest -x")
    events += shell("make")
    events[-1]["error"] = True
    events += shell("git diff > patch.txt")
    events += [{"type": "model_call", "model": name, "usage": {"input_tokens": 7}} for name in ("main", "main", "user")]
    write_run(tmp_path / "run", events, {"capture": {"source": {"totals": {"cost": 0.5}}}})
    with Evidence() as evidence:
        [found] = measured(evidence.open([str(tmp_path)])).values()
    assert found.values == {
        "steps": 8, "steps_to_first_change": 5, "files_changed": 3, "records_changed": 0, "reading_share": 0.25,
        "tests_after_last_change": 2, "failed_calls": 1, "repeats": 1, "input_tokens": 14, "cost": 0.5,
    }  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """On eight tasks `slow` takes 2 or 3 steps more. `quick` also ran long tasks of its own, and crashed once."""
    folder = tmp_path_factory.mktemp("behaviour")
    for task in range(8):
        steps = [f"look:{at}" for at in range(task + 1)]
        write_member(folder / f"quick/t{task}/q{task}", steps, f"t{task}", "@quick" if task == 3 else "quick", task > 0)
        more = [f"look:more{at}" for at in range(2 + task % 2)]
        write_member(folder / f"slow/t{task}/s{task}", steps + more, f"t{task}", "slow", task not in (1, 2))
        write_member(folder / f"quick/u{task}/u{task}", [f"look:{at}" for at in range(30)], f"u{task}", "quick")
    write_member(folder / "quick/t5/crash", [], "t5", "quick", changes={"outcome": {"status": "error"}})
    return folder


def test_behaviour_is_paired_by_task_and_crashes_enter_no_figure(folder):
    content = cohort(folder)
    [steps] = [row for row in content["behaviour"] if row["measure"] == "steps"]
    assert (steps["tasks"], steps["mean_a"], steps["mean_b"], steps["difference"]) == (8, 4.5, 7, -2.5)
    assert (steps["difference_low"], steps["difference_high"], steps["p"]) == (-3, -2, 2 / 256)
    assert content["lead"].startswith(
        "On the 8 tasks that both ran, slow takes more steps than quick (7.0 against 4.5)."
    )
    quick = content["groups"][0]
    assert (quick["runs"], quick["crashed"], quick["with_outcome"], quick["successes"]) == (17, 1, 16, 15)
    assert [(row["task"], row["better"], row["failed_run"], row["passed_run"]) for row in content["disagreements"]] == [
        ("t0", "slow", "q0", "s0"), ("t1", "quick", "s1", "q1"), ("t2", "quick", "s2", "q2")
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("named", "groups"),
    [
        (["quick", "slow"], ["quick", "slow"]),
        (["."], ["quick", "slow"]),
        (["slow"], ["slow"]),
        (["quick/t1", "slow"], ["slow", "t1"]),
        (["quick/t1/q1", "quick/t2/q2", "slow/t1/s1"], ["quick", "slow"]),
    ],
)
def test_by_folder_means_the_folders_that_were_named(folder, named, groups):
    assert [row["group"] for row in cohort(*(folder / name for name in named), by="folder")["groups"]] == groups


def test_a_filter_narrows_the_cohort_and_empty_tables_keep_their_headers(folder, tmp_path):
    def headers(place, *options):
        assert trajscope("cohort", folder, "-o", place, *options).code == 0
        return {name: list(csv.reader((place / f"{name}.csv").read_text().splitlines())) for name in tables.COLUMNS}

    assert {name: tuple(rows[0]) for name, rows in headers(tmp_path / "all").items()} == tables.COLUMNS
    assert headers(tmp_path / "slow", "--filter", "model:slow")["forks"] == [list(tables.COLUMNS["forks"])]


@pytest.mark.parametrize("rule", ["effect", "change"])
def test_forks_and_pairs_follow_the_rules_that_need_effects(tmp_path, rule):
    for name, look, file in (("a", "cat a.py", "a"), ("b", "sed -n 1,9p a.py", "a"), ("c", "cat a.py", "b")):
        outcome = {"status": "success" if file == "a" else "failure"}
        write_run(tmp_path / name, shell(look, f"sed -i s/x/y/ {file}.py"), {"outcome": outcome})
    content = cohort(tmp_path, match=rule)
    assert content["agreement"][0]["never_part"] == 1
    assert (content["forks"][0]["after_step"], content["forks"][0]["branch_successes"]) == (1, 0)


@pytest.mark.parametrize("tasks", [6, 12, 40])
def test_paired_intervals_cover_the_truth_and_tests_keep_their_error_rate(tasks):
    chance, covered, alarms = np.random.default_rng(tasks), 0, 0
    for _ in range(300):
        first, second = chance.lognormal(chance.normal(3, 1, tasks), 0.5, (2, tasks))
        _, low, high = statistics.typical_mean(list(first + 10 - second))
        covered += low <= 10 <= high
        alarms += statistics.sign_flip_p(list(first - second)) <= 0.05
    assert covered >= 0.92 * 300
    assert alarms <= 0.08 * 300


def test_too_few_tasks_give_no_interval_and_holm_steps_down():
    assert statistics.typical_mean([1, 2, 3, 4, 5]) == (3, None, None)
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.fixture(scope="module")
def habits(tmp_path_factory):
    """`strong` mostly plans and `weak` seldom does. Either checks half the time."""
    folder, chance = tmp_path_factory.mktemp("habits"), random.Random(1)
    for number in range(144):
        model = "strong" if number % 2 else "weak"
        plans, checks = chance.random() < (0.85 if model == "strong" else 0.15), chance.random() < 0.5
        write_member(folder / str(number), ["look", *["plan"] * plans, *["check"] * checks], f"t{number // 12}", model)
    with Evidence() as evidence:
        yield sorted(evidence.open([str(folder)]), key=lambda run: run.id)


def ranked(runs, succeeds, by_model=True):
    dealt = [with_outcome(run, succeeds(run)) for run in runs]
    return rank_forks(tasks_of(dealt), Matching(), {run: run.summary.model if by_model else "" for run in dealt})


def test_a_stronger_models_habit_is_not_ranked_as_a_cause(habits):
    chance, alarms, following = random.Random(2), 0, 0

    def succeeds(run):
        return run.summary.model == "strong" or chance.random() < 0.25

    assert ranked(habits, succeeds, by_model=False).significant
    for _ in range(30):
        ranking = ranked(habits, succeeds)
        alarms += bool(ranking.significant)
        following += next(fork for fork in ranking.forks if fork.kind == ("omits", "plan")).follows_groups
    assert (alarms <= 4, following >= 28) == (True, True)


def test_a_true_cause_is_found_within_the_groups(habits):
    chance = random.Random(3)
    rate = {"strong": 0.35, "weak": 0.0}
    found = ranked(habits, lambda run: chance.random() < rate[run.summary.model] + 0.6 * ("check" in run.tools))
    [check] = [fork for fork in found.significant if fork.kind == ("omits", "check")]
    assert (check.follows_groups, check.difference.low < -0.6 < check.difference.high) == (False, True)
    assert not any(fork.kind == ("omits", "plan") for fork in found.significant)
