import json
import shutil

import pytest
from pypdf import PdfWriter

from tests.report.papers import pair, report
from tests.support import AWKWARD_RUN, LOOSE_RUN, SAMPLES, call, calls, run_folder, seal, trajscope, write_run


@pytest.fixture(scope="module")
def filed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filed")
    events = [*calls("ab"), *call("login", {"password": "Kq7xjzHorse"})]
    bundle = seal(folder / "bundle", pair(folder / "runs", events, calls("abd")))
    return report(folder / "report.pdf", bundle, "--match", "result", "--mask", r"\d+", "--mode", "exact").path, bundle


def disagreements(*arguments):
    outcome = trajscope("recheck", *arguments, "--json")
    assert outcome.code == 1, outcome.out
    return {(item["subject"], item["fact"]): (item["stated"], item["now"]) for item in outcome.json["disagreements"]}


def test_moved_and_renamed_evidence_agrees(filed, tmp_path):
    outcome = trajscope("recheck", filed[0], shutil.make_archive(tmp_path / "received", "zip", filed[1]), LOOSE_RUN)
    assert outcome.code == 0, outcome.out
    assert "byte for byte" in outcome.out and "The report agrees" in outcome.out and "Not in the report" in outcome.out


def test_edited_evidence_is_listed(filed, tmp_path):
    bundle = shutil.copytree(filed[1], tmp_path / "bundle")
    events = run_folder(bundle, "second") / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"b"', b'"z"'))
    found = disagreements(filed[0], bundle)
    assert found["run second", "integrity"] == ("intact", "broken")
    assert ("run second", f"SHA-256 of {events.relative_to(bundle).as_posix()}") in found
    assert found["comparison of first with second", "prefix"] == (2, 1)
    assert not any(subject == "run first" and "SHA-256" in fact for subject, fact in found)
    assert "report  intact\n    now     broken" in trajscope("recheck", filed[0], bundle).out


def test_missing_runs_are_listed(filed):
    assert disagreements(filed[0], LOOSE_RUN).keys() == {("run first", "presence"), ("run second", "presence")}


def test_an_edited_report_is_listed(tmp_path):
    data = report(tmp_path / "r.json", LOOSE_RUN)
    data["runs"][0]["verdict"] = "admissible"
    (tmp_path / "r.json").write_text(json.dumps(data))
    assert list(disagreements(tmp_path / "r.json", LOOSE_RUN).values()) == [("admissible", "undetermined")]


def test_edited_pages_are_caught_although_the_attachment_is_sound(filed, tmp_path):
    writer = PdfWriter(clone_from=filed[0])
    writer.write(tmp_path / "saved again.pdf")
    assert trajscope("recheck", tmp_path / "saved again.pdf", filed[1]).code == 0
    writer.remove_page(len(writer.pages) - 1)
    writer.write(tmp_path / "shortened.pdf")
    assert list(disagreements(tmp_path / "shortened.pdf", filed[1])) == [(f"page {len(writer.pages) + 1}", "text")]


def test_the_examiners_patterns_are_needed_and_not_stored(tmp_path):
    runs = pair(tmp_path / "runs", call("t", {"to": "Nightjar"}), call("t", {"to": "Heron"}))
    assert "Nightjar" not in str(report(tmp_path / "r.json", runs, "--redact", "Nightjar"))
    without = trajscope("recheck", tmp_path / "r.json", runs)
    assert without.code == 3 and "--redact" in without.out
    assert trajscope("recheck", tmp_path / "r.json", runs, "--redact", "Nightjar").code == 0


def test_a_redacted_mask_leaves_the_comparison_unchecked(tmp_path):
    runs = pair(tmp_path / "runs", call("t", {"to": "Nightjar"}), call("t", {"to": "Heron"}))
    report(tmp_path / "r.json", runs, "--redact", "Nightjar", "--mask", "Nightjar|Heron")
    outcome = trajscope("recheck", tmp_path / "r.json", runs, "--redact", "Nightjar")
    assert outcome.code == 3 and "A mask was itself redacted" in outcome.out


def test_trust_is_the_checkers_own(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAJSCOPE_PASSPHRASE", "a test key")
    trajscope("keygen", tmp_path / "key")
    trajscope("seal", LOOSE_RUN, "-o", tmp_path / "bundle", "--key", tmp_path / "key")
    report(tmp_path / "r.json", tmp_path / "bundle", "--trust", tmp_path / "key.pub")
    outcome = trajscope("recheck", tmp_path / "r.json", tmp_path / "bundle")
    assert outcome.code == 3 and "--trust" in outcome.out
    renamed = (tmp_path / "key.pub").rename(tmp_path / "theirs.pub")
    assert trajscope("recheck", tmp_path / "r.json", tmp_path / "bundle", "--trust", renamed).code == 0


def test_the_target_is_found_in_the_evidence_or_asked_for(tmp_path):
    target = write_run(tmp_path / "target", changes={"task.version": "other"})
    report(tmp_path / "r.json", LOOSE_RUN, "--against", target, "--algorithm", "PCG64")
    outcome = trajscope("recheck", tmp_path / "r.json", LOOSE_RUN)
    assert outcome.code == 2 and "--against" in outcome.err
    assert trajscope("recheck", tmp_path / "r.json", LOOSE_RUN, target).code == 0
    assert trajscope("recheck", tmp_path / "r.json", LOOSE_RUN, "--against", target).code == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "not valid JSON"),
        (b"%PDF-1.7 cut short", "is not a PDF that can be read"),
        (b"[]", "is not a trajscope report"),
        (b'{"format": "trajscope.report/2"}', "trajscope.report/2"),
        (b'{"format": "trajscope.report/1"}', "damaged at made_with"),
    ],
)
def test_what_is_not_a_report_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "r.pdf").write_bytes(content)
    outcome = trajscope("recheck", tmp_path / "r.pdf", LOOSE_RUN)
    assert outcome.code == 2 and "r.pdf" in outcome.err and cause in outcome.err


def test_the_frozen_version_1_report_still_rechecks():
    result = trajscope("recheck", SAMPLES / "report-v1.json", LOOSE_RUN, AWKWARD_RUN, "--json").json
    assert result["agreed"] > 50
    assert result["disagreements"] == []


def earlier(data):
    return data | {"made_with": {"trajscope": "1.0.0"}}


def test_an_earlier_releases_analysis_is_revised_not_false(tmp_path):
    runs = pair(tmp_path / "runs", calls("abc"), calls("abd"))
    data = earlier(report(tmp_path / "r.json", runs))
    data["comparisons"][0]["environment"] = "drifted"
    del data["runs"][0]["reader_version"], data["runs"][0]["modes"]["live"]["through_step"]
    (tmp_path / "r.json").write_text(json.dumps(data))
    outcome = trajscope("recheck", tmp_path / "r.json", runs, "--json")
    assert (outcome.code, [item["fact"] for item in outcome.json["revised"]]) == (3, ["environment"])


@pytest.mark.parametrize(
    "lie", [{"verdict": "admissible"}, {"integrity": "intact"}, {"steps": 9}, {"signer": "trusted"}]
)
def test_a_lie_in_an_earlier_releases_report_is_still_false(tmp_path, lie):
    data = earlier(report(tmp_path / "r.json", LOOSE_RUN))
    data["runs"][0] |= lie
    (tmp_path / "r.json").write_text(json.dumps(data))
    assert list(disagreements(tmp_path / "r.json", LOOSE_RUN)) == [("run refund-0001", *lie)]
