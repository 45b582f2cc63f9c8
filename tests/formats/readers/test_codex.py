"""What Codex's rollouts and printed streams say only indirectly."""

import json

import pytest

from tests.formats.fixtures import CALLS, NOVEL, PROMPT
from tests.formats.fixtures.codex import codex, printed
from tests.formats.logs import of_type, only_run, opened, write

INNER = [("exec_command", {"cmd": "wc a"}, "12")]
CHILD = "019e5698-f8e9-7272-9b9f-d10201bf7d90"


def read(tmp_path, lines):
    run, events, problems = only_run(write(tmp_path / "r.jsonl", lines))
    assert problems == []
    return run, events


def event(**payload):
    return {"type": "event_msg", "payload": payload}


def rollout(calls, **header):
    lines = codex(calls)
    lines[0]["payload"] |= header
    return lines


def nested(events):
    return [(one["name"], one["parent"]) for one in of_type(events, "action") if "parent" in one]


@pytest.mark.parametrize(
    ("text", "output", "exit_code", "has_failed", "accepted"),
    [
        ("Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno", "no", 2, True, None),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n", "Exit code: 1\n", 0, None, None),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1, "duration_seconds": 0.1}}), "no", 1, True, None),
        ("Script failed\nWall time 0.2 seconds\nOutput:\nno", "no", None, True, None),
        ("apply_patch verification failed: no a", ..., None, True, None),
        ("exec command rejected by user", ..., None, True, False),
        ("make: exec command rejected by user", ..., None, None, None),
    ],
)
def test_a_result_says_how_its_call_ended(tmp_path, text, output, exit_code, has_failed, accepted):
    _, events = read(tmp_path, codex([("shell", {}, text)]))
    (action,), (result,) = of_type(events, "action"), of_type(events, "observation")
    assert result["output"] == (text if output is ... else output)
    assert (result.get("exit_code"), result.get("error"), action.get("accepted")) == (exit_code, has_failed, accepted)


def test_a_failure_that_only_a_report_states_is_on_the_result(tmp_path):
    running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
    lines = codex([("apply_patch", {}, "…"), ("exec_command", {}, running)])
    lines.insert(6, event(type="patch_apply_end", call_id="c", success=False))
    lines.append(event(type="exec_command_end", call_id="c", exit_code=3))
    results = of_type(read(tmp_path, lines)[1], "observation")
    assert [(one["error"], one.get("exit_code")) for one in results] == [(True, None), (True, 3)]


def test_calls_made_by_a_script_nest_under_it_and_without_one_are_unread(tmp_path):
    report = event(type="item_completed", item={"type": "CommandExecution", "id": "i", "command": ["rm", "a"]})
    lines = codex([("exec", {}, "ok")])
    assert nested(read(tmp_path, [*lines[:6], report, *lines[6:]])[1]) == [("command_execution", "c")]
    _, _, (problem,) = only_run(write(tmp_path / "r.jsonl", [*codex(), report]))
    assert problem.message == "1 record of type CommandExecution was not read"


def test_a_server_is_part_of_a_tools_name_and_a_profile_is_policy(tmp_path):
    lines = codex()
    lines[1]["payload"]["permission_profile"] = {"type": "disabled"}
    lines[5]["payload"]["namespace"] = "mcp__staging__"
    run, _ = read(tmp_path, lines)
    assert run.tools == ["mcp__staging__find_order", "refund"]
    assert run.raw_manifest()["environment"]["policy"]["effective"]["permissions"] == {"type": "disabled"}


def test_an_editors_context_is_not_the_task(tmp_path):
    lines = codex()
    lines[4]["payload"]["content"][0]["text"] = f"# Context from my IDE setup:\n\n## My request for Codex:\n{PROMPT}\n"
    assert read(tmp_path, lines)[0].summary.task_id == read(tmp_path, codex())[0].summary.task_id


def test_a_rollout_that_ends_in_an_error_has_that_outcome(tmp_path):
    assert read(tmp_path, [*codex(), event(type="error", message="quota")])[0].summary.status == "error"


def test_a_subagent_of_another_day_nests_under_its_call_or_leaves_a_gap(tmp_path):
    parent = write(tmp_path / "21/r.jsonl", codex([("spawn_agent", {}, json.dumps({"agent_id": CHILD}))]))
    write(tmp_path / f"22/rollout-{CHILD}.jsonl", rollout(INNER, id=CHILD, parent_thread_id="s"))
    _, events, problems = only_run(tmp_path)
    assert (nested(events), of_type(events, "gap"), problems) == ([("exec_command", "c")], [], [])
    assert [gap["what"] for gap in of_type(only_run(parent)[1], "gap")] == ["subagent"]


@pytest.mark.parametrize("mark", ["ordinal", "turn", "parent's file"])
def test_history_copied_from_a_parent_is_not_the_subagents(tmp_path, mark):
    copied = codex()
    header, turn, *own = rollout(INNER, id=CHILD, parent_thread_id="s")
    if mark == "ordinal":
        header["payload"]["subagent_history_start_ordinal"] = 1 + len(copied)
    elif mark == "turn":
        turn["payload"]["turn_id"] = CHILD.replace("f8e9", "f8ea")
    else:
        write(tmp_path / "parent.jsonl", copied)
    run, _ = read(tmp_path, [header, *copied, turn, *own[3:]])
    assert (run.id, run.tools, run.provenance.renumbered) == (CHILD, ["exec_command"], (0, 0, 1))


def test_a_fork_starts_with_the_lines_of_its_base_or_with_a_gap(tmp_path):
    fork = write(
        tmp_path / "f.jsonl", rollout(INNER, id="f", history_base={"thread_id": "s", "end_ordinal_exclusive": 7})
    )
    assert only_run(fork)[1][0]["type"] == "gap"
    write(tmp_path / "s.jsonl", [line | {"ordinal": row} for row, line in enumerate(codex())])
    run, _, problems = only_run(fork)
    assert (run.tools, run.provenance.renumbered, problems) == ([CALLS[0][0], "exec_command"], (2,), [])


def test_printed_threads_give_each_call_once_with_its_ending(tmp_path):
    failed, novel = {"type": "turn.failed", "error": {"message": "quota"}}, {"id": "2", "type": NOVEL}
    lines = printed("a", failed) + printed("b", {"type": "item.completed", "item": novel})
    ((a, events), (b, others)), (problem,) = opened(write(tmp_path / "out.jsonl", lines))
    assert (a.tools, a.summary.status, b.id) == (["command_execution", "file_change"], "error", "b")
    assert (of_type(events, "observation")[0]["exit_code"], of_type(events, "action")[1]["accepted"]) == (2, False)
    assert (of_type(events, "gap"), others[-1]["type"], NOVEL in problem.message) == ([], "gap", True)
