"""Everything the verifier is told about one run, freshly parsed from the bytes that were checked."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from viewer.files.splitting import Damage
from viewer.model.event import Event, artifact_references, validate_event
from viewer.model.manifest import Json, Manifest
from viewer.model.run import Integrity
from viewer.model.transcript import Steps
from viewer.seal.fault import Fault
from viewer.seal.seed_state import seed_state_of
from viewer.seal.signatures import Signatures
from viewer.store.digests import Digester
from viewer.store.lines import event_lines, parse_event
from viewer.store.steps import StepBuilder

E_co = TypeVar("E_co", bound=Event, covariant=True)
# The `why` of a gap that a reader adds where another parser could read the log differently.
AMBIGUOUS = "ambiguous"


@dataclass(frozen=True, slots=True)
class Placed(Generic[E_co]):
    event: E_co
    # Events after the last result count with the last step, whose node includes the run's end.
    step: int
    line: int | None
    # Wrong types and repeated keys.
    flaws: tuple[str, ...] = ()
    # It stands in for a line that could not be read, or not in one way only.
    is_lost: bool = False
    # Artifacts that it refers to and the run does not hold.
    missing_artifacts: tuple[str, ...] = ()


@dataclass
class SealState:
    is_sealed: bool = False
    faults: list[Fault] = field(default_factory=list)
    signatures: Signatures = field(default_factory=Signatures)
    # Where the faults' relative file names start.
    root: str = ""
    fingerprint: str | None = None
    bundle_fingerprint: str | None = None
    intake_reader: str | None = None
    uncovered: list[str] = field(default_factory=list)
    removed_runs: list[str] = field(default_factory=list)
    added_runs: list[str] = field(default_factory=list)

    @property
    def integrity(self) -> Integrity:
        return Integrity.BROKEN if self.faults else Integrity.INTACT if self.is_sealed else Integrity.UNSEALED


@dataclass
class Exhibit:
    raw: Json
    manifest: Manifest
    manifest_flaws: list[Damage]
    events: list[Placed[Event]]
    steps: Steps
    artifacts: frozenset[str]
    seal: SealState
    manifest_file: str
    events_file: str
    # Files that are no longer what was opened, and so not what is on screen.
    changed_files: list[str] = field(default_factory=list)

    @property
    def is_seed_state(self) -> bool:
        return bool(self.manifest.generators) and seed_state_of(self.raw) is not None


def place_events(data: bytes, artifacts: frozenset[str], lines_are_evidence: bool) -> tuple[list[Placed[Event]], Steps]:
    """Where the lines are a reader's spool, events take the line that the reader noted instead."""
    builder = StepBuilder(artifacts, Digester())
    opened = []
    for number, _, text in event_lines(data):
        damage: list[Damage] = []
        raw = parse_event(text, number, damage)
        builder.add(raw)
        event, flaws = validate_event(raw)
        is_lost = raw["type"] == "gap" and raw.get("why") in ("damaged", AMBIGUOUS)
        noted = event.origin.get("line") if isinstance(event.origin, dict) else None
        line = number if lines_are_evidence else noted if type(noted) is int else None
        # Walking every payload costs as much as parsing it, so only a line that could spell the key is walked.
        may_refer = b"$artifact" in text or b"\\u00" in text
        missing = tuple(sorted(set(artifact_references(list(raw.values()))) - artifacts)) if may_refer else ()
        opened.append((event, line, () if is_lost else (*(item.message for item in damage), *flaws), is_lost, missing))
    steps, event_steps = builder.finish()
    placed = [
        Placed(event, min(step, len(steps)), line, flaws, is_lost, missing)
        for (event, line, flaws, is_lost, missing), step in zip(opened, event_steps, strict=True)
    ]
    return placed, steps
