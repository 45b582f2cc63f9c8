"""Something wrong with an input, reported while the rest is still read."""

from dataclasses import dataclass

from viewer.errors import TrajscopeError, placed


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    line: int | None
    message: str
    # Evidence in this file gave no run at all, so "everything passed" can no longer be said.
    unreadable: bool = False

    @classmethod
    def refusal(cls, error: TrajscopeError, file: object) -> "Problem":
        return cls(error.file or str(file), error.line, error.message, unreadable=True)

    def __str__(self) -> str:
        return placed(self.message, self.file, self.line)
