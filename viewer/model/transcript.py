"""A transcript as offsets and typed columns. Payloads stay on disk until they are shown.

Steps are numbered from 1, so step N is row N - 1. Events after the last result carry the number `count + 1`.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntFlag

from viewer.model.pickling import pickled_by_position

DIGEST_BYTES = 16


class StepFlag(IntFlag):
    NO_RESULT = 1
    # Truncated, or kept only as a reference to an artifact that the run does not hold.
    CUT = 2
    REFUSED = 4
    ERROR = 8
    GAP = 16
    # A gap that may have held actions or results.
    LOST = 32
    BYPASS = 64
    TRANSITION = 128
    NESTED = 256
    # An event of this step is not as it was sealed, or one before it was removed.
    ALTERED = 512


RESULT_UNKNOWN = StepFlag.NO_RESULT | StepFlag.CUT


@pickled_by_position
@dataclass(slots=True)
class Steps:
    # True when the run has no actions and the agent's replies stand in for them.
    are_replies: bool = False
    names: list[str] = field(default_factory=list)
    action_event: "array[int]" = field(default_factory=lambda: array("i"))
    result_event: "array[int]" = field(default_factory=lambda: array("i"))
    # The first step of the batch that each step is in.
    batch: "array[int]" = field(default_factory=lambda: array("i"))
    # `flags` and `message_digests` have one more row than there are steps, for the run's end.
    flags: "array[int]" = field(default_factory=lambda: array("H"))
    action_digests: bytes = b""
    result_digests: bytes = b""
    message_digests: bytes = b""

    def __len__(self) -> int:
        return len(self.names)

    def has(self, step: int, flag: StepFlag) -> bool:
        return bool(self.flags[step - 1] & flag.value)

    def flagged(self, flag: StepFlag) -> set[int]:
        """The steps that have it, the run's end included."""
        bits = flag.value
        return {step for step, flags in enumerate(self.flags, 1) if flags & bits}

    def has_batches(self) -> bool:
        return len(set(self.batch)) < len(self.batch)


def digest_at(column: bytes, step: int) -> bytes:
    return column[(step - 1) * DIGEST_BYTES : step * DIGEST_BYTES]


@pickled_by_position
@dataclass(slots=True)
class Transcript:
    steps: Steps
    offsets: "array[int]"
    lengths: "array[int]"
    lines: Sequence[int]
    event_steps: "array[int]"
    # The evidence itself where that is a plain file of native events, otherwise the spool.
    file: str = ""
    start: int = 0
    size: int = 0
    sha256: str = ""
    # Let one event be read back with proof that the file has not changed under it.
    block_hashes: bytes = b""
    # The positions of lines that could not be read, and for which a gap is shown.
    unreadable: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets)
