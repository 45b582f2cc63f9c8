"""A report's content in no particular format. Text is only ever text: nothing here is markup."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

# "a" and "b" are the two sides of a comparison, and a category's name asks for its badge.
Style = Literal["plain", "lead", "strong", "quiet", "code", "a", "b", "good", "bad", "doubt"]


@dataclass(frozen=True)
class Line:
    text: str
    style: Style = "plain"
    # A word set before the text, such as "expected".
    label: str = ""
    # The drift category whose badge leads the line.
    badge: str = ""


Cell = Sequence[Line]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    badge: str = ""


@dataclass(frozen=True)
class Column:
    title: str
    # In points. The one column without a width takes the rest, and is the only one wide enough for a digest.
    width: int | None = None


@dataclass(frozen=True)
class Table:
    """A row of one cell spans all the columns. Without column titles there is no header."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Figure:
    svg: str
    # In the drawing's pixels.
    width: float
    height: float
    caption: str


Block = Line | Heading | Table | Figure


@dataclass
class Document:
    title: str
    case_number: str
    examiner: str
    date: str
    first_page: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)


def cell(text: object, style: Style = "plain") -> list[Line]:
    return [Line(str(text), style)]


def facts(*rows: tuple[str, Cell]) -> Table:
    """Named values, without those that are empty."""
    return Table([Column("", 92), Column("")], [(cell(name, "quiet"), lines) for name, lines in rows if lines])
