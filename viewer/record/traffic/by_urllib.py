"""urllib3, on which requests and botocore are built, and the standard library's urllib.

The program gets the real response, and what it reads from that is copied.
"""

import inspect
import io
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from viewer.record.traffic import routing
from viewer.record.traffic.exchange import Exchange, Reply, begin
from viewer.record.traffic.patching import Patches, before
from viewer.record.traffic.request import LARGEST_BODY_BYTES, Request, lowered


def _peeked(body: Any) -> bytes | None:
    if body is None or isinstance(body, bytes | bytearray | memoryview | str):
        return body.encode() if isinstance(body, str) else bytes(body or b"")
    if not isinstance(body, io.BufferedIOBase) or not body.seekable():
        return None
    start, data = body.tell(), body.read(LARGEST_BODY_BYTES + 1)
    body.seek(start)
    return data if len(data) <= LARGEST_BODY_BYTES else None


class _Socket:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply

    def makefile(self, *_: Any) -> io.BytesIO:
        return io.BytesIO(self._reply.as_http())


def _standard_response(reply: Reply, method: str) -> Any:
    response = sys.modules["http.client"].HTTPResponse(_Socket(reply), method=method)
    response.begin()
    return response


class _Tee:
    def __init__(self, exchange: Exchange, response: Any, has_ended: Callable[[], bool]) -> None:
        self._exchange = exchange
        self._has_ended = has_ended
        # One way of reading is often written in terms of another.
        self._is_reading = False
        for name in ("read", "read1", "readline", "readinto"):
            if hasattr(response, name):
                setattr(response, name, partial(self._read, getattr(response, name)))
        if hasattr(response, "read_chunked"):
            response.read_chunked = partial(self._read_chunked, response.read_chunked)
        before(response, "close", lambda: None if self._is_reading else exchange.end())

    def _read(self, real: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if self._is_reading:
            return real(*arguments, **keywords)
        self._is_reading = True
        try:
            with self._exchange.reading():
                got = real(*arguments, **keywords)
        finally:
            self._is_reading = False
        self._exchange.chunks.append(bytes(memoryview(arguments[0])[:got]) if isinstance(got, int) else got or b"")
        if self._has_ended():
            self._exchange.end()
        return got

    def _read_chunked(self, real: Callable[..., Iterator[bytes]], *arguments: Any, **keywords: Any) -> Iterator[bytes]:
        with self._exchange.reading():
            for chunk in real(*arguments, **keywords):
                self._exchange.chunks.append(chunk)
                yield chunk
        self._exchange.end()


def install_urllib3(library: ModuleType, patches: Patches) -> None:
    signature = inspect.signature(library.HTTPConnectionPool.urlopen)

    def urlopen(real: Callable[..., Any], pool: Any, *arguments: Any, **keywords: Any) -> Any:
        call = signature.bind(pool, *arguments, **keywords)
        given = call.arguments
        if not (recorder := routing.recorder_of()):
            routing.unrecorded(pool.host, pool.port, may_be_model=given["method"] != "GET")
        if not (exchange := recorder and begin(recorder, lambda: _described(pool, given))):
            return real(pool, *arguments, **keywords)
        options = given.get("response_kw", {}) | given
        reading = {name: options.get(name, True) for name in ("preload_content", "decode_content")}
        if exchange.is_fed_back:
            exchange.session.wait_for_turn(exchange.crossing)
            inner = _standard_response(exchange.recorded_reply(), given["method"])
            head = {"headers": inner.getheaders(), "status": inner.status, "reason": inner.reason}
            return library.HTTPResponse(
                inner, original_response=inner, request_method=given["method"], **head, **reading
            )
        if changed := exchange.changed:
            is_proxied = not given["url"].startswith("/")
            path = changed.parts._replace(scheme="", netloc="").geturl()
            given.update(url=changed.url if is_proxied else path, body=changed.body, headers=changed.headers)
        with exchange.sending():
            response = real(*call.args, **call.kwargs)
        exchange.answered(response.status, response.headers.items())
        exchange.decode = partial(_decoded, response.headers.get("content-encoding"))
        if reading["preload_content"]:
            exchange.chunks.append(response.data or b"")
            exchange.end()
        else:
            _Tee(exchange, response, lambda: response.isclosed() and not len(getattr(response, "_decoded_buffer", "")))
        return response

    patches.around(library.HTTPConnectionPool, "urlopen", urlopen)


def _described(pool: Any, given: dict[str, Any]) -> Request:
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    port = "" if pool.port in (None, 443 if pool.scheme == "https" else 80) else f":{pool.port}"
    url = f"{pool.scheme}://{host}{port}{given['url']}" if given["url"].startswith("/") else given["url"]
    return Request(given["method"], url, lowered(given.get("headers") or pool.headers), _peeked(given.get("body")))


def _decoded(encoding: str | None, data: bytes) -> bytes:
    """Whether the library has already undone the compression is the caller's choice, made read by read."""
    import zlib

    try:
        return zlib.decompress(data, 32 + zlib.MAX_WBITS) if encoding in ("gzip", "deflate") else data
    except zlib.error:
        return data


def install_urllib(library: ModuleType, patches: Patches) -> None:
    def do_open(real: Callable[..., Any], handler: Any, connection: Any, request: Any, **keywords: Any) -> Any:
        def described() -> Request:
            return Request(method, request.full_url, lowered(dict(request.header_items())), _peeked(request.data))

        method, recorder = request.get_method(), routing.recorder_of()
        if not recorder:
            parts = urlsplit(request.full_url)
            routing.unrecorded(parts.hostname, parts.port or connection.default_port, may_be_model=method != "GET")
        if not (exchange := recorder and begin(recorder, described)):
            return real(handler, connection, request, **keywords)
        if exchange.is_fed_back:
            exchange.session.wait_for_turn(exchange.crossing)
            response = _standard_response(exchange.recorded_reply(), method)
            response.url, response.msg = request.full_url, response.reason
            return response
        if changed := exchange.changed:
            sent = library.Request(changed.url, changed.body, changed.headers, method=method)
            sent.timeout, sent.host, sent._tunnel_host = request.timeout, request.host, request._tunnel_host
            sent.selector = changed.url if request.has_proxy() else sent.selector
            request = sent
        with exchange.sending():
            response = real(handler, connection, request, **keywords)
        exchange.answered(response.status, response.getheaders())
        exchange.decode = partial(_decoded, response.getheader("content-encoding"))
        _Tee(exchange, response, response.isclosed)
        return response

    patches.around(library.AbstractHTTPHandler, "do_open", do_open)
