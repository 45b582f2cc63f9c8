"""Reviewers' notes, bookmarks and tags. They live apart from the evidence, and outlast a corrected reader."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from viewer.case.anchors import Anchor, anchor_of
from viewer.errors import TrajscopeError
from viewer.model.run import Run
from viewer.model.strict import Strict
from viewer.store.calls import step_of

Kind = Literal["note", "bookmark", "tag"]


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def default_author() -> str:
    return os.environ.get("USER") or os.environ.get("USERNAME") or "reviewer"


def place_in_run(address: str | None, written_on: str | None) -> str:
    """Empty for the run as a whole."""
    if written_on:
        return f"written on step {written_on} as an earlier reader numbered them"
    return f"step {address}" if address else ""


class Note(Strict):
    kind: Kind
    run_id: str
    # The run's content, as it was last read. `source_sha256` and `event` find it again once that differs.
    run_sha256: str
    run_label: str
    source_sha256: str | None = None
    # None for the run as a whole.
    step: int | None = None
    # The address of a sub-agent's call within `step`, such as "5.22".
    call: str | None = None
    event: Anchor | None = None
    # The address that it was written on, where that call cannot be found in the run as it is read now.
    written_on: str | None = None
    text: str = ""
    author: str
    time: str

    @classmethod
    def on(cls, run: Run, step: int | str | None, kind: Kind, text: str, author: str) -> "Note":
        """`step` is a step's number, any call's address, or None for the whole run."""
        unplaced = cls(kind=kind, run_id="", run_sha256="", run_label="", text=text, author=author, time=now())
        return unplaced.moved_to(run, None if step is None else str(step))

    def moved_to(self, run: Run, address: str | None) -> "Note":
        event = None
        # A file that has changed under the window must not cost the reviewer a note.
        with suppress(TrajscopeError):
            event = anchor_of(run, address) if address else None
        return self.model_copy(
            update={
                "run_id": run.recorded_id,
                "run_sha256": run.content_sha256,
                "run_label": run.label,
                "source_sha256": run.provenance.named_files[0].sha256
                if run.provenance.named_files
                else run.transcript.sha256,
                "step": step_of(address) if address else None,
                "call": address if address and "." in address else None,
                "event": event or self.event,
            }
        )

    def unplaced_on(self, run: Run) -> "Note":
        return self.moved_to(run, None).model_copy(update={"written_on": self.address})

    def rewritten(self, text: str, author: str) -> "Note":
        return self.model_copy(update={"text": text, "author": author, "time": now()})

    @property
    def address(self) -> str | None:
        return self.call or (None if self.step is None else str(self.step))

    @property
    def place_in_run(self) -> str:
        return place_in_run(self.address, self.written_on)

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.run_label, self.place_in_run)))

    @property
    def byline(self) -> str:
        return f"{self.author}, {self.time[:16].replace('T', ' ')} UTC"


class Notes:
    """Every change can be undone."""

    def __init__(self) -> None:
        self._versions: list[tuple[Note, ...]] = [()]
        self._at = 0
        # As the case file has them.
        self.saved: set[Note] = set()

    @property
    def all(self) -> tuple[Note, ...]:
        return self._versions[self._at]

    def of(self, run: Run) -> list[Note]:
        return [note for note in self.all if note.run_sha256 == run.content_sha256]

    def tags(self, run: Run) -> list[str]:
        return [note.text for note in self.of(run) if note.kind == "tag"]

    def change(self, add: tuple[Note, ...] = (), remove: tuple[Note, ...] = ()) -> None:
        kept = tuple(note for note in self.all if note not in remove)
        changed = kept + tuple(note for note in add if note not in kept)
        if changed != self.all:
            self._versions[self._at + 1 :] = [changed]
            self._at += 1

    def adopt(self, saved: list[Note]) -> None:
        """Takes in a case's notes. Opening is not an edit, so undo never takes them away."""
        self._versions = [version + tuple(note for note in saved if note not in version) for version in self._versions]

    def move(self, moved: Mapping[Note, Note]) -> None:
        """Puts notes where their calls are now. That is no edit either."""
        self._versions = [tuple(dict.fromkeys(moved.get(note, note) for note in notes)) for notes in self._versions]
        self.saved = {moved.get(note, note) for note in self.saved}

    def can_step(self, by: int) -> bool:
        return 0 <= self._at + by < len(self._versions)

    def step(self, by: int) -> None:
        """-1 undoes, 1 redoes."""
        if self.can_step(by):
            self._at += by
