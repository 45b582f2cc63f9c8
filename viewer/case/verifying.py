"""Verifies open runs. It reads their bytes from disk again: nothing found on opening is relied on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from viewer.case.enclosed import is_handed_over
from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.assemble import read_manifest
from viewer.load.rereading import Rereader
from viewer.model.run import Form, Integrity, Run, Signer
from viewer.seal import layout
from viewer.seal.handover import check_handover
from viewer.seal.protection import places_of
from viewer.seal.trust import TrustedKey
from viewer.store.events import read_events
from viewer.verify.authenticity import Authenticity, Match
from viewer.verify.engine import Copy, Verification, verify
from viewer.verify.exhibit import AMBIGUOUS
from viewer.verify.finding import Result, Verdict
from viewer.verify.request import Request
from viewer.verify.target import Target
from viewer.workers.packing import Packed


@dataclass
class Subject:
    """One run to verify, as every copy of it that is open. The worst copy answers, and the others are listed."""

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
            deciding = deciding_copies(subject.copies)
            results = [verify(rereader.exhibit(copy), request, subject.step) for copy in deciding]
            results.sort(key=_worst_first)
            if len(results) > 1:
                results[0].copies = tuple(Copy(result.source, result.authenticity) for result in results)
            results[0].originals = tuple(
                str(copy.provenance.location) for copy in subject.copies if copy not in deciding
            )
            yield results[0]


def deciding_copies(copies: Sequence[Run]) -> list[Run]:
    """All but the files that an open bundle holds byte for byte, such as a log beside the bundle made from it."""
    sealed = [copy for copy in copies if copy.provenance.form is Form.SEALED]
    held = {file.sha256 for copy in sealed for file in copy.provenance.files} if len(sealed) < len(copies) else set()
    return [
        copy
        for copy in copies
        if copy in sealed or not held or not held.issuperset(dict(copy.provenance.files).values())
    ]


def _worst_first(result: Verification) -> tuple[object, ...]:
    """A copy never borrows another's seal or signature, so the run is only as good as its worst copy."""
    found = result.authenticity
    is_tampered = result.integrity is Integrity.BROKEN or result.signer is Signer.INVALID
    rank = list(Verdict).index(result.verdict), list(Result).index(found.result), -list(Signer).index(result.signer)
    # The last two keep the choice from depending on the files' names.
    return not is_tampered, *rank, found.fingerprint or "", [signature.key for signature in found.signatures]


def handover_authenticity(
    root: Location, trusted: Sequence[TrustedKey], expected: Sequence[str] = (), requires_signature: bool = False
) -> Authenticity:
    checked = check_handover(root, trusted)
    integrity = Integrity.BROKEN if checked.faults else Integrity.INTACT
    return Authenticity.of(
        integrity, checked.signatures, [checked.fingerprint], checked.faults, expected, requires_signature
    )


def check_handovers(
    evidence: Evidence, request: Request, trusted: Sequence[TrustedKey]
) -> tuple[dict[Location, Authenticity], Request]:
    """The answer for each open handover, and what is left to ask of the runs.

    A handover's signature and fingerprint cover all that is in it, so they meet what the user asks for. What its case
    asks of the evidence is still asked.
    """
    roots = evidence.held().outer_handovers
    places = (copy.provenance.location for run in evidence.runs for copy in evidence.copies(run))
    covers_all = bool(roots) and all(any(is_handed_over(place, root) for root in roots) for place in places)
    found = {root: handover_authenticity(root, trusted, request.expected, request.require_signature) for root in roots}
    if not all(answer.expected is Match.MATCHES for answer in found.values()):
        # The fingerprint may be that of a bundle within. If it is not, the runs fail on it.
        found = {root: replace(answer, expected=None) for root, answer in found.items()}
    elif covers_all:
        request = replace(request, expected=())
    if covers_all:
        request = replace(request, require_signature=bool(evidence.view and evidence.view.require_signature))
    return found, evidence.with_enclosed_checks(request)


def is_vouched_for(run: Run, result: Verification, handovers: Mapping[Location, Authenticity]) -> bool:
    """Whether an authentic handover answers for a run of which nothing is known by itself."""
    return result.authenticity.result is Result.UNKNOWN and any(
        found.result is Result.PASS and is_handed_over(run.provenance.location, root)
        for root, found in handovers.items()
    )


def verify_packed(
    subjects: Sequence[Subject], request: Request, trusted: Sequence[TrustedKey]
) -> list[Packed[Verification]]:
    """Each answer packed by itself, since unpacking hundreds in one go would stall the window."""
    results = verify_runs(subjects, request, trusted)
    # Cached on first use, which should be here.
    _ = [(result.blocks, result.headline, result.reason) for result in results]
    return list(map(Packed, results))
