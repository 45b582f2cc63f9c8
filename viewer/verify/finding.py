"""What rules return, and the answers derived from them."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict


class Mode(StrEnum):
    SEEDED = "seeded"
    EXACT = "exact"
    LIVE = "live"

    @property
    def question(self) -> str:
        return _QUESTIONS[self]


_QUESTIONS = {
    Mode.SEEDED: "Will the seed give the same draws?",
    Mode.EXACT: "Can every recorded value be fed back?",
    Mode.LIVE: "Can the recorded inputs be re-executed on a live model?",
}


class Result(StrEnum):
    """Worst first."""

    FAIL = "fail"
    UNKNOWN = "unknown"
    WARN = "warn"
    PASS = "pass"

    @property
    def blocks(self) -> bool:
        return self in (Result.FAIL, Result.UNKNOWN)

    @property
    def mark(self) -> str:
        return {"fail": "✕", "unknown": "?", "warn": "!", "pass": "✓"}[self]


class Verdict(StrEnum):
    """Worst first."""

    REJECTED = "rejected"
    UNDETERMINED = "undetermined"
    ADMISSIBLE = "admissible"

    @property
    def mark(self) -> str:
        return {"rejected": "✕", "undetermined": "?", "admissible": "✓"}[self]


class Profile(StrEnum):
    FULL = "full"
    LIGHT = "light"


class Finding(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    rule: str
    result: Result
    # Empty for findings about the seal and the signer, which stand apart from replay.
    modes: tuple[Mode, ...]
    message: str
    expected: Any = None
    found: Any = None
    file: str | None = None
    line: int | None = None
    # None where the finding applies from the start.
    step: int | None = None
    seq: int | None = None
    remedy: str | None = None

    @property
    def place(self) -> str:
        parts = (("step", self.step), ("seq", self.seq), ("line", self.line))
        return ", ".join(f"{name} {number}" for name, number in parts if number is not None)
