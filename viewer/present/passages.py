"""Turns a recorded value into what a reader wants to see: prose, code, JSON, a diff or an image, cut into pages."""

import base64
import difflib
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.model.event import referenced_artifact

_PAGE_BYTES = 12_000
_PAGE_LINES = 200
_ONE_LINE = 100
# Indenting is done in Python, at about 5 MB a second; larger JSON is paged as it is.
MOST_INDENTED = 1_000_000
_MOST_DIFFED_LINES = 400
_MOST_BLOCKS = 5000

_PATCH = re.compile(r"^(@@ -\d+(,\d+)? \+\d+(,\d+)? @@|\*\*\* Begin Patch|diff --git )", re.MULTILINE)
_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")
# Only raster formats: an SVG can name other files.
_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_BASE64_IMAGE = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
_EDITS = (("old_str", "new_str"), ("old_string", "new_string"), ("old_text", "new_text"), ("oldText", "newText"))
REASONING = ("reasoning", "thinking", "reasoning_content", "thought")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", *REASONING)
_BLOCKS = (*_TEXT_BLOCKS, "image", "image_url", "input_image", "tool_use", "tool_result", "tool_call")


class Look(StrEnum):
    PROSE = "prose"
    CODE = "code"
    JSON = "json"
    DIFF = "diff"
    IMAGE = "image"


@dataclass
class Passage:
    title: str
    look: Look
    # UTF-8 text, or an image file.
    data: bytes
    tone: str = ""
    page_starts: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self.page_starts = [0] if self.look is Look.IMAGE else list(_page_starts(self.data))

    @classmethod
    def of_text(cls, title: str, look: Look, text: str, tone: str = "") -> "Passage":
        return cls(title, look, text.encode("utf-8", "backslashreplace"), tone)

    def text(self) -> str:
        return "" if self.look is Look.IMAGE else self.data.decode("utf-8", "backslashreplace")

    def page(self, number: int) -> str:
        """Counting from 0. The pages joined are the whole text."""
        start, end, *_ = *self.page_starts[number : number + 2], len(self.data)
        return self.data[start:end].decode("utf-8", "backslashreplace")

    def page_holding(self, text: str) -> int | None:
        at = -1 if self.look is Look.IMAGE else self.data.find(text.encode("utf-8", "backslashreplace"))
        return None if at < 0 else bisect_right(self.page_starts, at) - 1


def _page_starts(data: bytes) -> Iterator[int]:
    start = 0
    while True:
        yield start
        page = data[start : start + _PAGE_BYTES]
        if page.count(b"\n") > _PAGE_LINES:
            start += len(page) - len(page.split(b"\n", _PAGE_LINES)[-1])
        elif start + len(page) == len(data):
            return
        elif (line_end := page.rfind(b"\n")) > _PAGE_BYTES // 2:
            start += line_end + 1
        else:
            start += len(page)
            # Back to the first byte of a character.
            start -= next((back for back in range(4) if data[start - back] & 0xC0 != 0x80), 0)


def json_text(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return json.dumps(value, ensure_ascii=False, indent=2) if _ONE_LINE < len(line) <= MOST_INDENTED else line


class PassageMaker:
    def __init__(self, artifact: Callable[[str], bytes | None] | None = None) -> None:
        """Without `artifact`, references are shown as they are."""
        self._artifact = artifact

    def resolved(self, value: Any) -> Any:
        """For a reference that the run holds: its text or JSON, or its bytes if they are neither."""
        digest = referenced_artifact(value)
        data = self._artifact(digest) if digest and self._artifact else None
        if data is None:
            return value
        try:
            return data if _IMAGE.match(data) else parse_embedded(data.decode())
        except UnicodeDecodeError:
            return data

    def passages(self, title: str, value: Any, look: Look = Look.CODE) -> list[Passage]:
        """`look` is for plain text; anything else is told by its shape."""
        if self._artifact and (digest := referenced_artifact(value)):
            # References within an artifact are not followed, or a few small files could stand for terabytes.
            if (held := self.resolved(value)) is not value:
                return PassageMaker().passages(title, held, look)
            return [Passage.of_text(title, Look.PROSE, f"Not retained: the run holds no artifact {digest}.", "doubt")]
        if isinstance(value, bytes):
            return [Passage(title, Look.IMAGE if _IMAGE.match(value) else Look.CODE, value)]
        if isinstance(value, str):
            if image := _embedded_image(value):
                return [Passage(title, Look.IMAGE, image)]
            if len(value) > MOST_INDENTED or (parsed := parse_embedded(value)) is value:
                return [Passage.of_text(title, Look.DIFF if _PATCH.search(value, 0, 4000) else look, value)]
            value = parsed
        if isinstance(value, list) and len(value) < _MOST_BLOCKS and any(map(_is_turn_or_block, value)):
            return [passage for item in value for passage in self.passages(title, item, look)]
        if isinstance(value, dict) and len(value) < _MOST_BLOCKS:
            return self._object(title, value, look)
        return [Passage.of_text(title, Look.JSON, json_text(value))]

    def _object(self, title: str, value: dict[str, Any], look: Look) -> list[Passage]:
        rest = dict(value)
        passages: list[Passage] = []
        if _is_turn_or_block(value):
            kind = rest.pop("role" if isinstance(value.get("role"), str) else "type")
            is_role = "type" in rest or kind not in _BLOCKS
            title = _joined(title, kind) if is_role or kind not in ("text", "input_text", "output_text") else title
            for key in ("content", "parts", *_TEXT_BLOCKS):
                if rest.get(key):
                    name = _joined(title, key) if key in REASONING and kind not in REASONING else title
                    passages += self.passages(name, rest.pop(key), Look.CODE if kind.startswith("tool") else look)
            rest = {key: item for key, item in rest.items() if item is not None}
        passages += _edit_as_diff(title, rest)
        for key, item in list(rest.items()):
            if _wants_own_passage(item):
                passages += self.passages(
                    _joined(title, key), rest.pop(key), look if key in ("content", "text") else Look.CODE
                )
        if rest or not passages:
            passages.insert(
                len(passages) * _is_turn_or_block(value), Passage.of_text(title, Look.JSON, json_text(rest or value))
            )
        return passages


def _joined(title: str, name: str) -> str:
    return f"{title} · {name}" if title else name


def _is_turn_or_block(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_turn = isinstance(value.get("role"), str) and not value.keys().isdisjoint(("content", "parts", "tool_calls"))
    return is_turn or value.get("type") in _BLOCKS


def _wants_own_passage(value: Any, depth: int = 0) -> bool:
    """Text with lines is unreadable inside JSON, and an image or artifact is not there at all."""
    if isinstance(value, str):
        return _may_be_image(value) or (depth == 0 and ("\n" in value.strip() or len(value) > 3 * _ONE_LINE))
    if isinstance(value, dict):
        is_nested = depth < 2 and any(_wants_own_passage(item, depth + 1) for item in value.values())
        return is_nested or bool(referenced_artifact(value)) or _is_turn_or_block(value)
    return isinstance(value, list) and depth < 2 and any(_wants_own_passage(item, depth + 1) for item in value[:50])


def _may_be_image(text: str) -> bool:
    return len(text) > 40 and (text.startswith(_BASE64_IMAGE) or _DATA_URL.match(text) is not None)


def _embedded_image(text: str) -> bytes | None:
    if not _may_be_image(text):
        return None
    try:
        data = base64.b64decode(_DATA_URL.sub("", text, 1), validate=True)
    except ValueError:
        return None
    return data if _IMAGE.match(data) else None


def _edit_as_diff(title: str, fields: dict[str, Any]) -> list[Passage]:
    """Takes an editing tool's old and new text out of `fields`, and shows them as one diff with every line."""
    for old, new in _EDITS:
        if isinstance(fields.get(old), str) and isinstance(fields.get(new), str):
            before, after = fields[old].split("\n"), fields[new].split("\n")
            if before != after and len(before) + len(after) <= _MOST_DIFFED_LINES:
                del fields[old], fields[new]
                lines = list(difflib.unified_diff(before, after, n=_MOST_DIFFED_LINES, lineterm=""))[3:]
                return [Passage.of_text(_joined(title, f"{old} → {new}"), Look.DIFF, "\n".join(lines))]
    return []
