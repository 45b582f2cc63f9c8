import json

from tests.formats.fixtures.gemini_cli import HEADER, lines, message, printed, tool_call
from tests.formats.logs import PROMPT, REPLY, of_type, only_run, write


def test_context_gives_the_folder_and_is_not_the_task(tmp_path):
    run, events, _ = only_run(write(tmp_path / "s.jsonl", lines()))
    task = json.loads(run.manifest_json)["task"]
    assert (task["name"], task["configuration"]) == (PROMPT, {"cwd": "/shop"})
    assert of_type(events, "model_call")[-1]["usage"] == {"input_tokens": 9, "output_tokens": 2, "cache_read_tokens": 4}


def test_the_last_line_of_a_message_counts_and_later_trimming_does_not(tmp_path):
    whole = message("g", "gemini", toolCalls=[tool_call("c", "read_file", {}, output="whole")])
    masked = tool_call("c", "read_file", {}, output="masked")
    copy = message("copy", "gemini", [{"functionCall": {"id": "c", "name": "read_file", "args": {}}}])
    trimming = [
        {"$set": {"messages": [whole | {"toolCalls": [masked]}, copy]}},
        {"$patch": {"id": "g", "toolCalls": [masked]}},
        {"$rewindTo": "g"},
    ]
    run, events, problems = only_run(write(tmp_path / "s.jsonl", [HEADER, message("g", "gemini"), whole, *trimming]))
    assert (run.tools, events[-1]["type"], problems) == (["read_file"], "rewind", [])
    assert [one["output"] for one in of_type(events, "observation")] == ["whole"]


def test_exit_codes_failures_and_refusals(tmp_path):
    calls = [
        tool_call("a", "run_shell_command", {}, output="Output: no\nExit Code: 2\nProcess Group PGID: 7"),
        tool_call("b", "run_shell_command", {}, output="Output: a\nExit Code: 2\nb\nProcess Group PGID: 7"),
        tool_call("c", "replace", {}, "error", error="not found"),
        tool_call("d", "replace", {}, "cancelled", error="[Operation Cancelled] Reason: User denied execution."),
    ]
    _, events, _ = only_run(
        write(tmp_path / "s.json", HEADER | {"messages": [message("g", "gemini", toolCalls=calls)]})
    )
    results = [(bool(one.get("error")), one.get("exit_code")) for one in of_type(events, "observation")]
    assert results == [(True, 2), (False, None), (True, None), (True, None)]
    assert [one.get("accepted") for one in of_type(events, "action")] == [None, None, None, False]


def test_a_sub_agents_file_joins_its_call_and_a_missing_one_is_a_gap(tmp_path):
    calls = [tool_call(name, "invoke_agent", {}, output="ok") | {"agentId": name} for name in ("here", "gone")]
    write(tmp_path / "session.jsonl", [HEADER, message("g", "gemini", toolCalls=calls)])
    write(tmp_path / "s" / "here.jsonl", [HEADER | {"sessionId": "here", "kind": "subagent"}, *lines()[1:]])
    _, events, problems = only_run(tmp_path)
    assert ([one.get("parent") for one in of_type(events, "action")], problems) == ([None, None, "here", "here"], [])
    assert [one["parent"] for one in of_type(events, "gap")] == ["gone"]


def test_a_printed_reply_is_put_together(tmp_path):
    run, events, _ = only_run(write(tmp_path / "out.jsonl", printed()))
    assert (of_type(events, "message")[-1]["text"], run.summary.status) == (REPLY, "finished")
