"""What one loading job sends back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from viewer.files.location import Location
from viewer.grades.sheet import GradeSheet
from viewer.model.problem import Problem
from viewer.model.run import Run


@dataclass
class Piece:
    """A file whose traces may go on in others. Its runs and problems stand only if it is joined to none."""

    location: Location
    size: int
    reader: str
    # By trace, digests of the ids of its records.
    records: Mapping[str, Sequence[int]]
    runs: list[Run]
    problems: list[Problem]


@dataclass
class Loaded:
    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Runs that stand only if no other run takes their file in, as a continuation or a sub-agent.
    dependents: list[Run] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    # Files met in a folder or archive that are not agent logs.
    skipped: list[str] = field(default_factory=list)
    # Files that hold no runs, but grades for them.
    grades: list[GradeSheet] = field(default_factory=list)
    # Met in a folder or archive.
    cases: list[Location] = field(default_factory=list)
    handovers: list[Location] = field(default_factory=list)
