"""What the real producers write today, made offline."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.formats.logs import PROMPT, of_type, only_run, opened, write


@pytest.fixture(scope="module")
def inspect_logs(tmp_path_factory):
    # In a process of its own, because Inspect takes over logging and the event loop.
    folder = tmp_path_factory.mktemp("inspect")
    script = Path(__file__).with_name("inspect_task.py")
    subprocess.run([sys.executable, "-P", script, folder], check=True, cwd=folder, timeout=180)
    return folder


def test_inspect_with_its_mock_model(inspect_logs):
    runs, problems = opened(inspect_logs / "eval")
    assert ([run.tools for run, _ in runs], problems) == ([["add", "add", "auditor"]] * 2, [])
    run, events = runs[0]
    assert list(run.transcript.steps.batch) == [1, 1, 3]
    assert [event["output"] for event in of_type(events, "observation") if "parent" not in event] == ["3", "7", "Fine."]
    (nested,) = (event for event in of_type(events, "action") if "parent" in event)
    assert (nested["arguments"], nested["parent"]) == ({"x": 5, "y": 5}, "ask")
    assert [call.get("parent") for call in of_type(events, "model_call")] == [None, None, "ask", "ask", None]
    assert of_type(events, "model_call")[-1]["input"][0]["content"] == "Add carefully. " * 20
    manifest = run.raw_manifest()
    assert manifest["models"]["main"]["parameters"] == {"temperature": 0.2, "seed": 7}
    assert [tool["name"] for tool in manifest["agent"]["tools"]] == ["add", "auditor"]
    assert (run.summary.status, "inspect_ai" in manifest["environment"]["runtime"]["packages"]) == ("success", True)


@pytest.mark.parametrize("layout", ["json", "chunked"])
def test_inspects_other_layouts_hold_the_same_runs(inspect_logs, layout):
    def told(folder):
        runs, problems = opened(inspect_logs / folder)
        assert problems == []
        return [
            (run.id, run.transcript.steps, [call["input"][0] for call in of_type(events, "model_call")])
            for run, events in runs
        ]

    assert told(layout) == told("eval")


@pytest.fixture(scope="module")
def sdk_spans():
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from opentelemetry.trace import StatusCode

    exporter, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({"service.name": "shop"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("shop.agent", "1.2").start_as_current_span
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.request.seed": 2**62 + 1,
        "gen_ai.request.stop_sequences": ["END"],
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": PROMPT}]}]),
    }
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": '{"order": "1017"}'}
    with span("invoke_agent shop", attributes={"gen_ai.operation.name": "invoke_agent"}):
        with span("chat m", attributes=chat):
            pass
        with span("execute_tool find_order", attributes=tool | {"gen_ai.tool.call.result": "late"}):
            pass
        with span("execute_tool refund", attributes=tool) as failing:
            failing.set_status(StatusCode.ERROR, "over the limit")
    provider.shutdown()
    return exporter.get_finished_spans()


@pytest.mark.parametrize("encoding", ["otlp", "otlp with numbered enums", "console"])
def test_the_opentelemetry_sdk(tmp_path, sdk_spans, encoding):
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    if encoding == "console":
        texts = [span.to_json() for span in sdk_spans]
    else:
        numbered = "numbered" in encoding
        texts = [
            MessageToJson(encode_spans([span]), indent=None, use_integers_for_enums=numbered) for span in sdk_spans
        ]
    run, events, problems = only_run(write(tmp_path / "spans.json", "\n".join(texts).encode()))
    assert (run.id, run.tools, problems) == (f"{sdk_spans[0].context.trace_id:032x}", ["find_order", "refund"], [])
    results = [(event["output"], event.get("error")) for event in of_type(events, "observation")]
    assert results == [("late", None), (None, "over the limit")]
    assert run.raw_manifest()["models"]["main"]["parameters"] == {"seed": 2**62 + 1, "stop_sequences": ["END"]}
    assert run.summary.task_name == PROMPT
