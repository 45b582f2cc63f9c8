"""Lays out a case and its evidence for a handover."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from viewer.case.casefile import Case
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.grades.sheet import GradeSheet
from viewer.model.run import Form, Run
from viewer.seal import layout


def lay_out(case: Case, copies: Sequence[Run], unread: Iterable[str]) -> tuple[Case, dict[str, str], set[str]]:
    """The case as it is to be handed over, each file to copy by its name in the bag, and the names of the logs.

    Files keep their names, their folder's name and their places beside each other, since readers go by those.
    Nothing else is told of the examiner's disk.
    """
    by_path: dict[str, set[str]] = {path: {path} for path in unread}
    for run in copies:
        if run.provenance.path not in by_path or not run.provenance.bundle:
            by_path.setdefault(run.provenance.path, set()).update(_files_of(run))
    folders: dict[Path, str] = {}
    names: dict[str, str] = {}
    files: dict[str, str] = {}
    for path, own in sorted(by_path.items()):
        base = Path(os.path.commonpath([os.path.dirname(each) for each in (path, *own)]))
        if base not in folders:
            name = base.name or "disk"
            is_taken = name.casefold() in map(str.casefold, folders.values()) or name.isdecimal()
            folders[base] = f"{len(folders) + 1}/{name}" if is_taken else name
        for each in (path, *own):
            names[each] = f"{layout.HANDOVER_EVIDENCE}{folders[base]}/{Path(each).relative_to(base).as_posix()}"
        files |= {names[file]: file for file in own}
    logs = {run.provenance.path for run in copies if run.provenance.form is Form.LOG}
    evidence = []
    for item in case.evidence:
        relative = names.get(item.path, item.name).removeprefix("data/")
        evidence.append(item.model_copy(update={"path": relative, "relative_path": relative}))
    handed = case.model_copy(update={"evidence": evidence, "outcomes": _grades_used(case)})
    return handed, files, {names[path] for path in logs}


def _grades_used(case: Case) -> list[GradeSheet]:
    """Only the rows that were joined: among other folders, the rest might come to fit other runs."""
    sheets = []
    for number, sheet in enumerate(case.outcomes, 1):
        rows = [row for row in sheet.rows if row.run_sha256]
        update = {"path": f"grades/{number}/{sheet.name}", "rows": rows, "lists_only_successes": False}
        sheets.append(sheet.model_copy(update=update))
    return sheets


def _files_of(run: Run) -> set[str]:
    """All of a bundle or archive; of anything else, the files that were read."""
    root = run.provenance.bundle
    if root is None or root.inside:
        return {file.location.path for file in run.provenance.files}
    with Storage() as storage:
        return {(Location(root.path) / name).path for name in storage.names_below(root.path).sizes}
