"""Every tool call of a run, sub-agents' included, with its address.

`5` is the fifth step, `5.22` the 22nd call of the sub-agent that step 5 started, and `5.22.3` a level deeper. A
sub-agent that no call started counts under the step at which it appears, which may be the one past the last.
"""

import re
from collections import Counter
from typing import Any, NamedTuple

from viewer.model.transcript import StepFlag, Transcript
from viewer.store.events import read_events

ADDRESS = re.compile(r"[1-9][0-9]{0,8}(?:\.[1-9][0-9]{0,8})*")


class CallPlace(NamedTuple):
    address: str
    step: int
    # Positions among the events. `result` is -1 where none was recorded.
    action: int
    result: int
    # The position of the action or `subagent` event that started the agent making this call; -1 for the main agent.
    started_by: int = -1


def address_key(address: str) -> tuple[int, ...]:
    """Sorts a call after the one that started its agent, and before the next step."""
    return tuple(map(int, address.split(".")))


def step_of(address: str) -> int:
    return int(address.partition(".")[0])


def calls_of(transcript: Transcript) -> list[CallPlace]:
    """In the order of their addresses. Only steps that hold a sub-agent are read from disk."""
    steps = transcript.steps
    positions = () if steps.are_replies else zip(steps.action_event, steps.result_event, strict=True)
    calls = [CallPlace(str(step), step, action, result) for step, (action, result) in enumerate(positions, 1)]
    nesting = steps.flagged(StepFlag.NESTED)
    if calls and not nesting:
        return calls
    nesting |= {len(steps) + 1} if calls else set(transcript.event_steps)
    inner = _inner_calls(transcript, [at for at, step in enumerate(transcript.event_steps) if step in nesting])
    return sorted(calls + inner, key=lambda call: address_key(call.address))


def call_at(transcript: Transcript, address: str) -> CallPlace | None:
    return next((call for call in calls_of(transcript) if call.address == address), None)


def _key(value: Any) -> str | int | None:
    return value if type(value) in (str, int) else None


def _inner_calls(transcript: Transcript, positions: list[int]) -> list[CallPlace]:
    calls: list[CallPlace] = []
    # By id: the address that an agent's calls are numbered under, and the event that started it.
    agents: dict[str | int | None, tuple[str, int]] = {}
    made: Counter[str] = Counter()
    unanswered: dict[str | int | None, list[int]] = {}
    for position, event in zip(positions, read_events(transcript, positions), strict=True):
        kind, own, parent = event["type"], _key(event.get("id")), _key(event.get("parent"))
        step = transcript.event_steps[position]
        under, started_by = agents.get(parent, (str(step), position)) if parent is not None else (str(step), -1)
        if kind == "subagent" or (kind == "action" and parent is None):
            agents[own] = under, position
        elif kind == "action":
            made[under] += 1
            unanswered.setdefault(own, []).append(len(calls))
            calls.append(CallPlace(f"{under}.{made[under]}", step, position, -1, started_by))
            agents[own] = calls[-1].address, position
        elif kind == "observation" and parent is not None and unanswered.get(own):
            answered = unanswered[own].pop()
            calls[answered] = calls[answered]._replace(result=position)
    return calls
