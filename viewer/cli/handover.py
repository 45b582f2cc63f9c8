from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.exits import Exit
from viewer.cli.keys import unlocked
from viewer.cli.options import json_option, key_path, matching_options, output_path, paths_argument, verifying_options

if TYPE_CHECKING:
    from viewer.graph.match import Matching
    from viewer.seal.trust import TrustedKey
    from viewer.verify.request import Request


@click.command("handover")
@paths_argument
@click.option("-o", "--output", required=True, metavar="OUT", type=output_path, help="The file to write, a zip.")
@click.option("--key", "keys", multiple=True, metavar="KEY", type=key_path, help="Sign with this private key.")
@click.option("--to", "receiver", default="", metavar="NAME", help="Who gets it, for the custody log.")
@click.option("--from", "sender", default="", metavar="NAME", help="Who gave you evidence that is in no case yet.")
@click.option("--conclusion", metavar="TEXT", help="The examiner's conclusion, in place of the case's.")
@click.option("--title", default="Audit report", show_default=True)
@click.option("--case-number", default="", metavar="TEXT")
@click.option("--examiner", default="", metavar="NAME")
@click.option("--paper", type=click.Choice(["a4", "letter"], case_sensitive=False), default="a4", show_default=True)
@matching_options
@verifying_options
@json_option
def command(
    paths: tuple[str, ...],
    output: Path,
    keys: tuple[Path, ...],
    receiver: str,
    sender: str,
    conclusion: str | None,
    title: str,
    case_number: str,
    examiner: str,
    paper: str,
    matching: "Matching",
    request: "Request",
    trusted: "list[TrustedKey]",
    as_json: bool,
) -> None:
    """Write one signed file that holds a case, its evidence byte for byte, and its report.

    Exits with 3 if it was written although some evidence is missing, has changed or could not be read.
    """
    from viewer.case.casefile import CaseView, Conclusion
    from viewer.case.custody import CustodyEntry, logins_warning, receipts
    from viewer.case.notes import default_author
    from viewer.case.verifying import check_handovers
    from viewer.cli.opening import finish, opened
    from viewer.cli.terminal import say
    from viewer.report.export import Format, make_report
    from viewer.report.handover import Consignment
    from viewer.report.options import Commission, Options, Paper, Scope
    from viewer.text import count, one_line

    private = list(map(unlocked, keys))
    with opened(as_json) as session:
        session.runs(paths)
        evidence, by = session.evidence, examiner or default_author()
        runs, request = evidence.runs, check_handovers(evidence, request, trusted)[1]
        if not evidence.case_files:
            evidence.log(*(one.model_copy(update={"party": sender}) for one in receipts(paths, runs, by)))
        if conclusion is not None:
            evidence.conclusion = Conclusion.of(conclusion, by)
        options = Options(title=title, case_number=case_number, examiner=examiner, paper=Paper(paper))
        commission = Commission.on(evidence, runs, Scope.CASE, matching, request, trusted, options, None)
        case = evidence.case_maker((evidence.view or CaseView()).under(matching, request))()
        entry = CustodyEntry(action="handed over", item=output.name, by=by, party=receiver)
        consignment = Consignment.of(evidence, case, commission, output, entry)
        fingerprint = consignment.write(make_report(consignment.commission, Format.PDF).files[0], private)
        if warning := logins_warning(runs):
            click.echo(f"warning: {one_line(warning)}", err=True)
        if as_json:
            session.print_json({"handover": str(output), "fingerprint": fingerprint, "signed": bool(keys)})
        else:
            held = f"{count(len(runs), 'run')}, {count(len(case.notes), 'note')} and the report"
            say(f"Wrote {'and signed ' if keys else ''}{output}: {held}.")
            say("Fingerprint: ", (fingerprint, "bold"))
            if not keys:
                say("It is unsigned, so anyone could change it and seal it again. Keep the fingerprint, or give --key.")
            say("The evidence is in it unredacted.")
        finish(Exit.UNDETERMINED if session.missed_input else Exit.OK)
