"""Splits a file into its JSON values, whether it holds one document, lines, or documents end to end."""

import codecs
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, repeat
from typing import Any, NamedTuple

from viewer.files.compression import Shortfall
from viewer.files.jsontext import NotJson, parse, parse_each, parse_from
from viewer.files.salvage import Salvager


class JsonValue(NamedTuple):
    value: Any
    line: int
    losses_before: int


# Calling the class runs Python code for every line.
_as_json_value: Callable[[tuple[Any, int, int]], JsonValue] = partial(tuple.__new__, JsonValue)


class Damage(NamedTuple):
    line: int | None
    message: str


@dataclass
class Split:
    # A document that is partly lost is here too, as a `Broken` container.
    intact: Sequence[JsonValue] = field(default_factory=list)
    lost: list[Damage] = field(default_factory=list)
    # Read, but another program could see another value. By the record's line, or None for the whole file.
    doubts: dict[int | None, list[Damage]] = field(default_factory=dict)

    def doubt(self, value_line: int | None, damage: Damage) -> None:
        self.doubts.setdefault(value_line, []).append(damage)

    def note(self, shortfall: Shortfall | None, data: bytes) -> None:
        if shortfall and shortfall.is_cut:
            self.lost.append(Damage(data.count(b"\n") + 1, shortfall.message))
        elif shortfall:
            self.doubt(None, Damage(None, shortfall.message))

    @property
    def ambiguous(self) -> list[Damage]:
        return [damage for doubts in self.doubts.values() for damage in doubts]


def duplicate_message(key: str) -> str:
    return f'the key "{key}" is given twice; the last value is shown'


def wide_encoding(data: bytes) -> str | None:
    """The codec of JSON text in UTF-16 or UTF-32. A stray NUL byte, or a block of them, is neither."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or data[:4].count(0) in (2, 3)
    encoding = json.detect_encoding(data)
    return encoding if is_wide and not encoding.startswith("utf-8") else None


def as_utf8(data: bytes) -> bytes:
    """Without a byte-order mark, and converted if it is UTF-16 or UTF-32.

    Nothing is replaced or dropped to make bytes decode: they stay, for the parser to report with their line.
    """
    encoding = wide_encoding(data)
    if encoding is None:
        return data.removeprefix(codecs.BOM_UTF8)
    try:
        text = codecs.getincrementaldecoder(encoding)("surrogatepass").decode(data)
    except UnicodeDecodeError:
        return data
    # A lone surrogate becomes its JSON escape.
    return text.encode("utf-8", "backslashreplace")


def split_values(data: bytes, shortfall: Shortfall | None = None) -> Split:
    """`shortfall` is what went wrong in getting the bytes, if anything did."""
    data = as_utf8(data)
    try:
        values = parse_each(_lines(data)) if is_lines(data) else [parse(data)]
    except NotJson:
        values = None
    if values is None:
        split = _Scanner(data).scan()
    else:
        split = Split(list(map(_as_json_value, zip(values, count(1), repeat(0)))))
    split.note(shortfall, data)
    return split


def _lines(data: bytes) -> list[bytes]:
    """Without the empty ones at the end. A stream finds line ends five times as fast as `bytes.split`."""
    lines = io.BytesIO(data).readlines()
    while lines and not lines[-1].strip(b"\r\n"):
        lines.pop()
    return lines


def is_lines(data: bytes) -> bool:
    """Whether the first line is a whole object, and another follows."""
    end = data.find(b"\n")
    return end > 0 and bool(_ANOTHER_OBJECT.match(data, end)) and parse_each([data[:end]]) is not None


_ANOTHER_OBJECT = re.compile(rb"\s*\{")
# Between values: blanks, commas, the marks of files joined end to end, and record and end-of-file separators.
_BETWEEN_BYTES = re.compile(rb"(?:[ \t\r\n,\x1a\x1e]+|\xef\xbb\xbf)*")
_BETWEEN = re.compile("[ \t\r\n,\x1a\x1e\ufeff]*")
_NEXT_RECORD = re.compile(rb"[\n\0](?=\{|\[\{)")
_NEXT_LINE = re.compile(r"(?:\n[ \t]*|\r|\0)(?=\{)")
_NEXT_DOCUMENT = re.compile(r"[\n\0](?=\{|\[\s*\{)")
_ARRAY = re.compile(rb"\[\s*\{")
_PRETTY = re.compile(r'\{[ \t]*[\r\n]|\{\s*"[^\n]*\n[ \t]+"')
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Scanner:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._values: list[JsonValue] = []
        self._records = Split(self._values)
        self._line = 1

    def scan(self) -> Split:
        data, position = self._data, 0
        while (blank := _BETWEEN_BYTES.match(data, position)) and (start := blank.end()) < len(data):
            self._line += data.count(b"\n", position, start)
            position = data.find(b"\n", start) + 1 or len(data)
            try:
                self._values.append(JsonValue(parse(data[start:position]), self._line, len(self._records.lost)))
            except NotJson:
                position = self._scan_slowly(start)
            self._line += data.count(b"\n", start, position)
        return self._records

    def _scan_slowly(self, start: int) -> int:
        """Reads on to the next line that starts a record, and returns where that is."""
        # The items of an array may each start a line, so they cannot bound it.
        is_array = _ARRAY.match(self._data, start) is not None
        following = None if is_array else _NEXT_RECORD.search(self._data, start)
        end = following.end() if following else len(self._data)
        text = self._data[start:end].decode("utf-8", "surrogateescape")
        is_alone = not self._records.intact and following is None
        position, counted, line = 0, 0, self._line
        while (blank := _BETWEEN.match(text, position)) and (position := blank.end()) < len(text):
            line += text.count("\n", counted, position)
            counted = position
            position = self._read_value(text, position, line, is_array or (is_alone and not counted))
            if is_array:
                return start + len(text[:position].encode("utf-8", "surrogateescape"))
        return end

    def _read_value(self, text: str, start: int, line: int, is_document: bool) -> int:
        split, losses = self._records, len(self._records.lost)
        duplicates: list[str] = []

        def lose(position: int, cause: str) -> None:
            position = min(position, max(start, len(text.rstrip()) - 1))
            line_end = text.find("\n", position) + 1 or len(text)
            if "\0" in text[position:line_end]:
                cause = "holds NUL bytes"
            split.lost.append(Damage(line + text.count("\n", start, position), cause))

        try:
            value, end = parse_from(text, start, duplicates)
            read_to = end
        except NotJson as error:
            cause = error.message
            if text[start] not in "[{" or not (is_document or _PRETTY.match(text, start)):
                resume = _NEXT_LINE.search(text, start)
                lose(start, cause)
                return resume.end() if resume else len(text)
            duplicates.clear()
            salvager = Salvager(text, duplicates, losses, lambda at: lose(at, _cause_at(text, at, cause)))
            value, read_to = salvager.salvage(start), salvager.position
            if len(split.lost) == losses:
                lose(start, cause)
                value = None
            resume = _NEXT_DOCUMENT.search(text, max(salvager.position - 1, start))
            end = resume.end() if resume else len(text)
            if not value:
                return end
        self._values.append(JsonValue(value, line, losses))
        for key in dict.fromkeys(duplicates):
            split.doubt(line, Damage(line, duplicate_message(key)))
        if undecoded := _UNDECODED.search(text, start, read_to):
            message = "not valid UTF-8 text; the bytes are shown as escapes"
            split.doubt(line, Damage(line + text.count("\n", start, undecoded.start()), message))
        return end


def _cause_at(text: str, position: int, first_cause: str) -> str:
    if not first_cause.startswith("not valid JSON"):
        return first_cause
    is_at_end = text.find("\n", position, len(text.rstrip())) < 0 and not text.rstrip().endswith(("]", "}"))
    return "not valid JSON: the document is cut off here" if is_at_end else first_cause
