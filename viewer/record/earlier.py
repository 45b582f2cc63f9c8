"""Notices a call that changes what an earlier call returned, as a tool does that hands out its own state.

A replay gives each result afresh and runs no tool, so the program would not see that change.
"""

from contextvars import ContextVar
from typing import Any

from viewer.record.arguments import Arguments
from viewer.record.values import SCALARS

# Each is looked through twice in every later call.
_MOST_RESULTS, _MOST_CONTAINERS, _MOST_ITEMS = 16, 100, 10_000


class EarlierResults:
    def __init__(self) -> None:
        # By thread or task: while one is in a call, another may well change its own results.
        self._results: ContextVar[tuple[Any, ...]] = ContextVar("trajscope_results", default=())

    def keep(self, value: Any) -> None:
        if type(value) in SCALARS:
            return
        found = Arguments({"result": value}).found
        if 0 < len(found) <= _MOST_CONTAINERS and sum(len(held) for _, held, _, _ in found.values()) <= _MOST_ITEMS:
            self._results.set((*self._results.get(), value)[-_MOST_RESULTS:])

    def as_they_are(self) -> Arguments | None:
        results = self._results.get()
        return Arguments({"results": results}) if results else None
