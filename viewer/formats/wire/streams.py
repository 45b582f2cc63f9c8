"""Puts a streamed response, recorded as server-sent events, back together."""

from typing import Any

from viewer.files.jsontext import NotJson, parse, parse_embedded
from viewer.formats.source import Node
from viewer.model.manifest import Json

_ANTHROPIC_DELTAS = ("text", "thinking", "signature", "partial_json")


def is_stream(body: Any) -> bool:
    return isinstance(body, str) and body.lstrip().startswith(("event:", "data:", ":"))


def joined(body: Node) -> tuple[Json, bool]:
    """The response as it would have been without streaming, and whether all of the stream is there."""
    chunks, is_whole = [], True
    for line in body.value.split("\n"):
        data = line.removeprefix("data:").strip()
        if line.startswith("data:") and data != "[DONE]":
            try:
                chunks.append(body.holding(parse(data.encode("utf-8", "backslashreplace"))))
            except NotJson:
                is_whole = False
    if any(chunk["type"].value == "message_start" for chunk in chunks):
        response, has_ended = _anthropic(chunks)
    elif any(chunk.has("choices") for chunk in chunks):
        response, has_ended = _chat(chunks)
    else:
        response, has_ended = _responses(chunks)
    return response, is_whole and has_ended


def _append(target: Json, key: str, piece: str | None) -> None:
    if piece:
        target[key] = f"{target.get(key) or ''}{piece}"


def _anthropic(chunks: list[Node]) -> tuple[Json, bool]:
    message: Json = {}
    usage: Json = {}
    blocks: dict[str | None, Json] = {}
    for chunk in chunks:
        kind, index = chunk["type"].value, chunk["index"].name()
        usage |= chunk["message"]["usage"].without() | chunk["usage"].without()
        if kind in ("message_start", "message_delta"):
            message |= chunk.first("message", "delta").without()
        elif kind == "content_block_start":
            blocks[index] = chunk["content_block"].without()
        elif kind == "content_block_delta":
            for key in _ANTHROPIC_DELTAS:
                _append(blocks.setdefault(index, {}), key, chunk["delta"][key].text())
    for block in blocks.values():
        if "partial_json" in block:
            block["input"] = parse_embedded(block.pop("partial_json"))
    return message | {"content": list(blocks.values()), "usage": usage}, message.get("stop_reason") is not None


def _chat(chunks: list[Node]) -> tuple[Json, bool]:
    response: Json = {}
    message: Json = {"role": "assistant", "content": None}
    calls: dict[str | None, Json] = {}
    ending = None
    for chunk in chunks:
        response |= chunk.without("choices")
        for choice in (choice for choice in chunk["choices"] if not choice["index"].value):
            ending = choice["finish_reason"].value or ending
            for key in ("content", "reasoning_content", "refusal"):
                _append(message, key, choice["delta"][key].text())
            for piece in choice["delta"]["tool_calls"]:
                call = calls.setdefault(piece.first("index", "id").name(), {"function": {}})
                call["id"] = call.get("id") or piece["id"].value
                for key in ("name", "arguments"):
                    _append(call["function"], key, piece["function"][key].text())
    message |= {"tool_calls": list(calls.values())} if calls else {}
    return response | {"choices": [{"message": message, "finish_reason": ending}]}, ending is not None


def _responses(chunks: list[Node]) -> tuple[Json, bool]:
    response = next((chunk["response"].without() for chunk in reversed(chunks) if chunk.has("response")), {})
    items = [chunk["item"].value for chunk in chunks if chunk["type"].value == "response.output_item.done"]
    has_ended = any(chunk["type"].value in ("response.completed", "response.incomplete") for chunk in chunks)
    return response | {"output": response.get("output") or items}, has_ended
