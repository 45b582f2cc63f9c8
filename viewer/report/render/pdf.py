"""Sets a document as PDF/A-3b, or as page images, with typst.

typst runs in a process of its own, which gives its memory back and keeps a crash away from the window. It gets one
fixed template and ready strings as JSON, so evidence is never parsed as markup, and no number is rounded.
"""

import base64
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from subprocess import PIPE
from typing import Any

from viewer.assets import asset
from viewer.errors import TrajscopeError
from viewer.graph.scene import CATEGORY_COLOURS
from viewer.model.manifest import Json
from viewer.model.sections import Category
from viewer.report.document import Block, Cell, Document, Figure, Heading, Line, Table
from viewer.report.render.glyphs import MONO, SANS, drawable
from viewer.text import one_line

ATTACHMENT = "report.json"

# What must stay on one line to be found by a search: hexadecimal digests and key fingerprints.
_DIGEST = re.compile(
    r"((?:sha256:)?(?<![0-9a-fA-F])(?:[0-9a-fA-F]{128}|[0-9a-fA-F]{32,64})(?![0-9a-fA-F])|SHA256:[A-Za-z0-9+/]{43})"
)
_LONG_WORD = re.compile(r"[^\s\u2e80-\ud7ff]{13,}")
_SYLLABLE = re.compile(r"\[redacted-\d+\]|\\[uU][0-9a-f]{4,8}|[^\W_]+(?:(?!\\[uU]|\[red)[\W_]){0,2}|.", re.DOTALL)
# In characters. Each piece costs typst time and memory, so wide columns get longer ones.
_WIDE_PIECE, _NARROW_PIECE = 16, 6
_SMALL_ROW = 36
_SMALL_TABLE = 30


def typeset_pdf(document: Document, paper: str, moment: datetime, attachment: str) -> bytes:
    return _typeset(document, paper, moment, attachment, None)[0]


def typeset_pages(document: Document, paper: str, moment: datetime, pixels_per_inch: int) -> list[bytes]:
    """Each page as a PNG."""
    return _typeset(document, paper, moment, "", pixels_per_inch)


def _typeset(document: Document, paper: str, moment: datetime, attachment: str, ppi: int | None) -> list[bytes]:
    cover = {name: drawable(getattr(document, name)) for name in ("title", "case_number", "examiner", "date")}
    content = cover | {
        "cover": {name: _pieces(text, is_wide=False) for name, text in cover.items()},
        "footer": " · ".join(
            filter(None, (one_line(cover["title"], 44), one_line(cover["case_number"], 24), document.date))
        ),
        "paper": "us-letter" if paper == "letter" else "a4",
        "sans": SANS,
        "mono": MONO,
        "badges": {category: (category.letter, CATEGORY_COLOURS[category]) for category in Category},
        "first_page": list(map(_block, document.first_page)),
        "body": list(map(_block, document.body)),
    }
    job = {
        "template": str(asset("report", "report.typ")),
        "fonts": str(asset("fonts")),
        "inputs": {"content": json.dumps(content), "attachment": attachment, "attachment_name": ATTACHMENT},
        "timestamp": int(moment.timestamp()),
        "ppi": ppi,
    }
    # -P keeps the working folder, which may be evidence, off the module path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("typesetter.py"))]
    if getattr(sys, "frozen", False):
        command = [sys.executable, "--typeset"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdin and process.stdout
        # The input stays open: its closing tells the typesetter that nobody waits any more.
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
        lines = process.stdout.read().splitlines()
        process.wait()
    if process.returncode:
        cause = lines[-1][:300].decode(errors="replace") if lines else "the typesetter was stopped"
        raise TrajscopeError(f"the report could not be typeset: {cause}")
    return [base64.b64decode(line.removeprefix(b"file ")) for line in lines if line.startswith(b"file ")]


def _block(block: Block) -> Json:
    if isinstance(block, Heading):
        return {"kind": "heading", "text": _pieces(block.text, True), "level": block.level, "badge": block.badge}
    if isinstance(block, Figure):
        drawing = {"svg": block.svg, "width": block.width, "height": block.height}
        return {"kind": "figure", "caption": _pieces(block.caption, True), **drawing}
    if isinstance(block, Table):
        wide = [column.width is None and len(block.columns) < 5 for column in block.columns]
        return {
            "kind": "table",
            "titles": [drawable(column.title) for column in block.columns],
            "widths": [column.width for column in block.columns],
            "keeps_together": sum(map(_bulk, block.rows)) < _SMALL_TABLE,
            "rows": [
                {
                    "keeps_together": _bulk(row) < _SMALL_ROW,
                    "cells": [[_line(line, len(row) == 1 or wide[at]) for line in c] for at, c in enumerate(row)],
                }
                for row in block.rows
            ],
        }
    return {"kind": "line", "line": _line(block, True)}


def _bulk(row: Sequence[Cell]) -> int:
    """More than its height in lines. What may be taller than a page must be allowed to break."""
    return 1 + max(sum(1 + line.text.count("\n") + len(drawable(line.text)) // 40 for line in cell) for cell in row)


def _line(line: Line, is_wide: bool) -> Json:
    return {"text": _pieces(line.text, is_wide), "style": line.style, "label": line.label, "badge": line.badge}


def _pieces(text: str, is_wide: bool) -> list[Any]:
    """The text, cut wherever a line may break inside a word. A digest comes as a list, and is never broken."""
    pieces: list[Any] = []
    for at, part in enumerate(_DIGEST.split(drawable(text)) if is_wide else [drawable(text)]):
        pieces += [[part]] if at % 2 else _breakable(part, _WIDE_PIECE if is_wide else _NARROW_PIECE)
    return [piece for piece in pieces if piece]


def _breakable(text: str, piece: int) -> Iterator[str]:
    done = 0
    for word in _LONG_WORD.finditer(text):
        for syllable in _SYLLABLE.finditer(text, *word.span()) if len(word[0]) > 2 * piece else ():
            start, end = syllable.span()
            inner = range(start + piece, end - 3, piece) if end - start > max(piece, 15) else ()
            for cut in (*inner, end):
                if cut - max(done, word.start()) >= piece * 2 // 3:
                    yield text[done:cut]
                    done = cut
    yield text[done:]
