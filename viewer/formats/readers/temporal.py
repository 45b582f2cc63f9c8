"""Temporal workflow histories: one a run, with scheduled activities as the steps."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import NotJson, parse
from viewer.formats.draft import Draft, content_digest, section, stated
from viewer.formats.kit.benchmarks import total_of, totals
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_ENDINGS = {
    "completed": "success",
    "failed": "failure",
    "timed_out": "error",
    "terminated": "error",
    "canceled": "cancelled",
    "continued_as_new": "continued",
}
_ACTIVITY_ENDINGS = tuple(f"activity_task_{ending}" for ending in ("completed", "failed", "timed_out", "canceled"))
# These differ between two executions that did the same.
_VOLATILE = re.compile(
    r"identity|header|requestId|namespaceId|workerVersion|workflowId|workflowExecution|meta|protocolInstanceId"
    r"|acceptedRequestMessageId|stackTrace|.*EventId|.*RunId|runId"
)
_LOCAL_ACTIVITY_MARKERS = ("LocalActivity", "core_local_activity")
_MODEL_ACTIVITY = "invoke_model_activity"
# Signals, updates, timers, markers, and what the workflow asks of other workflows and services.
_WORKFLOW_EVENT = re.compile(
    r"workflow_task_failed|activity_task_cancel_requested|marker_recorded|upsert_workflow_search_attributes"
    r"|(?:workflow_execution|timer|nexus_operation|(?:workflow|activity)_properties|(?:start_)?child_workflow_execution"
    r"|(?:signal_|request_cancel_)?external_workflow_execution)_\w+"
)
# These depend on timing.
_BOOKKEEPING = ("activity_task_started", "workflow_task_scheduled", "workflow_task_started", "workflow_task_timed_out")
_ENCODINGS = ("json/", "binary/")


def _is_event(entry: Node) -> bool:
    return entry.has("eventId", "eventType")


def _events(document: Node) -> Node:
    return document["history"]["events"] if document.has("history") else document["events"]


def _is_history(document: Node) -> bool:
    return any(map(_is_event, _events(document).each()[:20]))


def recognises(source: Source) -> bool:
    return source.holds(lambda entry: _is_event(entry) or _is_history(entry))


def read(source: Source) -> Iterator[Draft]:
    if source.holds(_is_event):
        yield _run(Draft(source, source.location.stem), source.entries())
        return
    for document in source.matching(_is_history):
        yield _run(Draft(source, source.location.stem, document), list(_events(document)))


def _parts(event: Node) -> tuple[str, Node]:
    """An event's type in snake case, and its attributes."""
    key = next((key for key in event.without() if key.endswith("EventAttributes")), "attributes")
    written = event.text_at("eventType") if type(event.get("eventType")) is not int else key[: -len("EventAttributes")]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", (written or "").strip())
    return words.lower().removeprefix("event_type_"), event[key]


def _decoded(value: Any) -> Any:
    """With payloads decoded and volatile fields left out."""
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if list(value) == ["payloads"]:
        return _decoded(value["payloads"])
    if isinstance(value.get("metadata"), dict) and "encoding" in value["metadata"]:
        return _payload(value)
    return {key: _decoded(item) for key, item in value.items() if not _VOLATILE.fullmatch(key)}


def _payload(payload: Json) -> Any:
    written = payload["metadata"]["encoding"]
    # The UI's readable download has decoded the encoding's name, and any data that is JSON.
    is_readable = isinstance(written, str) and written.startswith(_ENCODINGS)
    try:
        encoding = written if is_readable else base64.b64decode(written, validate=True).decode()
        if encoding == "binary/null":
            return None
        if encoding.startswith("json/"):
            return (
                payload.get("data") if is_readable else parse(base64.b64decode(payload.get("data", ""), validate=True))
            )
    except (ValueError, TypeError, NotJson):
        return payload
    # Binary or encrypted, so it stays as stored.
    return {"encoding": encoding, "data": payload.get("data")}


def _payloads(node: Node) -> Any:
    """Values that a tool has already decoded are the user's own, and stay whole."""
    payloads = node.lenient()["payloads"]
    if not isinstance(payloads.value, list):
        return node.value
    return [_payload(one.value) if one["metadata"].has("encoding") else one.value for one in payloads]


def _in_order(draft: Draft, events: list[Node]) -> Iterator[Node]:
    """Oldest first. Event ids count from 1 without a break, so any loss shows."""
    numbered = []
    for event in events:
        digits = event.name_at("eventId") or ""
        if digits.isdecimal() and len(digits) < 19:
            numbered.append((int(digits), event))
        elif not event.has("eventType"):
            draft.unread(event, record_type(event))
        elif not event.is_broken:
            event.fault("is an event without a number")
    last, previous = 0, None
    for number, event in sorted(numbered, key=lambda pair: pair[0]):
        if number == last and previous is not None and canonical(previous.value) == canonical(event.value):
            event.remark(f"repeats event {number} exactly, and is shown once")
            continue
        if number == last:
            event.fault(f"has the number of another event ({number}); both are shown")
        elif number > last + 1:
            event.fault(f"is event {number}, but the log has nothing between it and {last or 'the start'}")
        last, previous = number, event
        yield event


def _run(draft: Draft, events: list[Node]) -> Draft:
    calls, code = ModelCalls(draft), dict[str, Any]()
    model_activities: set[str | None] = set()
    usages: list[Node] = []
    for event in _in_order(draft, events):
        (kind, attributes), time = _parts(event), event["eventTime"].time()
        ending = _ENDINGS.get(kind.removeprefix("workflow_execution_"))
        if kind == "activity_task_scheduled":
            _add_activity(draft, calls, event, attributes)
            if attributes["activityType"].get("name") == _MODEL_ACTIVITY:
                model_activities.add(event.name_at("eventId"))
        elif kind in _ACTIVITY_ENDINGS:
            result = _payloads(attributes["result"])
            error = None if kind.endswith("completed") else _decoded(attributes.get("failure")) or kind
            output = result[0] if isinstance(result, list) and len(result) == 1 else result
            call_id = attributes.name_at("scheduledEventId")
            draft.add_result(event, output, id=call_id, time=time, error=error)
            usages += [event.holding(output)["usage"]] if call_id in model_activities else []
        elif kind == "workflow_task_completed":
            _note_code(calls, event, attributes, code)
        elif kind == "workflow_execution_started":
            draft.manifest |= _start(attributes, time)
            draft.add("workflow_started", event, time=time, input=_payloads(attributes["input"]))
        elif kind == "marker_recorded" and attributes.get("markerName") in _LOCAL_ACTIVITY_MARKERS:
            _add_local_activity(draft, event, attributes)
        elif _WORKFLOW_EVENT.fullmatch(kind):
            draft.add("workflow_event", event, time=time, name=kind, details=_decoded(attributes.value))
        elif kind not in _BOOKKEEPING:
            draft.unread(event, event.name_at("eventType"))
        if ending:
            draft.manifest["outcome"] = section(status=ending, message=attributes["failure"].text_at("message"))
    sdk = {code["sdk"]: code.get("sdk_version")} if isinstance(code.get("sdk"), str) else None
    draft.manifest |= stated(
        {
            "environment": section(runtime=section(packages=sdk, worker_build=code.get("build"))),
            "models": calls.models,
        }
    )
    capture = draft.manifest.setdefault("capture", {})
    capture["boundaries"] = ["tool"]
    if used := totals(*(total_of(usage[key] for usage in usages) for key in ("input_tokens", "output_tokens"))):
        capture.setdefault("source", {})["totals"] = used
    return draft


def _add_local_activity(draft: Draft, event: Node, attributes: Node) -> None:
    details = attributes["details"].lenient()
    facts = next(iter(details.holding(_payloads(details["data"]))), details["data"])
    draft.add(
        "local_activity",
        event,
        time=event["eventTime"].time(),
        name=facts.first("ActivityType", "activity_type").text() or details.text_at("type"),
        output=_payloads(details["result"]),
        error=_decoded(attributes.get("failure")),
    )


def _add_activity(draft: Draft, calls: ModelCalls, event: Node, attributes: Node) -> None:
    name, arguments = attributes["activityType"].text_at("name"), _payloads(attributes["input"])
    if name is None:
        event.fault("schedules an activity without a name")
        return
    if name == _MODEL_ACTIVITY:
        for request in event.holding(arguments).each()[:1]:
            calls.declare(request.text_at("model_name"), sampling(request.get("model_settings")))
    draft.add(
        "action",
        event,
        time=event["eventTime"].time(),
        id=event.name_at("eventId"),
        name=name,
        arguments=arguments,
        batch=attributes.name_at("workflowTaskCompletedEventId"),
    )


def _note_code(calls: ModelCalls, event: Node, attributes: Node, code: Json) -> None:
    sdk = attributes["sdkMetadata"]
    build = attributes["workerVersion"].text_at("buildId") or attributes.text_at("binaryChecksum") or None
    found = {"build": build, "sdk": sdk.text_at("sdkName") or None, "sdk_version": sdk.text_at("sdkVersion") or None}
    calls.note(event, "environment.runtime.worker_build", build, time=event["eventTime"].time())
    for key, value in stated(found).items():
        code.setdefault(key, value)


def _start(attributes: Node, time: str | None) -> Json:
    name, given = attributes["workflowType"].text_at("name"), _payloads(attributes["input"])
    continues = attributes.text_at("continuedExecutionRunId") or None
    return stated(
        {
            "run_id": attributes.text_at("originalExecutionRunId") or None,
            "started": time,
            "task": section(id=f"temporal/{name}/{content_digest(given or None)[:12]}", name=name),
            "agent": section(name=name),
            "capture": section(
                source=section(
                    workflow_id=attributes.get("workflowId"),
                    first_run_id=attributes.get("firstExecutionRunId"),
                    continues_run_id=continues,
                    attempt=attributes.get("attempt"),
                    task_queue=attributes["taskQueue"].get("name"),
                )
            ),
        }
    )


READER = Reader("temporal", "Temporal workflow history", recognises, read, version="2")
