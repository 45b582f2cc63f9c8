"""aiohttp, at each request's connection, so that redirects and errors stay the library's own work.

A reply is fed back as the bytes that a server would send, over a connection that leads nowhere.
"""

import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from types import ModuleType
from typing import Any

from viewer.record.traffic import routing
from viewer.record.traffic.exchange import Exchange, Reply, begin
from viewer.record.traffic.patching import Patches, before
from viewer.record.traffic.request import LARGEST_BODY_BYTES, Request, lowered

_READS = ("read", "readany", "readline", "readuntil", "readexactly", "readchunk")
_ITERATORS = ("iter_any", "iter_chunked", "iter_chunks")
# From the connection to the start of the response, which one task sees to.
_under_way: ContextVar[Exchange | None] = ContextVar("trajscope_aiohttp", default=None)


def install(library: ModuleType, patches: Patches) -> None:
    patches.around(library.BaseConnector, "connect", partial(_connect, library))
    patches.around(library.ClientResponse, "start", _start)


async def _body_of(request: Any) -> bytes | None:
    body = request.body
    value = getattr(body, "_value", body)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    # aiobotocore's, and the parts of a form.
    if hasattr(body, "as_bytes") and body.size is not None and body.size <= LARGEST_BODY_BYTES:
        return bytes(await body.as_bytes())
    return None if body else b""


async def _connect(library: ModuleType, real: Any, connector: Any, request: Any, *more: Any, **keywords: Any) -> Any:
    _under_way.set(None)
    if not (recorder := routing.recorder_of()):
        routing.unrecorded(request.url.host, request.url.port, may_be_model=request.method != "GET")
        return await real(connector, request, *more, **keywords)
    body = await _body_of(request)
    exchange = begin(recorder, lambda: Request(request.method, str(request.url), lowered(request.headers), body))
    if not exchange:
        return await real(connector, request, *more, **keywords)
    if exchange.is_fed_back:
        await exchange.session.await_turn(exchange.crossing)
        return _connection_to_nowhere(library, connector, request, exchange.recorded_reply())
    if changed := exchange.changed:
        request.url = type(request.url)(changed.url, encoded=True)
        request.headers.popall("content-length", None)
        update = getattr(request, "update_body", None) or request.update_body_from_data
        if inspect.isawaitable(updating := update(changed.body)):
            await updating
        request.headers.update(changed.headers)
    with exchange.sending():
        connection = await real(connector, request, *more, **keywords)
    _under_way.set(exchange)
    return connection


def _connection_to_nowhere(library: ModuleType, connector: Any, request: Any, reply: Reply) -> Any:
    loop = sys.modules["asyncio"].get_running_loop()
    protocol = library.client_proto.ResponseHandler(loop)
    protocol.connection_made(_nowhere()())
    # So that it is not kept for another request.
    protocol.force_close()

    @cache
    def answer() -> None:
        protocol.data_received(reply.as_http())
        if reply.error:
            loop.call_soon(protocol.connection_lost, None)

    before(protocol, "read", answer)
    return library.connector.Connection(connector, request.connection_key, protocol, loop)


@cache
def _nowhere() -> type:
    def ignore(*_: Any) -> None:
        return None

    ignored = ("write", "writelines", "close", "abort", "pause_reading", "resume_reading", "is_closing")
    return type("Nowhere", (sys.modules["asyncio"].Transport,), dict.fromkeys(ignored, ignore))


async def _start(real: Callable[..., Any], response: Any, connection: Any) -> Any:
    if not (exchange := _under_way.get()):
        return await real(response, connection)
    _under_way.set(None)
    with exchange.reading():
        started = await real(response, connection)
    exchange.answered(response.status, response.headers.items())
    response.content = _Tee(exchange, response.content)
    for name in ("release", "close"):
        before(response, name, exchange.end)
    return started


class _Tee:
    """Stands in for a response's `content`."""

    def __init__(self, exchange: Exchange, real: Any) -> None:
        self._exchange = exchange
        self._real = real

    def __getattr__(self, name: str) -> Any:
        if name in _READS:
            return partial(self._read, getattr(self._real, name))
        # These are written in terms of the reads.
        return partial(getattr(type(self._real), name), self) if name in _ITERATORS else getattr(self._real, name)

    def __aiter__(self) -> Any:
        return type(self._real).__aiter__(self)

    async def _read(self, real: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        with self._exchange.reading():
            got = await real(*arguments, **keywords)
        self._took(got[0] if isinstance(got, tuple) else got)
        return got

    def read_nowait(self, *arguments: Any) -> bytes:
        return self._took(self._real.read_nowait(*arguments))

    def _took(self, data: bytes) -> bytes:
        self._exchange.chunks.append(data)
        if self._real.at_eof():
            self._exchange.end()
        return data
