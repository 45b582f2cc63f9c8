import pytest

from tests.support import call, write_run
from viewer.case.evidence import Evidence
from viewer.present.timeline import series_of
from viewer.present.waterfall import Spent

MODEL, USER = {"type": "model_call"}, {"type": "message", "role": "user", "text": "go"}


def stamped(folder, *events):
    return write_run(folder, [event | {"time": 1_796_115_600 + time} for time, event in events])


def delegating(folder):
    test, tested = (event | {"parent": "t"} for event in call("Bash", {"command": "pytest"}))
    return stamped(
        folder,
        (0, USER),
        (2, MODEL),
        (2, {"type": "action", "id": "t", "batch": "b", "name": "Task", "arguments": {"description": "Models"}}),
        (2, {"type": "action", "id": "g", "batch": "b", "name": "Glob"}),
        (4, {"type": "observation", "id": "g", "output": ""}),
        (3, USER | {"parent": "t"}),
        (6, MODEL | {"parent": "t"}),
        (6, test),
        (10, tested),
        (11, {"type": "observation", "id": "t", "output": ""}),
        (15, MODEL),
        *zip((15, 16), call("Read"), strict=True),
        (36, USER),
        (38, MODEL),
    )


def series(path):
    evidence = Evidence()
    try:
        return series_of(evidence.open_one(str(path)).transcript)
    finally:
        evidence.close()


def bars(one, agent=0):
    own = one.agents[agent]
    spans = zip(own.spent, own.start - one.first, own.end - one.first, strict=True)
    return [(Spent(spent).name.lower(), start, end) for spent, start, end in spans]


def test_model_time_tool_time_and_waiting_are_apart(tmp_path):
    one = series(delegating(tmp_path / "run"))
    assert bars(one) == [
        *(("model", 0, 2), ("tool", 2, 4), ("sub_agent", 2, 11), ("model", 11, 15)),
        *(("tool", 15, 16), ("waiting", 16, 36), ("model", 36, 38)),
    ]
    assert one.agents[0].tracks.tolist() == [1, 2, 2, 1, 1, 1, 1]
    assert bars(one, 1) == [("model", 3, 6), ("tool", 6, 10)]
    # From the end of its batch, not of the call that finished early.
    assert one.duration[2] == 5


def test_step_7_of_the_claude_code_session(shared):
    one = series(shared / "corpus/claude-code/v1.0.98-inline-subagents.jsonl")
    assert one.duration[6] == pytest.approx(4.7, abs=0.05)
    assert [agent.address for agent in one.agents] == ["", "4", "5", "6", "8", "9"]


@pytest.mark.parametrize("stamp", [1, 5], ids=["when it begins", "when it ends"])
def test_a_stated_duration_is_used_however_the_call_is_stamped(tmp_path, stamp):
    events = (0, USER), (stamp, MODEL | {"duration": 4}), *zip((6, 7), call("ls"), strict=True)
    assert bars(series(stamped(tmp_path / "run", *events))) == [("model", 1, 5), ("tool", 6, 7)]


def test_one_stamp_a_step_does_not_tell_model_from_tools(tmp_path):
    events = [(time, event) for time in (5, 9) for event in (MODEL, *call("ls"))]
    assert {bar[0] for bar in bars(series(stamped(tmp_path / "run", (0, USER), *events)))} == {"mixed", "tool"}
