"""What a drawing shows of what runs did, as plain data that comes from a worker. Runs go by their content hash.

A tree is drawn before this is known, so nothing here may import `viewer.effects`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from viewer.model.run import Run

if TYPE_CHECKING:
    from viewer.effects.activity import Role

MOST_RUNS = 300
MOST_STEPS = 100_000


def is_worth_reading(runs: Sequence[Run]) -> bool:
    """A larger drawing goes by its tools' names."""
    return 0 < len(runs) <= MOST_RUNS and sum(run.step_count for run in runs) <= MOST_STEPS


class Did(NamedTuple):
    """One call."""

    address: str
    # Such as "edit separable.py", and a second line for where there is room.
    label: str
    detail: str
    # The whole of the value that those were cut from.
    target: str
    role: "Role"
    is_lasting: bool = False
    # ERROR or REFUSED, as StepFlags.
    failure: int = 0
    # The calls of the sub-agents that it started.
    inner: tuple["Did", ...] = ()
    note: str = ""


class Expectation(NamedTuple):
    """An expected action, and what one run made of it."""

    name: str
    arguments: str
    role: "Role"
    # A key of FATES.
    fate: str
    step: int | None


FATES = {"made": "made", "differently": "made differently", "left_out": "left out"}


@dataclass
class Doings:
    # For each step; None for a reply.
    steps: dict[str, list[Did | None]] = field(default_factory=dict)
    # Under `change`, by step: each lasting change that it completed.
    changes: dict[str, dict[int, list[Did]]] = field(default_factory=dict)
    # For runs in neighbouring lanes: a step of each, and whether they make the same lasting change.
    links: dict[tuple[str, str], list[tuple[int, int, bool]]] = field(default_factory=dict)
    expected: dict[str, list[Expectation]] = field(default_factory=dict)
