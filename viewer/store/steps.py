"""Groups events into steps, in one pass.

A step is one top-level action with its result. Any other event belongs to the step whose result comes next; an
action that never gets a result stands in for its own. A sub-agent's events belong to the step that started it; one
that no action started is announced by a `subagent` event, and its events are placed like any others.
"""

import sys
from array import array
from collections.abc import Collection
from typing import Any

from viewer.model.event import AGENT_ROLES, EVENT_MODELS, referenced_artifact
from viewer.model.manifest import Json
from viewer.model.transcript import DIGEST_BYTES, StepFlag, Steps
from viewer.store.digests import Digester, are_plain_results, digest
from viewer.store.pairing import Paired, column, paired

_NOTHING = bytes(DIGEST_BYTES)
_UNPLACED = 0
_REPLY = "reply"
_LOST = (StepFlag.GAP | StepFlag.LOST).value
# A gap that names one of these cannot hide an action or a result.
_SIDE_EVENTS = frozenset(EVENT_MODELS) - {"action", "observation", "gap"} | {"model", "external", "entropy"}
_MARKED = frozenset({"gap", "entropy_bypass", "transition"})
_UNREMARKABLE = frozenset(EVENT_MODELS) - {"action", "observation", "message", "subagent"} - _MARKED
# An event of an unknown type is compared as a message is.
_UNSPOKEN = frozenset(EVENT_MODELS) - {"message"}
_QUALIFIERS = frozenset({"batch", "accepted", "truncated"})


def _call_key(value: Any) -> str | int | None:
    return value if type(value) in (str, int) else None


class StepNames:
    """Of what `StepBuilder` finds, only which events are steps and what those are called."""

    def __init__(self) -> None:
        self._steps, self._replies = Steps(), array("i")

    def extend(self, events: list[Json], first_position: int) -> None:
        steps = self._steps
        for position, event in enumerate(events, first_position):
            kind = event["type"]
            if kind == "action" and _call_key(event.get("parent")) is None:
                steps.names.append(sys.intern(event["name"]))
                steps.action_event.append(position)
            elif kind == "message" and not steps.names and _is_reply(event):
                self._replies.append(position)

    def finish(self) -> Steps:
        if self._steps.names or not self._replies:
            return self._steps
        return Steps(are_replies=True, names=[_REPLY] * len(self._replies), action_event=self._replies)


def _is_reply(message: Json) -> bool:
    return message.get("role") in AGENT_ROLES and _call_key(message.get("parent")) is None


class StepBuilder:
    def __init__(self, artifacts: Collection[str], digester: Digester) -> None:
        self._artifacts = artifacts
        self._digester = digester
        self._steps = Steps()
        self._event_steps: list[int] = []
        self._actions: list[bytes] = []
        self._results: list[bytes] = []
        self._unanswered: dict[str | int | None, list[tuple[int, bool]]] = {}
        self._step_of_call: dict[str | int | None, int] = {}
        self._last_batch: str | int | None = None
        # By event position, because the step is known only once the next result is.
        self._replies: list[tuple[int, bytes]] = []
        self._messages: list[tuple[int, bytes]] = []
        self._nested: list[tuple[int, bytes]] = []
        self._marks: list[tuple[int, int]] = []

    def doubt_next(self) -> None:
        """Something is lost or unsure at the event that comes next."""
        self._marks.append((len(self._event_steps), _LOST))

    def extend(self, events: list[Json]) -> bool:
        """The same as `add` for each, but quicker. It gives up, and says so, at the first that has a fault."""
        pairs = paired(events)
        if pairs is None:
            return not any(map(self.add, events))
        first = len(self._event_steps)
        if any(map(self.add, events[: pairs.span.start])):
            return False
        self._event_steps += [_UNPLACED] * len(pairs.span)
        self._add_pairs(pairs, first)
        kinds = pairs.kinds
        others = [at for at in pairs.span if kinds[at] not in _UNSPOKEN]
        spoken = [events[at] for at in others]
        self._messages += zip([first + at for at in others], self._digester.messages(spoken), strict=True)
        if not _MARKED.isdisjoint(kinds):
            self._marks += [(first + at, mark) for at in pairs.span if (mark := _mark(events[at]))]
        return not any(map(self.add, events[pairs.span.stop :]))

    def _add_pairs(self, pairs: Paired, first: int) -> None:
        steps, event_steps = self._steps, self._event_steps
        numbers = range(len(steps) + 1, len(steps) + 1 + len(pairs.ids))
        action_at, result_at = [first + at for at in pairs.action_at], [first + at for at in pairs.result_at]
        for step, action, result in zip(numbers, action_at, result_at, strict=True):
            event_steps[action] = event_steps[result] = step
        self._step_of_call.update(zip(pairs.ids, numbers, strict=True))
        steps.names += column(pairs.actions, "name")
        steps.action_event.fromlist(action_at)
        steps.result_event.fromlist(result_at)
        if _QUALIFIERS.isdisjoint(set().union(*pairs.actions)):
            self._last_batch = None
            steps.batch.extend(numbers)
            steps.flags.frombytes(bytes(steps.flags.itemsize * len(numbers)))
        else:
            for step, event in zip(numbers, pairs.actions, strict=True):
                self._qualify(event, step)
        self._actions += self._digester.actions(pairs.actions)
        if are_plain_results(pairs.results):
            self._results += self._digester.outputs(pairs.results)
        else:
            self._results += map(self._digester.result, pairs.results)
            for position, event in zip(result_at, pairs.results, strict=True):
                self._mark_result(event, position, nested=False)

    def add(self, event: Json) -> str | None:
        """Returns what the event refers to that the transcript lacks, if anything."""
        kind = event["type"]
        if kind in _UNREMARKABLE and "parent" not in event:
            self._event_steps.append(_UNPLACED)
            return None
        position = len(self._event_steps)
        parent, step, fault = None, _UNPLACED, None
        if "parent" in event and (parent := _call_key(event["parent"])) is not None:
            step = self._step_of_call.get(parent, _UNPLACED)
            fault = None if parent in self._step_of_call else f"its parent {parent} is not an earlier action"
        if kind == "subagent":
            self._step_of_call[_call_key(event.get("id"))] = step
        if kind == "action":
            step = self._action(event, position, step, nested=parent is not None)
        elif kind == "observation":
            call = _call_key(event.get("id"))
            if call is not None and call not in self._step_of_call:
                fault = f"it is the result of {call}, which is not an earlier action"
            step = self._observation(event, call, position, nested=parent is not None) or step
        elif kind == "message" or kind not in EVENT_MODELS:
            self._messages.append((position, self._digester.message(event)))
            if step != _UNPLACED:
                # A sub-agent that only speaks is one all the same.
                self._marks.append((position, StepFlag.NESTED))
            if kind == "message" and not self._actions and _is_reply(event):
                self._replies.append((position, self._digester.reply(event)))
                self._marks.append((position, StepFlag.CUT if event.get("truncated") else 0))
        elif mark := _mark(event):
            self._marks.append((position, mark))
        if fault:
            self.doubt_next()
        self._event_steps.append(step)
        return fault

    def _action(self, event: Json, position: int, step: int, nested: bool) -> int:
        steps = self._steps
        if nested:
            self._nested.append((position, self._digester.action(event)))
        else:
            step = len(steps.names) + 1
            self._qualify(event, step)
            steps.names.append(event["name"])
            steps.action_event.append(position)
            steps.result_event.append(-1)
            self._actions.append(self._digester.action(event))
            self._results.append(_NOTHING)
        call = _call_key(event.get("id"))
        self._unanswered.setdefault(call, []).append((step, nested))
        self._step_of_call[call] = step
        return step

    def _qualify(self, action: Json, step: int) -> None:
        """Adds a new step's batch and flags."""
        steps, batch = self._steps, _call_key(action.get("batch"))
        steps.batch.append(steps.batch[-1] if batch is not None and batch == self._last_batch else step)
        self._last_batch = batch
        flags = StepFlag.REFUSED.value if action.get("accepted") is False else 0
        steps.flags.append(flags | StepFlag.CUT.value if action.get("truncated") else flags)

    def _mark_result(self, event: Json, position: int, nested: bool) -> None:
        output = event.get("output")
        reference = type(output) is dict and referenced_artifact(output)
        if event.get("truncated") or (reference and reference not in self._artifacts):
            self._marks.append((position, StepFlag.CUT))
        if event.get("error") and not nested:
            self._marks.append((position, StepFlag.ERROR))

    def _observation(self, event: Json, call: str | int | None, position: int, nested: bool) -> int:
        waiting = self._unanswered.get(call, ())
        # Ids repeat inside one run, so a result answers the latest unanswered call of its id.
        latest = len(waiting) - 1
        if latest > 0 or nested:
            alike = (index for index in range(latest, -1, -1) if waiting[index][1] == nested)
            latest = next(alike, -1 if nested else latest)
        if latest < 0:
            self._messages.append((position, self._digester.result(event)))
            return _UNPLACED
        step, nested = self._unanswered[call].pop(latest)
        if not waiting:
            del self._unanswered[call]
        self._mark_result(event, position, nested)
        if nested:
            self._nested.append((position, self._digester.result(event)))
        else:
            self._steps.result_event[step - 1] = position
            self._results[step - 1] = self._digester.result(event)
        return step

    def finish(self) -> tuple[Steps, "array[int]"]:
        """The steps, and the step of each event."""
        steps = self._steps
        if self._actions:
            replies = {position for position, _ in self._replies}
            self._marks = [mark for mark in self._marks if mark[0] not in replies or mark[1] == _LOST]
        elif self._replies:
            self._use_replies()
        steps.flags.append(0)
        self._place_other_events()
        for position, mark in self._marks:
            steps.flags[self._event_steps[position] - 1] |= mark
        for row, result in enumerate(steps.result_event) if self._unanswered else ():
            if result < 0:
                steps.flags[row] |= StepFlag.NO_RESULT
        for position, inner in self._nested if steps.names else ():
            row = min(self._event_steps[position], len(steps)) - 1
            steps.flags[row] |= StepFlag.NESTED
            self._results[row] = digest(self._results[row] + inner)
        messages = [_NOTHING] * len(steps.flags)
        for position, message in self._messages:
            row = self._event_steps[position] - 1
            messages[row] = digest(messages[row] + message)
        steps.action_digests = b"".join(self._actions)
        steps.result_digests = b"".join(self._results)
        steps.message_digests = b"".join(messages)
        return steps, array("i", self._event_steps)

    def _use_replies(self) -> None:
        steps = self._steps
        steps.are_replies = True
        for step, (position, text) in enumerate(self._replies, 1):
            steps.names.append(_REPLY)
            steps.action_event.append(position)
            steps.result_event.append(position)
            steps.batch.append(step)
            steps.flags.append(0)
            self._actions.append(text)
            self._results.append(text)
            self._event_steps[position] = step

    def _place_other_events(self) -> None:
        steps, event_steps = self._steps, self._event_steps
        pairs = zip(steps.action_event, steps.result_event, strict=True)
        position = 0
        for closing in sorted([result if result > action else action for action, result in pairs]):
            upcoming = event_steps[closing]
            while position < closing:
                if not event_steps[position]:
                    event_steps[position] = upcoming
                position += 1
        event_steps[position:] = [step or len(steps) + 1 for step in event_steps[position:]]


def _mark(event: Json) -> int:
    kind = event["type"]
    if kind == "gap":
        return StepFlag.GAP if _call_key(event.get("what")) in _SIDE_EVENTS else _LOST
    if kind == "entropy_bypass":
        return 0 if event.get("critical") is False else StepFlag.BYPASS
    return StepFlag.TRANSITION if kind == "transition" else 0
