"""The transcript of one Inspect sample.

The agent's turns are the spine. Events add times and model calls to it, and hold what it leaves out: retries,
decisions, graders and sub-agents.
"""

from bisect import bisect_right
from collections import Counter, deque

from viewer.formats.draft import Draft
from viewer.formats.kit.benchmarks import exit_fields
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node, record_type
from viewer.formats.readers.inspect_ai.events import Events
from viewer.formats.readers.inspect_ai.turns import Turn, Turns
from viewer.formats.wire.chat import Call, Result, Said, add_said, add_words, batch_for, read_message, result_content
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json
from viewer.text.times import time_text

_KEPT_EVENTS = (
    *("compaction", "sample_limit", "error", "input", "info", "interrupt", "branch", "score_edit"),
    *("communication", "swarm"),
)
_BOOKKEEPING = frozenset(
    {"state", "store", "sample_init", "sandbox", "logger", "step", "subtask", "score", "anchor", "checkpoint"}
)
_EVENT_BOOKKEEPING = ("event", "uuid", "span_id", "timestamp", "working_start", "pending", "traceback_ansi")
_ROLES = ("system", "user", "agent", "tool")
_ALLOWS = {"approve": True, "modify": True, "continue": True, "proceed": True, "escalate": None}


class Sample:
    def __init__(self, draft: Draft, calls: ModelCalls, events: Events, messages: list[Node]) -> None:
        self._draft, self._calls, self._events = draft, calls, events
        self._turns = Turns(events, messages)
        # Positions of the events that are added with a turn.
        self._matched: set[int] = set()
        self._side_threads: set[str] = set()
        # For each id, the tool events of the calls that have no result yet.
        self._waiting: dict[str | None, deque[int | None]] = {}
        # For each id, how many results the rest of the conversation has.
        self._results_left: Counter[str | None] = Counter()
        # The decisions made before a call ran, by the model event before them and the call's id.
        self._approvals: dict[tuple[int | None, str | None], list[int]] = {}
        replies = events.of_kind.get("model", [])
        for position in sorted([*events.of_kind.get("approval", ()), *events.of_kind.get("sentinel", ())]):
            call_id = events[position].first("call", "modified").name_at("id")
            # An approver may ask a model itself.
            for reply in reversed(replies[: bisect_right(replies, position)] if call_id else ()):
                if any(call.id == call_id for call in _answer(events[reply]).calls):
                    self._approvals.setdefault((reply, call_id), []).append(position)
                    break

    def add(self) -> None:
        turns = self._turns.in_order()
        runs = [[self._turns.take_run(call, turn.reply) for call in turn.said.calls] for turn in turns]
        self._matched.update(
            at for turn, own in zip(turns, runs, strict=True) for at in (turn.reply, *own) if at is not None
        )
        self._results_left.update(result.id for turn in turns for result in turn.said.results)
        for turn, own in zip(turns, runs, strict=True):
            if turn.said.role not in _ROLES:
                self._draft.unread(turn.said.at, record_type(turn.said.at))
                continue
            for result in turn.said.results:
                self._add_result(result)
            if not turn.said.results:
                self._add_turn(turn, own)
        self._add_lost_results(list(self._waiting))
        self._add_events(None, None)

    def add_apart(self, parent: str) -> None:
        """Adds the events as those of a sub-agent."""
        self._add_events(None, parent)

    def _add_turn(self, turn: Turn, runs: list[int | None]) -> None:
        draft, time = self._draft, None
        if self._waiting:
            reused = {call.id for call in turn.said.calls}
            self._add_lost_results([one for one in self._waiting if one in reused or not self._results_left[one]])
        if turn.reply is not None:
            self._add_events(None, None, before=turn.reply)
            event = self._events[turn.reply]
            self._add_model_call(event, None)
            time = time_text(event.get("completed") or event.get("timestamp"))
        start = len(draft.events)
        add_words(draft, turn.said, time=time)
        batch = batch_for(draft, turn.said.at) if runs else None
        for call, run in zip(turn.said.calls, runs, strict=True):
            action = self._add_call(call, run, turn.reply, time=time, batch=batch)
            if call in turn.restored_calls:
                draft.mark_new(action)
        if turn.is_restored:
            draft.mark_new(*draft.events[start:])
        for call in turn.said.calls if self._approvals else ():
            for position in self._approvals.pop((turn.reply, call.id), ()):
                self._matched.add(position)
                self._add_event(position, None)

    def _add_call(self, call: Call, run: int | None, reply: int | None, time: str | None, batch: str | None) -> Json:
        self._waiting.setdefault(call.id, deque()).append(run)
        fields: Json = {"name": call.name, "arguments": call.arguments}
        if run is not None:
            time = time_text(self._events[run].get("timestamp")) or time
            fields["accepted"] = _accepted(self._events[run])
        for position in self._approvals.get((reply, call.id), ()):
            decision = self._events[position]
            if modified := decision["modified"]:
                name = modified.text_at("function") or call.name
                fields |= {"name": name, "arguments": modified.get("arguments"), "proposed": call.arguments}
            elif decision.get("decision") in ("reject", "terminate"):
                fields["accepted"] = False
        return self._draft.add("action", call.at, time=time, id=call.id, batch=batch, **fields)

    def _add_result(self, result: Result) -> None:
        run, fields = None, {"error": result.error}
        self._results_left[result.id] -= 1
        if waiting := self._waiting.get(result.id):
            run = waiting.popleft()
            if not waiting:
                del self._waiting[result.id]
        if run is not None:
            fields = self._result_fields(run, result.error)
            self._add_events(run, result.id)
        self._draft.add_result(result.at, result.output, result.name, id=result.id, **fields)

    def _add_lost_results(self, call_ids: list[str | None]) -> None:
        """Those that only the events have."""
        for call_id in call_ids:
            for run in self._waiting.pop(call_id):
                if run is not None:
                    self._add_tool_outcome(run, call_id, None)

    def _result_fields(self, position: int, error: object = None) -> Json:
        event = self._events[position]
        # `failed` is also set on a call that gave its result and was then stopped by a reviewer.
        error = error or event.get("error") or (event.get("failed") is True and not event.get("result"))
        # Inspect's own `truncated` is left out: the model saw the shortened result, and that is kept whole.
        fields = exit_fields(self._events.exit_code(position), error)
        return fields | {"time": time_text(event.get("completed")), "duration": event["working_time"].number()}

    def _add_tool_outcome(self, position: int, call_id: str | None, parent: str | None) -> None:
        event, fields = self._events[position], self._result_fields(position)
        self._add_events(position, call_id)
        if not event.get("pending"):
            self._draft.add_result(event, result_content(event.get("result")), id=call_id, parent=parent, **fields)

    def _add_events(self, owner: int | None, parent: str | None, before: int | None = None) -> None:
        queue = self._events.within.get(owner)
        while queue and (before is None or queue[0] < before):
            position = queue.popleft()
            if position not in self._matched:
                self._add_event(position, parent)

    def _add_event(self, position: int, parent: str | None) -> None:
        event = self._events[position]
        if (kind := event.text_at("event")) in _BOOKKEEPING:
            return
        time = time_text(event.get("timestamp"))
        if kind == "model":
            self._add_aside(event, parent)
        elif kind == "tool" and (name := event.text_at("function")) is not None:
            parent = parent or self._side_thread(event)
            call_id = event.name_at("id") or f"event-{position}"
            call = {"name": name, "arguments": event.get("arguments"), "accepted": _accepted(event)}
            self._draft.add("action", event, time=time, id=call_id, parent=parent, **call)
            self._add_tool_outcome(position, call_id, parent)
        elif kind in ("approval", "review", "sentinel"):
            self._add_decision(event, time, parent)
        elif kind in _KEPT_EVENTS:
            self._draft.add(kind, event, time=time, parent=parent, details=event.without(*_EVENT_BOOKKEEPING))
        else:
            self._draft.unread(event, kind, parent=parent)

    def _add_decision(self, event: Node, time: str | None, parent: str | None) -> None:
        # A sentinel that only observes decides nothing.
        if (decision := event.first("decision", "action").text()) is not None:
            self._draft.add(
                "policy_decision",
                event,
                time=time,
                parent=parent,
                operation=event["call"].text_at("function") or event.text_at("function"),
                allowed=_ALLOWS.get(decision, False),
                approver=event.get_first("approver", "reviewer", "factory"),
                decision=decision,
                explanation=event.get("explanation"),
            )

    def _side_thread(self, event: Node) -> str | None:
        """The parent for a call that is neither in the conversation nor within another call."""
        if not self._turns.has_replies:
            return None
        name = self._events.span_name(event) or "outside the conversation"
        if name not in self._side_threads:
            self._side_threads.add(name)
            self._draft.add("subagent", event, id=f"agent:{name}", name=name)
        return f"agent:{name}"

    def _add_aside(self, event: Node, parent: str | None) -> None:
        """A model call that is not one of the agent's turns, or an attempt at one that failed."""
        if event.get("error"):
            self._add_model_call(event, parent)
            return
        # Graders and the like have settings of their own, which are no change to the agent's.
        self._add_model_call(event, parent, event.text_at("role") or self._events.span_name(event) or "aside")
        said, turns = _answer(event), self._turns
        if parent is not None:
            add_said(self._draft, Said(event, "agent", said.parts), parent=parent)
        for call in said.calls:
            if not turns.has_run(call) and (result := turns.results_shown.get(call.id)):
                under = parent or self._side_thread(event)
                start = len(self._draft.events)
                add_said(self._draft, Said(event, "agent", calls=[call]), parent=under)
                add_said(self._draft, Said(event, "tool", results=[result]), parent=under)
                self._draft.mark_new(*self._draft.events[start:])

    def _add_model_call(self, event: Node, parent: str | None, agent: str | None = None) -> None:
        output = event["output"]
        error, choices, usage = event.get("error") or output.get("error"), output.get("choices"), output.get("usage")
        choice = choices[0] if isinstance(choices, list) and choices else None
        messages = event.get("input")
        if event.get("input_refs"):
            messages = [message.value for message in self._events.referenced(event["input_refs"])]
        # Message ids are random, and would make any two runs' inputs differ.
        for message in (*(messages if type(messages) is list else ()), type(choice) is dict and choice.get("message")):
            if type(message) is dict:
                message.pop("id", None)
        self._calls.add(
            event,
            event.text_at("model"),
            sampling(event.get("config")),
            event.get("tools"),
            time=time_text(event.get("timestamp")),
            parent=parent,
            agent=agent,
            served=None if error else output.text_at("model") or None,
            input=messages,
            tool_choice=event.get("tool_choice"),
            output=None if error or event.get("pending") else choice,
            error=error,
            usage=usage,
            cost=usage.get("total_cost") if isinstance(usage, dict) else None,
            duration=event["working_time"].number(),
        )


def _answer(event: Node) -> Said:
    choices = event["output"]["choices"].each()
    return read_message(choices[0]["message"]) if choices else Said(event, "agent")


def _accepted(run: Node) -> bool | None:
    error = run.get("error")
    return False if isinstance(error, dict) and error.get("type") == "approval" else None
