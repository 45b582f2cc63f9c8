"""Loads neighbouring runs of one bundle, taking all of them through each stage before the next.

That keeps a stage's code in the processor's cache: a run at a time, opening a bundle takes 10% more CPU time. A run
that fails is a problem from that stage on, and the others carry on.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from viewer.files.storage import Storage
from viewer.load.attempt import attempt
from viewer.load.discover import SealedRun
from viewer.load.loaded import Loaded
from viewer.load.sealed import add_sealed, sealed_index, sealed_manifest
from viewer.model.problem import Problem
from viewer.seal.integrity import CheckedRun, check_run
from viewer.seal.many_runs import list_files
from viewer.store.spool import Spool

A = TypeVar("A")
B = TypeVar("B")
_BYTES_HELD = 2**20


def load_in_stages(units: list[SealedRun], storage: Storage, spool: Spool, loaded: Loaded) -> None:
    bundle = units[0].bundle

    def each(stage: Callable[[A], B], items: Iterable[A | Problem]) -> Iterator[B | Problem]:
        for item in items:
            yield item if isinstance(item, Problem) else attempt(partial(stage, item), bundle.root)

    def listed(unit: SealedRun) -> SealedRun:
        if not unit.entry.is_listed:
            list_files(storage, bundle, unit.entry)
        return unit

    checked = each(lambda unit: check_run(storage, bundle, unit.entry, thorough=False), list(each(listed, units)))
    for held in _few_at_a_time(checked):
        read = list(each(lambda run: (run, sealed_manifest(run)), held))
        indexed = list(each(lambda pair: (*pair, sealed_index(pair[0])), read))
        for failure in each(lambda parts: add_sealed(*parts, bundle, spool, loaded), indexed):
            if failure:
                loaded.problems.append(failure)


def _few_at_a_time(runs: Iterable[CheckedRun | Problem]) -> Iterator[list[CheckedRun | Problem]]:
    held, size = [], 0
    for run in runs:
        held.append(run)
        if isinstance(run, CheckedRun):
            size += sum(map(len, run.contents.values()))
        if size > _BYTES_HELD:
            yield held
            held, size = [], 0
    yield held
