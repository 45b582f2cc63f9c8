"""A large file of JSON lines, of which only a few pieces are held as objects at a time.

Each piece is parsed once on opening, so that all damage is known before any of the file is read, and again when used.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, overload

from viewer.files.compression import Shortfall
from viewer.files.splitting import Damage, JsonValue, Split, as_utf8, is_lines, split_values

LARGE_BYTES = 8 * 2**20
_PIECE_BYTES = 2**18
_PIECES_HELD = 4


class _Piece(NamedTuple):
    start: int
    end: int
    lines_before: int
    losses_before: int


class LargeLines(Sequence[JsonValue]):
    """Every value is an object. Reading in order is quick, and reading at random is not."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._pieces: list[_Piece] = []
        # The row at which each piece starts, and the end.
        self._rows = [0]
        self._held: dict[int, list[JsonValue]] = {}

    def append(self, piece: _Piece, values: int) -> None:
        self._pieces.append(piece)
        self._rows.append(self._rows[-1] + values)

    def __len__(self) -> int:
        return self._rows[-1]

    @overload
    def __getitem__(self, row: int) -> JsonValue: ...
    @overload
    def __getitem__(self, row: slice) -> list[JsonValue]: ...
    def __getitem__(self, row: int | slice) -> Any:
        if isinstance(row, slice):
            return [self[one] for one in range(len(self))[row]]
        row = range(len(self))[row]
        number = bisect_right(self._rows, row) - 1
        return self._values(number)[row - self._rows[number]]

    def __iter__(self) -> Iterator[JsonValue]:
        for number in range(len(self._pieces)):
            yield from self._values(number)

    def _values(self, number: int) -> list[JsonValue]:
        if number not in self._held:
            if len(self._held) == _PIECES_HELD:
                del self._held[next(iter(self._held))]
            start, end, lines, losses = self._pieces[number]
            values = split_values(self._data[start:end]).intact
            self._held[number] = [JsonValue(value, lines + line, losses + lost) for value, line, lost in values]
        return self._held[number]


def split_frugally(data: bytes, shortfall: Shortfall | None = None) -> Split:
    """The same values and damage as `split_values`."""
    if len(data) > LARGE_BYTES and is_lines(data := as_utf8(data)) and (split := _split_large(data)):
        split.note(shortfall, data)
        return split
    return split_values(data, shortfall)


def _split_large(data: bytes) -> Split | None:
    """None if a value is not a whole object, since a piece may then have been cut out of the middle of one."""
    values = LargeLines(data)
    whole, start, lines = Split(values), 0, 0
    while start < len(data):
        end = data.find(b"\n{", start + _PIECE_BYTES) + 1
        # A damaged line that is a piece by itself would be salvaged as a document is.
        if not end or data.find(b"\n{", end) < 0:
            end = len(data)
        split = split_values(data[start:end])
        if any(type(value) is not dict for value, _, _ in split.intact):
            return None
        values.append(_Piece(start, end, lines, len(whole.lost)), len(split.intact))
        whole.lost += [Damage(line and lines + line, message) for line, message in split.lost]
        for value_line, doubts in split.doubts.items():
            for line, message in doubts:
                whole.doubt(value_line and lines + value_line, Damage(line and lines + line, message))
        start, lines = end, lines + data.count(b"\n", start, end)
    return whole
