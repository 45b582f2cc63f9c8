"""Drift among any number of runs: a row for each field, and a column for each distinct manifest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from viewer.compare.values import ABSENT, Path, dotted
from viewer.files.jsonforms import canonical
from viewer.graph.tree import run_order
from viewer.model.run import Run
from viewer.model.sections import Category, drift_sections
from viewer.text import show_value


class CellState(StrEnum):
    """A recorded value is equal or changed against the first column that records the field."""

    EQUAL = "equal"
    CHANGED = "changed"
    NULL = "null"
    ABSENT = "absent"


@dataclass(frozen=True, slots=True)
class Cell:
    state: CellState
    value: Any = None

    def text(self, limit: int | None = None) -> str:
        return ABSENT if self.state is CellState.ABSENT else show_value(self.value, limit)


@dataclass(frozen=True)
class DriftRow:
    category: Category
    parts: Path
    cells: list[Cell]
    differs: bool

    @property
    def path(self) -> str:
        return dotted(self.parts)


@dataclass(frozen=True)
class DriftTable:
    # The runs that share each column's manifest.
    columns: list[list[Run]]
    rows: list[DriftRow]

    @property
    def differing(self) -> list[DriftRow]:
        return [row for row in self.rows if row.differs]


_NOT_RECORDED = Cell(CellState.ABSENT)


def drift_table(runs: Iterable[Run], keep_order: bool = False) -> DriftTable:
    columns: dict[tuple[bytes, ...], list[Run]] = {}
    for run in runs if keep_order else sorted(runs, key=run_order):
        columns.setdefault(tuple(run.summary.section_digests[category] for category in Category), []).append(run)
    sections = [drift_sections(members[0].raw_manifest()) for members in columns.values()]
    rows = [
        _row(category, parts, values, len(sections))
        for category in Category
        for parts, values in _fields({at: section[category] for at, section in enumerate(sections)}, ())
    ]
    return DriftTable(list(columns.values()), rows)


def _fields(values: dict[int, Any], parts: Path) -> Iterator[tuple[Path, dict[int, Any]]]:
    """Each field with its value in the columns that record it. A tool's schema stays whole, to be read as text."""
    objects = {at: value for at, value in values.items() if isinstance(value, dict)}
    is_schema = parts[:2] == ("agent", "tools") and len(parts) == 3
    if parts and (is_schema or len(objects) < len(values) or not any(objects.values())):
        yield parts, values
        return
    below: dict[str, dict[int, Any]] = {}
    for at, value in objects.items():
        for key, item in value.items():
            below.setdefault(key, {})[at] = item
    for key in sorted(below):
        yield from _fields(below[key], (*parts, key))


def _row(category: Category, parts: Path, values: dict[int, Any], width: int) -> DriftRow:
    forms = {at: canonical(value) for at, value in values.items()}
    reference = next(iter(forms.values()))
    cells = [_NOT_RECORDED] * width
    for at, value in values.items():
        state = CellState.EQUAL if forms[at] == reference else CellState.CHANGED
        cells[at] = Cell(CellState.NULL if value is None else state, value)
    return DriftRow(category, parts, cells, len(values) < width or len(set(forms.values())) > 1)
