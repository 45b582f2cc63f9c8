import json
from hashlib import sha256

import pytest

from tests.report.papers import pair, report, squeezed
from tests.support import call, calls, trajscope

# Built from parts, so that no scanner takes this file for a leak.
KEY_A, KEY_B = ("sk-" + "proj-SameBeginningForBoth0123456789" + end for end in ("Qzvxk11Tail", "Wjmpy22Tail"))
PASSWORD_A, PASSWORD_B = "Kq7xjzHorse", "Vb3wqkStaple"
TELLTALES = ("SameBeginning", "Qzvxk", "Wjmpy", "Kq7xjz", "Vb3wqk", "Nightjar")


@pytest.fixture
def runs(tmp_path):
    def events(key, password):
        return [*calls(["look"]), *call("login", {"with": key}, "x" * 150 + f" {password}"), *calls(["Nightjar"])]

    return pair(
        tmp_path / "runs",
        events(KEY_A, PASSWORD_A),
        events(KEY_B, PASSWORD_B),
        {"environment.flags.db_password": PASSWORD_A, "task.name": "Project Nightjar"},
        {"environment.flags.db_password": PASSWORD_B, "task.name": "Project Nightjar"},
    )


def test_no_secret_is_in_the_pages_figures_attachment_or_metadata(runs, tmp_path):
    paper = report(tmp_path / "r.pdf", runs, "--redact", "Nightjar", "--title", f"On {KEY_A}", "--examiner", "Nightjar")
    reader = paper.reader
    metadata = reader.root_object["/Metadata"].get_data().decode()
    everything = squeezed(paper.text + json.dumps(paper.data) + metadata + str(reader.metadata) + str(reader.outline))
    assert [telltale for telltale in TELLTALES if telltale in everything] == []
    [comparison] = paper.data["comparisons"]
    [drift], [field] = comparison["drift"], comparison["steps"][1]["fields"]
    marks = {drift["a"], drift["b"], field["a"], field["b"]}
    assert len(marks) == 4 and all(mark.startswith("[redacted-") and paper.says(mark) for mark in marks)
    assert paper.says("Redacted: 5 distinct values", page=1)
    assert sha256((runs / "first/events.jsonl").read_bytes()).hexdigest() in paper.text


@pytest.mark.parametrize("name", ["r.md", "r.json"])
def test_the_other_formats_are_redacted_unless_that_is_turned_off(runs, tmp_path, name):
    assert not [each for each in TELLTALES if each in str(report(tmp_path / name, runs, "--redact", "Nightjar"))]
    assert all(each in str(report(tmp_path / name, runs, "--keep-credentials")) for each in TELLTALES)


def test_a_differing_field_is_redacted_by_what_stands_around_it(tmp_path):
    a, b = (call("run", {"argv": ["login", "--password", word]}) for word in ("heron", "egret"))
    text = report(tmp_path / "r.md", pair(tmp_path / "runs", a, b))
    assert "argv" in text and "heron" not in text and "egret" not in text


def test_a_pattern_leaves_digests_and_the_reports_own_codes_alone(runs, tmp_path):
    plain, redacted = (report(tmp_path / "r.json", runs, *more) for more in ((), ("--redact", r"\d|seeded|unsealed")))
    for name in ("files", "content_sha256", "integrity"):
        assert redacted["runs"][0][name] == plain["runs"][0][name]
    assert "Audit report" in report(tmp_path / "r.md", runs, "--redact", "[a-c]")[:200].replace("\\", "")


def test_the_preview_writes_nothing_and_shows_no_whole_secret(runs, tmp_path):
    outcome = trajscope("report", runs, "--preview-redactions")
    assert outcome.code == 0 and "Redacted: 4 distinct values" in outcome.out
    assert outcome.out.count("provider key") == outcome.out.count("password or key") == 2
    assert not any(telltale in outcome.out for telltale in TELLTALES)
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
