"""Loads paths that must be opened one by one at the same time, where each would keep only one core busy."""

from collections.abc import Iterator, Sequence

from viewer.load.loaded import Loaded
from viewer.load.loading import is_one_long_job, load
from viewer.workers.pool import Workers, in_this_process


class SideBySide:
    def __init__(self, paths: Sequence[str], spool_folder: str, format: str | None) -> None:
        self._expected, self._spool_folder, self._format = list(paths), spool_folder, format
        self._ready: dict[tuple[str, ...], list[tuple[Loaded, float]]] = {}

    def load(self, paths: Sequence[str]) -> Iterator[tuple[Loaded, float]]:
        """Gives what `loading.load` does. The first call does the work for all that are expected."""
        expected, self._expected = self._expected, []
        if len(expected) > 1 and all(is_one_long_job(path, self._format) for path in expected):
            with Workers(len(expected)) as workers:
                calls = [(path, self._spool_folder, self._format) for path in expected]
                self._ready = dict(zip(zip(expected), workers.each(_load_whole, calls), strict=True))
        yield from self._ready.pop(tuple(paths), None) or load(paths, self._spool_folder, format=self._format)


def _load_whole(path: str, spool_folder: str, format: str | None) -> list[tuple[Loaded, float]]:
    with in_this_process():
        return list(load([path], spool_folder, format=format))
