"""Verifying a node: `through_step` and `--step`."""

import pytest

from tests.seal import tampering as t
from tests.support import AWKWARD_RUN, batch, call, calls, seal, trajscope, write_run

BYPASS = {"type": "entropy_bypass", "source": "os.urandom", "critical": True}


def sealed(tmp_path, events):
    return seal(tmp_path / "bundle", write_run(tmp_path / "a", events))


def verdicts_by_step(bundle, steps, mode="seeded"):
    marks = {"admissible": "+", "rejected": "x", "undetermined": "?"}
    runs = (t.verified(bundle, "--step", step, "--mode", mode) for step in range(steps + 1))
    return "".join(marks[run["verdict"]] for by_id in runs for run in by_id.values())


def test_admissible_through_step_41_and_rejected_from_42(tmp_path):
    bundle = sealed(tmp_path, [*calls("x" * 41), BYPASS, *calls("x" * 9)])
    run = t.verified(bundle)["a"]
    assert run["modes"] == {
        "seeded": {"verdict": "rejected", "through_step": 41},
        "exact": {"verdict": "rejected", "through_step": 41},
        "live": {"verdict": "admissible", "through_step": 50},
    }
    assert run["marks"] == ["PARTIALLY_NON_DETERMINISTIC"]
    before = t.verified(bundle, "--step", 41)["a"]
    assert (before["verdict"], before["marks"], before["modes"]["seeded"]["through_step"]) == ("admissible", [], 41)
    assert [trajscope("verify", bundle, "--step", step).code for step in (42, 999)] == [1, 1]


FIRST, SECOND = batch("bc")[:2], batch("bc")[2:]
DELEGATE = [{"type": "action", "id": "d", "name": "delegate"}, {"type": "observation", "id": "d", "output": "started"}]
LATE = {"type": "message", "parent": "d", "role": "agent", "text": "done"}
SHAPES = {
    "in-the-first-step": ([BYPASS, *calls("abc")], "+xxx"),
    "between-action-and-result": ([*calls("a"), call("b")[0], BYPASS, call("b")[1], *calls("c")], "++xx"),
    "after-the-last-result": ([*calls("abc"), BYPASS], "+++x"),
    "inside-a-batch": ([*calls("a"), *FIRST, SECOND[0], BYPASS, SECOND[1], *calls("d")], "++xxx"),
    "inside-a-batch-answered-backwards": ([*calls("a"), *FIRST, SECOND[1], BYPASS, SECOND[0], *calls("d")], "++xxx"),
    "after-a-batch": ([*calls("a"), *batch("bc"), BYPASS, *calls("d")], "++++x"),
    "in-a-sub-agent": ([*calls("a"), DELEGATE[0], BYPASS | {"parent": "d"}, DELEGATE[1], *calls("c")], "++xx"),
    "after-a-sub-agent-that-outlived-its-step": (
        [*DELEGATE, *calls("b"), LATE, *calls("c"), BYPASS, *calls("e")],
        "++++x",
    ),
    "in-a-run-of-replies": ([LATE | {"parent": None}, BYPASS, LATE | {"parent": None}], "++x"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_through_step_agrees_with_verifying_each_node(shape, tmp_path):
    events, expected = SHAPES[shape]
    bundle = sealed(tmp_path, events)
    assert verdicts_by_step(bundle, len(expected) - 1) == expected
    assert t.verified(bundle)["a"]["modes"]["seeded"]["through_step"] == expected.count("+") - 1


def test_a_node_in_a_batch_counts_the_whole_batch(tmp_path):
    run = t.verified(sealed(tmp_path, [*batch("abc"), *calls("d")]), "--step", 1)["a"]
    assert (run["step"], run["modes"]["exact"]) == (3, {"verdict": "admissible", "through_step": 3})


def test_the_earliest_objection_sets_through_step_and_the_worst_the_verdict(tmp_path):
    bundle = sealed(tmp_path, [*calls("a"), BYPASS | {"critical": None}, *calls("b"), BYPASS, *calls("c")])
    assert verdicts_by_step(bundle, 3) == "++?x"
    assert t.verified(bundle)["a"]["modes"]["seeded"] == {"verdict": "rejected", "through_step": 1}


def test_manifest_findings_apply_from_the_start(tmp_path):
    bundle = seal(tmp_path / "bundle", AWKWARD_RUN)
    assert verdicts_by_step(bundle, 4) == "+++xx"
    assert verdicts_by_step(bundle, 4, "exact") == "?xxxx"


def test_integrity_covers_the_whole_run_at_any_step(tmp_path):
    bundle = sealed(tmp_path, calls("abc"))
    t.edit_lines(bundle, lambda old: t.edited(old, 5))
    assert verdicts_by_step(bundle, 3) == "xxxx"


def test_thousands_of_objections_are_cut_to_the_earliest(tmp_path):
    run = t.verified(sealed(tmp_path, [*calls("a"), *[BYPASS, *call("b")] * 1000]))["a"]
    assert len(run["findings"]) < 100
    assert run["modes"]["seeded"]["through_step"] == 1
