"""A long log is read a piece at a time, and must come out as it would whole."""

import pytest

from tests.formats.logs import LOGS, as_lines, opened, write
from viewer.files import large
from viewer.formats import draft
from viewer.store import blocks

CALLS = [("look", {"page": page}, "é" * 40) for page in range(30)]
HARMS = {
    "none": lambda lines: lines,
    "cut line": lambda lines: [*lines[:20], lines[20][:30] + b"\n", *lines[21:]],
    "cut end": lambda lines: [*lines[:-1], lines[-1][:-9]],
    "lost call": lambda lines: lines[:21] + lines[22:],
    "key twice": lambda lines: [*lines[:30], b'{"a": 1, "a": 2, ' + lines[30][1:], b"\r\n", *lines[31:]],
    "no object": lambda lines: [*lines[:30], b"[1]\n", *lines[30:]],
}


def all_of(path):
    runs, problems = opened(path)
    indexes = [
        (one.steps, one.offsets, one.event_steps, one.sha256, one.block_hashes)
        for one in (r.transcript for r, _ in runs)
    ]
    return [(run.content_sha256, events) for run, events in runs], indexes, problems


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", [name for name in LOGS if name.endswith(".jsonl")])
def test_reading_in_pieces_changes_nothing(tmp_path, monkeypatch, name, harm):
    lines = as_lines(LOGS[name].build(CALLS + CALLS[:5])).splitlines(keepends=True)
    if len(lines) < 32:
        lines *= 32
    path = write(tmp_path / name, b"".join(HARMS[harm](lines)))
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 512)
    whole = all_of(path)
    monkeypatch.setattr(large, "LARGE_BYTES", 0)
    monkeypatch.setattr(large, "_PIECE_BYTES", 700)
    monkeypatch.setattr(draft, "_EVENTS_HELD", 7)
    assert all_of(path) == whole


@pytest.mark.parametrize("name", [name for name in LOGS if not name.endswith(".jsonl")])
def test_indexing_a_document_in_stretches_changes_nothing(tmp_path, monkeypatch, name):
    path = write(tmp_path / name, LOGS[name].build(CALLS))
    whole = all_of(path)
    monkeypatch.setattr("viewer.load.logs._INDEXED_AT_ONCE", 7)
    assert all_of(path) == whole
