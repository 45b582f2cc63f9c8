"""Makes an open Run from a native manifest and transcript, wherever they came from."""

from dataclasses import dataclass
from hashlib import sha256

from viewer.errors import TooNew
from viewer.files.jsonforms import canonical, comparable, dump_line
from viewer.files.jsontext import NotJson, parse
from viewer.files.location import Location
from viewer.files.splitting import Damage, as_utf8, duplicate_message
from viewer.model.manifest import Json, Manifest, current_shape, validate_manifest
from viewer.model.problem import Problem
from viewer.model.run import Integrity, Provenance, Run, Summary
from viewer.model.sections import split_sections
from viewer.seal.seed_state import seed_state_faults
from viewer.store.blocks import hash_blocks
from viewer.store.digests import digest
from viewer.store.index import Indexed
from viewer.store.spool import Spool


@dataclass
class ReadManifest:
    raw: Json
    typed: Manifest
    damage: list[Damage]


def read_manifest(data: bytes, fallback_id: str, refuse_newer: bool = True) -> ReadManifest:
    """Whatever can be read of a stored manifest, with what is wrong with the rest."""
    duplicates: list[str] = []
    damage = []
    try:
        if not data.strip():
            raise NotJson("the file is empty")
        raw = parse(as_utf8(data), duplicates)
        if not isinstance(raw, dict):
            raise NotJson("a manifest should be a JSON object")
        raw = current_shape(raw)
    except (NotJson, TooNew) as error:
        if isinstance(error, TooNew) and refuse_newer:
            raise
        raw = {"run_id": fallback_id}
        damage.append(Damage(error.line, error.message))
    typed, faults = validate_manifest(raw, fallback_id)
    damage += [Damage(None, message) for message in (*map(duplicate_message, duplicates), *faults)]
    return ReadManifest(raw, typed, damage)


def derived_id(prefix: str, *content: bytes) -> str:
    return f"{prefix}-{sha256(b'/'.join(content)).hexdigest()[:12]}"


def place_events(
    indexed: Indexed, data: bytes, location: Location | None, spool: Spool, known_sha256: str | None = None
) -> None:
    """Points the index at a plain file holding `data`: the evidence itself if it is one, else the spool."""
    transcript = indexed.transcript
    transcript.sha256 = known_sha256 or sha256(data).hexdigest()
    transcript.block_hashes = hash_blocks(data, transcript.sha256)
    if location and not location.inside:
        transcript.file = location.path
    elif data:
        transcript.file, transcript.start = spool.add(data)


def assemble(
    run_id: str,
    label: str,
    kind: str,
    manifest: ReadManifest,
    indexed: Indexed,
    provenance: Provenance,
    integrity: Integrity,
) -> Run:
    own_faults = seed_state_faults(manifest.raw, "")
    if own_faults:
        integrity = Integrity.BROKEN
    elif own_faults is not None and kind == "seed-state" and integrity is Integrity.UNSEALED:
        integrity = Integrity.INTACT
    content = canonical([run_id, manifest.raw, indexed.content_sha256, sorted(provenance.artifacts)])
    return Run(
        recorded_id=run_id,
        id=run_id,
        label=label,
        format=kind,
        content_sha256=sha256(content).hexdigest(),
        manifest_json=dump_line(manifest.raw),
        summary=_summary(manifest, integrity is Integrity.BROKEN),
        transcript=indexed.transcript,
        provenance=provenance,
        integrity=integrity,
    )


def problems_in(location: Location, damage: list[Damage], most: int = 20) -> list[Problem]:
    problems = [Problem(str(location), line, message) for line, message in damage[:most]]
    if len(damage) > most:
        problems.append(
            Problem(str(location), damage[most].line, f"and {len(damage) - most:,} more problems from here on")
        )
    return problems


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _summary(manifest: ReadManifest, is_broken: bool) -> Summary:
    task, outcome, models = manifest.typed.task, manifest.typed.outcome, manifest.typed.models or {}
    model = models.get("main") or models.get("agent") or next(iter(models.values()), None)
    # Some logs list a run under the served name although they also record the requested one.
    capture = manifest.typed.capture
    listed = (capture.source or {}).get("listed_model") if capture else None
    return Summary(
        task_id=_text(task and task.id),
        task_seed=_text(task and task.seed),
        task_name=task.name if task else None,
        model=listed if isinstance(listed, str) else (model.requested or model.served) if model else None,
        status=outcome.status if outcome else None,
        score=outcome.score if outcome else None,
        section_digests={kind: digest(comparable(fields)) for kind, fields in split_sections(manifest.raw).items()},
        is_broken=is_broken,
        is_repeat=isinstance(replayed := manifest.raw.get("replay_of"), dict) and "experiment" in replayed,
    )
