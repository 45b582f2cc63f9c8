"""One sample's events, numbered in order, with what each ran within."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from viewer.formats.node import Node

_OWN_CONVERSATION = ("agent", "handoff", "subtask", "tool", "scorers", "scorer")


class Events:
    def __init__(self, events: Iterable[Node], pool: list[Node]) -> None:
        self._pool = pool
        self._events: list[Node] = []
        self._spans: dict[str | None, Node] = {}
        # The events that ran within each tool event, by position; under None, those that ran within none.
        self.within: dict[int | None, deque[int]] = {None: deque()}
        # The positions of the events of each kind.
        self.of_kind: dict[str | None, list[int]] = {}
        self._index(events, None)

    def __getitem__(self, position: int) -> Node:
        return self._events[position]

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
            if kind == "span_end":
                continue
            position = len(self._events)
            self._events.append(event)
            self.of_kind.setdefault(kind, []).append(position)
            self.within.setdefault(owners.get(span, outer), deque()).append(position)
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

    def input_of(self, event: Node) -> list[Node]:
        return self.referenced(event["input_refs"]) if event.get("input_refs") else event["input"].each()

    def span_name(self, event: Node) -> str | None:
        span = self._spans.get(event.text_at("span_id"))
        if span is not None and span.get("type") == "tool" and event.get("event") == "tool":
            span = self._spans.get(span.text_at("parent_id"))
        return None if span is None else span.text_at("name")

    def speaker(self, position: int) -> str | None:
        """The innermost span around an event that has a conversation of its own. None stands for the solvers."""
        span_id = self._events[position].text_at("span_id")
        # The bound ends a ring of spans.
        for _ in self._spans:
            if (span := self._spans.get(span_id)) is None:
                break
            if span.get("type") in _OWN_CONVERSATION:
                return span_id
            span_id = span.text_at("parent_id")
        return None

    def exit_code(self, position: int) -> Any:
        """Inspect's shell and Python tools drop the exit code, which only the sandbox's event keeps."""
        if "sandbox" not in self.of_kind or self._events[position].get("function") not in ("bash", "python"):
            return None
        inner = (self._events[at] for at in self.within.get(position, ()))
        codes = [one.get("result") for one in inner if (one.get("event"), one.get("action")) == ("sandbox", "exec")]
        return codes[0] if len(codes) == 1 else None
