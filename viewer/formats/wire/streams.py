"""Puts a streamed response back together: server-sent events, lines of JSON, or Amazon's binary events."""

from typing import Any

from viewer.files.jsontext import NotJson, parse, parse_embedded
from viewer.formats.node import Node
from viewer.formats.wire.binary_stream import binary_chunks, is_binary_stream
from viewer.model.manifest import Json

_ANTHROPIC_DELTAS = ("text", "thinking", "signature", "partial_json")


def is_stream(body: Any) -> bool:
    if isinstance(body, list):
        # Gemini's, when it is not asked for events.
        return bool(body) and isinstance(body[0], dict) and "candidates" in body[0]
    if isinstance(body, str):
        return body.lstrip().startswith(("event:", "data:", "id:", "retry:", ":")) or _is_ollama(body)
    return is_binary_stream(body)


def _is_ollama(body: str) -> bool:
    return body.startswith('{"model"') and body.partition("\n")[0].replace(" ", "").endswith('"done":false}')


def joined(body: Node) -> tuple[Json, bool]:
    """The response as it would have been without streaming, and whether all of the stream is there."""
    values, is_whole = _chunks(body.value)
    chunks = list(map(body.holding, values))
    if any(chunk.get("type") == "message_start" for chunk in chunks):
        join = _anthropic
    else:
        marks = {"choices": _chat, "candidates": _gemini, "messageStart": _converse, "done": _ollama}
        join = next((join for mark, join in marks.items() if any(chunk.has(mark) for chunk in chunks)), _responses)
    response, has_ended = join(chunks)
    return response, is_whole and has_ended


def _chunks(body: str | bytes | list[Any]) -> tuple[list[Any], bool]:
    if not isinstance(body, str):
        return (body, True) if isinstance(body, list) else binary_chunks(body)
    chunks, is_whole, prefix = [], True, "" if _is_ollama(body) else "data:"
    for line in body.split("\n"):
        data = line.removeprefix(prefix).strip()
        if line and line.startswith(prefix) and data != "[DONE]":
            try:
                chunks.append(parse(data.encode("utf-8", "backslashreplace")))
            except NotJson:
                is_whole = False
    return chunks, is_whole


def _append(target: Json, key: str, piece: str | None) -> None:
    if piece:
        target[key] = f"{target.get(key) or ''}{piece}"


def _anthropic(chunks: list[Node]) -> tuple[Json, bool]:
    message: Json = {}
    usage: Json = {}
    blocks: dict[str | None, Json] = {}
    for chunk in chunks:
        kind, index = chunk.get("type"), chunk.name_at("index")
        usage |= chunk["message"]["usage"].without() | chunk["usage"].without()
        if kind in ("message_start", "message_delta"):
            message |= chunk.first("message", "delta").without()
        elif kind == "content_block_start":
            blocks[index] = chunk["content_block"].without()
        elif kind == "content_block_delta":
            for key in _ANTHROPIC_DELTAS:
                _append(blocks.setdefault(index, {}), key, chunk["delta"].text_at(key))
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
        for choice in (choice for choice in chunk["choices"] if not choice.get("index")):
            ending = choice.get("finish_reason") or ending
            for key in ("content", "reasoning_content", "refusal"):
                _append(message, key, choice["delta"].text_at(key))
            for piece in choice["delta"]["tool_calls"]:
                call = calls.setdefault(piece.first("index", "id").name(), {"function": {}})
                call["id"] = call.get("id") or piece.get("id")
                for key in ("name", "arguments"):
                    _append(call["function"], key, piece["function"].text_at(key))
    message |= {"tool_calls": list(calls.values())} if calls else {}
    return response | {"choices": [{"message": message, "finish_reason": ending}]}, ending is not None


def _gemini(chunks: list[Node]) -> tuple[Json, bool]:
    response: Json = {}
    parts: list[Json] = []
    ending = None
    for chunk in chunks:
        response |= chunk.without("candidates")
        for candidate in (candidate for candidate in chunk["candidates"] if not candidate.get("index")):
            ending = candidate.get("finishReason") or ending
            for part in candidate["content"]["parts"]:
                last = parts[-1] if parts else {}
                if part.has("text") and "text" in last and last.get("thought") == part.get("thought"):
                    _append(last, "text", part.text_at("text"))
                else:
                    parts.append(part.without())
    candidate_fields = {"content": {"role": "model", "parts": parts}, "finishReason": ending}
    return response | {"candidates": [candidate_fields]}, ending is not None


def _converse(chunks: list[Node]) -> tuple[Json, bool]:
    response: Json = {}
    blocks: dict[str | None, Json] = {}
    for chunk in chunks:
        response |= chunk.first("messageStop", "metadata").without("p")
        if event := chunk.first("contentBlockStart", "contentBlockDelta"):
            block, delta = blocks.setdefault(event.name_at("contentBlockIndex"), {}), event["delta"]
            _append(block, "text", delta.text_at("text"))
            if call := event.first("start", "delta")["toolUse"]:
                block.setdefault("toolUse", {}).update(call.without("input"))
                _append(block["toolUse"], "input", call.text_at("input"))
            if thought := delta["reasoningContent"].text_at("text"):
                _append(block.setdefault("reasoningContent", {"reasoningText": {}})["reasoningText"], "text", thought)
    for block in blocks.values():
        if "toolUse" in block:
            block["toolUse"]["input"] = parse_embedded(block["toolUse"].get("input", {}))
    message = {"role": "assistant", "content": list(filter(None, blocks.values()))}
    return response | {"output": {"message": message}}, "stopReason" in response


def _ollama(chunks: list[Node]) -> tuple[Json, bool]:
    message: Json = {"role": "assistant", "content": ""}
    for chunk in chunks:
        _append(message, "content", chunk["message"].text_at("content") or chunk.text_at("response"))
        for call in chunk["message"]["tool_calls"]:
            message.setdefault("tool_calls", []).append(call.value)
    return chunks[-1].without("response") | {"message": message}, chunks[-1].get("done") is True


def _responses(chunks: list[Node]) -> tuple[Json, bool]:
    response = next((chunk["response"].without() for chunk in reversed(chunks) if chunk.has("response")), {})
    items = [chunk.get("item") for chunk in chunks if chunk.get("type") == "response.output_item.done"]
    has_ended = any(chunk.get("type") in ("response.completed", "response.incomplete") for chunk in chunks)
    return response | {"output": response.get("output") or items}, has_ended
