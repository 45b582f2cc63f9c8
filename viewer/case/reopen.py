"""Loads the evidence that a case names, and says what is no longer as it was when the case was saved."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from viewer.case.casefile import Case
from viewer.case.succession import follow
from viewer.load.loaded import Loaded
from viewer.model.run import Run

Batches = Iterator[tuple[Loaded, float]]


def load_case(case: Case, load: Callable[[Sequence[str]], Batches]) -> Batches:
    """Only the case's own runs are kept: a file can hold others that were removed from it."""
    saved = [run for item in case.evidence for run in item.runs]
    contents, ids = {run.content_sha256 for run in saved}, {run.id for run in saved}
    runs: list[Run] = []
    paths = dict.fromkeys(item.path for item in case.evidence if os.path.exists(item.path))
    for loaded, progress in load(list(paths)):
        runs += loaded.runs
        own = [run for run in loaded.runs if run.content_sha256 in contents or run.recorded_id in ids]
        yield replace(loaded, runs=own, grades=[]), progress
    yield follow(case.evidence, case.notes, runs), 1.0
