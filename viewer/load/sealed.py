"""Loads sealed runs, from the very bytes that were checked."""

from viewer.errors import TooNew
from viewer.load.assemble import ReadManifest, assemble, place_events, problems_in, read_manifest
from viewer.load.loaded import Loaded
from viewer.model.problem import Problem
from viewer.model.run import EvidenceFile, Form, Integrity, Provenance
from viewer.model.transcript import StepFlag, Transcript
from viewer.seal import layout
from viewer.seal.bundle import Bundle
from viewer.seal.integrity import CheckedRun
from viewer.store.index import Indexed, index_events
from viewer.store.spool import Spool


def sealed_manifest(checked: CheckedRun) -> ReadManifest:
    try:
        return read_manifest(checked.contents.get(layout.MANIFEST, b""), checked.run_id, not checked.faults)
    except TooNew as error:
        raise TooNew(error.message, str(checked.location / layout.MANIFEST)) from None


def sealed_index(checked: CheckedRun) -> Indexed:
    return index_events(checked.contents.get(layout.EVENTS, b""), checked.artifacts)


def _mark_altered(transcript: Transcript, lines: set[int]) -> None:
    for line, step in zip(transcript.lines, transcript.event_steps, strict=True):
        if line in lines:
            transcript.steps.flags[max(step, 1) - 1] |= StepFlag.ALTERED


def add_sealed(
    checked: CheckedRun, manifest: ReadManifest, indexed: Indexed, bundle: Bundle | None, spool: Spool, loaded: Loaded
) -> None:
    """A broken run still opens, with whatever is left of it, so that the damage can be examined."""
    folder, events_file = checked.location, checked.location / layout.EVENTS
    data = checked.contents.get(layout.EVENTS, b"")
    place_events(indexed, data, events_file, spool, checked.digests.get(layout.EVENTS))
    if checked.altered_lines:
        _mark_altered(indexed.transcript, checked.altered_lines)
    intake = checked.seal.predicate.intake if checked.seal else None
    sealed = checked.seal.subject if checked.seal else ()
    sources = [one for one in sealed if one.name == layout.SOURCES + one.digest.sha256]
    provenance = Provenance(
        Form.SEALED,
        folder,
        tuple(EvidenceFile(bundle.root / f"data/{one.name}", one.digest.sha256) for one in sources) if bundle else (),
        checked.artifacts,
        bundle.root if bundle else None,
        bundle.fingerprint if bundle else None,
        checked.fingerprint,
        (intake.reader, intake.reader_version) if intake else None,
        tuple(checked.digests.items()),
    )
    integrity = Integrity.BROKEN if checked.faults else Integrity.INTACT if bundle else Integrity.UNSEALED
    label, kind = (intake.label, intake.reader) if intake else (checked.run_id, "trajscope")
    loaded.runs.append(assemble(checked.run_id, label, kind, manifest, indexed, provenance, integrity))
    if checked.faults:
        fault = checked.faults[0]
        file = (bundle.root if bundle else folder) / fault.file
        loaded.problems.append(Problem(str(file), fault.line, f"the seal is broken: {fault.message}"))
    if not bundle:
        loaded.problems.append(
            Problem(str(folder), None, "this run was taken out of its bundle; open the whole bundle")
        )
    if manifest.damage and layout.MANIFEST in checked.contents:
        loaded.problems += problems_in(folder / layout.MANIFEST, manifest.damage)
    loaded.problems += problems_in(events_file, indexed.damage)
