from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.options import (
    evidence_path,
    filled_text,
    format_option,
    matching_options,
    output_path,
    verifying_options,
)
from viewer.errors import TrajscopeError

if TYPE_CHECKING:
    from viewer.graph.match import Matching
    from viewer.model.run import Run
    from viewer.seal.trust import TrustedKey
    from viewer.verify.request import Request

_SECTIONS = (
    "activity",
    "graph",
    "drift",
    "steps",
    "checks",
    "findings",
    "reviewability",
    "notes",
    "evidence",
    "method",
)


@click.command("report")
@click.argument("references", nargs=-1, required=True, metavar="RUN-or-PATH...", type=evidence_path)
@format_option
@click.option("-o", "--output", type=output_path, help="Where to write: a .pdf, .json or .md file.")
@click.option("--fork", type=click.IntRange(min=0), metavar="N", help="Only the runs through the fork after step N.")
@click.option("--title", default="Audit report", show_default=True)
@click.option("--case-number", default="", metavar="TEXT")
@click.option("--examiner", default="", metavar="NAME")
@click.option("--conclusion", metavar="TEXT", help="The examiner's conclusion, in place of the case's.")
@click.option(
    "--date",
    metavar="ISO",
    type=filled_text,
    help="The report's date or time. With it, equal input gives identical bytes.",
)
@click.option("--paper", type=click.Choice(["a4", "letter"], case_sensitive=False), default="a4", show_default=True)
@click.option("--without", multiple=True, type=click.Choice(_SECTIONS), help="Leave a section out.")
@click.option("--full", is_flag=True, help="Show equal steps too, and far more of everything.")
@click.option("--redact", "patterns", multiple=True, metavar="REGEX", help="Also redact whatever this matches.")
@click.option("--keep-credentials", is_flag=True, help="Do not redact keys, tokens and passwords.")
@click.option("--preview-redactions", is_flag=True, help="List what is redacted. Without -o, write nothing.")
@matching_options
@verifying_options
def command(
    references: tuple[str, ...],
    output: Path | None,
    fork: int | None,
    title: str,
    case_number: str,
    examiner: str,
    conclusion: str | None,
    date: str | None,
    paper: str,
    without: tuple[str, ...],
    full: bool,
    patterns: tuple[str, ...],
    keep_credentials: bool,
    preview_redactions: bool,
    matching: "Matching",
    request: "Request",
    trusted: "list[TrustedKey]",
) -> None:
    """Write an audit report on runs: where they part, what drifted, and whether they can be trusted and replayed.

    Exits with 0 once the report is written, whatever it finds.
    """
    from dataclasses import replace

    from viewer.case.casefile import Conclusion
    from viewer.case.verifying import check_handovers
    from viewer.cli.opening import opened
    from viewer.cli.terminal import say, table
    from viewer.files.atomic import write_atomically
    from viewer.load.reference import Reference
    from viewer.report.export import Format, make_report
    from viewer.report.options import Commission, Options, Paper, Scope, Section, parse_date
    from viewer.seal.protection import refuse_writing_into_evidence
    from viewer.text import count

    if output is None and not preview_redactions:
        raise click.UsageError("Missing option '-o' / '--output'.")
    form = Format.of(output) if output else Format.JSON
    options = Options(
        title=title,
        case_number=case_number,
        examiner=examiner,
        sections=frozenset(section for section in Section if section not in without),
        paper=Paper(paper),
        full=full,
        redact_credentials=not keep_credentials,
        patterns=patterns,
    )
    options = options if date is None else replace(options, date=parse_date(date))
    with opened() as session:
        runs, evidence = session.runs(references), session.evidence
        if output:
            refuse_writing_into_evidence(output, places=evidence.places(request.target))
        request = check_handovers(evidence, request, trusted)[1]
        if conclusion is not None:
            stated = Conclusion.of(conclusion, examiner)
            evidence.conclusion = stated and stated.model_copy(update={"time": f"{options.date:%Y-%m-%dT%H:%M:%SZ}"})
        is_picked = any(Reference.parse(reference).run is not None for reference in references)
        scope = Scope.PAIR if len(runs) == 2 else Scope.SELECTION if is_picked else Scope.CASE
        if fork is not None:
            runs, scope = _through_fork(runs, matching, fork), Scope.FORK
        made = make_report(Commission.on(evidence, runs, scope, matching, request, trusted, options, fork), form)
    if preview_redactions and made.redacted:
        rows = ((item.mark, item.kind, item.hint, f"{item.places:,}") for item in made.redacted)
        table(("shown as", "kind", "begins", "places"), rows)
    if output:
        write_atomically(output, made.files[0])
    say(f"Wrote {output}, on {count(len(runs), 'run')}. " if output else "", made.redaction_sentence)


def _through_fork(runs: "list[Run]", matching: "Matching", after_step: int) -> "list[Run]":
    from viewer.graph.merge import build_trees
    from viewer.text import listed

    forks = [fork for tree in build_trees(runs, matching) for fork in tree.forks]
    chosen = [fork for fork in forks if fork.last == after_step]
    if not chosen:
        steps = listed(map(str, sorted({fork.last for fork in forks})), 20)
        others = f"there are forks after step {steps}" if forks else "these runs never part"
        raise TrajscopeError(f"there is no fork after step {after_step}; {others}")
    if len(chosen) > 1:
        raise TrajscopeError(f"{len(chosen)} forks lie after step {after_step}; name the runs as PATH#RUN_ID")
    return chosen[0].runs
