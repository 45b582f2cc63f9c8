import json
import shutil
from pathlib import Path

import pytest

from tests.cohort.cohorts import write_member
from tests.support import trajscope
from viewer.case.casefile import CaseView, write_case
from viewer.case.evidence import Evidence

GRADED = {"t1": "success", "t2": "failure", "t3": "success"}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Ungraded runs: `alpha` ran t1 to t3, and `beta` t1, t2 and t4."""
    folder = tmp_path_factory.mktemp("logs")
    for place, model, tasks in (("first", "acme/alpha-1", "123"), ("second", "beta", "124")):
        for task in tasks:
            write_member(folder / place / f"{place}{task}", ["look", f"do:{model}"], f"t{task}", model, None)
    return folder


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def graded(paths, *sheets, by="task"):
    with Evidence() as evidence:
        evidence.read_grades(list(map(str, sheets)))
        runs = [run for run in evidence.open([str(paths)]) if run.summary.grade]
        unused = {one.row.name: one.fate for s in evidence.grading.sheets for one in s.rows if one.fate != "joined"}
    return {run.summary.task_id if by == "task" else run.id: run.summary.status for run in runs}, unused


@pytest.mark.parametrize(
    "content",
    [
        "instance_id,resolved,patch_applied\nt1,True,True\nt2,False,True\nt3,True,False\n",
        'Results, March\r\n\r\n Task ID ;Passed?\r\nT1;WAHR\r\n;\r\n"t2"; falsch\r\nt3 ;WAHR\r\n'.encode("utf-16"),
        "\ufeffsep=;\nscore;id\n1,0;t1\n0,0;t2\nscore;id\n100%;t3",
        "\ttask\tstatus\n0\tt1\tResolved\n1\tt2\tNot resolved\n2\tt3\tresolved\n",
        {"resolved_ids": ["t1", "t3"], "unresolved_ids": [], "empty_patch_ids": ["t2"], "incomplete_ids": ["t9"]},
        {"resolved": ["t1", "t3"], "no_generation": [], "no_logs": []},
        {"t1": True, "t2": False, "t3": 1},
        {"t1": {"resolved": True}, "t2": {"resolved": False}, "t3": {"resolved": True}},
        {"results": [{"task_id": task, "is_resolved": status == "success"} for task, status in GRADED.items()]},
        "\n".join(json.dumps({"instance_id": task, "outcome": status}) for task, status in GRADED.items()),
    ],
)
def test_grades_as_people_and_harnesses_save_them(logs, tmp_path, content):
    assert graded(logs / "first", put(tmp_path / "grades", content)) == (GRADED, {})


def test_a_folder_of_reports_says_whose_they_are_by_its_name(logs, tmp_path):
    for task, status in GRADED.items():
        report = {"resolved": status == "success", "tests_status": {}}
        put(tmp_path / f"logs/acme__alpha-1/{task}/report.json", {task: report} if task == "t1" else report)
    put(tmp_path / "logs/beta/t1/report.json", {"t1": {"resolved": False}})
    expected = {"first1": "success", "first2": "failure", "first3": "success", "second1": "failure"}
    assert graded(logs, tmp_path / "logs", by="id") == (expected, {})
    assert graded(logs, shutil.make_archive(tmp_path / "all", "zip", tmp_path / "logs"), by="id") == (expected, {})


@pytest.mark.parametrize(
    ("name", "rows", "expected", "unused"),
    [
        ("results.csv", "t1,1\nt3,1\nt7,0", {"first3"}, {"t1": "ambiguous", "t7": "unmatched"}),
        ("results.csv", "t1,1\nt3,1\nt4,1", set(), dict.fromkeys(("t1", "t3", "t4"), "ambiguous")),
        ("alpha-results.csv", "t1,1\nt4,1", {"first1"}, {"t4": "other_model"}),
        ("second.csv", "t1,1\nt4,1", {"second1", "second4"}, {}),
        ("beta=results.csv", "t1,1", {"second1"}, {}),
        ("first=results.csv", "t1,1\nt2,1\nt2,0\nt3,perhaps", {"first1"}, {"t2": "conflicting", "t3": "unreadable"}),
        ("results.csv", "t1,1,beta\nt2,1,alpha-1\nt3,1,gamma", {"second1", "first2"}, {"t3": "other_model"}),
        ("results.csv", "second1,1", {"second1"}, {}),
    ],
)
def test_two_models_ran_the_same_tasks(logs, tmp_path, name, rows, expected, unused):
    of, sign, file = name.rpartition("=")
    found = graded(logs, f"{of}{sign}{put(tmp_path / file, f'id,passed,model{chr(10)}{rows}')}", by="id")
    assert (set(found[0]), found[1]) == (expected, unused)


def test_grades_named_for_one_family_of_models_are_not_given_to_another(tmp_path):
    run = write_member(tmp_path / "run", ["look"], "t1", "deepseek/deepseek-chat", None)
    sheet = put(tmp_path / "gemini-results.csv", "id,passed\nt1,1")
    assert graded(run, sheet) == ({}, {"t1": "other_model"})
    assert graded(run, f"deepseek={sheet}") == ({"t1": "success"}, {})


def test_scores_on_a_scale_pass_nobody(logs, tmp_path):
    sheet = put(tmp_path / "s.csv", "id,score\nt1,1\nt2,7")
    content = trajscope("runs", logs / "first", "--outcomes", sheet, "--json").json
    assert [(run["outcome"]["status"], run["outcome"]["score"]) for run in content["runs"][:2]] == [
        (None, 1),
        (None, 7),
    ]
    assert "not all 0 or 1" in content["problems"][0]["message"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b\n1,2", "holds no grades"),
        ('{"t1": true,\n"t2": fals', "line 2"),
        ('{"t1": true, "t1": false}', "t1 is given twice"),
        ("id,passed\nt1,0,5", "line 2: the grades cannot be read: the row has more cells"),
        ("id,passed,Passed\nt1,0,1", "two columns"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(logs, tmp_path, content, words):
    outcome = trajscope("runs", logs, "--outcomes", put(tmp_path / "bad", content))
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err


def test_commands_show_a_grade_as_an_outside_one_and_list_what_was_not_used(logs, tmp_path):
    sheet = put(tmp_path / "alpha.csv", "id,passed\nt1,1\nt2,0\nt9,1")
    listing = trajscope("runs", logs, "--outcomes", sheet, "--filter", "outcome:success")
    assert listing.out.count("success (outside grade)") == 1
    assert "line 4: 1 row not used (t9): no open run fits" in listing.err
    [unused] = trajscope("tree", logs, "--outcomes", sheet, "--json").json["outcomes"][0]["unused"]
    assert (unused["name"], unused["line"], unused["why"]) == ("t9", 4, "unmatched")
    unasked = trajscope("runs", logs, sheet)
    assert ("outside" in unasked.out, "give it as --outcomes" in unasked.err) == (False, True)


def test_a_case_keeps_its_grades_when_their_file_is_gone_and_the_folders_are_renamed(logs, tmp_path):
    shutil.copytree(logs, tmp_path / "case/logs")
    sheet = put(tmp_path / "first.csv", "id,passed\nt1,1\nt2,0")
    with Evidence() as evidence:
        before = {run.id: run.content_sha256 for run in evidence.open([str(tmp_path / "case/logs")])}
        evidence.read_grades([str(sheet)])
        write_case(tmp_path / "case/my.trajcase", evidence.case_maker(CaseView())())
        assert before == {run.id: run.content_sha256 for run in evidence.runs}
    sheet.unlink()
    moved = (tmp_path / "case").rename(tmp_path / "first")
    assert graded(moved / "my.trajcase", by="id") == ({"first1": "success", "first2": "failure"}, {})


@pytest.mark.parametrize("grades", ["gemini-reports", "gemini-results.csv"])
def test_the_published_grades_go_to_gemini_alone(shared, grades):
    found, unused = graded(shared / "pairs", shared / "pairs" / grades, by="id")
    assert (len(found), list(found.values()).count("success"), unused) == (120, 95, {})


def test_the_frozen_case_opens_with_its_grade():
    [run] = trajscope("runs", Path(__file__).parents[1] / "samples/case-v2/chat.trajcase", "--json").json["runs"]
    assert run["outcome"]["status"] == "failure"


def test_a_report_that_used_grades_is_rechecked_against_them(logs, tmp_path):
    sheet, report = put(tmp_path / "alpha.csv", "id,passed\nt1,1\nt2,0"), tmp_path / "report.json"
    assert trajscope("report", logs, "--outcomes", sheet, "-o", report).code == 0
    assert "success (outside grade)" in [run["outcome"] for run in json.loads(report.read_text())["runs"]]
    assert trajscope("recheck", report, logs, "--outcomes", sheet).code == 0
    without = trajscope("recheck", report, logs)
    assert (without.code, "2 outside grades from alpha.csv" in without.out) == (3, True)
    changed = trajscope("recheck", report, logs, "--outcomes", put(sheet, "id,passed\nt1,1\nt2,1"), "--json")
    assert [(one["subject"], one["fact"]) for one in changed.json["disagreements"]] == [("run first2", "outside grade")]


def test_a_handover_carries_its_grades(logs, tmp_path):
    sheet = put(tmp_path / "first.csv", "id,passed\nt1,1\nt4,0")
    assert trajscope("handover", logs, "--outcomes", sheet, "-o", tmp_path / "out.zip").code == 0
    assert graded(tmp_path / "out.zip", by="id") == ({"first1": "success"}, {})
    content = trajscope("recheck", tmp_path / "out.zip", "--json").json
    assert (content["disagreements"], "grade" in str(content["unchecked"])) == ([], False)
