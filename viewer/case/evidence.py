"""The runs that are open. What it holds does not depend on the order in which files were opened."""

import os
import tempfile
from collections.abc import Sequence
from typing import Self

from viewer.case.loaded import Loaded
from viewer.case.loading import load
from viewer.errors import TrajscopeError
from viewer.model.problem import Problem
from viewer.model.run import Form, Integrity, Run
from viewer.text import count, listed

# Of several copies of a run, the one shown is the one with most to tell. A broken seal is never hidden.
_TELLING = (Integrity.BROKEN, Integrity.INTACT, Integrity.UNSEALED)


def split_reference(reference: str) -> tuple[str, str | None]:
    """PATH or PATH#RUN_ID. Both may contain '#', so the longest path that exists wins."""
    cut = len(reference)
    while not os.path.lexists(reference[:cut]) and (cut := reference.rfind("#", 0, cut)) > 0:
        pass
    return (reference, None) if cut in (len(reference), -1, 0) else (reference[:cut], reference[cut + 1 :])


class Evidence:
    def __init__(self) -> None:
        self._spool = tempfile.TemporaryDirectory(prefix="trajscope-", ignore_cleanup_errors=True)
        # Every place each run was opened from, by content, the one to show first.
        self._copies: dict[str, list[Run]] = {}
        self._contents_by_id: dict[str, set[str]] = {}
        self._problems: dict[Problem, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.cleanup()

    @property
    def spool_folder(self) -> str:
        return self._spool.name

    @property
    def runs(self) -> list[Run]:
        return [copies[0] for copies in self._copies.values()]

    def copies(self, run: Run) -> list[Run]:
        return self._copies.get(run.content_sha256, [run])

    def shown(self, run: Run) -> Run | None:
        """The open copy that stands for `run`, if there is one."""
        return self._copies[run.content_sha256][0] if run.content_sha256 in self._copies else None

    @property
    def problems(self) -> list[Problem]:
        problems = list(self._problems)
        for run_id in sorted(run_id for run_id, contents in self._contents_by_id.items() if len(contents) > 1):
            clashing = [self._copies[content][0] for content in sorted(self._contents_by_id[run_id])]
            for run in clashing:
                message = f"{len(clashing)} different runs have the id {run_id}; this one is shown as {run.id}"
                problems.append(Problem(str(run.origin.location), None, message))
        return problems

    def add(self, loaded: Loaded) -> None:
        self._problems.update(dict.fromkeys(loaded.problems))
        for run in loaded.runs:
            copies = [
                copy for copy in self._copies.get(run.content_sha256, ()) if copy.origin.location != run.origin.location
            ]
            self._copies[run.content_sha256] = sorted([*copies, run], key=_copy_order)
            self._contents_by_id.setdefault(run.recorded_id, set()).add(run.content_sha256)
        self._name_clashes({run.recorded_id for run in loaded.runs})

    def remove(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._copies.pop(run.content_sha256, None)
            self._contents_by_id.get(run.recorded_id, set()).discard(run.content_sha256)
        self._name_clashes({run.recorded_id for run in runs})

    def _name_clashes(self, run_ids: set[str]) -> None:
        for run_id in run_ids:
            contents = self._contents_by_id.get(run_id, set())
            for content in contents:
                for copy in self._copies[content]:
                    copy.id = run_id if len(contents) == 1 else f"{run_id}@{content[:12]}"

    def open(self, references: Sequence[str]) -> list[Run]:
        """Loads PATH or PATH#RUN_ID references here and now, and returns the runs they name."""
        named: list[Run] = []
        parts = list(map(split_reference, references))
        if whole := [path for path, run_id in parts if run_id is None]:
            named += self._load(whole)
        loaded_paths: dict[str, list[Run]] = {}
        for path, run_id in parts:
            if run_id is not None:
                if path not in loaded_paths:
                    loaded_paths[path] = self._load([path])
                named += _pick(loaded_paths[path], path, run_id) if loaded_paths[path] else []
        return [self._copies[content][0] for content in dict.fromkeys(run.content_sha256 for run in named)]

    def open_one(self, reference: str) -> Run:
        runs = self.open([reference])
        if not runs:
            raise TrajscopeError("no run could be read", reference)
        if len(runs) > 1:
            choices = listed(run.id for run in runs)
            raise TrajscopeError(f"holds {count(len(runs), 'run')}; name one as PATH#RUN_ID, from {choices}", reference)
        return runs[0]

    def _load(self, paths: list[str]) -> list[Run]:
        runs = []
        for loaded, _ in load(paths, self.spool_folder):
            self.add(loaded)
            runs += loaded.runs
        return runs


def _copy_order(run: Run) -> tuple[int, bool, str]:
    return _TELLING.index(run.integrity), run.origin.form is not Form.SEALED, str(run.origin.location)


def _pick(runs: list[Run], path: str, wanted: str) -> list[Run]:
    def answers(run: Run) -> bool:
        return wanted in (run.recorded_id, f"{run.recorded_id}@{run.content_sha256[:12]}")

    matches = list(filter(answers, runs)) or [run for run in runs if run.label == wanted]
    if not matches:
        raise TrajscopeError(f"holds no run {wanted}; it holds {listed(run.id for run in runs)}", path)
    return matches
