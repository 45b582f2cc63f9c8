"""Keeps a large file's spans packed until their trace is read. As objects they take twenty times the file's size."""

import json
import marshal
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from viewer.files.jsontext import NotJson, parse
from viewer.files.large import LARGE_BYTES
from viewer.files.splitting import is_lines
from viewer.formats.node import Node
from viewer.formats.readers.otel.containers import SCOPES
from viewer.formats.source import Source

_OPENING = re.compile(rb'\s*\{\s*"(resourceSpans|resource_spans|batches)"\s*:\s*\[')
_TOKEN = re.compile(rb"[ \t\r\n]*(.?)", re.DOTALL)
_WINDOW_BYTES = 2**20


class Packed(bytes):
    """A value of this process's own making. No JSON value is of this type."""

    __slots__ = ()


def packed(value: Any) -> Any:
    """A damaged value stays as it is, since it knows where its damage lies."""
    return Packed(zlib.compress(marshal.dumps(value), 1)) if type(value) is dict else value


def unpacked(value: Any) -> Any:
    return marshal.loads(zlib.decompress(value)) if type(value) is Packed else value


def may_be_one_request(head: bytes) -> bool:
    return _OPENING.match(head) is not None and b"\n{" not in head


def is_one_large_request(source: Source) -> bool:
    data = source.data
    return len(data) > LARGE_BYTES and not source.records.intact and not source.records.lost and not is_lines(data)


def batches_in(source: Source) -> Iterator[Node]:
    """Those of one OTLP request, with their spans packed. Raises NotJson at anything but a sound, plain request."""
    cursor = _Cursor(source.data)

    def spans() -> list[Any]:
        return [packed(cursor.value()) for _ in cursor.items()]

    def scopes() -> list[Any]:
        return [cursor.object({"spans": spans}) for _ in cursor.items()]

    cursor.expect(b"{")
    key = cursor.value()
    cursor.expect(b":")
    for number in cursor.items():
        yield Node(source, cursor.object(dict.fromkeys(SCOPES, scopes)), None, f"/{key}/{number}")
    cursor.expect(b"}")
    cursor.expect(b"")


class _Cursor:
    """Steps through the outer levels of a document, and parses the values within one at a time."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._window, self._window_start = "", 0
        self._decoder = json.JSONDecoder()

    def _takes(self, token: bytes) -> bool:
        found = _TOKEN.match(self._data, self._at)
        assert found
        self._at = found.end() if found[1] == token else found.start(1)
        return found[1] == token

    def expect(self, token: bytes) -> None:
        if not self._takes(token):
            raise NotJson("not a plain OTLP request")

    def items(self, opening: bytes = b"[", closing: bytes = b"]") -> Iterator[int]:
        """Stops before each item, which the caller must then take."""
        self.expect(opening)
        number = 0
        while not self._takes(closing):
            if number:
                self.expect(b",")
            yield number
            number += 1

    def object(self, takers: dict[str, Callable[[], Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for _ in self.items(b"{", b"}"):
            key = self.value()
            self.expect(b":")
            if not isinstance(key, str) or key in fields:
                raise NotJson("not a plain OTLP request")
            fields[key] = takers.get(key, self.value)()
        return fields

    def value(self) -> Any:
        self._takes(b"")
        start, size = self._at, _WINDOW_BYTES
        while (end := self._end_in_window()) is None:
            if self._window_start == start and len(self._window) == len(self._data) - start:
                raise NotJson("not valid JSON")
            # In Latin-1 each byte is one character, so places in the window are places in the file.
            self._window, self._window_start = self._data[start : start + size].decode("latin-1"), start
            size *= 4
        self._at = end
        return parse(self._data[start:end])

    def _end_in_window(self) -> int | None:
        try:
            end = self._decoder.raw_decode(self._window, self._at - self._window_start)[1]
        except (ValueError, RecursionError):
            return None
        # A number that reaches the window's edge may go on.
        return self._window_start + end if end < len(self._window) else None
