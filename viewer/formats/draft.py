"""What a reader gives back: one run's manifest and native events, not yet indexed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from viewer.files.jsontext import canonical
from viewer.formats.source import Node, Source
from viewer.model.manifest import Json
from viewer.store.lines import damage_gap


class Draft:
    def __init__(self, source: Source, label: str) -> None:
        self._source = source
        self.label = label
        # Without a `run_id`, one is derived from the content.
        self.manifest: Json = {}
        self.events: list[Json] = []

    def add(self, kind: str, at: Node, **fields: Any) -> None:
        """Appends an event found `at` a place in the source. Fields that are None are left out."""
        self.note_faults()
        self.events.append({"seq": len(self.events), "type": kind, **stated(fields), "origin": at.origin})

    def add_result(self, at: Node, output: Any, **fields: Any) -> None:
        """Appends an observation. Its output is kept even when null, because a null result is still a result."""
        self.add("observation", at, **fields)
        self.events[-1]["output"] = output

    def note_faults(self) -> None:
        for fault in self._source.claim_faults():
            self.events.append({"seq": len(self.events), **damage_gap(fault.message)})


@dataclass(frozen=True)
class Reader:
    name: str
    title: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterable[Draft]]
    # Named in seals. Raise it when the same file starts to give other events.
    version: str = "1"


def stated(fields: Json) -> Json:
    """Leaves out what the source did not record."""
    return {key: value for key, value in fields.items() if value is not None}


def section(**fields: Any) -> Json | None:
    """A manifest section, or None if the source recorded nothing of it."""
    return stated(fields) or None


def content_digest(value: Any) -> str:
    """SHA-256 of text as UTF-8, or of any other value in canonical JSON."""
    data = value.encode("utf-8", "surrogatepass") if isinstance(value, str) else canonical(value)
    return sha256(data).hexdigest()


def optional_digest(value: Any) -> str | None:
    return None if value is None else content_digest(value)


def reward_outcome(reward: float | None, **more: Any) -> Json | None:
    """The outcome of a benchmark that counts only a full reward as success."""
    status = None if reward is None else "success" if reward >= 1 - 1e-6 else "failure"
    return section(status=status, score=reward, **more)
