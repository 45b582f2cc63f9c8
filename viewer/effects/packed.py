"""An activity on its way from a worker to the window, in pieces: unpickling a large one whole would be a stall."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from viewer.effects.activity import Activity, activity_of
from viewer.effects.table import Table
from viewer.errors import TrajscopeError
from viewer.model.run import Run
from viewer.workers.packing import Packed

T = TypeVar("T")
Pacing = Callable[[Iterable[Any]], Iterable[Any]]
_A_PIECE = 500


class _Pieces(Generic[T]):
    def __init__(self, items: list[T]) -> None:
        self._pieces = [Packed(items[start : start + _A_PIECE]) for start in range(0, len(items), _A_PIECE)]

    def unpack(self, paced: Pacing) -> list[T]:
        return [item for piece in paced(self._pieces) for item in piece.unpack()]


class PackedActivity:
    def __init__(self, activity: Activity) -> None:
        self._rest = replace(activity, calls=[], files=[], markers=[])
        self._calls, self._files = _Pieces(activity.calls), _Pieces(activity.files)
        self._markers = _Pieces(activity.markers)

    def unpack(self, paced: Pacing) -> Activity:
        calls, files = self._calls.unpack(paced), self._files.unpack(paced)
        activity = replace(self._rest, calls=calls, files=files, markers=self._markers.unpack(paced))
        # Made here, or the window would on its first look.
        activity.by_address = {call.address: call for call in paced(calls)}
        return activity


def packed_activities(runs: list[Run], table: Table) -> list[PackedActivity | str]:
    """One worker's share. A run that cannot be read gives the reason, and costs the others nothing."""
    found: list[PackedActivity | str] = []
    for run in runs:
        try:
            found.append(PackedActivity(activity_of(run, table)))
        except TrajscopeError as error:
            found.append(str(error))
    return found
