"""Runs a regular expression over many events' texts at once, to leave out those that cannot meet it.

Setting the time limit costs as much as searching a short text. Without this, a search takes nearly twice as long.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice, repeat
from typing import TypeVar

from viewer.query.fields import Field
from viewer.query.terms import REGEX_SECONDS_A_CHARACTER, Term

T = TypeVar("T")
_AT_ONCE = 200
_LEAST_SECONDS = 0.02
# What may stop matching once other lines stand around the text: \A and the like, any group that is not plain, and
# repeats that are possessive or fuzzy.
_SEES_AROUND = re.compile(r"\\[AZzGKXR]|\((?:\*|\?(?!:))|[*+?}]\+|\{(?![0-9,]+\})")


def can_narrow(terms: Sequence[Term]) -> bool:
    return all(term.operator == "~" and not _SEES_AROUND.search(term.wanted) for term in terms)


def narrowed(items: Iterator[T], terms: Sequence[Term], text_of: Callable[[T, Field], str]) -> Iterator[T]:
    """All whose text meets one of the terms, and perhaps others."""
    fields = {term: term.field for term in terms}
    while some := list(islice(items, _AT_ONCE)):
        try:
            texts = ((term, list(map(text_of, some, repeat(field)))) for term, field in fields.items())
            rows = {row for term, own in texts for row in _rows_matching(term, own)}
        # A repeat that runs on from one text into the next may be slow here, and quick in each alone.
        except (TimeoutError, MemoryError):
            yield from some
            yield from items
            return
        yield from (some[row] for row in sorted(rows))


def _rows_matching(term: Term, texts: list[str]) -> Iterator[int]:
    whole, row = "\n".join(texts), 0
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
    allowed = _LEAST_SECONDS + len(whole) * REGEX_SECONDS_A_CHARACTER / 10
    while row < len(texts) and (found := term.pattern.search(whole, starts[row], timeout=allowed, concurrent=True)):
        # Whatever the match runs over is kept unsearched, so that no text is gone through twice.
        first, row = bisect_right(starts, found.start()) - 1, bisect_right(starts, found.end())
        yield from range(first, row)
