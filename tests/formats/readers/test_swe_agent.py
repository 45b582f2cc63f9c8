import json

import pytest

from tests.formats.fixtures.swe_agent import swe_agent
from tests.formats.logs import of_type, only_run, write


def read(tmp_path, *turns, **info):
    log = swe_agent() | {"trajectory": [{"observation": "", **turn} for turn in turns], "info": info}
    run, events, _ = only_run(write(tmp_path / "a.traj", log))
    return run.raw_manifest(), events


@pytest.mark.parametrize(
    ("spelt", "folders", "expected"),
    [(json.dumps, ["/a", "/a", "/a/b"], ["/a", "/a", "/a/b"]), (dict, ["/a", "/a/b", "/a/b"], [None, "/a", "/a/b"])],
)
def test_old_states_are_from_before_a_command_and_new_ones_from_after(tmp_path, spelt, folders, expected):
    commands = zip(("ls", "cd b", "ls"), folders, strict=True)
    manifest, events = read(tmp_path, *({"action": one, "state": spelt({"working_dir": at})} for one, at in commands))
    assert [action.get("cwd") for action in of_type(events, "action")] == expected
    assert manifest["task"]["configuration"]["cwd"] == "/a"


@pytest.mark.parametrize(
    ("action", "observation", "error"),
    [
        ("edit 1:2", "Your proposed edit has introduced new syntax error(s).", True),
        ("str_replace_editor str_replace a", "No replacement was performed, old_str", True),
        ("python a.py", "Traceback (most recent call last):", True),
        ("cat notes", "Error: this is the file's text", None),
    ],
)
def test_failures_show_in_how_an_answer_begins(tmp_path, action, observation, error):
    assert read(tmp_path, {"action": action, "observation": observation})[1][-1].get("error") is error


def test_a_blocked_command_is_refused(tmp_path):
    turns = ({"action": "vim", "state": {}, "execution_time": seconds} for seconds in (0.0, 0.1))
    assert [one.get("accepted") for one in of_type(read(tmp_path, *turns)[1], "action")] == [False, None]


@pytest.mark.parametrize(("written", "status"), [("exit_api", "error"), ("exit_cost", "exit_cost")])
def test_outcome_and_totals(tmp_path, written, status):
    manifest, _ = read(tmp_path, exit_status=written, model_stats={"tokens_sent": 9, "instance_cost": 0})
    assert (manifest["outcome"]["status"], manifest["capture"]["source"]["totals"]) == (status, {"input_tokens": 9})
