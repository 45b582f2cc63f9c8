import re
from datetime import date
from xml.etree import ElementTree

import pytest

from tests.report.papers import pair, report
from tests.support import AWKWARD_RUN, LOOSE_RUN, call, calls, run_folder, seal, trajscope, write_run
from viewer.case.casefile import Case, write_case
from viewer.case.evidence import Evidence
from viewer.case.notes import Note
from viewer.graph.layout import lay_out
from viewer.graph.match import Matching
from viewer.graph.merge import build_trees
from viewer.report.export import Format, make_report
from viewer.report.options import Commission, Options, Scope
from viewer.report.render.figures import draw_trees
from viewer.text.redact import Redactor
from viewer.verify.request import Request


@pytest.fixture
def runs(tmp_path):
    for name, steps in {"one": "abc", "two": "abd", "three": "ax", "four": "abc"}.items():
        write_run(tmp_path / "runs" / name, calls(steps))
    return tmp_path / "runs"


def test_scopes(runs, tmp_path):
    def scope(*arguments):
        data = report(tmp_path / "r.json", *arguments)
        return data["scope"], sorted(run["id"] for run in data["runs"]), len(data["comparisons"])

    assert scope(runs) == ("case", ["four", "one", "three", "two"], 3)
    assert scope(runs, "--fork", 2) == ("fork", ["four", "one", "two"], 2)
    assert scope(runs / "one", runs / "two") == ("pair", ["one", "two"], 1)
    assert scope(*(f"{runs}#{name}" for name in ("one", "two", "three"))) == ("selection", ["one", "three", "two"], 2)
    assert scope(runs / "one") == ("case", ["one"], 0)


def test_runs_are_compared_with_the_one_that_was_replayed(runs, tmp_path):
    write_run(runs / "again", calls("abd"), replay_of={"run_id": "two"})
    assert {each["a"] for each in report(tmp_path / "r.json", runs)["comparisons"] if each["b"] != "one"} == {"two"}


def test_the_date_is_the_verifiers_too(tmp_path):
    run = write_run(tmp_path / "run", changes={"task.seed_disclosure": None})
    text = report(tmp_path / "r.md", run)
    assert "This comparison was made on 2026-03-01" in text
    assert str(date.today()) not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "r.docx"], "must end in .pdf, .json or .md"),
        (["-o", "r.json", "--date", "yesterday"], "yesterday is not a date"),
        (["-o", "r.json", "--fork", "9"], "there are forks after step 1 and 2"),
        (["-o", "r.json", "--redact", "("], "is not a regular expression"),
        (["-o", "runs/one/r.json"], "never written to"),
        (["damaged.json", "-o", "damaged.json"], "never written to"),
        (["-o", "damaged.json/r.json"], "could not be written"),
        ([], "Missing option"),
    ],
)
def test_refusals(runs, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "damaged.json").write_text("{")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    outcome = trajscope("report", runs, *arguments)
    assert outcome.code == 2 and cause in outcome.err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_unreadable_input_and_broken_seals_reach_the_report_without_local_paths(runs, tmp_path):
    bundle = seal(tmp_path / "bundle", runs)
    events = run_folder(bundle, "two") / "events.jsonl"
    events.write_bytes(events.read_bytes().replace(b'"d"', b'"e"'))
    (tmp_path / "damaged.json").write_text("{")
    text = report(tmp_path / "r.md", bundle, tmp_path / "damaged.json", AWKWARD_RUN)
    assert "the seal is broken**<br>bundle: two" in text and "was edited" in text
    assert "| damaged.json |" in text and "| 1 | → four, one and two<br>→ three |" in text
    assert tmp_path.name not in text.replace("\\", "") and "samples" not in text


def test_the_evidence_is_read_again(tmp_path):
    bundle = seal(tmp_path / "bundle", LOOSE_RUN)
    with Evidence() as evidence:
        [run] = evidence.open([str(bundle)])
        with (run_folder(bundle, run.id) / "manifest.json").open("a") as manifest:
            manifest.write(" ")
        made = make_report(Commission([[run]], Scope.CASE, Matching(), Request(), [], Options()), Format.MARKDOWN)
    assert b"the seal is broken" in made.files[0]


def test_markdown_leaves_evidence_inert(tmp_path):
    hostile = "| <img src=x> [a](b) ![c](d) @all #12 `` **b**\n# h"
    runs = pair(tmp_path / "runs", call("t", {"a": hostile}), call(hostile), {"task.name": hostile})
    text = report(tmp_path / "r.md", runs, "--title", hostile)
    prose = re.sub(r"\\.|(`+).*?(?<!`)\1(?!`)", "", text)
    assert "img src=x" in text and not re.search(r"<img|\]\(|@all|#12|\*\*b\*\*|^# h", prose, re.MULTILINE)
    for table in (block for block in text.split("\n\n") if block.startswith("|")):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.strip().split("\n")}) == 1


def test_full_shows_every_step_and_sections_can_be_left_out(tmp_path):
    runs = pair(tmp_path / "runs", calls("a" * 99 + "b"), calls("a" * 99 + "c"))
    assert len(report(tmp_path / "r.json", runs)["comparisons"][0]["steps"]) == 3
    assert len(report(tmp_path / "r.json", runs, "--full")["comparisons"][0]["steps"]) == 100
    assert "steps" not in report(tmp_path / "r.json", runs, "--without", "steps")["comparisons"][0]


def test_comparisons_past_the_limit_are_counted(tmp_path):
    for at in range(44):
        write_run(tmp_path / "runs" / f"r{at}", calls([f"tool{at}"]))
    for name in ("y", "z"):
        write_run(tmp_path / "runs" / name, calls(name), {"task.id": "zz, the last task"})
    text = report(tmp_path / "r.md", tmp_path / "runs")
    assert "covers 40 of 44 comparisons" in text and "4 comparisons." in text and "y (A) and z (B)" in text


def test_a_large_graph_is_split_with_every_label_in_one_part(tmp_path):
    for at in range(30):
        write_run(tmp_path / "runs" / f"r{at}", calls([*(f"shared{step}" for step in range(at)), f"own{at}"]))
    with Evidence() as evidence:
        trees = build_trees(evidence.open([str(tmp_path / "runs")]), Matching())
        [parts], [capped] = (draw_trees(trees, Redactor(), most) for most in (99, 2))
        marks = lay_out(trees).marks
    assert len({part["row"] for part in parts}) > 1 and len({part["column"] for part in parts}) > 1
    assert all(part["width"] <= 1130 and part["height"] <= 1200 for part in parts)
    assert len(capped) == 2 and capped[0]["of"] == len(parts)
    labels = []
    for part in parts:
        drawing = ElementTree.fromstring(part["svg"])
        left, top, width, height = map(float, drawing.get("viewBox").split())
        for text in drawing.findall("{*}text"):
            assert left < float(text.get("x")) < left + width and top < float(text.get("y")) < top + height
            labels.append(text.text.rpartition(" ")[2])
    names = [mark.text for mark in marks if mark.rank]
    assert len(names) > 50 and all(labels.count(name) == 1 for name in names)


def test_a_case_file_brings_its_notes(runs, tmp_path):
    with Evidence() as evidence:
        [run] = evidence.open([str(runs / "one")])
        notes = [Note.on(run, 2, "note", "Wrong turn", "Reviewer"), Note.on(run, None, "tag", "triaged", "Reviewer")]
        write_case(tmp_path / "a.trajcase", Case(evidence=evidence.described(), notes=notes))
    text = report(tmp_path / "r.md", tmp_path / "a.trajcase")
    assert "step 2 | Wrong turn<br>call" in text and "whole run | triaged<br>tag" in text
    assert report(tmp_path / "r.json", tmp_path / "a.trajcase", "--without", "notes")["notes"] == []
