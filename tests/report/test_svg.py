from xml.etree import ElementTree

import pytest

from tests.compare.agents import shell
from tests.graph.drawn import against_expectations, texts_of, two_ways_to_one_fix
from tests.report.papers import report
from tests.support import call, trajscope, write_run

SHAPES = {"svg", "title", "g", "rect", "polygon", "path", "text"}


def saved(path, *arguments):
    outcome = trajscope(*arguments, "--svg", path)
    assert outcome.code in (0, 1), outcome.err
    return path.read_bytes()


def test_a_tree_is_saved_with_its_lead_its_effects_and_its_key(tmp_path):
    texts = texts_of(saved(tmp_path / "t.svg", "tree", two_ways_to_one_fix(tmp_path / "runs"), "--match", "effect"))
    assert "Both runs make the same one-line change to a.py, at steps 2 and 4." in texts
    assert texts.count("edit a.py") == 2 and "bash" not in texts
    assert {"lasting change", "same change", "scratch or undone", "failed"} <= set(texts)


def test_a_field_that_one_run_records_is_not_drawn_as_drift(tmp_path):
    runs = two_ways_to_one_fix(tmp_path / "runs")
    write_run(runs / "slower", shell("cat a.py"), {"environment.runtime.shell": "bash"})
    write_run(runs / "slowest", shell("cat a.py"))
    assert "E" not in texts_of(saved(tmp_path / "t.svg", "tree", runs))
    write_run(runs / "other", shell("ls"), {"environment.runtime.shell": "zsh"})
    assert {"E", "environment drift", "shell zsh"} <= set(texts_of(saved(tmp_path / "t.svg", "tree", runs)))


def test_a_comparison_is_saved_with_both_patches_and_the_steps(tmp_path):
    runs = two_ways_to_one_fix(tmp_path / "runs")
    texts = texts_of(saved(tmp_path / "d.svg", "diff", runs / "quick", runs / "slow", "--match", "effect"))
    assert texts.count("+ x = 2") == 2
    assert {"same lines", "Steps, matched by effect", "  3 pytest"} <= set(texts)


def test_each_expected_action_says_what_became_of_it(tmp_path):
    texts = texts_of(saved(tmp_path / "t.svg", "tree", against_expectations(tmp_path / "run")))
    fates = [text for text in texts if text in ("made", "made differently", "left out")]
    assert fates[:3] == ["made", "made differently", "left out"]
    assert {"expected", "book_reservation", "1 as expected", "2 made differently"} <= set(texts)


@pytest.mark.parametrize("command", ["tree", "diff"])
def test_evidence_stays_text(tmp_path, command):
    tool, task = "<a href='x'>&\x1b", "</title><script>1</script>"
    runs = [write_run(tmp_path / name, call(tool + name), {"task.name": task}) for name in "ab"]
    svg = saved(tmp_path / "x.svg", command, *runs)
    assert {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(svg).iter()} <= SHAPES
    assert any("<a href='x'>&" in text for text in texts_of(svg))


def test_a_drawing_is_never_saved_into_the_evidence(tmp_path):
    run = write_run(tmp_path / "run")
    before = (run / "events.jsonl").read_bytes()
    outcome = trajscope("tree", run, "--svg", run / "events.jsonl")
    assert outcome.code == 2 and "evidence" in outcome.err
    assert (run / "events.jsonl").read_bytes() == before


def test_the_report_leads_a_tree_as_the_terminal_does(tmp_path):
    runs = two_ways_to_one_fix(tmp_path / "runs")
    write_run(runs / "slower", None, {}).joinpath("events.jsonl").write_bytes((runs / "slow/events.jsonl").read_bytes())
    lead = "All 3 runs make the same one-line change to a.py, at steps 2, 4 and 4."
    assert lead in trajscope("tree", runs).out
    paper = report(tmp_path / "r.pdf", runs)
    assert paper.says(lead, page=1) and paper.says("edit a.py")
