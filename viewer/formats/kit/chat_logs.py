"""The files that plain conversations come in: bare lists, requests with their responses, and HTTP logs."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from viewer.files.jsonforms import canonical
from viewer.formats.draft import Draft
from viewer.formats.kit.chat_runs import ChatRun
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.formats.wire.chat import Said, is_message
from viewer.formats.wire.conversations import Turn, conversations
from viewer.formats.wire.exchanges import Exchange, messages_of, prompt_of, read_exchange

_REQUEST_KEYS = ("request", "responses_create_params", "body", "params")
_URL_KEYS = ("url", "uri", "path")
_MODEL_URL = re.compile(r"(completions|responses|messages|converse|invoke|generateContent)[\w-]*/?(\?|$)", re.I)
# These are sent a conversation or an input too, and give no reply to it.
_OTHER_URL = re.compile(r"count[_-]?tokens|input_tokens|embeddings|moderations|audio/speech", re.I)


class Request(NamedTuple):
    """A request to a model, and the record that holds it."""

    entry: Node
    body: Node
    messages: list[Node]
    response: Node
    url: str
    # Each record of such a log is one call. Any other record is a whole run.
    is_traffic: bool

    def exchange(self) -> Exchange:
        return read_exchange(self.body, self.response, self.messages, self.url)


def _body(part: Node) -> Node:
    """Without the wrappers of HTTP recorders: plain, VCR and HAR."""
    if part.has("postData") or part.has("status", "content", "headers"):
        return part.first("postData", "content")["text"].parsed()
    body = part["body"] if part.has("body") else part
    return (body["string"] if body.has("string") else body).parsed()


def _url(entry: Node) -> str:
    loose = entry.lenient()
    return loose["request"].first(*_URL_KEYS).text() or loose.first(*_URL_KEYS).text() or ""


def request_in(entry: Node) -> Request | None:
    if not isinstance(entry.value, dict):
        return None
    if entry.get("schemaType") == "ModelInvocationLog":
        body = entry["input"]["inputBodyJson"].parsed()
        url, response = f"/model/{entry.get('modelId')}/invoke", entry["output"]["outputBodyJson"].parsed()
        return Request(entry, body, found, response, url, True) if (found := messages_of(body)) else None
    for body in (entry, *(_body(entry[key]) for key in _REQUEST_KEYS if entry.has(key))):
        is_request = body.has("model") or entry.has("responses_create_params")
        if (messages := messages_of(body) or (prompt_of(body) if is_request else [])) and not _is_other_call(entry):
            url = _url(entry)
            is_traffic = entry.has("request") or bool(url and entry.has("body", "response"))
            return Request(entry, body, messages, _body(entry["response"].parsed()), url, is_traffic)
    return None


def _is_other_call(entry: Node) -> bool:
    """An HTTP log also holds calls that are not to a model."""
    loose, url = entry.lenient(), _url(entry)
    is_fetch = (loose["request"]["method"] or loose["method"]).value in ("GET", "DELETE", "OPTIONS", "HEAD")
    if is_fetch or _OTHER_URL.search(url):
        return True
    body = _body(loose.first(*_REQUEST_KEYS))
    return (
        bool(url) and entry.has("response") and not (_MODEL_URL.search(url) or messages_of(body) or body.has("model"))
    )


def records_in(entry: Node) -> list[Node]:
    """The exchanges of a HAR file or a VCR cassette, or else the entry itself."""
    if entry.has("log") and entry["log"].has("entries"):
        return list(entry["log"]["entries"])
    return list(entry["interactions"]) if entry.has("interactions") and not messages_of(entry.lenient()) else [entry]


def _is_conversation(node: Node) -> bool:
    return isinstance(node.value, list) and any(map(is_message, node))


def messages_held(entry: Node) -> list[Node]:
    """The messages of an entry in any of these layouts. Empty if it is in none."""
    if _is_conversation(entry):
        return list(entry)
    if request := next(filter(None, map(request_in, records_in(entry))), None):
        return request.messages
    return [entry] if is_message(entry) and (entry.has("role") or entry.has("kind", "parts")) else []


def read(source: Source) -> Iterator[Draft]:
    entries, stem = source.entries(), source.location.stem
    lists = [node for node in (*source.documents(), *entries) if _is_conversation(node)]
    if len(lists) > 1 or any(map(_is_conversation, entries)):
        for node in source.documents():
            for stray in () if _is_conversation(node) else (one for one in node.each() if not _is_conversation(one)):
                stray.stray()
        for number, node in enumerate(lists, 1):
            yield _bare_run(Draft(source, f"{stem} · {number}", node), node, list(node))
        return
    records = [(record, request_in(record)) for entry in entries for record in records_in(entry)]
    requests = [request for _, request in records if request]
    if not requests:
        yield _bare_run(Draft(source, stem), source.document(), entries)
        return
    is_traffic = any(request.is_traffic for request in requests)
    for record, request in records:
        if request is None and not (is_traffic and _is_other_call(record)):
            record.stray()
    if is_traffic:
        yield from _traffic_runs(source, requests)
        return
    for number, request in enumerate(requests, 1):
        draft = Draft(source, f"{stem} · {number}" if len(requests) > 1 else stem, request.entry)
        yield _whole_run(draft, request.entry, request.exchange())


def _bare_run(draft: Draft, at: Node, messages: list[Node]) -> Draft:
    nothing = at.holding(None)
    return _whole_run(draft, nothing, read_exchange(nothing, nothing, messages))


def _whole_run(draft: Draft, entry: Node, exchange: Exchange) -> Draft:
    run = ChatRun(draft, is_traffic=False)
    run.add(entry, Turn(exchange, [*filter(None, [exchange.system]), *exchange.history]))
    return run.finish()


def _traffic_runs(source: Source, requests: list[Request]) -> Iterator[Draft]:
    entries = {request.exchange(): request.entry for request in requests}
    runs, stem = conversations(entries), source.location.stem
    as_before = set(_first_version_runs(list(entries)))
    # Any conversation may have had a request where the file is at fault.
    faults = list(source.log.unclaimed)
    for number, turns in enumerate(runs, 1):
        source.log.unclaimed = list(faults)
        draft = Draft(source, f"{stem} · {number}" if len(runs) > 1 else stem)
        run = ChatRun(draft, is_traffic=True)
        for turn in turns:
            run.add(entries[turn.exchange], turn)
        said = (one for turn in turns for one in (*turn.new, *turn.exchange.replies))
        if tuple(id(one) for one in said if _is_step(one)) not in as_before:
            draft.mark_unmappable()
        yield run.finish()


def _is_step(said: Said) -> bool:
    return said.role == "agent" and bool(said.calls or said.parts)


def _first_version_runs(exchanges: list[Exchange]) -> Iterator[tuple[int, ...]]:
    """The replies that the reader's first version put in each run, which old notes count their steps by.

    It began a run only where a conversation that had moved on started again from the same opening.
    """

    def key_of(said: Said) -> bytes:
        parts = [[call.id, call.name] for call in said.calls], [result.id for result in said.results]
        return canonical(parts if said.calls or said.results else [said.role, said.text])

    steps: list[int] = []
    opening, longest, added = None, 0, Counter[bytes]()
    for exchange in exchanges:
        keys, seen = list(map(key_of, exchange.history)), Counter[bytes]()
        if opening is None or (keys[:2] == opening and len(keys) <= 2 < longest):
            yield tuple(steps)
            steps, opening, longest, added = [], keys[:2], 0, Counter()
        longest = max(longest, len(keys))
        for said, key in zip(exchange.history, keys, strict=True):
            seen[key] += 1
            steps += [id(said)] if seen[key] > added[key] and _is_step(said) else []
        steps += map(id, filter(_is_step, exchange.replies))
        added |= seen + Counter(map(key_of, exchange.replies))
    yield tuple(steps)
