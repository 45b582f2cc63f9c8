"""Seals open runs into a bundle, and signs bundles. What is sealed is what was opened, byte for byte."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_pretty
from viewer.files.storage import Storage
from viewer.load.discover import SealedRun, discover
from viewer.load.rereading import Rereader
from viewer.model.run import EvidenceFile, Form, Integrity, Run
from viewer.seal import layout
from viewer.seal.fault import hex_digest
from viewer.seal.keys import PrivateKey
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.seal.seed_state import replay_digest, seed_state_of
from viewer.seal.signing import sign_bundle
from viewer.seal.statement import Intake
from viewer.seal.writer import Blobs, RunFiles, Sealed, write_bundle
from viewer.store.blocks import CHANGED
from viewer.store.events import read_all
from viewer.verify.exhibit import SealState


def seal_runs(
    runs: Sequence[Run], destination: Path, keys: Sequence[PrivateKey] = (), places: Collection[str] = ()
) -> Sealed:
    """`places` is whatever else is open as evidence."""
    refuse_writing_into_evidence(destination, runs, places)
    with Storage() as storage:
        rereader = Rereader(storage, ())
        for run in runs:
            if refusal := _refusal(run, rereader):
                raise TrajscopeError(refusal, str(run.provenance.bundle or run.provenance.location))
        return write_bundle(destination, (_files_of(run, storage) for run in runs), keys)


def _refusal(run: Run, rereader: Rereader) -> str | None:
    if state := seed_state_of(run.raw_manifest()):
        try:
            replay_digest(state["context"])
        except TrajscopeError as error:
            return f"this seed state cannot be sealed. {error.message}"
    seal = rereader.seal(run)[0] if run.provenance.form is Form.SEALED else SealState()
    if run.integrity is Integrity.BROKEN or seal.faults or seal.signatures.faults:
        return f"the seal of run {run.id} is broken, and sealing it again would hide that; run `trajscope verify`"
    return None


def _as_opened(storage: Storage, file: EvidenceFile) -> bytes:
    data = storage.read(file.location)
    if hex_digest(data) != file.sha256:
        raise TrajscopeError(CHANGED, str(file.location))
    return data


def _files_of(run: Run, storage: Storage) -> RunFiles:
    provenance = run.provenance
    artifacts: Blobs = {}
    sources: Blobs = {}
    manifest = dump_pretty(run.raw_manifest())
    for file in provenance.files:
        load = partial(_as_opened, storage, file)
        name = file.location.name.lower()
        if provenance.form is Form.LOG:
            sources[file.sha256] = load
        elif file.sha256 in provenance.artifacts and file.location.parent != provenance.location:
            artifacts[file.sha256] = load
        elif name == layout.MANIFEST:
            manifest = load()
        # A source of a sealed run, or a transcript that had to be rewritten as lines.
        elif name == file.sha256 or (name not in (layout.SEAL, layout.LEAVES) and file.sha256 != run.transcript.sha256):
            sources[file.sha256] = load
    intake = (
        Intake(reader=provenance.reader[0], reader_version=provenance.reader[1], label=run.label)
        if provenance.reader
        else None
    )
    return RunFiles(run.recorded_id, manifest, read_all(run.transcript), artifacts, sources, intake)


def sign_path(path: str, key: PrivateKey) -> Sealed:
    found = discover([path])
    if found.handovers:
        raise TrajscopeError(
            "is a handover, which signing a bundle in it would break; hand it over again instead", path
        )
    roots = {unit.bundle.root for unit in found.units if isinstance(unit, SealedRun)}
    if not roots and found.problems:
        raise TrajscopeError(found.problems[0].message, found.problems[0].file)
    if len(roots) != 1:
        raise TrajscopeError("holds several bundles; name one" if roots else "is not a bundle; seal it first", path)
    return sign_bundle(roots.pop(), key)
