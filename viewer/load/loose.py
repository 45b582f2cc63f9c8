"""Loads a loose run: our own layout, unsealed."""

import codecs
from collections.abc import Collection

from viewer.errors import TooNew
from viewer.files.splitting import Damage, as_utf8, split_values, wide_encoding
from viewer.files.storage import Content, Storage
from viewer.formats.readers.native import is_event, is_manifest, read_transcript
from viewer.formats.source import Log, Source
from viewer.load.assemble import assemble, derived_id, place_events, problems_in, read_manifest
from viewer.load.discover import LooseRun, SingleFile
from viewer.load.loaded import Loaded
from viewer.model.problem import Problem
from viewer.model.run import EvidenceFile, Form, Integrity, Provenance
from viewer.seal.fault import hex_digest
from viewer.store.index import Indexed, index_events
from viewer.store.lines import shape_fault
from viewer.store.spool import Spool


def load_loose(unit: LooseRun, storage: Storage, spool: Spool, loaded: Loaded) -> None:
    stored_manifest, events = storage.read(unit.manifest), storage.content(unit.events)
    stored_events = events.stored
    if not _is_ours(stored_manifest, events.plain):
        from viewer.load.logs import load_file

        for location in (unit.manifest, unit.events):
            load_file(SingleFile(location, 0, named=False), storage, spool, loaded)
        return
    files = [
        EvidenceFile(unit.manifest, hex_digest(stored_manifest)),
        EvidenceFile(unit.events, hex_digest(stored_events)),
    ]
    artifacts = [EvidenceFile(location, hex_digest(storage.read(location))) for location in unit.artifacts]
    for location, digest in artifacts:
        if location.name != digest:
            loaded.problems.append(
                Problem(str(location), None, "an artifact's name should be its SHA-256, which is " + digest)
            )
    digests = frozenset(digest for _, digest in artifacts)
    data, indexed = _index(Log(storage, unit.events, unit.events.parent), events, digests)
    try:
        manifest = read_manifest(stored_manifest, derived_id("run", indexed.content_sha256.encode()))
    except TooNew as error:
        raise TooNew(error.message, str(unit.manifest)) from None
    as_stored = data is stored_events
    place_events(indexed, data, unit.events if as_stored else None, spool, files[1].sha256 if as_stored else None)
    provenance = Provenance(Form.LOOSE, unit.manifest.parent, (*files, *artifacts), digests)
    run_id = manifest.typed.run_id
    loaded.problems += problems_in(unit.manifest, manifest.damage) + problems_in(unit.events, indexed.damage)
    loaded.runs.append(assemble(run_id, run_id, "trajscope", manifest, indexed, provenance, Integrity.UNSEALED))


def _is_ours(manifest: bytes, events: bytes) -> bool:
    """Other tools use these two file names as well."""
    if any(is_manifest(record.value) for record in split_values(manifest).intact):
        return True
    values = (record.value for record in split_values(events).intact)
    return any(is_event(item) for value in values for item in (value if isinstance(value, list) else [value]))


def _index(log: Log, events: Content, artifacts: Collection[str]) -> tuple[bytes, Indexed]:
    """The file's text if it holds one event a line; else the same events rewritten that way."""
    data = as_utf8(events.plain) if wide_encoding(events.plain) else events.plain
    first_line = data[:65536].removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0].rstrip()
    is_lines = first_line != b"{" and not first_line.startswith(b"[")
    in_place = index_events(data, artifacts) if is_lines and not events.shortfall else None
    if in_place and not in_place.unreadable_lines:
        return data, in_place
    source = Source(log, log.location, split_values(data, events.shortfall))
    # Lines that could not be read may be only another layout, such as two events on one line.
    sound = sum(not shape_fault(entry.value) for entry in source.entries())
    if in_place and sound <= len(in_place.transcript) - in_place.unreadable_lines:
        return data, in_place
    source.report_damage()
    data = next(read_transcript(source)).as_lines()
    indexed = index_events(data, artifacts)
    inner = [Damage(None, f"event {line}: {message}") for line, message in indexed.damage]
    indexed.damage = [*log.problems.get(log.location, ()), *inner]
    return data, indexed
