from hashlib import sha256

import pytest

from tests.support import ABSENT, batch, call, calls, seal, trajscope, write_run
from viewer.compare.checks import outcome_checks, same_actions_test
from viewer.compare.nearest import nearest_good_run
from viewer.compare.pair import compare
from viewer.graph.match import Matching

OTHER = call("x", output="other")
CUT = [call("x")[0], call("x")[1] | {"truncated": True}]
FAILED = {"outcome": {"status": "failure"}}


def event(kind, **fields):
    return [{"type": kind, **fields}]


def delegating(inner):
    action, result = call("x")
    return [action, *(item | {"id": "s", "parent": "c"} for item in call(inner)), result]


@pytest.mark.parametrize(
    ("a", "b", "changes", "verdict", "words"),
    [
        (calls("xy"), calls("xy"), {}, "same", "the same 2 accepted actions"),
        (calls("xy"), calls("xy"), {"models.main.requested": "other"}, "same", "equal conditions"),
        (calls("xy"), call("x") + call("z", accepted=False) + call("y"), {}, "same", "2 accepted"),
        (calls("xy"), batch("yx"), {}, "same", "2 accepted"),
        (call("x"), OTHER, {}, "fault", "not agent variance"),
        (calls("xy"), OTHER + call("z"), {}, "fault", "at step 1"),
        (call("x"), OTHER + event("clock", value=5), {}, "fault", "at step 1"),
        (calls("xy"), calls("xz"), {}, "different_actions", "different actions"),
        (call("x"), CUT, {}, "cannot_tell", "cut or missing"),
        (CUT, CUT, {}, "cannot_tell", "cut or missing"),
        (call("x")[:1], call("x")[:1], {}, "cannot_tell", "cut or missing"),
        (call("x"), call("x") + event("gap", what="events"), {}, "cannot_tell", "cut or missing"),
        ([], [], {}, "cannot_tell", "no accepted action"),
        (call("x"), call("x"), {"task.seed": "9"}, "cannot_tell", "different starts"),
        (call("x"), call("x"), {"environment.runtime.python": "3"}, "cannot_tell", "agree, but the environments"),
        (call("x"), OTHER, {"environment.runtime": ABSENT}, "cannot_tell", "not known to be the same"),
        (call("x"), OTHER, {"generators.routing.seed": "1"}, "cannot_tell", "generators differ"),
        (call("x"), OTHER, {"capture.boundaries": ["tool"]}, "cannot_tell", "not recorded in full"),
        (event("clock", value=1) + call("x"), event("clock", value=2) + OTHER, {}, "cannot_tell", "clocks differ"),
        (call("x"), event("external_read", body=1) + OTHER, {}, "cannot_tell", "external reads differ"),
        (call("x"), event("entropy_bypass", critical=True) + OTHER, {}, "cannot_tell", "entropy"),
        (delegating("p"), delegating("q"), {}, "cannot_tell", "sub-agent"),
        (batch("yx"), OTHER + call("y"), {}, "cannot_tell", "another order"),
    ],
)
def test_the_same_actions_test(make, a, b, changes, verdict, words):
    runs = make(a), make(b, changes)
    for first, second in (runs, runs[::-1]):
        found = same_actions_test(compare(first, second, Matching()))
        assert found.verdict == verdict
        assert words in found.sentence


def patch(text="+a\n"):
    return event("artifact", name="fix.patch", content=text)


def checked(**results):
    return [{"type": "check", "name": name, "passed": passed} for name, passed in results.items()]


def decided(allowed):
    return event("policy_decision", operation="pay", allowed=allowed)


def made(content, name="out", **fields):
    return event("artifact", name=name, content=content, **fields)


def answer(check, a, b):
    there, back = (
        {item.id: item.answer for item in outcome_checks(compare(*runs, Matching()))} for runs in ((a, b), (b, a))
    )
    assert there == back
    return there[check]


@pytest.mark.parametrize(
    ("check", "a", "b", "changes", "expected"),
    [
        ("patch", patch(), patch(), {}, "yes"),
        ("patch", patch("index 12..34\n+a\n"), patch("index 123..345\r\n+a\r\n"), {}, "yes"),
        ("patch", patch(), patch("+b\n"), {}, "no"),
        ("patch", patch(), patch(), {"environment.repository.commit": "a" * 40}, "no"),
        ("patch", patch(), patch(), {"environment.repository.staged_patch_sha256": "a" * 64}, "no"),
        ("patch", patch(), patch(), {"environment.repository.commit": "main"}, "not_recorded"),
        ("patch", patch(), [], {}, "not_recorded"),
        ("tests", checked(unit=False) + checked(unit=True, build=True), checked(build=True, unit=True), {}, "yes"),
        ("tests", checked(unit=True), checked(unit=False, build=True), {}, "no"),
        ("tests", checked(unit=True), checked(unit=True, build=True), {}, "not_recorded"),
        ("tests", checked(unit=None), checked(unit=None), {}, "not_recorded"),
        ("tests", checked(unit=True), checked(unit=True) + event("gap", what="check"), {}, "not_recorded"),
        ("tests", [], [], {}, "not_recorded"),
        ("policy", decided(True), decided(True), {}, "yes"),
        ("policy", decided(True), decided(False), {}, "no"),
        ("policy", decided(True), [], {}, "not_recorded"),
        ("artifacts", made("a"), made({"$artifact": sha256(b"a").hexdigest()}), {}, "yes"),
        ("artifacts", made('{"a": 1, "b": 2.0}'), made({"b": 2, "a": 1}), {}, "yes"),
        ("artifacts", made("a\r\nb\r\n"), made("a\nb"), {}, "yes"),
        ("artifacts", made("a b"), made("a  b"), {}, "no"),
        ("artifacts", made("a"), made("a") + made("b", "more"), {}, "no"),
        ("artifacts", made("a"), made({"$artifact": "0" * 64}), {}, "not_recorded"),
        ("artifacts", made("a"), made("a", truncated=True), {}, "not_recorded"),
    ],
)
def test_outcome_checks(make, check, a, b, changes, expected):
    assert answer(check, make(a), make(b, changes)) == expected


def test_stored_artifacts_are_compared_by_content_in_a_sealed_zip(tmp_path):
    for name, data in (("a", b'{"x":1,"y":2}'), ("b", b'{"y": 2, "x": 1}')):
        digest = sha256(data).hexdigest()
        folder = write_run(tmp_path / name, made({"$artifact": digest})) / "artifacts"
        folder.mkdir()
        (folder / digest).write_bytes(data)
    content = trajscope("diff", tmp_path / "a", seal(tmp_path / "b.zip", tmp_path / "b"), "--json").json
    [check] = (check for check in content["outcome_checks"] if check["id"] == "artifacts")
    assert (check["answer"], check["sentence"]) == ("yes", "1 artifact equal: 0 by hash, 1 by content.")


def crashed(message):
    return {"outcome": {"status": "error", "message": message}}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((call("x"), crashed("timeout")), (call("y"), crashed("timeout")), "yes"),
        ((checked(unit=False), FAILED), (checked(unit=False), FAILED), "yes"),
        ((call("x"), FAILED), (call("x"), FAILED), "yes"),
        ((call("x"), crashed("timeout")), (call("x"), crashed("disk full")), "no"),
        ((checked(unit=False), FAILED), (checked(lint=False), FAILED), "no"),
        ((call("x"), FAILED), (call("x"), {}), "no"),
        ((call("x"), FAILED), (call("y"), FAILED), "not_recorded"),
        ((call("x"), {}), (call("x"), {}), "not_recorded"),
        ((call("x"), FAILED), (call("x"), {"outcome": ABSENT}), "not_recorded"),
    ],
)
def test_the_original_failure(make, a, b, expected):
    assert answer("failure", make(*a), make(*b)) == expected


def test_a_failing_replay_of_a_success_has_no_original_failure(make):
    original = make(call("x"))
    assert answer("failure", original, make(call("x"), FAILED, replay_of=original.id)) == "not_recorded"


def test_the_nearest_good_run_parts_latest_then_differs_least(make):
    failing = make(calls("abcde"), FAILED)
    early, late, late_and_close = make(calls("xbcde")), make(calls("abxyz")), make(calls("abxde"))
    never = [failing, make(calls("abcde"), FAILED), make(calls("abcde"), {"task.id": "other"})]
    assert nearest_good_run(failing, [early, late, late_and_close, *never], Matching()) is late_and_close
    assert nearest_good_run(failing, [early, late, *never], Matching()) is late
    assert nearest_good_run(failing, never, Matching()) is None
