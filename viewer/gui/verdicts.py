"""The verifier's settings in the window, and the answers it has given under them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from viewer.case.evidence import Evidence
from viewer.files.stamps import stamp_of
from viewer.gui.freshness import Check, Freshness
from viewer.gui.kit.discarding import Discarded
from viewer.gui.kit.jobs import Job, Jobs
from viewer.model.run import Run
from viewer.seal.protection import places_of
from viewer.verify.request import Request

if TYPE_CHECKING:
    from viewer.seal.trust import TrustedKey
    from viewer.verify.engine import Verification

_RUNS_A_BATCH = 500


class Verdicts(QObject):
    changed = Signal()
    request_changed = Signal()

    def __init__(self, evidence: Evidence, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._evidence, self._jobs = evidence, jobs
        self.request = Request()
        self._results: dict[Run, dict[int, Verification]] = {}
        self._discarded = Discarded(self)
        self._freshness = Freshness(self)
        self._freshness.went_stale.connect(self._withdraw)

    def checked_at(self, run: Run) -> datetime | None:
        check = self._freshness.checks.get(run)
        return check and check.time

    def is_stale(self, run: Run) -> bool:
        """Whether its files have changed since it was verified. It then has no verdict until it is verified again."""
        return run in self._freshness.stale

    def _withdraw(self, runs: list[Run]) -> None:
        for run in runs:
            self._results.pop(run, None)
        self.changed.emit()

    def at(self, run: Run, step: int) -> Verification | None:
        return self._results.get(run, {}).get(step)

    def whole(self, run: Run) -> Verification | None:
        return self.at(run, run.step_count) if run in self._results else None

    def furthest(self, run: Run) -> Verification | None:
        results = self._results.get(run)
        return results[max(results)] if results else None

    def cover_any(self, runs: Sequence[Run]) -> bool:
        return not self._results.keys().isdisjoint(runs)

    def __bool__(self) -> bool:
        return bool(self._results)

    def trusted_keys(self) -> list[TrustedKey]:
        from viewer.seal.trust import TrustStore

        return TrustStore().entries()

    def ask_differently(self, **changes: Any) -> None:
        """Changes the request. Answers to the old one go at once, and the same nodes are verified again."""
        self.request = replace(self.request, **changes)
        self.request_changed.emit()
        self.redo(list(self._results))

    def redo(self, runs: Sequence[Run]) -> None:
        self._jobs.cancel("verify")
        self._discarded.add(map(self._results.get, runs))
        points: list[tuple[Run, int]] = []
        for run in runs:
            self._freshness.forget(run)
            steps = self._results.pop(run, ())
            if shown := self._evidence.shown(run):
                points += [(shown, step) for step in steps]
        self.changed.emit()
        self.verify(points)

    def evidence_changed(self, runs: Sequence[Run]) -> None:
        """Another copy of a run can change its answer."""
        contents = {run.content_sha256 for run in runs}
        if stale := [run for run in self._results if run.content_sha256 in contents]:
            self.redo(stale)

    def verify_whole(self, runs: Sequence[Run]) -> None:
        self.verify([(run, run.step_count) for run in runs])

    def verify(self, points: Sequence[tuple[Run, int]]) -> None:
        """Each run up to its step, reading the bytes from disk again."""
        if not points:
            return
        request = replace(self.request, today=date.today())
        copies = [self._evidence.copies(run) for run, _ in points]

        def work(job: Job) -> None:
            from viewer.case.verifying import Subject, verify_packed

            trusted = self.trusted_keys()
            subjects = [Subject(found, step) for found, (_, step) in zip(copies, points, strict=True)]
            stamp = cache(stamp_of)
            checks = [Check.before_reading(places_of(runs), stamp) for runs in job.paced(copies)]
            starts = range(0, len(subjects), _RUNS_A_BATCH)
            calls = [(subjects[start : start + _RUNS_A_BATCH], request, trusted) for start in starts]
            for start, packed in zip(starts, job.workers.each(verify_packed, calls, job.cancelled), strict=True):
                results = [answer.unpack() for answer in job.paced(packed)]
                job.report(
                    (start + len(results)) / len(subjects),
                    list(zip(points[start:], results, checks[start:], strict=False)),
                )

        self._jobs.start("Verifying", work, key="verify", partial=self._keep)

    def _keep(self, answers: list[tuple[tuple[Run, int], Verification, Check]]) -> None:
        for (run, step), result, check in answers:
            # An older answer about another step stands only if the evidence still looks the same.
            before = self._freshness.checks.get(run)
            older = self._results.get(run, {}) if before and before.stamps == check.stamps else {}
            self._freshness.checked(run, check)
            self._results[run] = {at: old for at, old in older.items() if _standing(old) == _standing(result)}
            self._results[run][step] = result
        self.changed.emit()


def _standing(result: Verification) -> tuple[object, ...]:
    return result.integrity, result.signer, [f.result for f in result.findings if f.rule == "record.current"]
