"""What Claude Code's sessions and printed streams say only indirectly."""

from itertools import product

import pytest

from tests.formats.fixtures import PROMPT
from tests.formats.fixtures.claude_code import claude_code, printed
from tests.formats.logs import of_type, only_run, opened, write
from tests.support import trajscope
from viewer.formats.readers.claude_code.blocks import plain_block

INNER = [("Bash", {"command": "rm -r stock"}, "gone")]


def read(tmp_path, lines):
    run, events, problems = only_run(write(tmp_path / "s.jsonl", lines))
    assert problems == []
    return run, events


def subagent(agent="a1", calls=INNER):
    return claude_code(calls, agent, isSidechain=True, agentId=agent)


def nested(events):
    return [(event["name"], event["parent"]) for event in of_type(events, "action") if "parent" in event]


@pytest.mark.parametrize(
    ("text", "line", "accepted", "exit_code"),
    [
        ("Exit code 2\nno such file", {}, None, 2),
        ("The user doesn't want to proceed with this tool use.", {}, False, None),
        ("Claude requested permissions to write to a, but you haven't granted it yet.", {}, False, None),
        ("Permission to use Bash with command rm a has been denied.", {}, False, None),
        ("PreToolUse:Bash hook error: [guard]: no", {}, False, None),
        ("Some new wording", {"toolDenialKind": "permission-rule"}, False, None),
        ("The user doesn't want to proceed with this tool use.", {"toolDenialKind": "interrupted"}, None, None),
        ("Exit code 1\ncat: a: Permission denied", {}, None, 1),
    ],
)
def test_a_refusal_is_told_from_a_failure(tmp_path, text, line, accepted, exit_code):
    lines = claude_code([("Bash", {}, text)])
    lines[2]["message"]["content"][0]["is_error"] = True
    lines[2] |= line
    _, events = read(tmp_path, lines)
    (action,), (result,) = of_type(events, "action"), of_type(events, "observation")
    assert (action.get("accepted"), result["error"], result.get("exit_code")) == (accepted, True, exit_code)


def test_a_file_that_quotes_a_refusal_is_none(tmp_path):
    _, events = read(tmp_path, claude_code([("Read", {}, "The user doesn't want to proceed with this tool use.")]))
    assert "accepted" not in of_type(events, "action")[0]


def test_each_call_has_its_folder_except_an_inline_subagents(tmp_path):
    lines = claude_code()
    lines[3]["cwd"] = "/shop/till"
    actions = of_type(read(tmp_path, lines + subagent())[1], "action")
    assert [action.get("cwd") for action in actions] == ["/shop", "/shop/till", None]


def test_a_saved_output_is_read_or_else_marked_as_cut(tmp_path):
    preview = "<persisted-output>\nOutput too large (41KB). Full output saved to: C:\\s\\tool-results\\t.txt\n\nPreview"
    lines = claude_code([("Bash", {}, preview)])
    assert of_type(read(tmp_path, lines)[1], "observation")[0]["truncated"]
    write(tmp_path / "s/tool-results/t.txt", b"all of it")
    run, events = read(tmp_path, lines)
    assert (of_type(events, "observation")[0]["output"], len(run.provenance.files)) == ("all of it", 2)


@pytest.mark.parametrize(
    ("opening", "task"),
    [
        (["<command-name>/mcp</command-name>", "<local-command-stdout>closed</local-command-stdout>", PROMPT], PROMPT),
        (["<command-name>/review</command-name>\n<command-args>12</command-args>"], "/review 12"),
        ([f"<ide_opened_file>a.py</ide_opened_file>\n{PROMPT}"], PROMPT),
        (["<bash-input>ls</bash-input>", PROMPT, "And hurry."], PROMPT),
    ],
)
def test_the_task_is_what_the_user_asked_the_model(tmp_path, opening, task):
    first, *rest = claude_code()
    typed = [first | {"uuid": text, "message": {"role": "user", "content": text}} for text in opening]
    rest[0]["parentUuid"] = opening[-1]
    assert read(tmp_path, typed + rest)[0].summary.task_name == task


@pytest.mark.parametrize(
    ("records", "kinds"),
    [
        ("enqueue remove", ["message"]),
        ("enqueue remove attachment", ["message"]),
        ("enqueue attachment remove", ["message"]),
        ("enqueue remove enqueue remove", ["message", "message"]),
        ("attachment", ["message"]),
        ("enqueue", ["unsent_message"]),
    ],
)
def test_a_message_typed_mid_turn_is_shown_once(tmp_path, records, kinds):
    shapes = {
        "enqueue": {"type": "queue-operation", "operation": "enqueue", "content": "Stop."},
        "remove": {"type": "queue-operation", "operation": "remove"},
        "attachment": {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Stop."}},
    }
    lines = claude_code()
    lines[3:3] = [shapes[name] for name in records.split()]
    assert [event["type"] for event in read(tmp_path, lines)[1] if event.get("text") == "Stop."] == kinds


def test_a_session_that_ends_in_an_api_error_has_that_outcome(tmp_path):
    lines = claude_code()
    lines[-1]["message"]["model"], lines[-1]["isApiErrorMessage"] = "<synthetic>", True
    assert read(tmp_path, lines)[0].summary.status == "error"


def test_a_sidecar_names_the_call_and_inherited_history_is_left_out(tmp_path):
    main, own = claude_code(), subagent()
    own[0]["parentUuid"] = "u2"
    write(tmp_path / "s/subagents/agent-a1.jsonl", [line | {"isSidechain": True} for line in main[:3]] + own)
    write(tmp_path / "s/subagents/agent-a1.meta.json", {"toolUseId": "c1"})
    write(tmp_path / "s.jsonl", main)
    _, events, problems = only_run(tmp_path)
    assert (nested(events), problems) == ([("Bash", "c1")], [])


def test_workflow_agents_join_the_call_that_names_their_run(tmp_path):
    lines = claude_code([("Workflow", {}, "started")] * 3)
    for row, run in ((2, "wf_b"), (4, "wf_a"), (6, "wf_lost")):
        lines[row]["toolUseResult"] = {"runId": run}
    for run in ("wf_a", "wf_b"):
        write(tmp_path / f"s/subagents/workflows/{run}/agent-{run}.jsonl", subagent(run))
        write(tmp_path / f"s/subagents/workflows/{run}/journal.jsonl", [{"type": "started"}, {"type": "result"}])
    _, events = read(tmp_path, lines)
    assert [(one["name"], one["parent"]) for one in of_type(events, "subagent")] == [("wf_b", "c0"), ("wf_a", "c1")]
    assert (len(nested(events)), [gap["parent"] for gap in of_type(events, "gap")]) == (2, ["c2"])


@pytest.mark.parametrize("has_file", [False, True])
def test_a_subagent_in_progress_lines_is_read_once(tmp_path, has_file):
    echoes = [{"type": "agent_progress", "agentId": "a1", "message": line} for line in subagent()]
    lines = claude_code()
    lines[2:2] = [{"type": "progress", "parentToolUseID": "c0", "data": echo} for echo in echoes]
    if has_file:
        write(tmp_path / "s/subagents/agent-a1.jsonl", subagent())
    _, events = read(tmp_path, lines)
    assert (nested(events), of_type(events, "gap")) == ([("Bash", "c0")], [])


def test_a_printed_session_has_its_subagent_refusals_and_outcome(tmp_path):
    ending = {"subtype": "error_during_execution", "permission_denials": [{"tool_use_id": "c1"}]}
    run, events = read(tmp_path, printed(**ending))
    assert (run.tools, run.summary.model, run.summary.status) == (["find_order", "refund"], "m", "error")
    assert (nested(events), of_type(events, "action")[1]["accepted"]) == ([("Bash", "c1")], False)
    assert run.raw_manifest()["task"] == {"configuration": {"cwd": "/shop"}}


def test_a_printed_session_keeps_the_requested_and_the_served_model_together(tmp_path):
    lines = printed()
    lines[1]["message"]["model"] = "m-1"
    assert read(tmp_path, lines[:3])[0].raw_manifest()["models"] == {"main": {"requested": "m", "served": "m-1"}}


def test_another_agent_that_prints_the_same_layout_is_not_called_claude_code(tmp_path):
    lines = printed()
    lines[0] |= {"claude_code_version": None, "tools": ["Bash"]}
    assert read(tmp_path, lines)[0].raw_manifest()["agent"] == {"tools": [{"name": "Bash"}]}


def test_printed_sessions_in_one_file_are_runs_of_their_own(tmp_path):
    runs, _ = opened(write(tmp_path / "out.jsonl", printed("a") + printed("b")))
    assert [(run.id, len(run.tools)) for run, _ in runs] == [("a", 2), ("b", 2)]


def test_a_result_printed_alone_is_never_the_same_as_another(tmp_path):
    path = write(tmp_path / "out.json", printed(result="Done.")[-1])
    assert trajscope("diff", path, path).code == 3


ODD = [None, 7, "", "text", '{"a": 1}', [], [{"type": "text", "text": "a"}], {}, {"type": "text", "text": "a"}, True]


def test_the_quick_path_gives_what_the_general_one_does(tmp_path, monkeypatch):
    blocks = [
        {"type": "text", "text": "a"},
        {"type": "thinking", "thinking": "a", "signature": "s"},
        {"type": "tool_use", "id": "c", "name": "Bash", "input": {}},
        {"type": "tool_result", "tool_use_id": "c", "content": "a", "is_error": True},
        {"type": "tool_result", "tool_use_id": "c", "content": "a"},
    ]
    varied = [block | {key: value} for block in blocks for key in (*block, "thought") for value in ODD]
    turns = product(("user", "assistant"), blocks + varied)
    lines = [{"type": role, "message": {"role": role, "content": [block]}} for role, block in turns]
    assert sum(bool(plain_block(line, line["type"])) for line in lines) > 30
    path = write(tmp_path / "s.jsonl", [*claude_code(), *lines])
    quick, *found = only_run(path)
    monkeypatch.setattr("viewer.formats.readers.claude_code.session.plain_block", lambda *_: None)
    general, *expected = only_run(path)
    assert found == expected
    assert (quick.content_sha256, quick.transcript.sha256) == (general.content_sha256, general.transcript.sha256)
