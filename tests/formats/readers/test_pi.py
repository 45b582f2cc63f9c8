import json
import sqlite3
from contextlib import closing

from tests.formats.fixtures.pi import called, entry, pi
from tests.formats.logs import of_type, only_run, write


def test_exit_codes_refusals_and_an_api_error(tmp_path):
    lines = [
        *called("bash", {}, "no\n\nCommand exited with code 1", isError=True),
        *called("exec", {}, "no", details={"status": "completed", "exitCode": 2}),
        *called("read", {}, "Command exited with code 1"),
        *called("write", {}, "Tool execution was blocked", isError=True),
        entry("assistant", [], model="m", stopReason="error", errorMessage="429"),
    ]
    run, events, problems = only_run(write(tmp_path / "s.jsonl", [*pi([]), *lines]))
    results = [(one.get("error"), one.get("exit_code")) for one in of_type(events, "observation")]
    assert results == [(True, 1), (True, 2), (None, None), (True, None)]
    assert (of_type(events, "action")[-1]["accepted"], run.summary.status, problems) == (False, "error", [])


def test_a_branch_is_a_rewind_and_another_model_a_transition(tmp_path):
    label = {"type": "label", "id": "l", "parentId": "e2"}
    lines = [
        *pi(),
        label,
        entry("user", "Not so.") | {"id": "b", "parentId": "l"},
        entry("assistant", "So?", model="n"),
    ]
    _, events, _ = only_run(write(tmp_path / "s.jsonl", lines))
    assert (len(of_type(events, "rewind")), [one["after"] for one in of_type(events, "transition")]) == (1, ["n"])


def test_a_sub_agent_in_a_result(tmp_path):
    inner = [one["message"] for one in called("read", {}, "text")]
    lines = called("subagent", {}, "ok", details={"results": [{"agent": "scout", "messages": inner}]})
    run, events, problems = only_run(write(tmp_path / "s.jsonl", [*pi([]), *lines]))
    (agent,) = of_type(events, "subagent")
    assert (run.tools, agent["parent"], problems) == (["subagent"], "c", [])
    assert of_type(events, "action")[1]["parent"] == agent["id"]


def test_printed_events_and_openclaws_database_give_the_same_steps(tmp_path):
    header, *entries = pi()
    kinds = ("message_start", "message_end")
    printed = [{"type": kind, "message": one["message"]} for one in entries if "message" in one for kind in kinds]
    with closing(sqlite3.connect(tmp_path / "agent.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE transcript_events (session_id, seq, event_json)")
        rows = [(row, json.dumps(one)) for row, one in enumerate(pi())]
        connection.executemany("INSERT INTO transcript_events VALUES ('s', ?, ?)", rows[::-1])
    expected = only_run(write(tmp_path / "s.jsonl", pi()))[0].transcript.steps.result_digests
    for path in (tmp_path / "agent.sqlite", write(tmp_path / "out.jsonl", [header, *printed])):
        run, _, problems = only_run(path)
        assert (run.transcript.steps.result_digests, problems) == (expected, [])


def test_calls_that_a_tool_made_itself(tmp_path):
    nested = {"calls": [{"id": "c/1", "name": "bash", "arguments": {}, "status": "error"}], "complete": False}
    _, events, _ = only_run(write(tmp_path / "s.jsonl", [*pi([]), *called("codemode", {}, "ok", nestedCalls=nested)]))
    inner = [(one["type"], one.get("error")) for one in events if one.get("parent") == "c"]
    assert inner == [("action", None), ("observation", True), ("gap", None)]
