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
@click.option("--authenticity-only", is_flag=True, help="Answer and exit on integrity and signer alone.")
@json_option
def command(
    paths: tuple[str, ...],
    request: "Request",
    trusted: "list[TrustedKey]",
    step: int | None,
    all_findings: bool,
    authenticity_only: bool,
    as_json: bool,
) -> None:
    """Check integrity, signer and fitness for replay.

    Exits with 1 if any run is rejected, else with 3 if any is undetermined or an input could not be read.
    With --authenticity-only, 0 means unchanged, and vouched for by a trusted key or an expected fingerprint.
    """
    from viewer.case.json import authenticity_json, request_json, verification_json
    from viewer.case.verifying import Subject, check_handovers, deciding_copies, is_vouched_for, verify_runs
    from viewer.cli.opening import finish, opened
    from viewer.cli.show_authenticity import show_authenticity
    from viewer.cli.show_verdicts import show_verdicts
    from viewer.verify.finding import Result, Verdict

    with opened(as_json, **request_json(request), runs=[]) as session:
        named, evidence = session.runs(paths), session.evidence
        handovers, request = check_handovers(evidence, request, trusted)
        # Every file answers for itself, but a case also lists the originals of what its examiner sealed.
        chosen = deciding_copies if evidence.view else list
        runs = [copy for run in named for copy in chosen(evidence.copies(run))]
        results = verify_runs([Subject([run], step) for run in runs], request, trusted)
        if as_json:
            received = [{"source": str(root), **authenticity_json(found)} for root, found in handovers.items()]
            answers = list(map(verification_json, runs, results))
            session.print_json(request_json(request) | {"runs": answers, "handovers": received})
        else:
            show_authenticity(handovers, runs, results)
            if not authenticity_only:
                show_verdicts(runs, results, request, all_findings)
    if authenticity_only:
        own = (result for run, result in zip(runs, results, strict=True) if not is_vouched_for(run, result, handovers))
        outcomes = {found.result for found in (*handovers.values(), *(result.authenticity for result in own))}
        is_refused, is_open = Result.FAIL in outcomes, Result.UNKNOWN in outcomes
    else:
        verdicts = {result.verdict for result in results}
        is_refused = Verdict.REJECTED in verdicts or any(found.result is Result.FAIL for found in handovers.values())
        is_open = Verdict.UNDETERMINED in verdicts
    finish(Exit.NO if is_refused else Exit.UNDETERMINED if is_open or session.missed_input else Exit.OK)
