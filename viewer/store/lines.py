"""Parses native events, one JSON object a line. A line that cannot be read becomes a gap in its place."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

from viewer.files.jsontext import NotJson, parse
from viewer.files.splitting import Damage, duplicate_message
from viewer.model.manifest import Json


def event_lines(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Line number, offset and bytes of each line that is not blank."""
    stream = io.BytesIO(data)
    offset = stream.seek(len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0)
    for number, line in enumerate(stream, 1):
        if not line.isspace():
            # A crash can leave a block of NUL bytes, with the next good event straight after it.
            good = line.rfind(b"\0{") + 1 if line.find(0) >= 0 else 0
            if good:
                yield number, offset, line[:good]
            yield number, offset + good, line[good:]
        offset += len(line)


def parse_event(line: bytes, number: int, damage: list[Damage]) -> Json:
    duplicates: list[str] = []
    try:
        event = parse(line, duplicates)
        fault = shape_fault(event)
    except NotJson as error:
        fault = "holds NUL bytes" if line.find(0) >= 0 else error.message
    if fault:
        damage.append(Damage(number, fault))
        return damage_gap(f"line {number}: {fault}")
    if duplicates:
        damage.extend(Damage(number, duplicate_message(key)) for key in duplicates)
    parsed: Json = event
    return parsed


def damage_gap(note: str) -> Json:
    return {"type": "gap", "what": "events", "why": "damaged", "note": note}


def shape_fault(event: Any) -> str | None:
    if type(event) is not dict:
        return "an event should be a JSON object"
    kind = event.get("type")
    if type(kind) is not str:
        return "type should be text" if "type" in event else "type is missing"
    if kind == "action" and type(event.get("name")) is not str:
        return "an action's name should be text"
    return None
