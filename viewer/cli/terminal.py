"""Readable output. Everything goes through `Text`, so evidence can never act as markup or as an escape sequence."""

import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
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
_ASCII = str.maketrans(
    {"✓": "+", "✕": "x", "·": "-", "…": "...", "–": "-", "◇": "<>", "×": "x", "│": "|", "├": "|", "└": "`", "─": "-"}
)

# Plain text, or text with its style.
Piece = str | tuple[str, str]


def say(*pieces: Piece) -> None:
    """One line, never wrapped or cut, so that it can be searched and copied."""
    line = Text()
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        line.append(one_line(text) if is_unicode else one_line(text).translate(_ASCII), style)
    line.rstrip()
    if sys.stdout.isatty():
        Console(soft_wrap=True).print(line)
    else:
        print(line.plain)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    cells = [list(header), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say(indent, ("  ".join(padded), "" if number else "bold"))


def badge(category: Category) -> Piece:
    return f"[{category.letter}]", f"bold {STYLES[category]}"
