"""What a request and a reply say about the model behind them."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from viewer.record.session import Session
from viewer.record.values import Json, plain

_SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "n", "stop", "stop_sequences", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty", "reasoning_effort", "reasoning", "thinking"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)


def sampling_parameters(request: Mapping[str, Any]) -> Json:
    # The clients' markers for "not given" are false, as is 0, which is a value.
    given = ((name, request.get(name)) for name in _SAMPLING)
    return {name: value for name, value in given if value or isinstance(value, int | float)}


def declare_model(session: Session, name: str, identity: Json, parameters: Json) -> str:
    """The name it is listed under. A second model behind one wrapper is listed under the name requested."""
    with session.lock:
        models = session.manifest["models"]
        if name in models and models[name].get("requested") != identity.get("requested"):
            name = identity.get("requested") or name
        if name not in models:
            models[name] = identity | {"parameters": plain(parameters)}
            session.save()
        return name


def describe_reply(reply: Any) -> Json:
    def stated(name: str) -> Any:
        return reply.get(name) if isinstance(reply, dict) else getattr(reply, name, None)

    found = {"served": stated("model") or stated("model_version"), "fingerprint": stated("system_fingerprint")}
    described: Json = {name: value for name, value in found.items() if value and isinstance(value, str)}
    usage = plain(stated("usage"))
    return described | {"usage": usage} if usage and isinstance(usage, dict) else described


def describe_stream(stream: str) -> tuple[str, Json]:
    """The text that server-sent events spell out, and what they say of the model."""
    pieces: list[Any] = []
    described: Json = {}
    for line in stream.split("\n"):
        # A stream can hold anything, and this is only a summary: the stream itself is kept whole.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            chunk = json.loads(line.removeprefix("data:"))
            found = describe_reply(chunk.get("message") or chunk.get("response") or chunk)
            if "usage" in found:
                found["usage"] = described.get("usage", {}) | found["usage"]
            described |= found
            if chunk.get("type") == "response.output_text.delta":
                pieces.append(chunk["delta"])
            else:
                pieces.append(chunk["choices"][0]["delta"]["content"] if "choices" in chunk else chunk["delta"]["text"])
    return "".join(piece for piece in pieces if isinstance(piece, str)), described


def add_served(manifest: Json, events: bytes) -> None:
    """Names in the manifest what first answered for each model, a live answer before one that was fed back."""
    models = manifest.get("models", {})
    waiting = set(models)
    for line in io.BytesIO(events):
        if not waiting:
            return
        if b'"served":' not in line or (event := json.loads(line))["type"] != "model_call":
            continue
        name, is_live = event["model"], not event.get("replayed")
        if name in waiting and "served" in event and (is_live or "served" not in models[name]):
            models[name].pop("fingerprint", None)
            models[name] |= {field: event[field] for field in ("served", "fingerprint") if field in event}
            waiting -= {name} if is_live else set()
