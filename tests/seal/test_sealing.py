"""`trajscope seal`."""

import json
import re
import zipfile

import pytest

from tests.seal import tampering as t
from tests.support import AWKWARD_RUN, LOOSE_RUN, run_folder, seal, trajscope, write_run


def test_a_loose_run_is_sealed_byte_for_byte(tmp_path):
    outcome = trajscope("seal", LOOSE_RUN, AWKWARD_RUN, "-o", tmp_path / "bundle")
    bundle = tmp_path / "bundle"
    assert f"Fingerprint: {t.digest(bundle / 'data/bundle.json')}" in outcome.out
    for source, run_id in ((LOOSE_RUN, "refund-0001"), (AWKWARD_RUN, "refund-0002")):
        for path in (path for path in source.rglob("*") if path.is_file()):
            assert (run_folder(bundle, run_id) / path.relative_to(source)).read_bytes() == path.read_bytes()
    assert all(re.fullmatch(r"[a-z0-9._-]+", path.name) for path in bundle.rglob("*"))


@pytest.mark.parametrize("name", ["Case 7.trajbundle", "case.ZIP"])
def test_a_zip_holds_the_same_bag_under_one_folder(name, tmp_path):
    folder = seal(tmp_path / "folder", LOOSE_RUN)
    with zipfile.ZipFile(seal(tmp_path / name, LOOSE_RUN)) as archive:
        assert len({entry.partition("/")[0] for entry in archive.namelist()}) == 1
        stored = {entry.partition("/")[2]: archive.read(entry) for entry in archive.namelist()}
    assert stored == {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_fingerprint_depends_on_neither_order_nor_sealing_again(tmp_path):
    inputs = [LOOSE_RUN, AWKWARD_RUN, t.tau_bench_log(tmp_path / "log.json")]
    first, second = seal(tmp_path / "first", *inputs), seal(tmp_path / "second", *reversed(inputs))
    again = seal(tmp_path / "again", seal(tmp_path / "packed.zip", first))
    assert len({t.digest(bundle / "data/bundle.json") for bundle in (first, second, again)}) == 1


def test_a_log_is_kept_once_and_proves_only_intake(tmp_path):
    log = t.tau_bench_log(tmp_path / "log.json")
    outcome = trajscope("seal", log, "-o", tmp_path / "bundle")
    assert "unchanged since intake" in outcome.out
    assert [path.read_bytes() for path in tmp_path.glob("bundle/data/sources/*")] == [log.read_bytes()]
    runs = t.verified(tmp_path / "bundle")
    assert runs.keys() == t.verified(log).keys()
    for run in runs.values():
        assert (run["integrity"], run["verdict"]) == ("intact", "undetermined")
        assert any("unchanged since intake" in finding["message"] for finding in run["findings"])


def test_any_text_can_be_a_run_id(tmp_path):
    run_id = "../CON/é \u2028#1"
    bundle = seal(tmp_path / "bundle", write_run(tmp_path / "a", run_id=run_id))
    assert t.verified(bundle)[run_id]["verdict"] == "admissible"


def test_events_are_split_on_line_feeds_only(tmp_path):
    run = write_run(tmp_path / "a")
    t.replace(run / "events.jsonl", b"five days", "five\u2028days".encode())
    bundle = seal(tmp_path / "bundle", run)
    assert json.loads((run_folder(bundle, "a") / "seal.json").read_bytes())["predicate"]["event_count"] == 17
    assert trajscope("verify", bundle).code == 0


def test_a_run_written_with_windows_line_ends_is_sound(tmp_path):
    run = write_run(tmp_path / "a")
    t.replace(run / "events.jsonl", b"\n", b"\r\n")
    bundle = seal(tmp_path / "bundle", run)
    assert trajscope("verify", bundle).code == 0
    t.edit_lines(bundle, lambda old: t.edited(old, 6))
    assert [finding["seq"] for finding in t.failures(t.verified(bundle)["a"])] == [6]


def test_nothing_is_replaced_and_evidence_is_not_written_to(tmp_path):
    run = write_run(tmp_path / "a")
    taken = seal(tmp_path / "taken", run)
    for destination, cause in ((taken, "already exists"), (run / "bundle", "never written to")):
        outcome = trajscope("seal", run, "-o", destination)
        assert (outcome.code, cause in outcome.err) == (2, True)
    assert sorted(path.name for path in run.iterdir()) == ["events.jsonl", "manifest.json"]


def test_an_unreadable_input_is_reported_and_the_rest_sealed(tmp_path):
    outcome = trajscope("seal", LOOSE_RUN, tmp_path / "absent", "-o", tmp_path / "bundle", "--json")
    assert (outcome.code, len(outcome.json["runs"]), len(outcome.json["problems"])) == (3, 1, 1)
    assert trajscope("seal", tmp_path / "absent", "-o", tmp_path / "none").code == 2
    assert not (tmp_path / "none").exists()


def test_a_newer_seal_is_refused_rather_than_called_broken(tmp_path):
    bundle = seal(tmp_path / "bundle", LOOSE_RUN)
    t.replace(bundle / "data/bundle.json", b"bundle-seal:v1", b"bundle-seal:v2")
    t.rebag(bundle)
    outcome = trajscope("verify", bundle)
    assert (outcome.code, "upgrade trajscope" in outcome.err) == (2, True)


@pytest.mark.parametrize("extra", [b'"run_id": "other",', b'"note": NaN,'])
def test_a_seal_that_parsers_could_read_differently_is_broken(extra, tmp_path):
    bundle = seal(tmp_path / "bundle", write_run(tmp_path / "a"))
    t.replace(run_folder(bundle, "a") / "seal.json", b'"predicate": {', b'"predicate": {' + extra)
    t.refresh_digests(bundle / "data/bundle.json")
    t.rebag(bundle)
    assert "cannot be used" in t.failures(t.verified(bundle)["a"])[0]["message"]
