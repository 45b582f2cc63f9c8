"""Readable output. Everything goes through `Text`, so evidence can never act as markup or as an escape sequence."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from viewer.model.sections import Category
from viewer.text import one_line

STYLES = {
    "admissible": "green",
    "pass": "green",
    "rejected": "red",
    "fail": "red",
    "undetermined": "yellow",
    "unknown": "yellow",
    "warn": "yellow",
    Category.ENVIRONMENT: "dark_orange3",
    Category.ALGORITHM: "medium_purple",
    Category.PARAMETER: "dodger_blue2",
}
# Blue and tan, as in the window. Red and green are kept for failure and success.
SIDE_STYLES = {"A": "steel_blue", "B": "light_salmon4"}
_ASCII = str.maketrans(
    {"↵": "\\n", "⇥": "\\t"}
    | {"✓": "+", "✕": "x", "·": "-", "…": "...", "–": "-", "◇": "<>", "×": "x", "│": "|", "├": "|", "└": "`", "─": "-"}
)

# Plain text, or text with its style.
Piece = str | tuple[str, str]


def _printable(text: str) -> str:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    return one_line(text) if is_unicode else one_line(text).translate(_ASCII)


def _styled(piece: Piece) -> tuple[str, str]:
    text, style = (piece, "") if isinstance(piece, str) else piece
    return _printable(text), style


def say(*pieces: Piece) -> None:
    """One line, never wrapped or cut, so that it can be searched and copied."""
    _print(Text.assemble(*map(_styled, pieces)))


def _print(line: Text) -> None:
    line.rstrip()
    if sys.stdout.isatty():
        Console(soft_wrap=True).print(line)
    else:
        print(line.plain)


def table(header: Sequence[str], rows: Iterable[Sequence[Piece]], indent: str = "") -> None:
    """A row is one line, however wide."""
    columns = zip([(title, "bold") for title in header], *rows, strict=True)
    grid = Table.grid(*(Column(no_wrap=True, overflow="ignore") for _ in header), padding=(0, 2, 0, 0))
    # A whole column to a cell, which rich lays out three times as fast as a cell for each value.
    grid.add_row(*map(_one_below_another, columns))
    for line in Console(width=sys.maxsize).render_lines(grid, pad=False):
        _print(Text.assemble(indent, *((segment.text, segment.style or "") for segment in line)))


def _one_below_another(cells: Iterable[Piece]) -> Text:
    column = Text()
    for text, style in map(_styled, cells):
        column.append(text, style).append("\n")
    column.right_crop()
    return column


def badge(category: Category) -> Piece:
    return f"[{category.letter}]", f"bold {STYLES[category]}"
