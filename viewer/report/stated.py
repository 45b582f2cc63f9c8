"""Reads a report back: the data attached to a PDF, or written alone."""

import io
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from viewer.errors import TrajscopeError, cause_of
from viewer.files.jsontext import parse
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.grades.sheet import Status
from viewer.graph.masks import MaskKind
from viewer.graph.match import MatchRule
from viewer.model.manifest import Json
from viewer.model.strict import check_version
from viewer.report.data import FAMILY, VERSION
from viewer.report.options import Paper, Scope, Section
from viewer.report.render.pdf import ATTACHMENT
from viewer.store.calls import ADDRESS
from viewer.verify.finding import Mode, Profile


class _Mask(BaseModel):
    kind: MaskKind
    text: str


class _Key(BaseModel):
    key: str
    name: str


class _Method(BaseModel):
    match: MatchRule
    masks: list[_Mask]
    mode: Mode
    profile: Profile
    target: str
    target_manifest: dict[str, str | None]
    target_is_here: bool
    algorithm: str | None
    require_signature: bool
    expected: list[dict[str, str]]
    trusted_keys: list[_Key]
    tools: list[dict[str, Any]] = []


class _File(BaseModel):
    path: str
    sha256: str


class _Grade(BaseModel):
    status: Status | None
    score: int | float | None
    source: str
    sha256: str


class StatedRun(BaseModel):
    id: str
    recorded_id: str
    label: str
    source: str
    content_sha256: str
    format: str
    reader_version: str | None = None
    bundle_fingerprint: str | None
    files: list[_File]
    outside_grade: _Grade | None = None


class _Written(BaseModel):
    author: str
    time: str
    text: str


class _Note(_Written):
    run: str
    step: int | None
    call: Annotated[str, Field(pattern=f"^{ADDRESS.pattern}$")] | None = None


class _Redaction(BaseModel):
    credentials: bool
    own_patterns: int


class Settings(BaseModel):
    """What is needed to make the report again."""

    made_with: dict[str, str]
    date: str
    scope: Scope
    fork_after: int | None
    sections: list[Section]
    paper: Paper
    full: bool
    redaction: _Redaction
    method: _Method
    runs: list[StatedRun]
    notes: list[_Note]
    conclusion: _Written | None = None


@dataclass(frozen=True)
class Stated:
    path: str
    data: Json
    settings: Settings
    # None where the data stands alone.
    pdf: bytes | None


def read_report(path: Path) -> Stated:
    with Storage() as storage:
        return parse_report(storage.read(Location(str(path))), str(path))


def parse_report(stored: bytes, path: str) -> Stated:
    try:
        is_pdf = b"%PDF-" in stored[:1024] and not stored.lstrip().startswith(b"{")
        data = parse(_attachment(stored) if is_pdf else stored)
        if not (isinstance(data, dict) and str(data.get("format")).startswith(FAMILY)):
            raise TrajscopeError("is not a trajscope report")
        check_version(data["format"], FAMILY, VERSION)
        return Stated(path, data, Settings.model_validate(data), stored if is_pdf else None)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"the report's data is damaged at {'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
    except TrajscopeError as error:
        cause = cause_of(error)
    raise TrajscopeError(cause, path)


def _reader(pdf: bytes) -> Any:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return PdfReader(io.BytesIO(pdf))


def _attachment(pdf: bytes) -> bytes:
    try:
        found = _reader(pdf).attachments.get(ATTACHMENT, [])
    # A damaged PDF can make its reader raise nearly anything.
    except Exception as error:
        raise TrajscopeError(f"is not a PDF that can be read: {cause_of(error)}") from None
    if len(found) != 1:
        raise TrajscopeError(f"has no single attachment {ATTACHMENT}; ask for the PDF as trajscope wrote it")
    return bytes(found[0])


def page_texts(pdf: bytes) -> list[str]:
    try:
        return [page.extract_text() for page in _reader(pdf).pages]
    except Exception as error:
        raise TrajscopeError(f"the report's pages cannot be read: {cause_of(error)}") from None
