"""A quick path beside `read_message`, for the one plain block that nearly every line holds.

Without it, opening sessions takes over half as much CPU time again.
"""

from viewer.formats.node import Node
from viewer.model.manifest import Json

_MESSAGE_KEYS = frozenset(
    {
        *("role", "content", "id", "type", "model", "usage", "stop_reason", "stop_sequence", "stop_details"),
        *("container", "context_management", "diagnostics"),
    }
)
_CALL_KEYS = frozenset({"type", "id", "name", "input", "caller"})
_RESULT_KEYS = frozenset({"type", "tool_use_id", "content", "is_error"})
# Stands for the model in a reply that Claude Code made up itself.
LOCAL_MODEL = "<synthetic>"


def plain_block(line: Json, role: str) -> Json | None:
    """A tool's result, or the model's text, thinking or call. None for a line with anything else or unusual in it."""
    message = line.get("message")
    if not (type(line) is type(message) is dict and _MESSAGE_KEYS.issuperset(message) and message.get("role") == role):
        return None
    blocks = message.get("content")
    if type(blocks) is not list or len(blocks) != 1 or type(block := blocks[0]) is not dict:
        return None
    kind = block.get("type")
    if role == "user":
        is_plain, needed = kind == "tool_result" and _RESULT_KEYS.issuperset(block), block.get("tool_use_id")
    elif message.get("model") == LOCAL_MODEL or line.get("isApiErrorMessage"):
        return None
    elif kind == "tool_use":
        is_plain = _CALL_KEYS.issuperset(block) and type(block.get("name")) is str and type(block.get("input")) is dict
        needed = block.get("id")
    elif kind == "text":
        is_plain, needed = len(block) == 2, block.get("text")
    else:
        is_plain, needed = kind == "thinking" and len(block) == 3 and "signature" in block, block.get("thinking")
    return block if is_plain and needed and type(needed) is str else None


def block_node(line: Node, block: Json) -> Node:
    return Node(line.source, block, line.line, f"{line.pointer}/message/content/0", line.losses_passed)
