"""Opens paths, cases and the demo in jobs, and hands on what is read batch by batch."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakSet

from PySide6.QtCore import QObject, Signal

from viewer import __version__
from viewer.case.casefile import Case, is_case, read_case
from viewer.case.custody import CustodyEntry, receipts
from viewer.case.enclosed import load_with_cases
from viewer.case.evidence import Evidence
from viewer.case.relocate import relocate
from viewer.case.reopen import Batches, load_case
from viewer.files.settings import settings_folder
from viewer.grades.wording import sheet_sentence
from viewer.gui.kit.jobs import Job, Jobs
from viewer.gui.warming import prepare_drawing, prepare_working
from viewer.load.loaded import Loaded
from viewer.load.reference import Reference
from viewer.model.run import Run
from viewer.text import count


class Opening(QObject):
    # Those of the paths asked for that exist.
    paths_given = Signal(list)
    began = Signal()
    # A `Loaded`, which is not yet part of the evidence.
    batch_read = Signal(object)
    # The canvas can now be made without waiting for imports.
    drawing_prepared = Signal()
    working_prepared = Signal()
    # The case, and its file.
    case_opened = Signal(object, str)
    # The custody log's entries for what was opened.
    received = Signal(list)
    # A public key was among the paths.
    key_given = Signal(str)
    said = Signal(str)

    def __init__(self, evidence: Evidence, jobs: Jobs, author: Callable[[], str], parent: QObject) -> None:
        super().__init__(parent)
        self._evidence, self._jobs, self._author = evidence, jobs, author
        self.has_demo = False
        self._wanted: list[Reference] = []
        self._loading: WeakSet[Job] = WeakSet()

    @property
    def under_way(self) -> list[Job]:
        return [job for job in self._jobs.running if job in self._loading]

    def open_paths(self, references: Sequence[str], is_received: bool = True) -> None:
        """Adds to what is open. A reference may name a run and a step, which are then selected."""
        parts = list(map(Reference.parse, references))
        paths = list(dict.fromkeys(os.path.abspath(part.path) for part in parts))
        for key in [path for path in paths if path.lower().endswith(".pub") and os.path.isfile(path)]:
            paths.remove(key)
            self.key_given.emit(key)
        self.paths_given.emit(list(filter(os.path.exists, paths)))
        self._evidence.forget_problems(paths)
        self._evidence.named.update(paths)
        self._wanted += [part for part in parts if part.run]
        cases = list(filter(is_case, paths))
        for path in cases:
            self.open_case(path)
        if rest := [path for path in paths if path not in cases]:
            received = rest if is_received else []
            self._start_loading("Opening", lambda job: load_with_cases(rest, partial(self._batches, job)), received)

    def open_grades(self, references: Sequence[str]) -> None:
        """As `--outcomes` names them. Dropped grades need none of this: they are found as logs are."""

        def batches(_: Job) -> Batches:
            from viewer.grades.reading import read_grades

            for sheets, problems in map(read_grades, references):
                yield Loaded(grades=sheets, problems=problems), 1.0

        self._start_loading("Reading the grades", batches)

    def open_case(self, path: str) -> None:
        def adopt(case: Case) -> None:
            self._evidence.adopt(case)
            self.case_opened.emit(case, path)
            self.load_evidence_of(case)

        self._jobs.start("Opening the case", lambda _: relocate(read_case(path), path), adopt)

    def load_evidence_of(self, case: Case) -> None:
        self._start_loading("Opening the case", lambda job: load_case(case, partial(self._batches, job)))

    def open_demo(self) -> None:
        # Kept rather than spooled, so that a case about the demo can be opened again.
        self.has_demo = True
        bundle = settings_folder() / f"demo-{__version__}"

        def batches(job: Job) -> Batches:
            from viewer.demo import write_demo

            if not bundle.exists():
                job.call(write_demo, bundle)
            return self._batches(job, [str(bundle)])

        self._start_loading("Opening the demo", batches)

    def _batches(self, job: Job, paths: Sequence[str]) -> Batches:
        from viewer.load.loading import load

        return load(paths, self._evidence.spool_folder, job.workers, job.cancelled, self._evidence.format)

    def _start_loading(self, title: str, batches: Callable[[Job], Batches], received: Sequence[str] = ()) -> None:
        graded: set[str] = set()

        def work(job: Job) -> int:
            runs = 0
            for loaded, progress in batches(job):
                runs += len(loaded.runs)
                graded.update(sheet.path for sheet in loaded.grades)
                job.report(progress, loaded)
            return runs

        def done(runs: int) -> None:
            self._opened(runs, graded)
            if runs and received:
                self._log(received)

        self._loading.add(self._jobs.start(title, work, done, partial=self.batch_read.emit))
        self.began.emit()
        self._jobs.start(title, self._prepare_views)

    def _log(self, paths: Sequence[str]) -> None:
        # A folder that holds its own case was logged when that case was made.
        cases = [os.path.dirname(case) + os.sep for case in self._evidence.case_files]
        paths = [path for path in paths if not any(case.startswith(path + os.sep) for case in cases)]
        held, by = self._evidence.held(), self._author()

        def work(job: Job) -> list[CustodyEntry]:
            return list(
                job.paced(receipts(paths, job.paced(run for each in held.copies for run in each), by, job.paced))
            )

        self._jobs.start("Logging the evidence", work, self.received.emit)

    def _prepare_views(self, job: Job) -> None:
        prepare_drawing(job)
        job.in_window(self.drawing_prepared.emit)
        prepare_working()
        job.in_window(self.working_prepared.emit)

    def _opened(self, runs: int, graded: set[str]) -> None:
        sheets = [sheet_sentence(one) for one in self._evidence.grading.sheets if one.sheet.path in graded]
        read = [f"Read {count(runs, 'run')}."] if runs else []
        self.said.emit(" ".join(read + sheets[:2]) or "Nothing could be read; see Problems.")
        if unknown := [part.run for part in self._wanted if runs and not part.pick(self._evidence.runs)]:
            self._wanted = [part for part in self._wanted if part.run not in unknown]
            self._jobs.failed.emit("Going to the run", f"there is no run {unknown[0]}; it may have changed", "")

    def take_wanted(self, runs: list[Run]) -> list[tuple[Run, int | str | None]]:
        """The runs and steps that the opened references name, once, as soon as any of them is among `runs`."""
        if found := [(run, part.step) for part in self._wanted for run in part.pick(runs)]:
            self._wanted.clear()
        return found
