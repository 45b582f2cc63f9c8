"""Messages as agent toolkits store them, where one may hold several turns: pydantic-ai, the Vercel AI SDK, AG-UI."""

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import stated
from viewer.formats.source import Node
from viewer.formats.wire.chat import Call, Result, Said, read_message

_PYDANTIC_PROMPTS = {"system-prompt": "system", "user-prompt": "user", "retry-prompt": "user"}


def read_turns(message: Node) -> list[Said]:
    """What a message of any layout says, in order."""
    fields = message.value if isinstance(message.value, dict) else {}
    if "role" in fields and ("toolCalls" in fields or "toolCallId" in fields):
        return [_camel_case(message)]
    if "parts" not in fields and "toolInvocations" not in fields:
        return [read_message(message)]
    loose = message.lenient()
    if loose["kind"].value == "request":
        return [said for part in message["parts"] for said in _pydantic_request(part)]
    if loose["kind"].value == "response":
        return [_pydantic_response(message)]
    if loose["role"].value == "assistant" and any(map(_is_ui_part, loose["parts"])):
        return _ui_steps(message, list(message["parts"]))
    if loose["toolInvocations"].each():
        return [*_ui_steps(message, list(message["toolInvocations"])), read_message(message)]
    return [read_message(message)]


def _camel_case(message: Node) -> Said:
    """OpenAI's layout, as AG-UI and other JavaScript toolkits spell it."""
    renamed = {"tool_calls": message.get("toolCalls"), "tool_call_id": message.get("toolCallId")}
    said = read_message(message.holding(stated(renamed) | message.without()))
    if not message.has("tool_calls"):
        said.calls = [call._replace(is_new=True) for call in said.calls]
    return said


def _pydantic_request(part: Node) -> list[Said]:
    kind, content, tool = part["part_kind"].text(), part["content"].value, part["tool_name"].text()
    if tool and kind in ("tool-return", "retry-prompt"):
        has_failed = kind == "retry-prompt" or part["outcome"].value in ("failed", "denied")
        result = Result(part, part["tool_call_id"].name(), tool, content, has_failed or None)
        return [Said(part, "tool", results=[result])]
    if kind in _PYDANTIC_PROMPTS:
        return [Said(part, _PYDANTIC_PROMPTS[kind], content if isinstance(content, list) else [content])]
    return [Said(part, None, unread=[part])]


def _pydantic_response(message: Node) -> Said:
    said = Said(message, "agent")
    for part in message["parts"]:
        kind = part["part_kind"].text() or ""
        if kind == "tool-call" and (tool := part["tool_name"].text()):
            arguments = parse_embedded(part["args"].value)
            said.calls.append(Call(part, part["tool_call_id"].name(), tool, arguments, is_new=True))
        elif kind in ("text", "thinking"):
            (said.parts if kind == "text" else said.reasoning).extend(filter(None, [part["content"].text()]))
        elif kind == "file":
            said.parts.append(part.value)
        else:
            (said.hosted if kind.startswith("builtin-tool") else said.unread).append(part)
    return said


def _is_ui_part(part: Node) -> bool:
    return part["type"].value == "step-start" or part.has("toolInvocation") or part.has("toolCallId", "state")


def _ui_steps(message: Node, parts: list[Node]) -> list[Said]:
    """A UI message holds every step of a reply, and each call holds its own result."""
    steps: list[Said] = []
    reply, answers = Said(message, "agent"), Said(message, "tool")
    for part in parts:
        loose = part.lenient()
        use = loose["toolInvocation"] or loose
        is_call = use.has("toolCallId")
        if reply.calls and not is_call:
            steps += [reply, answers]
            reply, answers = Said(message, "agent"), Said(message, "tool")
        if is_call and use["providerExecuted"].value:
            reply.hosted.append(part)
        elif is_call:
            _read_ui_call(part, use, reply, answers)
        elif loose["type"].value != "step-start":
            said = read_message(part.holding({"role": "assistant", "parts": [part.value]}))
            reply.parts += said.parts
            reply.reasoning += said.reasoning
            reply.unread += said.unread
    return [*steps, reply, answers]


def _read_ui_call(part: Node, use: Node, reply: Said, answers: Said) -> None:
    tool = use["toolName"].text() or (use["type"].text() or "").removeprefix("tool-")
    call_id, state = use["toolCallId"].name(), use["state"].value
    is_refused = state == "output-denied" or use["approval"]["approved"].value is False
    arguments = use.first("input", "args", "rawInput").value
    reply.calls.append(Call(part, call_id, tool, arguments, accepted=False if is_refused else None, is_new=True))
    if state in ("output-available", "result", "output-error"):
        error = (use["errorText"].value or True) if state == "output-error" else None
        answers.results.append(Result(part, call_id, tool, use.first("output", "result").value, error))
