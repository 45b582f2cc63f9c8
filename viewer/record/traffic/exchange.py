"""One request and its reply. Its event is written when the reply ends, so a stream reaches the program as it comes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from viewer.record.models import declare_model, describe_reply
from viewer.record.raised import error_fields, rebuilt_error, simple_attributes
from viewer.record.session import Session
from viewer.record.traffic import routing
from viewer.record.traffic.request import Request, generates, parsed
from viewer.record.traffic.signing import signed_again
from viewer.record.values import REPLAY, Json, encode
from viewer.text.credentials import is_credential_setting, mentions_credential

# The body is kept decoded, which makes these untrue.
ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_STREAMS = ("text/event-stream", "ndjson")


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    data: bytes
    # What broke the body off.
    error: BaseException | None

    def as_http(self) -> bytes:
        """As a server would send it. One that broke off is a byte short."""
        headers = [header for header in self.headers if header[0].lower() not in ENCODING_HEADERS]
        headers.append(("content-length", str(len(self.data) + bool(self.error))))
        lines = [f"HTTP/1.1 {self.status} {_reason(self.status)}", *(": ".join(header) for header in headers), "", ""]
        return "\r\n".join(lines).encode("latin-1", "replace") + self.data


def _reason(status: int) -> str:
    from http import HTTPStatus

    return next((known.phrase for known in HTTPStatus if known == status), "")


def begin(recorder: tuple[Session, str], describe: Callable[[], Request]) -> "Exchange | None":
    """None if the request is to go out unrecorded."""
    session, name = recorder
    try:
        request = describe()
        if not session.takes_request(request.is_to_model):
            return None
        if not request.is_upgrade:
            return Exchange(session, name, request)
    except Exception as fault:
        session.fault(fault)
        return None
    routing.unrecorded(request.parts.hostname, request.parts.port, may_be_model=True)
    return None


class Exchange:
    def __init__(self, session: Session, name: str, request: Request) -> None:
        self.session = session
        self.chunks: list[bytes] = []
        # For a library that hands the body over as it came, undoes its compression.
        self.decode: Callable[[bytes], bytes] = bytes
        self._head: tuple[int, list[tuple[str, str]]] | None = None
        for secret in request.credentials():
            session.privacy.hide(secret)
        question = self._question(name, request)
        self.crossing = session.ask(question)
        self.is_fed_back = self.crossing.answer is not None
        # What to send instead, in a what-if.
        self.changed: Request | None = None
        self._sent = request.hashed_headers()
        if self.crossing.answer is not None:
            if session.playback:
                session.playback.check_headers(self.crossing.answer, self._sent)
            return
        changes = session.playback.changes if session.playback else None
        if changes and request.is_to_model and request.fields and generates(request.endpoint):
            self.changed = signed_again(request.changed(changes))
            session.reword(self.crossing, question | {"endpoint": self.changed.endpoint, "input": self.changed.fields})
        session.cleanups[self] = self._write

    def _question(self, name: str, request: Request) -> Json:
        if request.is_to_model:
            # Its parameters are read from the request when the run is sealed.
            listed = declare_model(self.session, name, {"requested": request.model} if request.model else {}, {})
            self.session.saw("model")
            sent = request.hashed_body() if request.fields is None else request.fields
            return {
                "type": "model_call",
                "model": listed,
                "endpoint": request.endpoint,
                "input": sent,
                "resolved": True,
                **request.api_options(),
            }
        # Queries and bodies sent to other services often hold credentials.
        query = {"query_sha256": sha256(request.parts.query.encode()).hexdigest()} if request.parts.query else {}
        return {
            "type": "external_read",
            "service": request.parts.hostname,
            "request": {"method": request.method, "path": request.endpoint, **query, **request.hashed_body()},
        }

    @contextmanager
    def sending(self) -> Iterator[None]:
        token = self.session.scope.set(self.crossing)
        try:
            yield
        except BaseException as error:
            self.end(error)
            raise
        finally:
            self.session.scope.reset(token)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except GeneratorExit:
            raise
        # Cancellation too, which is not an Exception.
        except BaseException as error:
            self.end(error)
            raise

    def answered(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self._head = status, list(headers)

    def end(self, error: BaseException | None = None) -> None:
        if self.session.cleanups.pop(self, None):
            self._write(error)

    def _write(self, error: BaseException | None = None) -> None:
        try:
            fields = self._response(*self._head) if self._head else {}
            if error:
                kept = fields.get(REPLAY, {}) | {"attributes": simple_attributes(error)}
                fields |= error_fields(error) | {REPLAY: kept}
            if REPLAY in fields:
                fields[REPLAY]["sent"] = self._sent
            self.session.answer(self.crossing, fields or {"truncated": True})
        except Exception as fault:
            self.session.fault(fault)
            self.session.answer(self.crossing, {"truncated": True})

    def _response(self, status: int, headers: list[tuple[str, str]]) -> Json:
        session, data = self.session, self.decode(b"".join(self.chunks))
        content_type = next((value for name, value in headers if name.lower() == "content-type"), "")
        fields: Json = {"status": status, "content_type": content_type}
        if any(name.lower() == "content-encoding" for name, _ in headers):
            headers = [header for header in headers if header[0].lower() not in ENCODING_HEADERS]
        open_headers = [header for header in headers if not (session.privacy.is_on and _is_secret(*header))]
        if self.crossing.kind == "external_read":
            fields |= session.body_fields(data, "bytes")
            withheld = {} if open_headers == headers else {"inexact": "a header was left out as a secret"}
            return fields | ({REPLAY: {"received": open_headers, **withheld}} if "bodies" in session.keep else {})
        fields |= self._model_reply(data, content_type) | ({"error": f"HTTP {status}"} if status >= 400 else {})
        return fields | {REPLAY: fields.get(REPLAY, {}) | {"received": open_headers}}

    def _model_reply(self, data: bytes, content_type: str) -> Json:
        """A stream is put together when the run is sealed."""
        text = data.decode("utf-8", "surrogateescape")
        if any(kind in content_type for kind in _STREAMS) or text.startswith(("data:", "event:")):
            return {"output": {"stream": text}, "body_form": "stream"}
        if isinstance(reply := parsed(data), dict | list):
            verbatim = {} if encode(reply) == text else {REPLAY: {"verbatim": text}}
            return {"output": reply, "body_form": "json", **describe_reply(reply), **verbatim}
        kept = self.session.reference(data, keep=True)
        return {"output": kept.pop("content"), "body_form": "bytes", **kept}

    def recorded_reply(self) -> Reply:
        """Raises the error that took the place of a reply, if one did."""
        event = self.crossing.answer or {}
        kept = event.get(REPLAY, {})
        error = rebuilt_error(event, kept.get("attributes")) if "error_types" in event else None
        if error and "status" not in event:
            raise error
        if event["body_form"] == "bytes":
            data = self.session.recorded_body(kept.get("body") or event.get("body") or event["output"])
        elif event["body_form"] == "stream":
            data = event["output"]["stream"].encode("utf-8", "surrogateescape")
        elif "verbatim" in kept:
            data = kept["verbatim"].encode("utf-8", "surrogateescape")
        else:
            data = encode(event["output"]).encode("utf-8", "backslashreplace")
        headers = [(name, value) for name, value in kept.get("received", [("content-type", event["content_type"])])]
        if event["type"] == "model_call" and event["status"] >= 400:
            # A client that retried then will retry now, and need not wait to.
            headers = [*(one for one in headers if one[0].lower() != "retry-after-ms"), ("retry-after-ms", "1")]
        return Reply(event["status"], headers, data, error)


def _is_secret(name: str, value: str) -> bool:
    if name.lower() == "location":
        given = (f"_{parameter}" for parameter, _ in parse_qsl(urlsplit(value).query))
        return any(is_credential_setting(one) or one.lower().endswith(("signature", "_sig")) for one in given)
    # Such as `access-control-expose-headers`, which only lists others.
    return mentions_credential(name) and not name.lower().startswith("access-control-")
