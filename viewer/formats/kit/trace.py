"""Turns a tree of timed spans into a transcript. OpenTelemetry, Langfuse and LangSmith all come down to this.

Tool spans at any depth are steps, in the order they started: a trace does not reliably say which agent is the
top-level one. Without tool spans, the calls in the models' replies are the steps.
"""

from collections import Counter
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, optional_digest, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.source import Node
from viewer.formats.wire.chat import Call, Result, Said, add_text, add_words, messages_in, read_message, result_content
from viewer.model.manifest import Json
from viewer.text.times import nanoseconds, time_text


class Kind(Enum):
    MODEL = "model"
    TOOL = "tool"
    AGENT = "agent"
    RETRIEVAL = "retrieval"
    OTHER = "other"


@dataclass(eq=False)
class Span:
    at: Node
    id: str | None
    parent: str | None
    name: str
    kind: Kind
    # As the source wrote them.
    start: Any = None
    end: Any = None
    # None where not recorded.
    input: Any = None
    output: Any = None
    error: Any = None
    call_id: str | None = None
    requested: str | None = None
    served: str | None = None
    fingerprint: str | None = None
    parameters: Json | None = None
    tools: Any = None
    usage: Any = None
    cost: Any = None
    above: "Span | None" = field(default=None, repr=False)

    def messages(self, value: Any) -> list[Said]:
        return [read_message(message) for message in messages_in(self.at.holding(value))]

    def nearest(self, *kinds: Kind) -> "Span | None":
        span = self.above
        while span is not None and span.kind not in kinds:
            span = span.above
        return span

    @property
    def duration(self) -> float | None:
        start, end = nanoseconds(self.start), nanoseconds(self.end)
        return None if start is None or end is None else (end - start) / 1e9


def link(spans: list[Span]) -> tuple[list[Span], list[tuple[Span, str]]]:
    """The spans with their parents set and exact repeats dropped, and what is wrong with how they fit together."""
    by_id: dict[str | None, Span] = {}
    kept, faults = [], []
    for span in spans:
        first = by_id.setdefault(span.id, span) if span.id else span
        if first is not span and canonical(first.at.value) == canonical(span.at.value):
            span.at.remark(f"repeats the span {span.id} exactly, and is shown once")
            continue
        if first is not span:
            faults.append((span, f"has the id of another span ({span.id}); both are shown"))
        kept.append(span)
    for span in kept:
        parent = ancestor = by_id.get(span.parent) if span.parent else None
        while ancestor is not None and ancestor is not span:
            ancestor = ancestor.above
        if ancestor is span:
            faults.append((span, f"is its own ancestor ({span.id})"))
        else:
            span.above = parent
    return kept, faults + _orphans(kept, by_id)


def _orphans(spans: list[Span], by_id: dict[str | None, Span]) -> list[tuple[Span, str]]:
    """One span for each lost parent of the agent's work. Exports often leave out parts of the plumbing around it."""
    tops: dict[Span, None] = {}
    for top in (span for span in spans if span.kind not in (Kind.OTHER, Kind.AGENT)):
        while top.above is not None:
            top = top.above
        tops[top] = None
    # A whole trace may hang from a span of the service that called it.
    if len(tops) == 1 and (next(iter(tops)).kind in (Kind.OTHER, Kind.AGENT) or all(span.parent for span in spans)):
        return []
    lost = {top.parent: top for top in reversed(tops) if top.parent and top.parent not in by_id}
    return [(top, f"has a parent that is not in the log ({parent})") for parent, top in lost.items()]


def _merge_doubled_calls(spans: list[Span]) -> None:
    """Two instrumentations can each report one model call, one inside the other. The inner one stands for both."""
    inner: dict[Span, list[Span]] = {}
    for span in spans:
        outer = span.nearest(Kind.MODEL, Kind.TOOL, Kind.AGENT) if span.kind is Kind.MODEL else None
        if outer is not None and outer.kind is Kind.MODEL:
            inner.setdefault(outer, []).append(span)
    for outer, calls in inner.items():
        outer.kind = Kind.OTHER
        for name in (item.name for item in fields(Span) if len(calls) == 1):
            if getattr(calls[0], name) is None:
                setattr(calls[0], name, getattr(outer, name))


class Trace:
    def __init__(self, draft: Draft, spans: list[Span], is_ordered: bool = False) -> None:
        self._draft = draft
        self.calls = ModelCalls(draft)
        self.spans, self._faults = link(spans)
        if not is_ordered:
            self.spans.sort(key=lambda span: nanoseconds(span.start) or 0)
        _merge_doubled_calls(self.spans)
        self.root = next((span for span in self.spans if span.above is None), None)
        models = [span for span in self.spans if span.kind is Kind.MODEL]
        self._inputs = {span: span.messages(span.input) for span in models}
        self._outputs = {span: span.messages(span.output) for span in models}
        self._results = {
            result.id: result for span in models for said in self._inputs[span] for result in said.results if result.id
        }
        self._has_tool_spans = any(span.kind is Kind.TOOL for span in self.spans)
        self._heard: Counter[bytes] = Counter()
        self._running: list[Span] = []
        # The calls of each agent's last reply that no span has run yet, with their batch.
        self._asked: dict[Span | None, tuple[list[Call], str]] = {}
        self._unanswered: list[Call] = []

    def add(self) -> None:
        faults: dict[Span, list[str]] = {}
        for span, fault in self._faults:
            faults.setdefault(span, []).append(fault)
        root = self.root
        is_wrapper = root is not None and root.kind in (Kind.AGENT, Kind.OTHER)
        if root and is_wrapper and not any(self._inputs.values()):
            add_text(self._draft, root.at.holding(None), "user", self.opening(), time=time_text(root.start))
        for span in self.spans:
            self._finish_tools(nanoseconds(span.start))
            for fault in faults.get(span, ()):
                span.at.fault(fault)
            if span.requested or span.served:
                self.calls.declare(span.requested, span.parameters, span.served)
            if span.kind is Kind.MODEL:
                self._add_model_call(span)
            elif span.kind is Kind.TOOL:
                self._start_tool(span)
            elif span.kind is Kind.RETRIEVAL:
                place = self._place(span)
                self._draft.add("retrieval", span.at, index=span.name, query=span.input, documents=span.output, **place)
            elif self._unanswered:
                self._answer_from_span(span)
        self._finish_tools(None)
        if root and is_wrapper and not any(self._outputs.values()):
            said = [one.text for one in root.messages(root.output) if one.role == "agent" and one.text]
            add_text(self._draft, root.at, "agent", said[-1] if said else root.output, time=time_text(root.end))

    def _place(self, span: Span, time: Any = None) -> Json:
        agent = span.nearest(Kind.AGENT)
        return {"time": time_text(time or span.start), "agent": agent.name if agent else None}

    def _add_model_call(self, span: Span) -> None:
        place, counts = self._place(span), Counter[bytes]()
        for said in self._inputs[span]:
            self._answer_from(said.results, place)
            # Each request repeats the conversation, so a message is new when it is there more often than before.
            if said.role != "agent" and said.parts:
                counts[key := canonical([said.role, said.text])] += 1
                if counts[key] > self._heard[key]:
                    self._heard[key] += 1
                    add_words(self._draft, said, time=place["time"])
        self.calls.add(
            span.at,
            span.requested,
            span.parameters,
            span.tools,
            duration=span.duration,
            **{
                key: getattr(span, key)
                for key in ("served", "fingerprint", "input", "output", "error", "usage", "cost")
            },
            **place,
        )
        replies, time = self._outputs[span], time_text(span.end or span.start)
        for said in replies:
            add_words(self._draft, said, time=time)
        if not replies and isinstance(span.output, str):
            add_text(self._draft, span.at, "agent", span.output, time=time)
        calls, batch = [call for said in replies for call in said.calls], f"b{len(self._draft.events)}"
        self._asked[span.nearest(Kind.AGENT, Kind.TOOL)] = calls, batch
        for call in () if self._has_tool_spans else calls:
            self._unanswered.append(call)
            action = {"id": call.id, "name": call.name, "arguments": call.arguments, "batch": batch}
            self._draft.add("action", span.at, **action, **self._place(span, span.end))

    def _answer_from(self, results: list[Result], place: Json) -> None:
        for result in results:
            answers = (
                call for call in self._unanswered if call.id == result.id and (call.id or call.name == result.name)
            )
            if call := next(answers, None):
                self._unanswered.remove(call)
                output, error = result.output, result.error
                self._draft.add_result(result.at, output, call.name, id=call.id, error=error, time=place["time"])

    def _answer_from_span(self, span: Span) -> None:
        """Older traces give a tool's run as a plain span of the tool's name."""
        call = next((call for call in self._unanswered if call.name == span.name), None)
        if call and call.id not in self._results and span.output is not None:
            self._unanswered.remove(call)
            self._draft.add_result(span.at, _tool_output(span), call.name, id=call.id, time=time_text(span.end))

    def _start_tool(self, span: Span) -> None:
        owner = span.nearest(Kind.AGENT, Kind.TOOL)
        asked, batch = self._asked.get(owner, ([], ""))
        by_id = (call for call in asked if call.id and call.id == span.call_id)
        call = next(by_id, None) or next((call for call in asked if span.name.endswith(call.name)), None)
        if call:
            asked.remove(call)
            span.call_id = span.call_id or call.id
            span.input = call.arguments if span.input is None else span.input
        else:
            # Calls that run at the same time have no order either.
            last = self._draft.events[-1] if self._draft.events else {}
            is_beside = any(other.nearest(Kind.AGENT, Kind.TOOL) is owner for other in self._running)
            batch = str(last["batch"]) if is_beside and last.get("batch") else f"b{len(self._draft.events)}"
        call_id, outer = span.call_id or span.id or f"call-{len(self._draft.events)}", span.nearest(Kind.TOOL)
        self._draft.add(
            "action",
            span.at,
            id=call_id,
            name=span.name,
            arguments=parse_embedded(span.input),
            # Arguments that were not recorded must not pass for none.
            truncated=span.input is None or None,
            batch=batch,
            within=outer.name if outer else None,
            **self._place(span),
        )
        span.call_id = call_id
        self._running.append(span)

    def _finish_tools(self, now: int | None) -> None:
        def end_of(span: Span) -> int:
            return nanoseconds(span.end) or nanoseconds(span.start) or 0

        ended = [span for span in self._running if now is None or end_of(span) <= now]
        for span in sorted(ended, key=end_of):
            self._running.remove(span)
            output, told = _tool_output(span), self._results.get(span.call_id or "")
            if span.output is None and told:
                output = told.output
            if output is not None or span.error is not None:
                details = {"error": span.error, "duration": span.duration, "time": time_text(span.end)}
                self._draft.add_result(span.at, output, span.name, id=span.call_id, **details)

    def opening(self) -> Any:
        """The first user message, or failing that the input of the trace."""
        for span in self.spans:
            said = self._inputs.get(span) or (span.messages(span.input) if span is self.root else [])
            if text := next((one.text for one in said if one.role == "user" and one.parts), None):
                return text
        return next((span.input for span in self.spans if span.kind is not Kind.TOOL and span.input is not None), None)

    def manifest(self, agent: Json, source: Json, **sections: Any) -> Json:
        """`agent` and `source` are what the container adds to those sections."""
        prompts = (one.text for said in self._inputs.values() for one in said if one.role in ("system", "developer"))
        named = next((span.name for span in self.spans if span.kind is Kind.AGENT), None)
        described = {"name": named, "prompt_sha256": optional_digest(next(prompts, None)), "tools": self.calls.tools}
        error = self.root.error if self.root else None
        return stated(
            {
                "started": time_text(self.spans[0].start) if self.spans else None,
                "agent": stated(agent) | stated(described) or None,
                "models": self.calls.models,
                # Spans can be sampled and their content left out, so no boundary is known to be complete.
                "capture": section(source=stated(source) or None),
                "outcome": section(status="error", message=str(error)) if error else None,
            }
        ) | stated(sections)


def _tool_output(span: Span) -> Any:
    """Without the message that frameworks wrap a result in, whose ids differ from run to run."""
    if isinstance(span.output, dict):
        results = [result for said in span.messages(span.output) for result in said.results]
        if len(results) == 1 and results[0].id:
            span.error = span.error or results[0].error
            return results[0].output
    return result_content(span.output)
