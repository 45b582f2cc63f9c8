"""Reads the run to be replayed, and asks the verifier about the very bytes that will be fed back."""

import os
from dataclasses import dataclass, replace
from hashlib import sha256

from viewer.errors import TrajscopeError
from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.model.manifest import Json, current_shape, validate_manifest
from viewer.model.run import Integrity
from viewer.model.strict import check_version
from viewer.record.errors import NotAdmissible, RecordingError
from viewer.record.opening import RECORDER_FAMILY, RECORDER_VERSION
from viewer.seal import layout
from viewer.seal.bundle import open_bundle
from viewer.seal.integrity import check_run
from viewer.seal.signatures import SignatureChecker
from viewer.seal.trust import TrustStore
from viewer.store.lines import event_lines, parse_event
from viewer.text import count, listed, one_line
from viewer.verify.engine import verify
from viewer.verify.exhibit import Exhibit, SealState, place_events
from viewer.verify.finding import Mode, Verdict
from viewer.verify.request import Request
from viewer.verify.target import Target


@dataclass
class Tape:
    exhibit: Exhibit
    events: list[Json]
    folder: Location

    @property
    def manifest(self) -> Json:
        return self.exhibit.raw

    def artifact(self, digest: str) -> bytes:
        location = self.folder / f"{layout.ARTIFACTS}{digest}"
        with Storage() as storage:
            data = storage.read(location)
        if sha256(data).hexdigest() != digest:
            raise RecordingError("changed on disk during the replay", str(location))
        return data

    def admit(self, manifest: Json, mode: str, from_step: int, accept: str) -> tuple[str, str]:
        """The verdict on replaying where `manifest` describes, and its reason. Raises if it is not acceptable."""
        last = max(len(self.exhibit.steps), 1)
        if not 1 <= from_step <= last:
            raise RecordingError(f"from_step should be from 1 to {last}, not {from_step}", self.exhibit.seal.root)
        # The program has not yet said which models, generators and tools it has.
        assumed = {name: self.manifest[name] for name in ("models", "generators", "agent") if name in self.manifest}
        request = Request(Mode(mode), Target("this replay", manifest | assumed))
        results = [verify(self.exhibit, request)]
        if from_step > 1:
            results.append(verify(self.exhibit, replace(request, mode=Mode.EXACT), from_step - 1))
        rank = list(Verdict).index
        worst = min(results, key=lambda result: rank(result.verdict))
        if rank(worst.verdict) < rank(Verdict(accept)):
            message = f"{worst.mode} replay is {worst.verdict} here: {one_line(worst.reason)}"
            raise NotAdmissible(message, self.exhibit.seal.root)
        return worst.verdict.value, one_line(worst.reason)


def open_tape(reference: str) -> Tape:
    """`reference` is PATH or PATH#RUN_ID."""
    path, run_id = reference, None
    while not os.path.lexists(path) and "#" in path:
        path = path.rpartition("#")[0]
        run_id = reference[len(path) + 1 :]
    try:
        with Storage() as storage:
            return _open(storage, os.path.abspath(path), run_id)
    except RecordingError:
        raise
    except TrajscopeError as error:
        raise RecordingError(error.message, error.file or path, error.line) from None


def _open(storage: Storage, path: str, run_id: str | None) -> Tape:
    top = Location(path) if os.path.isdir(path) else Location(path).entered()
    names = storage.listing(top).sizes
    folders = [name.removesuffix(layout.BUNDLE_SEAL) for name in names if name.endswith(layout.BUNDLE_SEAL)]
    if len(folders) != 1:
        cause = "holds several bundles; name one" if folders else "is not a bundle; seal it with `trajscope seal`"
        raise RecordingError(cause, path)
    root = top / folders[0].rstrip("/") if folders[0] else top
    listing = storage.listing(root)
    bundle, entries = open_bundle(storage, root, listing)
    wanted = [entry for entry in entries if run_id in (None, entry.run_id)]
    if len(wanted) != 1:
        choices = listed(one_line(entry.run_id or entry.folder) for entry in entries)
        raise RecordingError(f"holds {count(len(entries), 'run')}; name one as PATH#RUN_ID, from {choices}", path)
    checked = check_run(storage, bundle, wanted[0], thorough=True)
    checker = SignatureChecker(storage, bundle, listing, entries, TrustStore().entries())
    seal = SealState(
        is_sealed=True,
        faults=checked.faults,
        signatures=checker.of_run(wanted[0], checked.fingerprint),
        root=str(root),
        fingerprint=checked.fingerprint,
        bundle_fingerprint=bundle.fingerprint,
    )
    if seal.integrity is Integrity.BROKEN:
        raise NotAdmissible(f"the seal is broken: {one_line(checked.faults[0].message)}", path)
    raw = parse(checked.contents[layout.MANIFEST])
    capture = raw.get("capture") if isinstance(raw, dict) else None
    if not isinstance(capture, dict) or not str(capture.get("recorder")).startswith(RECORDER_FAMILY):
        raise RecordingError(
            "was not made by viewer.record, so its events cannot be matched to a program's calls", path
        )
    check_version(capture["recorder"], RECORDER_FAMILY, RECORDER_VERSION)
    data = checked.contents[layout.EVENTS]
    placed, steps = place_events(data, checked.artifacts, lines_are_evidence=True)
    exhibit = Exhibit(
        raw=current_shape(raw),
        manifest=validate_manifest(raw, checked.run_id)[0],
        manifest_flaws=[],
        events=placed,
        steps=steps,
        artifacts=checked.artifacts,
        seal=seal,
        manifest_file=str(checked.location / layout.MANIFEST),
        events_file=str(checked.location / layout.EVENTS),
    )
    return Tape(exhibit, [parse_event(line, number, []) for number, _, line in event_lines(data)], checked.location)
