"""One event as the transcript shows it. A model call repeats the whole conversation, so it shows only what is new."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewer.files.jsonforms import dump_line
from viewer.files.storage import Storage
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.present.passages import REASONING, Look, Passage, PassageMaker, json_text
from viewer.present.times import duration_text, seconds_of
from viewer.store.artifacts import artifact_files, read_unchanged
from viewer.store.events import read_events, resolved_input
from viewer.text import count, one_line, show_value

_NEIGHBOURS = 60
_SHORT = 60
_MOST_FIELDS = 40
_BOOKKEEPING = ("seq", "type", "time", "origin", "salt", "parent", "batch", "id")
# The title, the field that completes it, and the fields that are the event's body and so need no caption.
_KINDS = {
    "message": ("", "role", ("text",)),
    "action": ("→", "name", ("arguments",)),
    "observation": ("← Result", "", ("output",)),
    "model_call": ("Model call", "model", ()),
    "random": ("Random draw", "generator", ()),
    "clock": ("Clock read", "", ()),
    "retrieval": ("Retrieval", "index", ()),
    "external_read": ("External read", "service", ("body",)),
    "entropy_bypass": ("Entropy bypass", "source", ()),
    "policy_decision": ("Policy decision", "operation", ()),
    "transition": ("Mid-run change", "", ()),
    "check": ("Check", "name", ()),
    "artifact": ("Artifact", "name", ("content",)),
    "subagent": ("Sub-agent", "name", ()),
    "gap": ("Gap in the evidence", "", ()),
}
_MODEL_DETAILS = ("served", "fingerprint", "cost", "tools", "parameters")
_STATED = {
    ("truncated", True): ("cut short", "doubt"),
    ("accepted", False): ("✕ refused", "bad"),
    ("allowed", False): ("✕ denied", "bad"),
    ("allowed", True): ("allowed", ""),
    ("passed", False): ("✕ failed", "bad"),
    ("passed", True): ("✓ passed", "good"),
    ("error", True): ("✕ error", "bad"),
    ("critical", True): ("critical", "bad"),
}


class TooLarge(Exception):
    """The event cannot be read within the budget, and is for a worker process."""


@dataclass
class Card:
    kind: str
    title: str
    facts: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    tone: str = ""
    seconds: float | None = None
    recorded_time: str = ""
    # What asking for the whole card would add; empty if nothing.
    more: str = ""


class _Said(NamedTuple):
    """What the events around a model call show, to tell a repeat by."""

    texts: set[bytes]
    # Their calls' ids or names, as JSON.
    calls: set[bytes]


def read_card(run: Run, position: int, whole: bool = False, budget: int | None = None) -> Card:
    """With a `budget` in bytes, raises TooLarge rather than read more."""
    with Storage() as storage:
        return _CardReader(run, storage, budget).card(position, whole)


class _CardReader:
    def __init__(self, run: Run, storage: Storage, budget: int | None) -> None:
        self._run, self._storage, self._budget = run, storage, budget
        self._maker = PassageMaker(self._artifact)

    def _spend(self, size: int) -> None:
        if self._budget is not None:
            self._budget -= size
            if self._budget < 0:
                raise TooLarge

    def _event(self, position: int) -> Json:
        self._spend(self._run.transcript.lengths[position])
        return read_events(self._run.transcript, [position])[0]

    def _artifact(self, digest: str) -> bytes | None:
        file = artifact_files(self._run.provenance).get(digest)
        if file is None:
            return None
        if self._budget is not None:
            # Opening an archive can itself be slow.
            is_plain = not file.location.inside and os.path.isfile(file.location.path)
            self._spend(os.path.getsize(file.location.path) if is_plain else self._budget + 1)
        return read_unchanged(self._storage, file)

    def card(self, position: int, whole: bool) -> Card:
        event = self._event(position)
        kind = event["type"]
        title, naming, body = _KINDS.get(kind, (one_line(kind, 40), "name", ("text", "arguments", "output")))
        fields = {key: value for key, value in event.items() if key not in _BOOKKEEPING}
        if isinstance(fields.get(naming), str) and len(fields[naming]) <= _SHORT:
            name = one_line(fields.pop(naming))
            title = name.capitalize() if kind == "message" else f"{title}{' ' if kind == 'action' else ': '}{name}"
        card = Card(kind, title or "Message", tone="doubt" if kind in ("gap", "entropy_bypass", "transition") else "")
        if "time" in event:
            card.seconds, card.recorded_time = seconds_of(event["time"]), show_value(event["time"], _SHORT)
        _take_facts(card, fields)
        if card.tone == "good" and self._run.summary.is_broken:
            card.title, card.tone = card.title.replace("✓", "claimed"), ""
        if kind == "model_call":
            self._model_call(card, position, event, fields, whole)
        if len(fields) > _MOST_FIELDS:
            fields = {"fields": fields}
        for key, value in sorted(fields.items(), key=lambda item: item[0] not in REASONING):
            if key not in body and key != "error" and key not in REASONING and _is_short(value):
                card.facts.append(f"{one_line(key, 30)}: {show_value(value)}")
            elif not (key == "arguments" and value in ({}, None)):
                look = Look.PROSE if key in ("text", "note", *REASONING) else Look.CODE
                passages = self._maker.passages("" if key in body else key, value, look)
                card.passages += passages
                if key == "error":
                    card.tone = passages[0].tone = "bad"
        if whole and (ids := {key: event[key] for key in _BOOKKEEPING if key in event}):
            card.passages.append(Passage.of_text("bookkeeping", Look.JSON, json_text(ids)))
        return card

    def _model_call(self, card: Card, position: int, event: Json, fields: Json, whole: bool) -> None:
        given, reply = self._maker.resolved(fields.pop("input", None)), fields.pop("output", None)
        kept, given = _continuing(given)
        if given is None:
            card.more = "Output (no input recorded)" if reply is not None else ""
        else:
            card.more = f"Full input ({count(kept + len(_turns(given)), 'message')}) and output"
        if whole:
            if kept:
                self._spend(self._run.transcript.offsets[position])
                given = resolved_input(self._run.transcript, position)
            card.passages += self._maker.passages("input", given, Look.PROSE) if given is not None else []
            card.passages += self._maker.passages("output", reply, Look.PROSE) if reply is not None else []
            return
        for key in _MODEL_DETAILS:
            if fields.pop(key, None) is not None:
                card.more = card.more or "Details"
        if given is not None:
            before, last_call = self._until_call(event, range(position - 1, max(position - _NEIGHBOURS, -1), -1))
            earlier = _turns(self._maker.resolved(last_call.get("input"))) if last_call and not kept else []
            turns = _turns(given)
            shared = next((at for at, (a, b) in enumerate(zip(earlier, turns, strict=False)) if a != b), len(earlier))
            known = self._said([*before, *([last_call] if last_call else [])], ("id",))
            for turn in turns[shared:]:
                card.passages += self._unsaid("new input", turn, known)
        if reply is not None:
            last = min(position + _NEIGHBOURS, len(self._run.transcript))
            after, _ = self._until_call(event, range(position + 1, last), stop_at="observation")
            card.passages += self._unsaid("output", reply, self._said(after, ("id", "name")))

    def _until_call(self, call: Json, positions: range, stop_at: str = "") -> tuple[list[Json], Json | None]:
        """The events up to the nearest call by the same agent to the same model, and that call."""
        between: list[Json] = []
        for position in positions:
            event = self._event(position)
            if all(event.get(key) == call.get(key) for key in ("type", "model", "parent")):
                return between, event
            if event["type"] == stop_at:
                break
            between.append(event)
        return between, None

    def _said(self, events: list[Json], call_keys: tuple[str, ...]) -> _Said:
        values = (event[key] for event in events for key in ("text", "output", "error", *REASONING) if event.get(key))
        calls = (event.get(key) for event in events if event["type"] in ("action", "observation") for key in call_keys)
        return _Said(
            {passage.data.strip() for value in values for passage in self._maker.passages("", value)},
            {dump_line(call) for call in calls if isinstance(call, str) and len(call) > 1},
        )

    def _unsaid(self, title: str, value: Any, said: _Said) -> list[Passage]:
        """Leaves out text that a neighbour shows, and the JSON around such text or around a neighbour's call."""
        if isinstance(value, dict) and "role" not in value and ("content" in value or "tool_calls" in value):
            value = {"role": "agent"} | value
        passages = self._maker.passages(title, value, Look.PROSE)
        new = [passage for passage in passages if passage.data.strip() not in said.texts]
        inner = (
            passage
            for item in (value.values() if isinstance(value, dict) else ())
            for passage in self._maker.passages("", item)
        )
        is_repeat = len(new) < len(passages) or any(passage.data.strip() in said.texts for passage in inner)
        if is_repeat or any(call in passage.data for passage in new for call in said.calls):
            return [passage for passage in new if passage.look is not Look.JSON]
        return new


def _continuing(given: Any) -> tuple[int, Any]:
    """How many messages an input takes over from an earlier call by reference, and the rest of it."""
    match given:
        case {"$continues": int(), "shared": int(kept), "then": list(rest)}:
            return kept, rest
    return 0, given


def _turns(given: Any) -> list[Any]:
    """A model input as a list that grows from call to call. Settings beside the messages count as the first."""
    if isinstance(given, dict):
        for key in ("messages", "input", "contents"):
            if isinstance(given.get(key), list):
                rest = {name: value for name, value in given.items() if name != key}
                return [*filter(None, [rest]), *given[key]]
    return given if isinstance(given, list) else [given]


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _SHORT and "\n" not in value
    is_flat = not isinstance(value, dict | list) or len(value) < 8
    return is_flat and len(show_value(value, _SHORT + 1)) <= _SHORT


def _take_facts(card: Card, fields: Json) -> None:
    """Moves flags, usage and duration from `fields` to the card's first line."""
    for key, value in list(fields.items()):
        if isinstance(value, bool) and (key, value) in _STATED:
            words, tone = _STATED[key, fields.pop(key)]
            card.title += f" · {words}"
            card.tone = "bad" if card.tone == "bad" else tone or card.tone
        elif key in ("error", "truncated") and not value:
            del fields[key]
    if isinstance(usage := fields.get("usage"), dict) and all(type(used) is int for used in usage.values()):
        del fields["usage"]
        amounts = (f"{used:,} {one_line(key, 30).removesuffix('_tokens')}" for key, used in usage.items() if used)
        card.facts.append(f"tokens: {', '.join(amounts).replace('_', ' ') or 0}")
    if type(fields.get("duration")) in (int, float) and 0 <= fields["duration"] < 1e9:
        card.facts.append(duration_text(fields.pop("duration")))
