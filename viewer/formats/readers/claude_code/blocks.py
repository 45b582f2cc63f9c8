"""A quick path beside `read_message`, for the plain blocks that nearly every line holds.

Without it, opening sessions takes half as much CPU time again.
"""

from typing import Any

from viewer.formats.source import Node
from viewer.formats.wire.chat import Call, Result, Said, result_content

_ROLES = {"assistant": "agent", "user": "user"}
_MESSAGE_KEYS = frozenset(
    {
        *("role", "content", "id", "type", "model", "usage", "stop_reason", "stop_sequence", "stop_details"),
        *("container", "context_management", "diagnostics"),
    }
)
_CALL_KEYS = frozenset({"type", "id", "name", "input", "caller"})
_RESULT_KEYS = frozenset({"type", "tool_use_id", "content", "is_error"})


def read_plain_message(message: Node) -> Said | None:
    """The same as `read_message`, or None for a message with anything unusual in it."""
    fields = message.value
    if type(fields) is not dict or not _MESSAGE_KEYS.issuperset(fields):
        return None
    role, blocks = fields.get("role"), fields.get("content")
    if type(role) is not str or role not in _ROLES or type(blocks) is not list:
        return None
    said = Said(message, _ROLES[role], [], [], [], [])
    for number, block in enumerate(blocks):
        if type(block) is not dict or not _read_block(said, number, block):
            return None
    return said


def _node(message: Node, number: int, block: dict[str, Any]) -> Node:
    return Node(message.source, block, message.line, f"{message.pointer}/content/{number}", message.losses_passed)


def _read_block(said: Said, number: int, block: dict[str, Any]) -> bool:
    kind = block.get("type")
    if kind == "text" and len(block) == 2 and type(text := block.get("text")) is str:
        said.parts += [text] if text else []
    elif kind == "thinking" and len(block) == 3 and "signature" in block and type(text := block.get("thinking")) is str:
        said.reasoning += [text] if text else []
    elif kind == "tool_use" and _CALL_KEYS.issuperset(block):
        call_id, name, arguments = block.get("id"), block.get("name"), block.get("input")
        if not (call_id and type(call_id) is type(name) is str and type(arguments) is dict):
            return False
        said.calls.append(Call(_node(said.at, number, block), call_id, name, arguments))
    elif kind == "tool_result" and _RESULT_KEYS.issuperset(block):
        call_id, output = block.get("tool_use_id"), block.get("content")
        if not (call_id and type(call_id) is str):
            return False
        output = output if type(output) is str else result_content(output)
        said.results.append(Result(_node(said.at, number, block), call_id, None, output, block.get("is_error") or None))
    else:
        return False
    return True
