"""Runs loaded together are what they are when loaded one at a time."""

import pytest

from tests.benchmarks.generate import bundle
from viewer.errors import TrajscopeError
from viewer.load import stages
from viewer.load.discover import discover
from viewer.load.units import load_units


def outcome(batches, spool):
    results = [load_units(batch, str(spool)) for batch in batches]
    runs = [(run.id, run.content_sha256, run.integrity, run.transcript) for loaded in results for run in loaded.runs]
    return runs, [problem for loaded in results for problem in loaded.problems]


@pytest.fixture
def units(tmp_path):
    folder = bundle(tmp_path, 5, 2)
    min(folder.glob("data/runs/*/events.jsonl")).write_text("altered\n")
    return discover([str(folder)]).units


@pytest.mark.parametrize("bytes_held", [0, 10_000, 2**20])
def test_together_is_the_same_as_alone(units, tmp_path, monkeypatch, bytes_held):
    monkeypatch.setattr(stages, "_BYTES_HELD", bytes_held)
    runs, problems = outcome([units], tmp_path)
    assert [integrity for _, _, integrity, _ in runs] == ["broken"] + ["intact"] * 4
    assert (runs, problems) == outcome([[unit] for unit in units], tmp_path)


@pytest.mark.parametrize("stage", ["check_run", "sealed_manifest", "sealed_index", "add_sealed"])
@pytest.mark.parametrize("error", [TrajscopeError("tripped"), KeyError("tripped")])
def test_a_run_that_fails_is_reported_and_no_other_is_lost_or_read_twice(units, tmp_path, monkeypatch, stage, error):
    whole, _ = outcome([units], tmp_path)
    real, calls = getattr(stages, stage), []

    def third_fails(*arguments, **options):
        calls.append(arguments)
        if len(calls) == 3:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(stages, stage, third_fails)
    runs, problems = outcome([units], tmp_path)
    assert (runs, len(calls)) == (whole[:2] + whole[3:], 5)
    assert [problem.message for problem in problems if problem.unreadable] == [problems[-1].message]
    assert "tripped" in problems[-1].message
