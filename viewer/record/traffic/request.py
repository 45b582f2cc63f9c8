"""An HTTP request, whichever library sends it: whether it is to a model, and how a what-if changes it."""

import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from viewer.record.values import UNKEPT, Json, encode
from viewer.text.credentials import is_credential_setting, may_hold_credential, mentions_credential
from viewer.text.model_urls import model_in_url, with_model

# A larger body is not read a second time to be hashed.
LARGEST_BODY_BYTES = 64 * 2**20
_GENERATES = re.compile(r"/chat/completions$|/v1/(completions|responses|messages)$")
_DOES_NOT_GENERATE = re.compile(r"embed|moderation|rerank|count_?tokens|input_tokens|/audio/|/images/", re.IGNORECASE)
_BOUNDARY = re.compile(r'boundary="?([^";]+)')
_INCIDENTAL_HEADERS = re.compile(
    r"^(host|connection|user-agent|baggage|x-stainless-.*|x-amz-.*|amz-sdk-.*|x-b3-.*)$|^content-|request-?id"
    r"|\b(encoding|trace(id|parent|state)?|date|time(stamp|out)?|nonce|signature|correlation(id)?|idempotency)\b"
)
_FRAMING = ("transfer-encoding", "content-encoding")
_GEMINI_NAMES = {"max_tokens": "maxOutputTokens", "stop": "stopSequences"}
_CONVERSE_NAMES = {"stop": "stopSequences"}
_CONVERSE_OWN = ("temperature", "topP", "maxTokens", "stopSequences")


def parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def generates(endpoint: str) -> bool:
    """Whether a call to a model there asks for its words, and not for an embedding or the like."""
    return not _DOES_NOT_GENERATE.search(endpoint)


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    # With their names in lower case.
    headers: dict[str, str]
    # None if it cannot be read without using it up.
    body: bytes | None

    @cached_property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    @cached_property
    def fields(self) -> Json | None:
        body = self.body or b""
        if self.headers.get("content-encoding") in ("gzip", "deflate"):
            with suppress(zlib.error):
                body = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, LARGEST_BODY_BYTES)
        found = parsed(body) if body[:64].lstrip().startswith(b"{") else None
        return found if isinstance(found, dict) else None

    @property
    def endpoint(self) -> str:
        return unquote(self.parts.path) or "/"

    @property
    def model(self) -> str | None:
        stated = (self.fields or {}).get("model")
        return stated if isinstance(stated, str) else model_in_url(self.parts.path)

    @property
    def is_to_model(self) -> bool:
        return self.method != "GET" and bool(self.model or _GENERATES.search(self.parts.path))

    @property
    def is_upgrade(self) -> bool:
        return self.headers.get("upgrade", "").lower() == "websocket"

    def credentials(self) -> list[str]:
        named = [value for name, value in self.headers.items() if may_hold_credential(name)]
        in_query = [value for name, value in parse_qsl(self.parts.query) if is_credential_setting(f"_{name}")]
        return [value.rpartition(" ")[2] for value in (*named, *(in_query if self.is_to_model else ()))]

    def api_options(self) -> Json:
        """What a model's API is asked for outside the body: Azure's version, and beta features."""
        version = dict(parse_qsl(self.parts.query)).get("api-version")
        betas = sorted(
            beta.strip() for name, value in self.headers.items() if name.endswith("-beta") for beta in value.split(",")
        )
        return ({"api_version": version} if version else {}) | ({"betas": betas} if betas else {})

    def hashed_headers(self) -> str | None:
        """Of those that the program chose, and that can change the answer."""
        named = ((name, value) for name, value in sorted(self.headers.items()) if not mentions_credential(name))
        chosen = (
            self.api_options() if self.is_to_model else {n: v for n, v in named if not _INCIDENTAL_HEADERS.search(n)}
        )
        return sha256(encode(chosen).encode("utf-8", "backslashreplace")).hexdigest() if chosen else None

    def hashed_body(self) -> Json:
        if self.body is None:
            return {"body": {UNKEPT: "stream"}}
        # The parts of a form are set apart by a boundary that is drawn afresh each time.
        boundary = _BOUNDARY.search(self.headers.get("content-type", ""))
        body = self.body.replace(boundary[1].encode(), b"") if boundary else self.body
        return {"body_sha256": sha256(body).hexdigest()} if body else {}

    def changed(self, changes: Json) -> "Request":
        """With another model or other parameters, each where this API keeps it. None takes a parameter out."""
        fields, url = json.loads(encode(self.fields)), self.url
        for name, value in changes.items():
            if name == "model":
                url = with_model(url, value)
                if "model" not in fields and model_in_url(self.parts.path):
                    continue
            *groups, last = self._place_of(name, fields)
            holder = fields
            for group in groups:
                holder[group] = holder.get(group) or {}
                holder = holder[group]
            if value is None:
                holder.pop(last, None)
            else:
                holder[last] = value
        body = encode(fields).encode("utf-8", "backslashreplace")
        headers = {name: value for name, value in self.headers.items() if name not in _FRAMING}
        return replace(self, url=url, body=body, headers=headers | {"content-length": str(len(body))})

    def _place_of(self, name: str, fields: Json) -> list[str]:
        path = name.split(".")
        if path[0] in fields or name == "model":
            return path
        camel = re.sub(r"_(\w)", lambda letter: letter[1].upper(), path[0])
        if "contents" in fields:
            if "generation_config" in fields:
                return ["generation_config", *path]
            return ["generationConfig", _GEMINI_NAMES.get(path[0], camel), *path[1:]]
        if "/converse" in self.endpoint:
            own = _CONVERSE_NAMES.get(path[0], camel)
            return ["inferenceConfig", own] if own in _CONVERSE_OWN else ["additionalModelRequestFields", *path]
        return ["options", *path] if self.endpoint.endswith(("/api/chat", "/api/generate")) else path


def lowered(headers: Any) -> dict[str, str]:
    def text(value: Any) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return {text(name).lower(): text(value) for name, value in (headers or {}).items()}
