import json

import pytest

from tests.formats.fixtures.langfuse import langfuse, observation_rows
from tests.formats.logs import at, of_type, only_run, write
from tests.support import trajscope

TOOLS = ["find_order", "refund"]


def test_a_download_without_a_trace_takes_its_facts_from_the_observations(tmp_path):
    rows = [row | {"release": "r7", "session_id": "s", "version": "3"} for row in observation_rows()]
    scores = [{"id": "s", "traceId": "t", "name": "helpful", "value": 1, "dataType": "NUMERIC"}]
    run, _, problems = only_run(write(tmp_path / "t.json", {"observations": rows, "scores": scores}))
    manifest = json.loads(run.manifest_json)
    assert (run.tools, run.summary.score, problems) == (TOOLS, 1, [])
    assert (manifest["agent"], manifest["environment"]) == (
        {"name": "shop", "version": "3"},
        {"flags": {"release": "r7"}},
    )


@pytest.mark.parametrize("listed", [{}, {"observations": ["o1"]}])
def test_a_trace_without_its_observations_is_a_gap(tmp_path, listed):
    trace = {"id": "t", "timestamp": at(0), "name": "shop", "public": False, "input": "Hi.", "output": "Bye."}
    _, events, (problem,) = only_run(write(tmp_path / "t.json", {"data": [trace | listed], "meta": {}}))
    assert [event.get("text", event["type"]) for event in events] == ["Hi.", "Bye.", "gap"]
    assert "observations" in problem.message


def test_an_empty_last_page_is_not_damage(tmp_path):
    pages = [{"data": observation_rows(), "meta": {"cursor": "more"}}, {"data": [], "meta": {}}]
    run, _, problems = only_run(write(tmp_path / "t.jsonl", pages))
    assert (run.tools, problems) == (TOOLS, [])


def test_a_plain_span_that_names_a_tool_is_a_step(tmp_path):
    log = langfuse()
    for one in log["observations"][:2]:
        one |= {"type": "SPAN", "name": "tool", "metadata": {"attributes": {"tool.name": one["name"]}}}
    run, events, _ = only_run(write(tmp_path / "t.json", log))
    assert (run.tools, of_type(events, "observation")[-1]["output"]) == (TOOLS, "refunded")


def test_csv_is_refused_by_name(tmp_path):
    outcome = trajscope("runs", write(tmp_path / "export", b'"id","traceId","parentObservationId"\n"o","t",""\n'))
    assert (outcome.code, "Langfuse export as CSV" in outcome.err) == (2, True)


def test_times_in_a_spreadsheets_spelling_do_not_pass_for_an_order(tmp_path):
    rows = [row | {"start_time": f"01/02/2026 10:0{9 - number}"} for number, row in enumerate(observation_rows())]
    _, events, (problem,) = only_run(write(tmp_path / "t.jsonl", rows))
    assert (len(of_type(events, "gap")), "not an ISO time" in problem.message) == (1, True)
