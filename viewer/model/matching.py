"""What a user chooses about matching steps, and a case keeps: a rule and masks. `graph` applies them."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from viewer.errors import TrajscopeError

if TYPE_CHECKING:
    import regex

PRESETS = {
    "uuids": r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "times": r"\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?",
    "temp-paths": r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/\s]+/[^/\s]+/T"
    r"|[A-Za-z]:\\[^\s\"']*?\\Temp)[/\\][^/\\\s\"']+",
}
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


class MatchRule(StrEnum):
    TOOL = "tool"
    ACTION = "action"
    RESULT = "result"
    MESSAGES = "messages"
    EFFECT = "effect"
    CHANGE = "change"

    @property
    def needs_effects(self) -> bool:
        """If so, keys come from `tracks`, and not from a run's steps alone."""
        return self in (MatchRule.EFFECT, MatchRule.CHANGE)

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    MatchRule.TOOL: "the tool name",
    MatchRule.ACTION: "the tool name and arguments",
    MatchRule.RESULT: "the action and its result",
    MatchRule.MESSAGES: "the action, its result and every message",
    MatchRule.EFFECT: "the kinds and targets of their effects",
    MatchRule.CHANGE: "the lasting change that they make",
}


@dataclass(frozen=True)
class Matching:
    rule: MatchRule = MatchRule.ACTION
    masks: tuple[Mask, ...] = ()

    def __str__(self) -> str:
        return f"match: {self.rule} · " + (f"masks: {', '.join(map(str, self.masks))}" if self.masks else "no masks")
