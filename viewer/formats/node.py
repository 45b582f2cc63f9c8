"""A value in a parsed file, with its place there.

A value of the wrong type never raises. It is reported with its place and reads as absent, so one odd field
costs only itself.
"""

import re
from collections.abc import Iterator
from itertools import starmap
from typing import TYPE_CHECKING, Any, TypeVar

from viewer.files.jsontext import parse_embedded
from viewer.files.salvage import Broken
from viewer.files.splitting import Damage
from viewer.model.manifest import Json
from viewer.text import show_value
from viewer.text.times import time_text

if TYPE_CHECKING:
    from viewer.formats.source import Source

T = TypeVar("T")
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_TYPE_KEYS = ("type", "kind", "event", "eventType", "role")
# Makes a node in two thirds of the time that calling the class takes.
_blank = object.__new__


class Node:
    __slots__ = ("_is_lenient", "_losses_before", "line", "pointer", "source", "value")

    def __init__(
        self, source: "Source", value: Any, line: int | None, pointer: str = "", losses: int = 0, lenient: bool = False
    ) -> None:
        self.source = source
        self.value = value
        self.line = line
        self.pointer = pointer
        self._losses_before = losses
        self._is_lenient = lenient

    def _child(self, key: str | int, value: Any) -> "Node":
        losses = self._losses_before
        if isinstance(self.value, Broken):
            losses = self.value.losses_before.get(key, self.value.losses.stop)
        step = key.replace("~", "~0").replace("/", "~1") if isinstance(key, str) else key
        pointer = self.pointer if self._is_lenient else f"{self.pointer}/{step}"
        return Node(self.source, value, self.line, pointer, losses, self._is_lenient)

    def __getitem__(self, key: str) -> "Node":
        # Readers spend most of their time here, so a plain key in a sound or absent object skips the general path.
        fields = self.value
        if not ((type(fields) is dict or fields is None) and key.isidentifier()):
            return self._child(key, (self.object() or {}).get(key))
        child = _blank(Node)
        child.source, child.line, child._losses_before = self.source, self.line, self._losses_before
        child.value = fields.get(key) if fields else None
        child._is_lenient = is_lenient = self._is_lenient
        child.pointer = self.pointer if is_lenient else f"{self.pointer}/{key}"
        return child

    def __iter__(self) -> Iterator["Node"]:
        if self.value is None:
            return iter(())
        if type(self.value) is not list:
            return starmap(self._child, enumerate(self._typed(list, "a list") or ()))
        if self._is_lenient:
            return map(self.holding, self.value)
        source, line, pointer, losses = self.source, self.line, self.pointer, self._losses_before
        return (Node(source, value, line, f"{pointer}/{at}", losses) for at, value in enumerate(self.value))

    def get(self, key: str) -> Any:
        """The same as `self[key].value`, without making a node."""
        return self.value.get(key) if type(self.value) is dict else None if self.value is None else self[key].value

    def text_at(self, key: str) -> str | None:
        """The same as `self[key].text()`, making a node only for a fault."""
        if type(self.value) is dict and (type(value := self.value.get(key)) is str or value is None):
            return value
        return None if self.value is None else self[key].text()

    def name_at(self, key: str) -> str | None:
        """The same as `self[key].name()`, making a node only if it is not text."""
        if type(self.value) is dict and (type(value := self.value.get(key)) is str or value is None):
            return value
        return None if self.value is None else self[key].name()

    def __bool__(self) -> bool:
        return self.value is not None

    def has(self, *keys: str) -> bool:
        """For recognising a format: reports nothing, and treats null as absent."""
        fields = self.value
        if not isinstance(fields, dict):
            return False
        for key in keys:  # noqa: SIM110
            if fields.get(key) is None:
                return False
        return True

    def first(self, *keys: str) -> "Node":
        """The first of these fields that is there."""
        fields = self.value if type(self.value) is dict else self.object() or {}
        for key in keys:
            if fields.get(key) is not None:
                return self[key]
        return self[keys[0]]

    def get_first(self, *keys: str) -> Any:
        """The same as `self.first(*keys).value`, without making a node."""
        fields = self.value if type(self.value) is dict else self.object() or {}
        for key in keys:
            if (value := fields.get(key)) is not None:
                return value
        return None

    def each(self) -> list["Node"]:
        """The items of a list; any other value stands for a list of one."""
        return list(self) if isinstance(self.value, list) else [self] if self else []

    def object(self) -> Json | None:
        return self.value if type(self.value) is dict else self._typed(dict, "an object")

    def text(self) -> str | None:
        return self.value if type(self.value) is str or self.value is None else self._typed(str, "text")

    def number(self) -> float | None:
        if isinstance(self.value, str) and _NUMBER.fullmatch(self.value):
            return int(self.value) if self.value.lstrip("-").isdecimal() else float(self.value)
        return self.value if type(self.value) is int else self._typed(float, "a number")

    def name(self) -> str | None:
        """An identifier, which producers write as text or as a whole number."""
        if type(self.value) is str or self.value is None:
            return self.value
        # A pass through a data frame turns 3 into 3.0.
        is_whole = type(self.value) is int or (type(self.value) is float and self.value.is_integer())
        return str(int(self.value)) if is_whole else self.text()

    def time(self) -> str | None:
        return time_text(self.value)

    def parsed(self) -> "Node":
        """This node, or the object or array that its text spells."""
        value = parse_embedded(self.value)
        return Node(self.source, value, self.line, self.pointer, self._losses_before, self._is_lenient)

    def holding(self, value: Any) -> "Node":
        """A value worked out from this node. It keeps this place, and may have any shape without being a fault."""
        node = _blank(Node)
        node.source, node.line, node._losses_before = self.source, self.line, self._losses_before
        node.value, node.pointer, node._is_lenient = value, self.pointer, True
        return node

    def lenient(self) -> "Node":
        return self if self._is_lenient else self.holding(self.value)

    def without(self, *keys: str) -> Json:
        """The remaining fields that are not null."""
        return {key: value for key, value in (self.object() or {}).items() if key not in keys and value is not None}

    @property
    def is_broken(self) -> bool:
        """Whether part of this value was lost to damage."""
        return isinstance(self.value, Broken)

    @property
    def losses_passed(self) -> int:
        """How many of the file's losses lie before the end of this value."""
        return self.value.losses.stop if isinstance(self.value, Broken) else self._losses_before

    @property
    def origin(self) -> Json:
        place: Json = {"file": self.source.name_in_log} if self.source.name_in_log else {}
        if self.line:
            place["line"] = self.line
        if self.pointer:
            place["pointer"] = self.pointer
        return place

    def fault(self, message: str) -> None:
        """Reports a problem here, which the run being read shows as a gap."""
        self.source.log.unclaimed.append((self.source, self.remark(message)))

    def remark(self, message: str) -> Damage:
        """Reports a problem here through which nothing is lost."""
        damage = Damage(self.line, f"{self.pointer or 'the record'} {message}")
        self.source.log.report(self.source.location, damage)
        return damage

    def stray(self, kind: str | None = None) -> None:
        """Reports a record that was not understood, and whose run is not known.

        It is a gap in each run that is read from the whole file. If there is none, it may have been a run itself.
        """
        kind = kind or record_type(self)
        if not self.is_broken:
            self.source.log.count_unread(self, kind)
            self.source.log.unplaced.add((self.source.location, kind))
            self.source.strays.setdefault(kind, self.origin)

    def _typed(self, kind: type[T], wanted: str) -> T | None:
        if isinstance(self.value, kind):
            return self.value
        if self.value is not None and not self._is_lenient:
            self.fault(f"should be {wanted}, not {show_value(self.value, 40)}")
        return None


def record_type(record: Node) -> str | None:
    fields = record.value if isinstance(record.value, dict) else {}
    for key in _TYPE_KEYS:
        if isinstance(kind := fields.get(key), str):
            return kind
    return None
