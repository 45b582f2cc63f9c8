import json

import pytest

from tests.formats.fixtures import NOVEL
from tests.formats.fixtures.otel import flat_spans, otlp
from tests.formats.logs import PROMPT, START, as_lines, of_type, only_run, opened, write
from tests.support import trajscope
from viewer.formats.readers.otel import large
from viewer.formats.readers.otel import spans as reader

TOOLS = ["find_order", "refund"]


def read(tmp_path, spans):
    return only_run(write(tmp_path / "t.jsonl", spans))


@pytest.mark.parametrize(
    ("changes", "tools"),
    [
        ({}, TOOLS),
        ({"input.value": '{"args": [], "kwargs": {"order": "1017"}}'}, TOOLS),
        ({"input.value": '{"order": "1018"}'}, ["find_order", *TOOLS]),
        ({"tool.name": "query"}, ["find_order", "query", "refund"]),
    ],
)
def test_a_span_inside_a_tools_is_a_step_only_if_it_is_another_call(tmp_path, changes, tools):
    spans = flat_spans()
    inner = {"span_id": "f1", "parent_span_id": spans[2]["span_id"], "attributes": spans[2]["attributes"] | changes}
    run = read(tmp_path, [*spans, spans[2] | inner])[0]
    assert (run.tools, run.provenance.renumbered) == (tools, (1, 0, 2) if tools == TOOLS else None)


def test_two_spans_of_one_call_id_at_one_time_are_one_step(tmp_path):
    spans = flat_spans()
    spans[2]["attributes"]["tool.id"] = "c1"
    assert read(tmp_path, [*spans, spans[2] | {"span_id": "f1"}])[0].tools == TOOLS


def log_records(*events):
    ids = {"traceId": "ab" * 16, "spanId": flat_spans()[1]["span_id"]}
    records = [ids | {"eventName": name, "body": {"stringValue": json.dumps(body)}} for name, body in events]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


CALL = {"id": "k", "function": {"name": "look", "arguments": "{}"}}
TOLD = ("gen_ai.user.message", {"content": "Go."}), ("gen_ai.choice", {"message": {"tool_calls": [CALL]}})


def test_messages_in_log_records_join_their_span_from_another_file(tmp_path):
    spans = flat_spans([])
    del spans[1]["attributes"]["gen_ai.input.messages"]
    write(tmp_path / "traces.jsonl", spans)
    logs = write(tmp_path / "logs.json", log_records(*TOLD, (None, "a plain line")))
    run, _, problems = only_run(tmp_path)
    assert (run.summary.task_name, run.tools, run.summary.model, problems) == ("Go.", ["look"], "m", [])
    run, _, (problem,) = only_run(logs)
    assert (run.tools, "span that is not in the log" in problem.message) == (["look"], True)


def test_a_log_record_of_an_unknown_event_is_reported(tmp_path):
    _, events, (problem,) = read(tmp_path, [*flat_spans(), log_records((NOVEL, {}))])
    assert (events[-1]["type"], NOVEL in problem.message) == ("gap", True)


@pytest.mark.parametrize(
    "events",
    [
        {"gen_ai.tool.message": {"content": '{"bed": 2}'}, "gen_ai.choice": {"message": '[{"text": "dry"}]'}},
        {
            "gen_ai.client.inference.operation.details": {
                "gen_ai.input.messages": json.dumps([{"parts": [{"arguments": {"bed": 2}}]}]),
                "gen_ai.output.messages": json.dumps([{"parts": [{"response": [{"text": "dry"}]}]}]),
            }
        },
    ],
)
def test_a_tools_content_may_be_in_its_events(tmp_path, events):
    spans = flat_spans([("read_soil", None, None)])
    spans[2]["attributes"] = {"gen_ai.tool.name": "read_soil", "gen_ai.tool.status": "error"}
    spans[2]["events"] = [{"name": name, "attributes": fields} for name, fields in events.items()]
    *_, action, result = read(tmp_path, spans)[1]
    assert (action["arguments"], result["output"], result["error"]) == ({"bed": 2}, "dry", "error")


def test_the_javascript_sdk_with_the_vercel_ai_sdks_attributes(tmp_path):
    asked = {"ai.prompt.messages": json.dumps([{"role": "user", "content": PROMPT}]), "gen_ai.request.model": "m"}
    asked["ai.response.toolCalls"] = json.dumps([{"toolCallId": "c", "toolName": "refund", "input": '{"n": 1}'}])
    span = {"name": "ai.generateText.doGenerate", "spanContext": {"traceId": "ab", "spanId": "cd"}}
    action = read(tmp_path, [span | {"startTime": [START, 5], "attributes": asked}])[1][-1]
    assert (action["name"], action["arguments"], action["time"][-11:]) == ("refund", {"n": 1}, ".000000005Z")


def test_models_tokens_and_working_folder_under_their_current_names(tmp_path):
    spans = flat_spans()
    spans[0]["resource"] = {"attributes": {"process.working_directory": "/shop"}}
    spans[1]["attributes"] = {
        "openinference.span.kind": "LLM",
        "llm.request.model_name": "m",
        "llm.response.model_name": "m-1",
        "gen_ai.usage.cache_creation.input_tokens": 3,
        "gen_ai.usage.reasoning.output_tokens": 4,
    }
    run, events, _ = read(tmp_path, spans)
    manifest = json.loads(run.manifest_json)
    assert manifest["models"]["main"] == {"requested": "m", "served": "m-1"}
    assert manifest["task"]["configuration"] == {"cwd": "/shop"}
    assert of_type(events, "model_call")[0]["usage"] == {"cache_write_tokens": 3, "reasoning_tokens": 4}


def test_withheld_content_is_no_task_and_proves_no_equality(tmp_path):
    for name in ("ab", "cd"):
        spans = [span | {"trace_id": name * 16} for span in flat_spans()]
        spans[1]["attributes"]["gen_ai.input.messages"] = '[{"role": "user", "content": "__REDACTED__"}]'
        spans[2]["attributes"]["input.value"] = "__REDACTED__"
        write(tmp_path / f"{name}.json", spans)
    assert len(trajscope("tree", tmp_path, "--json").json["trees"]) == 2
    assert trajscope("diff", *tmp_path.iterdir()).code == 3


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"\n\xcc\x07\n\x1a\n\x18\n\x0cservice.name\x12\x08", "protobuf"),
        (b"\0\0\x01\xbd\n\xcc\x07\n\x1a\n\x18\n\x0cservice.name\x12\x08", "protobuf"),
        (b"\0\0\x01\xbd\x28\xb5\x2f\xfd`f", "zstd"),
        (b"name,span_kind,context.trace_id\n", "Phoenix"),
    ],
)
def test_what_is_not_json_is_refused_by_name(tmp_path, data, name):
    outcome = trajscope("runs", write(tmp_path / "traces", data))
    assert (outcome.code, name in outcome.err) == (2, True)


def two_traces():
    log, other = otlp([("look", {"é": 2**70}, "日本")]), otlp()["resourceSpans"][0]
    for span in other["scopeSpans"][0]["spans"]:
        span["traceId"] = "cd" * 16
    other["scopeSpans"][0]["spans"] *= 2
    log["resourceSpans"].append(other | {"resource": {"attributes": [{"key": "service.name", "value": "shop"}]}})
    return log


LARGE_FILES = {
    "compact": json.dumps(two_traces(), ensure_ascii=False).encode(),
    "indented": json.dumps(two_traces(), indent=2).encode() + b"\n",
    "cut": json.dumps(two_traces()).encode()[:-400],
    "a key twice": json.dumps(two_traces()).encode().replace(b'{"spans"', b'{"spans": [], "spans"'),
    "with logs": json.dumps(two_traces() | log_records(*TOLD)).encode(),
    "lines": as_lines({"resourceSpans": [batch]} for batch in two_traces()["resourceSpans"]),
}


@pytest.mark.parametrize("name", LARGE_FILES)
def test_a_large_file_reads_as_a_small_one_does(tmp_path, monkeypatch, name):
    def outcome():
        runs, problems = opened(path)
        return [(run.manifest_json, events) for run, events in runs], problems

    path = write(tmp_path / "t.json", LARGE_FILES[name])
    small = outcome()
    for module in (large, reader):
        monkeypatch.setattr(module, "LARGE_BYTES", 100)
    monkeypatch.setattr(large, "_WINDOW_BYTES", 50)
    assert (len(small[0]), outcome()) == (2, small)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("refund", {"langfuse.observation.type": "tool", "langfuse.observation.input": '{"amount": 5}'}),
        ("refund", {"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": '{"amount": 5}'}),
        ("execute_tool refund", {"gen_ai.tool.call.arguments": '{"amount": 5}'}),
    ],
)
def test_a_tool_span_under_a_vendors_own_keys_is_a_step(tmp_path, name, attributes):
    spans = flat_spans()
    spans[3] |= {"name": name, "attributes": attributes}
    run, events, _ = read(tmp_path, spans)
    assert (run.tools, of_type(events, "action")[1]["arguments"]) == (TOOLS, {"amount": 5})


def test_claude_codes_own_spans_give_its_calls_and_their_failures(tmp_path):
    root, _, call, inner = flat_spans()
    call |= {"name": "claude_code.tool", "attributes": {"tool_name": "Bash", "full_command": "rm a"}}
    inner |= {"name": "claude_code.tool.execution", "parent_span_id": call["span_id"]}
    inner["attributes"] = {"success": False, "error": "no such file"}
    run, events, problems = read(tmp_path, [root, call, inner])
    assert (run.tools, of_type(events, "action")[0]["arguments"], problems) == (["Bash"], {"command": "rm a"}, [])
    assert of_type(events, "observation")[0]["error"] == "no such file"
