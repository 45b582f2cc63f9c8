"""Parses a filter. `not` binds tightest, then `and`, which may be left out, then `or`.

It is written by hand because plain words must pass as they are typed: `rm -rf /tmp/x` is three words, and no error.
"""

import difflib
import math
import re

import regex

from viewer.errors import TrajscopeError
from viewer.query.fields import FIELDS, TEXT, Field, Scope, field_named
from viewer.query.terms import ORDERINGS, And, Not, Or, Query, Term
from viewer.text import listed, one_line
from viewer.text.times import nanoseconds

FIELD_NAME = r"[A-Za-z_]\w*(?:\.[\w*$@/.\[\]-]+)?"
OPERATOR = r"!=|<=|>=|==|[:=<>~]"
_COMPARISON = re.compile(rf"({FIELD_NAME})(\s*)({OPERATOR})")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_REGEX = re.compile(r"/((?:[^/\\]|\\.)+)/(?=[\s)]|$)")
_KEYWORD = re.compile(r"(and|or|not)(?=[\s(]|$)", re.IGNORECASE)
_SPACE = re.compile(r"\s*")
_REPEAT = re.compile(r"(\)?)\{(\d{1,12})")
_DEEPEST = 40
_AROUND_A_FAULT = 60
# The regex package unrolls counted repeats as it compiles, which no timeout covers.
_MOST_REPEATS = 20_000


class FilterError(TrajscopeError):
    def __init__(self, cause: str, column: int) -> None:
        super().__init__(f"column {column} of the filter: {cause}")
        self.cause = cause
        # From 1.
        self.column = column


def parse_filter(text: str) -> Query:
    """An empty filter matches every run."""
    return _Parser(text).whole()


def pointing(text: str, column: int) -> str:
    """Two lines: the filter, and a mark under the column."""
    before = one_line(text[max(column - 1 - _AROUND_A_FAULT, 0) : column - 1])
    return f"{before}{one_line(text[column - 1 :], _AROUND_A_FAULT)}\n{' ' * len(before)}^"


def quoted(value: str) -> str:
    """A value as a filter spells it."""
    is_bare = re.fullmatch(r"[\w.-][\w.@:/-]*", value) and not _KEYWORD.fullmatch(value)
    return value if is_bare else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at, self._depth = text, 0, 0

    def _error(self, cause: str, at: int | None = None) -> FilterError:
        return FilterError(cause, (self._at if at is None else at) + 1)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _next(self) -> str:
        """The coming keyword or character, which is empty at the end."""
        self._take(_SPACE)
        keyword = _KEYWORD.match(self._text, self._at)
        return keyword[0].lower() if keyword else self._text[self._at : self._at + 1]

    def whole(self) -> Query:
        query = self._alternatives() if self._next() else And(())
        if self._next():
            raise self._error("this bracket closes nothing")
        return query

    def _alternatives(self) -> Query:
        operands = [self._conditions()]
        while self._next() == "or":
            self._take(_KEYWORD)
            operands.append(self._conditions())
        return Or(tuple(operands)) if len(operands) > 1 else operands[0]

    def _conditions(self) -> Query:
        operands = [self._condition()]
        while self._next() not in ("", ")", "or"):
            if self._next() == "and":
                self._take(_KEYWORD)
            operands.append(self._condition())
        return And(tuple(operands)) if len(operands) > 1 else operands[0]

    def _condition(self) -> Query:
        coming, start = self._next(), self._at
        if coming in ("", ")", "and", "or"):
            raise self._error(f"a word or a comparison is missing {f'before {coming}' if coming else 'at the end'}")
        if coming not in ("not", "("):
            return self._term()
        self._at += len(coming)
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self._error("the filter is nested too deeply", start)
        inner = Not(self._condition()) if coming == "not" else self._alternatives()
        if coming == "(":
            if self._next() != ")":
                raise self._error("this bracket is never closed", start)
            self._at += 1
        self._depth -= 1
        return inner

    def _term(self) -> Query:
        found = _COMPARISON.match(self._text, self._at)
        field = field_named(found[1]) if found else None
        if found and field:
            self._at = found.end()
            operator = found[3].replace("==", "=")
            if operator == ":" and (ordering := self._take(re.compile("[<>]=?"))):
                operator = ordering[0]
            return self._comparison(field, operator, found.start(3))
        # "https://…" and "Error: no such file" are words; "outcom:failure" is a slip.
        if found and not found[2] and self._text[found.end() :][:1].strip() and "://" not in self._word_ahead():
            near = difflib.get_close_matches(found[1].lower(), FIELDS, 1)
            advice = f"did you mean {near[0]}?" if near else "to search for this text, put it in double quotes"
            raise self._error(f"there is no field {found[1]}; {advice}")
        start = self._at
        return self._checked(TEXT, *self._value(":", may_be_any=False), start)

    def _word_ahead(self) -> str:
        """Up to a space, or to a bracket that the word did not open."""
        depth = 0
        for at in range(self._at, len(self._text)):
            depth += {"(": 1, ")": -1}.get(self._text[at], 0)
            if depth < 0 or self._text[at].isspace():
                return self._text[self._at : at]
        return self._text[self._at :]

    def _value(self, operator: str, may_be_any: bool = True) -> tuple[str, str]:
        start = self._at
        if self._text.startswith('"', start):
            if not (found := self._take(_QUOTED)):
                raise self._error("this quote is never closed")
            if not found[1]:
                raise self._error("there is nothing between these quotes", start)
            return operator, found[1] if operator == "~" else re.sub(r'\\(["\\])', r"\1", found[1])
        if operator in (":", "~") and (found := self._take(_REGEX)):
            return "~", found[1]
        word = self._word_ahead()
        self._at += len(word)
        return ("*", "") if word == "*" and operator == ":" and may_be_any else (operator, word)

    def _comparison(self, field: Field, operator: str, operator_at: int) -> Query:
        if self._next() in ("", ")"):
            raise self._error(f"a value is missing after {field.name}{operator}")
        if operator in ORDERINGS and (field.choices or field.scope in (Scope.EVENT, Scope.CALL)):
            raise self._error(f"{field.name} has no order; compare it with : = != or ~", operator_at)
        start = self._at
        operator, wanted = self._value(operator)
        if operator == "!=" and field.scope in (Scope.EVENT, Scope.FLAG, Scope.CALL):
            return Not(self._checked(field, "=", wanted, start))
        return self._checked(field, operator, wanted, start)

    def _checked(self, field: Field, operator: str, wanted: str, start: int) -> Term:
        term = Term(field.name, operator, wanted)
        if operator == "~":
            self._check_pattern(term, start + (self._text[start] in '/"'))
        elif operator == "*":
            pass
        elif field.choices and term.lowered not in field.choices:
            raise self._error(f"{field.name} cannot be {wanted}; its values are {listed(field.choices, 10)}", start)
        elif field.is_number and term.number is None:
            raise self._error(f"{field.name} is a number, and {wanted} is not", start)
        elif field.name == "started" and operator in ORDERINGS and nanoseconds(wanted) is None:
            raise self._error(f"{wanted} is not a time; write it like 2026-12-01 or 2026-12-01T09:30Z", start)
        return term

    def _check_pattern(self, term: Term, start: int) -> None:
        counts = [(bool(of_group), max(int(times), 1)) for of_group, times in _REPEAT.findall(term.wanted)]
        most = max((times for of_group, times in counts if not of_group), default=1)
        if most * math.prod(times for of_group, times in counts if of_group) > _MOST_REPEATS:
            raise self._error(f"the regular expression counts over {_MOST_REPEATS:,} repeats", start)
        try:
            _ = term.pattern
        except regex.error as error:
            cause, at = vars(error)["msg"], vars(error)["pos"] or 0
            raise self._error(f"not a regular expression: {cause}", start + at) from None
        except (RecursionError, ValueError, KeyError, OverflowError):
            raise self._error("not a regular expression that can be compiled", start) from None
