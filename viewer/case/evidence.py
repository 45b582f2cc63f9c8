"""The runs that are open. What it holds does not depend on the order in which files were opened."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Self

from viewer.case.casefile import (
    Case,
    CaseEvidence,
    CaseView,
    Conclusion,
    LeftOut,
    describe_evidence,
    is_case,
    read_case,
)
from viewer.case.custody import CustodyEntry, merged_log
from viewer.case.enclosed import EnclosedCase, load_with_cases
from viewer.case.held import Held
from viewer.case.merging import both_conclusions
from viewer.case.notes import Notes
from viewer.case.relocate import relocate
from viewer.case.reopen import Batches, load_case
from viewer.case.succession import Succession, follow
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.grades.joining import Join, join
from viewer.grades.sheet import GradeSheet, gathered
from viewer.load.loaded import Loaded
from viewer.load.reference import Reference
from viewer.model.problem import Problem
from viewer.model.run import Form, Integrity, Run, Summary
from viewer.seal.protection import places_of
from viewer.store.spool import SpoolFolder
from viewer.text import count, listed
from viewer.verify.request import Request
from viewer.verify.target import Target

# Of several copies of a run, the one shown is the one with most to tell. A broken seal is never hidden.
_TELLING = (Integrity.BROKEN, Integrity.INTACT, Integrity.UNSEALED)


class Evidence:
    def __init__(self, format: str | None = None, watch: Callable[[Batches], Batches] = iter) -> None:
        # The reader that the user named, in place of the one each file's content suggests.
        self.format = format
        # Every load passes through it, so that a front end can show progress.
        self._watch = watch
        self._spool = SpoolFolder()
        self._only_listing = False
        # Every place each run was opened from, by content, the one to show first.
        self._copies: dict[str, list[Run]] = {}
        self._contents_by_id: dict[str, set[str]] = {}
        self._clashing_ids: set[str] = set()
        # Whether any run opened so far is of a repeated what-if. Looking through 10,000 takes up to 40 ms.
        self.may_hold_repeats = False
        self._problems: dict[Problem, None] = {}
        self.notes = Notes()
        self.conclusion: Conclusion | None = None
        self.custody: list[CustodyEntry] = []
        # That of the first case opened.
        self.view: CaseView | None = None
        self._enclosed_views: list[CaseView] = []
        # The root of each handover that is open.
        self.handovers: list[Location] = []
        # Group names given by hand, by content.
        self.groups: dict[str, str] = {}
        # Grades from outside, and which runs they fit now.
        self.sheets: list[GradeSheet] = []
        self.grading = Join()
        # The summaries that a group or a grade replaced.
        self._recorded: dict[Run, Summary] = {}
        # The paths that the user opened.
        self.named: set[str] = set()
        # What opened cases list. Whatever of it is missing or changed is saved again, so the flag is not lost.
        self._listed: list[CaseEvidence] = []
        # Of the runs that they list, those that were removed since, or that are now read as others.
        self._removed: set[str] = set()
        # By path and id, the labels of the runs that it holds and that are not to come back when the case is opened.
        self._left_out: dict[str, dict[str, str]] = {}
        # Listed evidence that was not found, or not as it was. It may yet be opened from elsewhere.
        self._lost: list[CaseEvidence] = []
        self.case_files: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.close()

    @property
    def spool_folder(self) -> str:
        return self._spool.path

    @property
    def runs(self) -> list[Run]:
        return [copies[0] for copies in self._copies.values()]

    def copies(self, run: Run) -> list[Run]:
        return self._copies.get(run.content_sha256, [run])

    def shown(self, run: Run) -> Run | None:
        """The open copy that stands for `run`, if there is one."""
        return self.with_content(run.content_sha256)

    def with_id(self, recorded_id: str) -> list[Run]:
        return [self._copies[content][0] for content in sorted(self._contents_by_id.get(recorded_id, ()))]

    def with_content(self, content_sha256: str) -> Run | None:
        return copies[0] if (copies := self._copies.get(content_sha256)) else None

    @property
    def problems(self) -> list[Problem]:
        problems = [*self._problems, *self.grading.problems]
        for run_id in sorted(self._clashing_ids):
            clashing = self.with_id(run_id)
            for run in clashing:
                message = f"{len(clashing)} different runs have the id {run_id}; this one is shown as {run.id}"
                problems.append(Problem(str(run.provenance.location), None, message))
        return problems

    def places(self, target: Target | None = None, with_cases: bool = True) -> set[str]:
        """All that must not be written to: what is open, what could not be read, and what it is verified against."""
        others = [*(self.case_files if with_cases else ()), *(target.places if target else ())]
        others += filter(os.path.isfile, (f"{s.path}/{file}".rstrip("/") for s in self.sheets for file in s.files))
        return {*places_of(self._every_copy()), *self.unread_files(), *(root.path for root in self.handovers), *others}

    def unread_files(self) -> set[str]:
        named = {problem.file.partition("!/")[0] for problem in self._problems}
        return set(filter(os.path.isfile, named)) - self.case_files

    def _every_copy(self) -> list[Run]:
        return [copy for copies in self._copies.values() for copy in copies]

    def add(self, loaded: Loaded) -> None:
        self._problems.update(dict.fromkeys(loaded.problems))
        for run in loaded.runs:
            copies = [
                copy
                for copy in self._copies.get(run.content_sha256, ())
                if copy.provenance.location != run.provenance.location
            ]
            self._copies[run.content_sha256] = sorted([*copies, run], key=_copy_order)
            self._contents_by_id.setdefault(run.recorded_id, set()).add(run.content_sha256)
            self._left_out.get(run.provenance.path, {}).pop(run.recorded_id, None)
            self._restate(run)
            self.may_hold_repeats |= run.summary.is_repeat
        self._name_clashes({run.recorded_id for run in loaded.runs})
        if loaded.runs or loaded.grades:
            self.grade([*self.sheets, *loaded.grades])
        self.handovers += [root for root in loaded.handovers if root not in self.handovers]
        if isinstance(loaded, EnclosedCase):
            self.adopt(loaded.case)
            self._enclosed_views.append(loaded.case.view)
            self.case_files.update([loaded.location.path] if loaded.is_writable else [])
        elif isinstance(loaded, Succession):
            self._leave_out(loaded.left_out)
            self._succeed(loaded)
        elif self._lost and loaded.runs:
            self._succeed(follow(self._lost, self.notes.all, loaded.runs))

    def _succeed(self, succession: Succession) -> None:
        self.notes.move(succession.moved_notes)
        for content, successors in succession.successors.items():
            self._removed.add(content)
            if name := self.groups.pop(content, None):
                self.group(successors, name)
        self._lost = _absent(self._listed, self._copies.keys() | self._removed)

    def _leave_out(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._left_out.setdefault(run.provenance.path, {})[run.recorded_id] = run.label

    def remove(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._leave_out(self._copies.pop(run.content_sha256, []))
            self._removed.add(run.content_sha256)
            self._contents_by_id.get(run.recorded_id, set()).discard(run.content_sha256)
        self._name_clashes(set(self._clashing_ids))
        self.grade(self.sheets if self._copies else [])
        if self._problems:
            still_open = {run.provenance.path for run in self.runs}
            self.forget_problems({run.provenance.path for run in runs} - still_open if still_open else {""})

    def forget_problems(self, paths: Collection[str]) -> None:
        """Those in or below paths that are closed, or about to be read afresh. "" stands for every path."""
        below = tuple(path and path + separator for path in paths for separator in (os.sep, "!/"))
        self._problems = {p: None for p in self._problems if p.file not in paths and not p.file.startswith(below)}

    def group(self, runs: Sequence[Run], name: str | None) -> None:
        """Puts runs in one tree whatever task they record; None gives them their own tasks back."""
        for run in runs:
            self.groups.pop(run.content_sha256, None)
            if name:
                self.groups[run.content_sha256] = name
            for copy in self.copies(run):
                self._restate(copy)

    def grade(self, sheets: Sequence[GradeSheet]) -> None:
        """Joins these grades to the runs afresh, in place of any others."""
        if not (sheets or self.sheets):
            return
        self.sheets = gathered(sheets)
        self.grading = join(self.sheets, {run: self._recorded.get(run, run.summary) for run in self.runs})
        for run in self._every_copy():
            if run.summary.grade != self.grading.grades.get(run.content_sha256):
                self._restate(run)

    def read_grades(self, references: Sequence[str]) -> None:
        from viewer.grades.reading import read_grades

        for sheets, problems in map(read_grades, references):
            self.add(Loaded(grades=sheets, problems=problems))

    def _restate(self, run: Run) -> None:
        summary = recorded = self._recorded.pop(run, run.summary)
        if name := self.groups.get(run.content_sha256):
            title = f"{name} (grouped by hand)"
            summary = replace(summary, task_id=title, task_seed=None, task_name=title)
        run.summary = summary.graded(self.grading.grades.get(run.content_sha256))
        if run.summary is not recorded:
            self._recorded[run] = recorded

    def adopt(self, case: Case) -> None:
        """Takes all but a case's runs, which are loaded separately."""
        self.view = self.view or case.view
        self.conclusion = both_conclusions(self.conclusion, case.conclusion)
        self.custody = merged_log(self.custody, case.custody)
        self.notes.adopt(case.notes)
        self._listed += case.evidence
        self.groups |= {run.content_sha256: run.group for item in case.evidence for run in item.runs if run.group}
        for run in self.runs:
            self._restate(run)
        self.grade([*case.outcomes, *self.sheets])

    def log(self, *entries: CustodyEntry) -> None:
        """Opening the same bytes again is no new receipt."""
        known = {entry.sha256 for entry in self.custody}
        self.custody += [entry for entry in entries if entry.action != "received" or entry.sha256 not in known]

    def with_enclosed_checks(self, request: Request) -> Request:
        """A case that came with the evidence can add checks. Only a case that the user named can relax any."""
        views = self._enclosed_views
        return replace(
            request,
            require_signature=request.require_signature or any(view.require_signature for view in views),
            expected=request.expected or tuple(one for view in views for one in view.expected),
        )

    def held(self) -> Held:
        return Held(list(self._copies.values()), self.notes.all, self.conclusion, self.view, list(self.handovers))

    def case_maker(self, view: CaseView) -> Callable[[], Case]:
        """For the case as it is now. Listing many runs is slow, so that is left to the function, for any thread."""
        case = Case(view=view, notes=list(self.notes.all), conclusion=self.conclusion, custody=list(self.custody))
        describe, graded = self._describer(), self.grading.sheets
        return lambda: case.model_copy(update={"evidence": describe(), "outcomes": [one.pinned() for one in graded]})

    def _describer(self) -> Callable[[], list[CaseEvidence]]:
        copies, groups, in_cases = self._every_copy(), dict(self.groups), list(self._listed)
        accounted_for = self._copies.keys() | self._removed
        labels = {path: list(runs.items()) for path, runs in self._left_out.items()}

        def describe() -> list[CaseEvidence]:
            left_out = {path: [LeftOut(id=id, label=label) for id, label in runs] for path, runs in labels.items()}
            described = describe_evidence(copies, groups, left_out)
            for item in _absent(in_cases, accounted_for):
                if item not in described:
                    described.append(item)
            return described

        return describe

    def described(self) -> list[CaseEvidence]:
        return self._describer()()

    def _name_clashes(self, run_ids: set[str]) -> None:
        for run_id in run_ids:
            contents = self._contents_by_id.get(run_id, set())
            (self._clashing_ids.add if len(contents) > 1 else self._clashing_ids.discard)(run_id)
            for content in contents:
                for copy in self._copies[content]:
                    copy.id = run_id if len(contents) == 1 else f"{run_id}@{content[:12]}"

    def open(self, references: Sequence[str]) -> list[Run]:
        """Loads PATH or PATH#RUN_ID references here and now, and returns the runs they name."""
        named: list[Run] = []
        parts = list(map(Reference.parse, references))
        if whole := [part.path for part in parts if part.run is None]:
            named += self._load(whole)
        loaded_paths = {path: self._load([path]) for path in dict.fromkeys(p.path for p in parts if p.run is not None)}
        for part in parts:
            if part.run is not None and loaded_paths[part.path]:
                named += _pick(loaded_paths[part.path], part)
        return self._shown_once(named)

    def open_to_list(self, references: Sequence[str]) -> list[Run]:
        """As `open`, and quicker, for runs of which only the ids, the summaries and the steps' names will be used."""
        self._only_listing = not any(is_case(Reference.parse(reference).path) for reference in references)
        try:
            return self.open(references)
        finally:
            self._only_listing = False

    def open_one(self, reference: str) -> Run:
        return _only(self.open([reference]), reference)

    def open_each(self, references: Sequence[str]) -> list[Run]:
        """The same as `open_one` for each, but quicker."""
        from viewer.load.side_by_side import SideBySide

        parts = list(map(Reference.parse, references))
        paths = [path for path in dict.fromkeys(part.path for part in parts) if not is_case(path)]
        load_paths = SideBySide(paths, self.spool_folder, self.format).load
        runs_in = cache(lambda path: self._load([path], load_paths))
        chosen = []
        for reference, part in zip(references, parts, strict=True):
            runs = runs_in(part.path)
            named = _pick(runs, part) if runs and part.run is not None else runs
            chosen.append(_only(self._shown_once(named), reference))
        return chosen

    def _shown_once(self, runs: list[Run]) -> list[Run]:
        return [self._copies[content][0] for content in dict.fromkeys(run.content_sha256 for run in runs)]

    def _load(self, paths: list[str], load_paths: Callable[[Sequence[str]], Batches] | None = None) -> list[Run]:
        runs = []
        self.named.update(map(os.path.abspath, paths))
        for loaded, _ in self._watch(self._batches(paths, load_paths or self._load_paths)):
            self.add(self._offering_grades(loaded) if loaded.grades else loaded)
            runs += loaded.runs
        return runs

    def _offering_grades(self, loaded: Loaded) -> Loaded:
        """A script's figures must not change because a file of grades has come to lie among its logs."""
        used, message = {sheet.path for sheet in self.sheets}, "holds grades, not runs; give it as --outcomes"
        unused = [sheet for sheet in loaded.grades if sheet.path not in used]
        problems = [Problem(sheet.path, None, message, sheet.is_named) for sheet in unused]
        return replace(loaded, grades=[], problems=[*loaded.problems, *problems])

    def _load_paths(self, paths: Sequence[str]) -> Batches:
        from viewer.load.loading import load

        return load(paths, self.spool_folder, format=self.format, only_listing=self._only_listing)

    def _batches(self, paths: list[str], load_paths: Callable[[Sequence[str]], Batches]) -> Batches:
        cases = list(filter(is_case, paths))
        yield from load_with_cases([path for path in paths if path not in cases], load_paths)
        self.case_files.update(cases)
        for path in cases:
            try:
                case = relocate(read_case(path), path)
            except TrajscopeError as error:
                yield Loaded(problems=[Problem.refusal(error, path)]), 1.0
                continue
            self.adopt(case)
            yield from load_case(case, load_paths)


def _absent(listed: list[CaseEvidence], accounted_for: Collection[str]) -> list[CaseEvidence]:
    return [
        item.model_copy(update={"runs": absent})
        for item in listed
        if (absent := [run for run in item.runs if run.content_sha256 not in accounted_for])
    ]


def _copy_order(run: Run) -> tuple[int, bool, str]:
    return _TELLING.index(run.integrity), run.provenance.form is not Form.SEALED, str(run.provenance.location)


def _only(runs: list[Run], reference: str) -> Run:
    if not runs:
        raise TrajscopeError("no run could be read", reference)
    if len(runs) > 1:
        choices = listed(run.id for run in runs)
        raise TrajscopeError(f"holds {count(len(runs), 'run')}; name one as PATH#RUN_ID, from {choices}", reference)
    return runs[0]


def _pick(runs: list[Run], reference: Reference) -> list[Run]:
    if matches := reference.pick(runs):
        return matches
    raise TrajscopeError(f"holds no run {reference.run}; it holds {listed(run.id for run in runs)}", reference.path)
