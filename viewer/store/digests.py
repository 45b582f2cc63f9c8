"""What counts when two steps are compared, reduced to digests.

Digests are 128 bits of a cryptographic hash, so that evidence cannot be crafted to make different steps look the same.
Text is hashed with SHA-256, as an artifact holding it would be, and all else with BLAKE2, so that neither can pose as
the other. They are never stored.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b, sha256
from typing import Any

from viewer.files.jsonforms import comparable, comparable_each
from viewer.files.jsontext import parse_embedded
from viewer.model.event import AGENT_ROLES, referenced_artifact
from viewer.model.manifest import Json
from viewer.model.transcript import DIGEST_BYTES
from viewer.store.pairing import column

# These differ between two recordings of the same behaviour.
BOOKKEEPING = frozenset(
    {
        "seq",
        "type",
        "time",
        "id",
        "parent",
        "batch",
        "origin",
        "duration",
        "usage",
        "cost",
        "salt",
        "within",
        "replayed",
        "replay",
    }
)
_PLAIN_RESULT = BOOKKEEPING | {"output"}
_PLAIN_MESSAGE = BOOKKEEPING | {"role", "text"}
_SHA256 = re.compile("[0-9a-f]{64}")
_COMMAND_KEYS = ("command", "cmd")


def digest(data: bytes) -> bytes:
    return blake2b(data).digest()[:DIGEST_BYTES]


def normal_arguments(arguments: Any) -> Any:
    """JSON text parsed, command lines trimmed, and no arguments the same as empty ones."""
    if type(arguments) is not dict:
        arguments = parse_embedded(arguments)
        if isinstance(arguments, str):
            return arguments.strip() or {}
        if not isinstance(arguments, dict):
            return {} if arguments is None else arguments
    for key in _COMMAND_KEYS:
        if key in arguments and isinstance(arguments[key], str):
            arguments = arguments | {key: arguments[key].strip()}
    return arguments


def payload(event: Json) -> Json:
    """The fields that say what happened. A null, or a flag that is off, says the same as leaving it out."""
    return {
        key: value
        for key, value in event.items()
        if key not in BOOKKEEPING and value is not None and not (value is False and key in ("error", "truncated"))
    }


class Digester:
    """Masks subclass this to hide noise."""

    # With nothing to hide, the commonest shapes of event take a short cut.
    is_literal = True

    def arguments(self, arguments: Any) -> Any:
        return arguments

    def content(self, value: Any) -> Any:
        return value

    def action(self, event: Json) -> bytes:
        return digest(_tool(event["name"]) + comparable(self.arguments(normal_arguments(event.get("arguments")))))

    def actions(self, events: list[Json]) -> list[bytes]:
        if not self.is_literal:
            return list(map(self.action, events))
        arguments = comparable_each([normal_arguments(event.get("arguments")) for event in events])
        return [digest(_tool(event["name"]) + text) for event, text in zip(events, arguments, strict=True)]

    def outputs(self, plain_results: list[Json]) -> list[bytes]:
        if self.is_literal:
            return _each_by_content(column(plain_results, "output"))
        return list(map(self.result, plain_results))

    def messages(self, events: list[Json]) -> list[bytes]:
        roles = column(events, "role")
        if self.is_literal and _PLAIN_MESSAGE.issuperset(set().union(*events)) and _are_text(roles):
            texts = zip(events, _each_by_content(column(events, "text")), strict=True)
            return [text + _speaker(event["type"], event["role"]) for event, text in texts]
        return list(map(self.message, events))

    def result(self, event: Json) -> bytes:
        if _PLAIN_RESULT.issuperset(event) and self.is_literal:
            return by_content(event.get("output"))
        fields = self.content(payload(event))
        output = by_content(fields.pop("output", None))
        return digest(b"result" + output + comparable(fields)) if fields else output

    def reply(self, event: Json) -> bytes:
        text = self.content(event.get("text"))
        return by_content(text.strip() if isinstance(text, str) else text)

    def message(self, event: Json) -> bytes:
        """Longer than a digest: a step's messages are hashed together."""
        if _PLAIN_MESSAGE.issuperset(event) and self.is_literal and type(role := event.get("role")) is str:
            return by_content(event.get("text")) + _speaker(event["type"], role)
        fields = self.content(payload(event))
        if fields.get("role") in AGENT_ROLES:
            fields["role"] = AGENT_ROLES[0]
        return by_content(fields.pop("text", None)) + comparable([event["type"], fields])


@lru_cache(maxsize=256)
def _tool(name: str) -> bytes:
    return comparable(name)


@lru_cache(maxsize=64)
def _speaker(kind: str, role: str) -> bytes:
    return comparable([kind, {"role": AGENT_ROLES[0] if role in AGENT_ROLES else role}])


def _are_text(values: Iterable[Any]) -> bool:
    return {str}.issuperset(map(type, values))


def are_plain_results(events: list[Json]) -> bool:
    """Whether they say nothing but their output, and that is text."""
    return _PLAIN_RESULT.issuperset(set().union(*events)) and _are_text(column(events, "output"))


def _each_by_content(values: list[Any]) -> list[bytes]:
    try:
        return [sha256(text).digest()[:DIGEST_BYTES] for text in map(str.encode, values)]
    except (TypeError, UnicodeEncodeError):
        return list(map(by_content, values))


def by_content(value: Any) -> bytes:
    """A payload equals a reference to the same bytes."""
    if isinstance(value, str):
        return sha256(value.encode("utf-8", "surrogatepass")).digest()[:DIGEST_BYTES]
    if (reference := referenced_artifact(value)) and _SHA256.fullmatch(reference):
        return bytes.fromhex(reference)[:DIGEST_BYTES]
    return digest(b"json" + comparable(value))
