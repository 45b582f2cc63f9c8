"""Langfuse's downloads, exports and API pages: one trace with its observations is a run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from viewer.errors import TrajscopeError
from viewer.files.jsontext import NotJson, parse, parse_embedded
from viewer.formats.draft import Draft, section
from viewer.formats.kit.pieces import Pages, each_trace, note_piece, together
from viewer.formats.kit.span_tree import Kind, Span
from viewer.formats.kit.trace import Trace
from viewer.formats.node import Node
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.settings import sampling

_KINDS = {
    "GENERATION": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "AGENT": Kind.AGENT,
    "RETRIEVER": Kind.RETRIEVAL,
    **dict.fromkeys(("SPAN", "EVENT", "CHAIN", "EVALUATOR", "EMBEDDING", "GUARDRAIL"), Kind.OTHER),
}
_TRACE_MARKS = frozenset({"bookmarked", "htmlPath", "html_path", "public"})
_UUID = re.compile(r"\s*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CSV_HEADER = re.compile(rb'[^{\[\n]*\b(parentObservationId|parent_observation_id|bookmarked)\b"?[,;\t\r\n]')


@dataclass
class _Parts:
    """What the files hold of one trace."""

    trace: Node | None = None
    observations: list[Node] = field(default_factory=list)
    scores: list[Node] = field(default_factory=list)


@cache
def _snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), key)


def _field(record: Node, *keys: str) -> Node:
    """The blob-storage export and the Python SDK spell the API's keys in snake case."""
    return record.first(*keys, *map(_snake_case, keys))


def _is_observation(entry: Node) -> bool:
    return entry.has("id", "type") and (entry.has("traceId", "startTime") or entry.has("trace_id", "start_time"))


def _is_whole_trace(entry: Node) -> bool:
    if entry["trace"].has("id") and (entry.has("observations") or entry["trace"].has("observations")):
        return True
    listed = entry["observations"].each()[:20]
    return entry.has("id") and any(one.has("type") and _field(one, "startTime") for one in listed)


def _is_bare_trace(entry: Node) -> bool:
    return entry.has("id", "timestamp") and "name" in entry.value and not _TRACE_MARKS.isdisjoint(entry.value)


def _is_score(entry: Node) -> bool:
    return entry.has("name") and bool(_field(entry, "traceId") and _field(entry, "dataType"))


def _is_page(entry: Node) -> bool:
    return isinstance(entry.get("data"), list) and not entry.has("id")


def _is_ours(entry: Node) -> bool:
    return any(
        _is_whole_trace(one) or _is_bare_trace(one) or _is_observation(one) or _is_score(one)
        for one in (entry, *entry["data"].each()[:1], *entry["observations"].each()[:1])
    )


def _is_csv(_: str, head: bytes) -> bool:
    return _CSV_HEADER.match(head) is not None


def recognises(source: Source) -> Score:
    return Score.MARKED.when(_is_csv("", source.data[:4096]) or source.holds(_is_ours))


def read(source: Source) -> Iterator[Draft]:
    if _is_csv("", source.data[:4096]):
        message = "is a Langfuse export as CSV, which is not read; export the observations as JSON or JSONL"
        raise TrajscopeError(message, str(source.location))
    return _read_all([source])


def _records(source: Source, pages: Pages) -> Iterator[Node]:
    for entry in source.entries():
        loose = entry.lenient()
        if _is_page(loose):
            _note_page(loose, pages)
            yield from entry["data"]
        elif loose.has("observations") and not loose.has("id") and not loose.has("trace"):
            yield from (*entry["observations"], *entry["scores"])
        else:
            yield entry


def _note_page(page: Node, pages: Pages) -> None:
    first, meta = next(iter(page["data"]), None), page["meta"]
    # A further page of traces holds other runs, and takes nothing from these.
    if meta and (first is None or _is_observation(first)):
        number, total = meta["page"].number(), _field(meta, "totalPages").number()
        if type(number) is int and type(total) is int:
            pages.add_numbered(page, number, total)
        else:
            pages.add(page, meta.get("cursor"))


def _read_all(sources: list[Source]) -> Iterator[Draft]:
    whole: list[Node] = []
    traces: dict[str | None, _Parts] = {}
    pages = Pages()
    for record in (record for source in sources for record in _records(source, pages)):
        loose = record.lenient()
        trace_id = _field(loose, "traceId").name()
        if _is_observation(loose):
            traces.setdefault(trace_id, _Parts()).observations.append(record)
        elif _is_whole_trace(loose):
            whole.append(record)
            continue
        elif _is_bare_trace(loose):
            traces.setdefault(trace_id := loose.name_at("id"), _Parts()).trace = record
        elif _is_score(loose) or loose.has("name", "value", "traceId"):
            traces.setdefault(trace_id, _Parts()).scores.append(record)
        else:
            record.stray()
            continue
        note_piece(record, trace_id, loose.get("id"))
    traces = {trace_id: parts for trace_id, parts in traces.items() if parts.trace or parts.observations}
    is_among_others = len(whole) + len(traces) > 1
    for entry in whole:
        trace = entry["trace"] or entry
        draft = Draft(entry.source, entry.source.location.stem, entry)
        yield _run(draft, trace.name_at("id"), _Parts(trace, _observations(entry)), is_among_others)
    pages.report()
    for trace_id, parts in each_trace(sources[0].log, traces):
        first = (parts.trace or parts.observations[0]).source
        yield _run(Draft(first, first.location.stem), trace_id, parts, is_among_others)


def _observations(entry: Node) -> list[Node]:
    listed = [one for one in entry["observations"] if isinstance(one.value, dict) or one.object()]
    # The copies under `trace` may lack input and output, so they count only where there is no other.
    known = {one.name_at("id") for one in listed if not one.is_broken}
    inner = (one for one in entry["trace"]["observations"] if one.has("id") or one.has("type"))
    copies = [one for one in inner if not one.has("id") or one.name_at("id") not in known]
    whole = {one.name_at("id") for one in copies} - {None}
    return [*(one for one in listed if one.name_at("id") not in whole), *copies]


def _decoded(node: Node) -> Any:
    """Payloads may be JSON text, once or twice over."""
    value = node.value
    if isinstance(value, str) and value.startswith('"'):
        try:
            value = parse(value.encode("utf-8", "backslashreplace"))
        except NotJson:
            return value
    return parse_embedded(value)


def _attributes(observation: Node) -> Node:
    """Those of the OpenTelemetry span that it was made from. Newer exports flatten them into the metadata."""
    metadata = observation.holding(_decoded(observation["metadata"]))
    flat = {key[11:]: value for key, value in metadata.without().items() if key.startswith("attributes.")}
    return metadata.holding(flat | metadata["attributes"].parsed().without())


def _model(observation: Node) -> str | None:
    named = _field(observation, "model", "providedModelName").text()
    return None if named == "unknown" else named or None


def _span(observation: Node, has_tools: bool) -> Span:
    named, attributes = str(observation.text_at("type")), _attributes(observation)
    is_error = observation.get("level") == "ERROR"
    span = Span(
        observation,
        observation.name_at("id"),
        _field(observation, "parentObservationId").name() or None,
        observation.text_at("name") or "",
        _KINDS.get(named.upper(), Kind.OTHER),
        _field(observation, "startTime").value,
        _field(observation, "endTime").value,
        # The blob-storage export writes empty text for what was not recorded.
        None if observation.get("input") == "" else _decoded(observation["input"]),
        _decoded(observation["output"]),
        (_field(observation, "statusMessage").value or "error") if is_error else None,
        attributes.text_at("gen_ai.tool.call.id"),
        unknown_type=None if named.upper() in _KINDS or not observation.has("type") else named,
    )
    # Before observations had the type TOOL, only its attributes told a tool's span.
    if not has_tools and named == "SPAN" and (tool := attributes.first("tool.name", "gen_ai.tool.name").text()):
        span.kind, span.name, span.is_new = Kind.TOOL, tool, True
    if span.kind is Kind.MODEL:
        _describe_model_call(span, attributes)
    return span


def _describe_model_call(span: Span, attributes: Node) -> None:
    observation, named = span.at, _model(span.at)
    span.requested = attributes.text_at("gen_ai.request.model") or None
    span.served = attributes.text_at("gen_ai.response.model") or observation.holding(span.output).text_at("model")
    span.requested = None if span.requested == "unknown" else span.requested
    span.served = None if span.served == "unknown" else span.served
    if named not in (span.requested, span.served):
        span.requested, span.served = span.requested or named, span.served or (span.requested and named)
    span.parameters = sampling(_decoded(_field(observation, "modelParameters")))
    span.usage = _decoded(_field(observation, "usageDetails")) or observation.get("usage")
    span.cost = _field(observation, "costDetails").lenient().parsed()["total"].number()
    given = observation.holding(span.input)
    # The LangChain integration lists each tool's schema as if it were a tool's message.
    as_messages = [one.get("content") for one in given if one.get("role") == "tool" and one["content"].has("function")]
    listed = given.get("tools") or observation.holding(span.output).get("tools")
    span.tools = listed or attributes["gen_ai.tool.definitions"].parsed().value or as_messages


def _trace_as_span(trace: Node) -> Span:
    given, made = _decoded(trace["input"]), _decoded(trace["output"])
    return Span(trace, None, None, "", Kind.OTHER, trace.get("timestamp"), None, given, made, is_new=True)


def _report_missing(parts: _Parts) -> None:
    if parts.trace is None:
        return
    listed = parts.trace.lenient()["observations"]
    missing = {one.value for one in listed if one.text()} - {one.lenient().text_at("id") for one in parts.observations}
    if missing or not (parts.observations or listed):
        parts.trace.fault("is a trace without all its observations, which hold its calls; export and open those too")


def _run(draft: Draft, trace_id: str | None, parts: _Parts, among_others: bool) -> Draft:
    draft.label += f" · {str(trace_id)[:8]}" if among_others else ""
    has_tools = any(one.get("type") == "TOOL" for one in parts.observations)
    found = [_span(one, has_tools) for one in parts.observations]
    spans = Trace(draft, found or [_trace_as_span(trace) for trace in [parts.trace] if trace])
    spans.add()
    _report_missing(parts)
    # Where there is no record of the trace itself, each observation repeats its fields.
    trace = parts.trace or (spans.root or spans.spans[0]).at
    name = _UUID.sub("", (trace["name"] if parts.trace else _field(trace, "traceName")).text() or "") or None
    draft.manifest = spans.manifest(
        agent={"name": name, "version": trace.name_at("version")},
        source={
            "listed_model": next(filter(None, (_model(span.at) for span in spans.spans)), None),
            "session": _field(trace, "sessionId").value,
            "tags": trace.get("tags") or None,
        },
        run_id=trace_id,
        task=spans.task(spans.opening() or _decoded(trace["input"]), name=name),
        environment=section(flags=section(release=trace.get("release"), environment=trace.get("environment"))),
    )
    scores = {}
    for score in (*trace["scores"].lenient(), *parts.scores):
        draft.uses(score.source)
        if score.has("name"):
            scores[str(score.get("name"))] = _field(score, "value", "stringValue").value
    if scores:
        # A score may measure anything, toxicity included, so it does not say whether the run succeeded.
        only = next(iter(scores.values())) if len(scores) == 1 else None
        draft.manifest["outcome"] = draft.manifest.get("outcome", {}) | (section(score=only, scores=scores) or {})
    return draft


READER = Reader(
    "langfuse", "Langfuse trace", recognises, read, version="2", folders=together(_read_all), takes_bytes=_is_csv
)
