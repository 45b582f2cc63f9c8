"""The agent's turns: the final conversation, with the turns and calls that were taken out of it put back.

A solver may replace or trim its history, and `react()` removes its `submit` call. The events keep all of them.
"""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.formats.node import Node
from viewer.formats.readers.inspect_ai.events import Events
from viewer.formats.wire.chat import Call, Result, Said, read_message


@dataclass(slots=True)
class Turn:
    said: Said
    # The position of the model event behind a reply.
    reply: int | None = None
    # Whether the whole message was put back, and if not, which of its calls were.
    is_restored: bool = False
    restored_calls: list[Call] = field(default_factory=list)


def _reply_key(said: Said) -> bytes:
    return canonical([[call.id, call.name] for call in said.calls] or said.text)


def _wording(message: Node) -> tuple[Any, str]:
    """Ids cannot tell a message: older logs have none, and a bridged agent's change with every request."""
    loose = message.lenient()
    return loose.text_at("role"), str(loose.get("content"))


class Turns:
    def __init__(self, events: Events, messages: list[Node]) -> None:
        self._events = events
        self._conversation = [Turn(read_message(message)) for message in messages]
        # What each model event that did not fail answered, by position.
        self._outputs: dict[int, Node] = {}
        for position in events.of_kind.get("model", ()):
            if not events[position].get("error"):
                for choice in events[position]["output"]["choices"].each()[:1]:
                    self._outputs[position] = choice["message"]
        self._runs: dict[str | None, list[int]] = {}
        for position in events.of_kind.get("tool", ()):
            self._runs.setdefault(events[position].name_at("id"), []).append(position)
        # A sample that crashed may not have got its turns into the conversation.
        self.has_replies = any(turn.said.role == "agent" for turn in self._conversation)

    def in_order(self) -> list[Turn]:
        self._match()
        matched = {turn.reply for turn in self._conversation}
        left = [at for at in self._events.within[None] if at in self._outputs and at not in matched]
        if not (own := left and self._own(left)):
            return self._conversation
        self._match_edited(own)
        return self._merged(deque(own.items()))

    def take_run(self, call: Call, reply: int | None) -> int | None:
        """The tool event of a call."""
        positions = self._runs.get(call.id, [])
        at = bisect_left(positions, reply or 0)
        return positions.pop(at) if at < len(positions) else None

    def has_run(self, call: Call) -> bool:
        return call.id in self._runs

    @cached_property
    def results_shown(self) -> dict[str | None, Result]:
        """By call id. A bridged agent runs its own tools, so their results are only in what the model is sent next."""
        shown: dict[str | None, Node] = {}
        for position in self._events.of_kind.get("model", ()):
            for message in reversed(self._events.input_of(self._events[position])):
                if (role := message.lenient().get("role")) == "assistant":
                    break
                if role == "tool":
                    shown.setdefault(message.name_at("tool_call_id"), message)
        return {call_id: result for call_id, one in shown.items() for result in read_message(one).results}

    def _match(self) -> None:
        """Finds the model event behind each reply that is as the model gave it."""
        by_id: dict[str | None, deque[int]] = {}
        for position, message in self._outputs.items():
            by_id.setdefault(message.text_at("id"), deque()).append(position)
        by_id.pop(None, None)
        taken: set[int] = set()
        for turn in self._conversation:
            if turn.said.role != "agent":
                continue
            candidates = by_id.get(turn.said.at.text_at("id")) or self._by_content.get(_reply_key(turn.said), deque())
            while candidates and candidates[0] in taken:
                candidates.popleft()
            if candidates:
                turn.reply = candidates.popleft()
                taken.add(turn.reply)
                given = self._outputs[turn.reply]
                if given.get("tool_calls") and given.get("tool_calls") != turn.said.at.get("tool_calls"):
                    self._restore_calls(turn, read_message(given.lenient()))

    @cached_property
    def _by_content(self) -> dict[bytes, deque[int]]:
        """For older logs, whose messages have no ids."""
        positions: dict[bytes, deque[int]] = {}
        for position, message in self._outputs.items():
            positions.setdefault(_reply_key(read_message(message.lenient())), deque()).append(position)
        return positions

    def _restore_calls(self, turn: Turn, given: Said) -> None:
        kept = {call.id: call for call in turn.said.calls}
        if kept.keys() < {call.id for call in given.calls}:
            turn.restored_calls = [call for call in given.calls if call.id not in kept and self.has_run(call)]
            calls = (call for call in given.calls if call.id in kept or self.has_run(call))
            turn.said.calls = [kept.get(call.id, call) for call in calls]

    def _own(self, positions: list[int]) -> dict[int, Said]:
        """Of the model events that no reply accounts for, those that were this agent's turns."""
        events = self._events
        positions = [at for at in positions if events[at].get("origin") in (None, "agent")]
        answers = {at: read_message(self._outputs[at]) for at in positions if not events[at].get("utility")}
        # Older logs do not say where a call was made, so there only a reply whose calls ran is sure to be a turn.
        acted = [at for at, said in answers.items() if any(map(self.has_run, said.calls))]
        turns = sorted({*acted, *(at for at in answers if events[at].get("origin") and self._opens_alike(at))})
        speakers = {events.speaker(turn.reply) for turn in self._conversation if turn.reply is not None}
        if not speakers and self.has_replies:
            speakers = {events.speaker(at) for at in turns[-1:] if self._opens_alike(at)}
        return {at: answers[at] for at in turns if events.speaker(at) in speakers}

    def _opens_alike(self, position: int) -> bool:
        given = map(_wording, self._events.input_of(self._events[position]))
        final = (_wording(turn.said.at) for turn in self._conversation)
        first, other = (next((one for one in side if one[0] == "user"), None) for side in (given, final))
        return first == other

    def _match_edited(self, own: dict[int, Said]) -> None:
        """Gives each reply that lost a call its model event, which it takes out of `own`."""
        bound, left = math.inf, list(own)
        floors, floor = [], -1
        for turn in self._conversation:
            floors.append(floor)
            floor = floor if turn.reply is None else turn.reply
        for turn, floor in zip(reversed(self._conversation), reversed(floors), strict=True):
            while left and left[-1] >= bound:
                left.pop()
            is_open = turn.said.role == "agent" and turn.reply is None
            if is_open and left and left[-1] > floor and _is_edit_of(turn.said, own[left[-1]]):
                turn.reply = left.pop()
                self._restore_calls(turn, own.pop(turn.reply))
            bound = bound if turn.reply is None else turn.reply

    def _merged(self, dropped: deque[tuple[int, Said]]) -> list[Turn]:
        """Each dropped turn goes before the first message that came after it."""
        known = {_wording(turn.said.at) for turn in self._conversation}
        later = deque(turn.reply for turn in self._conversation if turn.reply is not None)
        merged: list[Turn] = []
        for turn in self._conversation:
            while dropped and (not later or dropped[0][0] < later[0]) and self._came_after(turn, dropped[0][0]):
                merged += self._restored(*dropped.popleft(), known)
            if turn.reply is not None:
                later.popleft()
            merged.append(turn)
        return merged + [turn for position, said in dropped for turn in self._restored(position, said, known)]

    def _came_after(self, turn: Turn, position: int) -> bool:
        if turn.reply is not None or turn.said.results:
            return turn.reply is not None
        return _wording(turn.said.at) not in map(_wording, self._events.input_of(self._events[position]))

    def _restored(self, position: int, said: Said, known: set[tuple[Any, str]]) -> list[Turn]:
        """A dropped reply, after the messages that prompted it and before the results that no tool event has."""
        prompts: list[Turn] = []
        for message in reversed(self._events.input_of(self._events[position])):
            if (wording := _wording(message))[0] == "assistant":
                break
            if wording[0] != "tool" and wording not in known:
                known.add(wording)
                prompts.insert(0, Turn(read_message(message), is_restored=True))
        # A call that neither ran nor was answered is from a reply that the solver threw away.
        said.calls = [call for call in said.calls if self.has_run(call) or call.id in self.results_shown]
        results = [self.results_shown[call.id] for call in said.calls if not self.has_run(call)]
        answers = [Turn(Said(result.at, "tool", results=[result])) for result in results]
        return [*prompts, Turn(said, position, is_restored=True), *answers]


def _is_edit_of(kept: Said, given: Said) -> bool:
    """`react()` also appends the answer to the reply's text."""
    has_fewer_calls = {call.id for call in kept.calls} < {call.id for call in given.calls}
    return has_fewer_calls and bool(kept.calls or not isinstance(given.text, str) or given.text in str(kept.text))
