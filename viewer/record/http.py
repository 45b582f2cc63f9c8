"""Records what an httpx client sends, below the OpenAI and Anthropic clients that are built on one.

It works on httpx and httpx2 alike and imports neither. The client's choice of transport is wrapped rather than
replaced, so its proxies, certificates and limits still hold. Headers are never written.
"""

import json
import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache
from hashlib import sha256
from types import ModuleType
from typing import Any

from viewer.record.errors import RecordingError
from viewer.record.models import declare_model, describe_reply, describe_stream, sampling_parameters
from viewer.record.session import Crossing, Session
from viewer.record.values import Json, encode, error_fields, rebuilt_error
from viewer.record.wrappers import body_fields, recorded_body, wait_if_cancelled

LIBRARIES = ("httpx", "httpx2")
_CHOICE = "_transport_for_url"
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
# The body is passed on decoded, which makes these untrue.
_ENCODING = ("content-encoding", "content-length", "transfer-encoding")


def record_client(session: Session, client: Any, name: str) -> None:
    http = client if hasattr(client, _CHOICE) else getattr(client, "_client", None)
    if not hasattr(http, _CHOICE):
        raise RecordingError(f"a {type(client).__name__} is not an OpenAI, Anthropic or httpx client; use `model`")
    if _CHOICE in vars(http):
        if id(http) in session.cleanups:
            return
        raise RecordingError("this client is being recorded by another run; give each run a client of its own")
    choose = getattr(http, _CHOICE)
    setattr(http, _CHOICE, lambda url: _Transport(session, name, choose(url)))
    session.cleanups[id(http)] = lambda: delattr(http, _CHOICE)
    if http is not client:
        session.saw("model")


def record_library(session: Session, library: ModuleType) -> None:
    """Every client of the process, for the rest of its life."""
    for kind in (library.Client, library.AsyncClient):
        if choose := getattr(kind, _CHOICE, None):
            setattr(kind, _CHOICE, lambda self, url, choose=choose: _Transport(session, "main", choose(self, url)))


class _Transport:
    def __init__(self, session: Session, name: str, real: Any) -> None:
        self._session = session
        self._name = name
        self._real = real

    def handle_request(self, request: Any) -> Any:
        if not self._session.records():
            return self._real.handle_request(request)
        exchange = _Exchange(self._session, self._name, request, request.read() if _is_json(request) else b"")
        if exchange.crossing.answer is not None:
            return exchange.fed_back(exchange.crossing.answer)
        token = self._session.scope.set(exchange.crossing)
        try:
            return exchange.passed_on(self._real.handle_request(request))
        except BaseException as error:
            exchange.end(error)
            raise
        finally:
            self._session.scope.reset(token)

    async def handle_async_request(self, request: Any) -> Any:
        if not self._session.records():
            return await self._real.handle_async_request(request)
        exchange = _Exchange(self._session, self._name, request, await request.aread() if _is_json(request) else b"")
        if exchange.crossing.answer is not None:
            await wait_if_cancelled(exchange.crossing.answer)
            return exchange.fed_back(exchange.crossing.answer)
        token = self._session.scope.set(exchange.crossing)
        try:
            return exchange.passed_on(await self._real.handle_async_request(request))
        except BaseException as error:
            exchange.end(error)
            raise
        finally:
            self._session.scope.reset(token)


def _is_json(message: Any) -> bool:
    return "json" in message.headers.get("content-type", "")


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


class _Exchange:
    """One request. Its event is written when the reply ends, so a stream reaches the program as it arrives."""

    def __init__(self, session: Session, name: str, request: Any, body: bytes) -> None:
        self._session = session
        self._library = sys.modules[type(request).__module__.partition(".")[0]]
        self.response: Any = None
        self.chunks: list[bytes] = []
        for header in _CREDENTIALS:
            session.privacy.hide(request.headers.get(header, "").rpartition(" ")[2])
        self.crossing: Crossing = session.ask(self._question(name, request, body))
        if self.crossing.answer is None:
            session.cleanups[self] = self._write

    def _question(self, name: str, request: Any, body: bytes) -> Json:
        sent, url = _parsed(body), request.url
        if isinstance(sent, dict) and isinstance(sent.get("model"), str):
            listed = declare_model(self._session, name, {"requested": sent["model"]}, sampling_parameters(sent))
            self._session.saw("model")
            return {"type": "model_call", "model": listed, "endpoint": url.path, "input": sent, "resolved": True}
        # Queries and bodies sent to other services often hold credentials.
        hashed = {
            f"{part}_sha256": sha256(data).hexdigest() for part, data in (("query", url.query), ("body", body)) if data
        }
        return {
            "type": "external_read",
            "service": url.host,
            "request": {"method": request.method, "path": url.path, **hashed},
        }

    def passed_on(self, response: Any) -> Any:
        self.response = response
        headers = [(name, value) for name, value in response.headers.raw if name.decode().lower() not in _ENCODING]
        stream = _stream_kind(self._library, _Tee)(self)
        return self._library.Response(
            response.status_code, headers=headers, stream=stream, extensions=response.extensions
        )

    def end(self, error: BaseException | None = None) -> None:
        if self._session.cleanups.pop(self, None):
            self._write(error)

    def _write(self, error: BaseException | None = None) -> None:
        fields: Json = {}
        if self.response is not None:
            data, status = b"".join(self.chunks), self.response.status_code
            content_type = self.response.headers.get("content-type", "")
            fields = {"status": status, "content_type": content_type}
            if self.crossing.kind == "external_read":
                fields |= body_fields(self._session, data, "bytes")
            else:
                fields |= self._reply(data, content_type) | ({"error": f"HTTP {status}"} if status >= 400 else {})
        self._session.answer(self.crossing, fields | (error_fields(error) if error else {}) or {"truncated": True})

    def _reply(self, data: bytes, content_type: str) -> Json:
        if "json" in content_type and (reply := _parsed(data)) is not None:
            return {"output": reply, "body_form": "json", **describe_reply(reply)}
        if "event-stream" in content_type:
            stream = data.decode("utf-8", "surrogateescape")
            text, described = describe_stream(stream)
            return {"output": {"text": text, "stream": stream}, "body_form": "stream", **described}
        kept = self._session.reference(data, keep=True)
        return {"output": kept.pop("content"), "body_form": "bytes", **kept}

    def fed_back(self, event: Json) -> Any:
        error = rebuilt_error(event) if "error_types" in event else None
        if error and "status" not in event:
            raise error
        if event["body_form"] == "bytes":
            data = recorded_body(self._session, {"body": event.get("body") or event["output"]})
        elif event["body_form"] == "stream":
            data = event["output"]["stream"].encode("utf-8", "surrogateescape")
        else:
            data = encode(event["output"]).encode("utf-8", "backslashreplace")
        # A client that retried then will retry now, and need not wait to.
        headers = {"content-type": event["content_type"], "retry-after-ms": "1"}
        stream = _stream_kind(self._library, _Recorded)(data, error)
        return self._library.Response(event["status"], headers=headers, stream=stream)


class _Tee:
    def __init__(self, exchange: _Exchange) -> None:
        self._exchange = exchange

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._exchange.response.iter_bytes():
                self._exchange.chunks.append(chunk)
                yield chunk
        except Exception as error:
            self._exchange.end(error)
            raise
        self._exchange.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._exchange.response.aiter_bytes():
                self._exchange.chunks.append(chunk)
                yield chunk
        except GeneratorExit:
            raise
        # Cancellation too, which is not an Exception.
        except BaseException as error:
            self._exchange.end(error)
            raise
        self._exchange.end()

    def close(self) -> None:
        self._exchange.end()
        self._exchange.response.close()

    async def aclose(self) -> None:
        self._exchange.end()
        await self._exchange.response.aclose()


class _Recorded:
    def __init__(self, data: bytes, error: BaseException | None) -> None:
        self._data = data
        self._error = error

    def __iter__(self) -> Iterator[bytes]:
        yield self._data
        if self._error:
            raise self._error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


@cache
def _stream_kind(library: ModuleType, behaviour: type) -> type:
    return type(behaviour.__name__, (behaviour, library.SyncByteStream, library.AsyncByteStream), {})
