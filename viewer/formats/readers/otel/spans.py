"""OpenTelemetry traces under the GenAI or the OpenInference conventions. One trace id is a run."""

from collections.abc import Iterator
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, prompt_task, section, stated
from viewer.formats.kit.trace import Kind, Span, Trace
from viewer.formats.reader import Reader
from viewer.formats.readers.otel.containers import RawSpan, is_container, spans_in
from viewer.formats.source import Source
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "completion", "llm"), Kind.MODEL),
    **dict.fromkeys(("execute_tool", "tool"), Kind.TOOL),
    **dict.fromkeys(("invoke_agent", "agent"), Kind.AGENT),
    **dict.fromkeys(("retrieval", "retriever"), Kind.RETRIEVAL),
}
_GROUPING_KINDS = ("chain", "task", "workflow", "guardrail", "evaluator")
_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "gen_ai.tool.input", "input.value", "traceloop.entity.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "gen_ai.tool.output", "output.value", "traceloop.entity.output"),
)
_FINGERPRINT = (
    *("openai.response.system_fingerprint", "gen_ai.openai.response.system_fingerprint"),
    "gen_ai.openai.system_fingerprint",
)
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_WRAPPERS = ("message", "tool_call", "message_content", "tool", "document")


def recognises(source: Source) -> bool:
    return source.holds(is_container)


def read(source: Source) -> Iterator[Draft]:
    traces: dict[str | None, list[RawSpan]] = {}
    for entry in source.entries():
        for span in spans_in(entry):
            if span.trace:
                traces.setdefault(span.trace, []).append(span)
            elif not span.at.is_broken:
                span.at.fault("is a span without a trace id")
    # Any trace may have had spans where the file is at fault.
    faults = list(source.log.unclaimed)
    for trace_id, spans in traces.items():
        source.log.unclaimed = list(faults)
        draft = Draft(source, source.location.stem + (f" · {str(trace_id)[:8]}" if len(traces) > 1 else ""))
        trace = Trace(draft, list(map(_span, spans)))
        trace.add()
        draft.manifest = _manifest(trace, trace_id, spans)
        yield draft


def _first(attributes: Json, *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _text(attributes: Json, *keys: str) -> str | None:
    value = _first(attributes, *keys)
    return value if isinstance(value, str) and value else None


def _below(attributes: Json, prefix: str) -> Json:
    return {key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)}


def _numbered(attributes: Json, name: str) -> Any:
    """The list that `name.0.role`, `name.1.role` and so on spell, or `name` itself."""
    tree: Json = {}
    for key, value in _below(attributes, name + ".").items():
        *path, last = [part for part in key.split(".")[:20] if part not in _WRAPPERS] or [key]
        branch = tree
        for part in path:
            branch = branch[part] if isinstance(branch.get(part), dict) else branch.setdefault(part, {})
            if not isinstance(branch, dict):
                break
        else:
            branch[last] = value
    items = _as_lists({key: value for key, value in tree.items() if key.isdecimal()})
    return items or parse_embedded(attributes.get(name))


def _as_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_as_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _as_lists(value) for key, value in tree.items()}


def _kind(attributes: Json) -> Kind:
    named = [str(attributes[key]).strip().lower() for key in _KIND_KEYS if attributes.get(key)]
    if known := next((_KINDS[name] for name in named if name in _KINDS), None):
        return known
    # A step must not vanish because a vendor has its own word for running a tool.
    if _text(attributes, *_TOOL_NAME[:3]) and not any(name in _GROUPING_KINDS for name in named):
        return Kind.TOOL
    if named:
        return Kind.OTHER
    return Kind.MODEL if _text(attributes, "gen_ai.request.model", "gen_ai.response.model") else Kind.OTHER


def _span(raw: RawSpan) -> Span:
    attributes, kind = raw.attributes, _kind(raw.attributes)
    span = Span(raw.at, raw.id, raw.parent, raw.name, kind, raw.start, raw.end, error=raw.error)
    if kind is Kind.TOOL:
        span.name = _text(attributes, *_TOOL_NAME) or raw.name.removeprefix("execute_tool ")
        span.call_id = _text(attributes, *_CALL_ID)
        span.input, span.output = _first(attributes, *_ARGUMENTS), _first(attributes, *_RESULT)
        return span
    if kind is Kind.AGENT:
        span.name = _text(attributes, "gen_ai.agent.name", "agent.name") or raw.name
    span.input, span.output = _input(raw), _output(raw)
    invocation = parse_embedded(attributes.get("llm.invocation_parameters"))
    invocation = invocation if isinstance(invocation, dict) else {}
    if kind in (Kind.MODEL, Kind.AGENT):
        named = _text(attributes, "llm.model_name")
        span.requested = _text(attributes, "gen_ai.request.model") or _text(invocation, "model", "model_name")
        # OpenInference overwrites the model's name with the served one when the reply states it.
        span.served = _text(attributes, "gen_ai.response.model") or (named if named != span.requested else None)
        span.parameters = sampling(invocation, _below(attributes, "gen_ai.request."))
    span.fingerprint = _text(attributes, *_FINGERPRINT)
    span.tools = _tools(attributes) or invocation.get("tools")
    span.usage = _below(attributes, "llm.token_count.") | _below(attributes, "gen_ai.usage.")
    span.usage |= stated({"cached_tokens": _first(span.usage, "cache_read.input_tokens", "prompt_details.cache_read")})
    span.cost = _first(attributes, "gen_ai.usage.cost", "llm.cost.total")
    return span


def _first_list(attributes: Json, *names: str) -> Any:
    return next(filter(None, (_numbered(attributes, name) for name in names)), None)


def _input(raw: RawSpan) -> Any:
    attributes = raw.attributes
    from_events = [
        {"role": _MESSAGE_EVENTS[name]} | {key: parse_embedded(value) for key, value in fields.items()}
        for name, fields in raw.events
        if name in _MESSAGE_EVENTS
    ]
    attributes = {key: value for _, fields in raw.events for key, value in fields.items()} | attributes
    messages = _first_list(attributes, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt") or from_events
    system = parse_embedded(attributes.get("gen_ai.system_instructions"))
    if system and isinstance(messages, list):
        return [{"role": "system", "parts": system}, *messages]
    others = ("gcp.vertex.agent.llm_request", "ai.prompt.messages", "gen_ai.retrieval.query.text", "input.value")
    return messages or parse_embedded(_first(attributes, *others))


def _output(raw: RawSpan) -> Any:
    attributes = {key: value for _, fields in raw.events for key, value in fields.items()} | raw.attributes
    names = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "retrieval.documents")
    if messages := _first_list(attributes, *names, "gen_ai.retrieval.documents"):
        return messages
    for name, fields in raw.events:
        if name == "gen_ai.choice":
            reply = parse_embedded(fields.get("message"))
            return [{"role": "assistant"} | (reply if isinstance(reply, dict) else {"content": reply})]
    output = _first(attributes, "gcp.vertex.agent.llm_response", "gen_ai.output", "ai.response.text", "output.value")
    parsed = parse_embedded(output)
    if isinstance(parsed, list) and parsed and all(isinstance(one, dict) and "tool.name" in one for one in parsed):
        return [{"role": "assistant", "tool_calls": parsed}]
    return parsed


def _tools(attributes: Json) -> Any:
    tools = _first_list(attributes, "gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
    if not isinstance(tools, list):
        return None
    return [parse_embedded(tool.get("json_schema", tool) if isinstance(tool, dict) else tool) for tool in tools]


def _manifest(trace: Trace, trace_id: str | None, spans: list[RawSpan]) -> Json:
    # A trace can cross services; the agent's is the one that made the calls.
    by_node = {id(raw.at): raw for raw in spans}
    own = [by_node[id(span.at)] for span in trace.spans if span.kind is not Kind.OTHER] or spans
    resource = own[0].resource
    packages = {name: version for name, version in sorted({raw.scope for raw in own}, key=str) if name and version}
    if version := _text(resource, "telemetry.sdk.version"):
        packages[_text(resource, "telemetry.sdk.name") or "opentelemetry"] = version
    is_python = "python" in str(resource.get("process.runtime.name")).lower()
    listed = (_text(raw.attributes, "gen_ai.request.model", "llm.model_name", "gen_ai.response.model") for raw in own)
    service, root = _text(resource, "service.name"), trace.root.name if trace.root else None
    return trace.manifest(
        agent={
            "name": None if str(service).startswith("unknown_service") else service,
            "version": _text(resource, "service.version"),
        },
        source={"listed_model": next(filter(None, listed), None), "service": service, "spans": len(spans)},
        run_id=trace_id,
        task=prompt_task(trace.opening()) or section(name=root),
        environment=section(
            repository=section(commit=_text(resource, "vcs.ref.head.revision", "vcs.repository.ref.revision")),
            runtime=section(
                os_image=_text(resource, "container.image.id", "container.image.name"),
                python=_text(resource, "process.runtime.version") if is_python else None,
                packages=packages or None,
            ),
        ),
    )


READER = Reader("otel", "OpenTelemetry GenAI or OpenInference trace", recognises, read)
