import pytest

from tests.formats.fixtures.tau2 import tau2
from tests.formats.logs import only_run, write


@pytest.mark.parametrize(("agent", "names"), [("llm_agent", ["refund"]), ("llm_agent_solo", ["refund", "reboot"])])
def test_the_users_expected_actions_are_only_a_solo_agents(tmp_path, agent, names):
    results = tau2()
    results["info"]["agent_info"]["implementation"] = agent
    results["tasks"][0]["evaluation_criteria"] = {
        "actions": [{"name": "refund"}, {"name": "reboot", "requestor": "user"}]
    }
    source = only_run(write(tmp_path / "t.json", results))[0].raw_manifest()["capture"]["source"]
    assert source["expected_actions"] == [{"name": name, "arguments": {}} for name in names]


@pytest.mark.parametrize(("reason", "status"), [("infrastructure_error", "error"), ("agent_error", "failure")])
def test_a_crash_is_not_the_agents_failure(tmp_path, reason, status):
    results = tau2()
    results["simulations"][0] |= {"termination_reason": reason, "reward_info": {"reward": 0}}
    assert only_run(write(tmp_path / "t.json", results))[0].summary.status == status


def test_a_listed_simulation_that_is_missing_is_reported(tmp_path):
    results = tau2() | {"simulation_index": [{"id": "s0"}, {"id": "s1"}]}
    (problem,) = only_run(write(tmp_path / "t.json", results))[2]
    assert (problem.message.endswith("(s1)"), problem.unreadable) == (True, True)
