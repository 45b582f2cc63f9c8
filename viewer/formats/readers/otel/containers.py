"""The containers that OpenTelemetry spans come in: OTLP/JSON, Tempo, Jaeger, flat lists and SDK dumps."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from viewer.formats.source import Node
from viewer.model.manifest import Json

_HEX = re.compile(r"[0-9a-f]{1,32}")
_INTEGER = re.compile(r"-?\d{1,40}")
_BATCHES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")


class RawSpan(NamedTuple):
    at: Node
    trace: str | None
    id: str | None
    parent: str | None
    name: str
    start: Any
    end: Any
    attributes: Json
    events: list[tuple[str | None, Json]]
    error: str | None
    resource: Json
    scope: tuple[str | None, str | None]


def _is_flat(node: Node) -> bool:
    ids = node["context"] if node.has("context") else node
    has_ids = ids.has("trace_id", "span_id") or ids.has("traceId", "spanId") or ids.has("traceID", "spanID")
    # Log records carry the two ids as well, but no span name.
    return has_ids and (node.has("name") or node.has("operationName"))


def is_container(entry: Node) -> bool:
    groups = (entry, entry["trace"], *entry["data"].each()[:1])
    return _is_flat(entry) or any(
        any(_is_flat(span) for span in group["spans"].each()[:20])
        or any(batch.first(*_SCOPES) for batch in group.first(*_BATCHES))
        for group in groups
    )


def spans_in(entry: Node) -> Iterator[RawSpan]:
    if _is_flat(entry.lenient()):
        yield _span(entry, _attributes(entry["resource"]["attributes"]), entry.first("scope", "instrumentation_scope"))
    elif entry.has("spans"):
        for span in entry["spans"]:
            process = span["process"] or entry["processes"][span["processID"].text() or ""]
            resource = _attributes(process["tags"]) | _attributes(span["resource"]["attributes"])
            resource |= {"service.name": process["serviceName"].value} if process else {}
            yield _span(span, resource, span.first("scope", "instrumentation_scope"))
    elif entry.has("data") or entry.has("trace"):
        for inner in entry.first("data", "trace").each():
            yield from spans_in(inner)
    else:
        for batch in entry.first(*_BATCHES):
            resource = _attributes(batch["resource"]["attributes"])
            for group in batch.first(*_SCOPES):
                for span in group["spans"]:
                    yield _span(span, resource, group.first("scope", "instrumentationLibrary"))


def _span(span: Node, resource: Json, scope: Node) -> RawSpan:
    ids = span["context"] or span
    attributes = _attributes(span.first("attributes", "tags"))
    parent = span.first("parentSpanId", "parent_span_id", "parentSpanID", "parent_id")
    references = sorted(span["references"], key=lambda one: one["refType"].value != "CHILD_OF")
    parent = parent or span["parent"]["span_id"] or next((one["spanID"] for one in references), parent)
    start = span.first("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime").value
    end = span.first("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime").value
    if end is None and type(start) is int and type(span["duration"].value) is int:
        end = start + span["duration"].value
    events = [(event["name"].text(), _attributes(event["attributes"])) for event in span["events"]]
    return RawSpan(
        span,
        _hex_id(ids.first("traceId", "trace_id", "traceID").value, 32),
        _hex_id(ids.first("spanId", "span_id", "spanID").value, 16),
        _hex_id(parent.value, 16),
        span.first("name", "operationName").text() or "",
        start,
        end,
        attributes,
        events,
        _error(span.lenient(), attributes, events),
        resource,
        (
            scope["name"].text() or span.holding(attributes)["otel.scope.name"].text(),
            scope["version"].text() or span.holding(attributes)["otel.scope.version"].text(),
        ),
    )


def _error(span: Node, attributes: Json, events: list[tuple[str | None, Json]]) -> str | None:
    status = span["status"]
    code = status.first("code", "status_code").value or span["status_code"].value or attributes.get("otel.status_code")
    if code != 2 and "ERROR" not in str(code).upper() and attributes.get("error") is not True:
        return None
    raised = next((fields.get("exception.message") for name, fields in events if name == "exception"), None)
    message = status.first("message", "description").value or attributes.get("otel.status_description")
    return str(message or raised or attributes.get("error.type") or "error")


def _hex_id(value: Any, digits: int) -> str | None:
    """One spelling for ids written as integers, hex or base64."""
    if type(value) is int:
        return f"{value:0{digits}x}" if value else None
    if not isinstance(value, str) or not value.removeprefix("0x").strip("0"):
        return None
    text = value.lower().removeprefix("0x")
    if _HEX.fullmatch(text):
        return text.zfill(digits)
    try:
        decoded = base64.b64decode(value, validate=True).hex()
    except ValueError:
        return value
    return decoded if len(decoded) == digits else value


def _attributes(node: Node) -> Json:
    node = node.parsed()
    if isinstance(node.value, dict):
        return _flattened(node.value, "")
    return {key: _typed(pair["value"].value) for pair in node if (key := pair["key"].text()) is not None}


def _flattened(attributes: Json, prefix: str) -> Json:
    """Some stores nest attributes by the dots in their names. Both spellings are given."""
    flat: Json = {}
    for key, value in attributes.items():
        flat[prefix + key] = value
        if isinstance(value, dict) and "." not in key and prefix.count(".") < 2:
            flat |= _flattened(value, f"{prefix}{key}.")
    return flat


def _typed(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) > 1:
        return value
    kind, inner = next(iter(value.items()), ("", None))
    kind = kind.replace("_v", "V")
    items = inner.get("values") if isinstance(inner, dict) else None
    items = items if isinstance(items, list) else []
    if kind == "arrayValue":
        return list(map(_typed, items))
    if kind == "kvlistValue":
        return {str(item.get("key")): _typed(item.get("value")) for item in items if isinstance(item, dict)}
    if kind == "intValue" and isinstance(inner, str) and _INTEGER.fullmatch(inner):
        return int(inner)
    if kind == "doubleValue" and inner in ("NaN", "Infinity", "-Infinity"):
        return float(inner)
    return inner if kind.endswith("Value") or not kind else value
