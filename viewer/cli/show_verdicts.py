"""Verifications as text: one run in full, or many as a table with their shared reasons told once."""

import os
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from viewer.cli.terminal import STYLES, Piece, say, table
from viewer.model.run import Integrity, Run
from viewer.text import count, listed, one_line, show_value
from viewer.verify.engine import Verification
from viewer.verify.finding import Finding, Mode, Result, Verdict
from viewer.verify.leading import in_the_way, shared_reasons, worst_first
from viewer.verify.request import Request
from viewer.verify.reviewability import Standing, reviewability

_INTEGRITY = {Integrity.INTACT: Result.PASS, Integrity.BROKEN: Result.FAIL, Integrity.UNSEALED: Result.UNKNOWN}
_STANDINGS = {Standing.CLEAR: Result.PASS, Standing.WITH_CAVEATS: Result.WARN, Standing.NOT_ESTABLISHED: Result.UNKNOWN}
_WIDEST = 120
_LONGEST_NAME = 48


def show_verdicts(
    runs: Sequence[Run], results: Sequence[Verification], request: Request, all_findings: bool = False
) -> None:
    if all_findings or len(runs) == 1:
        for name, result in zip(_names(runs, results, with_ids=True), results, strict=True):
            _show_run(name, result, all_findings)
    else:
        ordered = sorted(zip(_names(runs, results), results, strict=True), key=_table_order)
        _show_table(ordered, request.mode)
        _show_reasons(ordered, request.mode)
        _prose(f"Compared on {request.today}, after the runs: a known seed is reproducible, not blind.", style="dim")
        _prose("Verify one run, as PATH#RUN_ID, for its warnings, remedies and reviewability.", style="dim")
        say()
    if len(runs) > 1:
        totals = Counter(result.verdict for result in results)
        parts = (f"{totals[verdict]:,} {verdict}" for verdict in Verdict if totals[verdict])
        say((f"{count(len(runs), 'run')}: {', '.join(parts)}", "bold"))
    say((f"mode: {request.mode} · profile: {request.profile} · target: {request.target.name}", "dim"))


def _prose(text: str, indent: int = 0, style: str = "") -> None:
    """Wrapped for a terminal. In a pipe a sentence stays on one line, where it can be searched for."""
    lines = [text]
    if sys.stdout.isatty():
        width = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, 30)
        lines = textwrap.wrap(one_line(text), width, break_long_words=False, break_on_hyphens=False)
    for line in lines:
        say(" " * indent, (line, style))


def _marked(answer: Verdict | Result, text: str) -> tuple[str, str]:
    return f"{answer.mark} {text}", STYLES[answer]


def _show_run(name: str, result: Verification, all_findings: bool) -> None:
    text, style = _marked(result.verdict, result.headline)
    say((name, "bold"), "  ", (text, f"bold {style}"))
    say()
    _show_answers(result)
    findings = worst_first(result.findings) if all_findings else result.bearing()
    blocking = [f for f in findings if f.result.blocks] if all_findings else in_the_way(findings, result.mode)
    _show_findings("What stands in the way", blocking, all_findings)
    _show_findings("Warnings", (finding for finding in findings if finding.result is Result.WARN), all_findings)
    passed = [finding for finding in findings if finding.result is Result.PASS]
    if all_findings:
        _show_findings("Passed", passed, all_findings)
    else:
        _show_findings("Noted", (f for f in passed if f.rule in ("task.disclosure", "signature.valid")), all_findings)
    say(("Reviewability", "bold"))
    answers = reviewability(result.findings)
    for answer, following in zip(answers, [*answers[1:], None], strict=True):
        grade = _STANDINGS[answer.standing]
        say("  ", (grade.mark, STYLES[grade]), f" {answer.question} ", (f"{answer.standing.capitalize()}.", "bold"))
        if following is None or following.answer != answer.answer:
            _prose(answer.answer, 4, "dim")
    say()


def _show_answers(result: Verification) -> None:
    say("  integrity    ", _marked(_INTEGRITY[result.integrity], result.integrity))
    say(f"  signer       {result.signer}")
    for mode in Mode:
        text, style = _marked(result.modes[mode].verdict, result.replay_text(mode))
        note = " (if the record is taken at its word)" if result.integrity is Integrity.BROKEN else ""
        say((f"  {mode:<13}", "bold" if mode is result.mode else ""), (text, style), (note, "dim"))
    if result.marks:
        say(f"  marked       {listed(result.marks)}")
    for title, fingerprint in (("bundle", result.bundle_fingerprint), ("run", result.fingerprint)):
        if fingerprint:
            say((f"  {title:<13}{fingerprint}", "dim"))
    say()


def _show_findings(title: str, findings: Iterable[Finding], with_modes: bool) -> None:
    alike: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        key = finding.rule, finding.result, finding.message, finding.modes, show_value(finding.found)
        alike.setdefault(key, []).append(finding)
    if not alike:
        return
    say((title, "bold"))
    remedies, values = set(), set()
    for finding, *others in alike.values():
        place = finding.place + (f", and {count(len(others), 'later place')}" if others else "")
        _show_heading(finding, "; ".join(filter(None, (place, "/".join(finding.modes) * with_modes))))
        # Several changed events share one file, with one pair of digests.
        shown = finding.rule, finding.file, show_value([finding.expected, finding.found])
        if finding.result is not Result.PASS and shown not in values:
            values.add(shown)
            _show_values(finding)
        if finding.result.blocks and finding.remedy not in remedies:
            remedies.add(finding.remedy)
            _prose(f"Remedy: {finding.remedy}", 4, "dim")
    say()


def _show_heading(finding: Finding, scope: str) -> None:
    say("  ", _marked(finding.result, f"{finding.result} {finding.rule}"), (f"  {scope}", "dim"))
    _prose(finding.message, 4)


def _show_values(finding: Finding) -> None:
    for title, value in (("expected", finding.expected), ("found", finding.found)):
        if value is not None:
            say((f"    {title:<10}{show_value(value, 100)}", "dim"))
    if finding.file and finding.result is Result.FAIL:
        say((f"    {'in':<10}{finding.file}", "dim"))


def _replay_cell(result: Verification, mode: Mode) -> tuple[str, str]:
    replay = result.modes[mode]
    if replay.verdict is Verdict.ADMISSIBLE:
        extent = "all" if result.step == result.step_count else f"to step {result.step}"
    else:
        extent = "start" if replay.through_step is None else f"from step {replay.through_step + 1}"
    text, style = _marked(replay.verdict, extent)
    return (f"({text})", "dim") if result.integrity is Integrity.BROKEN else (text, style)


def _names(runs: Sequence[Run], results: Sequence[Verification], with_ids: bool = False) -> list[str]:
    """Copies of one run are told apart by their files."""
    copies = Counter(run.content_sha256 for run in runs)
    names = []
    for run, result in zip(runs, results, strict=True):
        name = run.id if run.label == run.recorded_id else f"{run.label} ({run.id})" if with_ids else run.label
        file = os.path.basename(result.source.partition("!/")[0])
        names.append(one_line(f"{name} in {file}" if copies[run.content_sha256] > 1 else name))
    return names


def _table_order(row: tuple[str, Verification]) -> tuple[int, str]:
    """The worst come last, beside their reasons, where a terminal still shows them. Numbers sort by value."""
    name, result = row
    return -list(Verdict).index(result.verdict), re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _show_table(named: list[tuple[str, Verification]], mode: Mode) -> None:
    rows: list[list[Piece]] = [
        [
            _shortened(name),
            _marked(result.verdict, result.headline),
            (result.integrity.value, STYLES[Result.FAIL] if result.integrity is Integrity.BROKEN else ""),
            *(_replay_cell(result, each) for each in Mode),
        ]
        for name, result in named
    ]
    table(("run", "verdict", "integrity", *Mode), rows)
    say((f"✓ admissible · ? undetermined · ✕ rejected. The verdict rests on the seal and on {mode} replay.", "dim"))
    if any(result.integrity is Integrity.BROKEN for _, result in named):
        say(("In brackets: only if a record with a broken seal is taken at its word.", "dim"))
    say()


def _show_reasons(named: list[tuple[str, Verification]], mode: Mode) -> None:
    reasons = shared_reasons(((name, result.findings) for name, result in named), mode)
    if not reasons:
        return
    say(("What stands in the way", "bold"))
    for finding, names in reasons:
        if len(names) == 1:
            _show_heading(finding, ", ".join(filter(None, (names[0], finding.place))))
            _show_values(finding)
        else:
            _show_heading(finding, f"all {len(named):,} runs" if len(names) == len(named) else listed(names, 4))
    say()
