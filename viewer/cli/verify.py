from typing import TYPE_CHECKING

import click

from viewer.cli.exits import Exit
from viewer.cli.options import json_option, paths_argument, verifying_options

if TYPE_CHECKING:
    from viewer.seal.trust import TrustedKey
    from viewer.verify.request import Request


@click.command("verify")
@paths_argument
@verifying_options
@click.option("--step", type=click.IntRange(min=0), metavar="N", help="Count only events up to this step.")
@click.option("--all-findings", is_flag=True, help="Also list what passed, and findings about the other modes.")
@json_option
def command(
    paths: tuple[str, ...],
    request: "Request",
    trusted: "list[TrustedKey]",
    step: int | None,
    all_findings: bool,
    as_json: bool,
) -> None:
    """Check integrity, signer and fitness for replay.

    Exits with 1 if any run is rejected, else with 3 if any is undetermined or an input could not be read.
    """
    from viewer.case.verifying import Subject, verify_runs
    from viewer.cli.opening import finish, opened
    from viewer.cli.show_verdicts import show_verdicts
    from viewer.report.json import request_json, verification_json
    from viewer.verify.engine import worst_verdict
    from viewer.verify.finding import Verdict

    with opened(as_json, **request_json(request), runs=[]) as session:
        runs = session.runs(paths)
        results = verify_runs([Subject(session.evidence.copies(run), step) for run in runs], request, trusted)
        if as_json:
            session.print_json(request_json(request) | {"runs": list(map(verification_json, runs, results))})
        else:
            show_verdicts(runs, results, request, all_findings)
        verdicts = [result.verdict for result in results] + [Verdict.UNDETERMINED] * session.missed_input
    codes = {Verdict.ADMISSIBLE: Exit.OK, Verdict.REJECTED: Exit.NO, Verdict.UNDETERMINED: Exit.UNDETERMINED}
    finish(codes[worst_verdict(verdicts)])
