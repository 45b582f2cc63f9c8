"""Reads an agent's steps from its model traffic: a call from the reply that made it, its result from the next request.

Each event made here names, under `replay.from_call`, the model call that it was read from. Nothing is fed back for
it: a replay reads its own steps afresh.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from viewer.formats.wire.chat import Call, Result, Said
from viewer.formats.wire.conversations import conversations
from viewer.formats.wire.exchanges import Exchange
from viewer.record.values import REPLAY, Json, time_of

_TOOL_KEYS = ("tools", "functions", "toolConfig", "body_sha256", "body")


@dataclass(eq=False)
class Step:
    call: Call
    action: Json
    chosen_by: Json
    result: Result | None = None
    answered_in: Json | None = None


@dataclass(eq=False)
class Conversation:
    # Its model calls, in order.
    requests: list[Json] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # By the id of a model call: the events that go just before it, and just after it.
    before: dict[int, list[Json]] = field(default_factory=dict)
    after: dict[int, list[Json]] = field(default_factory=dict)
    opening: str = ""
    last_words: str = ""


def read_conversations(events: list[Json], exchanges: dict[int, Exchange], with_words: bool) -> list[Conversation]:
    """`with_words` also gives the messages, for a program that cannot have recorded them itself."""
    calls = sorted((event for event in events if event["type"] == "model_call"), key=lambda event: event["id"])
    by_exchange = {exchanges[call["id"]]: call for call in calls if call["id"] in exchanges}
    reader = _Reader(with_words)
    found: list[Conversation] = []
    for within in dict.fromkeys(call.get("within") for call in by_exchange.values()):
        own = [exchange for exchange, call in by_exchange.items() if call.get("within") == within]
        turns = {turn.exchange: (turn.new, number) for number, one in enumerate(conversations(own)) for turn in one}
        made: dict[int, Conversation] = {}
        for exchange in own:
            new, number = turns[exchange]
            reader.read(made.setdefault(number, Conversation()), by_exchange[exchange], exchange, new)
        found += made.values()
    _drop_wrapped(found, events)
    for conversation in found:
        _add_step_events(conversation)
    return found


class _Reader:
    def __init__(self, with_words: bool) -> None:
        self._with_words = with_words
        self._waiting: dict[Step, Conversation] = {}

    def read(self, conversation: Conversation, request: Json, exchange: Exchange, new: list[Said]) -> None:
        previous = conversation.requests[-1] if conversation.requests else None
        conversation.requests.append(request)
        before = conversation.before.setdefault(request["id"], [])
        if previous is None:
            conversation.opening = "\n".join(str(said.text) for said in new)
        had_calls = any(step.chosen_by is previous for step in conversation.steps[-1:])
        for said in new:
            # The framework has made calls of the model's words.
            if previous and not had_calls:
                self._add_calls(conversation, previous, said.calls)
            for result in said.results:
                if step := self._asked_by(conversation, result):
                    self._answer(step, result, request)
        spoken = self._answer_in_words(conversation, previous, request, new)
        before += self._messages([said for said in new if said is not spoken], request, _asked_at(request))
        # A stream may fail after it has said everything.
        if "error" not in request or (request.get("status") == 200 and exchange.is_whole):
            conversation.after[request["id"]] = self._messages(exchange.replies, request, request["time"])
            self._add_calls(conversation, request, [call for said in exchange.replies for call in said.calls])
            conversation.last_words = "".join(str(said.text) for said in exchange.replies).strip()

    def _add_calls(self, conversation: Conversation, request: Json, calls: list[Call]) -> None:
        for call in calls:
            number = sum(step.chosen_by is request for step in conversation.steps) + 1
            fields = {"id": f"{request['id']}.{number}", "name": call.name, "arguments": call.arguments}
            step = Step(call, _event("action", request, request["time"], **fields), request)
            conversation.steps.append(step)
            self._waiting[step] = conversation

    def _asked_by(self, conversation: Conversation, result: Result) -> Step | None:
        own = [step for step, owner in self._waiting.items() if owner is conversation]
        # The latest reply's first, since some servers give every call the same id.
        own.sort(key=lambda step: -step.chosen_by["id"])
        named = [step for step in self._waiting if result.id and step.call.id == result.id]
        # A handover may rewrite the history so far that it looks like a new conversation.
        same_id = [step for step in own if step in named] or (named if len(named) == 1 else [])
        # A framework may give a call an id of its own.
        others = [step for step in own if result.name in (None, step.call.name)]
        return next(iter(same_id or others), None)

    def _answer(self, step: Step, result: Result, request: Json) -> None:
        step.result, step.answered_in = result, request
        del self._waiting[step]

    def _answer_in_words(
        self, conversation: Conversation, previous: Json | None, request: Json, new: list[Said]
    ) -> Said | None:
        """Some frameworks hand results back as the user's words."""
        unanswered = [step for step in conversation.steps if step in self._waiting and step.chosen_by is previous]
        spoken = next((said for said in new if said.role == "user" and said.parts), None)
        if not unanswered or spoken is None or any(said.results for said in new):
            return None
        text = spoken.text
        for step in unanswered:
            text = text.replace(step.call.id, "…") if isinstance(text, str) and step.call.id else text
        for step in unanswered:
            self._answer(step, Result(spoken.at, None, None, text, None), request)
        return spoken

    def _messages(self, messages: list[Said], request: Json, time: str) -> list[Json]:
        spoken = (said for said in messages if said.parts and self._with_words)
        return [_event("message", request, time, role=said.role, text=said.text) for said in spoken]


def _event(kind: str, request: Json, time: str, **fields: Any) -> Json:
    parent = {"parent": request["parent"]} if "parent" in request else {}
    return {"time": time, "type": kind, **fields, **parent, REPLAY: {"from_call": request["id"]}}


def asked_at(request: Json) -> float:
    return time_of(request) - float(request.get("duration", 0) if not request.get("replayed") else 0)


def _asked_at(request: Json) -> str:
    return f"{datetime.fromtimestamp(asked_at(request), UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _drop_wrapped(found: list[Conversation], events: list[Json]) -> None:
    """A wrapped tool has recorded its own step, under the model's name for it or else under another."""
    wrapped = [event for event in events if event["type"] == "action"]
    names = {step.call.name for conversation in found for step in conversation.steps}
    for by_name in (True, False) if wrapped else ():
        for conversation in found:
            for step in list(conversation.steps):
                first, last = step.chosen_by["id"], step.answered_in["id"] if step.answered_in else float("inf")
                for at, action in enumerate(wrapped):
                    is_meanwhile = first < action["id"] < last and action.get("parent") == step.action.get("parent")
                    if is_meanwhile and (action["name"] == step.call.name if by_name else action["name"] not in names):
                        conversation.steps.remove(step)
                        del wrapped[at]
                        break


def _add_step_events(conversation: Conversation) -> None:
    results: dict[int, list[Json]] = {}
    for step in conversation.steps:
        chooser = step.chosen_by
        if sum(other.chosen_by is chooser for other in conversation.steps) > 1:
            step.action["batch"] = f"call-{chooser['id']}"
        conversation.after.setdefault(chooser["id"], []).append(step.action)
        if step.result and step.answered_in:
            fields = {"id": step.action["id"], "output": step.result.output}
            fields |= {"error": step.result.error} if step.result.error else {}
            observation = _event("observation", step.answered_in, _asked_at(step.answered_in), **fields)
            results.setdefault(step.answered_in["id"], []).append(observation)
    for number, observations in results.items():
        conversation.before[number] = observations + conversation.before.get(number, [])


def unread_gap(call: Json, exchange: Exchange | None) -> Json | None:
    """For a reply that may hold calls, and was not understood."""
    if "error" in call or "status" not in call or call["input"].keys().isdisjoint(_TOOL_KEYS):
        return None
    if exchange and exchange.replies and not any(said.unread for said in exchange.replies):
        return None
    note = f"The reply from {call['endpoint']} was not understood, so steps may be missing."
    return _event("gap", call, call["time"], what="action", why="not understood", note=note)
