from tests.formats.fixtures.cursor import printed, printed_call, transcript, turn
from tests.formats.logs import PROMPT, of_type, only_run, write
from tests.support import trajscope


def test_transcripts_without_results_are_never_the_same(tmp_path):
    a, b = write(tmp_path / "a.jsonl", transcript()), write(tmp_path / "b.jsonl", transcript())
    assert (only_run(a)[0].summary.task_name, trajscope("diff", a, b).code) == (PROMPT, 3)


def test_a_result_answers_a_call_without_an_id(tmp_path):
    result = turn("user", {"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True})
    ending = {"type": "turn_ended", "status": "error", "error": "quota"}
    run, _, problems = only_run(write(tmp_path / "a.jsonl", [*transcript()[:2], result, ending]))
    assert (run.transcript.steps.result_event[0] > 0, run.summary.status, problems) == (True, "error", [])


def test_sub_agents_join_by_their_prompt(tmp_path):
    write(tmp_path / "t" / "t.jsonl", transcript([("Task", {"prompt": "Look."}, None)]))
    write(tmp_path / "t/subagents/a.jsonl", transcript([("Read", {}, None)], "Look."))
    write(tmp_path / "t/subagents/b.jsonl", transcript([("Grep", {}, None)], "Unasked."))
    _, events, problems = only_run(tmp_path)
    (task, read, grep), (other,) = of_type(events, "action"), of_type(events, "subagent")
    assert (read["parent"], grep["parent"], problems) == (task["id"], other["id"], [])


def test_printed_failures_and_refusals(tmp_path):
    lines = [
        *printed([])[:2],
        *printed_call("shell", {"command": "false", "toolCallId": "c"}, {"failure": {"exitCode": 1}}),
        *printed_call("shell", {"command": "rm x"}, {"rejected": {"reason": "no"}}),
    ]
    _, events, _ = only_run(write(tmp_path / "out.jsonl", lines))
    failed, refused = of_type(events, "action")
    assert (failed["arguments"], refused["accepted"]) == ({"command": "false"}, False)
    assert of_type(events, "observation")[0]["exit_code"] == 1


def test_a_reply_that_names_its_model(tmp_path):
    lines = transcript()
    lines[1]["message"]["model"] = "composer-2"
    assert only_run(write(tmp_path / "a.jsonl", lines))[0].summary.model == "composer-2"
