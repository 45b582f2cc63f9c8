"""Copies a log's settings into a manifest, leaving behind credentials, HTTP headers and per-request noise."""

import re
from functools import lru_cache
from typing import Any

from viewer.model.manifest import Json

_SECRET_WORDS = r"api_?key|access_?key|secret|passw(or)?d|authorization|cookie|credentials?(?!_scope)"
_SECRET_KEY = re.compile(
    rf"{_SECRET_WORDS}|headers?$|_key$|(^|_)(auth|pat|dsn)$|(?<!eos_)(?<!bos_)(?<!pad_)token$", re.IGNORECASE
)
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_ASSIGNED_SECRET = re.compile(rf"((?:{_SECRET_WORDS}|token|[_?&]key)=)[^\s&]+", re.IGNORECASE)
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
    }
)


@lru_cache(maxsize=1024)
def _is_secret(key: str) -> bool:
    return _SECRET_KEY.search(key.replace("-", "_")) is not None


def without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_secrets(item) for key, item in value.items() if item is not None and not _is_secret(key)}
    if isinstance(value, list):
        return list(map(without_secrets, value))
    if isinstance(value, str):
        value = _URL_LOGIN.sub("", value) if "@" in value else value
        return _ASSIGNED_SECRET.sub(r"\1…", value) if "=" in value else value
    return value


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
