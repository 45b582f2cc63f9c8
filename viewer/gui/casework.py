"""The open case: saving it, and a recovery copy so that unsaved notes survive a crash."""

import uuid
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.case.casefile import Case, CaseView, case_bytes, write_case
from viewer.errors import TrajscopeError
from viewer.files.atomic import write_atomically
from viewer.files.settings import settings_folder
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
        self._folder = settings_folder() / "recovery"
        self._recovery = self._folder / f"{uuid.uuid4().hex}{CASE_SUFFIX}"
        # Held while this window lives, so that another window does not take its recovery copy for a crashed one's.
        self._lock = _lock_for(self._recovery)
        self._recovering: dict[str, QLockFile] = {}
        state.notes_changed.connect(self._notes_changed)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._catch_up_recovery_copy)
        state.evidence_changed.connect(self._quiet.start)
        state.case_opened.connect(self._opened)
        self._retitle()

    @property
    def has_unsaved_notes(self) -> bool:
        notes = self._state.evidence.notes
        return set(notes.all) != notes.saved

    def step(self, by: int) -> None:
        self._state.evidence.notes.step(by)
        self._state.notes_changed.emit()

    def _case_maker(self) -> Callable[[], Case]:
        """For the case as it is now. The slow part is left to the function, which any thread may call."""
        state = self._state
        view = CaseView(split_by_environment=state.is_split_by_environment)
        return state.evidence.case_maker(view.under(state.matching, state.verdicts.request))

    def save(self) -> bool:
        return self.save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        suggested = str(self.path or f"case{CASE_SUFFIX}")
        name = QFileDialog.getSaveFileName(self._window, "Save the case", suggested, f"Cases (*{CASE_SUFFIX})")[0]
        return bool(name) and self.save_to(Path(name if name.lower().endswith(CASE_SUFFIX) else name + CASE_SUFFIX))

    def save_to(self, path: Path) -> bool:
        case = self._case_maker()()
        try:
            target = self._state.verdicts.request.target
            refuse_writing_into_evidence(path, places=self._state.evidence.places(target, with_cases=False))
            write_case(path, case)
        except TrajscopeError as error:
            show_error(self._window, "Saving", str(error))
            return False
        self.path, self._state.evidence.notes.saved = path, set(case.notes)
        self._state.evidence.case_files.add(str(path))
        self._state.remember([str(path)])
        self._state.said.emit(f"Saved {path.name}.")
        self._notes_changed()
        return True

    def _opened(self, case: Case, path: str) -> None:
        state, view = self._state, case.view
        if lock := self._recovering.pop(path, None):
            # Its notes are now this window's unsaved ones, and go into this window's recovery copy first.
            if self._keep_recovery_copy():
                Path(path).unlink(missing_ok=True)
            lock.unlock()
        else:
            state.evidence.case_files.add(path)
            self.path = self.path or Path(path)
            state.evidence.notes.saved |= set(case.notes) if self.path == Path(path) else set()
        state.set_matching(view.matching)
        state.split_by_environment(view.split_by_environment)
        state.verdicts.ask_differently(mode=Mode(view.mode), profile=Profile(view.profile))
        state.jobs.start("Reading the target", lambda _: view.replay_target(), self._use_target, key="target")

    def _use_target(self, target: Target) -> None:
        self._state.verdicts.ask_differently(target=target)

    def _notes_changed(self) -> None:
        self._keep_recovery_copy()
        self._retitle()
        self.changed.emit()

    def _retitle(self) -> None:
        self._window.setWindowTitle(f"{self.path.stem}[*] — trajscope" if self.path else "trajscope[*]")
        self._window.setWindowModified(self.has_unsaved_notes)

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
        if self.has_unsaved_notes:
            answer = choose(self._window, "Some notes are not saved.", "Save", "Discard")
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
