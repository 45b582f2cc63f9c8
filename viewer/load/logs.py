"""Loads another tool's log, a file or a folder of them, through the reader that recognises it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from viewer.errors import TrajscopeError
from viewer.files.compression import plain_name
from viewer.files.jsonforms import canonical
from viewer.files.location import Location
from viewer.files.splitting import Damage, as_utf8
from viewer.files.storage import Storage
from viewer.formats import registry
from viewer.formats.draft import Draft
from viewer.formats.reader import HEAD_BYTES, Reader
from viewer.formats.readers.native import TRANSCRIPT_READER
from viewer.formats.readers.refused import REFUSED, refuse_by_bytes
from viewer.formats.source import Log, Source
from viewer.grades.reading import grades_in
from viewer.load.assemble import ReadManifest, assemble, derived_id, place_events, problems_in
from viewer.load.choosing import best_reader, byte_takers, failure
from viewer.load.discover import LogFolder, SingleFile
from viewer.load.loaded import Loaded, Piece
from viewer.model.manifest import MANIFEST_FORMAT, Json, current_shape, validate_manifest
from viewer.model.problem import Problem
from viewer.model.run import EvidenceFile, Form, Integrity, Provenance
from viewer.store.index import Indexed, index_drafted
from viewer.store.outline import Outline
from viewer.store.spool import Spool
from viewer.store.streamed import StreamedTranscript
from viewer.text import listed

_INDEXED_AT_ONCE = 4000
_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval")


def load_file(unit: SingleFile, storage: Storage, spool: Spool, loaded: Loaded, format: str | None = None) -> None:
    location, name = unit.location, plain_name(unit.location.name).lower()
    loaded.problems += [problem for problem in registry.plug_ins()[1] if problem not in loaded.problems]
    candidates = [registry.reader_named(format)] if format else registry.readers()
    head, looks_like_log = storage.head(location, HEAD_BYTES), name.endswith(_LOG_SUFFIXES)
    log = Log(storage, location, unit.root or location.parent, is_forced=bool(format))
    reader = source = None
    if takers := byte_takers(candidates, location, head, loaded.problems):
        source = log.read(location, is_json=False)
        reader = best_reader(takers, source, loaded.problems)
    is_offered = any(name.endswith(one.suffixes) for one in candidates)
    # A plug-in may read what would be refused, and is then asked first.
    if reader is None and not (format or registry.plug_ins()[0]):
        refuse_by_bytes(storage, location, head, unit.named)
    if reader is None and (unit.named or looks_like_log or is_offered or _may_hold_json(head)):
        source = log.read(location)
        offered = [one for one in candidates if not one.suffixes or name.endswith(one.suffixes)]
        reader = best_reader(offered if format else [*offered, *REFUSED], source, loaded.problems)
    is_recognised = reader is not None
    if source and not reader and format and unit.named and (source.records.intact or candidates[0].suffixes):
        reader = candidates[0]
    if reader is None or source is None:
        if sheet := grades_in(storage, location, unit.named):
            loaded.grades.append(sheet)
            return
        if registry.plug_ins()[0]:
            refuse_by_bytes(storage, location, head, unit.named)
        if source and (unit.named or (looks_like_log and (source.records.lost or not source.records.intact))):
            raise _unrecognised(source)
        loaded.skipped.append(str(location))
        return
    if reader.suffixes:
        source = log.read(location, is_json=False)
    elif reader in registry.BUILT_IN and not reader.takes_bytes:
        # It looks only at the values, and the bytes are a third of what a large document takes.
        source.data = b""
    log.forget_faults()
    source.report_damage()
    intake = _Intake(log, reader, spool, loaded)
    intake.is_named = unit.named
    runs, problems = len(loaded.runs), len(loaded.problems)
    intake.add_all(_drafts(reader, source, is_recognised), is_recognised)
    source.release()
    if source.pieces:
        held = loaded.runs[runs:], loaded.problems[problems:]
        del loaded.runs[runs:], loaded.problems[problems:]
        loaded.pieces.append(Piece(location, unit.size, reader.name, source.pieces, *held))


def _drafts(reader: Reader, source: Source, is_recognised: bool) -> Iterator[Draft]:
    for draft in reader.read(source):
        # A reader that was forced on a file of another format finds nothing but gaps in it.
        if is_recognised or any(event.get("type") != "gap" for event in draft.events):
            yield draft


def load_folder(unit: LogFolder, storage: Storage, spool: Spool, loaded: Loaded) -> None:
    log = Log(storage, unit.archive.location if unit.archive else unit.location, unit.location)
    log.hashes_files = unit.archive is None
    reader = registry.reader_named(unit.reader)
    assert reader.folders
    intake = _Intake(log, reader, spool, loaded)
    intake.archive = unit.archive
    intake.add_all(reader.folders.read(log, dict.fromkeys(unit.members)), is_recognised=True)


def _may_hold_json(head: bytes) -> bool:
    return as_utf8(head).lstrip(b" \t\r\n\0\x1e")[:1] in (b"{", b"[")


def _unrecognised(source: Source) -> TrajscopeError:
    records, file = source.records, str(source.location)
    if records.lost or (records.doubts and not records.intact):
        line, message = (records.lost or records.ambiguous)[0]
        if source.data and not records.intact and not _may_hold_json(source.data[:HEAD_BYTES]):
            message = "unknown format: it is not valid JSON, nor an archive"
        return TrajscopeError(message, file, line)
    if not records.intact:
        return TrajscopeError("the file is empty", file)
    names = [reader.name for reader in registry.readers()]
    return TrajscopeError(f"unknown format: it is JSON, but none of {listed(names, most=len(names))}", file)


def _home(log: Location, files: tuple[EvidenceFile, ...]) -> Location:
    """What to open to get a run back: its log, or the folder above where it has files outside the log's own."""
    if len(files) < 2:
        return log
    folder = log.parent
    while folder != folder.parent and not all(_lies_in(file.location, folder) for file in files):
        folder = folder.parent
    return log if folder == log.parent else folder


def _lies_in(location: Location, folder: Location) -> bool:
    while location not in (folder, location.parent):
        location = location.parent
    return location == folder


class _Intake:
    """Makes runs of one log's drafts."""

    def __init__(self, log: Log, reader: Reader, spool: Spool, loaded: Loaded) -> None:
        self._log, self._reader, self._spool, self._loaded = log, reader, spool, loaded
        self._derived_ids: Counter[str] = Counter()
        self._streamed: dict[Draft, StreamedTranscript | Outline] = {}
        # Otherwise the indexer's complaints about the events are problems too.
        self._makes_sound_events = reader is not TRANSCRIPT_READER and reader in registry.BUILT_IN
        self._is_outlined = self._makes_sound_events and not spool.keeps_logs
        self.archive: EvidenceFile | None = None
        # A file that the user named is opened even if another run takes it in too.
        self.is_named = False

    def add_all(self, drafts: Iterable[Draft], is_recognised: bool) -> None:
        log, problems, runs = self._log, self._loaded.problems, 0
        log.store, is_empty = self._store, False
        try:
            for draft in drafts:
                self._add(draft)
                runs += 1
        except TrajscopeError as error:
            problems.append(Problem.refusal(error, log.location))
        except Exception as error:
            problems.append(Problem(str(log.location), None, failure(self._reader, error), unreadable=True))
        else:
            is_empty = not runs
        log.store = None
        log.report_unread()
        if is_empty:
            what = f"holds no run (read as {self._reader.name})"
            problems.append(Problem(str(log.location), None, what, bool(log.problems) or not is_recognised))
        for location, damage in log.problems.items() if runs or is_recognised else ():
            # A loss that is in no run's transcript may have been a whole run.
            lacks_runs = any((location, one) in log.unshown for one in damage)
            found = problems_in(location, sorted(damage, key=lambda one: one.line or 0))
            problems += [replace(problem, unreadable=lacks_runs) for problem in found]

    def _add(self, draft: Draft) -> None:
        reader, location = self._reader, self._log.location
        draft.finish()
        files = self._files(draft)
        home = _home(location, files)
        indexed = self._index(draft, home)
        raw = current_shape(draft.manifest)
        recorded_id = raw.get("run_id")
        fallback_id = recorded_id if recorded_id and type(recorded_id) is str else self._derived_id(raw, indexed)
        raw = {"format": MANIFEST_FORMAT, "run_id": fallback_id} | raw
        typed, faults = validate_manifest(raw, fallback_id)
        manifest = ReadManifest(raw, typed, [Damage(None, fault) for fault in faults])
        if not self._makes_sound_events:
            manifest.damage += [Damage(None, f"event {line}: {message}") for line, message in indexed.damage]
        self._loaded.problems += problems_in(location, manifest.damage)
        renumbered = draft.renumbering.numbers(indexed.transcript.steps)
        provenance = Provenance(Form.LOG, home, files, reader=(reader.name, reader.version), renumbered=renumbered)
        run = assemble(typed.run_id, draft.label, reader.name, manifest, indexed, provenance, Integrity.UNSEALED)
        (self._loaded.dependents if draft.may_be_part and not self.is_named else self._loaded.runs).append(run)

    def _store(self, draft: Draft, events: list[Json]) -> None:
        self._name_own_file(events, _home(self._log.location, self._files(draft)))
        if draft not in self._streamed:
            self._streamed[draft] = self._new_stream()
        self._streamed[draft].add(events)

    def _new_stream(self) -> StreamedTranscript | Outline:
        return Outline() if self._is_outlined else StreamedTranscript(self._spool)

    def _index(self, draft: Draft, home: Location) -> Indexed:
        self._name_own_file(events := draft.unstored, home)
        if self._is_outlined or draft in self._streamed or len(events) > _INDEXED_AT_ONCE:
            streamed = self._streamed.pop(draft, None) or self._new_stream()
            for start in range(0, len(events), _INDEXED_AT_ONCE):
                streamed.add(events[start : start + _INDEXED_AT_ONCE])
            return streamed.finish()
        data, indexed = index_drafted(events)
        place_events(indexed, data, None, self._spool)
        return indexed

    def _name_own_file(self, events: list[Json], home: Location) -> None:
        for place in (event.get("origin") for event in events) if home != self._log.location else ():
            if isinstance(place, dict):
                place.setdefault("file", self._log.location.name)

    def _derived_id(self, raw: Json, indexed: Indexed) -> str:
        derived = derived_id(self._reader.name, canonical(_identifying(raw)), indexed.content_sha256.encode())
        # Two trials in one log can be alike in every byte, and are still two.
        self._derived_ids[derived] += 1
        return derived if self._derived_ids[derived] == 1 else f"{derived}-{self._derived_ids[derived]}"

    def _files(self, draft: Draft) -> tuple[EvidenceFile, ...]:
        if self.archive:
            return (self.archive,)
        digests: dict[Location, str] = {one.location: one.sha256 for one in draft.sources if one.sha256}
        return tuple(map(EvidenceFile, digests, digests.values()))


def _identifying(manifest: Json) -> Json:
    """Without the facts that version 1 of the readers did not give, so that ids in scripts keep naming their runs."""
    capture = manifest.get("capture")
    source = capture.get("source") if isinstance(capture, dict) else None
    if not (isinstance(capture, dict) and isinstance(source, dict)):
        return manifest
    kept = {key: value for key, value in source.items() if key not in ("expected_actions", "totals")}
    rest = {key: value for key, value in capture.items() if key != "source"}
    return manifest | {"capture": rest | {"source": kept} if kept or not source else rest}
