from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.exits import Exit
from viewer.cli.options import FilledPath, evidence_path, filled_text, format_option, json_option, key_path
from viewer.errors import TrajscopeError

if TYPE_CHECKING:
    from viewer.report.rechecked import Recheck


@click.command("recheck")
@click.argument("report", metavar="REPORT-or-HANDOVER", type=FilledPath(path_type=Path, readable=False))
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=evidence_path)
@format_option
@click.option("--trust", multiple=True, metavar="KEY.pub", type=key_path, help="Trust this key too.")
@click.option(
    "--against", metavar="here|RUN", type=filled_text, help="The report's target, if it is not among the paths."
)
@click.option("--redact", "patterns", multiple=True, metavar="REGEX", help="A pattern the report was redacted with.")
@json_option
def command(
    report: Path,
    paths: tuple[str, ...],
    trust: tuple[Path, ...],
    against: str | None,
    patterns: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compute a report (PDF or JSON) again from the evidence, and list what no longer agrees.

    A handover needs no PATH: its seal and signature are checked, and then its report against its evidence.
    Exits with 0 if everything agrees, with 1 if something does not, and with 3 if something could not be checked.
    """
    from dataclasses import asdict

    from viewer.cli.opening import finish, opened
    from viewer.report.handover import recheck_received
    from viewer.report.rechecked import Recheck
    from viewer.report.stated import read_report
    from viewer.seal.keys import load_public_key
    from viewer.seal.trust import TrustedKey, TrustStore

    with opened(as_json, **asdict(Recheck())) as session:
        if paths or report.suffix.lower() in (".pdf", ".json"):
            read_report(report)
            if not paths:
                raise click.UsageError("Missing argument 'PATH...': the evidence that the report is on.")
        trusted = [*TrustStore().entries(), *(TrustedKey.of(path.name, load_public_key(path)) for path in trust)]
        if not session.evidence.open(paths or [str(report)]) and not session.evidence.handovers:
            raise TrajscopeError("no run could be read")
        own = report if paths else None
        result = recheck_received(own, session.evidence.held(), trusted, bool(trust) and not paths, patterns, against)
        if as_json:
            session.print_json(asdict(result))
        else:
            _show(result)
    finish(Exit.NO if result.disagreements else Exit.UNDETERMINED if result.unchecked else Exit.OK)


def _show(result: "Recheck") -> None:
    from itertools import groupby

    from viewer.cli.show_authenticity import show_answer
    from viewer.cli.terminal import STYLES, say

    for handover in result.handovers:
        show_answer(handover, "The handover, with its notes, report and evidence")
    for heading, found, colours in (
        ("", result.disagreements, ("red", "green")),
        (", as revised since", result.revised, ("yellow", "yellow")),
    ):
        for subject, items in groupby(found, key=lambda item: item.subject):
            say((subject, "bold"), heading)
            for item in items:
                stated, now = item.sides()
                say("  ", item.fact.replace("_", " "))
                say("    ", (f"report  {stated}", colours[0]))
                say("    ", (f"now     {now}", colours[1]))
    for text in result.unchecked:
        say((f"Not checked: {text}", "yellow"))
    for text in result.remarks:
        say(text)
    say((result.summary, f"bold {STYLES[result.result]}"))
