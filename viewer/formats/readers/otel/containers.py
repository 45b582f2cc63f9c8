"""The containers that OpenTelemetry records come in: OTLP/JSON, Tempo, Jaeger, Phoenix, flat lists and SDK dumps."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from viewer.formats.kit.pieces import Pages
from viewer.formats.node import Node
from viewer.formats.readers.otel.records import attributes_in, ids_of
from viewer.model.manifest import Json

_BATCHES = ("resourceSpans", "resource_spans", "batches")
SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_OWN_SCOPE = ("scope", "instrumentation_scope", "instrumentationScope", "instrumentationLibrary")
_LOG_BATCHES = ("resourceLogs", "resource_logs")
_METRIC_BATCHES = ("resourceMetrics", "resource_metrics")
_OUTER_KEYS = frozenset({"name", "operationName", "data", "trace", "spans", *_BATCHES, *_LOG_BATCHES})
# The name and version of an instrumentation.
Scope = tuple[str | None, str | None]


class Record(NamedTuple):
    """A span or a log record, with what its container says of it."""

    at: Node
    resource: Json
    scope: Scope
    is_log: bool = False


def _is_flat(node: Node) -> bool:
    # Log records carry the two ids as well, but no span name.
    return (node.has("name") or node.has("operationName")) and all(ids_of(node))


def is_container(entry: Node) -> bool:
    if not isinstance(entry.value, dict) or _OUTER_KEYS.isdisjoint(entry.value):
        return False
    first = entry["data"].each()[:1]
    return (
        any(map(_is_flat, (entry, *first)))
        or any(batch.first("scopeLogs", "scope_logs") for batch in entry.first(*_LOG_BATCHES))
        or any(
            any(_is_flat(span) for span in group["spans"].each()[:20])
            or any(batch.first(*SCOPES) for batch in group.first(*_BATCHES))
            for group in (entry, entry["trace"], *first)
        )
    )


def records_in(entry: Node, pages: Pages) -> Iterator[Record]:
    keys = entry.lenient().without()
    if _is_flat(entry.lenient()):
        yield _flat(entry, {})
    elif "spans" in keys:
        for span in entry["spans"]:
            process = span["process"] or entry["processes"][span.text_at("processID") or ""]
            service = {"service.name": process.get("serviceName")} if process else {}
            yield _flat(span, attributes_in(process["tags"]) | service)
    elif isinstance(keys.get("data"), list) or "trace" in keys:
        if "next_cursor" in entry.value:
            pages.add(entry, entry.get("next_cursor"))
        for inner in entry.first("data", "trace").each():
            yield from records_in(inner, pages)
    elif keys.keys().isdisjoint((*_BATCHES, *_LOG_BATCHES, *_METRIC_BATCHES)):
        # An exporter writes an empty request as an empty object.
        if entry.value != {}:
            entry.stray()
    else:
        yield from spans_in(entry.first(*_BATCHES))
        yield from _batched(
            entry.first(*_LOG_BATCHES), ("scopeLogs", "scope_logs"), ("logRecords", "log_records"), True
        )


def spans_in(batches: Iterable[Node]) -> Iterator[Record]:
    return _batched(batches, SCOPES, ("spans",), is_log=False)


def _batched(
    batches: Iterable[Node], scopes: tuple[str, ...], lists: tuple[str, ...], is_log: bool
) -> Iterator[Record]:
    for batch in batches:
        resource = attributes_in(batch["resource"]["attributes"])
        if not batch.first(*scopes) and batch.without("resource", "schemaUrl", "schema_url", *scopes):
            batch.stray()
        for group in batch.first(*scopes):
            scope = _scope(group)
            if not group.first(*lists) and group.without(*_OWN_SCOPE, "schemaUrl", "schema_url"):
                group.stray()
            for record in group.first(*lists):
                yield Record(record, resource, scope, is_log)


def _flat(span: Node, resource: Json) -> Record:
    return Record(span, resource | attributes_in(span["resource"].first("attributes", "_attributes")), _scope(span))


def _scope(holder: Node) -> Scope:
    scope = holder.first(*_OWN_SCOPE)
    return scope.text_at("name"), scope.text_at("version")
