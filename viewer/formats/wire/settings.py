"""Copies a log's settings into a manifest, leaving behind credentials, HTTP headers and per-request noise."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from viewer.model.manifest import Json
from viewer.text.credentials import mentions_credential

# For where a request's parameters are mixed with other things, as in a function's arguments.
PARAMETERS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "n", "stop", "stop_sequences", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty", "reasoning_effort", "reasoning", "thinking"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "output_config", "verbosity"),
    *("tool_choice", "parallel_tool_calls", "response_format"),
)
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)=")
_ASSIGNED_VALUE = re.compile(r"[^\s&]+")
_NOT_SAMPLING = frozenset(
    {
        *("model", "model_name", "messages", "input", "prompt", "contents", "system", "instructions", "tools"),
        *("functions", "system_instruction", "system_message", "id", "object", "created", "created_at", "status"),
        *("completed_at", "output", "usage", "error", "metadata", "labels", "user", "safety_identifier", "billing"),
        *(
            "previous_response_id",
            "conversation",
            "stream",
            "stream_options",
            "streaming",
            "http_options",
            "_type",
            "container",
        ),
        "anthropic_version",
    }
)


def without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key, item in value.items() if item is not None and not mentions_credential(key))
        return {key: without_secrets(value[key]) for key in kept}
    if isinstance(value, list):
        return list(map(without_secrets, value))
    if isinstance(value, str):
        value = _URL_LOGIN.sub("", value) if "@" in value else value
        return _without_assigned_secrets(value) if "=" in value else value
    return value


@lru_cache(maxsize=64)
def _without_assigned_secrets(text: str) -> str:
    pieces, done = [], 0
    for assigned in _ASSIGNMENT.finditer(text):
        is_secret = mentions_credential(assigned[1]) or text.endswith(("?key=", "&key="), 0, assigned.end())
        if assigned.start() >= done and is_secret and (value := _ASSIGNED_VALUE.match(text, assigned.end())):
            pieces += [text[done : value.start()], "…"]
            done = value.end()
    return "".join(pieces) + text[done:]


def settings(value: Any) -> Any:
    """None where nothing is left."""
    kept = without_secrets(value)
    return None if kept in ({}, []) else kept


def sampling(*layers: Any) -> Json | None:
    """A request's parameters. Later layers override earlier ones."""
    merged: Json = {}
    for layer in layers:
        if isinstance(layer, dict):
            merged |= {key: value for key, value in layer.items() if key not in _NOT_SAMPLING and value is not None}
    if isinstance(merged.get("extra_body"), dict):
        merged["extra_body"] = sampling(merged["extra_body"])
    parameters: Json | None = settings(merged)
    return parameters


def named_parameters(fields: Mapping[str, Any]) -> Json:
    # The clients' markers for "not given" are false, as are 0 and False, which are values.
    given = [(name, fields[name]) for name in PARAMETERS if name in fields]
    return {name: value for name, value in given if value or isinstance(value, int | float)}
