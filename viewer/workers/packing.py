"""All pickling by hand. Pickling holds the interpreter lock, so much of it in one go would stall the window."""

import copyreg
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from viewer.errors import Cancelled

T = TypeVar("T")


class Packed(Generic[T]):
    """A value that travels as bytes, to be unpacked when it suits, or only by the next worker."""

    def __init__(self, value: T) -> None:
        self._data = pickle.dumps(value)

    def unpack(self) -> T:
        return cast("T", pickle.loads(self._data))


@dataclass
class _Piece:
    data: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        """Python code, so that the window gets its turn between pieces when they are sent."""
        return bytes, (self.data,)


class _Pieces(list[_Piece]):
    def write(self, data: bytes) -> None:
        self.append(_Piece(bytes(data)))


def pack_call(
    function: Callable[..., Any], arguments: tuple[Any, ...], bulky: type, cancelled: Callable[[], bool]
) -> list[_Piece]:
    """For `call_packed`. Each `bulky` object is pickled by itself, and `cancelled` is asked in between."""

    def pack_bulky(value: object) -> tuple[Any, ...]:
        if cancelled():
            raise Cancelled
        return pickle.loads, (pickle.dumps(value),)

    packed = _Pieces()
    pickler = pickle.Pickler(packed)
    pickler.dispatch_table = copyreg.dispatch_table | {bulky: pack_bulky}
    pickler.dump((function, arguments))
    return list(packed)


def call_packed(pieces: list[bytes]) -> Any:
    function, arguments = pickle.loads(b"".join(pieces))
    return function(*arguments)
