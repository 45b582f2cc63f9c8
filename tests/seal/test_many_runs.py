"""A bundle whose run folders are listed late, by the workers, opens exactly as one that is listed at once."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.seal import tampering as t
from tests.support import run_folder
from viewer.case.evidence import Evidence
from viewer.load.discover import discover
from viewer.seal.bag import Bag, _entries, _plain_entries

MANIFEST_PIECES = [
    *("ab  data/x\n", "cd  data/x\n", "ef  data/y z\n", "AB  data/u\n", "ab data/v\n", "ab  *data/w\n"),
    *("ab  data/../x\n", "ab  data/..\n", "ab  data/%0A\n", "ab  data/r\r\n", "ab  other\n", "\n", "ab  data/end"),
]


def unlist(bundle, run):
    manifest = bundle / "manifest-sha256.txt"
    kept = [line for line in manifest.read_text().splitlines(True) if f"{run.name}/events.jsonl" not in line]
    manifest.write_text("".join(kept))
    (bundle / "tagmanifest-sha256.txt").unlink()


def link_events(bundle, run):
    (run / "events.jsonl").rename(bundle.parent / "moved")
    (run / "events.jsonl").symlink_to(bundle.parent / "moved")


def link_folder(bundle, run):
    run.rename(bundle.parent / "moved")
    run.symlink_to(bundle.parent / "moved")


HARMLESS = {
    "nothing": lambda bundle, run: None,
    "clutter": lambda bundle, run: (run / ".DS_Store").write_text("x"),
    "empty folder": lambda bundle, run: (run.parent / "empty").mkdir(),
}
HARMFUL = {
    "edited": lambda bundle, run: t.edit_lines(bundle, lambda lines: t.edited(lines, 3)),
    "added file": lambda bundle, run: (run / "artifacts" / "planted").write_text("x"),
    "removed file": lambda bundle, run: (run / "manifest.json").unlink(),
    "removed run": lambda bundle, run: shutil.rmtree(run),
    "added run": lambda bundle, run: shutil.copytree(run, run.parent / "copy"),
    "pipe": lambda bundle, run: os.mkfifo(run / "pipe"),
    "not in the bag's manifest": unlist,
    "linked file": link_events,
    "linked folder": link_folder,
}


def opened(bundle):
    with Evidence() as evidence:
        runs = [copy for run in evidence.open([str(bundle)]) for copy in evidence.copies(run)]
        return [(run.id, run.integrity, run.content_sha256, run.provenance) for run in runs], evidence.problems


@pytest.mark.parametrize("change", HARMLESS | HARMFUL)
def test_listing_late_changes_no_judgement(change, tmp_path, monkeypatch):
    bundle = t.two_runs(tmp_path)
    (HARMLESS | HARMFUL)[change](bundle, run_folder(bundle, "a"))
    at_once = opened(bundle)
    monkeypatch.setattr("viewer.seal.many_runs._RUNS_LISTED_AT_ONCE", 0)
    assert opened(bundle) == at_once
    assert any(integrity == "broken" for _, integrity, *_ in at_once[0]) == (change in HARMFUL)
    if change == "nothing":
        assert not any(unit.entry.is_listed for unit in discover([str(bundle)]).units)


def test_a_payload_that_is_a_link_is_named_as_that(tmp_path):
    bundle = t.two_runs(tmp_path)
    link_folder(bundle, bundle / "data")
    runs, problems = opened(bundle)
    assert runs == []
    assert "data is a link" in problems[0].message


def test_a_run_that_is_refused_does_not_take_its_neighbours_with_it(tmp_path):
    bundle = t.two_runs(tmp_path)
    run = run_folder(bundle, "a")
    t.replace(run / "seal.json", b"run-seal:v1", b"run-seal:v2")
    t.refresh_digests(bundle / "data" / "bundle.json")
    t.rebag(bundle)
    runs, [problem] = opened(bundle)
    assert [(run_id, integrity) for run_id, integrity, *_ in runs] == [("b", "intact")]
    assert "upgrade trajscope" in problem.message


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MANIFEST_PIECES), max_size=3), st.sampled_from(["0.97", "1.0"]))
def test_a_bags_manifest_reads_the_same_both_ways(pieces, version):
    text, bag = "".join(pieces), Bag()
    if (plain := _plain_entries("manifest-sha256.txt", text)) is not None:
        assert (plain, bag.faults) == (dict(_entries(bag, "manifest-sha256.txt", text, version)), [])
