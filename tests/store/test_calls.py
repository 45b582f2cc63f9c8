from tests.support import call
from viewer.store.calls import call_at, calls_of


def action(name, parent=None):
    return {"type": "action", "id": name, "name": name} | ({"parent": parent} if parent else {})


def result(name, parent=None):
    return {"type": "observation", "id": name, "output": name} | ({"parent": parent} if parent else {})


def places(run):
    return [(place.address, place.step, place.action, place.result) for place in calls_of(run.transcript)]


def test_sub_agents_calls_are_numbered_under_the_call_that_started_them(make):
    events = [
        *call("look"),
        *(action("a"), action("b"), action("a1", "a"), action("b1", "b"), action("deep", "a1")),
        *(result("deep", "a1"), result("b1", "b"), result("a1", "a"), action("a2", "a"), result("a"), result("b")),
    ]
    run = make(events)
    assert places(run) == [
        ("1", 1, 0, 1),
        ("2", 2, 2, 11),
        ("2.1", 2, 4, 9),
        ("2.1.1", 2, 6, 7),
        ("2.2", 2, 10, -1),
        ("3", 3, 3, 12),
        ("3.1", 3, 5, 8),
    ]
    assert call_at(run.transcript, "2.1.1").started_by == 4
    assert call_at(run.transcript, "2.3") is None


def test_a_sub_agent_that_no_call_started_has_addresses_too(make):
    stray = [{"type": "subagent", "id": "s", "name": "helper"}, action("x", "s"), result("x", "s")]
    assert places(make([*call("look"), *stray])) == [("1", 1, 0, 1), ("2.1", 2, 3, 4)]
    assert places(make(stray)) == [("1.1", 1, 1, 2)]


def test_replies_are_not_calls(make):
    assert places(make([{"type": "message", "role": "agent", "text": "hello"}])) == []
