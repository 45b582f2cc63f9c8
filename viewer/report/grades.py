"""Grades from outside, in a report. No evidence can confirm one, only its own file or the case."""

from collections.abc import Sequence
from dataclasses import replace

from viewer.model.run import Grade, Run
from viewer.report.rechecked import Disagreement, Recheck
from viewer.text import count, listed


def as_graded_in_report(copies: Sequence[Sequence[Run]], stated: dict[str, Grade], result: Recheck) -> list[list[Run]]:
    """The report is computed with the grades that it states, by run id, and these are held against the open ones."""
    unconfirmed = []
    for run, *_ in copies:
        before, now = stated.get(run.id), run.summary.grade
        if before and now is None:
            unconfirmed.append(before)
        elif before and now and (before.status, before.score) != (now.status, now.score):
            result.disagreements.append(Disagreement(f"run {run.id}", "outside grade", _text(before), _text(now)))
        elif before:
            result.agreed += 1
    if unconfirmed:
        sources = listed(sorted({grade.source for grade in unconfirmed}))
        result.unchecked.append(
            f"{count(len(unconfirmed), 'outside grade')} from {sources}; give the grades as --outcomes, or the case."
        )
    return [[replace(run, summary=run.summary.graded(stated.get(run.id))) for run in each] for each in copies]


def _text(grade: Grade) -> str:
    return ", ".join(str(part) for part in (grade.status, grade.score) if part is not None) + f" in {grade.source}"
