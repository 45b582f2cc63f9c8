"""Langfuse exports: one trace with its observations is a run."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.files.jsontext import NotJson, parse, parse_embedded
from viewer.formats.draft import Draft, prompt_task, section
from viewer.formats.kit.trace import Kind, Span, Trace
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.settings import sampling

_KINDS = {"GENERATION": Kind.MODEL, "TOOL": Kind.TOOL, "AGENT": Kind.AGENT, "RETRIEVER": Kind.RETRIEVAL}
_UUID = re.compile(r"\s*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _is_trace(entry: Node) -> bool:
    if entry["trace"].has("id") and (entry.has("observations") or entry["trace"].has("observations")):
        return True
    return entry.has("id") and any(one.has("startTime", "type") for one in entry["observations"].each()[:20])


def _is_observation(entry: Node) -> bool:
    return entry.has("id", "traceId", "startTime", "type")


def _is_ours(entry: Node) -> bool:
    return any(_is_trace(one) or _is_observation(one) for one in (entry, *entry["data"].each()[:1]))


def recognises(source: Source) -> bool:
    return source.holds(_is_ours)


def read(source: Source) -> Iterator[Draft]:
    # The public API gives pages of traces, or of bare observations, under `data`.
    entries = [one for entry in source.matching(_is_ours) for one in (entry["data"].each() or [entry])]
    loose: dict[str | None, list[Node]] = {}
    for entry in entries:
        if _is_observation(entry.lenient()):
            loose.setdefault(entry["traceId"].name(), []).append(entry)
            continue
        trace = entry["trace"] or entry
        listed = [one for one in entry["observations"] if isinstance(one.value, dict) or one.object()]
        # The copies under `trace` may lack input and output, so they count only where there is no other.
        known = {one["id"].name() for one in listed if not one.is_broken}
        copies = [one for one in entry["trace"]["observations"] if one.has("id") and one["id"].name() not in known]
        whole = {one["id"].name() for one in copies}
        listed = [one for one in listed if one["id"].name() not in whole]
        yield _run(Draft(source, source.location.stem, entry), trace, [*listed, *copies], len(entries) > 1)
    for trace_id, observations in loose.items():
        trace = observations[0].holding({"id": trace_id, "name": observations[0]["traceName"].value})
        yield _run(Draft(source, source.location.stem), trace, observations, len(loose) > 1)


def _decoded(node: Node) -> Any:
    """Payloads may be JSON text, once or twice over."""
    value = node.value
    if isinstance(value, str) and value.startswith('"'):
        try:
            value = parse(value.encode("utf-8", "backslashreplace"))
        except NotJson:
            return value
    return parse_embedded(value)


def _span(observation: Node) -> Span:
    kind = _KINDS.get(str(observation["type"].text()).upper(), Kind.OTHER)
    attributes = observation.holding(_decoded(observation["metadata"]))["attributes"]
    is_error = observation["level"].value == "ERROR"
    span = Span(
        observation,
        observation["id"].name(),
        observation["parentObservationId"].name(),
        observation["name"].text() or "",
        kind,
        observation["startTime"].value,
        observation["endTime"].value,
        _decoded(observation["input"]),
        _decoded(observation["output"]),
        (observation["statusMessage"].value or "error") if is_error else None,
        attributes["gen_ai.tool.call.id"].text(),
    )
    if kind is Kind.MODEL:
        named = observation.first("model", "providedModelName").text()
        named = None if named == "unknown" else named
        span.requested = attributes["gen_ai.request.model"].text() or None
        span.served = attributes["gen_ai.response.model"].text() or observation.holding(span.output)["model"].text()
        span.requested = None if span.requested == "unknown" else span.requested
        span.served = None if span.served == "unknown" else span.served
        if named not in (span.requested, span.served):
            span.requested, span.served = span.requested or named, span.served or (span.requested and named)
        span.parameters = sampling(_decoded(observation["modelParameters"]))
        span.usage = observation["usageDetails"].value or observation["usage"].value
        span.cost = observation["costDetails"].lenient()["total"].number()
        span.tools = _tools(span, attributes)
    return span


def _tools(span: Span, attributes: Node) -> Any:
    given = span.at.holding(span.input)
    # The LangChain integration lists each tool's schema as if it were a tool's message.
    as_messages = [
        one["content"].value for one in given if one["role"].value == "tool" and one["content"].has("function")
    ]
    listed = given["tools"].value or span.at.holding(span.output)["tools"].value
    return listed or attributes["gen_ai.tool.definitions"].parsed().value or as_messages


def _run(draft: Draft, trace: Node, observations: list[Node], among_others: bool) -> Draft:
    draft.label += f" · {str(trace['id'].value)[:8]}" if among_others else ""
    spans = Trace(draft, list(map(_span, observations)))
    spans.add()
    name = _UUID.sub("", trace["name"].text() or "") or None
    scores = {
        str(score["name"].value): score.first("value", "stringValue").value for score in trace["scores"].lenient()
    }
    scores.pop("None", None)
    named = (span.at.first("model", "providedModelName").text() for span in spans.spans)
    draft.manifest = spans.manifest(
        agent={"name": name, "version": trace["version"].name()},
        source={
            "listed_model": next((model for model in named if model and model != "unknown"), None),
            "session": trace["sessionId"].value,
            "tags": trace["tags"].value or None,
        },
        run_id=trace["id"].name(),
        task=prompt_task(spans.opening() or _decoded(trace["input"]), name=name),
        environment=section(flags=section(release=trace["release"].value, environment=trace["environment"].value)),
    )
    if scores:
        # A score may measure anything, toxicity included, so it does not say whether the run succeeded.
        score = next(iter(scores.values())) if len(scores) == 1 else None
        draft.manifest["outcome"] = draft.manifest.get("outcome", {}) | (section(score=score, scores=scores) or {})
    return draft


READER = Reader("langfuse", "Langfuse trace", recognises, read)
