"""Makes a report's bytes. Both front ends call this, and write the file themselves only once it is whole."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_strict
from viewer.report.data import Report, gather
from viewer.report.options import Commission, parse_date
from viewer.report.render.markdown import markdown
from viewer.report.render.pdf import typeset_pages, typeset_pdf
from viewer.report.sections.compose import compose
from viewer.report.sections.first_page import redaction_sentence


class Format(StrEnum):
    PDF = ".pdf"
    JSON = ".json"
    MARKDOWN = ".md"

    @classmethod
    def of(cls, destination: Path) -> "Format":
        try:
            return cls(destination.suffix.lower())
        except ValueError:
            raise TrajscopeError("a report's name must end in .pdf, .json or .md", str(destination)) from None


@dataclass(frozen=True)
class Redacted:
    """One row of the redaction preview. It holds too little of the secret to use."""

    mark: str
    kind: str
    hint: str
    places: int


@dataclass(frozen=True)
class Made:
    # The file, or for a preview a PNG of each page.
    files: list[bytes]
    redacted: list[Redacted]
    redaction_sentence: str


def render(report: Report, form: Format) -> bytes:
    data = dump_strict(report.data) + "\n"
    if form is Format.JSON:
        return data.encode()
    if form is Format.MARKDOWN:
        return markdown(compose(report, with_drawings=False)).encode()
    return typeset_pdf(compose(report), report.data["paper"], parse_date(report.data["date"]), data)


def make_report(commission: Commission, form: Format) -> Made:
    report = gather(commission)
    return _made(report, [render(report, form)])


def make_preview(commission: Commission, pixels_per_inch: int) -> Made:
    report, options = gather(commission), commission.options
    return _made(report, typeset_pages(compose(report), options.paper, options.date, pixels_per_inch))


def _made(report: Report, files: list[bytes]) -> Made:
    rows = [Redacted(secret.mark, secret.kind, secret.hint, places) for secret, places in report.redacted]
    return Made(files, rows, redaction_sentence(report.data))
