"""What a report covers and how it is made. Everything here can be sent to a worker process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from viewer.case.casefile import Conclusion
from viewer.case.custody import CustodyEntry
from viewer.case.evidence import Evidence
from viewer.case.notes import Note
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.graph.match import Matching
from viewer.model.manifest import Json
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.seal.trust import TrustedKey
from viewer.verify.request import Request

DEFAULT_TITLE = "Audit report"


class Section(StrEnum):
    """The parts that can be left out. Page one, and what the report does not show, are always there."""

    NOTES = "notes"
    ACTIVITY = "activity"
    GRAPH = "graph"
    DRIFT = "drift"
    STEPS = "steps"
    CHECKS = "checks"
    FINDINGS = "findings"
    REVIEWABILITY = "reviewability"
    EVIDENCE = "evidence"
    METHOD = "method"

    @property
    def heading(self) -> str:
        return {"activity": "What it did", "steps": "Steps around each fork", "checks": "Outcome checks"}.get(
            self, self.capitalize()
        )


class Paper(StrEnum):
    A4 = "a4"
    LETTER = "letter"


class Scope(StrEnum):
    PAIR = "pair"
    FORK = "fork"
    SELECTION = "selection"
    CASE = "case"


@dataclass(frozen=True)
class Limits:
    """How much is shown. Whatever is past a limit is counted, and the report says so."""

    comparisons: int = 40
    # Rows of aligned steps, shared among the comparisons. Each gets at least `fewest_steps`.
    steps: int = 60
    fewest_steps: int = 8
    fields: int = 6
    drift: int = 60
    characters: int = 320
    figures: int = 60
    rows: int = 300


# Typesetting takes about 4 MB a page, so even these have an end.
FULL = Limits(comparisons=300, steps=3000, fields=100, drift=2000, characters=2000, figures=500, rows=3000)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True)
class Options:
    title: str = DEFAULT_TITLE
    case_number: str = ""
    examiner: str = ""
    date: datetime = field(default_factory=_now)
    sections: frozenset[Section] = frozenset(Section)
    paper: Paper = Paper.A4
    full: bool = False
    redact_credentials: bool = True
    patterns: tuple[str, ...] = ()

    @property
    def limits(self) -> Limits:
        return FULL if self.full else Limits()


@dataclass(frozen=True)
class Commission:
    """All that goes into a report."""

    # For each run, every copy of it that is open, the one to show first.
    copies: Sequence[Sequence[Run]]
    scope: Scope
    matching: Matching
    request: Request
    trusted: Sequence[TrustedKey]
    options: Options
    fork_after: int | None = None
    notes: Sequence[Note] = ()
    problems: Sequence[Problem] = ()
    conclusion: Conclusion | None = None
    custody: Sequence[CustodyEntry] = ()
    handovers: Sequence[Location] = ()
    # Entries that stand in for the user's table of tools, as a report that is being rechecked states them.
    tools: list[Json] | None = None

    @classmethod
    def on(
        cls,
        evidence: Evidence,
        runs: Sequence[Run],
        scope: Scope,
        matching: Matching,
        request: Request,
        trusted: Sequence[TrustedKey],
        options: Options,
        fork_after: int | None,
    ) -> "Commission":
        """For some of the open runs, with the examiner's work and the problems."""
        return cls(
            list(map(evidence.copies, runs)),
            scope,
            matching,
            request,
            trusted,
            options,
            fork_after,
            evidence.notes.all,
            evidence.problems,
            evidence.conclusion,
            list(evidence.custody),
            list(evidence.handovers),
        )


def parse_date(text: str) -> datetime:
    """A time without a zone is UTC, so that the same words give the same report anywhere."""
    try:
        moment = datetime.fromisoformat(text)
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise TrajscopeError(f"{text} is not a date such as 2026-03-01 or 2026-03-01T14:30:00Z") from None
    return moment.replace(microsecond=0)
