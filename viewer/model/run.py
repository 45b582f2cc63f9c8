"""A run as it is held while open: small, picklable, and pointing at its evidence."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.model.manifest import Json, Manifest, validate_manifest
from viewer.model.pickling import pickled_by_position
from viewer.model.sections import Category
from viewer.model.transcript import Transcript
from viewer.text import show_value

_SUCCEEDED: dict[str | None, bool] = {"success": True, "failure": False, "error": False}


class Integrity(StrEnum):
    INTACT = "intact"
    BROKEN = "broken"
    UNSEALED = "unsealed"


class Signer(StrEnum):
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"
    INVALID = "invalid"
    UNSIGNED = "unsigned"


class Form(StrEnum):
    LOOSE = "loose"
    SEALED = "sealed"
    # Made by a reader from a file in another layout.
    LOG = "log"


class EvidenceFile(NamedTuple):
    location: Location
    sha256: str


# Without slots, as is Summary: a frozen class with them is pickled by slow Python code.
@dataclass(frozen=True)
class Provenance:
    form: Form
    # The run's folder, or the log file.
    location: Location
    # What was read, with its hash at the time, unless it is among `sealed_files`.
    named_files: tuple[EvidenceFile, ...]
    artifacts: frozenset[str] = frozenset()
    bundle: Location | None = None
    bundle_fingerprint: str | None = None
    fingerprint: str | None = None
    # Name and version of the reader that made the events, if one did.
    reader: tuple[str, str] | None = None
    # Names within `location`, with their hashes: a third of the memory of whole locations.
    sealed_files: tuple[tuple[str, str], ...] = ()
    # Today's number for each step that version 1 of the reader gave, 0 for one that it no longer gives.
    # None where the numbers are unchanged, and empty where they cannot be mapped.
    renumbered: tuple[int, ...] | None = None

    @property
    def path(self) -> str:
        """What to open to get the run back."""
        return (self.bundle or self.location).path

    @property
    def files(self) -> tuple[EvidenceFile, ...]:
        sealed = (EvidenceFile(self.location / name, digest) for name, digest in self.sealed_files)
        return (*sealed, *self.named_files) if self.sealed_files else self.named_files


class Grade(NamedTuple):
    """An outcome from outside the record."""

    status: str | None
    score: float | None
    # The name of the file or folder of grades, and the hash of the file that holds this one.
    source: str
    sha256: str


@dataclass(frozen=True)
class Summary:
    """What lists and trees need of the manifest, so that they need not parse it."""

    task_id: str | None
    task_seed: str | None
    task_name: str | None
    model: str | None
    status: str | None
    score: Any
    section_digests: dict[Category, bytes]
    # The seal is, so that all of this is only claimed.
    is_broken: bool = False
    # It says that it is one of the replays of a repeated what-if.
    is_repeat: bool = False
    # Where `status` and `score` come from, if not from the record; and then the summary without it.
    grade: Grade | None = None
    ungraded: "Summary | None" = None

    def graded(self, grade: Grade | None) -> "Summary":
        own = self.ungraded or self
        if grade is None:
            return own
        # A run that crashed is bound to fail its grading, which says no more of it.
        status = own.status if own.is_crash and grade.status == "failure" else grade.status or own.status
        return replace(own, status=status, score=grade.score, grade=grade, ungraded=own)

    @property
    def is_crash(self) -> bool:
        """It died of an API or harness error, so it says nothing of the agent, whatever grade it got."""
        return "error" in (self.status, self.ungraded and self.ungraded.status)

    @property
    def task_key(self) -> tuple[str | None, str | None]:
        return self.task_id, self.task_seed

    @property
    def succeeded(self) -> bool | None:
        return _SUCCEEDED.get(self.status)

    @property
    def believed(self) -> bool | None:
        """Whether to show the run as a success or a failure."""
        return None if self.is_broken else self.succeeded

    @property
    def outcome_mark(self) -> str:
        return "?" if self.is_broken else {True: "✓", False: "✕", None: "–"}[self.succeeded]

    @property
    def stated_outcome(self) -> str:
        score = None if self.score is None else show_value(self.score, 12)
        stated = ", ".join(filter(None, (self.status, score))) or "not recorded"
        return f"{stated} (outside grade)" if self.grade else stated

    @property
    def outcome_text(self) -> str:
        is_claimed = self.is_broken and (self.status or self.score is not None)
        return f"claimed {self.stated_outcome}" if is_claimed else self.stated_outcome


@pickled_by_position
@dataclass(slots=True, eq=False)
class Run:
    recorded_id: str
    # The recorded id, with "@<content hash>" added while another open run claims the same one.
    id: str
    label: str
    format: str
    content_sha256: str
    # The manifest in today's shape, as JSON: a tenth of the memory of the parsed object.
    manifest_json: bytes
    summary: Summary
    transcript: Transcript
    provenance: Provenance
    # As found on opening. The verifier does not rely on it.
    integrity: Integrity

    @property
    def step_count(self) -> int:
        return len(self.transcript.steps.names)

    @property
    def tools(self) -> list[str]:
        steps = self.transcript.steps
        return [] if steps.are_replies else steps.names

    def raw_manifest(self) -> Json:
        manifest: Json = parse(self.manifest_json)
        return manifest

    def manifest(self) -> Manifest:
        return validate_manifest(self.raw_manifest(), self.recorded_id)[0]
