"""Answers a program's questions from a record, and notices when it asks for something else.

Questions must come in the recorded order. Concurrency loosens that only as far as it must: asynchronous tasks may
interleave differently, each keeping its own order, and threads may take each other's work, as in a pool.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from viewer.files.jsonforms import canonical
from viewer.model.event import artifact_references
from viewer.record.errors import Diverged, RecordingError, Stopped
from viewer.record.tape import Tape
from viewer.record.values import Json

_QUESTIONS = {
    "action": ("name", "arguments"),
    "model_call": ("model", "endpoint", "input"),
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
    is_taken: bool = False

    def artifacts(self) -> Iterator[bytes]:
        return map(self.tape.artifact, set(artifact_references(self.events)) & self.tape.exhibit.artifacts)

    @property
    def is_whole(self) -> bool:
        answer = self.answer
        if answer is None or answer.get("truncated"):
            return False
        return self.tape.exhibit.artifacts.issuperset(artifact_references(answer.get("body")))


def _question(event: Json) -> Json:
    return {name: event[name] for name in ("type", *_QUESTIONS[event["type"]]) if name in event}


def _crossings(tape: Tape) -> list[Recorded]:
    by_id: defaultdict[int, Recorded] = defaultdict(lambda: Recorded(tape))
    owners: dict[int | None, int] = {}
    for event, placed in zip(tape.events, tape.exhibit.events, strict=True):
        if not all(type(event.get(name, 0)) is int for name in ("id", "within", "parent")):
            raise RecordingError("an event's id should be a whole number", tape.exhibit.events_file, placed.line)
        number = event.get("within") or owners.get(event.get("parent")) or event.get("id")
        if number is None:
            continue
        if event["type"] == "action":
            owners[event["id"]] = number
        crossing = by_id[number]
        crossing.events.append(event)
        if event.get("id") != number:
            continue
        if event["type"] in _QUESTIONS:
            crossing.question, crossing.step, crossing.lane = _question(event), placed.step or 1, event.get("task")
        if event["type"] != "action":
            crossing.answer = event
    return [crossing for _, crossing in sorted(by_id.items()) if crossing.question]


class Playback:
    """`live_from` is the step from which models are called, or None for an exact replay."""

    def __init__(self, tape: Tape, live_from: int | None, rerun_tools: bool) -> None:
        self.tape = tape
        self.is_exact = live_from is None
        self.fed_back: list[Json] = []
        self.stopped_by: RecordingError | None = None
        self.skipped_draws: defaultdict[str, list[Json]] = defaultdict(list)
        self._live_from = live_from
        self._rerun_tools = rerun_tools
        self._has_left = False
        self._lock = threading.Lock()
        self._waiting: deque[Recorded] = deque()
        self._by_question: defaultdict[bytes, deque[Recorded]] = defaultdict(deque)
        self._by_lane: defaultdict[str | None, deque[Recorded]] = defaultdict(deque)
        for crossing in _crossings(tape):
            if self._is_binding(crossing) or crossing.question["type"] not in ("model_call", "random"):
                self._waiting.append(crossing)
                self._by_question[self._key(crossing.question)].append(crossing)
                self._by_lane[str(crossing.lane)].append(crossing)

    def _is_binding(self, crossing: Recorded) -> bool:
        return self._live_from is None or crossing.step < self._live_from

    def _key(self, question: Json) -> bytes:
        # A live replay is there to try another prompt or parameter, so the earlier replies go by order alone.
        return canonical("model_call" if not self.is_exact and question["type"] == "model_call" else question)

    def take(self, asked: Json, lane: str | None) -> Recorded | None:
        """What to feed back, or None to make the call."""
        question = _question(asked)
        with self._lock:
            if self.stopped_by:
                raise Stopped
            crossing = None if self._has_left else self._match(question, lane)
            if crossing is None:
                expected = _first(self._by_lane[str(lane)]) or _first(self._waiting)
                if self.is_exact or (expected and self._is_binding(expected)):
                    self._stop(self._divergence(expected, question))
                self._has_left = self._has_left or question["type"] not in ("model_call", "random")
                return None
            crossing.is_taken = True
            return crossing if self._feeds_back(crossing) else None

    def _match(self, question: Json, lane: str | None) -> Recorded | None:
        same = self._by_question.get(self._key(question), deque())
        own = _first(self._by_lane[str(lane)])
        if own and self._key(own.question) == self._key(question):
            return own
        _first(same)
        for crossing in same:
            is_next = crossing is _first(self._by_lane[str(crossing.lane)])
            if not crossing.is_taken and lane and (is_next or str(crossing.lane).startswith("thread")):
                return crossing
        return None

    def _feeds_back(self, crossing: Recorded) -> bool:
        is_binding = self._is_binding(crossing)
        has_model_call = any(event["type"] == "model_call" for event in crossing.events)
        if crossing.question["type"] == "action" and self._rerun_tools:
            return False
        if not is_binding and (has_model_call or not crossing.is_whole):
            return False
        if not crossing.is_whole:
            kind = crossing.question["type"]
            self._stop(
                RecordingError(f"the replay stopped at step {crossing.step}: its {kind} has no answer kept whole")
            )
        for event in crossing.events:
            if event["type"] == "random" and "within" in event:
                self.skipped_draws[event["generator"]].append(event)
        self.fed_back += crossing.events
        return True

    def _divergence(self, expected: Recorded | None, found: Json | None) -> Diverged:
        if expected is None:
            return Diverged(len(self.tape.exhibit.steps) + 1, None, found)
        return Diverged(expected.step, expected.question, found)

    def _stop(self, error: RecordingError) -> None:
        self.stopped_by = error
        raise Stopped

    def unasked(self) -> Diverged | None:
        """At the end: the first thing that the program should have asked for, and did not."""
        left = _first(self._waiting)
        return self._divergence(left, None) if left and self._is_binding(left) else None


def _first(queue: deque[Recorded]) -> Recorded | None:
    while queue and queue[0].is_taken:
        queue.popleft()
    return queue[0] if queue else None
