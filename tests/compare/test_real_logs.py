"""Facts about real logs, through the command line."""

import pytest

from tests.support import trajscope


@pytest.fixture(scope="module")
def airline(corpus):
    return corpus / "tau-bench" / "gpt-4o-airline.json"


def test_four_tau2_runs_make_one_tree_with_a_four_way_fork(corpus):
    files = [corpus / "tau2" / f"airline-task8-{letter}.json" for letter in "abcd"]
    [tree] = trajscope("tree", *files, "--json").json["trees"]
    assert tree["environments"] == 4
    assert [(fork["after_step"], len(fork["branches"])) for fork in tree["forks"]] == [(6, 4)]
    assert trajscope("tree", *files[::-1], "--json").json["trees"] == [tree]
    outcome = trajscope("diff", *files[:2], "--json")
    assert (outcome.code, outcome.json["prefix"], outcome.json["environment"]) == (1, 6, "drifted")
    assert ("environment", "environment.repository.commit") in [
        (d["category"], d["path"]) for d in outcome.json["drift"]
    ]


def test_the_tau_bench_file_makes_fifty_trees_and_task_30_forks_after_step_8(airline):
    trees = trajscope("tree", airline, "--json").json["trees"]
    assert (len(trees), sum(len(tree["runs"]) for tree in trees)) == (50, 200)
    [tree] = (tree for tree in trees if "/30/" in tree["task"])
    assert tree["forks"][0]["after_step"] == 8


def test_the_tau_bench_cohort(airline):
    content = trajscope("cohort", airline, "--json").json
    [series] = content["agreement"]
    # Five more pairs share only a call that touches nothing, which is no rejoin.
    assert (series["pairs"], series["calls_share_first_step"], series["calls_rejoin"]) == (300, 210, 106)
    assert round(series["calls_mean_prefix"], 1) == round(series["mean_prefix"], 1) == 1.9
    leading = {fork["where"]: fork for fork in content["forks"][:15]}
    omitted, swapped = leading["task 30, step 9"], leading["task 31"]
    assert omitted["branch"] == "cancel_reservation reservation_id FDZ0T5"
    assert omitted["against"].startswith("omits it")
    assert (omitted["branch_successes"], omitted["against_successes"], omitted["enough_runs"]) == (2, 0, False)
    assert {swapped[side]: swapped[f"{side}_successes"] for side in ("branch", "against")} == {
        "cancel_reservation reservation_id D1EW9B": 0,
        "cancel_reservation reservation_id 9HBUV8": 2,
    }


def test_two_swe_agent_runs_share_four_actions_with_results_differing_from_the_first(corpus):
    content = trajscope("diff", corpus / "swe-agent/window100", corpus / "swe-agent/function-calling", "--json").json
    assert (content["prefix"], content["first_result_difference"]) == (4, 1)
    assert content["same_actions"]["verdict"] == "cannot_tell"
    assert content["outcome_checks"][0]["answer"] == "yes"


def test_the_pydicom_rerun_forks_at_step_3(corpus):
    runs = (corpus / f"mini-swe-agent/pydicom-1256-{name}.traj.json" for name in ("first", "rerun"))
    assert trajscope("diff", *runs, "--json").json["fork"] == {"step": 3, "kind": "action"}


def test_the_astropy_runs_differ_in_served_model_and_one_alone_records_top_p(corpus):
    runs = (corpus / f"mini-swe-agent/astropy-12907-{version}-deepseek.traj.json" for version in ("v2.2.7", "v2.3.0"))
    drift = {item["path"].rpartition(".")[2]: item for item in trajscope("diff", *runs, "--json").json["drift"]}
    assert (drift["served"]["category"], drift["served"]["change"]) == ("algorithm", "changed")
    assert drift["top_p"]["category"] == "parameter"
    assert drift["top_p"]["change"] in ("only_a", "only_b")
