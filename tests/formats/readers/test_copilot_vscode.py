import json

from tests.formats.fixtures.copilot_vscode import changes, chat, request
from tests.formats.logs import of_type, only_run, write


def shown(call_id, command, **more):
    data = {"commandLine": {"original": command}, "terminalCommandState": {"exitCode": more.pop("code", None)}}
    part = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": call_id}
    return part | {"toolSpecificData": data, **more}


def test_changes_give_the_same_calls_and_point_at_their_own_line(tmp_path):
    run, events, problems = only_run(write(tmp_path / "a.jsonl", changes()))
    whole = only_run(write(tmp_path / "b.json", chat(request())))[0]
    assert (run.transcript.steps.result_digests, problems) == (whole.transcript.steps.result_digests, [])
    assert of_type(events, "action")[1]["origin"] == {"line": 4, "pointer": "/v/metadata/toolCallRounds/1/toolCalls/0"}
    assert json.loads(run.manifest_json)["task"]["configuration"] == {"cwd": "/my shop"}


def test_a_request_that_was_taken_back_is_kept(tmp_path):
    again = {"kind": 2, "k": ["requests"], "i": 0, "v": [request([("close", {}, "closed")], "r2")]}
    run, events, _ = only_run(write(tmp_path / "a.jsonl", [*changes(), again]))
    assert (run.tools, len(of_type(events, "rewind"))) == (["find_order", "refund", "close"], 1)


def test_unknown_and_misplaced_changes_are_reported(tmp_path):
    odd = [{"kind": 9}, {"kind": 1, "k": ["requests", 5, "result"], "v": {}}]
    _, events, problems = only_run(write(tmp_path / "a.jsonl", [*changes(), *odd]))
    assert ([problem.line for problem in problems], len(of_type(events, "gap"))) == ([6, 7], 2)


def test_what_the_editor_showed_gives_exit_codes_refusals_and_sub_agents(tmp_path):
    calls = [("run_in_terminal", {"command": text}, "") for text in ("false", "rm x")] + [("runSubagent", {}, "ok")]
    parts = [
        shown("own id", "false", code=1),
        shown("c1", "rm x", isConfirmed={"type": 5}),
        shown("inner", "ls", subAgentInvocationId="c2"),
    ]
    _, events, problems = only_run(write(tmp_path / "a.json", chat(request(calls, shown=parts))))
    actions = of_type(events, "action")
    assert (of_type(events, "observation")[0]["exit_code"], actions[1]["accepted"], problems) == (1, False, [])
    assert (actions[3]["parent"], actions[3]["arguments"]) == (actions[2]["id"], {"command": "ls"})


def test_calls_that_were_only_shown_leave_a_gap(tmp_path):
    cancelled = request(shown=[shown("c0", "rm x")]) | {"result": None, "isCanceled": True}
    run, events, _ = only_run(write(tmp_path / "a.json", chat(cancelled)))
    assert (run.summary.status, len(of_type(events, "gap"))) == ("stopped", 1)
    assert of_type(events, "shown_call")[0]["arguments"] == {"command": "rm x"}


def test_a_shown_call_that_the_rounds_lack_is_a_gap_and_a_failure_is_found_by_name(tmp_path):
    calls = [("mcp_pay", {}, "no"), ("run_in_terminal", {"command": "ls"}, "")]
    failed = {"kind": "toolInvocationSerialized", "toolId": "mcp_pay", "resultDetails": {"isError": True}}
    parts = [failed, shown("c1", "ls"), shown("c2", "rm x")]
    _, events, _ = only_run(write(tmp_path / "a.json", chat(request(calls, shown=parts))))
    assert [one.get("error") for one in of_type(events, "observation")] == [True, None]
    assert [one["type"] for one in events[-2:]] == ["shown_call", "gap"]
