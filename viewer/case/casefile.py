"""The `.trajcase` file: the evidence's places and hashes, how it was viewed and checked, and the examiner's work."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import Field, ValidationError

from viewer.case.custody import CustodyEntry
from viewer.case.notes import Note, now
from viewer.errors import TrajscopeError, cause_of
from viewer.files.atomic import write_atomically
from viewer.files.jsonforms import dump_pretty
from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.files.splitting import as_utf8
from viewer.files.storage import open_regular
from viewer.grades.sheet import GradeSheet
from viewer.model.matching import Mask, MaskKind, Matching, MatchRule
from viewer.model.run import Form, Run
from viewer.model.strict import Strict, check_version, type_faults
from viewer.seal import layout
from viewer.seal.layout import CASE_SUFFIX
from viewer.verify.finding import Mode, Profile
from viewer.verify.request import Request
from viewer.verify.target import Target

_FAMILY = "trajscope.case/"
_VERSION = 2
_HEAD_BYTES = 256


class Source(Strict):
    """A file that a run was read from."""

    # From the evidence's path, with "/" between the parts; empty if it is that file itself.
    name: str
    # Where the file is an archive: the entry that was hashed.
    inside: list[str] = Field(default_factory=list)
    sha256: str


class Landmark(Source):
    """The file by which moved evidence is recognised."""

    size: int


class CaseRun(Strict):
    """Named by its first source and its id. While `content_sha256` still agrees, no more need be asked."""

    id: str
    label: str | None = None
    # Empty for a sealed run, which no reader can change, and in a case of version 1, which hashed only the landmark.
    sources: list[Source] = Field(default_factory=list)
    # The name and version of the reader that gave its steps. A case of version 1 leaves the name empty.
    reader: list[str] | None = None
    content_sha256: str
    # The name of the group it was put in by hand.
    group: str | None = None

    @property
    def reader_name(self) -> str:
        return self.reader[0] if self.reader else ""


class LeftOut(Strict):
    """A run that the evidence holds, but that was removed from the case."""

    id: str
    label: str


class CaseEvidence(Strict):
    path: str
    # From the case file's folder, with "/" between the parts. It is tried first.
    relative_path: str | None = None
    landmark: Landmark
    runs: list[CaseRun]
    left_out: list[LeftOut] = Field(default_factory=list)

    @property
    def name(self) -> str:
        """Whichever system the path was written on."""
        return PureWindowsPath(self.path).name


class CaseMask(Strict):
    kind: str
    text: str


class CaseTarget(Strict):
    name: str
    manifest: dict[str, Any] | None = None
    # What was wrong with the file it came from, which the parsed manifest no longer shows.
    flaws: list[str] = Field(default_factory=list)


class CaseView(Strict):
    match: str = "action"
    masks: list[CaseMask] = Field(default_factory=list)
    split_by_environment: bool = False
    mode: str = "seeded"
    profile: str = "full"
    # None is the record itself. A target named "here" is whichever machine opens the case.
    target: CaseTarget | None = None
    require_signature: bool = False
    # Fingerprints kept elsewhere.
    expected: list[str] = Field(default_factory=list)
    filter: str = ""
    colouring: str = "nothing"

    @property
    def matching(self) -> Matching:
        return Matching(MatchRule(self.match), tuple(Mask(MaskKind(mask.kind), mask.text) for mask in self.masks))

    def under(self, matching: Matching, request: Request) -> "CaseView":
        target = request.target
        stored = CaseTarget(name=target.name, manifest=target.manifest, flaws=list(target.flaws))
        return self.model_copy(
            update={
                "match": matching.rule.value,
                "masks": [CaseMask(kind=mask.kind.value, text=mask.text) for mask in matching.masks],
                "mode": request.mode.value,
                "profile": request.profile.value,
                "target": None if target.is_record else stored,
                "require_signature": request.require_signature,
                "expected": list(request.expected),
            }
        )

    def replay_target(self) -> Target:
        if self.target is None:
            return Target()
        if self.target.manifest is None:
            return Target.here(Path.cwd())
        return Target(self.target.name, self.target.manifest, flaws=tuple(self.target.flaws))


class Conclusion(Strict):
    text: str
    author: str
    time: str

    @classmethod
    def of(cls, text: str, author: str) -> "Conclusion | None":
        return cls(text=text.strip(), author=author, time=now()) if text.strip() else None


class Case(Strict):
    format: str = f"{_FAMILY}{_VERSION}"
    view: CaseView = Field(default_factory=CaseView)
    evidence: list[CaseEvidence] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    conclusion: Conclusion | None = None
    custody: list[CustodyEntry] = Field(default_factory=list)
    # Grades from outside the record.
    outcomes: list[GradeSheet] = Field(default_factory=list)


def is_case(path: str) -> bool:
    """By name, or by the format line that every case begins with."""
    try:
        with open_regular(path) as file:
            return path.lower().endswith(CASE_SUFFIX) or f'"{_FAMILY}'.encode() in as_utf8(file.read(_HEAD_BYTES))
    except (OSError, ValueError, TrajscopeError):
        return False


def read_case(path: str) -> Case:
    try:
        with open_regular(path) as file:
            stored = file.read()
    except (OSError, TrajscopeError) as error:
        raise TrajscopeError(f"the case cannot be read: {cause_of(error)}", path) from None
    return parse_case(stored, path)


def parse_case(stored: bytes, path: str) -> Case:
    value = None
    try:
        value = parse(as_utf8(stored))
        stated = value.get("format") if isinstance(value, dict) else None
        check_version(stated, _FAMILY, _VERSION)
        if not str(stated).startswith(_FAMILY):
            raise TrajscopeError(f"it does not state the format {_FAMILY}{_VERSION}")
        case = Case.model_validate(value)
        case = _from_version_1(case) if str(stated).partition("/")[2].partition(".")[0] == "1" else case
        # Each of these refuses a value it does not know.
        _ = case.view.matching, Mode(case.view.mode), Profile(case.view.profile)
    except ValidationError as error:
        raise TrajscopeError(
            f"the case cannot be read: {next(iter(type_faults(error, value).values()))}", path
        ) from None
    except (ValueError, TrajscopeError) as error:
        raise TrajscopeError(
            f"the case cannot be read: {cause_of(error)}", path, getattr(error, "line", None)
        ) from None
    return case


def _from_version_1(case: Case) -> Case:
    """Every reader was at version 1 then. Sources and anchors are filled in once the evidence has been read."""
    labels = {note.run_sha256: note.run_label for note in case.notes}

    def upgraded(run: CaseRun) -> CaseRun:
        return run.model_copy(update={"reader": ["", "1"], "label": labels.get(run.content_sha256)})

    evidence = [item.model_copy(update={"runs": list(map(upgraded, item.runs))}) for item in case.evidence]
    return case.model_copy(update={"format": f"{_FAMILY}{_VERSION}", "evidence": evidence})


def case_bytes(path: Path, case: Case) -> bytes:
    placed = [item.model_copy(update={"relative_path": _relative(item.path, path.parent)}) for item in case.evidence]
    return dump_pretty(case.model_copy(update={"evidence": placed}).model_dump())


def write_case(path: Path, case: Case) -> None:
    if path.exists() and not is_case(str(path)):
        raise TrajscopeError("is not a case, so it was not replaced; choose another name", str(path))
    write_atomically(path, case_bytes(path, case))


def _relative(path: str, folder: Path) -> str | None:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        # On Windows, another drive.
        return None


def describe_evidence(
    runs: Iterable[Run], groups: Mapping[str, str], left_out: Mapping[str, Iterable[LeftOut]]
) -> list[CaseEvidence]:
    by_path: dict[str, list[Run]] = {}
    for run in runs:
        by_path.setdefault(run.provenance.path, []).append(run)
    return [
        CaseEvidence(
            path=path,
            landmark=_landmark(path, members[0]),
            runs=[_case_run(path, run, groups.get(run.content_sha256)) for run in members],
            left_out=list(left_out.get(path, ())),
        )
        for path, members in sorted(by_path.items())
    ]


def _case_run(path: str, run: Run, group: str | None) -> CaseRun:
    provenance = run.provenance
    files = () if provenance.form is Form.SEALED else provenance.named_files
    return CaseRun(
        id=run.recorded_id,
        label=run.label,
        sources=[Source(name=_name(at, path), inside=list(at.inside), sha256=digest) for at, digest in files],
        reader=list(provenance.reader) if provenance.reader else None,
        content_sha256=run.content_sha256,
        group=group,
    )


def _name(location: Location, path: str) -> str:
    is_below = f"{location.path}{os.sep}".startswith(path + os.sep)
    return (location.path[len(path) + 1 :] if is_below else os.path.relpath(location.path, path)).replace(os.sep, "/")


def _landmark(path: str, run: Run) -> Landmark:
    provenance = run.provenance
    location, digest = Location(path), ""
    if provenance.bundle and provenance.bundle_fingerprint:
        location, digest = provenance.bundle / layout.BUNDLE_SEAL, provenance.bundle_fingerprint
    elif own := [file for file in provenance.files if Path(file.location.path).is_relative_to(path)]:
        location, digest = own[0]
    size = os.path.getsize(location.path) if os.path.isfile(location.path) else 0
    return Landmark(name=_name(location, path), size=size, inside=list(location.inside), sha256=digest)
