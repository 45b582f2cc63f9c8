"""The columns that the Runs table can have: those below, and any path in the manifest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from viewer.gui.freshness import STALE
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.times import seconds_of, utc_text
from viewer.query.fields import MANIFEST_PREFIX, name_of_path
from viewer.query.paths import values_at
from viewer.query.terms import as_text, natural
from viewer.text import one_line, show_value

_LONGEST = 200


class Cell(NamedTuple):
    # None where nothing is recorded.
    value: Any
    text: str

    @property
    def order(self) -> tuple[int, Any]:
        """Numbers come before text."""
        is_number = type(self.value) in (int, float) and self.value == self.value
        return (0, self.value) if is_number else (1, natural(as_text(self.value)[:_LONGEST]))


NOT_RECORDED = Cell(None, "not recorded")


def _plain(value: Any) -> Cell:
    if value is None:
        return NOT_RECORDED
    return Cell(value, one_line(value, _LONGEST) if isinstance(value, str) else show_value(value, _LONGEST))


def _amount(number: int) -> Cell:
    return Cell(number, f"{number:,}")


def _task(run: Run, state: State) -> Cell:
    task = run.summary.task_name or run.summary.task_id
    return Cell(task, state.names.task(run)) if task else NOT_RECORDED


def _outcome(run: Run, _: State) -> Cell:
    status = run.summary.status
    return Cell(status, f"{run.summary.outcome_mark} {one_line(status, 40)}") if status else NOT_RECORDED


def _verdict(run: Run, state: State) -> Cell:
    result = state.verdicts.whole(run)
    return (
        Cell(result.verdict.value, result.headline)
        if result
        else Cell(None, STALE if state.verdicts.is_stale(run) else "not verified")
    )


def _errors(run: Run, _: State) -> Cell:
    import numpy as np

    return _amount(int(np.count_nonzero(np.asarray(run.transcript.steps.flags) & StepFlag.ERROR.value)))


def _tags(run: Run, state: State) -> Cell:
    tags = ", ".join(state.evidence.notes.tags(run))
    return _plain(tags) if tags else Cell(None, "")


@dataclass(frozen=True)
class Column:
    id: str
    title: str
    # Columns without one are read from the manifest, in the background.
    of_run: Callable[[Run, State], Cell] | None = None
    is_number: bool = False

    @property
    def path(self) -> str:
        return self.id.removeprefix(MANIFEST_PREFIX)


BUILT_IN = (
    Column("label", "Run", lambda run, state: Cell(run.label, state.names.beside_task(run))),
    Column("task", "Task", _task),
    Column("outcome", "Outcome", _outcome),
    Column("score", "Score", lambda run, _: _plain(run.summary.score), is_number=True),
    Column("steps", "Steps", lambda run, _: _amount(run.step_count), is_number=True),
    Column("errors", "Errors", _errors, is_number=True),
    Column("events", "Events", lambda run, _: _amount(len(run.transcript)), is_number=True),
    Column("model", "Model", lambda run, _: _plain(run.summary.model)),
    Column("seal", "Seal", lambda run, _: _plain(run.integrity.value)),
    Column("verdict", "Verdict", _verdict),
    Column("tags", "Tags", _tags),
    Column("started", "Started"),
    Column("format", "Format", lambda run, _: _plain(run.format)),
    Column("id", "Id", lambda run, _: _plain(run.id)),
    Column("file", "File", lambda run, _: _plain(str(run.provenance.location))),
)
USUAL = ("label", "task", "outcome", "score", "steps", "errors", "model", "seal", "verdict", "tags")


def column_with(column_id: str) -> Column:
    known = (column for column in BUILT_IN if column.id == column_id)
    return next(known, Column(column_id, one_line(column_id.removeprefix(MANIFEST_PREFIX), 120)))


def column_for_path(path: str) -> Column:
    return column_with(name_of_path(path))


def manifest_cells(run: Run, columns: Sequence[Column]) -> dict[str, Cell]:
    manifest, cells = run.raw_manifest(), {}
    for column in columns:
        values = values_at(manifest, column.path)
        value = values if len(values) > 1 else next(iter(values), None)
        seconds = seconds_of(value) if column.id == "started" else None
        cells[column.id] = _plain(value) if seconds is None else Cell(seconds, utc_text(seconds))
    return cells
