"""Messages as agent toolkits store them, where one may hold several turns: pydantic-ai, the Vercel AI SDK, AG-UI."""

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import stated
from viewer.formats.node import Node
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
    if loose.get("kind") == "request":
        return [said for part in message["parts"] for said in _pydantic_request(part)]
    if loose.get("kind") == "response":
        return [_pydantic_response(message)]
    if loose.get("role") == "assistant" and any(map(_is_ui_part, loose["parts"])):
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
    kind, content, tool = part.text_at("part_kind"), part.get("content"), part.text_at("tool_name")
    if tool and kind in ("tool-return", "retry-prompt"):
        has_failed = kind == "retry-prompt" or part.get("outcome") in ("failed", "denied")
        result = Result(part, part.name_at("tool_call_id"), tool, content, has_failed or None)
        return [Said(part, "tool", results=[result])]
    if kind in _PYDANTIC_PROMPTS:
        return [Said(part, _PYDANTIC_PROMPTS[kind], content if isinstance(content, list) else [content])]
    return [Said(part, None, unread=[part])]


def _pydantic_response(message: Node) -> Said:
    said = Said(message, "agent")
    for part in message["parts"]:
        kind = part.text_at("part_kind") or ""
        if kind == "tool-call" and (tool := part.text_at("tool_name")):
            arguments = parse_embedded(part.get("args"))
            said.calls.append(Call(part, part.name_at("tool_call_id"), tool, arguments, is_new=True))
        elif kind in ("text", "thinking"):
            (said.parts if kind == "text" else said.reasoning).extend(filter(None, [part.text_at("content")]))
        elif kind == "file":
            said.parts.append(part.value)
        else:
            (said.hosted if kind.startswith("builtin-tool") else said.unread).append(part)
    return said


def _is_ui_part(part: Node) -> bool:
    return part.get("type") == "step-start" or part.has("toolInvocation") or part.has("toolCallId", "state")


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
        if is_call and use.get("providerExecuted"):
            reply.hosted.append(part)
        elif is_call:
            _read_ui_call(part, use, reply, answers)
        elif loose.get("type") != "step-start":
            said = read_message(part.holding({"role": "assistant", "parts": [part.value]}))
            reply.parts += said.parts
            reply.reasoning += said.reasoning
            reply.unread += said.unread
    return [*steps, reply, answers]


def _read_ui_call(part: Node, use: Node, reply: Said, answers: Said) -> None:
    tool = use.text_at("toolName") or (use.text_at("type") or "").removeprefix("tool-")
    call_id, state = use.name_at("toolCallId"), use.get("state")
    is_refused = state == "output-denied" or use["approval"].get("approved") is False
    arguments = use.get_first("input", "args", "rawInput")
    reply.calls.append(Call(part, call_id, tool, arguments, accepted=False if is_refused else None, is_new=True))
    if state in ("output-available", "result", "output-error"):
        error = (use.get("errorText") or True) if state == "output-error" else None
        answers.results.append(Result(part, call_id, tool, use.get_first("output", "result"), error))
