"""`runs` keeps no events, and must still list exactly what opening finds."""

import os
import shutil
from pathlib import Path

import pytest

from tests.formats.logs import LOGS, write_log
from tests.support import trajscope
from viewer.case.evidence import Evidence
from viewer.case.json import problems_json, run_json
from viewer.store.events import read_events

SAMPLES = Path(__file__).parents[1] / "samples"


def assert_listed_as_opened(path):
    with Evidence() as evidence:
        runs = list(map(run_json, evidence.open([str(path)])))
        assert runs
        assert trajscope("runs", path, "--json").json == {"runs": runs} | problems_json(evidence.problems)


@pytest.mark.parametrize("name", LOGS)
def test_whole_cut_and_clashing_logs_are_listed_as_they_open(tmp_path, name):
    whole = write_log(tmp_path / "whole", name)
    write_log(tmp_path / "other", name, [("look", {"depth": 1.0}, "é"), ("close", {}, "done")])
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut" / whole.name).write_bytes(whole.read_bytes()[:-60])
    assert_listed_as_opened(tmp_path)


def test_a_log_that_is_read_in_stretches_is_listed_as_it_opens(tmp_path):
    assert_listed_as_opened(write_log(tmp_path, "pi.jsonl", [("look", {"n": n}, "seen") for n in range(3000)]))


@pytest.mark.parametrize("folder", ["corpus", "more-logs"])
def test_real_logs_are_listed_as_they_open(shared, folder):
    assert_listed_as_opened(shared / folder)


def spooled(evidence):
    return [name for name in os.listdir(evidence.spool_folder) if name.endswith(".jsonl")]


def test_listing_copies_no_evidence(tmp_path):
    log = str(write_log(tmp_path, "claude.jsonl"))
    with Evidence() as evidence:
        assert evidence.open_to_list([log])
        assert not spooled(evidence)
        assert evidence.open([log])
        assert spooled(evidence)


@pytest.mark.parametrize("named", ["", "chat.trajcase"])
def test_the_runs_of_a_case_keep_the_events_that_its_notes_are_found_by(tmp_path, named):
    folder = shutil.copytree(SAMPLES / "case-v2", tmp_path / "case")
    with Evidence() as evidence:
        (run,) = evidence.open_to_list([str(folder / named)])
        assert read_events(run.transcript, [0])[0]["seq"] == 0
