import pytest

from tests.formats.fixtures import CALLS, at
from tests.formats.fixtures.openhands import openhands, openhands_sdk
from tests.formats.logs import of_type, only_run, write


def event(name, kind, **fields):
    return {"id": name, "timestamp": at(30), "source": "agent", "kind": kind, **fields}


def read(tmp_path, log):
    run, events, problems = only_run(write(tmp_path / "c.json", log))
    assert problems == []
    return run, events


def test_the_last_record_of_an_acp_call_counts(tmp_path):
    call = event("a", "ACPToolCallEvent", tool_call_id="t", tool_kind="execute", title="Run", status="pending")
    ended = call | {"id": "b", "raw_input": {"command": "ls"}, "status": "failed", "raw_output": "no"}
    action, result = read(tmp_path, [call, ended, ended | {"id": "c", "raw_output": "no such folder"}])[1]
    assert (action["arguments"], result["output"], result["error"]) == ({"command": "ls"}, "no such folder", True)


@pytest.mark.parametrize(("action", "arguments"), [({"summary": "s"}, {"summary": "s"}), ({}, {})])
def test_a_summary_is_an_argument_only_if_the_tool_was_given_it(tmp_path, action, arguments):
    call = event("a", "ActionEvent", tool_name="ticket", tool_call={"arguments": '{"summary": "s"}'}, action=action)
    assert read(tmp_path, [call])[1][0]["arguments"] == arguments


@pytest.mark.parametrize(("parent", "rewinds"), [("e0", 1), ("e2", 0), ("state", 0)])
def test_a_branch_from_an_earlier_event_is_a_rewind(tmp_path, parent, rewinds):
    log = openhands_sdk()
    log[3]["parent_id"] = parent
    log.insert(3, event("state", "ConversationStateUpdateEvent", parent_id="e2"))
    assert len(of_type(read(tmp_path, log)[1], "rewind")) == rewinds


def test_exit_codes_refusals_and_the_shells_folder(tmp_path):
    log = openhands_sdk([*CALLS, CALLS[0]])
    log[2]["observation"]["metadata"] = {"exit_code": 2, "working_dir": "/shop"}
    log[4]["observation"]["metadata"] = {"exit_code": -1, "working_dir": "/shop/lib"}
    log[6] |= {"kind": "UserRejectObservation", "rejection_reason": "no"}
    run, events = read(tmp_path, log)
    assert [one.get("error") for one in of_type(events, "observation")] == [True, None, "no"]
    told = [(one.get("cwd"), one.get("accepted")) for one in of_type(events, "action")]
    assert told == [(None, None), ("/shop", None), ("/shop/lib", False)]
    assert run.raw_manifest()["task"]["configuration"] == {"cwd": "/shop"}


def test_the_old_editor_fails_in_text(tmp_path):
    log = openhands()
    log[2] |= {"observation": "edit", "content": "ERROR:\nNo replacement was performed."}
    assert [one.get("error") for one in of_type(read(tmp_path, log)[1], "observation")] == [True, None]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"error": "RateLimitError"}, "error"),
        ({"error": "RuntimeError: Agent reached maximum iteration in headless mode."}, "stopped"),
        ({"error": "AgentStuckInLoopError: Agent got stuck in a loop"}, "stuck"),
        ({"report": {"resolved": True}}, "success"),
    ],
)
def test_an_evaluations_patch_cost_and_outcome(tmp_path, fields, status):
    line = {"instance_id": "i", "history": openhands(), "metrics": {"accumulated_cost": 2}}
    run, events = read(tmp_path, line | {"test_result": {"git_patch": "diff --git a/x b/x\n"}} | fields)
    assert (run.summary.status, events[-1]["name"]) == (status, "submission.patch")
    assert run.raw_manifest()["capture"]["source"]["totals"] == {"cost": 2}


def test_pages_are_one_conversation_and_a_missing_one_is_a_gap(tmp_path):
    log = openhands_sdk()
    first, last = {"items": log[:3], "next_page_id": "e3"}, {"items": log[3:]}
    assert read(tmp_path, [first, last])[0].tools == ["find_order", "refund"]
    _, events, (problem,) = only_run(write(tmp_path / "c.json", first))
    assert (events[-1]["type"], "more events follow" in problem.message) == ("gap", True)
