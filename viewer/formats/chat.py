"""Chat messages in the OpenAI layout, which several formats embed."""

from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft
from viewer.formats.source import Node


def add_message(draft: Draft, message: Node) -> None:
    role = message["role"].text()
    if role == "tool":
        draft.add_result(message, message["content"].value, id=message["tool_call_id"].name())
        return
    add_text(draft, message, role, message["content"].value)
    calls = list(message["tool_calls"])
    batch = batch_for(draft, calls)
    for call in calls:
        function = call["function"]
        add_call(draft, call, function["name"], function["arguments"], id=call["id"].name(), batch=batch)


def add_text(draft: Draft, at: Node, role: str | None, text: Any, **fields: Any) -> None:
    if text not in (None, ""):
        draft.add("message", at, role="agent" if role == "assistant" else role, text=text, **fields)


def batch_for(draft: Draft, calls: list[Node]) -> str | None:
    """A batch id for calls that were issued together."""
    return f"b{len(draft.events)}" if len(calls) > 1 else None


def add_call(draft: Draft, at: Node, name: Node, arguments: Node, **fields: Any) -> None:
    if not name:
        name.fault("is missing")
    elif (tool := name.text()) is not None:
        draft.add("action", at, name=tool, arguments=parse_embedded(arguments.value), **fields)
