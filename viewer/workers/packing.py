"""Pickles a call for a worker a run at a time, because thousands in one go would stall the window."""

import copyreg
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from viewer.errors import Cancelled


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
    def pack_run(run: object) -> tuple[Any, ...]:
        if cancelled():
            raise Cancelled
        return pickle.loads, (pickle.dumps(run),)

    packed = _Pieces()
    pickler = pickle.Pickler(packed)
    pickler.dispatch_table = copyreg.dispatch_table | {bulky: pack_run}
    pickler.dump((function, arguments))
    return list(packed)


def call_packed(pieces: list[bytes]) -> Any:
    function, arguments = pickle.loads(b"".join(pieces))
    return function(*arguments)
