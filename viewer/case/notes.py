"""Reviewers' notes, bookmarks and tags. They live apart from the evidence, and name runs by content."""

from datetime import UTC, datetime
from typing import Literal

from viewer.model.run import Run
from viewer.model.strict import Strict

Kind = Literal["note", "bookmark", "tag"]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Note(Strict):
    kind: Kind
    run_id: str
    run_sha256: str
    run_label: str
    # None for the run as a whole.
    step: int | None = None
    text: str = ""
    author: str
    time: str

    @classmethod
    def on(cls, run: Run, step: int | None, kind: Kind, text: str, author: str) -> "Note":
        return cls(
            kind=kind,
            run_id=run.recorded_id,
            run_sha256=run.content_sha256,
            run_label=run.label,
            step=step,
            text=text,
            author=author,
            time=_now(),
        )

    def rewritten(self, text: str, author: str) -> "Note":
        return self.model_copy(update={"text": text, "author": author, "time": _now()})

    @property
    def place(self) -> str:
        return self.run_label if self.step is None else f"{self.run_label}, step {self.step}"

    @property
    def byline(self) -> str:
        return f"{self.author}, {self.time[:16].replace('T', ' ')} UTC"


class Notes:
    """Every change can be undone."""

    def __init__(self) -> None:
        self._versions: list[tuple[Note, ...]] = [()]
        self._at = 0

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

    def can_step(self, by: int) -> bool:
        return 0 <= self._at + by < len(self._versions)

    def step(self, by: int) -> None:
        """-1 undoes, 1 redoes."""
        if self.can_step(by):
            self._at += by
