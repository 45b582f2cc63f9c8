"""The report's data: every fact on its pages, as JSON. It is attached to the PDF, and `recheck` computes it again.

This is a stored format. Keys may be added, but never renamed, removed or given a new meaning.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

from viewer import __version__
from viewer.case.custody import CustodyEntry
from viewer.case.json import outside_grade_json, request_json
from viewer.case.verifying import Subject, handover_authenticity, verify_runs
from viewer.compare.drift import equal_and_unrecorded
from viewer.compare.pair import compare
from viewer.effects.table import Table
from viewer.errors import TrajscopeError
from viewer.files.jsonforms import canonical
from viewer.files.location import Location
from viewer.graph.choosing import is_quick_to_read
from viewer.graph.drifted import certain_drift
from viewer.graph.labels import step_name, way_details
from viewer.graph.merge import build_trees
from viewer.graph.tree import Branch, Tree
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.story import tree_lead
from viewer.report.activity_data import activity_data
from viewer.report.citing import cited_calls, note_data, notes_by_run
from viewer.report.json import matching_json
from viewer.report.labels import safe_detail
from viewer.report.options import Commission, Section
from viewer.report.pairs import chosen_pairs, comparison_data
from viewer.report.render.figures import draw_trees
from viewer.report.wording import Wording, source_name, source_of, within
from viewer.seal.fault import hex_digest
from viewer.text.redact import MARK, Redactor, Secret
from viewer.verify.authenticity import Authenticity
from viewer.verify.engine import Verification
from viewer.verify.finding import Finding, Result
from viewer.verify.reviewability import reviewability
from viewer.verify.rule import lookup
from viewer.verify.target import Target

FAMILY = "trajscope.report/"
VERSION = 1
_ALTERED = StepFlag.ALTERED.value


@dataclass
class Report:
    data: Json
    # For each tree, the parts of its drawing.
    figures: list[list[Json]]
    # What was taken out, and from how many places. For the preview only: it is never written.
    redacted: list[tuple[Secret, int]]


def gather(commission: Commission) -> Report:
    """A report that is checked again is matched, worded and drawn by the examiner's table of tools."""
    table = Table.load() if commission.tools is None else Table.with_entries(commission.tools)
    with table.in_force():
        return _gather(commission, table)


def _gather(commission: Commission, table: Table) -> Report:
    options, matching = commission.options, commission.matching
    copies = {each[0]: each for each in commission.copies}
    if not copies:
        raise TrajscopeError("there is no run to report on")
    trees = build_trees(copies, matching)
    runs = [run for tree in trees for run in tree.runs]
    request = replace(commission.request, today=options.date.date())
    results = verify_runs([Subject(copies[run]) for run in runs], request, commission.trusted)

    redactor = Redactor(options.patterns, options.redact_credentials)
    for run in runs:
        redactor.value(run.raw_manifest())
    redactor.value(request.target.manifest)
    paths = [source_of(copy).path for run in runs for copy in copies[run]]
    wording = Wording(redactor, options.limits.characters, paths)
    pairs, pair_count = chosen_pairs(trees, options.limits.comparisons)
    comparisons = [comparison_data(compare(a, b, matching), options, wording, len(pairs)) for a, b in pairs]
    notes = notes_by_run(commission.notes if Section.NOTES in options.sections else ())
    handovers = {root: handover_authenticity(root, commission.trusted) for root in commission.handovers}
    did, users_entries = activity_data(runs, table, wording, options)
    may_read = is_quick_to_read(runs)
    facts = {
        "runs": [
            _run(copies[run], result, wording)
            | {"cited": cited_calls(run, notes.get(run.content_sha256, ()), wording)}
            | did.get(run, {})
            for run, result in zip(runs, results, strict=True)
        ],
        "handovers": [_copy(root, found, wording) for root, found in handovers.items()],
        "trees": [_tree(tree, redactor, may_read) for tree in trees],
        "comparison_count": pair_count,
        "comparisons": comparisons,
        "notes": [note_data(run, note) for run in runs for note in notes.get(run.content_sha256, ())],
        "conclusion": commission.conclusion and commission.conclusion.model_dump(include={"text", "author", "time"}),
        "custody": [entry.model_dump(include=set(CustodyEntry.model_fields)) for entry in commission.custody],
        "problems": [
            {"file": wording.file_name(item.file), "line": item.line, "message": wording.pathless(item.message)}
            for item in commission.problems
        ],
    }
    answers = [*handovers.values(), *(result.authenticity for result in results)]
    answers += [copy.authenticity for result in results for copy in result.copies]
    cover = {"title": options.title, "case_number": options.case_number, "examiner": options.examiner}
    content = wording.finished(cover | {"method": _method(commission, answers) | {"tools": users_entries}} | facts)
    figures = draw_trees(trees, redactor, options.limits.figures) if Section.GRAPH in options.sections else []
    places = Counter(map(int, MARK.findall(json.dumps([content, figures]))))
    redacted = [(secret, places[secret.number]) for secret in redactor.secrets if places[secret.number]]
    settings = {
        "format": f"{FAMILY}{VERSION}",
        "made_with": {"trajscope": __version__, "typst": version("typst")},
        "date": options.date.isoformat().replace("+00:00", "Z"),
        "scope": commission.scope,
        "fork_after": commission.fork_after,
        "sections": [section for section in Section if section in options.sections],
        "paper": options.paper,
        "full": options.full,
        # The patterns themselves would give away what they hide.
        "redaction": {
            "credentials": options.redact_credentials,
            "own_patterns": len(options.patterns),
            "secrets": len(redacted),
            "places": sum(times for _, times in redacted),
        },
    }
    return Report(settings | content, figures, redacted)


def target_digest(target: Target) -> str | None:
    return None if target.manifest is None else hex_digest(canonical(target.manifest))


def _method(commission: Commission, answers: Sequence[Authenticity]) -> Json:
    request, target = commission.request, commission.request.target
    keys = {one.key: one.trusted_as for found in answers for one in found.signatures if one.trusted_as is not None}
    return {
        **matching_json(commission.matching),
        **request_json(request),
        "target_manifest": {"sha256": target_digest(target)},
        "target_is_here": target.machine is not None,
        "algorithm": target.algorithm,
        "require_signature": request.require_signature,
        "expected": [{"fingerprint": fingerprint} for fingerprint in request.expected],
        "trusted_keys": [{"key": key, "name": keys[key]} for key in sorted(keys)],
    }


def _signatures(result: Verification) -> list[Finding]:
    return [finding for finding in result.findings if finding.rule == "signature.valid" and finding.found]


def _run(copies: Sequence[Run], result: Verification, wording: Wording) -> Json:
    sources = {str(source_of(copy)): copy for copy in copies}
    run = sources.get(result.source, copies[0])
    source = source_of(run)
    troubled = {finding.rule for finding in result.findings if finding.result is not Result.PASS}
    files = sorted((within(source, str(location)), digest) for location, digest in run.provenance.files)
    return {
        "id": run.id,
        "recorded_id": run.recorded_id,
        "label": run.label,
        "source": source_name(source),
        "format": run.format,
        "reader_version": run.provenance.reader and run.provenance.reader[1],
        "model": run.summary.model,
        "steps": run.step_count,
        "outcome": run.summary.stated_outcome,
        **outside_grade_json(run.summary),
        "seed_disclosure": wording.value(lookup(run.raw_manifest(), "task.seed_disclosure")),
        "content_sha256": run.content_sha256,
        "files": [{"path": path, "sha256": digest} for path, digest in files],
        "fingerprint": result.fingerprint,
        "bundle_fingerprint": result.bundle_fingerprint,
        "integrity": result.integrity,
        "signer": result.signer,
        "signers": [{"key": item.found, "trusted": item.result is Result.PASS} for item in _signatures(result)],
        "authenticity": _copy(source, result.authenticity, wording)["authenticity"],
        "copies": [_copy(source_of(sources.get(one.source, run)), one.authenticity, wording) for one in result.copies],
        "originals": [source_name(source_of(sources[original])) for original in result.originals],
        "altered_steps": [step for step, flags in enumerate(run.transcript.steps.flags, 1) if flags & _ALTERED],
        "verdict": result.verdict,
        "signer_text": result.signer_text,
        "reason": wording.pathless(result.reason),
        "marks": result.marks,
        "modes": {mode: asdict(replay) | {"text": result.replay_text(mode)} for mode, replay in result.modes.items()},
        "findings": [_finding(item, copies, wording) for item in result.findings if item.result is not Result.PASS],
        "passed": sorted({finding.rule for finding in result.findings} - troubled),
        "reviewability": [
            {"question": answer.question, "standing": answer.standing, "answer": wording.pathless(answer.answer)}
            for answer in reviewability(result.findings)
        ],
    }


def _copy(source: Location, found: Authenticity, wording: Wording) -> Json:
    fault = found.fault and wording.pathless(found.fault)
    return {"source": source_name(source), "authenticity": asdict(replace(found, fault=fault))}


def _finding(finding: Finding, copies: Sequence[Run], wording: Wording) -> Json:
    def shown(value: Any) -> str | None:
        return wording.value(wording.pathless(value) if isinstance(value, str) else value)

    file = finding.file or ""
    source = next((source for source in map(source_of, copies) if file.startswith(str(source))), source_of(copies[0]))
    return dict(finding) | {
        "message": wording.pathless(finding.message),
        "expected": shown(finding.expected),
        "found": shown(finding.found),
        "file": within(source, file) or None,
    }


def _tree(tree: Tree, redactor: Redactor, may_read: bool) -> Json:
    lead = tree_lead(tree, clean=redactor.text, may_read=may_read)
    equal, unrecorded = equal_and_unrecorded(tree.runs)
    return {
        "title": tree.title,
        "runs": [run.id for run in tree.runs],
        "summary": lead.headline,
        "details": lead.details,
        "forks": [
            {
                "after_step": fork.last,
                "branches": [[run.id for run in child.runs] for child in tree.children(fork)],
                "drift": tree.drift_at(fork),
            }
            for fork in tree.forks
        ],
        "first_ways": _ways(tree, tree.forks[0], redactor) if tree.forks else [],
        "drift": certain_drift(tree.runs, most=None),
        "equal": equal,
        "unrecorded": unrecorded,
    }


def _ways(tree: Tree, fork: Branch, redactor: Redactor) -> list[str | None]:
    """The step with which each way leaves a fork, or None where it ends."""
    details = way_details(tree, fork)

    def worded(way: Branch) -> str:
        detail = safe_detail(details.get(way, ""), way.runs[0], tree.step_of(way.runs[0], way.first), redactor)
        return step_name(tree, way, way.first) + f" ({detail})" * bool(detail)

    return [worded(way) if len(way) else None for way in tree.children(fork)]
