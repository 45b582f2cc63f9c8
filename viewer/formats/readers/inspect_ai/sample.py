"""The transcript of one Inspect sample.

The final conversation is the spine. Events add times and model calls to it, and hold what it leaves out: retries,
graders, sub-agents and turns that were compacted away.
"""

import re
from collections import deque
from collections.abc import Iterable
from typing import Any

import orjson

from viewer.files.jsonforms import canonical
from viewer.formats.draft import Draft
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.source import Node
from viewer.formats.wire.chat import Result, Said, add_said, add_words, batch_for, read_message, result_content
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json
from viewer.text.times import time_text

_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_CONTAINERS = (dict, list)
_KEPT_EVENTS = ("compaction", "sample_limit", "error", "input", "info", "interrupt", "branch", "score_edit")
_EVENT_BOOKKEEPING = ("event", "uuid", "span_id", "timestamp", "working_start", "pending", "traceback_ansi")
_UNREAD_EVENTS = ("state", "store", "sample_init", "sandbox", "logger")


def expand_attachments(node: Node, texts: Json, is_complete: bool) -> None:
    """Puts each attachment's text in place of its reference, within the value itself."""
    if (isinstance(node.value, dict) and node.value.get("event") in _UNREAD_EVENTS) or not _may_refer(node.value):
        return
    pending: list[Any] = [node.value] if isinstance(node.value, _CONTAINERS) else []
    while pending:
        container = pending.pop()
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            if type(value) is str:
                if "://" in value and (match := _ATTACHMENT.fullmatch(value)):
                    if match[1] in texts:
                        container[key] = texts[match[1]]
                    elif is_complete:
                        node.fault(f"refers to {value}, which is not in the log")
            # A model event's raw request repeats the input, and carries HTTP headers.
            elif isinstance(value, _CONTAINERS) and (key != "call" or container.get("event") != "model"):
                pending.append(value)


def _may_refer(value: Any) -> bool:
    """Writing a value out and searching that takes a fifth as long as walking it."""
    try:
        text = orjson.dumps(value)
    except TypeError:
        return True
    return b"/" in text and (b'"attachment://' in text or b'"tc://' in text)


def _reply_key(said: Said) -> bytes:
    return canonical([[call.id, call.name] for call in said.calls] or said.text)


def _by_content(outputs: list[tuple[int, Node]]) -> dict[bytes, deque[int]]:
    """For older logs, whose messages have no ids."""
    positions: dict[bytes, deque[int]] = {}
    for position, message in outputs:
        positions.setdefault(_reply_key(read_message(message.lenient())), deque()).append(position)
    return positions


class Sample:
    def __init__(self, draft: Draft, calls: ModelCalls, events: list[Node], pool: list[Node]) -> None:
        self._draft = draft
        self._calls = calls
        self._pool = pool
        self._events: list[Node] = []
        # The events that ran within each tool event, by position; under None, those that ran within none.
        self._within: dict[int | None, deque[int]] = {None: deque()}
        self._spans: dict[str | None, Node] = {}
        # Positions of the events that the conversation accounts for.
        self._matched: set[int] = set()
        self._side_threads: set[str] = set()
        self._has_agent_turns = True
        self._index(events, None)

    def _index(self, events: Iterable[Node], outer: int | None) -> None:
        owners: dict[str | None, int | None] = {}
        unowned_span: Node | None = None
        for event in events:
            kind, span = event.text_at("event"), event.text_at("span_id")
            if kind == "span_begin":
                self._spans[event.text_at("id")] = event
                owners[event.text_at("id")] = owners.get(event.text_at("parent_id"), outer)
                unowned_span = event if event.get("type") == "tool" else unowned_span
                continue
            position = len(self._events)
            self._events.append(event)
            self._within.setdefault(owners.get(span, outer), deque()).append(position)
            # A tool's event directly follows the start of its span, inside it or beside it.
            if kind == "tool" and unowned_span is not None:
                owners[unowned_span.text_at("id")], unowned_span = position, None
            if kind in ("tool", "subtask") and event.get("events") != []:
                self._index(event["events"], position if kind == "tool" else owners.get(span, outer))

    def referenced(self, ranges: Node) -> list[Node]:
        messages: list[Node] = []
        for bounds in ranges:
            pair = bounds.value if type(bounds.value) is list else [bound.value for bound in bounds]
            if list(map(type, pair)) == [int, int] and 0 <= pair[0] <= pair[1] <= len(self._pool):
                messages += self._pool[pair[0] : pair[1]]
            else:
                bounds.fault("refers to messages that are not in the log")
        return messages

    def add(self, messages: list[Node]) -> None:
        conversation = list(map(read_message, messages))
        replies, runs = self._match(conversation)
        # A sample that crashed may not have got its turns into the conversation.
        self._has_agent_turns = any(said.role == "agent" for said in conversation)
        waiting: dict[str | None, deque[int | None]] = {}
        for number, said in enumerate(conversation):
            for result in said.results:
                self._add_result(result, waiting[result.id].popleft() if waiting.get(result.id) else None)
            time = None
            if number in replies:
                self._add_events(None, None, before=replies[number])
                self._add_model_call(self._events[replies[number]], None)
                time = self._events[replies[number]].first("completed", "timestamp").time()
            add_words(self._draft, said, time=time)
            batch = batch_for(self._draft, said.at) if said.calls else None
            for call in said.calls:
                run = runs[call.id].popleft() if runs.get(call.id) else None
                waiting.setdefault(call.id, deque()).append(run)
                event = call.at.holding(None) if run is None else self._events[run]
                error = event.get("error")
                self._draft.add(
                    "action",
                    call.at,
                    time=time_text(event.get("timestamp")) or time,
                    id=call.id,
                    name=call.name,
                    arguments=call.arguments,
                    batch=batch,
                    accepted=False if isinstance(error, dict) and error.get("type") == "approval" else None,
                )
        for call_id, unanswered in waiting.items():
            for run in unanswered:
                if run is not None:
                    self._add_tool_outcome(run, call_id, None)
        self._add_events(None, None)

    def _match(self, conversation: list[Said]) -> tuple[dict[int, int], dict[str | None, deque[int]]]:
        """The model event behind each reply, and the tool events of each call id."""
        by_id: dict[str | None, deque[int]] = {}
        outputs: list[tuple[int, Node]] = []
        tool_events: dict[str | None, deque[int]] = {}
        for position, event in enumerate(self._events):
            kind = event.get("event")
            if kind == "tool":
                tool_events.setdefault(event["id"].name(), deque()).append(position)
            elif kind == "model" and not event.get("error"):
                for choice in event["output"]["choices"].each()[:1]:
                    message = choice["message"]
                    by_id.setdefault(message.text_at("id"), deque()).append(position)
                    outputs.append((position, message))
        by_id.pop(None, None)
        by_content = None
        replies: dict[int, int] = {}
        runs: dict[str | None, deque[int]] = {}
        for number, said in enumerate(conversation):
            if said.role != "agent":
                continue
            if not (candidates := by_id.get(said.at.text_at("id"))):
                by_content = _by_content(outputs) if by_content is None else by_content
                candidates = by_content.get(_reply_key(said)) or deque()
            while candidates and candidates[0] in self._matched:
                candidates.popleft()
            if candidates:
                replies[number] = candidates.popleft()
                self._matched.add(replies[number])
            for call in said.calls:
                later = (at for at in tool_events.get(call.id, ()) if at > replies.get(number, -1))
                if (run := next(later, None)) is not None:
                    tool_events[call.id].remove(run)
                    runs.setdefault(call.id, deque()).append(run)
                    self._matched.add(run)
        return replies, runs

    def _add_result(self, result: Result, run: int | None) -> None:
        fields: Json = {}
        if run is not None:
            self._add_events(run, result.id)
            fields = self._result_fields(self._events[run])
        self._draft.add_result(result.at, result.output, result.name, id=result.id, **fields | {"error": result.error})

    @staticmethod
    def _result_fields(event: Node) -> Json:
        # Inspect's own `truncated` is left out: the model saw the shortened result, and that is kept whole.
        return {
            "time": time_text(event.get("completed")),
            "duration": event["working_time"].number(),
            "error": event.get("error"),
        }

    def _add_tool_outcome(self, position: int, call_id: str | None, parent: str | None) -> None:
        event = self._events[position]
        self._add_events(position, call_id)
        if not event.get("pending"):
            output = result_content(event.get("result"))
            self._draft.add_result(event, output, id=call_id, parent=parent, **self._result_fields(event))

    def _add_events(self, owner: int | None, parent: str | None, before: int | None = None) -> None:
        queue = self._within.get(owner, deque())
        while queue and (before is None or queue[0] < before):
            position = queue.popleft()
            if position not in self._matched:
                self._add_event(position, parent)

    def _add_event(self, position: int, parent: str | None) -> None:
        event = self._events[position]
        kind, time = event.get("event"), time_text(event.get("timestamp"))
        if kind == "model":
            self._add_model_call(event, parent, is_aside=not event.get("error"))
        elif kind == "tool" and (name := event.text_at("function")) is not None:
            parent = parent or self._side_thread(event)
            call_id, arguments = event["id"].name() or f"event-{position}", event.get("arguments")
            self._draft.add("action", event, time=time, id=call_id, parent=parent, name=name, arguments=arguments)
            self._add_tool_outcome(position, call_id, parent)
        elif kind == "approval":
            self._draft.add(
                "policy_decision",
                event,
                time=time,
                parent=parent,
                operation=event["call"].text_at("function"),
                allowed={"approve": True, "modify": True, "escalate": None}.get(event.text_at("decision") or "", False),
                **{key: event[key].value for key in ("approver", "decision", "explanation")},
            )
        elif kind in _KEPT_EVENTS:
            self._draft.add(kind, event, time=time, parent=parent, details=event.without(*_EVENT_BOOKKEEPING))

    def _side_thread(self, event: Node) -> str | None:
        """The parent for a call that is neither in the conversation nor within another call."""
        if not self._has_agent_turns:
            return None
        span = self._spans.get(event.text_at("span_id"))
        if span is not None and span.get("type") == "tool":
            span = self._spans.get(span.text_at("parent_id"))
        name = (span.text_at("name") if span is not None else None) or "outside the conversation"
        if name not in self._side_threads:
            self._side_threads.add(name)
            self._draft.add("subagent", event, id=f"agent:{name}", name=name)
        return f"agent:{name}"

    def _add_model_call(self, event: Node, parent: str | None, is_aside: bool = False) -> None:
        output = event["output"]
        error, choices = event.get("error") or output.get("error"), output["choices"].each()
        messages: Any = event.get("input")
        if event.get("input_refs"):
            messages = [message.value for message in self.referenced(event["input_refs"])]
        span = self._spans.get(event.text_at("span_id"))
        self._calls.add(
            event,
            event.text_at("model"),
            sampling(event.get("config")),
            event.get("tools"),
            time=time_text(event.get("timestamp")),
            parent=parent,
            # Graders and the like have settings of their own, which are no change to the agent's.
            agent=(event.text_at("role") or (span.text_at("name") if span is not None else "aside"))
            if is_aside
            else None,
            served=None if error else output.text_at("model") or None,
            input=messages,
            tool_choice=event.get("tool_choice"),
            output=choices[0].value if choices and not error and not event.get("pending") else None,
            error=error,
            usage=output.get("usage"),
            duration=event["working_time"].number(),
        )
        if is_aside and parent is not None and choices and not error:
            add_said(self._draft, Said(event, "agent", read_message(choices[0]["message"]).parts), parent=parent)
