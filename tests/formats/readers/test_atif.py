import pytest

from tests.formats.fixtures import CALLS
from tests.formats.fixtures.atif import atif
from tests.formats.logs import of_type, only_run, write


def read(tmp_path, log):
    run, events, problems = only_run(write(tmp_path / "a.json", log))
    assert problems == []
    return run.raw_manifest(), events


@pytest.mark.parametrize(
    ("result", "code", "error"),
    [
        ({"content": "no", "extra": {"tool_result_is_error": True}}, None, True),
        ({"content": "no\n\n[error] tool reported failure"}, None, True),
        ({"content": "no", "extra": {"success": False}}, None, True),
        ({"content": "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n"}, 2, True),
        ({"content": "Exit code: 0\nOutput:\nProcess exited with code 2"}, 0, None),
        ({"content": "<returncode>1</returncode>"}, 1, True),
        ({"content": "no\n[Command finished with exit code 127]"}, 127, True),
        ({"content": "a log that says\nProcess exited with code 2"}, None, None),
    ],
)
def test_each_converters_way_of_saying_that_a_call_failed(tmp_path, result, code, error):
    log = atif(CALLS[:1])
    log["steps"][1]["observation"]["results"] = [result]
    (seen,) = of_type(read(tmp_path, log)[1], "observation")
    assert (seen.get("exit_code"), seen.get("error")) == (code, error)


def test_a_refusal_marks_only_its_own_call(tmp_path):
    log = atif([("Edit", {}, "The user doesn't want to proceed with this tool use."), CALLS[0]])
    assert [one.get("accepted") for one in of_type(read(tmp_path, log)[1], "action")] == [False, None]


def test_effort_folder_and_totals(tmp_path):
    log = atif(final_metrics={"total_prompt_tokens": 9, "total_cost_usd": 0.5})
    log["agent"]["extra"]["cwds"] = ["/app"]
    log["steps"][1]["reasoning_effort"] = "high"
    manifest = read(tmp_path, log)[0]
    assert manifest["models"]["main"]["parameters"] == {"temperature": 0.2, "reasoning_effort": "high"}
    assert manifest["task"]["configuration"] == {"cwd": "/app"}
    assert manifest["capture"]["source"]["totals"] == {"input_tokens": 9, "cost": 0.5}


def test_an_embedded_subagent_that_nothing_refers_to_is_read(tmp_path):
    events = read(tmp_path, atif([], subagent_trajectories=[atif(CALLS[1:])]))[1]
    assert [one["parent"] for one in of_type(events, "action")] == [of_type(events, "subagent")[0]["id"]]


def test_terminus_states_its_folder_in_the_opening_screen(tmp_path):
    log = atif()
    log["steps"][0]["message"] += "\nCurrent Terminal Screen:\nroot@0123456789ab:/app# \n"
    assert read(tmp_path, log)[0]["task"]["configuration"] == {"cwd": "/app"}
