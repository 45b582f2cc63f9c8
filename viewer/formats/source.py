"""What a reader is given: a parsed file, walked through nodes that know their place in it.

A value of the wrong type never raises. It is reported with its place and reads as absent, so one odd field
costs only itself.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from viewer.files.jsontext import parse_embedded
from viewer.files.location import Location
from viewer.files.records import Damage, Records
from viewer.model.manifest import Json
from viewer.text import show_value

T = TypeVar("T")


class Node:
    __slots__ = ("_source", "line", "pointer", "value")

    def __init__(self, source: "Source", value: Any, line: int | None, pointer: str = "") -> None:
        self._source = source
        self.value = value
        self.line = line
        self.pointer = pointer

    def __getitem__(self, key: str) -> "Node":
        value = (self.object() or {}).get(key)
        return Node(self._source, value, self.line, f"{self.pointer}/{key.replace('~', '~0').replace('/', '~1')}")

    def __iter__(self) -> Iterator["Node"]:
        for position, value in enumerate(self._typed(list, "a list") or ()):
            yield Node(self._source, value, self.line, f"{self.pointer}/{position}")

    def __bool__(self) -> bool:
        return self.value is not None

    def has(self, *keys: str) -> bool:
        """For recognising a format: reports nothing, and treats null as absent."""
        return isinstance(self.value, dict) and all(self.value.get(key) is not None for key in keys)

    def object(self) -> Json | None:
        return self._typed(dict, "an object")

    def text(self) -> str | None:
        return self._typed(str, "text")

    def number(self) -> float | None:
        return self.value if type(self.value) is int else self._typed(float, "a number")

    def name(self) -> str | None:
        """An identifier, which producers write as text or as a whole number."""
        return str(self.value) if type(self.value) is int else self.text()

    def parsed(self) -> "Node":
        """This node, or the object or array that its text spells."""
        return Node(self._source, parse_embedded(self.value), self.line, self.pointer)

    def without(self, *keys: str) -> Json:
        """The remaining fields that are not null."""
        return {key: value for key, value in (self.object() or {}).items() if key not in keys and value is not None}

    @property
    def origin(self) -> Json:
        return {key: value for key, value in (("line", self.line), ("pointer", self.pointer)) if value}

    def fault(self, message: str) -> None:
        self._source.report(Damage(self.line, f"{self.pointer or 'the record'} {message}"))

    def _typed(self, kind: type[T], wanted: str) -> T | None:
        if isinstance(self.value, kind):
            return self.value
        if self.value is not None:
            self.fault(f"should be {wanted}, not {show_value(self.value, 40)}")
        return None


class Source:
    def __init__(self, location: Location, records: Records) -> None:
        self.location = location
        self.records = records
        self.faults: dict[Damage, None] = {}
        self._unclaimed: list[Damage] = []

    def documents(self) -> list[Node]:
        """The file's top-level values."""
        alone = len(self.records.intact) == 1 and not self.records.lost
        return [Node(self, value, None if alone else line) for value, line in self.records.intact]

    def entries(self) -> list[Node]:
        """The top-level values with arrays opened, so that an array and lines read the same."""
        return [entry for node in self.documents() for entry in (node if isinstance(node.value, list) else [node])]

    def report(self, fault: Damage) -> None:
        if fault not in self.faults:
            self.faults[fault] = None
            self._unclaimed.append(fault)

    def claim_faults(self) -> list[Damage]:
        """The faults met since the last call, for the run being read to show as gaps."""
        claimed, self._unclaimed = self._unclaimed, []
        return claimed
