"""One trace over several files."""

import shutil

import pytest

from tests.formats.fixtures.langfuse import observation_rows
from tests.formats.logs import LOGS, of_type, only_run, opened, write, write_log
from tests.support import seal
from viewer.case.casefile import Case, write_case
from viewer.case.evidence import Evidence

TOOLS = ["find_order", "refund"]


def split(folder, name):
    records = LOGS[name].build()
    return [write(folder / f"part{number}.jsonl", records[number::2]) for number in (0, 1)]


@pytest.mark.parametrize("name", ["flat.jsonl", "langfuse-rows.jsonl", "langsmith.jsonl"])
def test_files_opened_together_are_the_run_that_one_file_would_be(tmp_path, name):
    whole = only_run(write_log(tmp_path / "whole", name))[0]
    parts = split(tmp_path / "parts", name)
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "parts")
    for paths in ([tmp_path / "parts"], parts, [archive]):
        run, _, problems = only_run(*paths)
        assert (run.id, run.content_sha256, problems) == (whole.id, whole.content_sha256, [])
        assert [file.location.name for file in run.provenance.files] == ["part0.jsonl", "part1.jsonl"]


def test_a_joined_run_says_which_file_each_call_is_in_and_can_be_sealed(tmp_path):
    split(tmp_path / "parts", "flat.jsonl")
    run, events, _ = only_run(tmp_path / "parts")
    assert [action["origin"]["file"] for action in of_type(events, "action")] == ["part0.jsonl", "part1.jsonl"]
    assert run.provenance.renumbered == ()
    assert only_run(seal(tmp_path / "out.zip", tmp_path / "parts"))[0].content_sha256 == run.content_sha256


def test_a_file_opened_alone_takes_in_none_beside_it(tmp_path):
    assert only_run(split(tmp_path, "flat.jsonl")[0])[0].tools == TOOLS[:1]


def test_files_that_share_a_span_are_never_merged(tmp_path):
    records = LOGS["flat.jsonl"].build()
    write(tmp_path / "a.jsonl", records[:3])
    write(tmp_path / "b.jsonl", records[:2] + records[3:])
    assert sorted(run.tools for run, _ in opened(tmp_path)[0]) == [TOOLS[:1], TOOLS[1:]]


def test_a_copied_folder_is_joined_by_itself(tmp_path):
    for folder in "ab":
        split(tmp_path / folder, "flat.jsonl")
    assert [run.tools for run, _ in opened(tmp_path)[0]] == [TOOLS]


def test_a_trace_its_observations_and_its_scores_may_lie_in_three_folders(tmp_path):
    write(tmp_path / "traces/1.jsonl", [{"id": "t", "timestamp": 1, "name": "till", "bookmarked": False}])
    write(tmp_path / "observations/1.jsonl", observation_rows())
    write(tmp_path / "scores/1.jsonl", [{"id": "s", "trace_id": "t", "name": "ok", "value": 1, "data_type": "NUMERIC"}])
    run, _, problems = only_run(tmp_path)
    assert (run.tools, run.summary.task_name, run.summary.score, problems) == (TOOLS, "till", 1, [])


@pytest.mark.parametrize(
    "metas", [({"cursor": "next"}, {}), ({"page": 1, "totalPages": 2}, {"page": 2, "totalPages": 2})]
)
def test_a_page_is_whole_only_with_the_others(tmp_path, metas):
    first = write(tmp_path / "1.json", {"data": observation_rows(), "meta": metas[0]})
    other = [row | {"trace_id": "u"} for row in observation_rows()]
    write(tmp_path / "2.json", {"data": other, "meta": metas[1]})
    _, events, (problem,) = only_run(first)
    assert of_type(events, "gap")
    assert "one page of several" in problem.message
    runs, problems = opened(tmp_path)
    assert ([of_type(events, "gap") for _, events in runs], problems) == ([[], []], [])


def test_a_case_brings_a_joined_run_back_and_nothing_that_lay_beside_it(tmp_path):
    parts, case = split(tmp_path / "logs", "flat.jsonl"), tmp_path / "joined.trajcase"
    write_log(tmp_path / "logs", "openai.json")
    with Evidence() as evidence:
        evidence.open(list(map(str, parts)))
        write_case(case, Case(evidence=evidence.described()))
    run, _, problems = only_run(case)
    assert (run.tools, problems) == (TOOLS, [])
