"""Picks out, by their bytes alone, the lines that could meet a term, so that only those are parsed.

JSON can spell any letter as an escape, so a line that does, or that refers to an artifact, is always picked.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from viewer.query import literals
from viewer.query.terms import Term

# Escaped ASCII, and the letters that equal an ASCII one when case is ignored: the kelvin sign, two I's and a long s.
_ESCAPED = re.compile(rb"\\u(?:00[2-7]|212a|013[01]|017f)")
_ALWAYS = (b"$artifact", *(letter.encode() for letter in "\u212a\u0130\u0131\u017f"))
_PART_OF_A_NUMBER = re.compile(r"[-+.0-9e]+")
# Shown otherwise than they are stored: with an exponent, very small, or with more digits than a float keeps.
_RESPELT_NUMBERS = (
    re.compile(rb"e(?<=\de)[-+]?\d+[],}\s]"),
    re.compile(rb"\.(?:0000|\d{10}|(?<=\d{6}\.))\d*[],}\s]"),
)


@lru_cache(maxsize=64)
def _needed_texts(term: Term) -> literals.Choices:
    # A number may be stored as 1e3 and shown as 1000.0.
    if term.operator == ":" or (term.operator == "=" and term.number is None):
        return literals.in_text(term.lowered)
    return literals.in_pattern(term.wanted) if term.operator == "~" else [""]


def _rows_holding(find: Callable[[int], int], starts: list[int]) -> Iterator[int]:
    at = find(0)
    while at >= 0:
        row = bisect_right(starts, at) - 1
        yield row
        at = find(starts[row + 1]) if row + 1 < len(starts) else -1


def candidates(terms: Sequence[Term], data: bytes, starts: list[int], always: Sequence[int] = ()) -> Sequence[int]:
    """The rows of the lines, which begin at `starts`."""
    needs = [(_needed_texts(term), term.field.event_type) for term in terms]
    if not all(all(texts) or kind for texts, kind in needs):
        return range(len(starts))
    lowered = data.lower()

    def holding(*pieces: bytes) -> set[int]:
        return {row for piece in pieces for row in _rows_holding(partial(lowered.find, piece), starts)}

    def matching(pattern: re.Pattern[bytes]) -> Iterator[int]:
        return _rows_holding(lambda at: hit.start() if (hit := pattern.search(lowered, at)) else -1, starts)

    rows = holding(*_ALWAYS[: 1 if data.isascii() else None]).union(always)
    if b"\\" in data:
        rows.update(matching(_ESCAPED))
    if any(_PART_OF_A_NUMBER.fullmatch(text) for texts, _ in needs for text in texts):
        rows.update(*map(matching, _RESPELT_NUMBERS))
    ends = [*starts[1:], len(data)]
    for texts, kind in needs:
        of_kind = f'"{kind}"'.encode() if kind else b""
        found = holding(*map(str.encode, texts)) if all(texts) else holding(of_kind)
        rows.update([row for row in found if lowered.find(of_kind, starts[row], ends[row]) >= 0] if kind else found)
    return sorted(rows)
