"""Answers a program's questions from a record, and notices when it asks for something else.

Questions must come in the recorded order. Concurrency loosens that only as far as it must: asynchronous tasks may
interleave differently, each keeping its own order, and threads may take each other's work, as in a pool.
"""

import json
import re
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from viewer.record.errors import Diverged, RecordingError, Stopped
from viewer.record.tape import Tape
from viewer.record.turns import Turns
from viewer.record.values import REPLAY, UNKEPT, Json, encode, holds, read_from

_DIGEST = re.compile(r'"\$artifact":"(\w+)"')
_QUESTIONS = {
    "action": ("name", "arguments"),
    "model_call": ("model", "endpoint", "input", "parameters"),
    "clock": ("name",),
    "random": ("generator", "method", "arguments", "keywords", "value"),
    "retrieval": ("index", "index_version", "query"),
    "external_read": ("service", "request"),
    "entropy_bypass": ("source",),
    "policy_decision": ("operation", "arguments"),
    "check": ("name", "arguments"),
}


@dataclass(eq=False)
class Recorded:
    """One crossing, with everything that happened within it."""

    tape: Tape
    events: list[Json] = field(default_factory=list)
    question: Json = field(default_factory=dict)
    answer: Json | None = None
    step: int = 0
    lane: str | None = None
    # Of its first event on the tape.
    position: int = 0
    is_taken: bool = False

    def artifacts(self) -> Iterator[bytes]:
        text = encode(self.events) if self.tape.artifacts else ""
        return (self.tape.artifact(digest) for digest in self.tape.artifacts.intersection(_DIGEST.findall(text)))

    @property
    def is_whole(self) -> bool:
        answer = self.answer
        return answer is not None and is_kept_whole(answer, self.tape)


def is_kept_whole(answer: Json, tape: Tape) -> bool:
    if answer.get("truncated") or "inexact" in answer.get(REPLAY, ()):
        return False
    return tape.artifacts.issuperset(_DIGEST.findall(encode(answer["body"]))) if "body" in answer else True


def question_of(event: Json) -> Json:
    return {name: event[name] for name in ("type", *_QUESTIONS[event["type"]]) if name in event}


def crossings(tape: Tape) -> list[Recorded]:
    by_id: defaultdict[int, Recorded] = defaultdict(lambda: Recorded(tape))
    owners: dict[int | None, int] = {}
    for position, (event, step) in enumerate(zip(tape.events, tape.steps, strict=True)):
        number = event.get("within") or owners.get(event.get("parent")) or event.get("id")
        if number is None or read_from(event) is not None:
            continue
        if event["type"] == "action":
            owners[event["id"]] = number
        crossing = by_id[number]
        crossing.events.append(event)
        if event.get("id") != number:
            continue
        if event["type"] in _QUESTIONS:
            crossing.question, crossing.step, crossing.lane = question_of(event), step or 1, event.get("task")
            crossing.position = position
        if event["type"] != "action":
            crossing.answer = event
    return [crossing for _, crossing in sorted(by_id.items()) if crossing.question]


class Playback:
    """What every replay does. Subclasses say which questions are fed back."""

    def __init__(self, tape: Tape, binding: list[Recorded], is_exact: bool) -> None:
        """`binding` is what the program has to ask for."""
        self.tape = tape
        self.is_exact = is_exact
        self.turns = Turns(binding)
        self.fed_back: list[Json] = []
        self.stopped_by: RecordingError | None = None
        self.skipped_draws: defaultdict[str, list[Json]] = defaultdict(list)
        # The model and parameters to send in place of the program's own.
        self.changes: Json = {}
        self._binding = deque(binding)
        self._lock = threading.Lock()

    def take(self, asked: Json, lane: str | None) -> Recorded | None:
        """What to feed back, or None to make the call."""
        raise NotImplementedError

    def let_out(self, place: str, may_be_model: bool) -> None:
        """Called before traffic that goes around the recorder, which it may stop."""
        if self.is_exact:
            self._stop_traffic(place)

    def _stop_traffic(self, place: str) -> NoReturn:
        self.stop(self.divergence(first_untaken(self._binding), {"type": "unrecorded traffic", "to": place}))

    def check_headers(self, answer: Json, digest: str | None) -> None:
        """A request's headers are kept only as a digest, beside its answer."""

    def cannot_give(self, answer: Json, cause: str) -> NoReturn:
        found = {"type": "unrepeatable answer", "cause": cause}
        self.differs(answer, {"type": answer["type"]}, found)

    def differs(self, answer: Json, expected: Json, found: Json) -> NoReturn:
        self.stop(Diverged(self._step_of(answer), expected, found))

    def _step_of(self, answer: Json) -> int:
        return next(step for event, step in zip(self.tape.events, self.tape.steps, strict=True) if event is answer) or 1

    def divergence(self, expected: Recorded | None, found: Json | None) -> Diverged:
        if expected is None:
            return Diverged(self.tape.step_count + 1, None, found)
        return Diverged(expected.step, expected.question, found)

    def stop(self, error: RecordingError) -> NoReturn:
        self.stopped_by = self.stopped_by or error
        raise Stopped

    def _require_whole(self, crossing: Recorded) -> None:
        if not crossing.is_whole:
            kind = crossing.question["type"]
            self.stop(
                RecordingError(f"the replay stopped at step {crossing.step}: its {kind} has no answer kept whole")
            )

    def unasked(self) -> Diverged | None:
        """At the end: the first thing that the program should have asked for, and did not."""
        left = first_untaken(self._binding)
        return self.divergence(left, None) if left else None


class CallPlayback(Playback):
    """For a program that wraps its calls. `live_from` is the step from which models are called, if there is one."""

    def __init__(self, tape: Tape, live_from: int | None, rerun_tools: bool) -> None:
        self._live_from = live_from
        recorded = crossings(tape)
        super().__init__(tape, list(filter(self._is_binding, recorded)), live_from is None)
        self._rerun_tools = rerun_tools
        self._has_left = False
        self._waiting: deque[Recorded] = deque()
        self._by_question: defaultdict[str, deque[Recorded]] = defaultdict(deque)
        self._by_lane: defaultdict[str | None, deque[Recorded]] = defaultdict(deque)
        for crossing in recorded:
            if self._is_binding(crossing) or crossing.question["type"] not in ("model_call", "random"):
                self._waiting.append(crossing)
                self._by_question[self._key(crossing.question)].append(crossing)
                self._by_lane[str(crossing.lane)].append(crossing)

    def _is_binding(self, crossing: Recorded) -> bool:
        return self._live_from is None or crossing.step < self._live_from

    def _key(self, question: Json) -> str:
        # A live replay is there to try another prompt or parameter, so the earlier replies go by order alone.
        return _canonical("model_call" if not self.is_exact and question["type"] == "model_call" else question)

    def take(self, asked: Json, lane: str | None) -> Recorded | None:
        question = question_of(asked)
        with self._lock:
            if self.stopped_by:
                raise Stopped
            crossing = None if self._has_left else self._match(question, lane)
            if crossing is None:
                expected = first_untaken(self._by_lane[str(lane)]) or first_untaken(self._waiting)
                if self.is_exact or (expected and self._is_binding(expected)):
                    self.stop(self.divergence(expected, question))
                self._has_left = self._has_left or question["type"] not in ("model_call", "random")
                return None
            crossing.is_taken = True
            if self._feeds_back(crossing):
                return crossing
            self.turns.take(crossing)
            return None

    def check_headers(self, answer: Json, digest: str | None) -> None:
        if self.is_exact and (recorded := answer.get(REPLAY, {}).get("sent", digest)) != digest:
            self.differs(answer, {"headers_sha256": recorded}, {"headers_sha256": digest})

    def _match(self, question: Json, lane: str | None) -> Recorded | None:
        same = self._by_question.get(self._key(question), deque())
        own = first_untaken(self._by_lane[str(lane)])
        if own and self._key(own.question) == self._key(question):
            return own
        first_untaken(same)
        for crossing in same:
            is_next = crossing is first_untaken(self._by_lane[str(crossing.lane)])
            if not crossing.is_taken and lane and (is_next or str(crossing.lane).startswith("thread")):
                return crossing
        return None

    def _feeds_back(self, crossing: Recorded) -> bool:
        is_binding = self._is_binding(crossing)
        has_model_call = any(event["type"] == "model_call" for event in crossing.events)
        if crossing.question["type"] == "action" and self._rerun_tools:
            return False
        if not is_binding and (has_model_call or not crossing.is_whole or holds(crossing.question, UNKEPT)):
            return False
        self._require_whole(crossing)
        for event in crossing.events:
            if event["type"] == "random" and "within" in event:
                self.skipped_draws[event["generator"]].append(event)
        self.fed_back += crossing.events
        return True


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def first_untaken(queue: deque[Recorded]) -> Recorded | None:
    while queue and queue[0].is_taken:
        queue.popleft()
    return queue[0] if queue else None
