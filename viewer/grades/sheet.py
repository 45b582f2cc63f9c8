"""Grades as they were read. A case stores them in this form, so it does not need their files again."""

from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Literal

from pydantic import Field

from viewer.model.strict import Strict

Status = Literal["success", "failure", "error"]


class GradeRow(Strict):
    # A key of the sheet's `files`.
    file: str = ""
    line: int | None = None
    # What the row says of the run that it is for.
    task: str = ""
    run: str = ""
    model: str = ""
    trial: str = ""
    status: Status | None = None
    score: int | float | None = None
    # What stands in place of a grade that could not be understood.
    unread: str | None = None
    # The run that it was joined to when the case was saved.
    run_sha256: str | None = None

    @property
    def name(self) -> str:
        return self.task or self.run


class GradeSheet(Strict):
    """One file of grades, or one folder with a file for each task."""

    path: str
    # The SHA-256 of each file, by its name within the folder; "" is the file at `path` itself.
    files: dict[str, str]
    rows: list[GradeRow] = Field(default_factory=list)
    # The model or folder whose runs these are for, if the user said.
    of: str = ""
    # It lists only what was resolved, so whatever else it covers has failed.
    lists_only_successes: bool = False
    # False if it only lay among the evidence. Then it never overrules an outcome that a run records.
    is_named: bool = True

    @property
    def name(self) -> str:
        """Whichever system the path was written on."""
        return PureWindowsPath(self.path).name

    def file_of(self, row: GradeRow) -> str:
        return f"{self.path}/{row.file}" if row.file else self.path


def gathered(sheets: Iterable[GradeSheet]) -> list[GradeSheet]:
    """One sheet for each path. Of a file that is there twice, the later reading stands."""
    by_path: dict[str, list[GradeSheet]] = {}
    for sheet in sheets:
        by_path.setdefault(sheet.path, []).append(sheet)
    return [_as_one(parts) for _, parts in sorted(by_path.items())]


def _as_one(parts: list[GradeSheet]) -> GradeSheet:
    if len(parts) == 1:
        return parts[0]
    latest = {file: part for part in parts for file in part.files}
    rows = [row for part in parts for row in part.rows if latest.get(row.file) is part]
    return parts[-1].model_copy(
        update={
            "files": {file: latest[file].files[file] for file in sorted(latest)},
            "rows": sorted(rows, key=lambda row: row.file),
            "of": next((part.of for part in reversed(parts) if part.of), ""),
            "is_named": any(part.is_named for part in parts),
        }
    )
