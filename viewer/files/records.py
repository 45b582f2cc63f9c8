"""Splits a file into its JSON values, whether it holds one document, lines, or documents end to end."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewer.files.jsontext import NotJson, parse, parse_from


class Record(NamedTuple):
    value: Any
    line: int


class Damage(NamedTuple):
    line: int | None
    message: str


@dataclass
class Records:
    intact: list[Record] = field(default_factory=list)
    lost: list[Damage] = field(default_factory=list)
    # Read, but with a key given twice, so another parser could see another value.
    ambiguous: list[Damage] = field(default_factory=list)

    def keep(self, value: Any, line: int, duplicates: list[str]) -> None:
        self.intact.append(Record(value, line))
        self.ambiguous.extend(Damage(line, duplicate_message(key)) for key in dict.fromkeys(duplicates))


def duplicate_message(key: str) -> str:
    return f'the key "{key}" is given twice; the last value is shown'


def as_utf8(data: bytes) -> bytes:
    """Without a byte-order mark, and converted if it is UTF-16."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data[: len(data) // 2 * 2].decode("utf-16", "surrogatepass").encode("utf-8", "surrogatepass")
    return data.removeprefix(codecs.BOM_UTF8)


def read_records(data: bytes) -> Records:
    data = as_utf8(data)
    records = Records()
    duplicates: list[str] = []
    try:
        records.keep(parse(data, duplicates), 1, duplicates)
    except NotJson:
        _scan(data.decode("utf-8", "surrogateescape"), records)
    return records


_NOT_BLANK = re.compile(r"[^ \t\r\n]")
_NEXT_RECORD = re.compile(r"[\n\0](?=\{)")
_UNDECODED = re.compile("[\udc80-\udcff]")


def _scan(text: str, records: Records) -> None:
    position, counted, line = 0, 0, 1
    while found := _NOT_BLANK.search(text, position):
        start = found.start()
        line += text.count("\n", counted, start)
        counted = start
        duplicates: list[str] = []
        try:
            value, position = parse_from(text, start, duplicates)
        except NotJson as error:
            resume = _NEXT_RECORD.search(text, start)
            position = resume.end() if resume else len(text)
            last_line = line + text.count("\n", start, position - 1)
            records.lost.append(Damage(min(error.line or line, last_line), error.message))
            continue
        if _UNDECODED.search(text, start, position):
            records.lost.append(Damage(line, "not valid UTF-8 text"))
        else:
            records.keep(value, line, duplicates)
