"""What the open runs did: worked out in workers when a view first asks, and kept until the table of tools changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from viewer.errors import TrajscopeError
from viewer.gui.kit.jobs import Job, Jobs
from viewer.model.run import Run

if TYPE_CHECKING:
    from viewer.effects.activity import Activity

# One job's work. What is asked for meanwhile goes first in the next.
_BYTES_A_JOB = 32 * 2**20
_RUNS_A_JOB = 2000
_SHARES = 8


class Activities(QObject):
    # Some arrived, or all were dropped.
    changed = Signal()
    # All were dropped, since the user's table of tools is another now.
    table_changed = Signal()

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        # A text is the reason why the run could not be read.
        self._known: dict[Run, Activity | str] = {}
        self._wanted: dict[object, Sequence[Run]] = {}
        self._table: object = None
        self._job: Job | None = None

    def of(self, run: Run) -> Activity | None:
        known = self._known.get(run)
        return None if isinstance(known, str) else known

    def problem(self, run: Run) -> str:
        known = self._known.get(run)
        return known if isinstance(known, str) else ""

    def want(self, runs: Sequence[Run], asker: object) -> bool:
        """Replaces what `asker` wanted before. True if each has its activity or its problem already."""
        self._wanted.pop(asker, None)
        self._wanted[asker] = runs
        self.check_table()
        self._work_on()
        return all(run in self._known for run in runs)

    def keep_only(self, runs: Sequence[Run]) -> None:
        kept = set(runs)
        self._known = {run: known for run, known in self._known.items() if run in kept}
        self._wanted = {asker: [run for run in some if run in kept] for asker, some in self._wanted.items()}

    def check_table(self) -> None:
        """Starts afresh if the user's table of tools is not the one that was used."""
        if self._table is None and not any(self._wanted.values()):
            return
        from viewer.effects.table import users_file

        try:
            table: object = users_file().read_bytes()
        except OSError as error:
            table = error.errno
        before, self._table = self._table, table
        if before not in (None, table):
            self._known.clear()
            self._jobs.cancel("activities")
            self._work_on()
            self.table_changed.emit()
            self.changed.emit()

    def _next_runs(self) -> list[Run]:
        runs: dict[Run, None] = {}
        size = 0
        for run in (run for some in reversed(self._wanted.values()) for run in some if run not in self._known):
            runs[run] = None
            size += run.transcript.size
            if size >= _BYTES_A_JOB or len(runs) >= _RUNS_A_JOB:
                break
        return list(runs)

    def _work_on(self) -> None:
        is_busy = self._job is not None and self._job in self._jobs.running and not self._job.cancelled()
        if is_busy or not (runs := self._next_runs()):
            return

        def work(job: Job) -> dict[Run, Activity | str]:
            from viewer.effects.packed import packed_activities
            from viewer.effects.table import Table

            try:
                table = Table.load()
            except TrajscopeError as error:
                return dict.fromkeys(runs, str(error))
            shares = [runs[at::_SHARES] for at in range(min(_SHARES, len(runs)))]
            answers = job.workers.each(packed_activities, [(share, table) for share in shares], job.cancelled)
            found: dict[Run, Activity | str] = {}
            for share, packed in zip(shares, answers, strict=True):
                for run, each in zip(share, packed, strict=True):
                    found[run] = each if isinstance(each, str) else each.unpack(job.paced)
                job.report(len(found) / len(runs))
            return found

        self._job = self._jobs.start("Reading what the calls did", work, self._keep, key="activities")

    def _keep(self, found: dict[Run, Activity | str]) -> None:
        self._known |= found
        self._work_on()
        self.changed.emit()
