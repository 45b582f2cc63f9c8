"""Finds the bytes that an event was read from, with their file and line."""

import json
import re
from dataclasses import dataclass
from typing import Any

from viewer.files.compression import decompress, is_compressed
from viewer.files.splitting import as_utf8
from viewer.files.storage import Storage
from viewer.model.run import EvidenceFile, Form, Run
from viewer.present.passages import Look, Passage
from viewer.seal import layout
from viewer.seal.fault import hex_digest
from viewer.store.artifacts import read_unchanged
from viewer.store.events import read_events, read_lines

_BETWEEN = re.compile(r"[\s,:\0]*")
_skip_value = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).raw_decode


@dataclass
class Original:
    file: EvidenceFile
    line: int | None
    # The JSON pointer to the bytes, within the value that starts on the event's line or within the file.
    pointer: str
    passage: Passage
    # Why the bytes are not quite the file's own, if they are not.
    remark: str = ""


def original_of(run: Run, position: int) -> Original:
    transcript, provenance = run.transcript, run.provenance
    place = read_events(transcript, [position])[0].get("origin")
    place = place if isinstance(place, dict) else {}
    stored = next((file for file in provenance.files if file.sha256 == transcript.sha256), None)
    source = _source(run, place) if provenance.reader or stored is None else None
    if source and (place or stored is None):
        with Storage() as storage:
            data = read_unchanged(storage, source)
            if data.startswith(b"PK") and isinstance(place.get("file"), str):
                entry = source.location.entered() / place["file"]
                data = storage.read(entry)
                source = EvidenceFile(entry, hex_digest(data))
        if found := _within(source, data, place):
            return found
    passage = Passage("", Look.CODE, read_lines(transcript, [position])[0])
    if stored:
        remark = (
            "This is the event as it was sealed; its place in the log is under origin." if provenance.reader else ""
        )
        return Original(stored, transcript.lines[position], "", passage, remark)
    remark = "This event has no one place in the file as text, so it is shown as it was read."
    return Original(source or provenance.files[0], None, str(place.get("pointer", "")), passage, remark)


def _source(run: Run, place: dict[str, Any]) -> EvidenceFile | None:
    """The log that a reader made the event from."""
    files = run.provenance.files
    if run.provenance.form is Form.LOOSE:
        return files[1]
    if run.provenance.form is Form.SEALED:
        files = tuple(file for file in files if str(file.location).endswith(layout.SOURCES + file.sha256))
    if len(files) == 1:
        return files[0]
    if "file" not in place:
        return next((file for file in files if file.location == run.provenance.location), None)
    ending = "/" + str(place["file"]).replace("../", "")
    named = [file for file in files if str(file.location).replace("\\", "/").endswith(ending)]
    return min(named, key=lambda file: len(str(file.location)), default=None)


def _within(file: EvidenceFile, data: bytes, place: dict[str, Any]) -> Original | None:
    utf8 = as_utf8(decompress(data)[0] if is_compressed(data) else data)
    text = utf8.decode("utf-8", "surrogateescape")
    line, pointer = place.get("line"), place.get("pointer", "")
    if not isinstance(pointer, str) or not (pointer or type(line) is int or "file" in place):
        return None
    start = 0
    if type(line) is int and 1 < line <= text.count("\n") + 1:
        start = len(text) - len(text.split("\n", line - 1)[-1])
    try:
        start = _follow(text, _after(text, start), pointer)
        end = _skip_value(text, start)[1]
    except (ValueError, IndexError, RecursionError):
        return None
    passage = Passage("", Look.CODE, text[start:end].encode("utf-8", "surrogateescape"))
    remark = "" if data.endswith(utf8) else "The file is compressed or in UTF-16; this is its text, unpacked, as UTF-8."
    return Original(file, text.count("\n", 0, start) + 1, pointer, passage, remark)


def _after(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _follow(text: str, at: int, pointer: str) -> int:
    """Where the value that a JSON pointer names begins. It stops at JSON that is embedded in a string."""
    for token in pointer.split("/")[1:]:
        opening = text[at]
        if opening not in "[{":
            break
        wanted, found, index = token.replace("~1", "/").replace("~0", "~"), None, 0
        at = _after(text, at + 1)
        while text[at] not in "]}":
            key = str(index)
            if opening == "{":
                key, at = _skip_value(text, at)
                at = _after(text, at)
            # A key can be given twice, and the last is the one that was read.
            if key == wanted:
                found = at
                if opening == "[":
                    break
            at, index = _after(text, _skip_value(text, at)[1]), index + 1
        if found is None:
            raise ValueError(pointer)
        at = found
    return at
