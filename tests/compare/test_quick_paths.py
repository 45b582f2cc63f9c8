"""What spares `diff` work on long runs gives the answers of the general paths."""

import pytest

from tests.support import call, calls, trajscope, write_run
from viewer.case.evidence import Evidence
from viewer.compare.events import events_of
from viewer.graph.deeds import deeds_of

TICKS = [event for n in (1, 2, 3, 2, 4) for event in call("tick", {"n": n})]
OTHER_TICKS = [event for n in (1, 3, 2, 5, 2, 2) for event in call("tick", {"n": n})]
HINTED = [call("tick", {"n": 1})[0] | {"annotations": {"destructiveHint": True}}, call("tick")[1]]
DELEGATED = [call("tick")[0], *({**event, "id": "inner", "parent": call("tick")[0]["id"]} for event in call("Read"))]


@pytest.mark.parametrize(
    ("first", "is_opaque"),
    [
        ([], True),
        ([{"type": "artifact", "name": "a.patch", "content": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\n"}], True),
        (call("bash", {"command": "rm a"}), False),
        (call("cancel_order", {"order_id": 1}), False),
        (call("tick", {"url": "https://example.org/"}), False),
        (call("tick", "tick now"), False),
        (HINTED, False),
        (DELEGATED, False),
    ],
)
def test_runs_of_unknown_tools_compare_as_if_every_call_were_followed(tmp_path, monkeypatch, first, is_opaque):
    paths = write_run(tmp_path / "a", first + TICKS), write_run(tmp_path / "b", OTHER_TICKS)
    with Evidence() as evidence:
        assert deeds_of(evidence.open_one(str(paths[0]))).is_opaque is is_opaque
    quick = [trajscope("diff", *paths, *options) for options in ((), ("--json",))]
    monkeypatch.setattr("viewer.graph.deeds.is_opaque", lambda *_: False)
    assert quick == [trajscope("diff", *paths, *options) for options in ((), ("--json",))]
    assert quick[0].code == 1


def test_long_runs_opened_side_by_side_compare_as_when_opened_in_turn(tmp_path, monkeypatch):
    paths = write_run(tmp_path / "a", TICKS), write_run(tmp_path / "b", OTHER_TICKS)
    with open(paths[1] / "events.jsonl", "a") as file:
        file.write("{damaged\n")
    in_turn = trajscope("diff", *paths, "--json")
    monkeypatch.setattr("viewer.load.loading._WORTH_WORKERS_BYTES", 0)
    assert trajscope("diff", *paths, "--json") == in_turn
    assert in_turn.code == 1 and "events.jsonl" in in_turn.err


def test_events_are_found_by_type_across_the_stretches_that_are_sifted(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.store.events._SIFTED_AT_ONCE", 3)
    check = {"type": "check", "name": "spelt", "passed": True}
    path = write_run(tmp_path / "a", [*calls("a"), check, check, *calls(["check"]), check])
    stored = (path / "events.jsonl").read_bytes()
    (path / "events.jsonl").write_bytes(stored.replace(b'"check"', b'"\\u0063heck"', 1))
    with Evidence() as evidence:
        assert [placed.position for placed in events_of(evidence.open_one(str(path)), ["check"])] == [2, 3, 6]
