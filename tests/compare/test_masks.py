from hashlib import sha256

import pytest

from tests.support import call, trajscope, write_run
from viewer.compare.ignoring import mask_for
from viewer.compare.pair import compare
from viewer.compare.steps import all_differences
from viewer.graph.masks import Mask, MaskKind
from viewer.graph.match import Matching, MatchRule

UUIDS = "0f8fad5b-d9cb-469f-a165-70867728950e", "7c9e6679-7425-40de-944b-e07fc1f90ae7"


@pytest.mark.parametrize(
    ("a", "b", "option", "mask"),
    [
        (*({"id": value} for value in UUIDS), "--mask-preset", "uuids"),
        ({"at": "2026-01-01T10:00:00Z"}, {"at": "2026-02-03 11:30:00.5"}, "--mask-preset", "times"),
        ({"command": "ls /tmp/a1/src"}, {"command": "ls /tmp/b2/src"}, "--mask-preset", "temp-paths"),
        ({"job": "job-17"}, {"job": "job-4"}, "--mask", r"job-\d+"),
        ({"n": 17}, {"n": 4.0}, "--mask", r"\d+"),
        ({"items": [{"id": 1, "n": 2}]}, {"items": [{"id": 9, "n": 2}]}, "--mask-argument", "items[*].id"),
        ({"a.b": 1}, {}, "--mask-argument", '["a.b"]'),
    ],
)
def test_an_id_in_arguments_splits_runs_unless_masked_and_stays_visible(tmp_path, a, b, option, mask):
    runs = write_run(tmp_path / "a", call("x", a) + call("y")), write_run(tmp_path / "b", call("x", b) + call("y"))
    assert trajscope("diff", *runs, "--json").json["fork"] == {"step": 1, "kind": "action"}
    assert trajscope("tree", *runs, option, mask, "--json").json["trees"][0]["forks"] == []
    masked = trajscope("diff", *runs, option, mask)
    assert masked.code == 0
    assert mask in masked.out.splitlines()[-1]
    assert a.get("command", f"x  {next(iter(a))}: ") in masked.out


@pytest.mark.parametrize(("field", "code"), [("took", 0), ("value", 1)])
def test_a_result_field_can_be_masked(tmp_path, field, code):
    runs = [write_run(tmp_path / str(n), call("x", output=f'{{"took": {n}, "value": 5}}')) for n in (1, 2)]
    assert trajscope("diff", *runs, "--mask-result", field).code == code


@pytest.mark.parametrize(
    ("option", "mask", "words"),
    [
        ("--mask", "(", "not a regular expression"),
        ("--mask-preset", "ids", "uuids"),
        ("--mask-argument", "..", "no field"),
    ],
)
def test_a_bad_mask_is_explained(tmp_path, option, mask, words):
    run = write_run(tmp_path / "a")
    outcome = trajscope("diff", run, run, option, mask)
    assert outcome.code == 2
    assert words in outcome.err


def test_a_mask_cannot_make_different_artifacts_equal(make):
    stored = [{sha256(data).hexdigest(): data} for data in (b"one", b"two")]
    a, b = (make(call("x", output={"$artifact": min(files)}), artifacts=files) for files in stored)
    assert compare(a, b, Matching(masks=(Mask(MaskKind.REGEX, "[0-9a-f]{64}"),))).first_result_difference == 1


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        (lambda w: call("x", {"items": [{"id": w}]}), "argument"),
        (lambda w: call("x", {"a.b": w}), "argument"),
        (lambda w: call("x", f"cat {w}.txt | head (1)"), "regex"),
        (lambda w: call("x", {"command": f"run --fast {w}"}), "regex"),
        (lambda w: call("x", output=f'{{"job": {{"id": "{w}"}}}}'), "result"),
        (lambda w: call("x", output=f"started\n{w} at noon\nand {w} again"), "regex"),
        (lambda w: call("x", output="all done" + " twice" * (w == "one")), "regex"),
        (lambda w: call("x", output=len(w)), "regex"),
        (lambda w: [{"type": "message", "role": "user", "text": f"I am {w}."}, *call("x")], "regex"),
    ],
)
def test_ignoring_a_difference_hides_it_and_no_other(make, events, kind):
    a, b = (make(events(word) + call("y", f"say {word} aloud")) for word in ("one", "three"))
    [difference] = all_differences(a, 1, b, 1)
    mask = mask_for(difference)
    assert mask.kind == kind
    assert compare(a, b, Matching(MatchRule.MESSAGES)).prefix == 0
    assert compare(a, b, Matching(MatchRule.MESSAGES, (mask,))).prefix == 1


def test_a_different_tool_cannot_be_ignored(make):
    [difference] = all_differences(make(call("x")), 1, make(call("y")), 1)
    assert mask_for(difference) is None
