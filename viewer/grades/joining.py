"""Joins rows of grades to runs. A row grades one run or none, and every row that grades none is accounted for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

from viewer.grades.owners import Owner, called, owner_of, owners_meant
from viewer.grades.sheet import GradeRow, GradeSheet
from viewer.model.problem import Problem
from viewer.model.run import Grade, Run, Summary
from viewer.text import count, listed, one_line

_MOST_LISTED = 20


class Fate(StrEnum):
    JOINED = "joined"
    UNMATCHED = "unmatched"
    AMBIGUOUS = "ambiguous"
    OTHER_MODEL = "other_model"
    CONFLICTING = "conflicting"
    UNREADABLE = "unreadable"
    RECORDED = "recorded"


_CAUSES = {
    Fate.UNMATCHED: "no open run fits",
    Fate.AMBIGUOUS: "several runs fit; say whose grades these are (NAME=PATH), or add a model, run or trial column",
    Fate.OTHER_MODEL: "the open runs of these tasks seem to be another model's; if not, name theirs (NAME=PATH)",
    Fate.CONFLICTING: "another row grades the same run differently",
    Fate.UNREADABLE: "the grade is missing, or is not a word such as true, false, passed or error",
    Fate.RECORDED: "the run records another outcome, which stands unless this file is opened by itself",
}


@dataclass
class Placed:
    row: GradeRow
    runs: list[Run]
    fate: Fate = Fate.JOINED


class JoinedSheet(NamedTuple):
    sheet: GradeSheet
    rows: list[Placed]

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(one.runs[0] for one in self.rows if one.fate is Fate.JOINED))

    def pinned(self) -> GradeSheet:
        """Each row names its run, so that the case means the same after the evidence has been moved."""
        rows = [
            one.row.model_copy(update={"run_sha256": one.runs[0].content_sha256})
            if one.fate is Fate.JOINED
            else one.row
            for one in self.rows
        ]
        return self.sheet.model_copy(update={"rows": rows})


@dataclass
class Join:
    sheets: list[JoinedSheet] = field(default_factory=list)
    # By content.
    grades: dict[str, Grade] = field(default_factory=dict)

    @property
    def problems(self) -> list[Problem]:
        return [problem for joined in self.sheets for problem in _problems(joined)]


def _problems(joined: JoinedSheet) -> Iterator[Problem]:
    for fate, cause in _CAUSES.items():
        if rows := [one.row for one in joined.rows if one.fate is fate]:
            message = f"{count(len(rows), 'row')} not used ({listed(map(_row_name, rows), _MOST_LISTED)}): {cause}"
            yield Problem(joined.sheet.path, rows[0].line, message)
    if any(one.fate is Fate.JOINED and one.row.status is None for one in joined.rows):
        message = "its scores are not all 0 or 1, so they do not say which runs succeeded; add a column called passed"
        yield Problem(joined.sheet.path, None, message)


def _row_name(row: GradeRow) -> str:
    return one_line(row.name or f"line {row.line}", 80) + (f": {row.unread}" if row.unread else "")


class _Index:
    def __init__(self, recorded: Mapping[Run, Summary]) -> None:
        self.recorded = recorded
        self.owners = {run: owner_of(run, summary.task_id) for run, summary in recorded.items()}
        self._by_content = {run.content_sha256: run for run in recorded}
        self._by_task: dict[str, list[Run]] = defaultdict(list)
        self._by_name: dict[str, list[Run]] = defaultdict(list)
        for run, summary in recorded.items():
            title = (summary.task_name or "").casefold()
            for name in {(summary.task_id or "").casefold(), title, title.removeprefix("task ")} - {""}:
                self._by_task[name].append(run)
            for name in {run.id.casefold(), run.recorded_id.casefold(), run.label.casefold()}:
                self._by_name[name].append(run)

    def pin(self, row: GradeRow) -> Run | None:
        return self._by_content.get(row.run_sha256 or "")

    def fitting(self, row: GradeRow) -> list[Run]:
        task, name = row.task.casefold(), row.run.casefold()
        runs = self._by_task.get(task) or self._by_name.get(task, [])
        if name in self._by_name:
            runs = [run for run in self._by_name[name] if not runs or run in runs]
        elif not task:
            runs = self._by_task.get(name, [])
        return [run for run in runs if _trial(run) in (None, row.trial)] if row.trial else runs


def _trial(run: Run) -> str | None:
    capture = run.raw_manifest().get("capture")
    source = capture.get("source") if isinstance(capture, dict) else None
    trial = source.get("trial", source.get("epoch")) if isinstance(source, dict) else None
    return None if trial is None else str(trial)


def _place(sheet: GradeSheet, index: _Index) -> list[Placed]:
    placed = [Placed(row, index.fitting(row)) for row in sheet.rows]
    owners = {index.owners[run] for one in placed for run in one.runs}
    unfit = [not one.runs for one in placed]
    models = {row.model for row in sheet.rows if row.model}
    # NAME=PATH overrules a model column that says the same in every row.
    by_model = {model: called(model, owners) for model in models if len(models) > 1 or not sheet.of}
    for one in placed:
        if (fitting := by_model.get(one.row.model)) is not None:
            one.runs = [run for run in one.runs if index.owners[run] in fitting or not run.summary.model]
    if sheet.of or not by_model:
        meant = owners_meant(sheet, owners, bool(_rivals(placed, index)))
        for one in placed:
            one.runs = [run for run in one.runs if index.owners[run] in meant]
    # Rows that fit only one rival are that one's, unless other rows fit only the other: then one lot is wrong.
    alone = {index.owners[one.runs[0]] for one in placed if len(one.runs) == 1 and not (one.row.model or one.row.run)}
    doubted = {owner for pair in _rivals(placed, index) if pair <= alone for owner in pair}
    for one, is_unfit in zip(placed, unfit, strict=True):
        if pinned := index.pin(one.row):
            one.runs = [pinned]
        elif one.row.unread is not None:
            one.fate = Fate.UNREADABLE
        elif not one.runs:
            one.fate = Fate.UNMATCHED if is_unfit else Fate.OTHER_MODEL
        elif len(one.runs) > 1 or index.owners[one.runs[0]] in doubted:
            one.fate = Fate.AMBIGUOUS
    return placed + (_unlisted(placed, index) if sheet.lists_only_successes else [])


def _rivals(placed: Sequence[Placed], index: _Index) -> set[frozenset[Owner]]:
    contests = {frozenset(index.owners[run] for run in one.runs) for one in placed}
    return {frozenset(pair) for contest in contests for pair in combinations(contest, 2)}


def _unlisted(placed: Sequence[Placed], index: _Index) -> list[Placed]:
    graded = {index.owners[one.runs[0]] for one in placed if one.fate is Fate.JOINED}
    listed_runs = {run for one in placed for run in one.runs}
    return [
        Placed(GradeRow(task=summary.task_id or run.label, status="failure"), [run])
        for run, summary in index.recorded.items()
        if index.owners[run] in graded and run not in listed_runs
    ]


def join(sheets: Sequence[GradeSheet], recorded: Mapping[Run, Summary]) -> Join:
    """`recorded` has each run's summary as its own record gives it."""
    index = _Index(recorded)
    result = Join([JoinedSheet(sheet, _place(sheet, index)) for sheet in sheets])
    claims: dict[Run, list[tuple[GradeSheet, Placed]]] = defaultdict(list)
    for sheet, rows in result.sheets:
        for one in (one for one in rows if one.fate is Fate.JOINED):
            own = recorded[one.runs[0]].succeeded
            if not sheet.is_named and own is not None and own != (one.row.status == "success"):
                one.fate = Fate.RECORDED
            else:
                claims[one.runs[0]].append((sheet, one))
    for run, found in claims.items():
        if len({one.row.status or one.row.score for _, one in found}) > 1:
            for _, one in found:
                one.fate = Fate.CONFLICTING
            continue
        sheet, row = found[0][0], found[0][1].row
        result.grades[run.content_sha256] = Grade(row.status, row.score, sheet.name, sheet.files.get(row.file, ""))
    return result
