import json

import pytest

from tests.formats.fixtures.langsmith import langsmith
from tests.formats.logs import of_type, only_run, write


def exported():
    records = {}
    for record in langsmith():
        del record["operation"]
        records.setdefault(record["dotted_order"], {}).update(record)
    records["0.001"]["extra"] = {"metadata": {"ls_model_name": "m", "ls_temperature": 0.2}}
    return list(records.values())


def by_the_command_line(record):
    del record["dotted_order"]
    return {"run_id": record.pop("id"), "custom_metadata": record.pop("extra", {}).get("metadata")} | record


def as_table_row(record):
    return {key: json.dumps(value) if isinstance(value, dict) else value for key, value in record.items()}


@pytest.mark.parametrize("layout", [by_the_command_line, as_table_row])
def test_each_export_gives_the_same_run(tmp_path, layout):
    run, _, problems = only_run(write(tmp_path / "a.jsonl", list(map(layout, exported()))))
    same = only_run(write(tmp_path / "b.jsonl", exported()))[0]
    assert (run.summary.model, run.content_sha256, problems) == ("m", same.content_sha256, [])


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ([exported()[0] | {"child_run_ids": ["r1", "r2"]}], "lists 2 spans that the log lacks"),
        ([{"runs": exported(), "cursors": {"next": "more"}}], "one page of several"),
    ],
)
def test_spans_that_are_known_to_be_missing_are_a_gap(tmp_path, log, cause):
    _, events, (problem,) = only_run(write(tmp_path / "t.jsonl", log))
    assert (len(of_type(events, "gap")), cause in problem.message) == (1, True)
