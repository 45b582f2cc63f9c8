"""Reads an open run's bytes from disk again, into the record that the verifier is given."""

from collections.abc import Sequence

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.assemble import read_manifest
from viewer.model.run import Form, Run
from viewer.seal import layout
from viewer.seal.bundle import Bundle, RunEntry, open_bundle
from viewer.seal.fault import Component, Fault, hex_digest
from viewer.seal.integrity import CheckedRun, check_detached_run, check_run
from viewer.seal.seed_state import seed_state_faults, seed_state_of
from viewer.seal.signatures import SignatureChecker
from viewer.seal.trust import TrustedKey
from viewer.store.events import read_all
from viewer.verify.exhibit import Exhibit, SealState, place_events


class Rereader:
    """Serves one job: what several runs share, such as their bundle or log, is read once."""

    def __init__(self, storage: Storage, trusted: Sequence[TrustedKey]) -> None:
        self._storage = storage
        self._trusted = trusted
        self._bundles: dict[Location, tuple[Bundle, dict[str, RunEntry], SignatureChecker]] = {}
        self._digests: dict[Location, str | None] = {}

    def exhibit(self, run: Run) -> Exhibit:
        exhibit = self._sealed(run) if run.provenance.form is Form.SEALED else self._unsealed(run)
        is_log = run.provenance.form is Form.LOG
        own_faults = seed_state_faults(exhibit.raw, "" if is_log else layout.MANIFEST)
        exhibit.seal.faults += own_faults or []
        # The digest was checked on what was opened, so it says nothing of a file that has changed since.
        if own_faults is not None and is_log and run.format == "seed-state" and not exhibit.changed_files:
            exhibit.seal.is_sealed = True
            exhibit.seal.fingerprint = str((seed_state_of(exhibit.raw) or {})["replay_digest"]).lower()
        return exhibit

    def seal(self, run: Run) -> tuple[SealState, CheckedRun]:
        """Of a run that was opened in sealed form."""
        provenance = run.provenance
        state = SealState(provenance.bundle is not None, root=str(provenance.bundle or provenance.location))
        try:
            checked = self._check(run, state)
        except TrajscopeError as error:
            checked = CheckedRun(provenance.location, run.recorded_id)
            checked.faults.append(Fault(Component.SEAL, "", f"the bundle can no longer be read: {error.message}"))
        state.faults, state.fingerprint = checked.faults, checked.fingerprint
        state.intake_reader = provenance.reader[0] if provenance.reader else None
        return state, checked

    def _sealed(self, run: Run) -> Exhibit:
        provenance = run.provenance
        state, checked = self.seal(run)
        contents = checked.contents
        manifest = read_manifest(contents.get(layout.MANIFEST, b""), run.recorded_id, refuse_newer=False)
        events, steps = place_events(contents.get(layout.EVENTS, b""), checked.artifacts, lines_are_evidence=True)
        now = {provenance.location / name: digest for name, digest in checked.digests.items()}
        own_files = [file for file in provenance.files if str(file.location).startswith(str(provenance.location))]
        changed = [str(location) for location, digest in own_files if now.get(location) != digest]
        files = str(provenance.location / layout.MANIFEST), str(provenance.location / layout.EVENTS)
        return Exhibit(
            manifest.raw, manifest.typed, manifest.damage, events, steps, checked.artifacts, state, *files, changed
        )

    def _check(self, run: Run, state: SealState) -> CheckedRun:
        root = run.provenance.bundle
        if root is None:
            return check_detached_run(self._storage, run.provenance.location, thorough=True)
        if root not in self._bundles:
            listing = self._storage.listing(root)
            bundle, entries = open_bundle(self._storage, root, listing)
            checker = SignatureChecker(self._storage, bundle, listing, entries, self._trusted)
            self._bundles[root] = bundle, {entry.folder: entry for entry in entries}, checker
        bundle, by_folder, checker = self._bundles[root]
        folder = run.provenance.location.name
        entry = by_folder.get(folder) or RunEntry(folder, run.recorded_id)
        checked = check_run(self._storage, bundle, entry, thorough=True)
        state.signatures = checker.of_run(entry, checked.fingerprint)
        state.bundle_fingerprint, state.uncovered = bundle.fingerprint, bundle.uncovered
        state.removed_runs, state.added_runs = bundle.removed_runs, bundle.added_runs
        return checked

    def _unsealed(self, run: Run) -> Exhibit:
        provenance = run.provenance
        changed = {str(location) for location, digest in provenance.files if self._digest(location) != digest}
        is_loose = provenance.form is Form.LOOSE
        manifest_file, events_file = (
            (file.location for file in provenance.files[:2]) if is_loose else [provenance.location] * 2
        )
        stored, data = run.manifest_json, b""
        is_as_stored = is_loose and provenance.files[1].sha256 == run.transcript.sha256
        try:
            if is_loose:
                stored = self._storage.read(manifest_file)
            data = self._storage.read(events_file) if is_as_stored else read_all(run.transcript)
        except TrajscopeError as error:
            changed.add(error.file or str(provenance.location))
        manifest = read_manifest(stored, run.recorded_id, refuse_newer=False)
        events, steps = place_events(data, provenance.artifacts, lines_are_evidence=is_as_stored)
        state = SealState(root=str(provenance.location))
        files = str(manifest_file), str(events_file)
        return Exhibit(
            manifest.raw,
            manifest.typed,
            manifest.damage,
            events,
            steps,
            provenance.artifacts,
            state,
            *files,
            sorted(changed),
        )

    def _digest(self, location: Location) -> str | None:
        if location not in self._digests:
            try:
                self._digests[location] = hex_digest(self._storage.read(location))
            except TrajscopeError:
                self._digests[location] = None
        return self._digests[location]
