"""Masks hide noise from matching, never from view."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import canonical, normal_numbers
from viewer.files.jsontext import parse_embedded
from viewer.model.event import referenced_artifact
from viewer.model.manifest import Json
from viewer.store.digests import Digester

if TYPE_CHECKING:
    import regex

PRESETS = {
    "uuids": r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "times": r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?",
    "temp-paths": r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/\s]+/[^/\s]+/T"
    r"|[A-Za-z]:\\[^\s\"']*?\\Temp)[/\\][^/\\\s\"']+",
}
_HIDDEN = "\ufffc"
_MOST_SECONDS = 2.0
_PATH_PART = re.compile(r'\[("(?:[^"\\]|\\.)*")\]|([^.\[\]]+)')


class MaskKind(StrEnum):
    REGEX = "regex"
    # A dotted path into an action's arguments, such as `items[0].id`; `*` stands for any key or position.
    ARGUMENT = "argument"
    PRESET = "preset"
    # The same kind of path, into a result that is JSON.
    RESULT = "result"


@dataclass(frozen=True)
class Mask:
    kind: MaskKind
    text: str

    def __post_init__(self) -> None:
        if self.kind is MaskKind.PRESET and self.text not in PRESETS:
            raise TrajscopeError(f"there is no mask preset {self.text}; choose from {', '.join(PRESETS)}")
        if not self.text:
            raise TrajscopeError("a mask cannot be empty")
        if self.pattern() is None and not self.path():
            raise TrajscopeError(f"the mask {self.text} names no field; write a path such as items[*].id")

    def path(self) -> list[str]:
        try:
            return [json.loads(quoted) if quoted else plain for quoted, plain in _PATH_PART.findall(self.text)]
        except ValueError:
            return []

    def pattern(self) -> "regex.Pattern[str] | None":
        if self.kind in (MaskKind.ARGUMENT, MaskKind.RESULT):
            return None
        import regex

        try:
            return regex.compile(PRESETS[self.text] if self.kind is MaskKind.PRESET else self.text)
        except regex.error as error:
            raise TrajscopeError(f"the mask {self.text} is not a regular expression: {error}") from None

    def __str__(self) -> str:
        return f"/{self.text}/" if self.kind is MaskKind.REGEX else f"{self.kind} {self.text}"


def path_text(parts: Sequence[str | int]) -> str:
    """A path as a mask spells it. A key that holds a dot or a bracket is quoted."""

    def spelt(part: str | int) -> str:
        is_plain = isinstance(part, str) and re.fullmatch(r"[^.\[\]]+", part)
        return f".{part}" if is_plain else f"[{json.dumps(part)}]"

    return "".join(map(spelt, parts)).removeprefix(".")


class MaskingDigester(Digester):
    is_literal = False

    def __init__(self, masks: tuple[Mask, ...]) -> None:
        self.has_masks = bool(masks)
        self._patterns = [pattern for mask in masks if (pattern := mask.pattern())]
        self._paths = [mask.path() for mask in masks if mask.kind is MaskKind.ARGUMENT]
        self._result_paths = [mask.path() for mask in masks if mask.kind is MaskKind.RESULT]

    def hides(self, parts: Sequence[str | int], a: Any, b: Any) -> bool:
        """Whether the masks hide a difference at a path that starts at `arguments`, `result.output` or elsewhere."""
        paths = [["arguments", *path] for path in self._paths]
        paths += [["result", "output", *path] for path in self._result_paths]
        for path in paths:
            if all(wanted in (str(part), "*") for wanted, part in zip(path, parts, strict=False)):
                a, b = _without(a, path[len(parts) :]), _without(b, path[len(parts) :])
        return canonical(self.content(a)) == canonical(self.content(b))

    def result(self, event: Json) -> bytes:
        return super().result(event | {"output": self.output(event.get("output"))})

    def output(self, output: Any) -> Any:
        """Without the masked fields of a result that is JSON."""
        fields = parse_embedded(output) if self._result_paths else None
        if not isinstance(fields, dict | list) or referenced_artifact(fields):
            return output
        for path in self._result_paths:
            fields = _without(fields, path)
        return fields

    def arguments(self, arguments: Any) -> Any:
        for path in self._paths:
            arguments = _without(arguments, path)
        return self.content(arguments)

    def content(self, value: Any) -> Any:
        # Masking the hash in a reference would make different payloads look equal.
        if not self._patterns or referenced_artifact(value):
            return value
        if isinstance(value, dict):
            return {key: self.content(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.content(item) for item in value]
        if isinstance(value, str):
            return self._hide(value)
        if type(value) in (int, float):
            text = str(normal_numbers(value))
            return value if (hidden := self._hide(text)) == text else hidden
        return value

    def _hide(self, text: str) -> str:
        for pattern in self._patterns:
            try:
                text = pattern.sub(_HIDDEN, text, timeout=_MOST_SECONDS)
            except TimeoutError:
                raise TrajscopeError(f"the mask /{pattern.pattern}/ takes too long to match; simplify it") from None
        return text


def _without(value: Any, path: list[str]) -> Any:
    if not path:
        return _HIDDEN
    head, *rest = path
    if isinstance(value, dict):
        return {
            key: _without(item, rest) if head in (key, "*") else item
            for key, item in value.items()
            if rest or head not in (key, "*")
        }
    if isinstance(value, list):
        return [_without(item, rest) if head in (str(at), "*") else item for at, item in enumerate(value)]
    return value
