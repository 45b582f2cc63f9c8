"""A model call's input and output, in any provider's shape, without ids and with the model's own words set apart.

What is not recognised as an id, a tool call or the model's words stays as it is, and so is compared.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

from viewer.compare import noise
from viewer.files.jsonforms import comparable
from viewer.files.jsontext import parse_embedded
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.formats.wire.chat import HOSTED_KEYS
from viewer.formats.wire.streams import joined
from viewer.graph.masks import MaskingDigester
from viewer.model.manifest import Json
from viewer.store.digests import normal_arguments

_MODEL_ROLES = (*noise.SPEAKERS, "model", "ai", "aimessage", "aimessagechunk")
_RESULT_ROLES = ("tool", "function", "toolmessage")
_CALL_TYPES = ("_call", "tool_use", "tool-call")
_CALL_WRAPPERS = ("function", "function_call", "functionCall", "toolUse")
_RESULT_TYPES = ("tool_result", "tool-result", "_call_output", "tool_call_response")
_RESULT_WRAPPERS = ("functionResponse", "function_response", "toolResult")
_HOSTED_TYPES = ("_tool_result", "mcp_approval_request", "mcp_list_tools")
_CONVERSATIONS = ("messages", "input", "contents", "then")
_ENDING_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "incomplete_details")
# A reply that ends so was cut or blocked by the provider. The other endings only repeat whether it holds a call.
_FORCED_ENDING = re.compile(
    r"length|max_\w*tokens|context_window|content_filter|refusal|safety|recitation|guardrail|blocklist|prohibited|spii"
)
_LABELS = ("role", "type", "status", "name")


class Exchanges:
    """Serves both runs of a pair, so that words which either model said count as words in both."""

    def __init__(self, digester: MaskingDigester) -> None:
        self._digester = digester
        self._heard: set[int] = set()

    def hear(self, words: Any) -> None:
        """An assistant's turn in a later input is the model's only if it was heard: it could be a worked example."""
        self._heard.update(map(hash, _lines(words)))

    def reply(self, output: Any) -> tuple[list[Json], Any]:
        """The calls that it asks for, and the rest of it."""
        calls: list[tuple[Any, Json]] = []
        words = self._words(_unstreamed(output), calls)
        return sorted((call for _, call in calls), key=comparable), self._digester.content(words)

    def request(self, value: Any, with_calls: bool) -> Any:
        """Without calls, only what was said to the model is left of its conversation."""
        if isinstance(value, list):
            return self._conversation(value, with_calls)
        if not isinstance(value, dict):
            return self._digester.content(value)
        # To a function of the user's own, `user` may well be the prompt.
        is_api = "model" in value and any(key in value for key in _CONVERSATIONS)
        return {
            key: self._conversation(item, with_calls) if _is_conversation(key, item) else self._digester.content(item)
            for key, item in value.items()
            if not (is_api and key in noise.REQUEST_IDS)
        }

    def _conversation(self, messages: list[Any], with_calls: bool) -> list[Any]:
        calls: dict[str, Json] = {}
        turns = [turn for message in messages for turn in self._turns(message, calls)]
        ordered: list[Any] = []
        for is_traffic, stretch in groupby(turns, key=lambda turn: turn[0] is not None):
            # Calls issued together have no order, and the steps say which were.
            kept = sorted(stretch, key=lambda turn: turn[0] or b"") if with_calls or not is_traffic else []
            ordered += [turn for _, turn in kept]
        return ordered

    def _turns(self, message: Any, known: dict[str, Json]) -> Iterator[tuple[bytes | None, Any]]:
        """Each with what to sort it by, if it is a call or a result."""
        if not isinstance(message, dict):
            yield None, self._conversation(message, True) if type(message) is list else self._digester.content(message)
            return
        role, message = _unwrapped(message)
        if role in _RESULT_ROLES or _is_result(message):
            yield self._result(message, known)
        elif role in _MODEL_ROLES or role.endswith(_CALL_TYPES):
            calls: list[tuple[Any, Json]] = []
            words = self._words(message, calls)
            if not self._heard.issuperset(map(hash, _lines(self._digester.content(words)))):
                yield None, {"assistant": self._digester.content(words)}
            for call_id, call in calls:
                known[str(call_id)] = call
                yield comparable(call), {"call": call}
        else:
            fields = {key: item for key, item in message.items() if key not in noise.MESSAGE_IDS}
            for key in ("content", "parts"):
                if isinstance(blocks := fields.get(key), list) and any(map(_is_result, blocks)):
                    yield from (self._result(block, known) for block in blocks if _is_result(block))
                    fields[key] = [block for block in blocks if not _is_result(block)]
                    if not fields[key] and fields.keys() <= {"role", key}:
                        return
            named = {str(fields.pop("role")): fields} if "role" in fields else fields
            yield None, self._digester.content(named)

    def _result(self, block: Json, known: dict[str, Json]) -> tuple[bytes, Json]:
        block = next((block[key] for key in _RESULT_WRAPPERS if isinstance(block.get(key), dict)), block)
        call = known.get(str(_call_id(block)))
        fields = {key: self._output(item) for key, item in block.items() if key not in noise.MESSAGE_IDS}
        return comparable(call) + b" ", {"result": fields}

    def _output(self, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(block, dict) and "text" in block for block in value):
            return [block | {"text": self._output(block["text"])} for block in value]
        return self._digester.content(self._digester.output(value))

    def _words(self, value: Any, calls: list[tuple[Any, Json]], is_call: bool = False) -> Any:
        """Without ids, and with each tool call moved to `calls`."""
        if isinstance(value, list):
            return [words for item in value if (words := self._words(item, calls, is_call)) is not None]
        if not isinstance(value, dict):
            return value
        inner = next((value[key] for key in _CALL_WRAPPERS if isinstance(value.get(key), dict)), None)
        if inner is not None and "name" in inner and "role" not in value:
            calls.append((_call_id(value) or _call_id(inner), self._call(inner)))
        elif is_call or str(value.get("type")).endswith(_CALL_TYPES):
            calls.append((_call_id(value), self._call(value)))
        else:
            kept = ((key, item) for key, item in sorted(value.items()) if key not in noise.REPLY_FIELDS)
            found = ((key, self._words(item, calls, key in ("tool_calls", "function_call"))) for key, item in kept)
            fields = {key: words for key, words in found if words not in (None, "", [], {})}
            if not (str(value.get("type")).endswith(_HOSTED_TYPES) or any(map(value.get, HOSTED_KEYS))):
                return fields
            # What the provider ran for the model, and what came of it, are not the model's words.
            calls.append((None, {"hosted": self._digester.content(fields)}))
        return None

    def _call(self, call: Json) -> Json:
        rest = {key: item for key, item in call.items() if key not in (*noise.MESSAGE_IDS, *_LABELS, "index")}
        given = next((rest[key] for key in ("arguments", "input", "args") if key in rest), rest)
        # A call that the provider ran holds its own result.
        result = {key: self._output(rest[key]) for key in ("output", "error") if given is not rest and rest.get(key)}
        return result | {
            "name": call.get("name", call.get("type")),
            "arguments": self._digester.arguments(normal_arguments(given)),
        }


def forced_endings(words: Any) -> Iterator[str]:
    for key, item in words.items() if isinstance(words, dict) else enumerate(words) if isinstance(words, list) else ():
        if key not in _ENDING_KEYS:
            yield from forced_endings(item)
        elif ending := _FORCED_ENDING.search(str(item).lower()):
            yield ending[0]


def _unstreamed(output: Any) -> Any:
    """A stream that the recorder kept, as one reply. One that does not end as expected stays beside what it gave."""
    if not (isinstance(output, dict) and isinstance(output.get("stream"), str)):
        return output
    # A lenient node reports no faults, so it needs no source.
    reply, is_whole = joined(Node(cast(Source, None), output["stream"], None, lenient=True))
    return output | {"stream": reply if is_whole else [reply, output["stream"]]}


def _is_conversation(key: str, value: Any) -> bool:
    return isinstance(value, list) and (key in _CONVERSATIONS or any(type(m) is dict and "role" in m for m in value))


def _unwrapped(message: Json) -> tuple[str, Json]:
    """Its role or type, and its fields. LangChain names a class, and puts them in `kwargs`."""
    if "lc" in message and isinstance(message.get("kwargs"), dict) and isinstance(message.get("id"), list):
        return "".join(map(str, message["id"][-1:])).lower(), message["kwargs"]
    return str(message.get("role") or message.get("type")).lower(), message


def _is_result(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    return str(block.get("type")).endswith(_RESULT_TYPES) or any(key in block for key in _RESULT_WRAPPERS)


def _call_id(block: Json) -> Any:
    return next(
        (block[key] for key in ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "id") if key in block), None
    )


def _lines(words: Any) -> Iterator[str]:
    """Line by line, because agents join and split a reply's blocks before they send it back."""
    words = parse_embedded(words)
    if isinstance(words, dict):
        words = [item for key, item in words.items() if key not in _LABELS]
    if isinstance(words, list):
        for item in words:
            yield from _lines(item)
    elif words is not None:
        yield from filter(None, map(str.strip, str(words).splitlines()))
