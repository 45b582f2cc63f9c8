from tests.formats.fixtures.qwen_code import called, line, printed, qwen_code
from tests.formats.logs import of_type, only_run, write


def test_failures_refusals_and_an_api_error(tmp_path):
    died = {"uiEvent": {"event.name": "qwen-code.api_error", "error_message": "429"}}
    lines = [
        *called("run_shell_command", {}, {"output": "Output: (empty)\nExit Code: 1\nSignal: (none)"}),
        *called("edit", {}, {"error": "no"}, status="error", errorType="execution_denied"),
        line("system", subtype="ui_telemetry", systemPayload=died),
    ]
    run, events, problems = only_run(write(tmp_path / "s.jsonl", lines))
    assert [(one["error"], one.get("exit_code")) for one in of_type(events, "observation")] == [(True, 1), ("no", None)]
    assert (of_type(events, "action")[1]["accepted"], run.summary.status, problems) == (False, "error", [])


def test_a_sub_agents_file_joins_its_call(tmp_path):
    write(tmp_path / "chats" / "s.jsonl", called("agent", {"prompt": "look"}, {"output": "ok"}))
    write(tmp_path / "subagents/s/agent-a.jsonl", [one | {"isSidechain": True, "agentId": "a"} for one in qwen_code()])
    write(tmp_path / "subagents/s/agent-a.meta.json", {"toolUseId": "c"})
    run, events, problems = only_run(tmp_path)
    assert (run.tools, of_type(events, "gap"), problems) == (["agent"], [], [])
    assert [one.get("parent") for one in of_type(events, "action")] == [None, "c", "c"]


def test_without_its_file_a_sub_agent_is_what_was_shown_of_it_or_a_gap(tmp_path):
    shown = {"toolCalls": [{"callId": "i", "name": "glob", "args": {}, "status": "success", "result": "a.py"}]}
    lines = [*called("task", {}, {"output": "ok"}, resultDisplay=shown), *called("task", {}, {"output": "ok"})]
    _, events, _ = only_run(write(tmp_path / "s.jsonl", lines))
    inner = [(one["type"], one.get("output")) for one in events if "parent" in one]
    assert inner == [("action", None), ("observation", "a.py"), ("gap", None)]


def test_the_printed_stream_gives_exit_codes_refusals_and_sub_agents(tmp_path):
    calls = [
        ("run_shell_command", {}, "Output: no\nExit Code: 2\nSignal: (none)"),
        ("edit", {}, "no"),
        ("glob", {}, ""),
    ]
    lines = printed(calls)
    for one in lines[6:8]:
        one["parent_tool_use_id"] = "c0"
    lines[-1] |= {"is_error": True, "error": {"message": "429"}, "permission_denials": [{"tool_use_id": "c1"}]}
    run, events, problems = only_run(write(tmp_path / "out.json", lines))
    assert (run.manifest().agent.name, run.summary.status, problems) == ("qwen-code", "error", [])
    assert [one.get("exit_code") for one in of_type(events, "observation")] == [2, None, None]
    actions = [(one.get("accepted"), one.get("parent")) for one in of_type(events, "action")]
    assert actions == [(None, None), (False, None), (None, "c0")]
