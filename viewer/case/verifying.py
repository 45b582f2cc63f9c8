"""Verifies open runs. It reads their bytes from disk again: nothing found on opening is relied on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from viewer.case.assemble import read_manifest
from viewer.case.evidence import Evidence
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.model.run import Form, Integrity, Run, Signer
from viewer.seal import layout
from viewer.seal.bundle import Bundle, RunEntry, open_bundle
from viewer.seal.fault import Fault, Part, hex_digest
from viewer.seal.integrity import CheckedRun, check_detached_run, check_run
from viewer.seal.seed_state import seed_state_faults
from viewer.seal.signatures import SignatureChecker
from viewer.seal.trust import TrustedKey
from viewer.store.events import read_all
from viewer.verify.engine import Verification, verify
from viewer.verify.finding import Verdict
from viewer.verify.record import Record, SealState, place_events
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
                cause = next(iter(evidence.problems), error)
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
        rereader = _Rereader(storage, trusted)
        for subject in subjects:
            sealed = [copy for copy in subject.copies if copy.origin.form is Form.SEALED]
            results = [verify(rereader.record(copy), request, subject.step) for copy in sealed or subject.copies[:1]]
            yield min(results, key=_telling_first)


def _telling_first(result: Verification) -> tuple[bool, int, int]:
    """Among copies of a run, tampering with any one is reported; failing that, the best attested one speaks."""
    is_tampered = result.integrity is Integrity.BROKEN or result.signer is Signer.INVALID
    return not is_tampered, -list(Verdict).index(result.verdict), list(Signer).index(result.signer)


class _Rereader:
    def __init__(self, storage: Storage, trusted: Sequence[TrustedKey]) -> None:
        self._storage = storage
        self._trusted = trusted
        self._bundles: dict[Location, tuple[Bundle, dict[str, RunEntry], SignatureChecker]] = {}
        self._digests: dict[Location, str | None] = {}

    def record(self, run: Run) -> Record:
        record = self._sealed(run) if run.origin.form is Form.SEALED else self._unsealed(run)
        own_faults = seed_state_faults(record.raw, "" if run.origin.form is Form.LOG else layout.MANIFEST)
        if own_faults is not None:
            is_own_seal = run.format == "seed-state" and run.origin.form is Form.LOG
            record.seal = replace(
                record.seal, is_sealed=record.seal.is_sealed or is_own_seal, faults=record.seal.faults + own_faults
            )
        return record

    def _sealed(self, run: Run) -> Record:
        origin = run.origin
        state = SealState(origin.bundle is not None, root=str(origin.bundle or origin.location))
        try:
            checked = self._check(run, state)
        except TrajscopeError as error:
            checked = CheckedRun(origin.location, run.recorded_id)
            checked.faults.append(Fault(Part.SEAL, "", f"the bundle can no longer be read: {error.message}"))
        state.faults, state.fingerprint = checked.faults, checked.fingerprint
        state.intake_reader = origin.reader[0] if origin.reader else None
        contents = checked.contents
        manifest = read_manifest(contents.get(layout.MANIFEST, b""), run.recorded_id, refuse_newer=False)
        events, steps = place_events(contents.get(layout.EVENTS, b""), checked.artifacts, lines_are_evidence=True)
        now = {origin.location / name: digest for name, digest in checked.digests.items()}
        own_files = [file for file in origin.files if str(file.location).startswith(str(origin.location))]
        changed = [str(location) for location, digest in own_files if now.get(location) != digest]
        files = str(origin.location / layout.MANIFEST), str(origin.location / layout.EVENTS)
        return Record(
            manifest.raw, manifest.typed, manifest.damage, events, steps, checked.artifacts, state, *files, changed
        )

    def _check(self, run: Run, state: SealState) -> CheckedRun:
        root = run.origin.bundle
        if root is None:
            return check_detached_run(self._storage, run.origin.location, thorough=True)
        if root not in self._bundles:
            listing = self._storage.listing(root)
            bundle, entries = open_bundle(self._storage, root, listing)
            checker = SignatureChecker(self._storage, bundle, listing, entries, self._trusted)
            self._bundles[root] = bundle, {entry.folder: entry for entry in entries}, checker
        bundle, by_folder, checker = self._bundles[root]
        folder = run.origin.location.name
        entry = by_folder.get(folder) or RunEntry(folder, run.recorded_id)
        checked = check_run(self._storage, bundle, entry, thorough=True)
        state.signatures = checker.of_run(entry, checked.fingerprint)
        state.bundle_fingerprint, state.uncovered, state.removed_runs = (
            bundle.fingerprint,
            bundle.uncovered,
            bundle.removed_runs,
        )
        return checked

    def _unsealed(self, run: Run) -> Record:
        origin = run.origin
        changed = [str(location) for location, digest in origin.files if self._digest(location) != digest]
        is_loose = origin.form is Form.LOOSE
        manifest_file, events_file = (file.location for file in origin.files[:2]) if is_loose else [origin.location] * 2
        stored, data = run.manifest_json, b""
        try:
            if is_loose:
                stored = self._storage.read(manifest_file)
            is_as_stored = is_loose and origin.files[1].sha256 == run.transcript.sha256
            data = self._storage.read(events_file) if is_as_stored else read_all(run.transcript)
        except TrajscopeError as error:
            changed.append(error.file or str(origin.location))
        manifest = read_manifest(stored, run.recorded_id, refuse_newer=False)
        events, steps = place_events(data, origin.artifacts, lines_are_evidence=is_loose)
        state = SealState(root=str(origin.location))
        files = str(manifest_file), str(events_file)
        return Record(
            manifest.raw,
            manifest.typed,
            manifest.damage,
            events,
            steps,
            origin.artifacts,
            state,
            *files,
            sorted(set(changed)),
        )

    def _digest(self, location: Location) -> str | None:
        if location not in self._digests:
            try:
                self._digests[location] = hex_digest(self._storage.read(location))
            except TrajscopeError:
                self._digests[location] = None
        return self._digests[location]
