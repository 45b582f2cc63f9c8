"""Feeds the recorded replies of models back to a program that wraps nothing. Its tools run for real."""

import os
from collections.abc import Callable
from typing import NoReturn

from viewer.record.afresh import Afresh, Difference
from viewer.record.errors import Diverged, RecordingError
from viewer.record.playback import Playback, Recorded, crossings, first_untaken, question_of
from viewer.record.tape import Tape
from viewer.record.values import REPLAY, Json, encode, time_of


class TrafficPlayback(Playback):
    """`live_from` is the position on the tape of the first request that goes to the model, if any does."""

    def __init__(self, tape: Tape, live_from: int | None, changes: Json, runs_tools: bool) -> None:
        recorded = crossings(tape)
        self._live_from = len(tape.events) if live_from is None else live_from
        self._requests = [crossing for crossing in recorded if crossing.question["type"] == "model_call"]
        self._others = [one for one in recorded if one.question["type"] != "model_call" and self._is_binding(one)]
        super().__init__(tape, list(filter(self._is_binding, self._requests)), live_from is None)
        times = list(filter(None, map(time_of, tape.events))) or [0]
        self.afresh = Afresh(min(times), max(times))
        self.changes = changes
        # Given what stopped the replay, and the request that did. It ends the process.
        self.on_stop: Callable[[RecordingError, Json | None], None] = lambda *_: None
        self._runs_tools = runs_tools
        self._is_live = False

    def _is_binding(self, crossing: Recorded) -> bool:
        return crossing.position < self._live_from

    def take(self, asked: Json, lane: str | None) -> Recorded | None:
        with self._lock:
            question = question_of(asked)
            crossing = self._request(asked) if question["type"] == "model_call" else self._other(question)
            if crossing:
                crossing.is_taken = True
                self.fed_back += crossing.events
            return crossing

    def _request(self, asked: Json) -> Recorded | None:
        has_binding = first_untaken(self._binding) is not None
        waiting = [one for one in self._requests if not one.is_taken] if has_binding else []
        crossing = next((one for one in waiting if not self._difference(one, asked)), None)
        if crossing and self._is_binding(crossing):
            self._require_whole(crossing)
            return crossing
        # With several conversations, one may go live while another still has replies to be fed.
        if not self.is_exact and (crossing or self._is_live or not has_binding):
            self._is_live = True
            return None
        text = encode(asked["input"])
        closest = max(
            filter(self._is_binding, waiting),
            key=lambda one: len(os.path.commonprefix([encode(one.question["input"]), text])),
            default=None,
        )
        if closest and (found := self._difference(closest, asked)):
            error = Diverged(closest.step, {found.path: found.recorded}, {found.path: found.found})
        else:
            error = self.divergence(None, {"type": "model_call", "endpoint": asked["endpoint"]})
        return self.stop(error, asked)

    def _difference(self, crossing: Recorded, asked: Json) -> Difference | None:
        recorded = crossing.question
        if recorded.get("endpoint") != asked["endpoint"]:
            return Difference("endpoint", recorded.get("endpoint"), asked["endpoint"])
        for option in ("api_version", "betas") if "sent" in (answer := crossing.answer or {}).get(REPLAY, ()) else ():
            if answer.get(option) != asked.get(option):
                return Difference(option, answer.get(option), asked.get(option))
        return self.afresh.difference(recorded["input"], asked["input"])

    def _other(self, question: Json) -> Recorded | None:
        same = (one for one in self._others if not one.is_taken and one.question == question)
        if (crossing := next(same, None)) and crossing.is_whole:
            return crossing
        if question["type"] == "external_read" and not (self._runs_tools or self._is_live):
            self.stop(self.divergence(first_untaken(self._binding), question))
        return None

    def let_out(self, place: str, may_be_model: bool) -> None:
        if not self._is_live and (may_be_model or not self._runs_tools):
            self._stop_traffic(place)

    def stop(self, error: RecordingError, asked: Json | None = None) -> NoReturn:
        self.on_stop(error, asked)
        super().stop(error)

    def unasked(self) -> Diverged | None:
        left = first_untaken(self._binding)
        expected = {"type": "model_call", "endpoint": left.question.get("endpoint")} if left else None
        return Diverged(left.step, expected, None) if left else None
