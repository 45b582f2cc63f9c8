"""The transcript of one Inspect sample.

The final conversation is the spine. Events add times and model calls to it, and hold what it leaves out: retries,
graders, sub-agents and turns that were compacted away.
"""

import re
from collections import deque
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from viewer.files.jsontext import canonical
from viewer.formats.chat import Result, Said, add_said, add_words, batch_for, read_message, result_content
from viewer.formats.draft import Draft
from viewer.formats.model_calls import ModelCalls
from viewer.formats.settings import sampling
from viewer.formats.source import Node
from viewer.model.manifest import Json

_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_CONTAINERS = (dict, list)
_KEPT_EVENTS = ("compaction", "sample_limit", "error", "input", "info", "interrupt", "branch", "score_edit")
_EVENT_BOOKKEEPING = ("event", "uuid", "span_id", "timestamp", "working_start", "pending", "traceback_ansi")
_UNREAD_EVENTS = ("state", "store", "sample_init", "sandbox", "logger")


def expand_attachments(node: Node, texts: Json, is_complete: bool) -> None:
    """Puts each attachment's text in place of its reference, within the value itself."""
    if isinstance(node.value, dict) and node.value.get("event") in _UNREAD_EVENTS:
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
            kind, span = event["event"].text(), event["span_id"].text()
            if kind == "span_begin":
                self._spans[event["id"].text()] = event
                owners[event["id"].text()] = owners.get(event["parent_id"].text(), outer)
                unowned_span = event if event["type"].value == "tool" else unowned_span
                continue
            position = len(self._events)
            self._events.append(event)
            self._within.setdefault(owners.get(span, outer), deque()).append(position)
            # A tool's event directly follows the start of its span, inside it or beside it.
            if kind == "tool" and unowned_span is not None:
                owners[unowned_span["id"].text()], unowned_span = position, None
            if kind in ("tool", "subtask"):
                self._index(event["events"], position if kind == "tool" else owners.get(span, outer))

    def referenced(self, ranges: Node) -> list[Node]:
        messages: list[Node] = []
        for bounds in ranges:
            pair = [bound.value for bound in bounds]
            if (
                len(pair) == 2
                and all(type(bound) is int for bound in pair)
                and 0 <= pair[0] <= pair[1] <= len(self._pool)
            ):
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
            batch = batch_for(self._draft, said.at)
            for call in said.calls:
                run = runs[call.id].popleft() if runs.get(call.id) else None
                waiting.setdefault(call.id, deque()).append(run)
                event = call.at.holding(None) if run is None else self._events[run]
                self._draft.add(
                    "action",
                    call.at,
                    time=event["timestamp"].time() or time,
                    id=call.id,
                    name=call.name,
                    arguments=call.arguments,
                    batch=batch,
                    accepted=False if event["error"].lenient()["type"].value == "approval" else None,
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
            if event["event"].value == "tool":
                tool_events.setdefault(event["id"].name(), deque()).append(position)
            elif event["event"].value == "model" and not event["error"].value:
                for choice in event["output"]["choices"].each()[:1]:
                    by_id.setdefault(choice["message"]["id"].text(), deque()).append(position)
                    outputs.append((position, choice["message"]))
        by_id.pop(None, None)
        by_content = cache(partial(_by_content, outputs))
        replies: dict[int, int] = {}
        runs: dict[str | None, deque[int]] = {}
        for number, said in enumerate(conversation):
            if said.role != "agent":
                continue
            candidates = by_id.get(said.at["id"].text()) or by_content().get(_reply_key(said)) or deque()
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
            "time": event["completed"].time(),
            "duration": event["working_time"].number(),
            "error": event["error"].value,
        }

    def _add_tool_outcome(self, position: int, call_id: str | None, parent: str | None) -> None:
        event = self._events[position]
        self._add_events(position, call_id)
        if not event["pending"].value:
            output = result_content(event["result"].value)
            self._draft.add_result(event, output, id=call_id, parent=parent, **self._result_fields(event))

    def _add_events(self, owner: int | None, parent: str | None, before: int | None = None) -> None:
        queue = self._within.get(owner, deque())
        while queue and (before is None or queue[0] < before):
            position = queue.popleft()
            if position not in self._matched:
                self._add_event(position, parent)

    def _add_event(self, position: int, parent: str | None) -> None:
        event = self._events[position]
        kind, time = event["event"].value, event["timestamp"].time()
        if kind == "model":
            self._add_model_call(event, parent, is_aside=not event["error"].value)
        elif kind == "tool" and (name := event["function"].text()) is not None:
            parent = parent or self._side_thread(event)
            call_id, arguments = event["id"].name() or f"event-{position}", event["arguments"].value
            self._draft.add("action", event, time=time, id=call_id, parent=parent, name=name, arguments=arguments)
            self._add_tool_outcome(position, call_id, parent)
        elif kind == "approval":
            self._draft.add(
                "policy_decision",
                event,
                time=time,
                parent=parent,
                operation=event["call"]["function"].text(),
                allowed={"approve": True, "modify": True, "escalate": None}.get(event["decision"].text() or "", False),
                **{key: event[key].value for key in ("approver", "decision", "explanation")},
            )
        elif kind in _KEPT_EVENTS:
            self._draft.add(kind, event, time=time, parent=parent, details=event.without(*_EVENT_BOOKKEEPING))

    def _side_thread(self, event: Node) -> str | None:
        """The parent for a call that is neither in the conversation nor within another call."""
        if not self._has_agent_turns:
            return None
        span = self._spans.get(event["span_id"].text())
        if span is not None and span["type"].value == "tool":
            span = self._spans.get(span["parent_id"].text())
        name = (span["name"].text() if span is not None else None) or "outside the conversation"
        if name not in self._side_threads:
            self._side_threads.add(name)
            self._draft.add("subagent", event, id=f"agent:{name}", name=name)
        return f"agent:{name}"

    def _add_model_call(self, event: Node, parent: str | None, is_aside: bool = False) -> None:
        output, error = event["output"], event["error"].value or event["output"]["error"].value
        choices = output["choices"].each()
        messages: Any = event["input"].value
        if event["input_refs"].value:
            messages = [message.value for message in self.referenced(event["input_refs"])]
        span = self._spans.get(event["span_id"].text())
        self._calls.add(
            event,
            event["model"].text(),
            sampling(event["config"].value),
            event["tools"].value,
            time=event["timestamp"].time(),
            parent=parent,
            # Graders and the like have settings of their own, which are no change to the agent's.
            agent=(event["role"].text() or (span["name"].text() if span is not None else "aside"))
            if is_aside
            else None,
            served=None if error else output["model"].text() or None,
            input=messages,
            tool_choice=event["tool_choice"].value,
            output=choices[0].value if choices and not error and not event["pending"].value else None,
            error=error,
            usage=output["usage"].value,
            duration=event["working_time"].number(),
        )
        if is_aside and parent is not None and choices and not error:
            add_said(self._draft, Said(event, "agent", read_message(choices[0]["message"]).parts), parent=parent)
