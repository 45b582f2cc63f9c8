"""Puts the report's data into words and tables. Nothing reaches the pages except through that data and the figures."""

from collections.abc import Iterable, Iterator

from viewer.present.legends import DRIFT_CAVEAT
from viewer.report.data import Report
from viewer.report.document import Block, Document, Heading, Line, cell, facts
from viewer.report.options import Section
from viewer.report.sections import attesting, comparing, doing, examining
from viewer.report.sections.first_page import first_page
from viewer.report.sections.reading import Reading
from viewer.text import count, listed, one_line

_LIMITS = (
    ("Cause", f"{DRIFT_CAVEAT} Only running again with one thing changed can show a cause."),
    ("The unrecorded", "What no run recorded is neither equal nor different. It was not compared."),
    (
        "Truthfulness",
        "An intact seal shows that a record is as it was sealed, not that it was true or complete then. Without a "
        "trusted signature, or a fingerprint kept elsewhere, anyone could have edited it and sealed it again.",
    ),
    (
        "A replay",
        "No agent was run again. Admissible means that the record is fit for replay; it is not a legal finding. "
        "Neither a seed nor temperature 0 makes a hosted model repeat its words.",
    ),
    ("Every secret", "Redaction finds known shapes of credential and the examiner's patterns. It can miss others."),
)


def compose(report: Report, with_drawings: bool = True) -> Document:
    data, reading = report.data, Reading(report.data)
    contents: dict[Section, Iterable[Block]] = {
        Section.GRAPH: comparing.graph(reading, report.figures) if with_drawings else comparing.graph_in_words(reading),
        Section.ACTIVITY: doing.section(reading),
        Section.DRIFT: comparing.drift(reading),
        Section.STEPS: comparing.steps(reading),
        Section.CHECKS: comparing.checks(reading),
        Section.FINDINGS: attesting.findings(reading),
        Section.REVIEWABILITY: attesting.reviewability(reading),
        Section.NOTES: examining.notes(reading),
        Section.EVIDENCE: attesting.evidence(reading),
        Section.METHOD: attesting.method(reading),
    }
    document = Document(
        one_line(data["title"], 120),
        one_line(data["case_number"], 40),
        one_line(data["examiner"], 60),
        data["date"].replace("T", " ").replace("Z", " UTC"),
        first_page(reading),
    )
    document.body += examining.whole_conclusion(reading)
    for section in map(Section, data["sections"]):
        document.body += [Heading(section.heading), *_coverage(reading, section), *contents[section]]
    document.body += _not_shown(reading)
    return document


def _coverage(reading: Reading, section: Section) -> Iterator[Block]:
    shown, possible = len(reading.comparisons), reading.data["comparison_count"]
    if shown < possible and section in (Section.DRIFT, Section.STEPS, Section.CHECKS):
        yield Line(
            f"This section covers {shown:,} of {possible:,} comparisons, taking each task's earliest forks first."
        )


def _not_shown(reading: Reading) -> Iterator[Block]:
    data = reading.data
    reading.omit(data["comparison_count"] - len(reading.comparisons), "comparison")
    tally = listed((count(number, *nouns) for nouns, number in reading.left_out.items()), 20)
    length = f"Left out for length: {tally}." if tally else "No row was left out for length."
    length += f" A value longer than {reading.limits.characters:,} characters is cut where … stands."
    length += "" if data["full"] else " A report made with --full shows more."
    absent = [section.heading.lower() for section in Section if section not in data["sections"]]
    yield Heading("What this report does not show")
    yield facts(
        *((name, cell(text)) for name, text in _LIMITS),
        (
            "Messages",
            cell("Prompts and the agent's prose are not printed, unless they drifted or are what differs in a step."),
        ),
        ("Everything", cell(length)),
        ("Other sections", [Line(f"The examiner left out: {listed(absent, 20)}.")] if absent else []),
    )
