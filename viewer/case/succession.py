"""Finds what became of a case's runs, and of the notes on them.

A run that reads as it did is known by its content. Otherwise its files' hashes decide. If they differ, the evidence
changed, and the notes stay with the run that was. If they agree, a reader has been corrected: the run's successors are
those now read from the same file, whatever their ids and however many, and each note goes to its call.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from viewer.case.anchors import Addresses
from viewer.case.casefile import CaseEvidence, CaseRun, LeftOut, Source
from viewer.case.notes import Note
from viewer.case.relocate import holds
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.load.loaded import Loaded
from viewer.model.problem import Problem
from viewer.model.run import Form, Run
from viewer.text import count, listed

# A version 1 case does not name its runs' readers. A reader that is not one of these has taken the log over since.
_FIRST_READERS = frozenset({
    "atif", "claude-code", "codex", "inspect", "langfuse", "langsmith", "manifest", "messages", "mini-swe-agent",
    "openhands", "otel", "seed-state", "swe-agent", "tau-bench", "tau2", "temporal", "transcript",
})  # fmt: skip


@dataclass
class Succession(Loaded):
    """Its `runs` are those that belong in the case although it does not name them."""

    # By the content hash that a case names a run with: the runs that it is now read as.
    successors: dict[str, list[Run]] = field(default_factory=dict)
    moved_notes: dict[Note, Note] = field(default_factory=dict)
    left_out: list[Run] = field(default_factory=list)


def follow(evidence: Sequence[CaseEvidence], notes: Iterable[Note], runs: Sequence[Run]) -> Succession:
    """`runs` is all that the evidence's paths hold today."""
    finder, result = _Finder(evidence, runs), Succession()
    for item in evidence:
        finder.follow(item, result)
    kept = {run for successors in result.successors.values() for run in successors}.union(result.runs)
    result.runs = [run for run in runs if run in kept and not finder.is_named(run)]
    result.left_out = [run for run in runs if run not in kept and not finder.is_named(run)]
    saved = {run.content_sha256: run for item in evidence for run in item.runs}
    placer = _Placer()
    for note in notes:
        if same := finder.by_content.get(note.run_sha256):
            moved = note if note.source_sha256 else note.moved_to(same, note.address)
        elif successors := result.successors.get(note.run_sha256):
            moved = placer.place(note, saved[note.run_sha256], successors)
        else:
            continue
        if moved != note:
            result.moved_notes[note] = moved
    return result


class _Finder:
    def __init__(self, evidence: Sequence[CaseEvidence], runs: Sequence[Run]) -> None:
        self._contents = {run.content_sha256 for item in evidence for run in item.runs}
        self._ids = {run.id for item in evidence for run in item.runs}
        self.by_content = {run.content_sha256: run for run in runs}
        self._by_file: dict[str, list[Run]] = defaultdict(list)
        self._by_path: dict[str, list[Run]] = defaultdict(list)
        for run in runs if self._contents - self.by_content.keys() else ():
            for digest in {file.sha256 for file in run.provenance.files}:
                self._by_file[digest].append(run)
            places = [run.provenance.bundle or run.provenance.location, *dict(run.provenance.named_files)]
            archives = (Location(at.path, at.inside[:depth]) for at in places for depth in range(len(at.inside) + 1))
            for path in set(map(str, archives)):
                self._by_path[path].append(run)

    def is_named(self, run: Run) -> bool:
        return run.content_sha256 in self._contents or run.recorded_id in self._ids

    def follow(self, item: CaseEvidence, result: Succession) -> None:
        absent = [saved for saved in item.runs if saved.content_sha256 not in self.by_content]
        by_source: dict[str, list[CaseRun]] = defaultdict(list)
        changed = []
        for saved in absent:
            sources = saved.sources or [item.landmark]
            if all(self._is_unchanged(item, source) for source in sources):
                by_source[sources[0].sha256].append(saved)
            else:
                changed.append(saved)
        for digest, group in by_source.items():
            changed += self._follow_file(item, digest, group, result)
        if changed:
            result.problems.append(_loss(item, changed, os.path.exists(item.path) or bool(self._by_path[item.path])))
            # A run whose id comes from its content has a new id once it changes, so it can be told only by its file.
            result.runs += [run for run in self._by_path[item.path] if not _is_left_out(run, item.left_out)]

    def _is_unchanged(self, item: CaseEvidence, source: Source) -> bool:
        return bool(self._by_file.get(source.sha256)) or holds(item.path, source)

    def _follow_file(self, item: CaseEvidence, digest: str, group: list[CaseRun], result: Succession) -> list[CaseRun]:
        """Returns the runs that have changed after all."""
        is_hashed = bool(group[0].sources)
        offered = list(dict.fromkeys([*self._by_file[digest], *(() if is_hashed else self._by_path[item.path])]))
        unnamed = [run for run in offered if run.content_sha256 not in self._contents]
        heirs = _heirs(group, [run for run in unnamed if not _is_left_out(run, item.left_out)])
        taken = set(heirs.values())
        spare = [run for run in unnamed if run not in taken and not _is_left_out(run, item.left_out)]
        changed, unread = [], []
        for saved in group:
            heir = heirs.get(saved.content_sha256)
            # Version 1 does not say which of a file's runs were left out, so only a sign of a split brings them in.
            is_split = heir is None or is_hashed or _lost_steps(heir)
            pieces = [run for run in spare if is_split or run.provenance.renumbered == ()]
            successors = [*filter(None, [heir]), *(run for run in pieces if heir is None or _shares_file(run, heir))]
            successors = successors or [run for run in offered if len(run.provenance.named_files) > 1][:1]
            if not successors:
                unread.append(saved)
                continue
            first, hashed = successors[0], {digest, *(source.sha256 for source in saved.sources)}
            unhashed = {file.sha256 for file in first.provenance.files} - hashed
            is_read_from_log = digest in (file.sha256 for file in first.provenance.named_files)
            is_log = first.provenance.form is Form.LOG
            if unhashed and not ((is_log or is_read_from_log) and _is_corrected(first, saved)):
                changed.append(saved)
                continue
            result.successors[saved.content_sha256] = successors
            if unhashed and is_log and not is_hashed:
                result.problems.append(_unchecked(item, saved, len(unhashed)))
        if unread and not is_hashed and (item.landmark.name or item.landmark.inside):
            return changed + unread
        if unread:
            message = (
                f"its bytes are as saved, but it no longer gives {listed(run.id for run in unread)}. Notes are kept"
            )
            result.problems.append(Problem(item.path, None, message, unreadable=True))
        return changed


def _heirs(group: list[CaseRun], offered: list[Run]) -> dict[str, Run]:
    """By id, then by label, and by their order in the file if as many are left on each side."""
    heirs: dict[str, Run] = {}
    for then, now in (("id", "recorded_id"), ("label", "label")):
        taken = set(heirs.values())
        free: dict[str, list[Run]] = defaultdict(list)
        for run in (run for run in offered if run not in taken):
            free[getattr(run, now)].append(run)
        for saved in group:
            if saved.content_sha256 not in heirs and free[getattr(saved, then)]:
                heirs[saved.content_sha256] = free[getattr(saved, then)].pop(0)
    taken = set(heirs.values())
    waiting = [saved.content_sha256 for saved in group if saved.content_sha256 not in heirs]
    left = [run for run in offered if run not in taken]
    return heirs | dict(zip(waiting, left, strict=True)) if len(waiting) == len(left) else heirs


def _is_left_out(run: Run, left_out: list[LeftOut]) -> bool:
    return any(run.recorded_id == one.id or run.label == one.label for one in left_out)


def _lost_steps(run: Run) -> bool:
    numbers = run.provenance.renumbered
    return numbers is not None and (not numbers or 0 in numbers)


def _shares_file(a: Run, b: Run) -> bool:
    return not set(a.provenance.named_files).isdisjoint(b.provenance.named_files)


def _is_corrected(run: Run, saved: CaseRun) -> bool:
    reader = run.provenance.reader
    return reader is not None and not (_has_same_reader(run, saved) and saved.reader == [saved.reader_name, reader[1]])


def _has_same_reader(run: Run, saved: CaseRun) -> bool:
    return run.format == saved.reader_name if saved.reader_name else run.format in _FIRST_READERS


def _loss(item: CaseEvidence, lost: list[CaseRun], is_present: bool) -> Problem:
    runs = listed(run.id for run in lost)
    if is_present:
        message = f"this evidence changed since the case was saved: {runs} no longer as saved. Notes are kept"
    else:
        message = f"this evidence is missing, and with it {runs}. Notes are kept; open it from wherever it is now"
    return Problem(item.path, None, message, unreadable=True)


def _unchecked(item: CaseEvidence, saved: CaseRun, files: int) -> Problem:
    message = (
        f"a corrected reader now reads {saved.id}. The one hash that the case kept agrees, "
        f"but it kept none for {count(files, 'further file')} of this run"
    )
    return Problem(item.path, None, message)


class _Placer:
    def __init__(self) -> None:
        self._addresses: dict[Run, Addresses] = {}

    def place(self, note: Note, saved: CaseRun, successors: list[Run]) -> Note:
        if note.address is None:
            return note.moved_to(successors[0], None)
        found = [(run, address) for run in successors if (address := self._address(note, saved, run, successors))]
        if len(found) == 1 or (found and note.event):
            return note.moved_to(*found[0])
        return note.unplaced_on(successors[0])

    def _address(self, note: Note, saved: CaseRun, run: Run, successors: list[Run]) -> str | None:
        if note.event is None:
            step = _renumbered(note, saved, run, is_heir=len(successors) == 1 or run.recorded_id == saved.id)
            return str(step) if 0 < step <= run.step_count else None
        try:
            if run not in self._addresses:
                self._addresses[run] = Addresses(run)
        except TrajscopeError:
            return None
        return self._addresses[run].of(note.event)


def _renumbered(note: Note, saved: CaseRun, run: Run, is_heir: bool) -> int:
    """Today's number for the step of a note that has no anchor; 0 if there is no telling."""
    provenance, step = run.provenance, note.step or 0
    # A bundle does not keep the old numbers, and those of a run that took the file in are its own.
    is_taken_in = len(provenance.named_files) > 1 and run.recorded_id != saved.id and run.label != saved.label
    is_mapped = _has_same_reader(run, saved) and saved.reader == [saved.reader_name, "1"]
    if not is_mapped or note.call or is_taken_in or provenance.form is Form.SEALED:
        return 0
    if provenance.renumbered is None:
        return step if is_heir else 0
    return provenance.renumbered[step - 1] if 0 < step <= len(provenance.renumbered) else 0
