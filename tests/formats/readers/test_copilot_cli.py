import json

from tests.formats.fixtures.copilot_cli import answered, asked, copilot_cli, event
from tests.formats.logs import PROMPT, of_type, only_run, write
from tests.support import trajscope
from viewer.model.transcript import StepFlag


def read(tmp_path, *lines):
    run, events, problems = only_run(write(tmp_path / "s" / "events.jsonl", [*copilot_cli([]), *lines]))
    assert problems == []
    return run, events


def test_task_repository_and_the_error_that_ended_it(tmp_path):
    run, events = read(tmp_path, event("session.context_changed", cwd="/b"), event("session.error", message="quota"))
    manifest = json.loads(run.manifest_json)
    assert (run.id, run.summary.task_name, manifest["task"]["configuration"]) == ("s", PROMPT, {"cwd": "/shop"})
    assert manifest["environment"]["repository"] == {"commit": "9a032ac", "branch": "main"}
    assert manifest["outcome"] == {"status": "error", "message": "quota"}
    assert [(one["before"], one["after"]) for one in of_type(events, "transition")] == [("/shop", "/b")]


def test_exit_codes_and_refusals(tmp_path):
    _, events = read(
        tmp_path,
        *asked("a", "bash", {"command": "false"}),
        answered("a", "no\n<exited with exit code 2>"),
        *asked("b", "view", {"path": "log"}),
        answered("b", "<exited with exit code 2>"),
        *asked("c", "bash", {"command": "rm x"}),
        event("permission.requested", requestId="p", permissionRequest={"toolCallId": "c"}),
        event("permission.completed", requestId="p", result={"kind": "denied-interactively-by-user"}),
        event("tool.execution_complete", toolCallId="c", success=False, error={"message": "no"}),
    )
    results = [(one.get("error"), one.get("exit_code")) for one in of_type(events, "observation")]
    assert results == [(True, 2), (None, None), ("no", None)]
    assert [one.get("accepted") for one in of_type(events, "action")] == [None, None, False]


def test_a_sub_agent_belongs_to_its_call_even_if_it_only_speaks(tmp_path):
    run, events = read(
        tmp_path,
        *asked("t", "task", {"prompt": "look"}),
        event("subagent.started", "a1", toolCallId="t"),
        *asked("v", "view", {"path": "x"}, "a1"),
        answered("v", "x", "a1"),
        answered("t", "seen"),
        *asked("u", "task", {"prompt": "think"}),
        event("assistant.message", parentToolCallId="u", content="Hm."),
        answered("u", "Hm."),
    )
    assert [one.get("parent") for one in of_type(events, "action")] == [None, "t", None]
    assert [run.transcript.steps.has(step, StepFlag.NESTED) for step in (1, 2)] == [True, True]


def test_a_call_is_one_step_in_any_order_and_is_shown_as_it_ran(tmp_path):
    request, start = asked("a", "view", {"path": "x"})
    changed = [asked("b", "bash", {"command": "ls"})[0], asked("b", "bash", {"command": "ls -a"})[1]]
    _, events = read(tmp_path, start, answered("a", "x"), request, *changed)
    calls = [(one["arguments"], one.get("proposed")) for one in of_type(events, "action")]
    assert calls == [({"path": "x"}, None), ({"command": "ls -a"}, {"command": "ls"})]


def test_results_that_were_not_kept_are_not_the_same(tmp_path):
    ending = event("tool.execution_complete", toolCallId="a", success=True)
    for name in "ab":
        write(tmp_path / f"{name}.jsonl", [event("session.start", sessionId=name), *asked("a", "view", {}), ending])
    assert trajscope("diff", tmp_path / "a.jsonl", tmp_path / "b.jsonl").code == 3


def test_a_success_without_its_output_is_done_and_may_alone_name_the_model(tmp_path):
    done = event("tool.execution_complete", toolCallId="a", success=True, model="gpt-5")
    path = write(tmp_path / "s.jsonl", [asked("a", "view", {"path": "log"})[1], done])
    (run,) = trajscope("activity", path, "--json").json["runs"]
    assert ([call["status"] for call in run["calls"]], only_run(path)[0].summary.model) == (["done"], "gpt-5")
    assert trajscope("diff", path, path).code == 3
