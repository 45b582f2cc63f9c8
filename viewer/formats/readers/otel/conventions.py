"""What a span's attributes and events mean, under the GenAI, OpenInference and vendors' conventions."""

from collections.abc import Collection, Iterator
from sys import intern
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import stated
from viewer.formats.kit.span_tree import Kind, Span
from viewer.formats.readers.otel.records import Event, RawSpan
from viewer.formats.wire.chat import block_content
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "completion", "llm"), Kind.MODEL),
    **dict.fromkeys(("execute_tool", "tool"), Kind.TOOL),
    **dict.fromkeys(("invoke_agent", "agent"), Kind.AGENT),
    **dict.fromkeys(("retrieval", "retriever"), Kind.RETRIEVAL),
}
_GROUPING_KINDS = ("chain", "task", "workflow", "guardrail", "evaluator")
_OTHER_KINDS = (
    *(*_GROUPING_KINDS, "embedding", "embeddings", "reranker", "rerank", "prompt", "unknown", "parser", "memory"),
    *("create_agent", "invoke_workflow", "execute_event_loop_cycle", "agent_handoff", "handoff"),
)
# Some stores put OpenTelemetry's own kind where Phoenix puts OpenInference's.
_TRANSPORT_KINDS = ("internal", "client", "server", "producer", "consumer", "unspecified")
_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
# Vendors' own words for a span's kind. They count only to find a call that the conventions would miss.
_VENDOR_KIND_KEYS = frozenset(
    {
        *("gen_ai.span.kind", "langsmith.span.kind", "langfuse.observation.type", "mlflow.spanType"),
        *("lmnr.span.type", "agentops.span.kind", "span.type"),
    }
)
_CLAUDE_TOOL = "claude_code.tool"
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name", "tool_name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input", "gen_ai.tool.input", "input.value", "traceloop.entity.input"),
    *("langfuse.observation.input", "mlflow.spanInputs", "lmnr.span.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "gen_ai.tool.output", "output.value", "traceloop.entity.output"),
    *("langfuse.observation.output", "mlflow.spanOutputs", "lmnr.span.output"),
)
_FINGERPRINT = (
    *("openai.response.system_fingerprint", "gen_ai.openai.response.system_fingerprint"),
    "gen_ai.openai.system_fingerprint",
)
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
CONTENT_EVENTS = frozenset({*_MESSAGE_EVENTS, "gen_ai.choice", "gen_ai.client.inference.operation.details"})
_WRAPPERS = ("message", "tool_call", "message_content", "tool", "document")


def _first(attributes: Json, *keys: str) -> Any:
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
    return None


def text_in(attributes: Json, *keys: str) -> str | None:
    value = _first(attributes, *keys)
    return value if isinstance(value, str) and value else None


def _below(attributes: Json, prefix: str) -> Json:
    return {key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)}


def _numbered(attributes: Json, name: str) -> Any:
    """The list that `name.0.role`, `name.1.role` and so on spell, or `name` itself."""
    tree: Json = {}
    for key, value in (_below(attributes, name + ".") or _spread(parse_embedded(attributes.get(name)), name)).items():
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


def _spread(items: Any, name: str) -> Json:
    """Phoenix gives OpenInference's numbered attributes back as lists. This numbers them again."""

    def below(value: Any, path: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict | list) and not path.endswith(("arguments", "content", "schema", "metadata")):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from below(inner, f"{path}.{key}")
        elif isinstance(value, dict) and path.endswith("message_content"):
            yield from ((f"{path}.{key}"[1:], inner) for key, inner in value.items())
        else:
            yield path[1:], value

    return dict(below(items, "")) if isinstance(items, list) and not name.startswith("gen_ai.") else {}


def _as_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_as_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _as_lists(value) for key, value in tree.items()}


def _kind_names(attributes: Json) -> list[str]:
    return [
        str(attributes[key]).strip().lower().removeprefix("span_kind_") for key in _KIND_KEYS if attributes.get(key)
    ]


def _kind(attributes: Json) -> Kind:
    named = _kind_names(attributes)
    if known := next((_KINDS[name] for name in named if name in _KINDS), None):
        return known
    # A step must not vanish because a vendor has its own word for running a tool.
    if text_in(attributes, *_TOOL_NAME[:3]) and not any(name in _GROUPING_KINDS for name in named):
        return Kind.TOOL
    if set(named).difference(_TRANSPORT_KINDS):
        return Kind.OTHER
    return Kind.MODEL if text_in(attributes, "gen_ai.request.model", "gen_ai.response.model") else Kind.OTHER


def _is_vendors_tool(raw: RawSpan) -> bool:
    if raw.name == _CLAUDE_TOOL or (raw.name.startswith("execute_tool ") and not _kind_names(raw.attributes)):
        return True
    return any(
        str(raw.attributes[key]).strip('"').lower() == "tool" for key in _VENDOR_KIND_KEYS & raw.attributes.keys()
    )


def pass_up_failures(spans: Collection[Span]) -> None:
    """Claude Code tells how a call ended only in a span inside the call's own."""
    failed = {span.parent: span.error for span in spans if span.error and span.name == f"{_CLAUDE_TOOL}.execution"}
    for span in spans if failed else ():
        span.error = span.error or failed.get(span.id)


def _events(raw: RawSpan) -> list[Event]:
    """With those that pydantic-ai lists in an attribute, and with the fields that Azure's SDK packs into one."""
    listed = raw.at.holding(raw.attributes.get("events")).parsed()
    events = [*raw.events, *(Event(one.text_at("event.name"), one.without("event.name")) for one in listed)]
    packed = [raw.at.holding(fields.get("gen_ai.event.content")).parsed().without() for _, fields in events]
    return [Event(name, inner or fields) for (name, fields), inner in zip(events, packed, strict=True)]


def _tool_content(raw: RawSpan) -> tuple[Any, Any]:
    """Strands puts a tool's arguments and result in events, as if they were a request and its reply."""
    arguments, result = _first(raw.attributes, *_ARGUMENTS), _first(raw.attributes, *_RESULT)
    if arguments is None and raw.attributes.get("full_command"):
        arguments = {"command": raw.attributes["full_command"]}
    for name, fields in raw.events:
        event = raw.at.holding(fields)
        asked, told = (
            [part for message in event[f"gen_ai.{side}.messages"].parsed() for part in message["parts"]]
            for side in ("input", "output")
        )
        if arguments is None:
            arguments = (
                fields.get("content") if name == "gen_ai.tool.message" else asked[0].get("arguments") if asked else None
            )
        if result is None:
            reply = fields.get("message") if name == "gen_ai.choice" else told[0].get("response") if told else None
            result = block_content(parse_embedded(reply))
    return arguments, result


def described(raw: RawSpan) -> Span:
    if raw.events or "events" in raw.attributes:
        raw = raw._replace(events=_events(raw), is_new=raw.is_new or "events" in raw.attributes)
    attributes, kind = raw.attributes, _kind(raw.attributes)
    is_vendors = kind is Kind.OTHER and _is_vendors_tool(raw)
    kind = Kind.TOOL if is_vendors else kind
    span = Span(raw.at, raw.id, raw.parent, raw.name, kind, raw.start, raw.end, error=raw.error, is_new=raw.is_new)
    if kind is Kind.TOOL:
        span.name = intern(text_in(attributes, *_TOOL_NAME) or raw.name.removeprefix("execute_tool "))
        span.call_id = text_in(attributes, *_CALL_ID)
        span.input, span.output = _tool_content(raw)
        span.is_new = is_vendors or (raw.is_new and _kind(attributes | {_KIND_KEYS[0]: None}) is not Kind.TOOL)
        span.exit_code = code if type(code := attributes.get("process.exit.code")) is int else None
        return span
    if kind is Kind.OTHER and set(named := _kind_names(attributes)).isdisjoint(_OTHER_KINDS):
        span.unknown_type = next((name for name in named if name not in _TRANSPORT_KINDS), None)
    if raw.name.startswith("claude_code.") and attributes.get("success") in (False, "false"):
        span.error = span.error or text_in(attributes, "error") or "error"
    if kind is Kind.AGENT:
        span.name = text_in(attributes, "gen_ai.agent.name", "agent.name") or raw.name
    span.input, span.output = _input(raw), _output(raw)
    span.is_new |= "ai.response.toolCalls" in attributes
    invocation = parse_embedded(attributes.get("llm.invocation_parameters"))
    invocation = invocation if isinstance(invocation, dict) else {}
    if kind in (Kind.MODEL, Kind.AGENT):
        model = text_in(attributes, "llm.model_name")
        span.requested = text_in(attributes, "gen_ai.request.model", "llm.request.model_name")
        span.requested = span.requested or text_in(invocation, "model", "model_name")
        # OpenInference overwrites the model's name with the served one when the reply states it.
        span.served = text_in(attributes, "gen_ai.response.model", "llm.response.model_name")
        span.served = span.served or (model if model != span.requested else None)
        span.parameters = sampling(invocation, _below(attributes, "gen_ai.request."))
    span.fingerprint = text_in(attributes, *_FINGERPRINT)
    span.tools = _tools(attributes) or invocation.get("tools")
    span.usage = _below(attributes, "ai.usage.") | _below(attributes, "llm.token_count.")
    span.usage |= _below(attributes, "gen_ai.usage.")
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
    return messages or parse_embedded(_first(attributes, *others, "ai.prompt"))


def _output(raw: RawSpan) -> Any:
    attributes = {key: value for _, fields in raw.events for key, value in fields.items()} | raw.attributes
    names = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "retrieval.documents")
    if messages := _first_list(attributes, *names, "gen_ai.retrieval.documents"):
        return messages
    for name, fields in raw.events:
        if name == "gen_ai.choice":
            reply = parse_embedded(fields.get("message"))
            reply = reply if isinstance(reply, dict) else {"content": reply}
            # The first conventions put the calls beside the message.
            return [stated({"role": "assistant", "tool_calls": fields.get("tool_calls")}) | reply]
    if calls := parse_embedded(attributes.get("ai.response.toolCalls")):
        return [{"role": "assistant", "content": attributes.get("ai.response.text"), "tool_calls": calls}]
    output = _first(attributes, "gcp.vertex.agent.llm_response", "gen_ai.output", "ai.response.text", "output.value")
    output = attributes.get("ai.response.object") if output is None else output
    parsed = parse_embedded(output)
    if isinstance(parsed, list) and parsed and all(isinstance(one, dict) and "tool.name" in one for one in parsed):
        return [{"role": "assistant", "tool_calls": parsed}]
    return parsed


def _tools(attributes: Json) -> Any:
    tools = _first_list(attributes, "gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
    if not isinstance(tools, list):
        return None
    return [parse_embedded(tool.get("json_schema", tool) if isinstance(tool, dict) else tool) for tool in tools]
