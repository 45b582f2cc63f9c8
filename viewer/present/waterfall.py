"""Where a run's time went: for each agent, its model calls, its tool calls and its waiting, as bars.

Most logs stamp events and state no durations. There, the time before a model's answer is the model's, and the time
before a user's message is waiting. Time that nothing in the record explains has no bar.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.model.event import AGENT_ROLES
from viewer.model.manifest import Json
from viewer.store.calls import CallPlace, address_key
from viewer.text import show_value

# Stamps that are taken one after another can still disagree by a little.
_SLACK = 0.01


class Spent(IntEnum):
    WAITING = 0
    MODEL = 1
    # The log stamps a call and its result alike, so the time between steps is of both.
    MIXED = 2
    SUB_AGENT = 3
    TOOL = 4


SPENT_NAMES = {
    Spent.MODEL: "model",
    Spent.TOOL: "tools",
    Spent.MIXED: "model and tools, not told apart",
    Spent.SUB_AGENT: "a sub-agent at work",
    Spent.WAITING: "waiting",
}


class _Bar(NamedTuple):
    start: float
    end: float
    spent: Spent
    step: int
    address: str = ""
    name: str = ""
    has_failed: bool = False


@dataclass
class AgentBars:
    """In the order that they began."""

    # The address that its calls are numbered under, and the event that started it; "" and -1 for the main agent.
    address: str
    started_by: int
    name: str
    start: NDArray[np.float64]
    end: NDArray[np.float64]
    spent: NDArray[np.uint8]
    steps: NDArray[np.int32]
    has_failed: NDArray[np.bool_]
    # Bars that overlap share the row's height: which track each is on, and of how many.
    track: NDArray[np.int32]
    tracks: NDArray[np.int32]
    # Empty for a bar that is no call.
    addresses: NDArray[np.bytes_]
    names: list[str]

    def total(self, spent: Spent) -> float:
        return float((self.end - self.start)[self.spent == spent].sum())


class _Stamp(NamedTuple):
    time: float
    # What the time before it was spent on, unless a bar covers that.
    before: Spent | None
    step: int
    # Of a model call.
    duration: float | None


def _spent_before(event: Json) -> Spent | None:
    kind, role = event["type"], event.get("role")
    if kind in ("model_call", "action") or (kind == "message" and role in AGENT_ROLES):
        return Spent.MODEL
    return Spent.WAITING if kind == "workflow_event" or (kind == "message" and role == "user") else None


class Waterfall:
    """Takes a run's events in their order."""

    def __init__(self, calls: list[CallPlace]) -> None:
        self._calls = calls
        self._stamps: dict[int, list[_Stamp]] = {-1: []}
        self._with_a_model: set[int] = set()
        # By position: a call's or a result's time, its stated duration, and whether it says that the call failed.
        self._ends: dict[int, tuple[float | None, float | None, bool]] = {}
        self._starters: dict[str | int, int] = {}
        self._names: dict[int, tuple[str, int]] = {}

    def add(self, position: int, step: int, event: Json, time: float | None, duration: float | None) -> None:
        kind, own, parent = event["type"], event.get("id"), event.get("parent")
        agent = self._starters.get(parent, -1) if isinstance(parent, str | int) else -1
        if kind in ("action", "subagent"):
            self._names[position] = show_value(event.get("name") or "sub-agent", 80), step
            if isinstance(own, str | int):
                self._starters[own] = position
        if kind in ("action", "observation"):
            self._ends[position] = time, duration, bool(event.get("error")) or event.get("accepted") is False
        before = _spent_before(event)
        if before is Spent.MODEL and kind != "action":
            self._with_a_model.add(agent)
        # A sub-agent's prompts come from the agent that started it.
        if before is Spent.WAITING and agent >= 0:
            before = None
        if time is not None:
            stamp = _Stamp(time, before, step, duration if kind == "model_call" else None)
            self._stamps.setdefault(agent, []).append(stamp)

    def agents(self) -> list[AgentBars]:
        """The main agent first, even if it has no bars."""
        bars: dict[int, list[_Bar]] = {agent: [] for agent in self._stamps}
        for call in self._calls:
            if bar := self._call_bar(call):
                bars.setdefault(call.started_by, []).append(bar)
        addresses = {call.action: call.address for call in self._calls if call.action in bars}
        agents = []
        for agent, calls in bars.items():
            stamps = sorted(self._stamps.get(agent, ()), key=lambda stamp: stamp.time)
            stated = list(_stated_model_bars(stamps))
            is_mixed = bool(calls) and all(bar.end == bar.start for bar in calls)
            unstated = None if stated or agent not in self._with_a_model else Spent.MIXED if is_mixed else Spent.MODEL
            own = [*calls, *stated, *_gaps(stamps, calls + stated, unstated)]
            name, step = self._names.get(agent, ("", 0))
            if own or agent < 0:
                agents.append(_arranged(addresses.get(agent, str(step)) if agent >= 0 else "", agent, name, own))
        return [agents[0], *sorted(agents[1:], key=lambda each: address_key(each.address))]

    def _call_bar(self, call: CallPlace) -> _Bar | None:
        start, _, is_refused = self._ends.get(call.action, (None, None, False))
        end, duration, has_failed = self._ends.get(call.result, (None, None, False))
        if end is not None and (start is None or start >= end):
            start = end - (duration or 0)
        if start is None:
            return None
        spent = Spent.SUB_AGENT if call.action in self._stamps else Spent.TOOL
        end = start + (duration or 0) if end is None else end
        return _Bar(start, end, spent, call.step, call.address, self._names[call.action][0], has_failed or is_refused)


def _stated_model_bars(stamps: list[_Stamp]) -> Iterator[_Bar]:
    """Traces stamp a model call when it begins, and the recorder when it ends. The reading that fits more is taken."""
    stated = [(at, stamp.duration) for at, stamp in enumerate(stamps) if stamp.duration is not None]
    gaps = np.diff([-math.inf, *(stamp.time for stamp in stamps), math.inf]) + _SLACK if stated else ()
    ends = sum(gaps[at] >= duration for at, duration in stated) > sum(
        gaps[at + 1] >= duration for at, duration in stated
    )
    for at, duration in stated:
        start = stamps[at].time - duration if ends else stamps[at].time
        yield _Bar(start, start + duration, Spent.MODEL, stamps[at].step)


def _gaps(stamps: list[_Stamp], covering: list[_Bar], model_is: Spent | None) -> list[_Bar]:
    covers = sorted(((bar.start, bar.end) for bar in covering), reverse=True)
    gaps: list[_Bar] = []
    reached = stamps[0].time if stamps else 0
    for at, stamp in enumerate(stamps):
        while covers and covers[-1][0] < stamp.time:
            reached = max(reached, covers.pop()[1])
        spent = model_is if stamp.before is Spent.MODEL else stamp.before
        is_silent = spent is None and at + 1 < len(stamps) and stamps[at + 1].time == stamp.time
        if spent is not None and stamp.time > reached:
            is_joined = gaps and gaps[-1].end == reached and gaps[-1].spent is spent
            gaps.append(_Bar(gaps.pop().start if is_joined else reached, stamp.time, spent, stamp.step))
        # Of events with one stamp, the first that says anything explains the time before them.
        if not is_silent:
            reached = max(reached, stamp.time)
    return gaps


def _arranged(address: str, started_by: int, name: str, bars: list[_Bar]) -> AgentBars:
    bars.sort(key=lambda bar: bar[:2])
    track, tracks = np.zeros(len(bars), np.int32), np.ones(len(bars), np.int32)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    first = width = 0
    for at, bar in enumerate(bars):
        # Overlapping by a rounding error is not running side by side.
        while busy and busy[0][0] <= bar.start + min(_SLACK, (bar.end - bar.start) / 10):
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not busy:
            if width > 1:
                tracks[first:at] = width
            first, width, free = at, 0, []
        own = heapq.heappop(free) if free else width
        track[at], width = own, max(width, own + 1)
        heapq.heappush(busy, (bar.end, own))
    tracks[first:] = max(width, 1)
    start, end, spent, steps, addresses, names, failed = zip(*bars, strict=True) if bars else ((),) * 7
    # One object for each name, so that they are quick to unpickle.
    shared = {each: each for each in names}
    return AgentBars(
        *(address, started_by, name),
        start=np.array(start, np.float64),
        end=np.array(end, np.float64),
        spent=np.array(spent, np.uint8),
        steps=np.array(steps, np.int32),
        has_failed=np.array(failed, np.bool_),
        track=track,
        tracks=tracks,
        addresses=np.array(addresses, np.bytes_),
        names=[shared[each] for each in names],
    )
