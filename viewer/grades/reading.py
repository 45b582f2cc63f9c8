"""Reads grades from a CSV file, a results JSON, or a folder or archive of SWE-bench reports."""

import hashlib
import os
import re
from contextlib import suppress

from viewer.errors import TrajscopeError
from viewer.files.archives import HEAD_BYTES, is_archive
from viewer.files.compression import plain_name
from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.files.splitting import as_utf8, is_lines, split_values
from viewer.files.storage import Storage, is_clutter
from viewer.grades.rows import WANTED, json_rows, table_rows
from viewer.grades.sheet import GradeRow, GradeSheet, gathered
from viewer.model.problem import Problem

_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")
_REPORT = "report.json"
_MOST_BYTES, _SIGN_BYTES = 64 * 2**20, 2**18
# Below this, a file that merely has such columns is not taken for grades unless the user says that it is.
_FEWEST_UNDERSTOOD = 0.5
# Much JSON has an `id` and a `status`, or only flags. Grades name a task or a grade, or are by numbered task.
_SIGN_OF_GRADES = re.compile(
    rb'"(?:instance|task|problem|sample|trial)(?:.?(?:id|name))?"|"(?:(?:is_?)?(?:resolved|correct)|passed|solved)\w*"'
    rb'|"(?:grade|score|reward)"|\A\s*\{\s*"[^"]*\d',
    re.IGNORECASE,
)


def read_grades(reference: str) -> tuple[list[GradeSheet], list[Problem]]:
    """`reference` is PATH, or NAME=PATH for the grades of one model's or folder's runs."""
    of, _, path = ("", "", reference) if os.path.lexists(reference) else reference.partition("=")
    of, root = (of, Location(os.path.abspath(path))) if path else ("", Location(os.path.abspath(reference)))
    with Storage() as storage:
        if not os.path.isdir(root.path) and not is_archive(storage.head(root, HEAD_BYTES)):
            sheet = _sheet(storage, root, is_named=True)
            sheets, problems = [sheet] if sheet else [], list[Problem]()
        else:
            sheets, problems = _below(storage, root if os.path.isdir(root.path) else root.entered())
    if not sheets:
        if problems:
            raise TrajscopeError(problems[0].message, problems[0].file, problems[0].line)
        raise TrajscopeError(f"holds no grades: give SWE-bench reports or results, or a table with {WANTED}", root.path)
    return [sheet.model_copy(update={"of": of, "is_named": True}) for sheet in gathered(sheets)], problems


def _below(storage: Storage, root: Location) -> tuple[list[GradeSheet], list[Problem]]:
    names = sorted(name for name in storage.listing(root).sizes if not is_clutter(name) and _may_hold_grades(name))
    reports = [name for name in names if plain_name(name).rpartition("/")[2].lower() == _REPORT]
    sheets, problems = [], []
    for name in reports or names:
        try:
            if sheet := _sheet(storage, root / name, is_named=False):
                sheets.append(sheet)
            elif reports:
                problems.append(Problem(str(root / name), None, "does not say whether its task was resolved"))
        except TrajscopeError as error:
            problems.append(Problem(error.file or str(root / name), error.line, error.message))
    return [sheet for sheet in sheets if reports or _is_understood(sheet)], problems


def grades_in(storage: Storage, location: Location, is_named: bool) -> GradeSheet | None:
    """For a file that no reader took for a log."""
    if is_named or _may_hold_grades(location.name):
        with suppress(TrajscopeError):
            head = as_utf8(storage.head(location, _SIGN_BYTES))
            if head.lstrip()[:1] in (b"{", b"[") and not _SIGN_OF_GRADES.search(head):
                return None
            sheet = _sheet(storage, location, is_named)
            return sheet if sheet and _is_understood(sheet) else None
    return None


def _may_hold_grades(name: str) -> bool:
    return plain_name(name).lower().endswith(_SUFFIXES)


def _is_understood(sheet: GradeSheet) -> bool:
    return sum(row.status is not None for row in sheet.rows) > _FEWEST_UNDERSTOOD * len(sheet.rows)


def _sheet(storage: Storage, location: Location, is_named: bool) -> GradeSheet | None:
    try:
        if not location.inside and os.path.isfile(location.path) and os.path.getsize(location.path) > _MOST_BYTES:
            raise TrajscopeError(f"a file of grades may have at most {_MOST_BYTES:,} bytes")
        stored, plain, shortfall = storage.content(location)
        if shortfall:
            raise TrajscopeError("it is damaged or cut short")
        is_report = plain_name(location.name).lower() == _REPORT
        rows, only_successes = _rows(as_utf8(plain), location.parent.name if is_report else location.stem, is_named)
    except TrajscopeError as error:
        raise TrajscopeError(f"the grades cannot be read: {error.message}", str(location), error.line) from None
    if not rows:
        return None
    home, file = location, ""
    if len(rows) == 1 and rows[0].task == location.parent.name:
        home, file = location.parent.parent, f"{location.parent.name}/{location.name}"
    elif len(rows) == 1 and rows[0].task and location.name.startswith(rows[0].task):
        home, file = location.parent, location.name
    return GradeSheet(
        path=str(home),
        files={file: hashlib.sha256(stored).hexdigest()},
        rows=[row.model_copy(update={"file": file}) for row in rows] if file else rows,
        lists_only_successes=only_successes,
        is_named=is_named,
    )


def _rows(data: bytes, own_name: str, is_named: bool) -> tuple[list[GradeRow], bool]:
    if data.lstrip()[:1] not in (b"{", b"["):
        return table_rows(data.decode("utf-8", "replace")), False
    if is_lines(data):
        split = split_values(data)
        if damage := split.lost or split.ambiguous:
            raise TrajscopeError(damage[0].message, line=damage[0].line)
        return json_rows([one.value for one in split.intact], own_name, is_named)
    repeated: list[str] = []
    value = parse(data, repeated)
    if repeated:
        raise TrajscopeError(f"{repeated[0]} is given twice")
    return json_rows(value, own_name, is_named)
