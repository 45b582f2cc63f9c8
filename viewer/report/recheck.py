"""Computes a report again from the evidence, and lists what no longer agrees.

The title, the examiner, the notes and the problems met on opening are the examiner's own statements, which no
evidence can confirm. File names are not compared, so evidence may be moved and renamed.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from viewer.case.evidence import Evidence
from viewer.case.verifying import resolve_target, target_from_run
from viewer.errors import TrajscopeError
from viewer.graph.masks import Mask
from viewer.graph.match import Matching
from viewer.model.manifest import Json
from viewer.model.run import Integrity, Run
from viewer.report.data import Report, gather, target_digest
from viewer.report.export import Format, render
from viewer.report.options import Commission, Options, parse_date
from viewer.report.stated import Settings, Stated, page_texts
from viewer.seal.trust import TrustedKey
from viewer.text import count, listed
from viewer.text.redact import MARK
from viewer.verify.request import Request
from viewer.verify.target import Target

# Another release may say the same thing in other words.
_WORDING = frozenset({"summary", "details", "reason", "text", "message", "remedy", "sentence", "signer_text"})
Facts = dict[tuple[str, str], Any]


@dataclass(frozen=True)
class Disagreement:
    subject: str
    fact: str
    stated: Any
    now: Any


@dataclass
class Recheck:
    agreed: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    # What could be neither confirmed nor refuted.
    unchecked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def recheck(
    stated: Stated, evidence: Evidence, trusted: Sequence[TrustedKey], patterns: Sequence[str], against: str | None
) -> Recheck:
    settings, result = stated.settings, Recheck()
    if not (copies := _find_runs(settings, evidence, result)):
        return result
    report = gather(_commission(settings, copies, evidence, trusted, patterns, against))
    is_same_release = settings.made_with.get("trajscope") == report.data["made_with"]["trajscope"]
    if not is_same_release:
        result.remarks.append("Another release of trajscope made the report, so its wording was not compared.")
    try:
        unmatched: Json = {}
        if any(MARK.search(mask.text) for mask in settings.method.masks):
            result.unchecked.append("A mask was itself redacted, so the runs' steps could not be matched again.")
            unmatched = {"trees": [], "comparisons": []}
        _compare(stated.data | unmatched, report.data | unmatched, is_same_release, result)
        lacks_patterns = settings.redaction.own_patterns != len(patterns)
        if lacks_patterns and (result.unchecked or stated.pdf):
            wanted = count(settings.redaction.own_patterns, "pattern")
            result.unchecked.append(f"The report was redacted with {wanted} of the examiner's; give each as --redact.")
        if stated.pdf and not (result.disagreements or result.unchecked):
            _compare_pages(stated, stated.pdf, report, result)
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise TrajscopeError(f"the report's data is damaged: {error!r}", stated.path) from None
    if any(item.fact == "signer" and item.stated == "trusted" for item in result.disagreements):
        result.remarks.append("The examiner trusted the signer's key. If you do too, name it with --trust.")
    return result


def _find_runs(settings: Settings, evidence: Evidence, result: Recheck) -> list[list[Run]]:
    """By content, or else by id or label, so that an edited run is compared rather than missed."""
    free, found = list(evidence.runs), {}
    for name in ("content_sha256", "recorded_id", "label"):
        offered = {getattr(run, name): run for run in free}
        for wanted in settings.runs:
            if wanted.id not in found and (run := offered.pop(getattr(wanted, name), None)):
                found[wanted.id] = run
        taken = set(found.values())
        free = [run for run in free if run not in taken]
    copies = []
    for wanted in settings.runs:
        if (run := found.get(wanted.id)) is None:
            result.disagreements.append(
                Disagreement(f"run {wanted.id}", "presence", f"in {wanted.source}", "not found")
            )
            continue
        label = run.label if MARK.search(wanted.label) else wanted.label
        if label != run.label:
            result.remarks.append(f"The run that the report calls {label} is called {run.label} here.")
        copies.append([replace(copy, id=wanted.id, label=label) for copy in evidence.copies(run)])
    if free:
        result.remarks.append(f"Not in the report: {listed(run.label for run in free)}.")
    return copies


def _commission(
    settings: Settings,
    copies: list[list[Run]],
    evidence: Evidence,
    trusted: Sequence[TrustedKey],
    patterns: Sequence[str],
    against: str | None,
) -> Commission:
    method = settings.method
    options = Options(
        date=parse_date(settings.date),
        sections=frozenset(settings.sections),
        paper=settings.paper,
        full=settings.full,
        redact_credentials=settings.redaction.credentials,
        patterns=tuple(patterns),
    )
    expected = tuple(entry.get("fingerprint", "") for entry in method.expected)
    target = _target(settings, evidence, against)
    request = Request(method.mode, target, method.profile, method.require_signature, expected)
    # Whether a key is trusted is for the checker to say. What it is called is not.
    names = {entry.key: entry.name for entry in method.trusted_keys}
    keys = [replace(key, name=names.get(key.fingerprint, key.name)) for key in trusted]
    matching = Matching(
        method.match, tuple(Mask(mask.kind, mask.text) for mask in method.masks if not MARK.search(mask.text))
    )
    return Commission(copies, settings.scope, matching, request, keys, options, settings.fork_after)


def _target(settings: Settings, evidence: Evidence, against: str | None) -> Target:
    method = settings.method
    digest = method.target_manifest.get("sha256")
    if against is not None or digest is None:
        target = Target.here(Path.cwd()) if method.target_is_here and against is None else resolve_target(against)
    else:
        sound = (target_from_run(run) for run in evidence.runs if run.integrity is not Integrity.BROKEN)
        if (found := next((each for each in sound if target_digest(each) == digest), None)) is None:
            raise TrajscopeError(
                f"the report's target, {method.target}, is not in the evidence; name it with --against"
            )
        target = found
    return target.with_algorithm(method.algorithm) if method.algorithm else target


def _compare(stated: Json, now: Json, with_wording: bool, result: Recheck) -> None:
    before, after = _facts(stated), _facts(json.loads(json.dumps(now)))
    common = {subject for subject, _ in before} & {subject for subject, _ in after}
    gone = {item.subject for item in result.disagreements}
    hidden = 0
    for key in before | after if with_wording else before:
        subject, fact = key
        if subject not in common:
            sides = ("made", "not made") if key in before else ("not made", "made")
            result.disagreements += [] if subject in gone else [Disagreement(subject, "presence", *sides)]
            gone.add(subject)
        elif with_wording or fact not in _WORDING | {"reviewability", "passed"}:
            a, b = (_comparable(facts.get(key), with_wording) for facts in (before, after))
            if a == b:
                result.agreed += 1
            elif "[redacted]" in json.dumps(a) and key in after:
                hidden += 1
            else:
                result.disagreements.append(Disagreement(subject, fact, before.get(key), after.get(key)))
    if hidden:
        result.unchecked.append(f"{count(hidden, 'statement')} with redacted text could not be matched.")


def _comparable(value: Any, with_wording: bool) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if with_wording or key not in _WORDING)
        return {key: _comparable(value[key], with_wording) for key in kept}
    if isinstance(value, list):
        return [_comparable(item, with_wording) for item in value]
    # The numbers depend on the notes too, which are not computed again.
    return MARK.sub("[redacted]", value) if isinstance(value, str) else value


def _facts(data: Json) -> Facts:
    facts: Facts = {}
    for run in data["runs"]:
        facts |= {(f"run {run['id']}", name): value for name, value in _run_facts(run)}
    for number, tree in enumerate(data["trees"], 1):
        facts |= {(f"tree {number}", name): value for name, value in tree.items()}
    for comparison in data["comparisons"]:
        subject = f"comparison of {comparison['a']} with {comparison['b']}"
        facts |= {(subject, name): value for name, value in comparison.items() if name not in ("a", "b")}
    facts["report", "comparison_count"] = data["comparison_count"]
    facts["report", "target"] = data["method"]["target_manifest"]
    return facts


def _run_facts(run: Json) -> Iterator[tuple[str, Any]]:
    for file in run["files"]:
        yield f"SHA-256 of {file['path'] or 'the file'}", file["sha256"]
    yield from ((name, run[name]) for name in run if name not in ("id", "label", "source", "files", "findings"))
    by_rule = defaultdict(list)
    for finding in run["findings"]:
        by_rule[f"finding {finding['rule']}"].append(finding)
    yield from by_rule.items()


def _compare_pages(stated: Stated, pdf: bytes, report: Report, result: Recheck) -> None:
    """Sound data proves nothing about pages that were edited afterwards."""
    if stated.settings.made_with != report.data["made_with"]:
        result.remarks.append("Other software typeset the report, so only its attached data was checked.")
        return
    again = render(replace(report, data=stated.data), Format.PDF)
    if again == pdf:
        result.remarks.append("The PDF is, byte for byte, the one that this data gives.")
        return
    for number, (before, after) in enumerate(zip_longest(page_texts(pdf), page_texts(again)), 1):
        if _comparable(before, True) != _comparable(after, True):
            lines = zip_longest((before or "").splitlines(), (after or "").splitlines())
            a, b = next((pair for pair in lines if pair[0] != pair[1]), (before, after))
            result.disagreements.append(Disagreement(f"page {number}", "text", a, b))
    if not result.disagreements:
        result.remarks.append("The PDF's bytes are not as first written, but the text of every page is.")
