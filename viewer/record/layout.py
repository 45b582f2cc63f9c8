"""Puts the steps that were read from traffic among a run's events, and keeps its conversations apart.

A conversation that a tool held is that step's sub-agent. Others that overlap are laid out one after another, in an
order that does not depend on which was quicker, so that two runs of the same work have the same steps.
"""

from collections.abc import Iterator
from typing import Any

from viewer.record.steps import Conversation, Step, asked_at
from viewer.record.values import REPLAY, Json, encode, time_of

# Anything shorter could be in another conversation by chance.
_SHORTEST_QUOTE = 12


def laid_out(events: list[Json], found: list[Conversation]) -> list[Json]:
    for conversation in found:
        if "parent" not in conversation.requests[0] and (step := _held_by(conversation, found)):
            _nest(conversation, step)
    top = [conversation for conversation in found if "parent" not in conversation.requests[0]]
    acting = [conversation for conversation in top if conversation.steps] or top
    # A wrapped call has its own place in the run, and a draw its own in the stream.
    if len(acting) > 1 and not any(event["type"] in ("action", "random") for event in events):
        events = _one_after_another(events, _in_order(acting), found)
    return list(_interleaved(events, found))


def _held_by(inner: Conversation, found: list[Conversation]) -> Step | None:
    first, last = inner.requests[0], inner.requests[-1]
    around = [
        step
        for outer in found
        if outer.opening != inner.opening
        for step in outer.steps
        if step.answered_in and step.chosen_by["id"] < first["id"] and last["id"] < step.answered_in["id"]
    ]
    around.sort(key=lambda step: -step.chosen_by["id"])
    by_result = (step for step in around if step.result and _quotes(encode(step.result.output), inner.last_words))
    by_prompt = (
        step for step in around if any(_quotes(encode(inner.opening), text) for text in _texts(step.call.arguments))
    )
    in_lane = (step for step in around if step.chosen_by.get("task") == first.get("task"))
    return next(by_prompt, None) or next(by_result, None) or next(in_lane, None)


def _quotes(encoded: str, text: str) -> bool:
    quoted = encode(text)
    return bool(text) and (encoded == quoted or (len(text) >= _SHORTEST_QUOTE and quoted[1:-1] in encoded))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _nest(conversation: Conversation, step: Step) -> None:
    for events in (conversation.requests, *conversation.before.values(), *conversation.after.values()):
        for event in events:
            event["parent"] = step.action["id"]


def _in_order(acting: list[Conversation]) -> list[Conversation]:
    """Also notes each one's place, which a replay keeps to: there, conversations may no longer overlap."""
    groups: list[list[Conversation]] = []
    busy_until = 0.0
    for conversation in acting:
        if asked_at(conversation.requests[0]) >= busy_until:
            groups.append([])
        groups[-1].append(conversation)
        busy_until = max(busy_until, time_of(conversation.requests[-1]))
    for group in groups:
        if len({conversation.requests[0].get("task") for conversation in group}) > 1:
            group.sort(key=lambda one: (one.opening, encode([step.call.arguments for step in one.steps])))
    ordered = [conversation for group in groups for conversation in group]
    ordered.sort(key=lambda one: one.requests[0].get(REPLAY, {}).get("conversation", len(acting)))
    for place, conversation in enumerate(ordered):
        conversation.requests[0].setdefault(REPLAY, {})["conversation"] = place
    return ordered


def _one_after_another(events: list[Json], ordered: list[Conversation], found: list[Conversation]) -> list[Json]:
    places = {request["id"]: place for place, one in enumerate(ordered) for request in one.requests}
    choosers = {step.action["id"]: step.chosen_by["id"] for one in found for step in one.steps}
    for conversation in found:
        if (chooser := choosers.get(conversation.requests[0].get("parent"))) in places:
            places |= dict.fromkeys((request["id"] for request in conversation.requests), places[chooser])
    endings = {conversation.requests[-1]["id"] for conversation in ordered}
    # Any other event goes with the conversation that its thread or task is in the middle of.
    in_lane: dict[str | None, int] = {}
    latest, keyed = 0, []
    for event in events:
        number, lane = event.get("within", event.get("id")), event.get("task")
        if number in places:
            in_lane[lane] = places[number]
            latest = max(latest, places[number])
        keyed.append((in_lane.get(lane, latest), event))
        if event.get("id") in endings:
            in_lane.pop(lane, None)
    return [event for _, event in sorted(keyed, key=lambda pair: pair[0])]


def _interleaved(events: list[Json], found: list[Conversation]) -> Iterator[Json]:
    before: dict[int, list[Json]] = {}
    after: dict[int, list[Json]] = {}
    earlier: dict[int, list[Json]] = {}
    for conversation in found:
        for number, added in conversation.before.items():
            before.setdefault(number, []).extend(added)
        after |= conversation.after
        earlier |= {
            late["id"]: [early] for early, late in zip(conversation.requests, conversation.requests[1:], strict=False)
        }
    done: set[int] = set()

    def placed(event: Json) -> Iterator[Json]:
        if id(event) in done:
            return
        done.add(id(event))
        number = event["id"] if event["type"] == "model_call" else None
        # A stream that the program never read to its end is written only when the run ends.
        for request in earlier.get(number or 0, ()):
            yield from placed(request)
        yield from before.pop(number or event.get("within", 0), ())
        yield event
        yield from after.pop(number or 0, ())

    for event in events:
        yield from placed(event)
