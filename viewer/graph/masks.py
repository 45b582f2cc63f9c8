"""Masks hide noise from matching, never from view."""

import json
import re
from collections.abc import Sequence
from typing import Any

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import canonical, normal_numbers
from viewer.files.jsontext import parse_embedded
from viewer.model.event import referenced_artifact
from viewer.model.manifest import Json
from viewer.model.matching import Mask as Mask
from viewer.model.matching import MaskKind as MaskKind
from viewer.store.digests import Digester

_HIDDEN = "\ufffc"
_MOST_SECONDS = 2.0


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
