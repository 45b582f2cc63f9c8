"""Damage loses only the damaged part."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats import logs
from tests.formats.logs import of_type, only_run, opened, write
from tests.support import trajscope
from viewer.files.salvage import Broken
from viewer.files.splitting import split_values

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=10,
)


def is_part_of(part, whole):
    if not isinstance(part, Broken):
        return part == whole
    return all(is_part_of(part[key], whole[key]) for key in (part if isinstance(part, dict) else range(len(part))))


@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([None, 2]), st.data())
def test_what_is_saved_of_a_cut_document_is_true_to_it(values, indent, data):
    document = {"runs": [{"value": value} for value in values]}
    text = json.dumps(document, indent=indent, ensure_ascii=False).encode()
    records = split_values(text[: data.draw(st.integers(1, len(text) - 1))])
    assert records.lost
    assert all(isinstance(record.value, Broken) and is_part_of(record.value, document) for record in records.intact)


@given(st.binary(max_size=60) | st.text('{}[]",:\n\0 a1', max_size=40).map(str.encode))
def test_any_bytes_can_be_split_and_nothing_is_lost_silently(data):
    records = split_values(data)
    assert records.intact or records.lost or not data.strip(b" \t\r\n,\x1a\x1e\0\xef\xbb\xbf\xff\xfe")


def gaps_by_run(path):
    runs, problems = opened(path)
    return [bool(of_type(events, "gap")) for _, events in runs], problems


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("make", [logs.tau_bench, logs.tau2])
def test_a_document_cut_off_keeps_its_complete_runs(tmp_path, make, indent):
    text = json.dumps(make(trials=3), indent=indent)
    whole = [run.content_sha256 for run, _ in opened(write(tmp_path / "a.json", text.encode()))[0]]
    text = text[: text.rindex("refunded")]
    path = write(tmp_path / "a.json", text.encode())
    gaps, (problem,) = gaps_by_run(path)
    assert gaps == [False, False, True]
    assert [run.content_sha256 for run, _ in opened(path)[0]][:2] == whole[:2]
    assert (problem.line, "cut off" in problem.message) == (text.count("\n") + 1, True)


@pytest.mark.parametrize("indent", [None, 2])
def test_runs_after_a_block_of_nul_bytes_in_a_document_are_kept(tmp_path, indent):
    text = json.dumps(logs.tau2(trials=4), indent=indent)
    start = text.index("nine days", text.index('"s1"'))
    path = write(tmp_path / "a.json", (text[:start] + "\0" * 50 + text[start + 50 :]).encode())
    gaps, (problem,) = gaps_by_run(path)
    assert (gaps, problem.message) == ([False, True, False, False], "holds NUL bytes")


def test_a_lost_line_that_was_a_whole_run_leaves_the_others_clean_and_is_missed_input(tmp_path):
    lines = logs.as_lines(logs.tau_bench(trials=3)).splitlines(keepends=True)
    gaps, (problem,) = gaps_by_run(write(tmp_path / "a.jsonl", lines[0][:80] + b"\n" + lines[1] + lines[2]))
    assert (gaps, problem.line, problem.unreadable) == ([False, False], 1, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b'"content": "refunded"', b'"content": "no", "content": "refunded"', "twice"), (b"refunded", b"r\xe9", "UTF-8")],
)
def test_doubtful_content_is_shown_but_never_the_same_transcript(tmp_path, old, new, cause):
    path = write(tmp_path / "a.json", json.dumps(logs.openai_messages()).encode().replace(old, new))
    run, _, (problem,) = only_run(path)
    assert (len(run.tools), cause in problem.message) == (2, True)
    assert trajscope("diff", path, path).code == 3


def test_compressed_data_that_is_cut_or_corrupt_is_a_gap(tmp_path):
    data = gzip.compress(logs.as_lines(logs.codex()))
    for damaged, cause in ((data[:-8], "cut off"), (data[:-8] + bytes(8), "damaged")):
        run, events, (problem,) = only_run(write(tmp_path / "a.jsonl.gz", damaged))
        assert (len(run.tools), events[-1]["type"], cause in problem.message) == (2, "gap", True)
