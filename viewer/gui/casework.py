"""The open case: saving it, and a recovery copy so that unsaved notes survive a crash."""

import os
import uuid
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.case.casefile import Case, CaseView, case_bytes, read_case, write_case
from viewer.case.custody import CustodyEntry
from viewer.case.merging import merge
from viewer.case.relocate import relocate
from viewer.errors import TrajscopeError
from viewer.files.atomic import write_atomically
from viewer.files.locking import changing
from viewer.files.settings import settings_folder
from viewer.gui.colouring import Colouring
from viewer.gui.dialogs.messages import choose, show_error
from viewer.gui.state import State
from viewer.seal.layout import CASE_SUFFIX
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.verify.finding import Mode, Profile
from viewer.verify.target import Target

_QUIET_MS = 500


class Casework(QObject):
    changed = Signal()

    def __init__(self, state: State, window: QWidget) -> None:
        super().__init__(window)
        self._state, self._window = state, window
        self.path: Path | None = None
        # The case as it was last read or saved, and how the window stood then. Validating a first model takes 40 ms,
        # which the empty window need not wait for.
        self._saved = Case.model_construct(view=CaseView.model_construct())
        self._saved_standing: tuple[CaseView, int] | None = None
        self._folder = settings_folder() / "recovery"
        self._recovery = self._folder / f"{uuid.uuid4().hex}{CASE_SUFFIX}"
        # Held while this window lives, so that another window does not take its recovery copy for a crashed one's.
        self._lock = _lock_for(self._recovery)
        self._recovering: dict[str, QLockFile] = {}
        self._written: object = None
        state.notes_changed.connect(self._notes_changed)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._catch_up_recovery_copy)
        state.evidence_changed.connect(self._quiet.start)
        state.case_opened.connect(self._opened)
        for signal in (
            state.matching_changed,
            state.colouring_changed,
            state.search.changed,
            state.verdicts.request_changed,
            state.evidence_changed,
        ):
            signal.connect(self._retitle)
        self._retitle()

    def _written_custody(self) -> list[CustodyEntry]:
        entries = self._state.evidence.custody
        return [entry for entry in entries if entry.party or (entry.remark and entry.action == "received")]

    @property
    def has_unsaved_notes(self) -> bool:
        """Anything that the examiner wrote: notes, the conclusion, or details in the custody log."""
        evidence, written = self._state.evidence, self._written_custody()
        return (
            set(evidence.notes.all) != evidence.notes.saved
            or evidence.conclusion != self._saved.conclusion
            or not set(self._saved.custody if written else ()).issuperset(written)
        )

    @property
    def is_unsaved(self) -> bool:
        """Until there is a case file, merely looking at evidence is nothing to be asked about."""
        return self.has_unsaved_notes or (
            self.path is not None
            and (self._standing() != self._saved_standing or self._state.evidence.custody != self._saved.custody)
        )

    def _standing(self) -> tuple[CaseView, int]:
        return self._state.view, self._state.rearrangements

    def step(self, by: int) -> None:
        self._state.evidence.notes.step(by)
        self._state.notes_changed.emit()

    def _case_maker(self) -> Callable[[], Case]:
        return self._state.evidence.case_maker(self._state.view)

    def save(self) -> bool:
        return self.save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        suggested = str(self.path or f"case{CASE_SUFFIX}")
        name = QFileDialog.getSaveFileName(self._window, "Save the case", suggested, f"Cases (*{CASE_SUFFIX})")[0]
        return bool(name) and self.save_to(Path(name if name.lower().endswith(CASE_SUFFIX) else name + CASE_SUFFIX))

    def save_to(self, path: Path) -> bool:
        state, ours = self._state, self._case_maker()()
        try:
            places = state.evidence.places(state.verdicts.request.target, with_cases=False)
            refuse_writing_into_evidence(path, places=places)
            with changing(path):
                case = self._with_saved_work(ours, path)
                write_case(path, case)
        except TrajscopeError as error:
            show_error(self._window, "Saving", str(error))
            return False
        self.path = path
        self._take_in(case, ours)
        self._note_as_saved(case.model_copy(update={"view": ours.view}))
        state.evidence.notes.saved = set(case.notes)
        state.evidence.case_files.add(str(path))
        state.remember([str(path)])
        state.said.emit(f"Saved {path.name}{'' if case == ours else ', with what another window had saved to it'}.")
        state.notes_changed.emit()
        return True

    def _with_saved_work(self, ours: Case, path: Path) -> Case:
        if not (self.path and path.exists() and os.path.realpath(path) == os.path.realpath(self.path)):
            return ours
        theirs = relocate(read_case(str(path)), str(path))
        # Since they were read, notes may have followed their calls.
        moved = {"notes": list(self._state.evidence.notes.saved)}
        theirs = theirs.model_copy(update=moved) if theirs.notes == self._saved.notes else theirs
        return merge(self._saved.model_copy(update=moved), ours, theirs)

    def _take_in(self, merged: Case, ours: Case) -> None:
        evidence, added = self._state.evidence, merged.evidence[len(ours.evidence) :]
        evidence.notes.change(remove=tuple(note for note in ours.notes if note not in merged.notes))
        evidence.notes.adopt(merged.notes)
        evidence.conclusion, evidence.custody = merged.conclusion, list(merged.custody)
        if merged.outcomes != ours.outcomes:
            self._state.grade(merged.outcomes)
        if added:
            theirs = Case(evidence=added, notes=merged.notes)
            evidence.adopt(theirs)
            self._state.opening.load_evidence_of(theirs)

    def _note_as_saved(self, case: Case) -> None:
        self._saved, self._saved_standing = case, self._standing()

    def _opened(self, case: Case, path: str) -> None:
        state = self._state
        self._show(case.view)
        if lock := self._recovering.pop(path, None):
            # Its notes are now this window's unsaved ones, and go into this window's recovery copy first.
            if self._keep_recovery_copy():
                Path(path).unlink(missing_ok=True)
            lock.unlock()
        elif self.path is None or (path and self.path == Path(path)):
            self.path = Path(path) if path else None
            self._note_as_saved(case)
            state.evidence.notes.saved = set(case.notes)
        if path and not lock:
            state.evidence.case_files.add(path)
        state.jobs.start("Reading the target", lambda _: case.view.replay_target(), self._use_target, key="target")

    def _show(self, view: CaseView) -> None:
        state, request = self._state, self._state.verdicts.request
        state.set_matching(view.matching)
        state.split_by_environment(view.split_by_environment)
        state.colour_by(next((one for one in Colouring if one == view.colouring), Colouring.NONE))
        state.search.start(view.filter)
        # A check that the user has asked for is not switched off by opening a case.
        state.verdicts.ask_differently(
            mode=Mode(view.mode),
            profile=Profile(view.profile),
            require_signature=view.require_signature or request.require_signature,
            expected=tuple(view.expected) or request.expected,
        )

    def _use_target(self, target: Target) -> None:
        was_saved = self._standing() == self._saved_standing
        self._state.verdicts.ask_differently(target=target)
        if was_saved:
            self._note_as_saved(self._saved)
            self._retitle()

    def _notes_changed(self) -> None:
        evidence = self._state.evidence
        before, self._written = self._written, (evidence.notes.all, evidence.conclusion, self._written_custody())
        # What the window logs by itself can wait, like the list of evidence.
        if before == self._written and self._lock.isLocked() and self.has_unsaved_notes:
            self._quiet.start()
        else:
            self._keep_recovery_copy()
        self._retitle()
        self.changed.emit()

    def _retitle(self) -> None:
        self._window.setWindowTitle(f"{self.path.stem}[*] — trajscope" if self.path else "trajscope[*]")
        self._window.setWindowModified(self.is_unsaved)

    def _catch_up_recovery_copy(self) -> None:
        """A note is kept at once, but the list of evidence only when the window is idle, and off its thread."""
        if self.has_unsaved_notes and self._state.jobs.running:
            self._quiet.start()
        elif self.has_unsaved_notes:
            make = self._case_maker()
            self._state.jobs.start(
                "Keeping notes", lambda _: case_bytes(self._recovery, make()), self._keep_recovery_copy, key="recovery"
            )

    def _keep_recovery_copy(self, made: bytes | None = None) -> bool:
        self._state.jobs.cancel("recovery")
        try:
            if not self.has_unsaved_notes:
                self._forget_recovery_copy()
                return True
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self._lock.isLocked():
                self._lock.tryLock(0)
            write_atomically(self._recovery, made or case_bytes(self._recovery, self._case_maker()()))
        except (OSError, TrajscopeError) as error:
            self._state.said.emit(f"Save the case: no recovery copy of your notes could be kept ({error}).")
            return False
        return True

    def _forget_recovery_copy(self) -> None:
        if self._lock.isLocked():
            self._recovery.unlink(missing_ok=True)
            self._lock.unlock()

    def offer_recovery(self) -> None:
        for left in sorted(self._folder.glob(f"*{CASE_SUFFIX}")):
            lock = _lock_for(left)
            if not lock.tryLock(0):
                continue
            question = "trajscope stopped with notes that were not saved. Cancel leaves them for later."
            answer = choose(self._window, question, "Restore them", "Discard them")
            if answer == "Restore them":
                self._recovering[str(left)] = lock
                self._state.open_case(str(left))
                continue
            if answer:
                left.unlink(missing_ok=True)
            lock.unlock()

    def may_close(self) -> bool:
        if self.is_unsaved:
            question = (
                "Some notes are not saved." if self.has_unsaved_notes else "The case has changes that are not saved."
            )
            answer = choose(self._window, question, "Save", "Discard")
            if answer is None or (answer == "Save" and not self.save()):
                return False
        self._quiet.stop()
        self._state.jobs.cancel("recovery")
        self._forget_recovery_copy()
        return True


def _lock_for(recovery: Path) -> QLockFile:
    lock = QLockFile(str(recovery.with_suffix(".lock")))
    # A lock is stale only when its process is gone, however old it is.
    lock.setStaleLockTime(0)
    return lock
