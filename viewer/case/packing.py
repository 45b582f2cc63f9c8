"""Pickles a call for a worker a run at a time, because thousands in one go would stall the window."""

import copyreg
import io
import pickle
from collections.abc import Callable
from typing import Any

from viewer.errors import Cancelled
from viewer.model.run import Run


def pack_call(function: Callable[..., Any], arguments: tuple[Any, ...], cancelled: Callable[[], bool]) -> bytes:
    def pack_run(run: Run) -> tuple[Any, ...]:
        if cancelled():
            raise Cancelled
        return pickle.loads, (pickle.dumps(run),)

    packed = io.BytesIO()
    pickler = pickle.Pickler(packed)
    pickler.dispatch_table = copyreg.dispatch_table | {Run: pack_run}
    pickler.dump((function, arguments))
    return packed.getvalue()


def call_packed(packed: bytes) -> Any:
    function, arguments = pickle.loads(packed)
    return function(*arguments)
