"""What a filter needs from outside the runs themselves: the verifier's answers and the case's notes."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import TYPE_CHECKING

from viewer.case.casefile import CaseView
from viewer.case.evidence import Evidence
from viewer.case.notes import Note
from viewer.model.run import Run
from viewer.query.fields import Scope
from viewer.query.search import Found, Supplied, search
from viewer.query.terms import Query, terms_of
from viewer.workers import Workers

if TYPE_CHECKING:
    from viewer.verify.engine import Verification

_BYTES_WORTH_WORKERS = 100_000_000


def needs(query: Query, scope: Scope) -> bool:
    return any(term.field.scope is scope for term in terms_of(query))


def supplied_values(
    runs: Sequence[Run], notes: Sequence[Note], verified: Callable[[Run], "Verification | None"]
) -> Supplied:
    values: dict[str, dict[Run, list[tuple[str, int | None]]]] = {"verdict": {}, "signer": {}, "finding": {}}
    by_content = {run.content_sha256: run for run in runs} if notes else {}
    for note in notes:
        if run := by_content.get(note.run_sha256):
            values.setdefault(note.kind, {}).setdefault(run, []).append((note.text, note.step))
    for run in runs:
        if result := verified(run):
            values["verdict"][run] = [(result.verdict.value, None)]
            values["signer"][run] = [(result.signer.value, None)]
            values["finding"][run] = result.blocks
    return values


def filter_runs(query: Query, runs: Sequence[Run], evidence: Evidence, view: CaseView) -> Found:
    """Here and now. Runs are verified only if the filter asks, with the mode, target and profile of `view`."""
    verified: dict[Run, Verification] = {}
    if needs(query, Scope.VERIFIER):
        from viewer.case.verifying import Subject, verify_runs
        from viewer.seal.trust import TrustStore
        from viewer.verify.finding import Mode, Profile
        from viewer.verify.request import Request

        subjects = [Subject(evidence.copies(run)) for run in runs]
        request = Request(Mode(view.mode), view.replay_target(), Profile(view.profile))
        verified = dict(zip(runs, verify_runs(subjects, request, TrustStore().entries()), strict=True))
    is_large = sum(run.transcript.size for run in runs) > _BYTES_WORTH_WORKERS
    with Workers() as workers:
        supplied = supplied_values(runs, evidence.notes.all, verified.get)
        return search(query, runs, supplied, each=workers.each if is_large else starmap)
