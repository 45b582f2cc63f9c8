"""One span or log record, under the names and spellings that exporters give its fields."""

import base64
import math
import re
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

from viewer.files.jsontext import parse_embedded
from viewer.formats.node import Node
from viewer.model.manifest import Json

_HEX = re.compile(r"[0-9a-f]{1,32}")
_INTEGER = re.compile(r"-?\d{1,40}")
_CONTENT = (".messages", ".system_instructions", ".definitions")
_CONTEXTS = ("context", "spanContext", "_spanContext")


class Event(NamedTuple):
    name: str | None
    fields: Json


class RawSpan(NamedTuple):
    at: Node
    id: str | None
    parent: str | None
    name: str
    start: Any
    end: Any
    attributes: Json
    events: list[Event]
    error: str | None
    # The reader's first version did not see its kind or its messages.
    is_new: bool = False


def ids_of(record: Node) -> tuple[str | None, str | None]:
    """Of the trace and of the span."""
    fields = record.value if isinstance(record.value, dict) else {}
    ids = next((fields[key] for key in _CONTEXTS if isinstance(fields.get(key), dict)), fields)
    trace = ids.get("traceId") or ids.get("trace_id") or ids.get("traceID") or ids.get("context.trace_id")
    span = ids.get("spanId") or ids.get("span_id") or ids.get("spanID") or ids.get("context.span_id")
    # Zipkin, and the JavaScript SDK's console exporter.
    span = span or (ids.get("id") if "traceId" in ids and "timestamp" in ids and "duration" in ids else None)
    return _hex_id(trace, 32), _hex_id(span, 16)


def read_span(span: Node) -> RawSpan:
    given = span.object() or {}
    attributes = attributes_in(span.first("attributes", "tags"))
    # Phoenix moves the kind out of the attributes, and its data frames give each attribute a column.
    moved = {key[11:]: value for key, value in given.items() if key.startswith("attributes.") and value is not None}
    if given.get("span_kind") and "openinference.span.kind" not in attributes:
        moved.setdefault("openinference.span.kind", given["span_kind"])
    attributes |= moved
    start = _time(span.get_first("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp"))
    end = _time(span.get_first("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if end is None and type(start) is int and (duration := span.lenient()["duration"].number()) is not None:
        end = start + int(duration) if math.isfinite(duration) else None
    listed = span["events"].parsed() if given.get("events") else ()
    events = [Event(event.text_at("name"), attributes_in(event["attributes"])) for event in listed]
    # Jaeger keeps a span's events as logs.
    logged = [attributes_in(entry["fields"]) for entry in span["logs"]] if given.get("logs") else []
    events += [Event(str(fields.pop("event", "")), fields) for fields in logged]
    name = span.first("name", "operationName").text() or ""
    error, is_new = _error(given, attributes, events), bool(moved or logged)
    return RawSpan(span, ids_of(span)[1], _parent(span), name, start, end, attributes, events, error, is_new)


def _parent(span: Node) -> str | None:
    parent = span.first("parentSpanId", "parent_span_id", "parentSpanID", "parent_id", "parentId")
    if not parent:
        references = sorted(span["references"], key=lambda one: one.get("refType") != "CHILD_OF")
        parent = span.first("parent", "parentSpanContext").first("span_id", "spanId")
        parent = parent or next((one["spanID"] for one in references), parent)
    named = _hex_id(parent.value, 16)
    return named and intern(named)


def read_log(record: Node) -> Event:
    attributes, body = attributes_in(record["attributes"]), parse_embedded(_typed(record.get("body")))
    name = record.first("eventName", "event_name").text() or record.holding(attributes).text_at("event.name")
    if isinstance(body, dict):
        return Event(name, body | {key: value for key, value in attributes.items() if key.endswith(_CONTENT)})
    return Event(name, attributes)


def _time(given: Any) -> Any:
    """OTLP spells the number as text, and the JavaScript SDK gives seconds and nanoseconds."""
    if type(given) is str and _INTEGER.fullmatch(given):
        return int(given)
    # A pass through a data frame turns whole numbers into floats.
    if type(given) is float and given.is_integer():
        return int(given)
    is_pair = isinstance(given, list) and [type(part) for part in given] == [int, int]
    return given[0] * 10**9 + given[1] if is_pair else given


def _error(span: Json, attributes: Json, events: list[Event]) -> str | None:
    status = span["status"] if isinstance(span.get("status"), dict) else {}
    code = status.get("code") or status.get("status_code") or span.get("status_code")
    code = code or attributes.get("otel.status_code")
    is_told = "error" in (attributes.get("gen_ai.tool.status"), attributes.get("tool.status"))
    is_told = is_told or attributes.get("error") is True or bool(attributes.get("error.type"))
    if code != 2 and "ERROR" not in str(code).upper() and not is_told:
        return None
    raised = next((fields.get("exception.message") for name, fields in events if name == "exception"), None)
    message = status.get("message") or status.get("description") or span.get("status_message")
    message = message or attributes.get("otel.status_description") or raised or attributes.get("error.type")
    return str(message or "error")


def _hex_id(value: Any, digits: int) -> str | None:
    """One spelling for ids written as integers, hex or base64."""
    if type(value) is int:
        return f"{value:0{digits}x}" if value else None
    return _respelled(value, digits) if isinstance(value, str) else None


# Spans that lie together share their trace's id, and most of them their parent's.
@lru_cache(maxsize=64)
def _respelled(value: str, digits: int) -> str | None:
    if not value.removeprefix("0x").strip("0"):
        return None
    text = value.lower().removeprefix("0x")
    if _HEX.fullmatch(text):
        return text.zfill(digits)
    try:
        decoded = base64.b64decode(value, validate=True).hex()
    except ValueError:
        return value
    return decoded if len(decoded) == digits else value


def attributes_in(node: Node) -> Json:
    node = node.parsed()
    if isinstance(node.value, dict):
        return _flattened(node.value, "")
    if type(pairs := node.value) is list and all(type(one) is dict and type(one.get("key")) is str for one in pairs):
        return {pair["key"]: _typed(pair.get("value")) for pair in pairs}
    return {key: _typed(pair.get("value")) for pair in node if (key := pair.text_at("key")) is not None}


def _flattened(attributes: Json, prefix: str) -> Json:
    """Some stores nest attributes by the dots in their names. Both spellings are given."""
    flat: Json = {}
    for key, value in attributes.items():
        flat[prefix + key] = value
        if isinstance(value, dict) and "." not in key and prefix.count(".") < 2:
            flat |= _flattened(value, f"{prefix}{key}.")
    return flat


def _typed(value: Any) -> Any:
    if type(value) is dict and len(value) == 1 and "stringValue" in value:
        return value["stringValue"]
    if isinstance(value, dict) and len(value) > 1 and "string_value" in value:
        value = {kind: inner for kind, inner in value.items() if inner is not None}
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
