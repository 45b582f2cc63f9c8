"""A verified run as a replay needs it: plain data, which can be handed to another interpreter."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from viewer.record.values import Json, encode

_INDEX = "tape.json"


@dataclass
class Tape:
    manifest: Json
    events: list[Json]
    # Of each event.
    steps: list[int]
    step_count: int
    artifacts: frozenset[str]
    artifact: Callable[[str], bytes]

    def write(self, folder: Path) -> None:
        for digest in self.artifacts:
            (folder / digest).write_bytes(self.artifact(digest))
        fields = [self.manifest, self.events, self.steps, self.step_count, sorted(self.artifacts)]
        (folder / _INDEX).write_bytes(encode(fields).encode("utf-8", "backslashreplace"))

    @classmethod
    def read(cls, folder: Path) -> "Tape":
        manifest, events, steps, step_count, artifacts = json.loads((folder / _INDEX).read_bytes())
        return cls(manifest, events, steps, step_count, frozenset(artifacts), lambda name: (folder / name).read_bytes())
