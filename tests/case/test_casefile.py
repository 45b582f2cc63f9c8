import json
import shutil

import pytest

from tests.support import SAMPLES, trajscope
from viewer.case.evidence import Evidence
from viewer.case.verifying import resolve_target

FROZEN = SAMPLES / "case-v1.trajcase"


@pytest.fixture
def case(tmp_path):
    for name in ("loose-run", "awkward-run"):
        shutil.copytree(SAMPLES / name, tmp_path / name)
    return shutil.copy(FROZEN, tmp_path / "incident.trajcase")


def test_a_version_1_case_opens_whole():
    with Evidence() as evidence:
        runs = {run.id: run for run in evidence.open([str(FROZEN)])}
        assert evidence.problems == []
        assert {run.summary.task_name for run in runs.values()} == {"refunds (grouped by hand)"}
        assert [(note.kind, note.step) for note in evidence.notes.of(runs["refund-0002"])] == [
            ("note", 4),
            ("tag", None),
        ]
        assert [(note.kind, note.step) for note in evidence.notes.of(runs["refund-0001"])] == [("bookmark", 2)]


def test_commands_take_a_cases_settings_unless_told_otherwise():
    saved = trajscope("tree", FROZEN, "--json").json
    assert (saved["match"], saved["masks"]) == ("result", [{"kind": "preset", "text": "uuids"}])
    assert trajscope("tree", FROZEN, "--match", "action", "--json").json["match"] == "action"
    verified = trajscope("verify", FROZEN, "--json").json
    assert (verified["mode"], verified["profile"], verified["target"]) == ("exact", "light", "run refund-0001")
    assert trajscope("diff", f"{FROZEN}#refund-0001", f"{FROZEN}#refund-0002", "--json").json["match"] == "result"


def test_a_case_is_known_by_content(case):
    assert len(trajscope("runs", case.rename(case.with_name("incident.txt")), "--json").json["runs"]) == 2


def test_a_renamed_folder_is_found_by_hash(case, tmp_path):
    (tmp_path / "loose-run").rename(tmp_path / "renamed")
    listed = trajscope("runs", case, "--json").json
    assert (len(listed["runs"]), listed["problems"]) == (2, [])


def test_missing_evidence_is_named_and_the_rest_opens(case, tmp_path):
    shutil.rmtree(tmp_path / "awkward-run")
    listed = trajscope("runs", case, "--json").json
    assert [run["id"] for run in listed["runs"]] == ["refund-0001"]
    assert "missing, and with it refund-0002" in listed["problems"][0]["message"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "trajscope.case/3"}, "newer"),
        ({"notes": [{"kind": "note"}]}, "notes.0.run_id is missing"),
        ({"view": {"match": "vibes"}}, "vibes"),
        ({"view": {"masks": [{"kind": "regex", "text": "("}]}}, "not a regular expression"),
    ],
)
def test_a_bad_case_names_its_file_and_cause(case, change, cause):
    case.write_text(json.dumps(json.loads(case.read_text()) | change))
    outcome = trajscope("tree", case)
    assert outcome.code == 2
    assert "incident.trajcase" in outcome.err
    assert cause in outcome.err


def test_one_list_names_all_that_must_not_be_written_to(case, tmp_path):
    target = shutil.copytree(SAMPLES / "loose-run", tmp_path / "target")
    (tmp_path / "unread.json").write_text("{")
    with Evidence() as evidence:
        evidence.open([str(case), str(tmp_path / "unread.json")])
        places = evidence.places(resolve_target(str(target)))
    assert places >= {str(tmp_path / name) for name in ("loose-run", "unread.json", "incident.trajcase", "target")}
