"""Verifies open runs. It reads their bytes from disk again: nothing found on opening is relied on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.load.assemble import read_manifest
from viewer.load.rereading import Rereader
from viewer.model.run import Form, Integrity, Run, Signer
from viewer.seal import layout
from viewer.seal.protection import places_of
from viewer.seal.trust import TrustedKey
from viewer.store.events import read_events
from viewer.verify.engine import Verification, verify
from viewer.verify.exhibit import AMBIGUOUS
from viewer.verify.finding import Verdict
from viewer.verify.request import Request
from viewer.verify.target import Target
from viewer.workers.packing import Packed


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
        raise TrajscopeError(f"the seal of run {run.id} is broken", str(run.provenance.location))
    return Target(f"run {run.id}", run.raw_manifest(), flaws=_manifest_flaws(run), places=frozenset(places_of([run])))


def _manifest_flaws(run: Run) -> tuple[str, ...]:
    stored = run.manifest_json
    # A repeated key is gone from the parsed manifest: a reader notes it as a last gap, and our own file still has it.
    for file in run.provenance.files if run.provenance.form is not Form.LOG else ():
        if file.location.name.lower() == layout.MANIFEST:
            with Storage() as storage:
                stored = storage.read(file.location)
    manifest = read_manifest(stored, run.recorded_id, refuse_newer=False)
    last = read_events(run.transcript, range(len(run.transcript))[-1:]) if run.provenance.reader else []
    doubts = (str(event.get("note")) for event in last if event["type"] == "gap" and event.get("why") == AMBIGUOUS)
    return (*(damage.message for damage in manifest.damage), *doubts)


def verify_runs(subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]) -> list[Verification]:
    return list(verifications(subjects, request, trusted))


def verifications(
    subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]
) -> Iterator[Verification]:
    with Storage() as storage:
        rereader = Rereader(storage, trusted)
        for subject in subjects:
            sealed = [copy for copy in subject.copies if copy.provenance.form is Form.SEALED]
            results = [verify(rereader.exhibit(copy), request, subject.step) for copy in sealed or subject.copies[:1]]
            yield min(results, key=_telling_first)


def _telling_first(result: Verification) -> tuple[bool, int, int]:
    """Among copies of a run, tampering with any one is reported; failing that, the best attested one speaks."""
    is_tampered = result.integrity is Integrity.BROKEN or result.signer is Signer.INVALID
    return not is_tampered, -list(Verdict).index(result.verdict), list(Signer).index(result.signer)


def verify_packed(
    subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]
) -> list[Packed[Verification]]:
    """Each answer packed by itself, since unpacking hundreds in one go would stall the window."""
    results = verify_runs(subjects, request, trusted)
    # Cached on first use, which should be here.
    _ = [(result.blocks, result.headline, result.reason) for result in results]
    return list(map(Packed, results))
