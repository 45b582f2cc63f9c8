"""Makes a handover, and checks one that was received. Both front ends call this."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from viewer.case.casefile import Case
from viewer.case.custody import CustodyEntry
from viewer.case.evidence import Evidence
from viewer.case.handing import lay_out
from viewer.case.held import Held
from viewer.case.verifying import handover_authenticity
from viewer.errors import TrajscopeError
from viewer.files.atomic import staged
from viewer.files.jsonforms import dump_pretty
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.loading import load
from viewer.model.run import Run
from viewer.report.options import Commission
from viewer.report.recheck import recheck
from viewer.report.rechecked import Disagreement, Recheck
from viewer.report.stated import parse_report, read_report
from viewer.seal import layout
from viewer.seal.handover import handover_problems, write_handover
from viewer.seal.keys import PrivateKey
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.seal.trust import TrustedKey
from viewer.store.spool import SpoolFolder
from viewer.verify.finding import Result
from viewer.verify.wording import authenticity_lead
from viewer.workers import Workers


@dataclass(frozen=True)
class Consignment:
    """All that goes into a handover, taken from the evidence at one moment so that any thread can write it."""

    destination: Path
    case: Case
    commission: Commission
    unread: Sequence[str]
    received: Sequence[Location]

    @classmethod
    def of(
        cls, evidence: Evidence, case: Case, commission: Commission, destination: Path, entry: CustodyEntry
    ) -> "Consignment":
        if os.path.lexists(destination):
            message = "already exists, and a handover never replaces anything; choose another name"
            raise TrajscopeError(message, str(destination))
        refuse_writing_into_evidence(destination, places=evidence.places(commission.request.target))
        custody = [*case.custody, entry]
        case, commission = case.model_copy(update={"custody": custody}), replace(commission, custody=custody)
        return cls(destination, case, commission, sorted(evidence.unread_files()), list(evidence.handovers))

    def write(
        self,
        pdf: bytes,
        keys: Sequence[PrivateKey],
        pace: Callable[[float], None] = lambda _: None,
        workers: Workers | None = None,
    ) -> str:
        """Returns the fingerprint. The file is opened once, as its receiver will, before it gets its name."""
        for problem in (problem for root in self.received for problem in handover_problems(root)):
            raise TrajscopeError(f"signing this again would hide that {problem.message}", problem.file)
        copies = [copy for each in self.commission.copies for copy in each]
        case, files, named = lay_out(self.case, copies, self.unread)
        own = {layout.HANDOVER_CASE: dump_pretty(case.model_dump()), layout.HANDOVER_REPORT: pdf}
        with staged(self.destination) as draft:
            fingerprint = write_handover(draft, self.destination, {**files, **own}, named, keys, pace)
            _require_whole(draft, copies, workers)
        return fingerprint


def _require_whole(draft: Path, copies: Sequence[Run], workers: Workers | None) -> None:
    spool = SpoolFolder()
    try:
        found = {_identity(run) for loaded, _ in load([str(draft)], spool.path, workers) for run in loaded.runs}
    finally:
        spool.close()
    for run in (run for run in copies if _identity(run) not in found):
        raise TrajscopeError(
            f"nothing was handed over, because run {run.id} would not open from the handover as it is open here. "
            "If it has changed on disk, open it again; otherwise seal it first",
            str(run.provenance.location),
        )


def _identity(run: Run) -> tuple[object, ...]:
    return run.content_sha256, run.integrity, frozenset(file.sha256 for file in run.provenance.files)


def recheck_received(
    report: Path | None,
    evidence: Held,
    trusted: Sequence[TrustedKey],
    is_signature_required: bool = False,
    patterns: Sequence[str] = (),
    against: str | None = None,
) -> Recheck:
    """The seal of any open handover, and then a report against the evidence: `report`, or else the handover's own."""
    result = Recheck()
    is_sound = _check_seals(evidence.outer_handovers, trusted, is_signature_required, result)
    if report:
        return recheck(read_report(report), evidence, trusted, patterns, against, result)
    if len(evidence.outer_handovers) != 1:
        raise TrajscopeError("give one handover, or a report and its evidence")
    if not is_sound:
        return result
    location = evidence.outer_handovers[0] / layout.HANDOVER_REPORT
    with Storage() as storage:
        stated = parse_report(storage.read(location), str(location))
    return recheck(stated, evidence, trusted, patterns, against, result, is_enclosed=True)


def _check_seals(
    roots: Iterable[Location], trusted: Sequence[TrustedKey], is_signature_required: bool, result: Recheck
) -> bool:
    """Whether none of them fails."""
    for root in roots:
        found = handover_authenticity(root, trusted, requires_signature=is_signature_required)
        result.handovers.append(found)
        if found.result is Result.FAIL:
            now = found.fault or authenticity_lead(found)
            result.disagreements.append(Disagreement("the handover", "seal", "as it was signed", now))
        elif found.result is Result.UNKNOWN:
            result.unchecked.append(
                "No key that you trust signed the handover, so anyone could have written its notes."
            )
        else:
            result.agreed += 1
    return not result.disagreements
