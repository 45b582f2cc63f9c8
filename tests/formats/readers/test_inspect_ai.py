import pytest

from tests.formats.fixtures import CALLS, PROMPT
from tests.formats.fixtures.inspect_ai import inspect_log
from tests.formats.logs import of_type, only_run, opened, write

USER = {"role": "user", "content": PROMPT}


def turn(call_id, name, origin="agent", span=None):
    """A reply and its result as messages, and the events behind them."""
    call = {"id": call_id, "function": name, "arguments": {"n": call_id}}
    reply = {"id": f"m-{call_id}", "role": "assistant", "content": "", "tool_calls": [call]}
    model = {"event": "model", "origin": origin, "input": [USER], "output": {"choices": [{"message": reply}]}}
    events = [model, {"event": "tool", **call, "result": f"ran {call_id}"}]
    result = {"role": "tool", "tool_call_id": call_id, "content": f"ran {call_id}"}
    return [reply, result], [event | {"span_id": span} for event in events]


def sample(tmp_path, header=None, **fields):
    log = inspect_log([]) | (header or {})
    log["samples"][0] |= fields
    run, events, problems = only_run(write(tmp_path / "log.json", log))
    assert problems == []
    return run, events


@pytest.mark.parametrize("origin", ["agent", None])
def test_turns_from_before_a_summary_are_steps_and_old_numbers_follow(tmp_path, origin):
    (_, first), (kept, second) = turn("a", "look", origin), turn("b", "fix", origin)
    run, events = sample(tmp_path, messages=[USER, {"role": "user", "content": "So far"}, *kept], events=first + second)
    told = [event.get("text") or event["output"] for event in events if event["type"] in ("message", "observation")]
    assert (run.tools, told) == (["look", "fix"], [PROMPT, "ran a", "So far", "ran b"])
    assert run.provenance.renumbered == (2,)


def test_the_submit_call_that_react_removes_is_the_last_step(tmp_path):
    (kept, first), (_, second) = turn("a", "look"), turn("b", "submit")
    answer = {"id": "edited", "role": "assistant", "content": "42", "tool_calls": []}
    run, events = sample(tmp_path, messages=[USER, *kept, answer], events=first + second)
    assert (run.tools, events[-1]["output"], of_type(events, "subagent")) == (["look", "submit"], "ran b", [])
    assert "id" not in of_type(events, "model_call")[0]["output"]["message"]


def test_another_agents_calls_are_not_the_main_agents(tmp_path):
    (_, side), (kept, main) = turn("a", "look", span="s"), turn("b", "fix")
    span = {"event": "span_begin", "id": "s", "type": "agent", "name": "scout"}
    run, events = sample(tmp_path, messages=[USER, *kept], events=[span, *side, *main])
    assert (run.tools, of_type(events, "action")[0]["parent"]) == (["fix"], "agent:scout")


def test_a_bridged_agents_dropped_call_gets_its_result_from_the_next_request(tmp_path):
    (dropped, (first, _)), (kept, (second, _)) = turn("a", "look"), turn("b", "fix")
    run, events = sample(tmp_path, messages=[USER, *kept], events=[first, second | {"input": [USER, *dropped]}])
    assert (run.tools, [one["output"] for one in of_type(events, "observation")]) == (
        ["look", "fix"],
        ["ran a", "ran b"],
    )


def test_a_modified_call_is_shown_as_it_ran_with_the_decision_before_its_result(tmp_path):
    kept, (model, tool) = turn("a", "look")
    call = kept[0]["tool_calls"][0]
    approval = {
        "event": "approval",
        "call": call,
        "decision": "modify",
        "modified": call | {"arguments": {"n": "safe"}},
    }
    action, decision, result = sample(tmp_path, messages=[USER, *kept], events=[model, approval, tool])[1][-3:]
    assert (action["arguments"], action["proposed"]) == ({"n": "safe"}, {"n": "a"})
    assert (decision["allowed"], result["type"]) == (True, "observation")


@pytest.mark.parametrize(("kind", "accepted"), [("approval", False), ("review", None)])
def test_only_a_decision_before_the_call_refuses_it(tmp_path, kind, accepted):
    kept, run = turn("a", "look")
    decision = {"event": kind, "call": kept[0]["tool_calls"][0], "decision": "terminate"}
    _, events = sample(tmp_path, messages=[USER, kept[0]], events=[*run, decision])
    assert of_type(events, "action")[0].get("accepted") is accepted
    assert of_type(events, "policy_decision")[0]["allowed"] is False


def test_a_commands_exit_code_comes_from_the_sandbox(tmp_path):
    kept, (model, tool) = turn("a", "bash")
    tool["events"] = [{"event": "sandbox", "action": "exec", "result": 3}]
    result = sample(tmp_path, messages=[USER, *kept], events=[model, tool])[1][-1]
    assert (result["exit_code"], result["error"]) == (3, True)


def test_a_failed_attempt_keeps_its_calls_apart(tmp_path):
    run, events = sample(tmp_path, error_retries=[{"message": "broke", "events": turn("a", "wipe")[1]}])
    assert (of_type(events, "action")[0]["parent"], of_type(events, "retry")[0]["error"]) == ("attempt:1", "broke")
    assert run.tools == []


@pytest.mark.parametrize(
    ("value", "status"), [("Yes", "success"), ("false", "failure"), ("1.0", "success"), (0.5, None), ("fine", None)]
)
def test_scores_are_judged_as_inspect_does(tmp_path, value, status):
    assert sample(tmp_path, scores={"s": {"value": value}})[0].summary.status == status


def test_the_headline_picks_the_scorer_and_its_key(tmp_path):
    summaries = [
        {"scorer": scorer, "name": name} for scorer, name in (("tone", "tone"), ("j", "short"), ("j", "right"))
    ]
    header = {"results": {"scores": summaries, "headline": {"scorer": "j", "score": "right"}}}
    scores = {"tone": {"value": 0}, "j": {"value": {"short": 0, "right": 1}}}
    assert sample(tmp_path, header, scores=scores)[0].summary.status == "success"


def test_an_invalidated_sample_is_no_success(tmp_path):
    outcome = sample(tmp_path, invalidation={"reason": "leaked"})[0].raw_manifest()["outcome"]
    assert (outcome["status"], outcome["message"]) == ("invalidated", "leaked")


def test_a_graded_patch_is_the_submission(tmp_path):
    scores = {"swe": {"value": 1, "metadata": {"model_patch": "diff --git a/x b/x\n"}}}
    assert sample(tmp_path, scores=scores)[1][-1]["name"] == "submission.patch"


def test_a_misnamed_sample_file_is_reported(tmp_path):
    log = inspect_log(CALLS)
    for name in ("1_epoch_1", "copy"):
        write(tmp_path / f"samples/{name}.json", log["samples"][0])
    write(tmp_path / "header.json", log | {"samples": None})
    runs, (problem,) = opened(tmp_path)
    assert (len(runs), problem.unreadable, problem.file.endswith("copy.json")) == (1, True, True)
