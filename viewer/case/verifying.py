"""Verifies open runs. It reads their bytes from disk again: nothing found on opening is relied on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewer.case.evidence import Evidence
from viewer.case.rereading import Rereader
from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.model.run import Form, Integrity, Run, Signer
from viewer.seal.trust import TrustedKey
from viewer.verify.engine import Verification, verify
from viewer.verify.finding import Verdict
from viewer.verify.rule import Request
from viewer.verify.target import Target


@dataclass
class Subject:
    """One run to verify, as every copy of it that is open."""

    copies: Sequence[Run]
    step: int | None = None


def resolve_target(against: str | None, algorithm: str | None = None) -> Target:
    """`against` is `here`, a run reference or a manifest file; None is the record itself."""
    target = Target()
    if against == "here":
        target = Target.here(Path.cwd())
    elif against is not None:
        with Evidence() as evidence:
            try:
                target = target_from_run(evidence.open_one(against))
            except TrajscopeError as error:
                refusals = (problem for problem in evidence.problems if problem.unreadable)
                cause = error if evidence.runs else next(refusals, error)
                raise TrajscopeError(f"cannot be the target: {cause.message}", cause.file, cause.line) from None
    return target.with_algorithm(algorithm) if algorithm else target


def target_from_run(run: Run) -> Target:
    if run.integrity is Integrity.BROKEN:
        raise TrajscopeError(f"the seal of run {run.id} is broken", str(run.origin.location))
    return Target(f"run {run.id}", run.raw_manifest())


def verify_runs(subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]) -> list[Verification]:
    return list(verifications(subjects, request, trusted))


def verifications(
    subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]
) -> Iterator[Verification]:
    with Storage() as storage:
        rereader = Rereader(storage, trusted)
        for subject in subjects:
            sealed = [copy for copy in subject.copies if copy.origin.form is Form.SEALED]
            results = [verify(rereader.record(copy), request, subject.step) for copy in sealed or subject.copies[:1]]
            yield min(results, key=_telling_first)


def _telling_first(result: Verification) -> tuple[bool, int, int]:
    """Among copies of a run, tampering with any one is reported; failing that, the best attested one speaks."""
    is_tampered = result.integrity is Integrity.BROKEN or result.signer is Signer.INVALID
    return not is_tampered, -list(Verdict).index(result.verdict), list(Signer).index(result.signer)
