"""MLflow traces, in the layouts of MLflow 2 and 3. Their spans are OpenTelemetry's, with attributes of MLflow's own."""

from collections.abc import Iterator
from typing import Any

from viewer.files.jsontext import NotJson, parse
from viewer.formats.draft import Draft, section
from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.kit.span_tree import Kind, Span
from viewer.formats.kit.trace import Trace
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import messages_in
from viewer.formats.wire.settings import PARAMETERS, sampling

_KINDS = {
    "LLM": Kind.MODEL,
    "CHAT_MODEL": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "AGENT": Kind.AGENT,
    "RETRIEVER": Kind.RETRIEVAL,
    **dict.fromkeys(("CHAIN", "PARSER", "EMBEDDING", "RERANKER", "MEMORY", "UNKNOWN"), Kind.OTHER),
    **dict.fromkeys(("WORKFLOW", "TASK", "GUARDRAIL", "EVALUATOR"), Kind.OTHER),
}


def _trace(entry: Node) -> Node:
    """A row of `search_traces` holds its trace as JSON text."""
    return entry["trace"].parsed() if entry.has("trace") and entry["trace"].parsed().has("data") else entry


def _spans(trace: Node) -> Node:
    return (trace["data"] or trace)["spans"]


def _is_trace(entry: Node) -> bool:
    trace = _trace(entry)
    if trace["info"].first("trace_id", "request_id") and "spans" in trace["data"].without():
        return True
    return any(span["attributes"].has("mlflow.traceRequestId") for span in _spans(trace).each()[:20])


def recognises(source: Source) -> Score:
    return Score.DISTINCT.when(source.holds(_is_trace))


def read(source: Source) -> Iterator[Draft]:
    entries = source.matching(_is_trace)
    for entry in entries:
        draft, whole = Draft(source, source.location.stem, entry), _trace(entry)
        spans = []
        for span in _spans(whole):
            if span.has("name") or span.has("attributes"):
                spans.append(_span(span))
            else:
                draft.unread(span, record_type(span))
        if not spans:
            whole.fault("is a trace without its spans, which hold its calls; fetch it with mlflow.get_trace")
        trace = Trace(draft, spans)
        trace.add()
        info = whole["info"].lenient()
        trace_id = info.first("trace_id", "request_id").name()
        trace_id = trace_id or (_attribute(spans[0].at, "mlflow.traceRequestId").text() if spans else None)
        draft.label += f" · {str(trace_id).removeprefix('tr-')[:8]}" if len(entries) > 1 else ""
        _describe(draft, trace, trace_id, info)
        yield draft


def _attribute(span: Node, *names: str) -> Node:
    return span.holding(_decoded(span.get("attributes"), *names))


def _decoded(attributes: Any, *names: str) -> Any:
    """Every value is stored as JSON text, though one that was too long is cut and stays text."""
    for name in names if isinstance(attributes, dict) else ():
        if (value := attributes.get(name)) is not None:
            try:
                return parse(value.encode("utf-8", "backslashreplace")) if isinstance(value, str) else value
            except NotJson:
                return value
    return None


def _error(span: Node) -> Any:
    status = span["status"]
    if "ERROR" not in str(status.get_first("code", "status_code") or span.get("status_code")):
        return None
    raised = (event["attributes"].get("exception.message") for event in span["events"])
    message = status.get_first("message", "description") or span.get("status_message")
    return message or next(filter(None, raised), "error")


def _span(node: Node) -> Span:
    named = _attribute(node, "mlflow.spanType").text() or "UNKNOWN"
    span = Span(
        node,
        (node["context"] or node).name_at("span_id"),
        node.first("parent_span_id", "parent_id").name() or None,
        node.text_at("name") or "",
        _KINDS.get(named.upper(), Kind.OTHER),
        node.get_first("start_time_unix_nano", "start_time"),
        node.get_first("end_time_unix_nano", "end_time"),
        _decoded(node.get("attributes"), "mlflow.spanInputs"),
        _decoded(node.get("attributes"), "mlflow.spanOutputs"),
        _error(node.lenient()),
        _attribute(node, "tool_call_id", "gen_ai.tool.call.id").text(),
        unknown_type=None if named.upper() in _KINDS else named,
        is_new=True,
    )
    if span.kind is Kind.TOOL:
        span.name = _attribute(node, "gen_ai.tool.name", "tool.name").text() or span.name
    elif span.kind is Kind.MODEL:
        _describe_model_call(span)
    return span


def _describe_model_call(span: Span) -> None:
    node = span.at
    given, invocation = node.holding(span.input), _attribute(node, "invocation_params")
    facts, named = reply_facts(node.holding(span.output)), _attribute(node, "mlflow.llm.model", "model").text()
    span.requested = given.text_at("model") or invocation.first("model", "model_name").text() or named
    span.served, span.fingerprint = facts["served"], facts["fingerprint"]
    span.parameters = sampling({key: given.get(key) for key in PARAMETERS}, invocation.value)
    span.tools = _attribute(node, "mlflow.chat.tools").value or given.get("tools") or invocation.get("tools")
    span.usage = _attribute(node, "mlflow.chat.tokenUsage").value or facts["usage"]
    span.cost = _attribute(node, "mlflow.llm.cost")["total_cost"].number()
    # MLflow 2 keeps the conversation with its reply in one attribute, whatever the provider's own layout.
    chat = _attribute(node, "mlflow.chat.messages").each()
    if chat and chat[-1].get("role") == "assistant" and not messages_in(node.holding(span.output)):
        span.input, span.output = [message.value for message in chat[:-1]], chat[-1].value


def _prompt(trace: Trace) -> Any:
    """The root's input, since the first model call's may be wrapped in a template."""
    root = trace.root
    if root is None or root.input is None or root.kind is Kind.MODEL or root.messages(root.input):
        return trace.opening()
    values = list(root.input.values()) if isinstance(root.input, dict) else []
    return values[0] if len(values) == 1 else root.input


def _describe(draft: Draft, trace: Trace, trace_id: str | None, info: Node) -> None:
    metadata = info.first("trace_metadata", "request_metadata")
    dirty = {"true": True, "false": False}.get(str(metadata.get("mlflow.source.git.dirty")).lower())
    draft.manifest = trace.manifest(
        agent={},
        source={"session": metadata.get("mlflow.trace.session")},
        run_id=trace_id,
        task=trace.task(_prompt(trace)),
        environment=section(repository=section(commit=metadata.text_at("mlflow.source.git.commit"), dirty=dirty)),
    )
    judged = [one for one in info["assessments"] if one["feedback"].has("value") and one.get("valid") is not False]
    scores = {str(one.get_first("assessment_name", "name")): one["feedback"].get("value") for one in judged}
    has_died = info.get_first("state", "status") == "ERROR"
    outcome = section(status="error" if has_died else None, scores=scores or None)
    if outcome:
        draft.manifest["outcome"] = draft.manifest.get("outcome", {}) | outcome


READER = Reader("mlflow", "MLflow trace", recognises, read)
