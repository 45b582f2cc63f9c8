"""Recovers the intact parts of a JSON document that is cut off or damaged within.

Complete values are kept and a broken string or number is dropped. After damage, reading resumes only in the outermost
list: deeper down, the tail of one run could be taken for the rest of another.
"""

import re
from collections.abc import Callable
from typing import Any

from viewer.files.jsontext import NotJson, parse_from
from viewer.files.limits import limits

_BLANK = re.compile(r"[ \t\r\n]*")
_OPENING = re.compile(r'[ \t\r\n]*\{[ \t\r\n]*"[^"\\]*"')
_MOST_TRIES = 1000


class Broken:
    """Marks a container of which part is lost. Losses are counted through the file, from 0."""

    # The losses that lie within it.
    losses: range
    # For each member, how many losses come before it.
    losses_before: dict[Any, int]


class BrokenList(list[Any], Broken):
    pass


class BrokenObject(dict[str, Any], Broken):
    pass


class Salvager:
    def __init__(self, text: str, duplicates: list[str], losses: int, lose: Callable[[int], None]) -> None:
        """`lose` is called with the position of each loss. `losses` is how many the file has had so far."""
        self._text = text
        self._duplicates = duplicates
        self._losses = losses
        self._lose = lose
        self.position = 0

    def salvage(self, start: int) -> Any:
        self.position = start
        return self._container(0, may_resume=True)[0]

    def _peek(self) -> str:
        blank = _BLANK.match(self._text, self.position)
        self.position = blank.end() if blank else self.position
        return self._text[self.position : self.position + 1]

    def _fail(self) -> None:
        self._lose(self.position)
        self._losses += 1

    def _whole(self) -> tuple[bool, Any]:
        try:
            value, end = parse_from(self._text, self.position, self._duplicates)
        except NotJson:
            return False, None
        # A number that runs into the damage may have lost digits.
        if type(value) in (int, float) and self._text[end : end + 1] not in tuple(",]} \t\r\n"):
            return False, None
        self.position = end
        return True, value

    def _container(self, depth: int, may_resume: bool) -> tuple[Any, bool]:
        """What is left of the container here, and whether its end was reached."""
        is_list = self._peek() == "["
        kept: Any = BrokenList() if is_list else BrokenObject()
        kept.losses_before, first_loss, closer = {}, self._losses, "]" if is_list else "}"
        self.position += 1
        while True:
            start = self.position
            is_read = self._member(kept, depth, may_resume and not is_list)
            if is_read and self._peek() in (",", closer):
                self.position += 1
                is_closed = self._text[self.position - 1] == closer
                if is_closed:
                    break
                continue
            if is_read:
                self._fail()
            is_closed = False
            if not (is_list and may_resume and self._resume(kept, start)):
                break
        kept.losses = range(first_loss, self._losses)
        return kept, is_closed

    def _member(self, kept: Any, depth: int, may_resume: bool) -> bool:
        key: Any = len(kept)
        if isinstance(kept, dict):
            is_key, key = self._whole() if self._peek() == '"' else (False, None)
            if not is_key or self._peek() != ":":
                self._fail()
                return False
            self.position += 1
            if key in kept:
                self._duplicates.append(key)
        opener, before = self._peek(), self._losses
        is_read, value = self._whole()
        if not is_read:
            if opener not in ("[", "{") or depth >= limits().json_depth // 4:
                self._fail()
                return False
            value, is_read = self._container(depth + 1, may_resume)
            if not value:
                return is_read
        if isinstance(kept, list):
            kept.append(value)
        else:
            kept[key] = value
        kept.losses_before[key] = before
        return is_read

    def _resume(self, kept: list[Any], failed_at: int) -> bool:
        """Moves to the next item that is laid out like the one before the damage and has the keys they all have."""
        objects = [item for item in kept[-20:] if isinstance(item, dict)]
        objects = [item for item in objects if not isinstance(item, Broken)] or objects
        if not objects or not objects[-1]:
            return False
        common = set(objects[0]).intersection(*objects)
        opening = _OPENING.match(self._text, failed_at)
        indent = opening[0].partition("{")[0] if opening else self._indent_before(failed_at)
        layout = re.escape(indent[indent.rfind("\n") :]) if "\n" in indent else "[, \0]"
        pattern = re.compile(layout + r'(?=\{[ \t\r\n]*"' + re.escape(next(iter(objects[-1]))) + '")')
        for _, found in zip(range(_MOST_TRIES), pattern.finditer(self._text, self.position), strict=False):
            try:
                candidate, _ = parse_from(self._text, found.end(), [])
            except NotJson:
                continue
            if common <= candidate.keys():
                self.position = found.start() if "\n" in indent else found.end()
                return True
        return False

    def _indent_before(self, position: int) -> str:
        """The line break and indent of the line that closed the previous item."""
        line = self._text.rfind("\n", 0, position)
        blank = _BLANK.match(self._text, line) if line >= 0 else None
        return blank[0] if blank else ""
