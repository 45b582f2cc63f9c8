"""Sums up the verdicts on a selection. It touches no widget, so a job can do it for a large one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from viewer.case.custody import Pacing
from viewer.gui.verdicts import Verdicts
from viewer.model.run import Run
from viewer.present.selection import Selection
from viewer.verify.authenticity import Authenticity
from viewer.verify.finding import Verdict
from viewer.verify.wording import told_once

if TYPE_CHECKING:
    from viewer.verify.engine import Verification

# Summing up more runs than these at once would stall the window.
MOST_AT_ONCE = 2000
_VERDICTS = list(Verdict)

# Files, each with the originals that are sealed in it.
Subjects = list[tuple[str, tuple[str, ...]]]
Answers = list[tuple[Authenticity, Subjects]]


class Tally(NamedTuple):
    points: list[tuple[Run, int]]
    # The worst first.
    results: list[tuple[Run, Verification]]
    stale: list[Run]
    totals: Counter[Verdict]
    are_alike: bool
    # Each file's own answer, the worst first. Those that are alike are told once.
    answers: Answers
    first_checked: datetime | None


def tally_of(verdicts: Verdicts, selection: Selection, paced: Pacing = iter) -> Tally:
    points = selection.verification_points()
    results = [(run, result) for run, step in paced(points) if (result := verdicts.at(run, step))]
    stale = [run for run, _ in paced(points) if verdicts.is_stale(run)]
    return Tally(
        points,
        sorted(results, key=lambda answer: _VERDICTS.index(answer[1].verdict)),
        stale,
        Counter(result.verdict for _, result in paced(results)),
        len({(result.headline, result.reason) for _, result in paced(results)}) == 1,
        told_once(paced(_each_file(results))),
        min(filter(None, (verdicts.checked_at(run) for run, _ in paced(results))), default=None),
    )


def _each_file(results: list[tuple[Run, Verification]]) -> Iterator[tuple[Authenticity, tuple[str, tuple[str, ...]]]]:
    yield from ((copy.authenticity, (copy.source, ())) for _, result in results for copy in result.copies)
    yield from ((one.authenticity, (one.source, one.originals)) for _, one in results if not one.copies)
