"""Turns a tree of timed spans into a transcript. Every tracing format comes down to this.

Tool spans at any depth are steps, in the order they started: a trace does not reliably say which agent is the
top-level one. Without tool spans, the calls in the models' replies are the steps.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.kit.span_tree import Kind, Span, link, merge_doubled
from viewer.formats.wire.chat import Call, Result, add_call, add_text, add_words, result_content
from viewer.model.manifest import Json
from viewer.model.placeholders import is_placeholder
from viewer.text import show_value
from viewer.text.times import nanoseconds, time_text

# What OpenInference writes in place of content that it was told to hide.
_WITHHELD = "__REDACTED__"


class Trace:
    def __init__(self, draft: Draft, spans: list[Span], is_ordered: bool = False) -> None:
        self._draft = draft
        self.calls = ModelCalls(draft)
        self.spans, self._faults = link(spans)
        if not is_ordered:
            self.spans.sort(key=lambda span: nanoseconds(span.start) or 0)
            # Spans without a time sort first.
            for span in takewhile(lambda span: nanoseconds(span.start) is None, self.spans):
                if isinstance(span.start, str) and span.start and len(self.spans) > 1:
                    start = show_value(span.start, 40)
                    self._faults.append((span, f"starts at {start}, which is not an ISO time, so its order is unknown"))
                    break
        for source in dict.fromkeys(span.at.source for span in spans):
            draft.uses(source)
        self._doubles = merge_doubled(self.spans)
        self.root = next((span for span in self.spans if span.above is None), None)
        models = [span for span in self.spans if span.kind is Kind.MODEL]
        self._inputs = {span: span.messages(span.input) for span in models}
        self._outputs = {span: span.messages(span.output) for span in models}
        self._results = {
            result.id: result for span in models for said in self._inputs[span] for result in said.results if result.id
        }
        self._asked_ids = Counter(call.id for span in models for said in self._outputs[span] for call in said.calls)
        self._has_tool_spans = any(span.kind is Kind.TOOL for span in self.spans)
        self._had_tool_spans = any(span.kind is Kind.TOOL and not span.is_new for span in self.spans)
        # The calls in the replies, and the one that each tool span ran.
        self._all_asked: list[Call] = []
        self._all_run: list[Call | None] = []
        self._heard: Counter[bytes] = Counter()
        # The tools that have started, each with the time at which it ends.
        self._running: dict[Span, int] = {}
        # The calls of each agent's last reply that no span has run yet, with their batch.
        self._asked: dict[Span | None, tuple[list[Call], str]] = {}
        self._unanswered: list[Call] = []

    def add(self) -> None:
        faults: dict[Span, list[str]] = {}
        for span, fault in self._faults:
            faults.setdefault(span, []).append(fault)
        root, parents = self.root, {span.above for span in self.spans}
        is_wrapper = root is not None and root.kind in (Kind.AGENT, Kind.OTHER)
        if root and is_wrapper and not any(self._inputs.values()):
            add_text(self._draft, root.at.holding(None), "user", self.opening(), time=time_text(root.start))
        for span in self.spans:
            if self._running:
                self._finish_tools(nanoseconds(span.start))
            if not (self._running or self._unanswered or any(calls for calls, _ in self._asked.values())):
                self._draft.settle()
            for fault in faults.get(span, ()):
                span.at.fault(fault)
            self._add_span(span, is_leaf=span not in parents)
        self._finish_tools(None)
        if root and is_wrapper and not any(self._outputs.values()):
            said = [one.text for one in root.messages(root.output) if one.role == "agent" and one.text]
            with self._marking(root):
                add_text(self._draft, root.at, "agent", said[-1] if said else root.output, time=time_text(root.end))
        # Before these tool spans were known for such, the steps were the calls in the replies.
        were_steps = [id(call) for call in self._all_asked if not call.is_new]
        if self._has_tool_spans and not self._had_tool_spans and were_steps != list(map(id, self._all_run)):
            self._draft.mark_unmappable()

    def _add_span(self, span: Span, is_leaf: bool) -> None:
        if span.requested or span.served:
            self.calls.declare(span.requested, span.parameters, span.served)
        if span.kind is Kind.MODEL:
            with self._marking(span):
                self._add_model_call(span)
        elif span.kind is Kind.TOOL:
            self._start_tool(span)
        elif span.kind is Kind.RETRIEVAL:
            place = self._place(span)
            self._draft.add("retrieval", span.at, index=span.name, query=span.input, documents=span.output, **place)
        elif span in self._doubles:
            self._draft.mark_dropped(0 if span.is_new else 1)
        # A span with others inside it groups them, whatever its type is called.
        elif span.unknown_type and is_leaf:
            self._draft.unread(span.at, span.unknown_type)
        elif self._unanswered:
            self._answer_from_span(span)

    @contextmanager
    def _marking(self, span: Span) -> Iterator[None]:
        start = len(self._draft.events)
        yield
        if span.is_new:
            self._draft.mark_new(*self._draft.events[start:])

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
        self._asked[owner := span.nearest(Kind.AGENT, Kind.TOOL)] = calls, batch
        if not calls or not self._has_tool_spans:
            del self._asked[owner]
        self._all_asked += [call._replace(is_new=True) for call in calls] if span.is_new else calls
        for call in () if self._has_tool_spans else calls:
            self._unanswered.append(call)
            add_call(self._draft, call, span.at, batch=batch, **self._place(span, span.end))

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
        call = _call_behind(span, asked) if asked else None
        self._all_run.append(call)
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
        fields = {
            "id": call_id,
            "name": span.name,
            "arguments": parse_embedded(span.input),
            # Arguments that were not recorded must not pass for none.
            "truncated": span.input is None or is_placeholder(span.input) or None,
            "batch": batch,
            "within": outer.name if outer else None,
        }
        action = self._draft.add_given("action", span.at, fields | self._place(span))
        if span.is_new and self._had_tool_spans:
            self._draft.mark_new(action)
        span.call_id = call_id
        self._running[span] = nanoseconds(span.end) or nanoseconds(span.start) or 0

    def _finish_tools(self, now: int | None) -> None:
        ended = [span for span, end in self._running.items() if now is None or end <= now]
        for span in sorted(ended, key=self._running.__getitem__):
            del self._running[span]
            output, told = _tool_output(span), self._results.get(span.call_id or "")
            if span.output is None and told:
                output = told.output
            # A tool that returns its failure leaves its span looking sound, but the model is told.
            span.error = span.error or (told.error if told and self._asked_ids[span.call_id] <= 1 else None)
            if output is not None or span.error is not None:
                ending = {"id": span.call_id, "exit_code": span.exit_code, "error": span.error}
                times = {"duration": span.duration, "time": time_text(span.end)}
                self._draft.add_given_result(span.at, output, span.name, ending | times)
            if span is not self.root:
                span.input = span.output = None

    def task(self, prompt: Any, *context: Any, name: str | None = None, **more: Any) -> Json | None:
        """It has no id if the prompt is missing or withheld, so that unrelated traces do not share one."""
        task = prompt_task(None if _is_withheld(prompt) else prompt, *context, name=name, **more) or {}
        return task if "id" in task else stated({"name": (self.root and self.root.name) or None}) | task or None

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


def _call_behind(span: Span, asked: list[Call]) -> Call | None:
    by_id = (call for call in asked if call.id and call.id == span.call_id)
    return next(by_id, None) or next((call for call in asked if span.name.endswith(call.name)), None)


def _tool_output(span: Span) -> Any:
    """Without the message that frameworks wrap a result in, whose ids differ from run to run."""
    if isinstance(span.output, dict):
        results = [result for said in span.messages(span.output) for result in said.results]
        if len(results) == 1 and results[0].id:
            span.error = span.error or results[0].error
            return results[0].output
    # An MCP server reports a failure inside its result.
    result = parse_embedded(span.output) if "isError" in str(span.output)[-200:] else span.output
    if isinstance(result, dict) and result.get("isError") is True:
        span.error = span.error or True
    return result_content(span.output)


def _is_withheld(prompt: Any) -> bool:
    return is_placeholder(prompt) or _WITHHELD in (prompt if isinstance(prompt, str) else repr(prompt))
