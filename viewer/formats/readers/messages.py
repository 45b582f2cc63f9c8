"""Plain OpenAI or Anthropic messages: bare, wrapped with their request and response, or as recorded HTTP exchanges."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from viewer.files.jsonforms import canonical
from viewer.formats.draft import Draft, optional_digest, prompt_task, reward_outcome, section, stated
from viewer.formats.kit.model_calls import ModelCalls, reply_facts
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Node, Source
from viewer.formats.wire import streams
from viewer.formats.wire.chat import Said, add_said, add_text, is_message, messages_in, opening_of, read_message
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_HISTORY_KEYS = ("messages", "input", "contents", "conversation", "traj", "history", "trajectory")
_REQUEST_KEYS = ("request", "responses_create_params", "body", "params")
# A wrapper mixes the request's parameters with fields of its own, so only these are taken from it.
_PARAMETERS = (
    *("temperature", "top_p", "top_k", "seed", "max_tokens", "max_completion_tokens", "max_output_tokens", "stop"),
    *("stop_sequences", "frequency_penalty", "presence_penalty", "reasoning", "reasoning_effort", "thinking"),
    *("tool_choice", "parallel_tool_calls", "response_format", "logit_bias"),
)


class _Exchange(NamedTuple):
    entry: Node
    request: Node
    history: list[Node]
    response: Node


def _history(request: Node) -> list[Node]:
    for key in _HISTORY_KEYS:
        items = request[key].parsed()
        if isinstance(items.value, list) and any(map(is_message, items)):
            return list(items)
    is_prompt = request.has("model") and isinstance(request.value.get("input"), str)
    return [request["input"].holding({"role": "user", "content": request.value["input"]})] if is_prompt else []


def _body(part: Node) -> Node:
    body = part["body"] if part.has("body") else part
    return (body["string"] if body.has("string") else body).parsed()


def _exchange(entry: Node) -> _Exchange | None:
    if not isinstance(entry.value, dict):
        return None
    for request in (entry, *(_body(entry[key]) for key in _REQUEST_KEYS if entry.has(key))):
        if isinstance(request.value, dict) and (history := _history(request)):
            return _Exchange(entry, request, history, _body(entry["response"].parsed()))
    return None


def _is_conversation(node: Node) -> bool:
    return isinstance(node.value, list) and any(map(is_message, node))


def _is_ours(entry: Node) -> bool:
    return bool(_is_conversation(entry) or _exchange(entry) or (is_message(entry) and entry.has("role")))


def recognises(source: Source) -> Score:
    return Score.EMBEDDED.when(source.holds(_is_ours))


def read(source: Source) -> Iterator[Draft]:
    entries, documents, stem = source.entries(), source.documents(), source.location.stem
    conversations = [node for node in (*documents, *entries) if _is_conversation(node)]
    if len(conversations) > 1 or any(map(_is_conversation, entries)):
        for number, node in enumerate(conversations, 1):
            yield _run(Draft(source, f"{stem} · {number}", node), [_bare(node, list(node))])
    elif not source.holds(_exchange):
        yield _run(Draft(source, stem), [_bare(source.document(), entries)])
    elif source.holds(lambda entry: entry.has("request") and _exchange(entry)):
        # An HTTP log also holds calls that are not to a model.
        runs = _threads(list(filter(None, map(_exchange, entries))))
        for number, exchanges in enumerate(runs, 1):
            yield _run(Draft(source, f"{stem} · {number}" if len(runs) > 1 else stem), exchanges, is_http=True)
    else:
        exchanges = list(filter(None, map(_exchange, source.matching(_exchange))))
        for number, exchange in enumerate(exchanges, 1):
            yield _run(Draft(source, f"{stem} · {number}" if len(exchanges) > 1 else stem, exchange.entry), [exchange])


def _bare(at: Node, messages: list[Node]) -> _Exchange:
    nothing = at.holding(None)
    return _Exchange(nothing, nothing, messages, nothing)


def _threads(exchanges: list[_Exchange]) -> list[list[_Exchange]]:
    """One run, unless a conversation that has moved on starts again from the same opening."""
    runs: list[list[_Exchange]] = []
    opening, longest = b"", 0
    for exchange in exchanges:
        start = canonical([_key(read_message(message.lenient())).decode() for message in exchange.history[:2]])
        if not runs or (start == opening and len(exchange.history) <= 2 < longest):
            runs.append([])
            opening, longest = start, 0
        runs[-1].append(exchange)
        longest = max(longest, len(exchange.history))
    return runs


def _key(said: Said) -> bytes:
    """The same for a reply and for its echo in later requests, which may drop or add fields."""
    parts = [[call.id, call.name] for call in said.calls], [result.id for result in said.results]
    return canonical(parts if said.calls or said.results else [said.role, said.text])


def _run(draft: Draft, exchanges: list[_Exchange], is_http: bool = False) -> Draft:
    calls, added = ModelCalls(draft), Counter[bytes]()
    for exchange in exchanges:
        request, seen = exchange.request, Counter[bytes]()
        system = request.first("system", "instructions")
        if system.value:
            text = read_message(system.holding({"role": "system", "content": system.value})).text
            if not added[key := canonical(["system", text])]:
                added[key] += 1
                add_text(draft, system, "system", text)
        # Each request repeats the conversation, so a message is new when it is there more often than before.
        for said in map(read_message, exchange.history):
            seen[key := _key(said)] += 1
            if seen[key] > added[key]:
                added[key] += 1
                add_said(draft, said, time=said.at.lenient()["timestamp"].time())
        for said in _add_response(draft, calls, exchange, is_http):
            seen[key := _key(said)] += 1
            added[key] = max(added[key], seen[key])
    draft.manifest = _manifest(draft, calls, exchanges[0], is_http)
    return draft


def _add_response(draft: Draft, calls: ModelCalls, exchange: _Exchange, is_http: bool) -> list[Said]:
    entry, request, history, response = exchange
    is_whole = True
    if streams.is_stream(response.value):
        body, is_whole = streams.joined(response)
        response = response.holding(body)
    options, given, echoed = entry["kwargs"].lenient(), request.lenient(), response.lenient()
    requested = given["model"].text() or options["model"].text()
    parameters = sampling(
        {key: echoed[key].value for key in _PARAMETERS} if not is_http else None,
        request.value if request is not entry else {key: given[key].value for key in _PARAMETERS},
        options.value,
    )
    tools = given.first("tools", "functions").value or options["tools"].value or echoed["tools"].value
    if not response:
        calls.declare(requested, parameters)
        calls.tools = calls.tools or (tools if isinstance(tools, list) else None)
        return []
    replies = list(map(read_message, messages_in(response)))
    time = echoed.first("created", "created_at").time() or entry.lenient()["timestamp"].time()
    # A rollout gives several turns as one response, and the input of each is not recorded.
    is_one_turn = not any(said.results for said in replies)
    system: Any = request.first("system", "instructions").value
    sent = [*([{"role": "system", "content": system}] if system else ()), *(message.value for message in history)]
    calls.add(
        response,
        requested,
        parameters,
        tools,
        time=time,
        input=sent if is_one_turn else None,
        output=[said.at.value for said in replies] or echoed.text(),
        error=echoed["error"].value,
        truncated=not is_whole or None,
        **reply_facts(response),
    )
    if not is_whole:
        response.fault("is a stream that is cut off or damaged")
    for said in replies:
        add_said(draft, said, time=time)
    if not replies:
        add_text(draft, response, "agent", echoed.text())
    return replies


def _manifest(draft: Draft, calls: ModelCalls, first: _Exchange, is_http: bool) -> Json:
    system, prompt = opening_of(draft)
    entry, main = first.entry.lenient(), (calls.models or {}).get("main", {})
    listed = None if is_http else main.get("served")
    return stated(
        {
            "started": next((event["time"] for event in draft.events if "time" in event), None),
            "task": prompt_task(prompt, system, calls.tools),
            "agent": section(prompt_sha256=optional_digest(system), tools=calls.tools),
            "models": calls.models,
            "capture": section(
                boundaries=["model", "tool"] if is_http else ["tool"],
                source=section(listed_model=listed, id=entry["id"].value),
            ),
            "outcome": reward_outcome(entry["reward"].number()),
        }
    )


READER = Reader("messages", "OpenAI or Anthropic messages", recognises, read)
