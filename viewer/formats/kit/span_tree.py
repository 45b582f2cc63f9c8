"""The spans of one trace, and how they fit together."""

from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import parse_embedded
from viewer.formats.node import Node
from viewer.formats.wire.chat import Said, messages_in
from viewer.formats.wire.toolkits import read_turns
from viewer.model.manifest import Json
from viewer.text.times import nanoseconds


class Kind(Enum):
    MODEL = "model"
    TOOL = "tool"
    AGENT = "agent"
    RETRIEVAL = "retrieval"
    OTHER = "other"


@dataclass(eq=False, slots=True)
class Span:
    at: Node
    id: str | None
    parent: str | None
    name: str
    kind: Kind
    # As the source wrote them.
    start: Any = None
    end: Any = None
    # None where not recorded.
    input: Any = None
    output: Any = None
    error: Any = None
    call_id: str | None = None
    requested: str | None = None
    served: str | None = None
    fingerprint: str | None = None
    parameters: Json | None = None
    tools: Any = None
    usage: Any = None
    cost: Any = None
    exit_code: int | None = None
    # The format's word for the span's type, if the reader does not know it.
    unknown_type: str | None = None
    # The reader's first version took no step from it.
    is_new: bool = False
    above: "Span | None" = field(default=None, repr=False)

    def messages(self, value: Any) -> list[Said]:
        return [said for message in messages_in(self.at.holding(value)) for said in read_turns(message)]

    def nearest(self, *kinds: Kind) -> "Span | None":
        span = self.above
        while span is not None and span.kind not in kinds:
            span = span.above
        return span

    @property
    def duration(self) -> float | None:
        start, end = nanoseconds(self.start), nanoseconds(self.end)
        return None if start is None or end is None else (end - start) / 1e9


def link(spans: list[Span]) -> tuple[list[Span], list[tuple[Span, str]]]:
    """The spans with their parents set and exact repeats dropped, and what is wrong with how they fit together."""
    by_id: dict[str | None, Span] = {}
    kept, faults = [], []
    for span in spans:
        first = by_id.setdefault(span.id, span) if span.id else span
        if first is not span and canonical(first.at.value) == canonical(span.at.value):
            span.at.remark(f"repeats the span {span.id} exactly, and is shown once")
            continue
        if first is not span:
            faults.append((span, f"has the id of another span ({span.id}); both are shown"))
        kept.append(span)
    for span in kept:
        parent = ancestor = by_id.get(span.parent) if span.parent else None
        while ancestor is not None and ancestor is not span:
            ancestor = ancestor.above
        if ancestor is span:
            faults.append((span, f"is its own ancestor ({span.id})"))
        else:
            span.above = parent
    return kept, faults + _orphans(kept, by_id)


def _orphans(spans: list[Span], by_id: dict[str | None, Span]) -> list[tuple[Span, str]]:
    """One span for each lost parent of the agent's work. Exports often leave out parts of the plumbing around it."""
    tops: dict[Span, None] = {}
    for top in (span for span in spans if span.kind not in (Kind.OTHER, Kind.AGENT)):
        while top.above is not None:
            top = top.above
        tops[top] = None
    # A whole trace may hang from a span of the service that called it.
    if len(tops) == 1 and (next(iter(tops)).kind in (Kind.OTHER, Kind.AGENT) or all(span.parent for span in spans)):
        return []
    lost = {top.parent: top for top in reversed(tops) if top.parent and top.parent not in by_id}
    return [(top, f"has a parent that is not in the log ({parent})") for parent, top in lost.items()]


def merge_doubled(spans: list[Span]) -> set[Span]:
    """Two instrumentations can each report one call. Returns the tool spans that another now stands for."""
    inner: dict[Span, list[Span]] = {}
    for span in spans:
        outer = span.nearest(Kind.MODEL, Kind.TOOL, Kind.AGENT) if span.kind in (Kind.MODEL, Kind.TOOL) else None
        if outer is not None and outer.kind is span.kind:
            inner.setdefault(outer, []).append(span)
    doubles: list[tuple[Span, Span]] = []
    for outer, calls in inner.items():
        if outer.kind is Kind.MODEL:
            # The inner one is nearer to the wire.
            outer.kind = Kind.OTHER
            if len(calls) == 1:
                _complete(calls[0], outer)
                _prefer_messages(calls[0], outer)
        elif len(same := [call for call in calls if _is_same_call(outer, call)]) == 1:
            doubles.append((outer, same[0]))
    doubles += _side_by_side([span for span in spans if span.kind is Kind.TOOL and span.call_id])
    for kept, double in reversed(doubles):
        _complete(kept, double)
        double.kind = Kind.OTHER
    return {double for _, double in doubles}


def _is_same_call(outer: Span, inner: Span) -> bool:
    if not (outer.name.endswith(inner.name) or inner.name.endswith(outer.name)):
        return False
    if outer.call_id and inner.call_id:
        return outer.call_id == inner.call_id
    # Each instrumentation wraps arguments in its own way. Other values under the same names are another call.
    a, b = parse_embedded(outer.input), parse_embedded(inner.input)
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return a == b
    last_words = {span.name.replace(".", " ").replace("__", " ").rpartition(" ")[2] for span in (outer, inner)}
    return len(last_words) == 1 and not (isinstance(a, str) and isinstance(b, str) and a != b)


def _side_by_side(tools: list[Span]) -> list[tuple[Span, Span]]:
    """Spans of one call that run at the same time, though neither is inside the other."""
    latest: dict[tuple[str | None, str], Span] = {}
    doubles = []
    for span in tools:
        first = latest.setdefault((span.call_id, span.name), span)
        overlaps = first is not span and (nanoseconds(span.start) or 0) < (nanoseconds(first.end) or 0)
        if (
            overlaps
            and span.nearest(Kind.TOOL) is not first
            and parse_embedded(first.input) == parse_embedded(span.input)
        ):
            doubles.append((first, span))
        else:
            latest[span.call_id, span.name] = span
    return doubles


def _prefer_messages(kept: Span, other: Span) -> None:
    """Some instrumentations flatten the conversation into text, and so lose its calls."""
    if isinstance(kept.input, str) and other.messages(other.input):
        kept.input = other.input
    if isinstance(kept.output, str) and other.messages(other.output):
        kept.output, kept.is_new = other.output, True


def _complete(kept: Span, other: Span) -> None:
    for name in (item.name for item in fields(Span) if item.name not in ("above", "parent")):
        if getattr(kept, name) is None:
            setattr(kept, name, getattr(other, name))
