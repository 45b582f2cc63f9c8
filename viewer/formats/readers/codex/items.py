"""Codex's own reports of a command, a patch or an MCP call, which it spells in three ways."""

from typing import Any, NamedTuple

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.readers.codex.outputs import Output
from viewer.formats.wire.chat import result_content

_COMMANDS = ("command_execution", "CommandExecution", "exec_command_end")
_PATCHES = ("file_change", "FileChange", "patch_apply_end")
_MCP_CALLS = ("mcp_tool_call", "McpToolCall", "mcp_tool_call_end")
_OTHER_CALLS = ("collab_tool_call", "CollabAgentToolCall", "DynamicToolCall", "dynamic_tool_call_response")


class Report(NamedTuple):
    name: str
    arguments: Any
    output: Output


def tool_name(namespace: str | None, name: str) -> str:
    """One name on two MCP servers is two tools. It is spelt as Codex did before it had namespaces."""
    if not namespace or not namespace.startswith("mcp"):
        return name
    return f"{namespace.rstrip('_')}__{name.lstrip('_')}"


def read_report(item: Node, kind: str | None) -> Report | None:
    item = item.lenient()
    if kind in _COMMANDS:
        name, arguments = "command_execution", {"command": item.get("command")}
        output = Output(item.get_first("aggregated_output", "stdout"), _whole(item["exit_code"].number()))
    elif kind in _PATCHES:
        name, arguments, output = "file_change", {"changes": _changes(item["changes"])}, Output(item.get("stdout"))
    elif kind in _MCP_CALLS:
        call, result = item["invocation"] or item, item["result"]["Ok"] or item["result"]
        name, arguments = tool_name(f"mcp__{call['server'].name()}", str(call.name_at("tool"))), call.get("arguments")
        error = item["error"].get("message") or item.get("error") or result.get("Err")
        content = result_content(result.get("content") or result.get_first("structured_content", "structuredContent"))
        output = Output(error or content, has_failed=bool(error or result.get_first("isError", "is_error")))
    elif kind in _OTHER_CALLS:
        name = tool_name(item.text_at("namespace"), item.text_at("tool") or kind)
        arguments = item.get("arguments") or {key: item.get(key) for key in ("prompt",) if item.has(key)}
        output = Output(result_content(item.get_first("content_items", "agents_states")))
    else:
        return None
    status = str(item.get("status")).lower()
    output.is_refused = status == "declined"
    output.has_failed |= bool(output.exit_code) or status in ("failed", "declined") or item.get("success") is False
    return Report(name, arguments, output)


def _whole(number: float | None) -> int | None:
    return int(number) if number is not None and number % 1 == 0 else None


def _changes(changes: Node) -> Any:
    """As a list, whether it is one or an object by path."""
    if not isinstance(changes.value, dict):
        return changes.value
    return [
        {"path": path, "kind": changes[path].get("type"), **changes[path].without("type")} for path in changes.value
    ]


def add_output(draft: Draft, at: Node, call_id: str | None, output: Output, **place: Any) -> dict[str, Any]:
    if output.is_refused and (call := draft.open_call(call_id, place.get("parent"))):
        call["accepted"] = False
    ending = {"error": output.has_failed or None, "exit_code": output.exit_code, "duration": output.seconds}
    draft.add_given_result(at, output.content, None, {"id": call_id, **ending, **place})
    return draft.events[-1]


def add_missing_subagent(draft: Draft, at: Node, parent: str | None) -> None:
    note = "The transcript of the sub-agent is not among the opened files."
    draft.add("gap", at, what="subagent", why="not retained", note=note, parent=parent)
