"""A native manifest or transcript that is opened on its own."""

from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, Reader
from viewer.formats.source import Node, Source
from viewer.model.event import EVENT_MODELS
from viewer.model.manifest import FLAT_SECTIONS, MANIFEST_FAMILY, Manifest
from viewer.store.lines import damage_gap, shape_fault


def is_manifest(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if str(value.get("format")).startswith(MANIFEST_FAMILY):
        return True
    # Many tools write a `run_id`, so it counts only alone or beside sections of ours.
    sections = value.keys() - {"run_id", "format"}
    return "run_id" in value and (not sections or bool(sections & {*Manifest.model_fields, *FLAT_SECTIONS}))


def is_event(value: Any) -> bool:
    return isinstance(value, dict) and "seq" in value and isinstance(value.get("type"), str)


def _read_manifests(source: Source) -> Iterator[Draft]:
    for entry in source.entries():
        if is_manifest(entry.value):
            draft = Draft(source, entry.value["run_id"] if _has_text_id(entry) else source.location.stem)
            draft.manifest = entry.value
            yield draft


def _has_text_id(entry: Node) -> bool:
    return isinstance(entry.value.get("run_id"), str)


def _is_transcript(source: Source) -> bool:
    return any(is_event(entry.value) and entry.value["type"] in EVENT_MODELS for entry in source.entries())


def read_transcript(source: Source) -> Iterator[Draft]:
    draft = Draft(source, source.location.parent.name + "/" + source.location.stem)
    placed = [(damage.line or 0, damage_gap(damage.message)) for damage in source.records.lost]
    for entry in source.entries():
        if fault := shape_fault(entry.value):
            entry.fault(f"is not an event: {fault}")
            source.claim_faults()
        placed.append((entry.line or 0, damage_gap(fault) if fault else entry.value))
    draft.events = [event for _, event in sorted(placed, key=lambda pair: pair[0])]
    yield draft


MANIFEST_READER = Reader(
    "manifest",
    "trajscope manifest or environment manifest",
    lambda source: any(is_manifest(entry.value) for entry in source.entries()),
    _read_manifests,
)
TRANSCRIPT_READER = Reader("transcript", "trajscope transcript", _is_transcript, read_transcript)
