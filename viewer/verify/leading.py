"""Which findings lead. The window, the terminal and the report say the same ones first, in the same order."""

from collections.abc import Iterable

from viewer.verify.finding import Finding, Mode, Result

MOST_LEADING = 3


def _severity(finding: Finding) -> int:
    return list(Result).index(finding.result)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=_severity)


def in_the_way(findings: Iterable[Finding], mode: Mode) -> list[Finding]:
    """What keeps one run from being admissible: the leading findings, then the rest of them.

    Where the seal is broken, what the damage also does to the replay rules only distracts from it.
    """
    blocking = worst_first(f for f in findings if f.result.blocks and (not f.modes or mode in f.modes))
    blocking = [f for f in blocking if f.result is Result.FAIL and f.rule.startswith("integrity.")] or blocking
    first_of_rule = {finding.rule: finding for finding in reversed(blocking)}
    return sorted(blocking, key=lambda finding: first_of_rule[finding.rule] is not finding)


def leading(findings: Iterable[Finding], mode: Mode) -> list[Finding]:
    """The few to say where there is no room for all. One a rule, so that repeats of one fault hide no other."""
    blocking = in_the_way(findings, mode)
    return blocking[: min(len({finding.rule for finding in blocking}), MOST_LEADING)]


def shared_reasons(runs: Iterable[tuple[str, Iterable[Finding]]], mode: Mode) -> list[tuple[Finding, list[str]]]:
    """The leading findings of several named runs, worst first. Each is told once, with the runs that it leads."""
    alike: dict[tuple[str, Result, str], tuple[Finding, list[str]]] = {}
    for name, findings in runs:
        for finding in leading(findings, mode):
            alike.setdefault((finding.rule, finding.result, finding.message), (finding, []))[1].append(name)
    return sorted(alike.values(), key=lambda reason: _severity(reason[0]))
