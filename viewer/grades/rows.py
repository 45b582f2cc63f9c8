"""Finds the rows of grades in a table or a JSON value, whatever their columns are called."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from viewer.errors import TrajscopeError
from viewer.grades.sheet import GradeRow, Status
from viewer.text import show_value

# The names that each column goes by, without case or punctuation, the likeliest first.
_COLUMNS = {
    "task": "instanceid taskid instance task taskname problemid problem sampleid sample id name",
    "run": "runid run label trialname trajectory",
    "model": "model modelname modelnameorpath",
    "trial": "trial epoch",
    "grade": "resolved isresolved passed pass success succeeded solved correct iscorrect outcome grade verdict result",
    "score": "score reward",
    "state": "status",
}
_WORDS: dict[Status, str] = {
    "success": "true t yes y pass passed resolved success succeeded successful solved correct ok ✓ ✔ ✅ "
    "wahr vrai verdadero verdadeiro vero waar",
    "failure": "false f no n fail failed failure unresolved notresolved unsolved incorrect emptypatch ✗ ✕ ✘ ❌ "
    "falsch faux falso onwaar",
    "error": "error errored crash crashed",
}
_STATUS = {word: status for status, words in _WORDS.items() for word in words.split()}
# SWE-bench's lists of tasks. The first list that holds a task decides.
_LISTS: dict[str, Status] = {
    **dict.fromkeys(("resolved_ids", "resolved"), "success"),
    **dict.fromkeys(("unresolved_ids", "unresolved", "empty_patch_ids", "no_generation"), "failure"),
    "error_ids": "error",
    **dict.fromkeys(("completed_ids", "generated", "with_logs", "no_logs", "applied", "no_apply"), "failure"),
}
_COMPLETE = ("unresolved_ids", "unresolved", "completed_ids", "generated")
_MOST_TITLE_ROWS = 50
WANTED = "a column that names the task (instance_id, task_id) or run, and one with its grade (resolved, passed, score)"


def _columns(names: Sequence[str]) -> dict[str, int] | None:
    plain = [re.sub(r"\(.*\)|[\W_]", "", name).lower() for name in names]
    found = {}
    for column, known in _COLUMNS.items():
        if name := next((name for name in known.split() if name in plain), None):
            found[column] = plain.index(name)
    if not (found.keys() & {"task", "run"} and found.keys() & {"grade", "score", "state"}):
        return None
    if twice := [names[at] for column, at in found.items() if column == "grade" and plain.count(plain[at]) > 1]:
        raise TrajscopeError(f"two columns are called {twice[0].strip()}; keep one")
    return found


def _text(value: Any) -> str:
    """A spreadsheet puts ' before text that it is to leave alone."""
    return "" if value is None else str(value).strip().removeprefix("'")


def _number(value: Any) -> float | None:
    text = _text(value).replace(",", ".")
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number


def _status(value: Any) -> Status | None:
    by_number: dict[float | None, Status] = {1: "success", 0: "failure"}
    return _STATUS.get(re.sub(r"[\s_.\ufe0f-]", "", _text(value)).lower()) or by_number.get(_number(value))


def _rows(records: Sequence[tuple[int | None, Mapping[str, Any]]]) -> list[GradeRow]:
    """Numbers say who passed only if all of them are 0 or 1: on another scale, 1 may be the worst."""
    stated = [next(cells[key] for key in ("grade", "score", "state") if key in cells) for _, cells in records]
    is_scale = any(_number(value) not in (None, 0, 1) for value in stated)
    rows = []
    for (line, cells), value in zip(records, stated, strict=True):
        on_scale = _number(value) if is_scale else None
        status = _status(value) if on_scale is None else None
        if status is None and "grade" not in cells:
            status = _status(cells.get("state"))
        score = _number(cells.get("score")) if on_scale is None else on_scale
        unread = show_value(_text(value), 40) if status is None and on_scale is None else None
        names: dict[str, Any] = {key: _text(cells.get(key)) for key in ("task", "run", "model", "trial")}
        rows.append(GradeRow(line=line, status=status, score=score, unread=unread, **names))
    return rows


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise TrajscopeError(f"it cannot be read as a table: {error}", line=reader.line_num) from None


def table_rows(text: str) -> list[GradeRow]:
    """The header is the first row that names the columns, under whichever separator gives one."""
    for separator in ",;\t|":
        lines = _lines(text, separator)
        for _, header in islice(lines, _MOST_TITLE_ROWS):
            if columns := _columns(header):
                return _rows([(line, _cells(cells, header, columns, line)) for line, cells in lines if cells != header])
    return []


def _cells(cells: list[str], header: list[str], columns: dict[str, int], line: int) -> dict[str, str]:
    if any(map(str.strip, cells[len(header) :])):
        raise TrajscopeError("the row has more cells than the header; put quotes around its text", line=line)
    if any("\n" in cell and cell.count("\n") > 1 for at, cell in enumerate(cells) if at in columns.values()):
        raise TrajscopeError("a quote was opened above this line and not closed", line=line)
    return {column: cells[at] if at < len(cells) else "" for column, at in columns.items()}


def _record(value: Any, task: str = "") -> dict[str, Any] | None:
    if not isinstance(value, dict):
        return None
    flat = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
    flat = {"instance_id": task} | flat if task else flat
    columns, items = _columns(list(flat)), list(flat.values())
    return None if columns is None else {column: items[at] for column, at in columns.items()}


def json_rows(value: Any, own_name: str, is_named: bool) -> tuple[list[GradeRow], bool]:
    """Also whether only successes are listed. `own_name` is the task of a report that does not name one."""
    if isinstance(value, list):
        records = [record for item in value if (record := _record(item))]
        others = [GradeRow(task=f"item {at}", unread="") for at, item in enumerate(value, 1) if not _record(item)]
        return _rows([(None, record) for record in records]) + (others if records else []), False
    if not isinstance(value, dict):
        return [], False
    lists = {key: value[key] for key in _LISTS if isinstance(value.get(key), list)}
    if lists.keys() & {"resolved_ids", "resolved"}:
        statuses = {_text(task): _LISTS[key] for key in reversed(lists) for task in lists[key]}
        rows = [GradeRow(task=task, status=statuses[task]) for task in sorted(statuses)]
        return rows, lists.keys().isdisjoint(_COMPLETE)
    if isinstance(value.get("results"), list | dict):
        return json_rows(value["results"], own_name, is_named)
    if record := _record(value) or _record(value, own_name if isinstance(value.get("resolved"), bool) else ""):
        return _rows([(None, record)]), False
    by_task = {task: _record(item, task) for task, item in value.items()}
    if any(by_task.values()):
        return _rows([(None, record or {"task": task, "grade": None}) for task, record in by_task.items()]), False
    if is_named and not any(isinstance(item, dict | list) for item in value.values()):
        return _rows([(None, {"task": task, "grade": item}) for task, item in value.items()]), False
    return [], False
