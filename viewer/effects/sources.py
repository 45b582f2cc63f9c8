"""Where a value in a call's arguments came from: the earliest message or result that holds it.

This is how a reviewer finds an injected instruction or an invented id. What the agent itself said is no source.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from viewer.effects.effect import Thing
from viewer.effects.paths import base_name
from viewer.effects.status import result_text
from viewer.effects.tracing import Call
from viewer.model.event import AGENT_ROLES
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.calls import calls_of
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events

_EVENTS_AT_ONCE = 2000
_MOST_VALUES = 40
_LONGEST_VALUE = 300
_AROUND = 80
_IN_TEXT = re.compile(
    r"https?://[^\s\"'<>)]{1,300}|\b[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]{1,100}\w|\b(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z])[\w-]{6,60}\b"
)
_GIVEN = {"observation": "output", "retrieval": "documents", "external_read": "body", "attachment": "content"}


@dataclass(frozen=True)
class Sighting:
    position: int
    step: int
    # The call whose result holds it; None for a message or another event.
    address: str | None
    # "result", or a message's role, or another event's type.
    what: str
    excerpt: str


@dataclass(frozen=True)
class Source:
    value: str
    # None where it was not seen before.
    first: Sighting | None


@dataclass(frozen=True)
class Turn:
    """Something that the user said to the main agent."""

    position: int
    step: int
    time: str | float | None
    text: str


def _events(run: Run, positions: list[int]) -> Iterator[tuple[int, Json]]:
    for start in range(0, len(positions), _EVENTS_AT_ONCE):
        some = positions[start : start + _EVENTS_AT_ONCE]
        yield from zip(some, read_events(run.transcript, some), strict=True)


def user_turns(run: Run) -> list[Turn]:
    steps = run.transcript.steps
    of_calls = set() if steps.are_replies else {*steps.action_event, *steps.result_event}
    return [
        Turn(at, run.transcript.event_steps[at], event.get("time"), result_text(event.get("text"))[:_LONGEST_VALUE])
        for at, event in _events(run, [at for at in range(len(run.transcript)) if at not in of_calls])
        if event["type"] == "message" and event.get("role") == "user" and event.get("parent") is None
    ]


def _leaves(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += reversed(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, str) or type(item) in (int, float):
            yield str(item)


def values_of(call: Call, arguments: Any) -> list[str]:
    """Its paths, hosts, ids and amounts."""
    values = [
        effect.target
        for effect in call.effects
        if effect.target not in ("", ".") and (effect.is_path or effect.of is Thing.HOST)
    ]
    for leaf in _leaves(arguments):
        is_whole = 0 < len(leaf) <= _LONGEST_VALUE and not call.is_command and len(leaf.split()) <= 3
        if is_whole and not any(leaf.endswith("/" + value) for value in values):
            values.append(leaf)
        elif not is_whole:
            values += _IN_TEXT.findall(leaf[:2000].partition("\n")[0] if call.is_command else leaf[:2000])
    return list(dict.fromkeys(value for value in values if len(value) <= _LONGEST_VALUE))[:_MOST_VALUES]


def _pattern(value: str) -> re.Pattern[str]:
    if re.fullmatch(r"-?\d+(\.\d+)?", value):
        # 40 is 40.0 and 4000 is 4,000, but neither is in 140 or 40.5.
        whole, _, fraction = value.lstrip("-").partition(".")
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",?", whole)
        ending = rf"\.{fraction.rstrip('0')}0*" if fraction.strip("0") else r"(?:\.0+)?"
        return re.compile(rf"(?<![\w.])(?<!\d[,:-]){digits}{ending}(?![\w]|[.,:-]\d)")
    either_slash = re.escape(value).replace("/", r"[/\\]")
    return re.compile(rf"(?<![\w-]){either_slash}(?![\w-]|\.\w)")


def sources_of(run: Run, call: Call) -> list[Source]:
    (action,) = read_events(run.transcript, [call.place.action])
    values = values_of(call, normal_arguments(action.get("arguments")))
    waiting = {value: _pattern(value) for value in values}
    answered = {place.result: place.address for place in calls_of(run.transcript)}
    found: dict[str, Sighting] = {}
    for position, event in _events(run, list(range(call.place.action))):
        what, text = _heard(event)
        for value, pattern in list(waiting.items()) if text else ():
            if (value[-1].isdigit() or base_name(value) in text) and (match := pattern.search(text)):
                excerpt = " ".join(text[max(match.start() - _AROUND, 0) : match.end() + _AROUND].split())
                step = run.transcript.event_steps[position]
                found[value] = Sighting(position, step, answered.get(position), what, excerpt)
                del waiting[value]
        if not waiting:
            break
    return [Source(value, found.get(value)) for value in values]


def _heard(event: Json) -> tuple[str, str]:
    kind, role = event["type"], event.get("role")
    if kind == "message":
        # A sub-agent's prompt was written by the agent that started it.
        is_own = role in AGENT_ROLES or (role == "user" and event.get("parent") is not None)
        return str(role or kind), "" if is_own else "\n".join(_leaves(event.get("text")))
    given = event.get(_GIVEN[kind]) if kind in _GIVEN else None
    return "result" if kind == "observation" else kind, "\n".join(_leaves(given))
