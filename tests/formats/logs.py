"""One small conversation, written the way each producer would: two calls with their results, then a reply."""

import base64
import json

from viewer.case.evidence import Evidence
from viewer.store.events import read_events

PROMPT, REPLY = "Refund order 1017.", "Done."
CALLS = [("find_order", {"order": "1017"}, "nine days late"), ("refund", {"amount": 12.5}, "refunded")]
SECRET = "sk-not-to-be-copied"
START = 1_790_000_000


def opened(*paths, format=None):
    """The runs, each with its events, and the problems."""
    with Evidence(format) as evidence:
        runs = evidence.open(list(map(str, paths)))
        return [(run, read_events(run.transcript, range(len(run.transcript)))) for run in runs], evidence.problems


def only_run(*paths):
    (found,), problems = opened(*paths)
    return *found, problems


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def as_lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_lines = path.suffix == ".jsonl"
    path.write_bytes(
        value if isinstance(value, bytes) else as_lines(value) if is_lines else json.dumps(value, indent=1).encode()
    )
    return path


def at(second):
    return f"2026-09-21T14:13:{second:02}Z"


def openai_messages(calls=CALLS):
    messages = [{"role": "system", "content": "Be fair."}, {"role": "user", "content": PROMPT}]
    for name, arguments, output in calls:
        call = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": output},
        ]
    return [*messages, {"role": "assistant", "content": REPLY}]


def anthropic_messages(calls=CALLS):
    messages = [{"role": "user", "content": PROMPT}]
    for number, (name, arguments, output) in enumerate(calls):
        messages += [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": f"c{number}", "name": name, "input": arguments}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"c{number}", "content": output}]},
        ]
    return [*messages, {"role": "assistant", "content": [{"type": "text", "text": REPLY}]}]


def response_items(calls=CALLS):
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": PROMPT}]}]
    for name, arguments, output in calls:
        items += [
            {"type": "function_call", "id": "fc", "call_id": "c", "name": name, "arguments": json.dumps(arguments)},
            {"type": "function_call_output", "call_id": "c", "output": output},
        ]
    return [*items, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}]


def http_log(calls=CALLS):
    messages = anthropic_messages(calls)
    return [
        {
            "request": {
                "headers": {"x-api-key": SECRET},
                "body": {"model": "m", "temperature": 0.2, "messages": messages[:end]},
            },
            "response": {"body": messages[end] | {"model": "m-1", "usage": {"input_tokens": 5, "output_tokens": 2}}},
        }
        for end in range(1, len(messages), 2)
    ]


def inspect_log(calls=CALLS, epochs=1):
    messages, events = [{"role": "user", "content": PROMPT}], []
    for name, arguments, output in [*calls, (None, None, None)]:
        asked = [{"id": "c", "function": name, "arguments": arguments}] if name else None
        reply = {"role": "assistant", "content": "" if name else REPLY, "tool_calls": asked}
        answer = {"model": "m-1", "choices": [{"message": reply}], "usage": {"input_tokens": 5, "output_tokens": 2}}
        given = [{"role": "user", "content": "attachment://abc"}, *messages[1:]]
        events.append({"event": "model", "timestamp": at(len(events)), "model": "m", "input": given, "output": answer})
        messages += [reply, {"role": "tool", "tool_call_id": "c", "content": output}] if name else [reply]
    sample = {"input": PROMPT, "messages": messages, "scores": {"match": {"value": "C"}}, "events": events}
    return {
        "version": 2,
        "status": "success",
        "eval": {
            "task": "refunds",
            "model": "m",
            "model_args": {"api_key": SECRET},
            "model_generate_config": {"temperature": 0.2, "extra_headers": {"x": SECRET}},
            "revision": {"origin": f"https://user:{SECRET}@example.org/r.git", "commit": "9a032ac"},
        },
        "samples": [{"id": 1, "epoch": epoch + 1, **sample, "attachments": {"abc": PROMPT}} for epoch in range(epochs)],
    }


def atif(calls=CALLS, **more):
    steps = [{"source": "user", "message": PROMPT}]
    for name, arguments, output in calls:
        asked = [{"tool_call_id": "c", "function_name": name, "arguments": arguments}]
        steps.append(
            {"source": "agent", "message": "", "tool_calls": asked, "observation": {"results": [{"content": output}]}}
        )
    steps.append({"source": "agent", "message": REPLY, "model_name": "m-1", "metrics": {"prompt_tokens": 5}})
    agent = {"name": "a", "version": "1", "model_name": "m", "extra": {"temperature": 0.2, "api_key": SECRET}}
    return {"schema_version": "ATIF-v1.7", **more, "agent": agent, "steps": steps}


def swe_agent(calls=CALLS):
    turns = [
        {"action": f"{name} {json.dumps(arguments)}\n", "observation": output, "response": "", "thought": "Next."}
        for name, arguments, output in calls
    ]
    config = {
        "problem_statement": {"id": "shop-1017"},
        "agent": {"model": {"name": "m", "temperature": 0.2, "completion_kwargs": {"api_key": SECRET}}},
    }
    history = [{"role": "user", "content": "A demonstration.", "is_demo": True}, {"role": "user", "content": PROMPT}]
    return {"trajectory": turns, "history": history, "info": {"exit_status": "submitted"}, "replay_config": config}


def mini_swe_agent(calls=CALLS):
    messages = [{"role": "user", "content": PROMPT}]
    for name, arguments, output in calls:
        extra = {"actions": [{"command": f"{name} {json.dumps(arguments)}", "tool_call_id": "c"}], "timestamp": START}
        messages += [
            {"role": "assistant", "content": "Next.", "extra": extra | {"response": {"model": "m-1"}}},
            {"role": "tool", "tool_call_id": "c", "content": "…", "extra": {"raw_output": output, "returncode": 0}},
        ]
    config = {
        "model": {"model_name": "m", "model_kwargs": {"temperature": 0.2, "api_key": SECRET}},
        "environment": {"image": "shop:latest", "env": {"HF_TOKEN": SECRET}, "run_args": [f"-e API_KEY={SECRET}"]},
    }
    info = {"mini_version": "2.2.7", "config": config}
    return {"info": info, "messages": messages, "trajectory_format": "mini-swe-agent-1.1", "instance_id": "shop-1017"}


def tau_bench(calls=CALLS, trials=1):
    task = {"user_id": "u", "instruction": PROMPT}
    result = {"task_id": 3, "reward": 1.0, "info": {"task": task}, "traj": openai_messages(calls)}
    return [result | {"trial": trial} for trial in range(trials)]


def tau2(calls=CALLS, trials=1):
    messages = [{"role": "user", "content": PROMPT}]
    for name, arguments, output in calls:
        messages += [
            {"role": "assistant", "tool_calls": [{"id": "c", "name": name, "arguments": arguments}]},
            {"role": "tool", "id": "c", "content": output},
        ]
    agent = {"llm": "m", "llm_args": {"temperature": 0.2, "api_key": SECRET}}
    simulation = {"task_id": "8", "termination_reason": "user_stop", "reward_info": {"reward": 1}, "messages": messages}
    return {
        "info": {"agent_info": agent, "user_info": {}, "environment_info": {"domain_name": "shop"}},
        "tasks": [{"id": "8"}],
        "simulations": [{"id": f"s{trial}", "trial": trial, "seed": 2**70, **simulation} for trial in range(trials)],
    }


def flat_spans(calls=CALLS):
    def span(number, name, attributes, parent="00000000000000a1", seconds=1):
        start = (START + number) * 10**9
        ids = {"trace_id": "ab" * 16, "span_id": f"{0xA1 + number:016x}", "parent_span_id": parent}
        return ids | {"name": name, "start_time": start, "end_time": start + seconds * 10**9, "attributes": attributes}

    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.response.model": "m-1",
        "gen_ai.request.temperature": 0.2,
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": PROMPT}]}]),
        "gen_ai.usage.input_tokens": 5,
        "http.request.header.authorization": SECRET,
    }
    spans = [span(0, "agent", {"gen_ai.operation.name": "invoke_agent"}, None, 50), span(1, "chat", chat)]
    for number, (name, arguments, output) in enumerate(calls):
        tool = {"openinference.span.kind": "TOOL", "tool.name": name, "input.value": json.dumps(arguments)}
        spans.append(span(2 + 2 * number, "a tool", tool | {"output.value": output}))
    return spans


def otlp(calls=CALLS, batches="resourceSpans", scopes="scopeSpans"):
    def typed(value):
        kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
        return {kinds[type(value)]: str(value) if type(value) is int else value}

    def encoded(hex_id):
        return base64.b64encode(bytes.fromhex(hex_id or "")).decode()

    spans = [
        {
            "traceId": encoded(span["trace_id"]),
            "spanId": encoded(span["span_id"]),
            "parentSpanId": encoded(span["parent_span_id"]),
            "name": span["name"],
            "startTimeUnixNano": str(span["start_time"]),
            "endTimeUnixNano": str(span["end_time"]),
            "attributes": [{"key": key, "value": typed(value)} for key, value in span["attributes"].items()],
        }
        for span in reversed(flat_spans(calls))
    ]
    return {batches: [{scopes: [{"spans": spans}]}]}


def tempo(calls=CALLS):
    return otlp(calls, "batches", "instrumentationLibrarySpans")


def jaeger(calls=CALLS):
    spans = [
        {
            "traceID": span["trace_id"],
            "spanID": span["span_id"],
            "operationName": span["name"],
            "references": [{"refType": "CHILD_OF", "spanID": span["parent_span_id"]}] if span["parent_span_id"] else [],
            "startTime": span["start_time"] // 1000,
            "duration": (span["end_time"] - span["start_time"]) // 1000,
            "tags": [{"key": key, "value": value} for key, value in span["attributes"].items()],
        }
        for span in flat_spans(calls)
    ]
    return {"data": [{"spans": spans}]}


def sdk_dump(calls=CALLS):
    spans = [
        {
            "context": {"trace_id": int(span["trace_id"], 16), "span_id": int(span["span_id"], 16)},
            "parent": {"span_id": int(span["parent_span_id"] or "0", 16)},
            **{key: span[key] for key in ("name", "start_time", "end_time", "attributes")},
        }
        for span in flat_spans(calls)
    ]
    return {"spans": spans}


def langfuse(calls=CALLS):
    given = json.dumps(json.dumps([{"role": "user", "content": PROMPT}]))
    model = {"model": "m", "modelParameters": {"temperature": 0.2}, "metadata": {"public_key": SECRET}}
    observations = [{"id": "g", "type": "GENERATION", "startTime": at(0), "input": given, **model}]
    for number, (name, arguments, output) in enumerate(calls, 1):
        times = {"startTime": at(2 * number), "endTime": at(2 * number + 1)}
        observations.append(
            {"id": f"t{number}", "type": "TOOL", "name": name, **times, "input": arguments, "output": output}
        )
    bare = [{key: one[key] for key in ("id", "type", "startTime")} for one in observations]
    return {"trace": {"id": "t", "name": "shop", "observations": bare}, "observations": observations[::-1]}


def langsmith(calls=CALLS):
    def post(number, kind, name, inputs, **more):
        ids = {"id": f"r{number}", "trace_id": "r0", "dotted_order": "0" + (f".{number:03}" if number else "")}
        fields = {"run_type": kind, "name": name, "start_time": (START + 2 * number) * 1000, "inputs": inputs}
        return {"operation": "post", **ids, "parent_run_id": "r0" if number else None, **fields, **more}

    given = {"messages": [{"type": "human", "content": PROMPT, "id": "volatile"}]}
    extra = {"invocation_params": {"model": "m", "temperature": 0.2, "openai_api_key": SECRET}}
    records = [post(0, "chain", "LangGraph", given), post(1, "llm", "Chat", given, extra=extra)]
    for number, (name, arguments, output) in enumerate(calls, 2):
        started = post(number, "tool", name, arguments)
        patch = {"operation": "patch", "trace_id": "r0", "dotted_order": started["dotted_order"]}
        records += [started, patch | {"end_time": started["start_time"] + 500, "outputs": {"output": output}}]
    return records


def temporal(calls=CALLS):
    def payloads(value):
        data = base64.b64encode(json.dumps(value).encode()).decode()
        return {"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": data}]}

    events = []

    def add(kind, **attributes):
        key = kind[0].lower() + kind[1:] + "EventAttributes"
        events.append({"eventId": str(len(events) + 1), "eventTime": at(1), "eventType": kind, key: attributes})

    add("WorkflowExecutionStarted", workflowType={"name": "Refund"}, input=payloads(PROMPT), header={"auth": SECRET})
    for name, arguments, output in calls:
        add("ActivityTaskScheduled", activityType={"name": name}, input=payloads(arguments))
        add("ActivityTaskCompleted", scheduledEventId=len(events), result=payloads(output))
    add("WorkflowExecutionCompleted", result=payloads(REPLY))
    return {"events": events}


def claude_code(calls=CALLS, prefix="u", **more):
    lines = []
    for number, message in enumerate(anthropic_messages(calls)):
        reply = {"id": f"{prefix}m{number}", "model": "m", "usage": {"input_tokens": 5}}
        lines.append(
            {
                "parentUuid": f"{prefix}{number - 1}" if number else None,
                "uuid": f"{prefix}{number}",
                "sessionId": "s",
                "cwd": "/shop",
                "type": message["role"],
                "timestamp": at(number),
                "message": message | (reply if message["role"] == "assistant" else {}),
                **more,
            }
        )
    return lines


def codex(calls=CALLS):
    meta = {"id": "s", "git": {"commit_hash": "9a032ac", "repository_url": f"https://{SECRET}@example.org/r.git"}}
    context = {"type": "message", "role": "user", "content": "<environment_context>…</environment_context>"}
    payloads = [
        ("session_meta", meta),
        ("turn_context", {"model": "m", "approval_policy": "never"}),
        ("event_msg", {"type": "user_message", "message": PROMPT}),
        *(("response_item", item) for item in (context, *response_items(calls))),
    ]
    return [{"timestamp": at(0), "type": kind, "payload": payload} for kind, payload in payloads]


def openhands(calls=CALLS):
    events = [{"source": "user", "action": "message", "args": {"content": PROMPT}}]
    for number, (name, arguments, output) in enumerate(calls):
        metadata = {"function_name": name, "tool_call_id": "c", "model_response": {"id": f"r{number}", "model": "m"}}
        events.append({"source": "agent", "action": "run", "args": arguments, "tool_call_metadata": metadata})
        seen = {"observation": "run", "cause": len(events) - 1, "content": output}
        events.append({"source": "agent", **seen, "tool_call_metadata": metadata})
    return [{"id": number, "timestamp": at(number)[:-1], **event} for number, event in enumerate(events)]


def openhands_sdk(calls=CALLS):
    events = [{"kind": "MessageEvent", "llm_message": {"role": "user", "content": [{"type": "text", "text": PROMPT}]}}]
    for name, arguments, output in calls:
        events += [
            {"kind": "ActionEvent", "tool_name": name, "tool_call_id": "c", "action": arguments | {"kind": "A"}},
            {"kind": "ObservationEvent", "tool_call_id": "c", "observation": {"content": output}},
        ]
    return [
        {"id": f"e{number}", "timestamp": at(number), "source": "agent", **one} for number, one in enumerate(events)
    ]


# File name: the reader that should take it, and what writes it.
LOGS = {
    "inspect.json": ("inspect", inspect_log),
    "atif.json": ("atif", atif),
    "swe.traj": ("swe-agent", swe_agent),
    "mini.json": ("mini-swe-agent", mini_swe_agent),
    "tau.json": ("tau-bench", tau_bench),
    "tau2.json": ("tau2", tau2),
    "flat.jsonl": ("otel", flat_spans),
    "otlp.json": ("otel", otlp),
    "tempo.json": ("otel", tempo),
    "jaeger.json": ("otel", jaeger),
    "sdk.json": ("otel", sdk_dump),
    "langfuse.json": ("langfuse", langfuse),
    "langsmith.jsonl": ("langsmith", langsmith),
    "temporal.json": ("temporal", temporal),
    "claude.jsonl": ("claude-code", claude_code),
    "codex.jsonl": ("codex", codex),
    "openhands.json": ("openhands", openhands),
    "openhands-sdk.jsonl": ("openhands", openhands_sdk),
    "openai.json": ("messages", openai_messages),
    "anthropic.json": ("messages", anthropic_messages),
    "responses.json": ("messages", response_items),
    "http.json": ("messages", http_log),
}


def write_log(folder, name, calls=CALLS):
    return write(folder / name, LOGS[name][1](calls))
