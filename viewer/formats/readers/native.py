"""A native manifest or transcript that is opened on its own."""

from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, folder_label
from viewer.formats.node import Node
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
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
    for entry in source.matching(lambda entry: is_manifest(entry.value)):
        draft = Draft(source, entry.value["run_id"] if _has_text_id(entry) else source.location.stem, entry)
        draft.manifest = entry.value
        yield draft


def _has_text_id(entry: Node) -> bool:
    return isinstance(entry.value.get("run_id"), str)


def _is_transcript(source: Source) -> Score:
    return Score.LIKELY.when(source.holds(lambda entry: is_event(entry.value) and entry.value["type"] in EVENT_MODELS))


def read_transcript(source: Source) -> Iterator[Draft]:
    draft = Draft(source, folder_label(source))
    for entry in source.entries():
        draft.show_losses(source, entry.losses_passed)
        if entry.is_broken:
            continue
        if fault := shape_fault(entry.value):
            entry.remark(f"is not an event: {fault}")
        draft.events.append(damage_gap(fault) if fault else entry.value)
    draft.finish()
    # The events keep the numbers they were recorded with, so a gap put among them has none.
    for event in draft.events:
        if event["type"] == "gap" and event.get("why") in ("damaged", "ambiguous") and "origin" in event:
            event.pop("seq", None)
    yield draft


MANIFEST_READER = Reader(
    "manifest",
    "trajscope manifest or environment manifest",
    lambda source: Score.POSSIBLE.when(source.holds(lambda entry: is_manifest(entry.value))),
    _read_manifests,
)
TRANSCRIPT_READER = Reader("transcript", "trajscope transcript", _is_transcript, read_transcript)
