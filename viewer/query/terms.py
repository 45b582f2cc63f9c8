"""A parsed filter, and what it means for one value to meet one of its terms."""

import json
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import regex

from viewer.errors import TrajscopeError
from viewer.query.fields import FIELDS, Field, field_named
from viewer.text.times import nanoseconds

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_WHOLE = re.compile(r"-?\d+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DIGITS = re.compile(r"([0-9]{1,100})")
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
REGEX_SECONDS = 2.0
# Real expressions get through text at least ten times faster than this.
REGEX_SECONDS_A_CHARACTER = 1e-6


class TooSlow(TrajscopeError):
    """A regular expression ran out of time."""


def natural(text: str) -> list[Any]:
    """Orders 3.9 before 3.11, and trial 2 before trial 10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(_DIGITS.split(text.lower()))]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_number(value: Any) -> Decimal | None:
    """Text counts only if it is a whole number, as a seed is: 3.10 is a version."""
    if type(value) in (int, float) or (isinstance(value, str) and _WHOLE.fullmatch(value)):
        number = Decimal(str(value))
        return None if number.is_nan() else number
    return None


@dataclass(frozen=True)
class Term:
    name: str
    # One of : = != ~ < <= > >=, or * for "is recorded".
    operator: str
    wanted: str

    @property
    def field(self) -> Field:
        return field_named(self.name) or FIELDS[self.name]

    @cached_property
    def number(self) -> Decimal | None:
        return Decimal(self.wanted) if _NUMBER.fullmatch(self.wanted) else None

    @cached_property
    def lowered(self) -> str:
        return self.wanted.lower()

    @cached_property
    def pattern(self) -> "regex.Pattern[str]":
        return regex.compile(self.wanted, regex.IGNORECASE | regex.MULTILINE)

    def too_slow(self) -> TooSlow:
        return TooSlow(f"the regular expression /{self.wanted}/ takes too long; avoid a repeat inside a repeat")

    def search(self, text: str) -> "regex.Match[str] | None":
        try:
            allowed = REGEX_SECONDS + len(text) * REGEX_SECONDS_A_CHARACTER
            return self.pattern.search(text, timeout=allowed, concurrent=True)
        except (TimeoutError, MemoryError):
            raise self.too_slow() from None

    def span_in(self, text: str) -> tuple[int, int] | None:
        """Where in a text the term is met."""
        if self.operator not in (":", "~"):
            return (0, len(text)) if self.accepts(text) else None
        found = self.search(text) if self.operator == "~" else re.search(re.escape(self.wanted), text, re.IGNORECASE)
        return found.span() if found else None

    def holds(self, values: list[Any]) -> bool:
        """What is not recorded meets no term, so it is neither equal nor unequal."""
        return bool(values) and (all if self.operator == "!=" else any)(map(self.accepts, values))

    def accepts(self, value: Any) -> bool:
        if self.operator == "*":
            return True
        if self.operator == "~":
            return self.search(as_text(value)) is not None
        number = None if self.number is None else _as_number(value)
        if self.operator in ORDERINGS:
            return self._is_in_order(value, number)
        text = as_text(value).lower()
        if number is None and self.operator == ":" and not self.field.choices:
            return self.lowered in text
        is_equal = text == self.lowered if number is None else number == self.number
        return is_equal != (self.operator == "!=")

    def _is_in_order(self, value: Any, number: Decimal | None) -> bool:
        compare = ORDERINGS[self.operator]
        if number is not None:
            return compare(number, self.number)
        if _DATE.match(self.wanted):
            found, wanted = nanoseconds(value), nanoseconds(self.wanted)
            return found is not None and wanted is not None and compare(found, wanted)
        # "n/a" is neither above nor below a number.
        is_alike = isinstance(value, str) and value[:1].isdigit() == self.wanted[:1].isdigit()
        return is_alike and compare(natural(value), natural(self.wanted))


@dataclass(frozen=True)
class Not:
    operand: "Query"


@dataclass(frozen=True)
class And:
    operands: tuple["Query", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Query", ...]


Query = Term | Not | And | Or


def terms_of(query: Query, with_negated: bool = True) -> Iterator[Term]:
    if isinstance(query, Term):
        yield query
    elif isinstance(query, Not):
        yield from terms_of(query.operand) if with_negated else ()
    else:
        for operand in query.operands:
            yield from terms_of(operand, with_negated)


def truth(query: Query, of_term: Callable[[Term], bool | None]) -> bool | None:
    """None where the answer hangs on a term whose own is not known."""
    if isinstance(query, Term):
        return of_term(query)
    if isinstance(query, Not):
        inner = truth(query.operand, of_term)
        return None if inner is None else not inner
    deciding, is_known = isinstance(query, Or), True
    for operand in query.operands:
        answer = truth(operand, of_term)
        if answer is deciding:
            return deciding
        is_known &= answer is not None
    return not deciding if is_known else None
