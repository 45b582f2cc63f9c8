"""Loads the evidence that a case names, and says what is no longer as it was when the case was saved."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from viewer.case.casefile import Case, CaseEvidence, CaseRun
from viewer.load.loaded import Loaded
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.text import listed

Batches = Iterator[tuple[Loaded, float]]


def load_case(case: Case, load: Callable[[Sequence[str]], Batches]) -> Batches:
    """Only the case's own runs are kept: a file can hold others that were removed from it."""
    saved = [run for item in case.evidence for run in item.runs]
    contents, ids = {run.content_sha256 for run in saved}, {run.id for run in saved}
    # A run whose id comes from its content has a new id once it changes, so it can be told only by its file.
    strangers: list[Run] = []
    found: set[str] = set()
    for loaded, progress in load([item.path for item in case.evidence if os.path.exists(item.path)]):
        own = [run for run in loaded.runs if run.content_sha256 in contents or run.recorded_id in ids]
        found.update(run.content_sha256 for run in own)
        strangers += [run for run in loaded.runs if run.content_sha256 not in contents and run.recorded_id not in ids]
        yield replace(loaded, runs=own), progress
    losses = [
        (item, lost) for item in case.evidence if (lost := [r for r in item.runs if r.content_sha256 not in found])
    ]
    changed = tuple(item.path for item, _ in losses)
    stand_ins = [run for run in strangers if run.provenance.location.path.startswith(changed)]
    yield Loaded(stand_ins, [_loss(item, lost) for item, lost in losses]), 1.0


def _loss(item: CaseEvidence, lost: list[CaseRun]) -> Problem:
    runs = listed(run.id for run in lost)
    if os.path.exists(item.path):
        message = f"this evidence changed since the case was saved: {runs} no longer as saved. Notes are kept"
    else:
        message = f"this evidence is missing, and with it {runs}. Notes are kept; open it from wherever it is now"
    return Problem(item.path, None, message, unreadable=True)
