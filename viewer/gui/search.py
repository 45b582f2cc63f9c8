"""The filter in force and what it found. It is applied again when the runs, verdicts or notes that it reads change."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.case.evidence import Evidence
from viewer.gui.kit.jobs import Job, Jobs, PacedList
from viewer.gui.verdicts import Verdicts
from viewer.model.run import Run

if TYPE_CHECKING:
    from viewer.case.notes import Note
    from viewer.query.search import Found, Supplied
    from viewer.query.terms import Query
    from viewer.verify.engine import Verification

MOST_HITS = 2000
# Below this, starting worker processes takes longer than the search.
_BYTES_IN_A_THREAD = 1_000_000
_SETTLING_MS = 150


class Search(QObject):
    changed = Signal()
    # The selection has moved to a hit: the position of its event, and the text that matched.
    hit_shown = Signal(int, str)

    def __init__(self, evidence: Evidence, jobs: Jobs, verdicts: Verdicts, parent: QObject) -> None:
        super().__init__(parent)
        self._evidence, self._jobs, self._verdicts = evidence, jobs, verdicts
        self._runs: list[Run] = []
        self.text = ""
        self.found: Found | None = None
        # The runs found, or None while there is no result.
        self.let_through: frozenset[Run] | None = None
        # Why there is no result, with the column at fault if one is.
        self.error, self.error_column = "", 0
        self.is_busy = False
        self._query: Query | None = None
        self._job: Job | None = None
        self._awaits_verdicts = False
        self._again = QTimer(self, singleShot=True, interval=_SETTLING_MS)
        self._again.timeout.connect(self._apply)
        verdicts.changed.connect(partial(self._source_changed, "VERIFIER"))
        jobs.changed.connect(self._jobs_changed)

    def look_in(self, runs: list[Run]) -> None:
        self._runs = runs
        self._apply()

    def notes_changed(self) -> None:
        self._source_changed("NOTES")

    def narrow(self, runs: list[Run]) -> list[Run]:
        """Those that the filter lets through, which is all of them if there is none."""
        return runs if self.let_through is None else [run for run in runs if run in self.let_through]

    def supplied(self) -> "Supplied":
        from viewer.query.filtering import supplied_values

        return supplied_values(self._runs, self._evidence.notes.all, self._verdicts.whole)

    def start(self, text: str) -> None:
        """Empty text ends the search."""
        from viewer.query.syntax import FilterError, parse_filter

        self._jobs.cancel("search")
        self.text, self._query, self._job, self._awaits_verdicts = text if text.strip() else "", None, None, False
        self.found, self.error, self.error_column, self.is_busy = None, "", 0, False
        self.let_through = None
        try:
            self._query = parse_filter(text) if self.text else None
        except FilterError as error:
            self.error, self.error_column = error.cause, error.column
        self._apply()
        self.changed.emit()

    def _needs(self, scope: str) -> bool:
        if self._query is None:
            return False
        from viewer.query.fields import Scope
        from viewer.query.filtering import needs

        return needs(self._query, Scope[scope])

    def _source_changed(self, scope: str) -> None:
        if self._needs(scope) and not self._awaits_verdicts:
            self._again.start()

    def _unverified(self) -> list[tuple[Run, int]]:
        return [(run, run.step_count) for run in self._runs if not self._verdicts.whole(run)]

    def _is_verifying(self) -> bool:
        return any(job.key == "verify" for job in self._jobs.running)

    def _apply(self) -> None:
        self._again.stop()
        if self._query is None:
            return
        self._jobs.cancel("search")
        self.is_busy, self._job = True, None
        # Unchecked is not "not admissible", so a filter on verdicts waits for them.
        if self._needs("VERIFIER") and (points := self._unverified()):
            self._verdicts.verify(points)
            self._awaits_verdicts = True
        else:
            work = partial(_search, self._query, self._runs, self._evidence.notes.all, self._verdicts.whole)
            failed = partial(self._finish, None)
            self._job = self._jobs.start("Searching", work, self._finish, key="search", failed=failed)
        self.changed.emit()

    def _jobs_changed(self) -> None:
        if self._awaits_verdicts and not self._is_verifying():
            self._awaits_verdicts = False
            if self._unverified():
                self._finish(None, "the filter needs every run's verdict, and verifying was stopped")
            else:
                self._apply()
        elif self.is_busy and self._job and self._job not in self._jobs.running:
            self._finish(None, "the search was stopped")

    def _finish(self, found: "Found | None", error: str = "") -> None:
        self.found, self.error, self.is_busy, self._job = found, error, False, None
        self.let_through = frozenset(found.runs) if found else None
        self.changed.emit()


def _search(
    query: "Query", runs: list[Run], notes: "Sequence[Note]", verified: "Callable[[Run], Verification | None]", job: Job
) -> "Found":
    from viewer.query.filtering import supplied_values
    from viewer.query.search import search
    from viewer.query.terms import terms_of

    def in_workers(function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> Iterable[Any]:
        return job.workers.each(function, calls, job.cancelled)

    is_small = sum(run.transcript.size + len(run.manifest_json) for run in job.paced(runs)) < _BYTES_IN_A_THREAD
    # A process can be killed at once, and an artifact can be of any size.
    is_bounded = all(term.operator != "~" for term in terms_of(query)) and not any(
        run.provenance.artifacts for run in job.paced(runs)
    )
    runs = PacedList(runs, job)
    supplied = supplied_values(runs, notes, verified)
    return search(query, runs, supplied, MOST_HITS, starmap if is_small and is_bounded else in_workers, job.report)
