import pytest

from tests.formats.fixtures import CALLS
from tests.formats.fixtures.atif import atif
from tests.formats.fixtures.claude_code import claude_code
from tests.formats.logs import of_type, only_run, opened, write
from tests.support import trajscope


def trial(folder, trajectories, reward=1, **more):
    result = {"id": folder.name, "task_name": "refunds", "trial_name": folder.name, "task_checksum": "00"}
    write(folder / "result.json", result | {"verifier_result": {"rewards": {"reward": reward}}} | more)
    for place, log in trajectories.items():
        write(folder / place / "agent/trajectory.json", log)
    return folder


@pytest.mark.parametrize("opening", ["", "result.json"])
def test_the_agents_own_log_is_not_a_second_run(tmp_path, opening):
    write(trial(tmp_path, {"": atif()}) / "agent/sessions/p/s.jsonl", claude_code())
    run, _, problems = only_run(tmp_path / opening)
    assert (run.tools, run.summary.status, problems) == (["find_order", "refund"], "success", [])


def test_trials_without_a_trajectory_count_and_are_never_the_same(tmp_path):
    trial(tmp_path / "a", {"": atif()})
    failed = [trial(tmp_path / name, {}, reward=0) for name in "bc"]
    assert sorted(run.summary.status for run, _ in opened(tmp_path)[0]) == ["failure", "failure", "success"]
    assert trajscope("diff", *failed).code == 3


def test_steps_are_one_run_in_the_order_of_the_result(tmp_path):
    steps = {"steps/plan": atif(CALLS[:1]), "steps/act": atif(CALLS[1:])}
    trial(tmp_path, steps, step_results=[{"step_name": name} for name in ("plan", "act", "lost")])
    run, events, _ = only_run(tmp_path)
    assert (run.tools, events[-1]["note"]) == (["find_order", "refund"], "The step lost has no trajectory.")


def test_a_resumed_step_does_not_repeat_the_one_before(tmp_path):
    first, second = atif(CALLS[:1]), atif(CALLS[1:])
    trial(tmp_path, {"steps/1": first, "steps/2": second | {"steps": first["steps"] + second["steps"]}})
    assert only_run(tmp_path)[0].tools == ["find_order", "refund"]


def test_only_the_graded_attempt_has_the_reward(tmp_path):
    attempts = {"attempts/000": atif(CALLS[:1]), "attempts/001": atif()}
    runs, _ = opened(trial(tmp_path / "t", attempts, trial_uri="file:///t/attempts/001"))
    told = {run.id: (run.summary.task_id, len(run.tools), run.summary.status) for run, _ in runs}
    assert told == {"t/000": ("harbor/refunds", 1, None), "t": ("harbor/refunds", 2, "success")}


def test_a_trajectory_that_nothing_refers_to_joins_its_trial(tmp_path):
    write(trial(tmp_path, {"": atif([])}) / "agent/helper.json", atif())
    assert ["parent" in one for one in of_type(only_run(tmp_path)[1], "action")] == [True, True]


@pytest.mark.parametrize(
    ("exception", "is_valid", "outcome"),
    [
        ("Odd", False, ("error", None)),
        ("ApiRateLimitError", None, ("error", None)),
        ("ApiRateLimitError", True, ("failure", 0)),
        ("AgentTimeoutError", None, ("failure", 0)),
    ],
)
def test_a_crash_that_is_not_the_agents_voids_the_reward(tmp_path, exception, is_valid, outcome):
    trial(tmp_path, {"": atif()}, 0, exception_info={"exception_type": exception}, reward_valid=is_valid)
    summary = only_run(tmp_path)[0].summary
    assert (summary.status, summary.score) == outcome
