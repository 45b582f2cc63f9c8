"""What one pass over a transcript tells a reader: each event's type and nesting, the task and the answer."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewer.model.event import AGENT_ROLES, referenced_artifact
from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.present.passages import Look, PassageMaker
from viewer.store.events import read_all
from viewer.store.lines import parse_event

_EXCERPT = 600
_DEEPEST = 255


class Excerpt(NamedTuple):
    position: int
    text: str


@dataclass
class Survey:
    # Each type with its number of events, in the order that `kinds` counts them.
    totals: Counter[str] = field(default_factory=Counter)
    kinds: "array[int]" = field(default_factory=lambda: array("I"))
    # 0 for the agent itself, 1 for its sub-agents, and so on.
    depths: "array[int]" = field(default_factory=lambda: array("B"))
    task: Excerpt | None = None
    answer: Excerpt | None = None


def every_event(transcript: Transcript) -> Iterator[Json]:
    data = read_all(transcript)
    for start, length, line in zip(transcript.offsets, transcript.lengths, transcript.lines, strict=True):
        yield parse_event(data[start : start + length], line, [])


def survey_of(transcript: Transcript) -> Survey:
    survey = Survey()
    codes: dict[str, int] = {}
    depth_of_call: dict[str, int] = {}
    answer = None
    for position, event in enumerate(every_event(transcript)):
        kind, parent = event["type"], event.get("parent")
        depth = 0 if parent is None else min(depth_of_call.get(str(parent), 0) + 1, _DEEPEST)
        survey.totals[kind] += 1
        survey.kinds.append(codes.setdefault(kind, len(codes)))
        survey.depths.append(depth)
        if kind in ("action", "subagent"):
            depth_of_call[str(event.get("id"))] = depth
        elif kind == "message" and not depth and event.get("text"):
            if event.get("role") in AGENT_ROLES:
                answer = position, event["text"]
            elif survey.task is None and event.get("role") in ("user", "human"):
                survey.task = _excerpt(position, event["text"])
    survey.answer = _excerpt(*answer) if answer else None
    return survey


def _excerpt(position: int, text: Any) -> Excerpt:
    passages = PassageMaker().passages("", text, Look.PROSE)
    passages = [passage for passage in passages if passage.look is not Look.JSON] or passages
    words = " ".join(
        "(image)" if passage.look is Look.IMAGE else passage.page(0)[:_EXCERPT] for passage in passages[:4]
    )
    return Excerpt(
        position, "(kept as an artifact)" if referenced_artifact(text) else " ".join(words.split())[:_EXCERPT]
    )
