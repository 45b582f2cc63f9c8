"""OpenTelemetry traces, with the log records that hold their messages. One trace id is a run."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.jsontext import NotJson
from viewer.files.large import LARGE_BYTES, split_frugally
from viewer.formats.draft import Draft, content_digest, section
from viewer.formats.kit.pieces import Pages, each_trace, note_piece, together
from viewer.formats.kit.span_tree import Kind, Span
from viewer.formats.kit.trace import Trace
from viewer.formats.node import Node, record_type
from viewer.formats.reader import HEAD_BYTES, Reader
from viewer.formats.readers.otel import large
from viewer.formats.readers.otel.containers import Record, Scope, is_container, records_in, spans_in
from viewer.formats.readers.otel.conventions import CONTENT_EVENTS, described, pass_up_failures, text_in
from viewer.formats.readers.otel.records import Event, RawSpan, ids_of, read_log, read_span
from viewer.formats.source import Log, Source
from viewer.model.manifest import Json

# An export request opens with a batch, and that with a resource or a scope. The collector puts a length in front.
_PROTOBUF = rb"\n[\x80-\xff]{0,4}[^\x80-\xff][\n\x12].*?(service\.name|\n\x10.{16}\x12\x08)"
_REFUSED = {
    re.compile(rb"(\0...)?" + _PROTOBUF, re.DOTALL): (
        "is OTLP as protobuf, which is not read; export it as OTLP/JSON, the collector's file exporter's default"
    ),
    re.compile(rb"\0...\x28\xb5\x2f\xfd", re.DOTALL): (
        "holds the OpenTelemetry collector's zstd messages, which are not read; "
        "run its file exporter with `format: json` and no `compression`"
    ),
    re.compile(rb"[^{\[\n]*\bcontext\.trace_id\b"): (
        'is a Phoenix export as CSV, which is not read; save it with to_json(orient="records", lines=True)'
    ),
}
_LISTED_MODEL = (
    *("gen_ai.request.model", "llm.request.model_name", "llm.model_name"),
    *("gen_ai.response.model", "llm.response.model_name"),
)
# Events that judge or describe the work, and are none of it.
_BOOKKEEPING = re.compile(r"exception|gen_ai\.evaluation\.result|session\.\w+|feature_flag.*")


class _Maker(NamedTuple):
    """What made a span, and the model that it names."""

    resource: Json
    scope: Scope
    model: str | None


def _refusal(head: bytes) -> str | None:
    is_json = head.lstrip()[:1] in (b"{", b"[") and b"\x12" not in head
    return None if is_json else next((why for mark, why in _REFUSED.items() if mark.match(head)), None)


def _takes_bytes(_: str, head: bytes) -> bool:
    return bool(_refusal(head)) or large.may_be_one_request(head)


def recognises(source: Source) -> bool:
    head = source.data[:HEAD_BYTES]
    is_large = large.may_be_one_request(head) and large.is_one_large_request(source)
    return bool(_refusal(head)) or is_large or source.holds(is_container)


def read(source: Source) -> Iterator[Draft]:
    if refusal := _refusal(source.data[:HEAD_BYTES]):
        raise TrajscopeError(refusal, str(source.location))
    if not large.is_one_large_request(source):
        return _read_all([source])
    try:
        traces = _traces(spans_in(large.batches_in(source)))
    except NotJson:
        # Only the general parser can say what is wrong, and salvage the rest.
        source.log.forget_faults()
        source.strays.clear()
        source.pieces.clear()
        source.records = split_frugally(source.data)
        source.report_damage()
        return _read_all([source])
    # Everything in it is held packed by now.
    source.data = b""
    return _drafts(source.log, traces)


def _read_all(sources: list[Source]) -> Iterator[Draft]:
    pages = Pages()
    traces = _traces(record for source in sources for entry in source.stream() for record in records_in(entry, pages))
    pages.report()
    return _drafts(sources[0].log, traces)


def _drafts(log: Log, traces: dict[str | None, list[Record]]) -> Iterator[Draft]:
    for trace_id, records in each_trace(log, traces):
        first = records[0].at.source
        draft = Draft(first, first.location.stem + (f" · {str(trace_id)[:8]}" if len(traces) > 1 else ""))
        for source in dict.fromkeys(record.at.source for record in records):
            draft.uses(source)
        yield _run(draft, trace_id, records)


def _traces(records: Iterable[Record]) -> dict[str | None, list[Record]]:
    traces: dict[str | None, list[Record]] = {}
    containers: dict[str, tuple[Json, Scope]] = {}
    for record in records:
        at, stored = record.at, record.at.value
        at.value = large.unpacked(stored)
        if (trace_id := _trace_of(record)) is None:
            continue
        if len(at.source.data) > LARGE_BYTES:
            at.value = large.packed(stored)
            # Every batch repeats its resource.
            resource, scope = containers.setdefault(repr(record[1:3]), record[1:3])
            record = Record(at, resource, scope, record.is_log)
        traces.setdefault(trace_id, []).append(record)
    return traces


def _trace_of(record: Record) -> str | None:
    """None for a record that belongs in no run, which is reported unless it is bookkeeping."""
    at = record.at
    trace_id, span_id = ids_of(at)
    name = read_log(at).name if record.is_log else record_type(at)
    if record.is_log and (name is None or _BOOKKEEPING.fullmatch(name)):
        return None
    if trace_id:
        note_piece(at, trace_id, at.value if record.is_log else span_id)
    elif name:
        at.stray(name)
    elif not at.is_broken:
        at.fault("is a span without a trace id")
    return trace_id


def _run(draft: Draft, trace_id: str | None, records: list[Record]) -> Draft:
    logged: dict[str | None, list[tuple[Record, Event]]] = {}
    unread = []
    for record in (record for record in records if record.is_log):
        record.at.value = large.unpacked(record.at.value)
        event = read_log(record.at)
        if event.name in CONTENT_EVENTS:
            logged.setdefault(ids_of(record.at)[1], []).append((record, event))
        else:
            unread.append((record.at, event.name))
    spans: dict[Span, _Maker] = {}
    maker = None
    for record in (record for record in records if not record.is_log):
        raw = _read_once(record.at)
        if events := [event for _, event in logged.pop(raw.id, ())]:
            raw = raw._replace(events=[*raw.events, *events], is_new=True)
        named = text_in(raw.attributes, "otel.scope.name"), text_in(raw.attributes, "otel.scope.version")
        own = _Maker(
            record.resource, record.scope if record.scope[0] else named, text_in(raw.attributes, *_LISTED_MODEL)
        )
        spans[described(raw)] = maker = maker if maker and own == maker else own
    for span_id, found in logged.items():
        spans[described(_span_of_logs(span_id, found))] = _Maker(found[0][0].resource, found[0][0].scope, None)
    records.clear()
    pass_up_failures(spans)
    trace = Trace(draft, list(spans))
    trace.add()
    for at, name in unread:
        draft.unread(at, name)
    draft.manifest = _manifest(trace, trace_id, spans)
    return draft


def _read_once(at: Node) -> RawSpan:
    """Of a packed span only a digest is kept, which is enough to tell an exact repeat by."""
    if not isinstance(at.value, large.Packed):
        return read_span(at)
    at.value = large.unpacked(at.value)
    raw = read_span(at)
    at.value = content_digest(at.value)
    return raw


def _span_of_logs(span_id: str | None, found: list[tuple[Record, Event]]) -> RawSpan:
    """The model call that log records tell of, where its span is missing."""
    at = found[0][0].at
    at.fault(f"belongs to a span that is not in the log ({span_id}); open the traces together with the logs")
    time = at.get_first("timeUnixNano", "time_unix_nano", "observedTimeUnixNano")
    attributes, events = {"gen_ai.operation.name": "chat"}, [event for _, event in found]
    return RawSpan(at, span_id, None, "", time, None, attributes, events, None, is_new=True)


def _manifest(trace: Trace, trace_id: str | None, spans: dict[Span, _Maker]) -> Json:
    # A trace can cross services; the agent's is the one that made the calls.
    own = [spans[span] for span in trace.spans if span.kind is not Kind.OTHER] or list(spans.values())
    resource = own[0].resource
    scopes = sorted({maker.scope for maker in own}, key=str)
    packages = {name: version for name, version in scopes if name and version}
    if version := text_in(resource, "telemetry.sdk.version"):
        packages[text_in(resource, "telemetry.sdk.name") or "opentelemetry"] = version
    is_python = "python" in str(resource.get("process.runtime.name")).lower()
    service, folder = text_in(resource, "service.name"), text_in(resource, "process.working_directory")
    return trace.manifest(
        agent={
            "name": None if str(service).startswith("unknown_service") else service,
            "version": text_in(resource, "service.version"),
        },
        source={
            "listed_model": next((maker.model for maker in own if maker.model), None),
            "service": service,
            "spans": len(spans),
        },
        run_id=trace_id,
        task=trace.task(trace.opening(), configuration=section(cwd=folder)),
        environment=section(
            repository=section(commit=text_in(resource, "vcs.ref.head.revision", "vcs.repository.ref.revision")),
            runtime=section(
                os_image=text_in(resource, "container.image.id", "container.image.name"),
                python=text_in(resource, "process.runtime.version") if is_python else None,
                packages=packages or None,
            ),
        ),
    )


READER = Reader(
    "otel",
    "OpenTelemetry GenAI or OpenInference trace",
    recognises,
    read,
    version="2",
    folders=together(_read_all),
    takes_bytes=_takes_bytes,
)
