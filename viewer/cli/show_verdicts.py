"""Verifications as text."""

from collections import Counter
from collections.abc import Sequence

from viewer.cli.terminal import STYLES, say
from viewer.model.run import Run
from viewer.text import count, show_value
from viewer.verify.engine import Verification
from viewer.verify.finding import Finding, Mode, Result
from viewer.verify.reviewability import reviewability
from viewer.verify.rule import Request


def show_verdicts(
    runs: Sequence[Run], results: Sequence[Verification], request: Request, all_findings: bool = False
) -> None:
    """With several runs, only what stands in each one's way is listed."""
    is_detailed = all_findings or len(runs) == 1
    for run, result in zip(runs, results, strict=True):
        name = run.id if run.label == run.recorded_id else f"{run.label} ({run.id})"
        say((name, "bold"), "  ", (f"{result.verdict.mark} {result.headline}", f"bold {STYLES[result.verdict]}"))
        say(f"  integrity {result.integrity} · signer {result.signer}", *(f" · {mark}" for mark in result.marks))
        for mode in Mode:
            say(f"  {mode:<7}", (result.replay_text(mode), STYLES[result.modes[mode].verdict]))
        for finding in result.findings if all_findings else result.bearing():
            is_notable = finding.result is not Result.PASS or finding.rule == "task.disclosure"
            if all_findings or finding.result.blocks or (is_detailed and is_notable):
                _show_finding(finding, is_detailed)
        if is_detailed:
            say("  Reviewability")
            for answer in reviewability(result.findings):
                say(f"    {answer.question} ", (answer.standing.capitalize() + ".", "bold"), f" {answer.answer}")
        say()
    totals = ", ".join(
        f"{number:,} {verdict}" for verdict, number in sorted(Counter(r.verdict for r in results).items())
    )
    say((f"{count(len(runs), 'run')}: {totals}", "bold"))
    say((f"mode: {request.mode} · profile: {request.profile} · target: {request.target.name}", "dim"))


def _show_finding(finding: Finding, is_detailed: bool) -> None:
    scope = "; ".join(filter(None, (finding.place, "/".join(finding.modes))))
    say(
        "  ",
        (f"{finding.result.mark} {finding.result}", STYLES[finding.result]),
        f" {finding.rule}",
        f" ({scope})" * bool(scope),
        f": {finding.message}",
    )
    if not finding.result.blocks:
        return
    for title, value in (("expected", finding.expected), ("found", finding.found)):
        if value is not None:
            say((f"      {title:<9}{show_value(value, 120)}", "dim"))
    if finding.file and finding.result is Result.FAIL:
        say((f"      in       {finding.file}", "dim"))
    if is_detailed:
        say((f"      remedy   {finding.remedy}", "dim"))
