"""The events of a transcript, as they are checked when opened. Bulk indexing reads the raw objects instead."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from viewer.model.strict import Strict, has_unspellable_key, type_faults, with_keys_escaped

AGENT_ROLES = ("agent", "assistant")
CallId = str | int


class Event(Strict):
    seq: int | None = None
    type: str
    time: str | float | None = None
    parent: CallId | None = None
    truncated: bool | None = None
    # Where a reader found the event in another tool's log: {"line": N} and/or {"pointer": JSON pointer}.
    origin: Any = None

    def states(self, name: str) -> bool:
        """Whether the field was written at all; a recorded null is still a value."""
        return name in self.model_fields_set


class Message(Event):
    role: str | None = None
    text: Any = None


class ModelCall(Event):
    model: str | None = None
    input: Any = None
    output: Any = None
    # Set instead of `input` by recorders that kept only the unfilled prompt.
    template: Any = None
    served: str | None = None
    fingerprint: str | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class Action(Event):
    id: CallId | None = None
    name: str
    arguments: Any = None
    batch: CallId | None = None
    accepted: bool | None = None


class Observation(Event):
    id: CallId | None = None
    output: Any = None
    error: Any = None


class Random(Event):
    generator: str | None = None
    method: str | None = None
    arguments: Any = None
    keywords: dict[str, Any] | None = None
    value: Any = None
    # The thread or asynchronous task that drew.
    task: CallId | None = None


class Clock(Event):
    value: Any = None


class Retrieval(Event):
    index: str | None = None
    index_version: str | None = None
    query: Any = None
    documents: Any = None


class ExternalRead(Event):
    service: str | None = None
    status: int | str | None = None
    api_version: str | int | None = None
    cache: Any = None
    body: Any = None
    content_sha256: str | None = None
    error: Any = None


class EntropyBypass(Event):
    source: str | None = None
    site: str | None = None
    critical: bool | None = None
    value: Any = None


class PolicyDecision(Event):
    operation: str | None = None
    allowed: bool | None = None


class Transition(Event):
    path: str | None = None
    before: Any = None
    after: Any = None


class Check(Event):
    name: str | None = None
    passed: bool | None = None


class Artifact(Event):
    name: str | None = None
    content: Any = None


class GapEvent(Event):
    what: str | None = None
    why: str | None = None
    note: str | None = None


EVENT_MODELS: dict[str, type[Event]] = {
    "message": Message,
    "model_call": ModelCall,
    "action": Action,
    "observation": Observation,
    "random": Random,
    "clock": Clock,
    "retrieval": Retrieval,
    "external_read": ExternalRead,
    "entropy_bypass": EntropyBypass,
    "policy_decision": PolicyDecision,
    "transition": Transition,
    "check": Check,
    "artifact": Artifact,
    "gap": GapEvent,
}


def validate_event(data: dict[str, Any]) -> tuple[Event, list[str]]:
    """The typed view, and a sentence for each field left out of it because its type is wrong."""
    model = EVENT_MODELS.get(data["type"], Event)
    try:
        return model.model_validate(data), []
    except ValidationError as error:
        if has_unspellable_key(error) and (escaped := with_keys_escaped(data)) != data:
            return validate_event(escaped)
        faults = type_faults(error, data)
    wrong = {path[0] for path in faults if path}
    sound = {name: value for name, value in data.items() if name not in wrong and name in model.model_fields}
    return model.model_construct(**sound), list(faults.values())


def referenced_artifact(value: Any) -> str | None:
    """The digest, if the value is a reference `{"$artifact": sha256}`."""
    digest = value.get("$artifact") if isinstance(value, dict) else None
    return digest if isinstance(digest, str) else None


def artifact_references(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if digest := referenced_artifact(item):
            yield digest
        elif isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
