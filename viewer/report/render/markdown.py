"""Writes a document as Markdown for a ticket. Evidence is escaped, so that it can be neither a link nor a mention."""

import re

from viewer.report.document import Block, Cell, Document, Figure, Heading, Line, Table
from viewer.text import one_line, visible

_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&$#!]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# Trackers turn these into links, notifications and references even when escaped; only code is left alone.
_LINKED = re.compile(r"(\S*(?:://|www\.|@\w|#\d)\S*)")


def markdown(document: Document) -> str:
    cover = (("Case", document.case_number), ("Examiner", document.examiner), ("Date", document.date))
    parts = [f"# {_text(document.title)}", " · ".join(f"**{name}** {_text(text)}" for name, text in cover if text)]
    parts += map(_block, [*document.first_page, *document.body])
    return "\n\n".join(filter(None, parts)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * min(block.level + 1, 3)} {_text(block.text)}"
    if isinstance(block, Figure):
        return ""
    if isinstance(block, Table):
        rows = [[_text(column.title) for column in block.columns], ["---"] * len(block.columns)]
        rows += [[""] * (len(block.columns) - len(row)) + list(map(_cell, row)) for row in block.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return _line(block)


def _cell(lines: Cell) -> str:
    # Inside a table even code must escape its bars.
    return "<br>".join(_line(line, bar="\\|") for line in lines)


def _line(line: Line, bar: str = "|") -> str:
    if line.style in ("code", "a", "b"):
        text = _code(line.text, bar)
    else:
        text = "<br>".join(_text(part, bar) for part in visible(line.text).split("\n"))
        text = f"**{text}**" if text and line.style not in ("plain", "quiet") else text
    badge = line.badge and f"**{line.badge[0].upper()}**"
    label = f"{line.label}:" if line.label[-1:].isalpha() else line.label
    return " ".join(filter(None, (badge, label, text)))


def _text(text: str, bar: str = "|") -> str:
    parts = _LINKED.split(one_line(text).strip())
    return "".join(_code(part, bar) if at % 2 else _ACTIVE.sub(r"\\\g<0>", part) for at, part in enumerate(parts))


def _code(text: str, bar: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{one_line(text).replace('|', bar)}{padding}{fence}" if text else ""
