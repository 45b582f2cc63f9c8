"""Loads a single file through the reader that recognises it."""

from viewer.case.assemble import ReadManifest, assemble, derived_id, place_events, problems_in
from viewer.case.discover import SingleFile
from viewer.case.loaded import Loaded
from viewer.errors import TrajscopeError
from viewer.files.jsontext import canonical, dump_line
from viewer.files.records import Damage, as_utf8, read_records
from viewer.files.storage import Storage
from viewer.formats.draft import Draft, Reader
from viewer.formats.registry import READERS, reader_for
from viewer.formats.source import Source
from viewer.model.manifest import MANIFEST_FORMAT, current_shape, validate_manifest
from viewer.model.problem import Problem
from viewer.model.run import EvidenceFile, Form, Integrity, Origin
from viewer.seal.fault import hex_digest
from viewer.store.index import index_events
from viewer.store.spool import Spool
from viewer.text import listed

_LOG_SUFFIXES = (".json", ".jsonl", ".traj")


def load_file(unit: SingleFile, storage: Storage, spool: Spool, loaded: Loaded) -> None:
    location = unit.location
    looks_like_log = location.name.lower().endswith(_LOG_SUFFIXES)
    starts_as_json = as_utf8(storage.read(location, 4096)).lstrip(b" \t\r\n\0")[:1] in (b"{", b"[")
    if not (unit.named or looks_like_log or starts_as_json):
        loaded.skipped.append(str(location))
        return
    data = storage.read(location)
    source = Source(location, read_records(data))
    reader = reader_for(source)
    if reader is None:
        if unit.named or (looks_like_log and (source.records.lost or not source.records.intact)):
            raise _unrecognised(source)
        loaded.skipped.append(str(location))
        return
    origin = Origin(
        Form.LOG, location, (EvidenceFile(location, hex_digest(data)),), reader=(reader.name, reader.version)
    )
    before = len(loaded.runs)
    for draft in reader.read(source):
        _add_run(draft, reader, source, origin, spool, loaded)
    loaded.problems += problems_in(location, [*source.records.lost, *source.records.ambiguous, *source.faults])
    if len(loaded.runs) == before:
        loaded.problems.append(
            Problem(str(location), None, f"is a {reader.title} file, but holds no run", unreadable=True)
        )


def _unrecognised(source: Source) -> TrajscopeError:
    if source.records.lost:
        line, message = source.records.lost[0]
        return TrajscopeError(message, str(source.location), line)
    if not source.records.intact:
        return TrajscopeError("the file is empty", str(source.location))
    known = listed((reader.name for reader in READERS), most=len(READERS))
    return TrajscopeError(f"unknown format: it is JSON, but none of {known}", str(source.location))


def draft_events(draft: Draft) -> bytes:
    return b"".join(dump_line(event) + b"\n" for event in draft.events)


def _add_run(draft: Draft, reader: Reader, source: Source, origin: Origin, spool: Spool, loaded: Loaded) -> None:
    draft.note_faults()
    data = draft_events(draft)
    indexed = index_events(data)
    place_events(indexed, data, None, spool)
    raw = current_shape(draft.manifest)
    if source.records.ambiguous:
        # Written into the run so that the doubt survives sealing.
        gap = {"what": "source", "why": "ambiguous", "note": source.records.ambiguous[0].message}
        raw = raw | {"gaps": [*(raw["gaps"] if isinstance(raw.get("gaps"), list) else ()), gap]}
    fallback_id = derived_id(reader.name, canonical(raw), indexed.content_sha256.encode())
    raw = {"format": MANIFEST_FORMAT, "run_id": fallback_id} | raw
    typed, faults = validate_manifest(raw, fallback_id)
    manifest = ReadManifest(raw, typed, [Damage(None, fault) for fault in faults])
    loaded.problems += problems_in(source.location, manifest.damage)
    loaded.runs.append(assemble(typed.run_id, draft.label, reader.name, manifest, indexed, origin, Integrity.UNSEALED))
