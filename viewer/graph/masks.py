"""Masks hide noise from matching, never from view."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import regex

from viewer.errors import TrajscopeError
from viewer.store.digests import Digester

PRESETS = {
    "uuids": r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "times": r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?",
    "temp-paths": r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/\s]+/[^/\s]+/T"
    r"|[A-Za-z]:\\[^\s\"']*?\\Temp)[/\\][^/\\\s\"']+",
}
_HIDDEN = "\ufffc"
_MOST_SECONDS = 2.0


class MaskKind(StrEnum):
    REGEX = "regex"
    # A dotted path into an action's arguments, such as `items[0].id`; `*` stands for any key or position.
    ARGUMENT = "argument"
    PRESET = "preset"


@dataclass(frozen=True)
class Mask:
    kind: MaskKind
    text: str

    def __post_init__(self) -> None:
        if self.kind is MaskKind.PRESET and self.text not in PRESETS:
            raise TrajscopeError(f"there is no mask preset {self.text}; choose from {', '.join(PRESETS)}")
        if not self.text:
            raise TrajscopeError("a mask cannot be empty")
        self.pattern()

    def pattern(self) -> "regex.Pattern[str] | None":
        if self.kind is MaskKind.ARGUMENT:
            return None
        try:
            return regex.compile(PRESETS[self.text] if self.kind is MaskKind.PRESET else self.text)
        except regex.error as error:
            raise TrajscopeError(f"the mask {self.text} is not a regular expression: {error}") from None

    def __str__(self) -> str:
        return f"/{self.text}/" if self.kind is MaskKind.REGEX else f"{self.kind} {self.text}"


class MaskingDigester(Digester):
    def __init__(self, masks: tuple[Mask, ...]) -> None:
        self._patterns = [pattern for mask in masks if (pattern := mask.pattern())]
        self._paths = [regex.findall(r"[^.\[\]]+", mask.text) for mask in masks if mask.kind is MaskKind.ARGUMENT]

    def arguments(self, arguments: Any) -> Any:
        for path in self._paths:
            arguments = _without(arguments, path)
        return self.content(arguments)

    def content(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.content(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.content(item) for item in value]
        if isinstance(value, str):
            return self._hide(value)
        if type(value) in (int, float) and (hidden := self._hide(str(value))) != str(value):
            return hidden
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
