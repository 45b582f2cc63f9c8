"""Loose runs in the states people have them in."""

import gzip
import json

import pytest

from tests.formats.logs import as_lines, only_run, write
from tests.support import call, calls, reference_events, seal, trajscope, write_run
from viewer.model.transcript import StepFlag

EVENTS = reference_events()
LINES = as_lines(EVENTS)
SPELLINGS = {
    "marked, with CRLF and blank lines": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n").rstrip(),
    "UTF-16": LINES.decode().encode("utf-16"),
    "UTF-16 without a mark": LINES.decode().encode("utf-16-le"),
    "CR": LINES.replace(b"\n", b"\r"),
    "array": json.dumps(EVENTS).encode(),
    "pretty": "\n".join(json.dumps(event, indent=2) for event in EVENTS).encode(),
    "joined": LINES.replace(b"\n", b" "),
    "two on one line": LINES.replace(b'\n{"seq": 5', b'{"seq": 5'),
    "gzip": gzip.compress(LINES),
}


def lost_steps(run):
    return [step for step, flags in enumerate(run.transcript.steps.flags, 1) if flags & StepFlag.LOST]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_a_transcript_reads_and_verifies_the_same(tmp_path, spelling):
    folder = write_run(tmp_path / "run")
    (folder / "events.jsonl").unlink()
    write(folder / ("events.jsonl.gz" if spelling == "gzip" else "EVENTS.JSONL"), SPELLINGS[spelling])
    run, events, problems = only_run(folder)
    assert (events, problems) == (EVENTS, [])
    bundle = seal(tmp_path / "bundle", folder)
    assert only_run(bundle)[0].content_sha256 == run.content_sha256
    assert trajscope("verify", bundle).code == 0


DAMAGE = {
    "cut line": (LINES + '{"text": "é'.encode()[:-1], 18, [5]),
    "NUL bytes": (LINES.replace(b'{"seq": 5', bytes(99) + b'{"seq": 5'), 6, [2]),
    "removed line": (as_lines(EVENTS[:7] + EVENTS[8:]), 8, [3]),
    "repeated line": (as_lines(EVENTS[:8] + EVENTS[7:]), 9, [3]),
    "repeated key": (LINES.replace(b'"seq": 7,', b'"seq": 0, "seq": 7,'), 8, [3]),
    "repeated key in an array": (SPELLINGS["array"].replace(b'"seq": 7,', b'"seq": 0, "seq": 7,'), 1, [5]),
    "cut array": (SPELLINGS["array"][:-20], 1, [5]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_placed_and_the_run_never_passes(tmp_path, damage):
    data, line, steps = DAMAGE[damage]
    folder = write_run(tmp_path / "run")
    write(folder / "events.jsonl", data)
    run, _, (problem,) = only_run(folder)
    assert (run.step_count, problem.line, lost_steps(run)) == (4, line, steps)
    assert trajscope("diff", folder, folder).code == 3
    assert trajscope("verify", seal(tmp_path / "bundle", folder)).code in (1, 3)


@pytest.mark.parametrize(
    "stray",
    [
        {"type": "action", "id": "s", "parent": "gone", "name": "inner"},
        {"type": "action", "id": "s", "parent": "s", "name": "inner"},
        {"type": "observation", "id": "gone", "output": "ok"},
    ],
)
def test_a_missing_parent_or_call_is_a_gap(tmp_path, stray):
    run, _, (problem,) = only_run(write_run(tmp_path / "run", [*call("a"), stray, *call("b")]))
    assert (run.tools, problem.line, lost_steps(run)) == (["a", "b"], 3, [2])


def test_an_opening_observation_without_an_id_is_no_fault(tmp_path):
    run, _, problems = only_run(write_run(tmp_path / "run", [{"type": "observation", "output": "start"}, *calls("a")]))
    assert (problems, lost_steps(run)) == ([], [])


def test_a_subagent_that_reuses_its_parents_id_does_not_take_its_result(tmp_path):
    action, result = call("outer")
    inner = {"type": "action", "id": "c", "parent": "c", "name": "inner"}
    run, _, _ = only_run(write_run(tmp_path / "run", [action, inner, result]))
    assert list(run.transcript.steps.result_event) == [2]
