"""Adds a run's model calls, and gathers from them the manifest's models and tools.

Each request repeats the conversation so far, so whole inputs grow with the square of a run's length. Past a budget,
an input names the earlier call whose messages it starts with; `store.events.resolved_input` puts it together again.
"""

from functools import lru_cache
from operator import is_
from typing import Any

from viewer.files.jsonforms import canonical, comparable
from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.model.manifest import Json
from viewer.store.events import continued_input

_WHOLE_INPUT_MESSAGES, _WHOLE_INPUT_BYTES = 1000, 2**16
_INPUTS_REMEMBERED = 8
_NUMBERS = frozenset({int, float})
_USAGE_KEYS = {
    "input_tokens": (
        *("input_tokens", "prompt_tokens", "input", "prompt", "promptTokens", "prompt_token_count"),
        *("inputTokens", "promptTokenCount", "request_tokens"),
    ),
    "output_tokens": (
        *("output_tokens", "completion_tokens", "output", "completion", "completionTokens"),
        *("candidates_token_count", "outputTokens", "candidatesTokenCount", "response_tokens"),
    ),
    "cache_read_tokens": (
        *("cache_read_input_tokens", "input_tokens_cache_read", "cached_input_tokens", "cached_tokens"),
        *("cache_read.input_tokens", "prompt_details.cache_read", "cacheReadInputTokens", "cachedInputTokens"),
        *("cachedContentTokenCount", "cache_read_tokens", "input_cached_tokens"),
    ),
    "cache_write_tokens": (
        *("cache_creation_input_tokens", "input_tokens_cache_write", "cache_write_input_tokens"),
        *("cache_creation.input_tokens", "cache_write.input_tokens", "prompt_details.cache_write"),
        *("cacheWriteInputTokens", "cache_write_tokens"),
    ),
    "reasoning_tokens": (
        *("reasoning_tokens", "reasoning_output_tokens", "reasoning.output_tokens", "completion_details.reasoning"),
        *("reasoningTokens", "thoughtsTokenCount", "output_reasoning_tokens"),
    ),
}


def token_usage(usage: Any) -> Json | None:
    """Any provider's token counts, under one set of names."""
    if not usage or not isinstance(usage, dict):
        return None
    flat: Json = {}
    for key, value in usage.items():
        if type(value) in _NUMBERS:
            flat[key] = value
        elif isinstance(value, dict) and key.endswith("_details"):
            for inner, count in value.items():
                # A count of the usage itself wins over one of the same name in its details.
                if type(count) in _NUMBERS and type(usage.get(inner)) not in _NUMBERS:
                    flat[inner] = count
    return {name: flat[key] for name, key in _usage_keys_among(tuple(flat))} or None


@lru_cache(maxsize=64)
def _usage_keys_among(given: tuple[str, ...]) -> list[tuple[str, str]]:
    found = ((name, next((key for key in keys if key in given), None)) for name, keys in _USAGE_KEYS.items())
    return [(name, key) for name, key in found if key]


def renamed_counts(usage: Node, names: dict[str, str]) -> Json | None:
    """A log's own token counts, under names that `token_usage` knows."""
    given = usage.object()
    return {name: given.get(key) for key, name in names.items()} if given else None


def reply_facts(response: Node) -> Json:
    """What a provider's response says about itself, as fields for `ModelCalls.add`."""
    fields = response.value if isinstance(response.value, dict) else {}
    served = _first(fields, "model", "model_name", "model_version", "modelVersion")
    fingerprint = fields.get("system_fingerprint")
    return {
        "served": served if isinstance(served, str) else None,
        "fingerprint": fingerprint if isinstance(fingerprint, str) else None,
        "usage": _first(fields, "usage", "usage_metadata", "usageMetadata", "token_usage"),
    }


def _first(fields: Json, *keys: str) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


class ModelCalls:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._models: dict[str, Json] = {}
        self._names: dict[str | None, str] = {}
        # What each agent last used, to notice changes by.
        self._last: dict[tuple[Any, ...], Any] = {}
        # How the last call was set up, and what came of that. Most calls are alike, and leave nothing new to note.
        self._setup: tuple[Any, ...] | None = None
        self._naming = "", True
        self._inputs: list[tuple[int, list[Any]]] = []
        self._messages_kept = self._bytes_kept = self._last_size = 0
        # The tools first offered to the top-level agent.
        self.tools: list[Any] | None = None

    @property
    def models(self) -> Json | None:
        return {name: model for name, model in self._models.items() if model} or None

    @property
    def is_any_known(self) -> bool:
        return any(self._models.values())

    def declare(self, requested: str | None, parameters: Json | None = None, served: str | None = None) -> str:
        """A model's name in the manifest. The first is `main`."""
        self._setup = None
        key = requested or served or next(iter(self._names), None)
        if None in self._names and len(self._names) == 1:
            self._names = {key: "main"}
        name = self._names.setdefault(key, key if key and self._names else "main")
        model = self._models.setdefault(name, {})
        for field, value in (("requested", requested), ("served", served), ("parameters", parameters)):
            if value is not None:
                model.setdefault(field, value)
        return name

    def add(
        self,
        at: Node,
        requested: str | None = None,
        parameters: Json | None = None,
        tools: Any = None,
        **fields: Any,
    ) -> Json:
        """`fields` are the event's own: served, fingerprint, input, output, usage, time, parent and so on."""
        return self.add_given(at, requested, parameters, tools, fields)

    def add_given(self, at: Node, requested: str | None, parameters: Json | None, tools: Any, fields: Json) -> Json:
        tools = tools if isinstance(tools, list) and tools else None
        get = fields.get
        exactly = None if parameters is None else comparable(parameters)
        setup = requested, exactly, tools, get("served"), get("fingerprint"), get("parent"), get("agent")
        if setup != self._setup:
            self._naming = self._note_setup(at, requested, parameters, tools, fields)
            self._setup = setup
        name, is_usual = self._naming
        messages = get("input")
        fields["usage"], fields["input"] = token_usage(get("usage")), self._stored_input(messages)
        own = {
            "model": name,
            "parameters": None if is_usual else parameters,
            "tools": None if tools == self.tools else tools,
        }
        event = self._draft.add_given("model_call", at, own | fields)
        if isinstance(messages, list):
            self._inputs = [(event["seq"], messages), *self._inputs[: _INPUTS_REMEMBERED - 1]]
        return event

    def _note_setup(
        self, at: Node, requested: str | None, parameters: Json | None, tools: list[Any] | None, fields: Json
    ) -> tuple[str, bool]:
        """Returns the model's name, and whether the parameters are those that the manifest gives it."""
        name = self.declare(requested, parameters, fields.get("served"))
        model = self._models[name]
        if parameters and ("called", name) not in self._last:
            model["parameters"] = model["parameters"] | parameters
        self._last["called", name] = True
        if fields.get("fingerprint"):
            model.setdefault("fingerprint", fields["fingerprint"])
        if self.tools is None and fields.get("parent") is None:
            self.tools = tools
        place = {"time": fields.get("time"), "parent": fields.get("parent"), "agent": fields.get("agent")}
        self.note(at, "model", requested or fields.get("served"), **place)
        self.note(at, f"models.{name}.parameters", parameters, **place)
        self.note(at, "agent.tools", tools, **place)
        return name, parameters is None or comparable(parameters) == comparable(model.get("parameters"))

    def note(self, at: Node, path: str, value: Any, **place: Any) -> None:
        """Adds a transition if a setting is not what the same agent last had."""
        if value is None:
            return
        key = place.get("parent"), place.get("agent"), path
        before, self._last[key] = self._last.get(key), value
        if before != value:
            self._setup = None
        if before is not None and before != value and canonical(before) != canonical(value):
            self._draft.add("transition", at, path=path, before=before, after=value, **place)

    def _stored_input(self, messages: Any) -> Any:
        if not isinstance(messages, list):
            return messages
        self._messages_kept += len(messages)
        if self._messages_kept <= _WHOLE_INPUT_MESSAGES and self._bytes_kept <= _WHOLE_INPUT_BYTES:
            self._bytes_kept += self._size_of(messages)
            return messages
        shared, seq = 0, 0
        for earlier_seq, earlier in self._inputs:
            if len(earlier) > shared and (count := _shared_start(earlier, messages)) > shared:
                shared, seq = count, earlier_seq
        return continued_input(seq, shared, messages[shared:]) if shared else messages

    def _size_of(self, messages: list[Any]) -> int:
        """Where they go on from the last input, only what they add to it is written out."""
        last = self._inputs[0][1] if self._inputs else []
        if 0 < len(last) < len(messages) and all(map(is_, last, messages)):
            self._last_size += len(comparable(messages[len(last) :])) - len("[")
        else:
            self._last_size = len(comparable(messages))
        return self._last_size


def _shared_start(a: list[Any], b: list[Any]) -> int:
    # `==` alone would take true for 1.
    differs = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x is not y and repr(x) != repr(y))
    return next(differs, min(len(a), len(b)))
