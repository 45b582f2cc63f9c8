"""Word-level differences between two texts."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from viewer.compare.alignment import stretches
from viewer.text.escape import LINE_END, json_line

_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
# Past this many words in a changed block, marking it whole is as useful and far quicker.
_MOST_WORDS = 20_000


class Span(NamedTuple):
    """A piece of each text. Joining the `a` sides gives the first text, and the `b` sides the second."""

    a: str
    b: str

    @property
    def same(self) -> bool:
        return self.a == self.b


def as_text(value: Any) -> str:
    """Text as it is; anything else, such as a tool schema, as indented JSON with its keys sorted."""
    if isinstance(value, str):
        return value
    indented = json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
    if "\\" not in indented:
        return indented
    return "\n".join(map(json_line, indented.split("\n"))).replace(LINE_END, "\n")


def word_differences(a: str, b: str) -> list[Span]:
    if a > b:
        return [Span(span.b, span.a) for span in word_differences(b, a)]
    spans: list[Span] = []
    for lines in _spans(a.splitlines(keepends=True), b.splitlines(keepends=True)):
        words = ([], []) if lines.same else (_WORD.findall(lines.a), _WORD.findall(lines.b))
        spans += _spans(*words) if 0 < max(map(len, words)) <= _MOST_WORDS else [lines]
    spans = _joined(spans, [span.same for span in spans])
    # A lone space or mark that two changed phrases happen to share is not a likeness worth showing.
    last = len(spans) - 1
    kept = [
        span.same and (at in (0, last) or len(span.a.strip()) > 1 or "\n" in span.a) for at, span in enumerate(spans)
    ]
    return _joined(spans, kept)


def _spans(left: list[str], right: list[str]) -> Iterator[Span]:
    for _, xs, ys in stretches(list(range(1, len(left) + 1)), list(range(1, len(right) + 1)), left, right):
        if xs or ys:
            yield Span("".join(left[x - 1] for x in xs), "".join(right[y - 1] for y in ys))


def _joined(spans: list[Span], kinds: list[bool]) -> list[Span]:
    groups = ([span for span, _ in group] for _, group in groupby(zip(spans, kinds, strict=True), lambda both: both[1]))
    return [Span("".join(span.a for span in group), "".join(span.b for span in group)) for group in groups]


def folded(spans: list[Span], context: int = 60) -> list[Span]:
    """Long equal stretches cut down to the characters beside a change."""
    result = []
    for at, span in enumerate(spans):
        head, tail = context * (at > 0), context * (at < len(spans) - 1)
        if span.same and len(spans) > 1 and len(span.a) > head + tail + 20:
            text = " ".join(filter(None, (span.a[:head], "…", span.a[len(span.a) - tail :])))
            span = Span(text, text)
        result.append(span)
    return result
