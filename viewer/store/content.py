"""A transcript's content hash. Cases and citations store it, so its definition must not change."""

from collections.abc import Callable
from hashlib import sha256

from viewer.files.jsonforms import canonical
from viewer.model.manifest import Json


class ContentHash:
    """SHA-256 over the events end to end, ignoring line ends, blank lines and where a reader found each event."""

    def __init__(self) -> None:
        self._hash = sha256()

    def add(self, line: bytes, event: Json, normal_form: Callable[[Json], bytes] = canonical) -> None:
        """An event counts as its line, or if it has an origin, as the normal form of the rest of it."""
        if event.get("origin") is None:
            self._hash.update(line.strip())
        else:
            rest = event.copy()
            del rest["origin"]
            self._hash.update(normal_form(rest))

    def add_normal_form(self, text: bytes) -> None:
        self._hash.update(text)

    def add_all(self, lines: list[bytes], events: list[Json]) -> None:
        if [event for event in events if "origin" in event]:
            for line, event in zip(lines, events, strict=True):
                self.add(line, event)
        else:
            self._hash.update(b"".join(map(bytes.strip, lines)))

    def hexdigest(self) -> str:
        return self._hash.hexdigest()
