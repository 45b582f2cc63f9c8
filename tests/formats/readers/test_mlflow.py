import json

import pytest

from tests.formats.fixtures.mlflow import mlflow
from tests.formats.logs import PROMPT, of_type, only_run, write


def as_version_2(trace):
    for span in trace["data"]["spans"]:
        span["context"] = {key: span.pop(key) for key in ("trace_id", "span_id")}
        span |= {"parent_id": span.pop("parent_span_id"), "status_code": span.pop("status")["code"]}
        span |= {key: span.pop(f"{key}_unix_nano") for key in ("start_time", "end_time")}
    return trace | {"info": {"request_id": "tr-1", "status": "OK"}}


@pytest.mark.parametrize(
    "layout", [as_version_2, lambda trace: trace["data"], lambda trace: [{"trace": json.dumps(trace)}]]
)
def test_each_layout_gives_the_same_run(tmp_path, layout):
    run, _, problems = only_run(write(tmp_path / "a.json", layout(mlflow())))
    same = only_run(write(tmp_path / "b.json", mlflow()))[0]
    assert (run.format, run.id, run.content_sha256, problems) == ("mlflow", "tr-1", same.content_sha256, [])


def test_task_commit_assessments_and_failures(tmp_path):
    trace = mlflow()
    trace["data"]["spans"][-1]["status"] = {"code": "STATUS_CODE_ERROR", "message": "declined"}
    trace["info"] |= {
        "state": "ERROR",
        "trace_metadata": {"mlflow.source.git.commit": "9a032ac"},
        "assessments": [{"assessment_name": "polite", "feedback": {"value": "yes"}}],
    }
    run, events, _ = only_run(write(tmp_path / "t.json", trace))
    manifest = json.loads(run.manifest_json)
    assert (run.summary.task_name, manifest["environment"]) == (PROMPT, {"repository": {"commit": "9a032ac"}})
    assert manifest["outcome"] == {"status": "error", "scores": {"polite": "yes"}}
    assert manifest["models"]["main"] == {"requested": "m", "served": "m-1", "parameters": {"temperature": 0.2}}
    assert [one.get("error") for one in of_type(events, "observation")] == [None, "declined"]


def test_a_trace_fetched_without_its_spans_is_a_gap(tmp_path):
    _, events, (problem,) = only_run(write(tmp_path / "t.json", mlflow() | {"data": {"spans": []}}))
    assert ([event["type"] for event in events], "without its spans" in problem.message) == (["gap"], True)
