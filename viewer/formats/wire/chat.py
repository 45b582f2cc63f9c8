"""Chat messages, which most formats embed: OpenAI, Anthropic, Gemini, Bedrock Converse, LangChain and GenAI parts."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft
from viewer.formats.node import Node

SYSTEM_ROLES = ("system", "developer")
_ROLES = {"assistant": "agent", "ai": "agent", "model": "agent", "gpt": "agent", "human": "user", "function": "tool"}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "AIMessageChunk")
_TEXT_TYPES = (None, "text", "input_text", "output_text", "summary_text", "reasoning_text")
_BARE_TEXT = frozenset({"type", "text"})
_CALL_TYPES = ("tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call", "local_shell_call")
_CLIENT_CALL_TYPES = ("computer_call", "shell_call", "apply_patch_call")
_ANY_CALL_TYPES = frozenset({*_CALL_TYPES, *_CLIENT_CALL_TYPES})
_RESULT_TYPES = (
    *("tool_result", "tool-result", "tool_call_response"),
    *(f"{kind}_output" for kind in (*_CALL_TYPES[3:], *_CLIENT_CALL_TYPES)),
)
_NAME_KEYS = ("name", "function", "toolName", "tool.name")
_REASONING_TYPES = ("thinking", "reasoning", "redacted_thinking")
# Gemini and Converse tell a part by its one key, and not by a `type`.
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_TELLING_KEYS = frozenset({*_CALL_KEYS, *_RESULT_KEYS})
HOSTED_KEYS = ("executableCode", "executable_code", "codeExecutionResult", "code_execution_result")
_MARKER_KEYS = frozenset({"cachePoint", "thoughtSignature", "thought_signature", "thought"})
# Parts that are content, and so cannot hold a call.
_CONTENT = re.compile(
    r"(?:input_|output_|inline_?)?(?:text|image|audio|video|document|file|media|binary|data)"
    r"(?:[_-]?(?:ur[il]|data|file|plain|metadata|reference))?|(?:data|source)-.+|source|citations?(?:Content)?"
    r"|refusal|blob|ur[il]|search_?result|guardContent|json|compaction|fallback|container_upload|item_reference"
    r"|step-start",
    re.IGNORECASE,
)
_CHAT_ROLES = ("system", "user", "assistant", "tool")
# Where home-made logs keep calls, each in a layout of its own.
_UNKNOWN_CALL_KEYS = frozenset(
    {"tool_call", "toolCall", "tool_use", "tool_uses", "toolUses", "function_calls", "functionCalls", "actions"}
)
_BESIDE_THE_CONTENT = _UNKNOWN_CALL_KEYS.union(
    ("refusal", "reasoning_content", "reasoning", "tool_calls", "additional_kwargs", "function_call")
)
_OTHER_LAYOUTS = _BESIDE_THE_CONTENT - {"tool_calls"} | {"lc", "data", "parts", "contents"}
_VOLATILE = ("id", "call_id", "tool_use_id", "status", "type", "metadata", "internal_chat_message_metadata_passthrough")


class Call(NamedTuple):
    at: Node
    id: str | None
    name: str
    arguments: Any
    # False if a person or a policy refused it.
    accepted: bool | None = None
    # The first version of the readers did not know this layout for a call.
    is_new: bool = False


class Result(NamedTuple):
    at: Node
    id: str | None
    name: str | None
    output: Any
    error: Any


@dataclass(slots=True)
class Said:
    """One message, whatever its layout."""

    at: Node
    role: str | None
    parts: list[Any] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    # What the provider ran for the model, such as web search. These are not the agent's steps.
    hosted: list[Node] = field(default_factory=list)
    # Parts of a reply that are of no known type, and may be calls.
    unread: list[Node] = field(default_factory=list)

    @property
    def has_words(self) -> bool:
        """Whether there is more to it than calls and results."""
        return bool(self.parts or self.reasoning or self.hosted or self.unread)

    @property
    def text(self) -> Any:
        """Text, or the list of parts where some are images or the like."""
        try:
            return "\n".join(self.parts)
        except TypeError:
            return self.parts


def is_message(node: Node) -> bool:
    value = node.value
    if not isinstance(value, dict):
        return False
    if isinstance(value.get("role"), str):
        return not value.keys().isdisjoint(("content", "parts", "tool_calls", "function_call", "contents"))
    if value.get("kind") in ("request", "response") and isinstance(parts := value.get("parts"), list):
        return any(isinstance(part, dict) and "part_kind" in part for part in parts)
    if value.get("lc") is not None:
        return isinstance(value.get("kwargs"), dict) and "content" in value["kwargs"]
    kind = value.get("type")
    if kind in _LANGCHAIN_TYPES:
        return "content" in value or (isinstance(value.get("data"), dict) and "content" in value["data"])
    return isinstance(kind, str) and (kind == "reasoning" or kind.endswith(("_call", "_call_output")))


def messages_in(node: Node) -> list[Node]:
    """The messages in a request or response of any of the layouts, however it wraps them."""
    if isinstance(node.value, list):
        return [message for item in node for message in messages_in(item)]
    if is_message(node):
        return [node]
    for key in ("choices", "candidates"):
        if node.has(key):
            return [message for choice in node[key].each()[:1] for message in messages_in(choice)]
    for key in ("messages", "message", "generations", "contents", "content", "output", "input", "response"):
        if node.has(key) and (found := messages_in(node[key])):
            return found
    return []


def read_message(message: Node, speaker: str | None = None) -> Said:
    """`speaker` is the role that the record around it states, for a message that has none of its own."""
    return _read_chat_message(message) or _read_any_message(message, speaker)


def read_content(at: Node, content: Any, role: str) -> Said:
    """Text, a part or a list of parts as a message, for logs that keep it in no message's layout."""
    said = Said(at, _ROLES.get(role, role), [content] if content and type(content) is str else [])
    for part in at.holding(content).each() if content is not None and type(content) is not str else ():
        _read_part(said, part)
    return said


def _read_chat_message(message: Node) -> Said | None:
    """The same as `_read_any_message` for the commonest layouts, in a fraction of the time. None for any other."""
    fields = message.value
    if type(fields) is not dict or not _OTHER_LAYOUTS.isdisjoint(fields):
        return None
    role, content, calls = fields.get("role"), fields.get("content"), fields.get("tool_calls")
    if role not in _CHAT_ROLES:
        return None
    if type(content) is list and role != "tool" and "tool_calls" not in fields:
        said = Said(message, _ROLES.get(role, role))
        for part in message["content"]:
            _read_part(said, part)
        return said
    if not (content is None or type(content) is str):
        return None
    if role == "tool":
        call_id, name = fields.get("tool_call_id"), fields.get("name")
        name = fields.get("function") if name is None else name
        if type(call_id) is not str or not (name is None or type(name) is str):
            return None
        error = fields.get("error") or fields.get("status") == "error" or None
        return Said(message, role, results=[Result(message, call_id or None, name, content, error)])
    said = Said(message, _ROLES.get(role, role), [content] if content else [])
    if calls:
        said.calls = [call for item in message["tool_calls"].parsed() if (call := _read_call(item))]
    return said


def _read_any_message(message: Node, speaker: str | None = None) -> Said:
    if message.has("lc", "kwargs"):
        kind = str(message.lenient()["id"].each()[-1].value) if message.has("id") and message.value["id"] else ""
        role = kind.removesuffix("Chunk").removesuffix("Message").lower()
        message = message["kwargs"]
    else:
        role = (message.text_at("role") or message.text_at("type") or "").removesuffix("MessageChunk").strip().lower()
        if message.has("data") and not message.has("content") and role in _LANGCHAIN_TYPES:
            message = message["data"]
        elif not message.has("role") and role not in (*_LANGCHAIN_TYPES, "message", "agent_message", ""):
            said = Said(message, "agent")
            _read_part(said, message)
            return said
    role = role or speaker or ""
    said = Said(message, _ROLES.get(role, role) or None)
    content = message.first("content", "parts", "contents")
    if said.role == "tool" and not any(_kind(part) in _RESULT_TYPES for part in content.each()):
        error = message.get("error") or message.get("status") == "error" or None
        name = message.lenient().first("name", "function").text()
        call_id = _identifier(message, "tool_call_id", "tool_call_ids", "id")
        said.results.append(Result(message, call_id, name, result_content(content.value), error))
        return said
    for part in content.each():
        _read_part(said, part)
    if type(message.value) is dict and _BESIDE_THE_CONTENT.isdisjoint(message.value):
        return said
    said.parts += filter(None, [message.lenient().text_at("refusal")])
    said.reasoning += filter(None, [message.lenient().first("reasoning_content", "reasoning").text()])
    calls = message["tool_calls"] if message.get("tool_calls") else message["additional_kwargs"]["tool_calls"]
    listed = [call for item in (*calls.parsed(), *message["function_call"].each()) if (call := _read_call(item))]
    # LangChain gives Anthropic's calls both as content and as a list.
    said.calls = listed or said.calls
    if said.role == "agent" and not said.calls:
        keys = sorted(_UNKNOWN_CALL_KEYS.intersection(message.object() or ()))
        said.unread += [message[key].holding({"type": key}) for key in keys if message.get(key)]
    return said


def _kind(part: Node) -> str | None:
    fields = part.value
    if not isinstance(fields, dict):
        return None
    if not _TELLING_KEYS.isdisjoint(fields):
        if any(map(fields.get, _RESULT_KEYS)):
            return "tool_result"
        if any(map(fields.get, _CALL_KEYS)):
            return "tool_call"
    return kind if isinstance(kind := fields.get("type"), str) else None


def _read_part(said: Said, part: Node) -> None:
    if not isinstance(part.value, dict):
        said.parts += [part.value] if part.value not in (None, "") else []
        return
    if type(text := part.value.get("text")) is str and part.value.keys() <= _BARE_TEXT and _kind(part) in _TEXT_TYPES:
        said.parts += [text] if text else []
        return
    kind = _kind(part)
    if kind in _ANY_CALL_TYPES and not part.has("tool_type"):
        if call := _read_call(_inner(part, _CALL_KEYS), is_new=part.has("toolUse")):
            said.calls.append(call)
    elif kind in _RESULT_TYPES:
        said.results.append(_read_result(_inner(part, _RESULT_KEYS)))
    else:
        _read_other_part(said, part, kind)


def _inner(part: Node, keys: tuple[str, ...]) -> Node:
    return part if _TELLING_KEYS.isdisjoint(part.value) else part.first(*keys) or part


def _read_other_part(said: Said, part: Node, kind: str | None) -> None:
    loose = part.lenient()
    if kind in _TEXT_TYPES and (text := loose.first("text", "content").text()) is not None:
        (said.reasoning if loose.get("thought") else said.parts).extend(filter(None, [text]))
    elif kind in _REASONING_TYPES:
        thoughts = [] if loose.get("redacted") else loose.first("thinking", "reasoning", "text", "content").each()
        thoughts = thoughts or loose["summary"].each()
        said.reasoning += filter(None, (thought.text() or thought.text_at("text") for thought in thoughts))
    elif kind and (kind.endswith(("_call", "_output", "tool_use", "tool_result")) or kind.startswith("mcp_")):
        said.hosted.append(part)
    elif kind == "function" and said.role == "agent" and loose["function"].has("name"):
        said.calls += filter(None, [_read_call(part, is_new=True)])
    elif kind is None and loose.first(*HOSTED_KEYS):
        said.hosted.append(part)
    elif kind is None and part.has("reasoningContent"):
        said.reasoning += filter(None, [loose["reasoningContent"]["reasoningText"].text_at("text")])
    elif kind or not _MARKER_KEYS.issuperset(loose.without()):
        said.parts.append(part.value)
        if said.role == "agent" and not _CONTENT.fullmatch(part_type(part) or ""):
            said.unread.append(part)


def part_type(part: Node) -> str | None:
    loose = part.lenient()
    return loose.first("type", "part_kind").text() or next(iter(loose.without(*_MARKER_KEYS)), None)


def _identifier(holder: Node, *keys: str) -> str | None:
    if type(given := holder.get_first(*keys)) is str or given is None:
        return given or None
    # Some producers give a list, of the run's id and the call's.
    return next((item.name() for item in reversed(holder.first(*keys).each())), None) or None


def _read_call(call: Node, is_new: bool = False) -> Call | None:
    if call.object() is None:
        return None
    body = call.first("function", "custom") if isinstance(call.get_first("function", "custom"), dict) else call
    tool = body.get_first(*_NAME_KEYS)
    if tool is None and (kind := _kind(call)) in (*_CLIENT_CALL_TYPES, "local_shell_call"):
        tool = str(kind).removesuffix("_call")
    elif tool is None and not call.is_broken:
        call.fault("is a tool call without a name")
    elif type(tool) is not str:
        tool = body.first(*_NAME_KEYS).text()
    arguments = body.get_first("arguments", "args", "input", "action", "operation", "tool.args")
    call_id = _identifier(call, "call_id", "id", "toolCallId", "toolUseId")
    return None if tool is None else Call(call, call_id, tool, parse_embedded(arguments), is_new=is_new)


def _read_result(result: Node) -> Result:
    loose = result.lenient()
    output, response = loose.get_first("content", "output", "response", "result"), loose.get("response")
    has_failed = loose.get_first("is_error", "isError") or loose.get("status") in ("error", "failed")
    # Gemini reports a failure inside the response, and the Vercel AI SDK by the type of the output.
    error = (isinstance(response, dict) and response.get("error")) or has_failed or None
    if loose.get("type") == "tool-result" and loose.holding(output).has("type", "value"):
        error, output = error or str(output["type"]).startswith("error") or None, output["value"]
    return Result(
        result,
        _identifier(result, "tool_use_id", "call_id", "toolCallId", "tool_call_id", "toolUseId", "id"),
        name if isinstance(name := loose.get_first("name", "toolName"), str) else None,
        block_content(output) if result.has("toolUseId") else result_content(output),
        error,
    )


def result_content(content: Any) -> Any:
    """A lone text block as its text, so that it equals the same result in another layout."""
    block = content[0] if isinstance(content, list) and len(content) == 1 else content
    is_text = isinstance(block, dict) and block.get("type") in _TEXT_TYPES[1:] and isinstance(block.get("text"), str)
    return block["text"] if is_text else content


def block_content(content: Any) -> Any:
    """The same for Converse, whose blocks have no type."""
    block = content[0] if isinstance(content, list) and len(content) == 1 else None
    is_plain = isinstance(block, dict) and list(block) in (["text"], ["json"])
    return next(iter(block.values())) if block and is_plain else result_content(content)


def add_message(draft: Draft, message: Node, batch: str | None = None, **place: Any) -> Said:
    """`place` is the time and parent of its events."""
    said = read_message(message)
    add_said(draft, said, batch, **place)
    return said


def add_said(draft: Draft, said: Said, batch: str | None = None, **place: Any) -> None:
    for result in said.results:
        draft.add_given_result(result.at, result.output, result.name, {"id": result.id, "error": result.error} | place)
    if said.has_words:
        add_words(draft, said, **place)
    if said.calls:
        batch = batch or batch_for(draft, said.at, place.get("parent"))
        for call in said.calls:
            add_call(draft, call, call.at, batch=batch, **place)


def add_call(draft: Draft, call: Call, at: Node, **fields: Any) -> None:
    named = {"id": call.id, "name": call.name, "arguments": call.arguments, "accepted": call.accepted}
    action = draft.add_given("action", at, named | fields)
    if call.is_new:
        draft.mark_new(action)


def add_words(draft: Draft, said: Said, **place: Any) -> None:
    if said.reasoning:
        add_text(draft, said.at, "reasoning", "\n".join(said.reasoning), **place)
    for hosted in said.hosted:
        draft.add("hosted_tool", hosted, kind=part_type(hosted), content=hosted.without(*_VOLATILE), **place)
    if said.parts:
        add_text(draft, said.at, said.role, said.text, **place)
    for part in said.unread:
        draft.unread(part, part_type(part), parent=place.get("parent"))


def add_text(draft: Draft, at: Node, role: str | None, text: Any, **fields: Any) -> None:
    if text not in (None, ""):
        draft.add_given("message", at, {"role": "agent" if role == "assistant" else role, "text": text} | fields)


def batch_for(draft: Draft, message: Node, parent: Any = None) -> str:
    """A batch id for the calls of one reply. In the Responses layout each is an item of its own, one after another."""
    last = draft.events[-1] if draft.events else {}
    follows_call = last.get("type") == "action" and last.get("parent") == parent and "batch" in last
    return str(last["batch"]) if follows_call and _kind(message) in _CALL_TYPES else f"b{len(draft.events)}"


def opening_of(draft: Draft) -> tuple[Any, Any]:
    """The first system prompt and the first user message of the top-level agent."""

    def first_of(*roles: str) -> Any:
        said = (event for event in draft.events if event["type"] == "message" and event.get("role") in roles)
        return next((event["text"] for event in said if "parent" not in event), None)

    return first_of(*SYSTEM_ROLES), first_of("user")
