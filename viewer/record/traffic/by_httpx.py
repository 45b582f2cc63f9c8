"""httpx and httpx2, on which most model clients are built.

A client's choice of transport is wrapped rather than replaced, so its proxies, certificates and limits still hold.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache
from types import ModuleType
from typing import Any

from viewer.record.traffic import routing
from viewer.record.traffic.exchange import ENCODING_HEADERS, Exchange, Reply, begin
from viewer.record.traffic.patching import Patches
from viewer.record.traffic.request import LARGEST_BODY_BYTES, Request, lowered

CHOICE = "_transport_for_url"


def install(library: ModuleType, patches: Patches) -> None:
    def choose(real: Callable[[Any, Any], Any], client: Any, url: Any) -> Any:
        transport = real(client, url)
        return _Transport(library, client, transport) if routing.listeners else transport

    for kind in (library.Client, library.AsyncClient):
        patches.around(kind, CHOICE, choose)


def _is_readable(request: Any) -> bool:
    if "json" in request.headers.get("content-type", ""):
        return True
    return "transfer-encoding" not in request.headers and (
        int(request.headers.get("content-length", 0)) <= LARGEST_BODY_BYTES
    )


class _Transport:
    def __init__(self, library: ModuleType, client: Any, real: Any) -> None:
        self._library = library
        self._client = client
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def handle_request(self, request: Any) -> Any:
        recorder = self._recorder(request)
        body = request.read() if recorder and _is_readable(request) else None
        if not (exchange := recorder and begin(recorder, lambda: _described(request, body))):
            return self._real.handle_request(request)
        if exchange.is_fed_back:
            exchange.session.wait_for_turn(exchange.crossing)
            return self._fed_back(exchange.recorded_reply())
        with exchange.sending():
            response = self._real.handle_request(self._to_send(exchange, request))
        return self._passed_on(exchange, response)

    async def handle_async_request(self, request: Any) -> Any:
        recorder = self._recorder(request)
        body = await request.aread() if recorder and _is_readable(request) else None
        if not (exchange := recorder and begin(recorder, lambda: _described(request, body))):
            return await self._real.handle_async_request(request)
        if exchange.is_fed_back:
            await exchange.session.await_turn(exchange.crossing)
            return self._fed_back(exchange.recorded_reply())
        with exchange.sending():
            response = await self._real.handle_async_request(self._to_send(exchange, request))
        return self._passed_on(exchange, response)

    def _recorder(self, request: Any) -> Any:
        recorder = routing.recorder_of(self._client)
        # Any other transport may never reach the network. If it does, its connection is seen.
        if not recorder and isinstance(self._real, self._library.HTTPTransport | self._library.AsyncHTTPTransport):
            port = request.url.port or (443 if request.url.scheme == "https" else 80)
            routing.unrecorded(request.url.host, port, may_be_model=request.method != "GET")
        return recorder

    def _to_send(self, exchange: Exchange, request: Any) -> Any:
        if not (changed := exchange.changed):
            return request
        return self._library.Request(
            changed.method, changed.url, headers=changed.headers, content=changed.body, extensions=request.extensions
        )

    def _passed_on(self, exchange: Exchange, response: Any) -> Any:
        exchange.answered(response.status_code, response.headers.multi_items())
        raw = response.headers.raw
        if "content-encoding" in response.headers:
            raw = [(name, value) for name, value in raw if name.decode().lower() not in ENCODING_HEADERS]
        stream = _stream_kind(self._library, _Tee)(exchange, response)
        return self._library.Response(response.status_code, headers=raw, stream=stream, extensions=response.extensions)

    def _fed_back(self, reply: Reply) -> Any:
        headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        return self._library.Response(reply.status, headers=headers, stream=_stream_kind(self._library, _Fed)(reply))


def _described(request: Any, body: bytes | None) -> Request:
    return Request(request.method, str(request.url), lowered(request.headers), body)


class _Tee:
    """Like a real stream, it goes on from where it was if it is iterated again, as by a client that drains it."""

    def __init__(self, exchange: Exchange, response: Any) -> None:
        self._exchange = exchange
        self._response = response
        self._chunks: Any = None

    def __iter__(self) -> Iterator[bytes]:
        self._chunks = self._chunks or self._response.iter_bytes()
        with self._exchange.reading():
            for chunk in self._chunks:
                self._exchange.chunks.append(chunk)
                yield chunk
        self._exchange.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._chunks = self._chunks or self._response.aiter_bytes()
        with self._exchange.reading():
            async for chunk in self._chunks:
                self._exchange.chunks.append(chunk)
                yield chunk
        self._exchange.end()

    def close(self) -> None:
        self._exchange.end()
        self._response.close()

    async def aclose(self) -> None:
        self._exchange.end()
        await self._response.aclose()


class _Fed:
    def __init__(self, reply: Reply) -> None:
        self._left = [reply.data]
        self._error = reply.error

    def __iter__(self) -> Iterator[bytes]:
        if self._left:
            yield self._left.pop()
        if self._error:
            raise self._error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


@cache
def _stream_kind(library: ModuleType, behaviour: type) -> type:
    return type(behaviour.__name__, (behaviour, library.SyncByteStream, library.AsyncByteStream), {})
