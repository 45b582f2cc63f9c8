"""Computes a report again from the evidence, and lists what no longer agrees.

The title, the custody log and the problems met on opening are the examiner's own statements, which no evidence can
confirm; so are the notes and the conclusion, unless the case is given. File names are not compared, so evidence may be
moved and renamed.

A disagreement means that bytes changed or that a statement is false. Where a reader or the analysis has been corrected
since, an honest report can differ from today's; those statements are listed as revised, and count as not checked.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from viewer import __version__
from viewer.case.held import Held
from viewer.case.notes import Note
from viewer.case.verifying import resolve_target, target_from_run
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.graph.masks import Mask
from viewer.graph.match import Matching
from viewer.model.manifest import Json
from viewer.model.run import Form, Grade, Integrity, Run, Signer
from viewer.report.data import Report, gather, target_digest
from viewer.report.export import Format, render
from viewer.report.facts import (
    COPY,
    comparable,
    facts_of,
    hash_fact,
    is_overstated,
    is_settled_by_bytes,
    is_wording,
    without_additions,
)
from viewer.report.grades import as_graded_in_report
from viewer.report.options import Commission, Options, parse_date
from viewer.report.rechecked import Disagreement, Recheck
from viewer.report.stated import Settings, Stated, StatedRun, page_texts
from viewer.report.wording import source_of, within
from viewer.seal.signatures import shipped_keys_of
from viewer.seal.trust import TrustedKey
from viewer.text import count, listed
from viewer.text.redact import MARK
from viewer.verify.request import Request
from viewer.verify.target import Target


def recheck(
    stated: Stated,
    evidence: Held,
    trusted: Sequence[TrustedKey],
    patterns: Sequence[str],
    against: str | None,
    result: Recheck | None = None,
    is_enclosed: bool = False,
) -> Recheck:
    """Adds to `result`. An enclosed report came in the handover that `result` has the answer for, under its seal."""
    settings, result = stated.settings, result or Recheck()
    is_same_release = settings.made_with.get("trajscope") == __version__
    if not is_same_release:
        result.remarks.append("Another release of trajscope made the report, so its wording was not compared.")
    copies, reread = _find_runs(settings, evidence, is_same_release, result)
    if not copies:
        return result
    grades = {run.id: Grade(**run.outside_grade.model_dump()) for run in settings.runs if run.outside_grade}
    copies = as_graded_in_report(copies, grades, result)
    enclosing = evidence.outer_handovers if is_enclosed else []
    handovers = [root for root in evidence.handovers if stated.data.get("handovers") and root not in enclosing]
    roots = {copy.provenance.bundle for each in copies for copy in each}.union(handovers)
    # Whoever trusts the examiner's key has the examiner's word for the others.
    is_vouched_for = is_enclosed and result.handovers[0].signer is Signer.TRUSTED
    keys = _examiners_keys(settings, roots, trusted, result.remarks if is_vouched_for else result.unchecked)
    commission = _commission(settings, copies, evidence, keys, patterns, against)
    report = gather(replace(commission, handovers=handovers, tools=settings.method.tools))
    if not is_enclosed:
        _compare_notes(settings, evidence, result)
    try:
        left_out: Json = {}
        if any(MARK.search(mask.text) for mask in settings.method.masks):
            result.unchecked.append("A mask was itself redacted, so the runs' steps could not be matched again.")
            left_out = {"trees": [], "comparisons": []}
        before, now = (
            data | left_out | {"runs": [run for run in data["runs"] if run["id"] not in reread]}
            for data in (stated.data, json.loads(json.dumps(report.data)))
        )
        _compare(before, now, is_same_release, bool(reread), result)
        lacks_patterns = settings.redaction.own_patterns != len(patterns)
        if lacks_patterns and (result.unchecked or stated.pdf):
            wanted = count(settings.redaction.own_patterns, "pattern")
            result.unchecked.append(f"The report was redacted with {wanted} of the examiner's; give each as --redact.")
        if stated.pdf and not (result.disagreements or result.revised or lacks_patterns or left_out or reread):
            _compare_pages(stated, stated.pdf, report, is_same_release, result)
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise TrajscopeError(f"the report's data is damaged: {error!r}", stated.path) from None
    return result


def _find_runs(
    settings: Settings, evidence: Held, is_same_release: bool, result: Recheck
) -> tuple[list[list[Run]], set[str]]:
    """By content, or else by id or label, so that an edited run is compared rather than missed.

    Also gives the ids of the runs whose logs a corrected reader reads differently. Only their hashes are compared.
    """
    copies_of = {each[0]: each for each in evidence.copies}
    free, found = list(copies_of), {}
    for name in ("content_sha256", "recorded_id", "label"):
        offered = {getattr(run, name): run for run in free}
        for wanted in settings.runs:
            if wanted.id not in found and (run := offered.pop(getattr(wanted, name), None)):
                found[wanted.id] = run
        taken = set(found.values())
        free = [run for run in free if run not in taken]
    logs = [copy for each in evidence.copies for copy in each if copy.provenance.form is Form.LOG]
    by_file = {file.sha256: run for run in reversed(logs) for file in run.provenance.files}
    copies, reread = [], set()
    for wanted in settings.runs:
        run = found.get(wanted.id)
        now = run or next(filter(None, (by_file.get(file.sha256) for file in wanted.files)), None)
        if now and _is_reread(wanted, now, is_same_release) and _compare_files(wanted, now, by_file, result):
            reread.add(wanted.id)
            free = [other for other in free if other is not now]
        elif run is None:
            result.disagreements.append(
                Disagreement(f"run {wanted.id}", "presence", f"in {wanted.source}", "not found")
            )
        if run is not None:
            label = run.label if MARK.search(wanted.label) else wanted.label
            if label != run.label:
                result.remarks.append(f"The run that the report calls {label} is called {run.label} here.")
            copies.append([replace(copy, id=wanted.id, label=label) for copy in copies_of[run]])
    if reread:
        labels = listed(wanted.label for wanted in settings.runs if wanted.id in reread)
        result.unchecked.append(
            f"A reader has been corrected since the report was made. The bytes of {labels} are as the report states, "
            "but what it says of their steps could not be computed again."
        )
    if free:
        result.remarks.append(f"Not in the report: {listed(run.label for run in free)}.")
    return copies, reread


def _is_reread(wanted: StatedRun, run: Run, is_same_release: bool) -> bool:
    if run.provenance.form is not Form.LOG or wanted.bundle_fingerprint or not wanted.files:
        return False
    reader = (wanted.format, wanted.reader_version)
    return run.provenance.reader != reader if is_same_release else run.content_sha256 != wanted.content_sha256


def _compare_files(wanted: StatedRun, run: Run, by_file: dict[str, Run], result: Recheck) -> bool:
    """Whether the bytes are as stated. By hash, since a reader that takes in further files names them differently."""
    absent = [file for file in wanted.files if file.sha256 not in by_file]
    named = {within(source_of(run), str(location)) for location, _ in run.provenance.files}
    if len(absent) == len(wanted.files) or any(file.path in named for file in absent):
        return False
    result.agreed += len(wanted.files) - len(absent)
    result.unchecked += [f"The {hash_fact(file.path)}, which is no longer read for {wanted.label}." for file in absent]
    return True


def _examiners_keys(
    settings: Settings, bags: set[Location | None], trusted: Sequence[TrustedKey], untrusted: list[str]
) -> list[TrustedKey]:
    """The report is computed with the keys that its examiner trusted. Whether to trust them is for the checker."""
    if not settings.method.trusted_keys:
        return []
    own = {key.fingerprint: key for key in trusted}
    with Storage() as storage:
        shipped = [TrustedKey.of("", key) for root in bags if root for key in shipped_keys_of(storage, root)]
    at_hand = {key.fingerprint: key for key in shipped} | own
    untrusted += [
        f"The examiner trusted the key {entry.key}, as {entry.name}. "
        "If you do too, add it to your trusted keys (on the command line, --trust KEY.pub)."
        for entry in settings.method.trusted_keys
        if entry.key not in own
    ]
    named = settings.method.trusted_keys
    return [replace(at_hand[entry.key], name=entry.name) for entry in named if entry.key in at_hand]


def _commission(
    settings: Settings,
    copies: list[list[Run]],
    evidence: Held,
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
    matching = Matching(
        method.match, tuple(Mask(mask.kind, mask.text) for mask in method.masks if not MARK.search(mask.text))
    )
    runs = {each[0].id: each[0] for each in copies}
    notes = [Note.on(runs[one.run], one.call or one.step, "note", "", "") for one in settings.notes if one.run in runs]
    return Commission(copies, settings.scope, matching, request, trusted, options, settings.fork_after, notes)


def _compare_notes(settings: Settings, evidence: Held, result: Recheck) -> None:
    """With the case, if it was given. Editing a note gives it a new time, so other words at the old time are false."""
    held = defaultdict(list)
    for note in evidence.notes:
        held["note", note.author, note.time].append(note.text)
    if conclusion := evidence.conclusion:
        held["conclusion", conclusion.author, conclusion.time].append(conclusion.text)
    stated = [*(("note", one) for one in settings.notes), ("conclusion", settings.conclusion)]
    for kind, one in stated if evidence.view else ():
        if one is None:
            continue
        texts, unredacted = held[kind, one.author, one.time], ".*".join(map(re.escape, MARK.split(one.text)[::2]))
        if any(re.fullmatch(unredacted, text, re.DOTALL) for text in texts):
            result.agreed += 1
        elif texts:
            result.disagreements.append(Disagreement(f"{one.author}, {one.time}", kind, one.text, texts[0]))
        else:
            result.unchecked.append(f"The {kind} of {one.author}, {one.time}, is not in the case.")


def _target(settings: Settings, evidence: Held, against: str | None) -> Target:
    method = settings.method
    digest = method.target_manifest.get("sha256")
    if against is not None or digest is None:
        target = Target.here(Path.cwd()) if method.target_is_here and against is None else resolve_target(against)
    else:
        sound = (target_from_run(run) for run, *_ in evidence.copies if run.integrity is not Integrity.BROKEN)
        saved = [evidence.view.replay_target()] if evidence.view and evidence.view.target else []
        if (found := next((each for each in chain(saved, sound) if target_digest(each) == digest), None)) is None:
            raise TrajscopeError(
                f"the report's target, {method.target}, is not in the evidence; name it with --against"
            )
        target = found
    return target.with_algorithm(method.algorithm) if method.algorithm else target


def _compare(stated: Json, now: Json, is_same_release: bool, any_reread: bool, result: Recheck) -> None:
    before, after = facts_of(stated), facts_of(now)
    common = {subject for subject, _ in before} & {subject for subject, _ in after}
    gone = {item.subject for item in result.disagreements}
    overstated = {
        (f"run {run['id']}", "verdict") for run in stated["runs"] if is_overstated(run, now["method"]["mode"])
    }
    # Earlier releases took the first digits of a fingerprint for a broken seal.
    has_prefix = any(len(entry["fingerprint"]) < 64 for entry in stated["method"]["expected"])
    hidden = 0

    def differs(subject: str, fact: str, a: Any, b: Any) -> None:
        is_settled = is_settled_by_bytes(subject, fact) and not (has_prefix and fact == "integrity")
        is_analysis = not is_settled and (subject, fact) not in overstated
        may_differ = not is_same_release or (any_reread and not subject.startswith("run "))
        (result.revised if is_analysis and may_differ else result.disagreements).append(
            Disagreement(subject, fact, a, b)
        )

    # The checker may hold more copies of a run than the examiner did.
    added = {key: value for key, value in after.items() if is_same_release and not key[1].startswith(COPY)}
    for key in before | added:
        subject, fact = key
        if subject not in common:
            if subject not in gone:
                differs(subject, "presence", *(("made", "not made") if key in before else ("not made", "made")))
            gone.add(subject)
        elif is_same_release or not is_wording(fact):
            current = after.get(key) if is_same_release else without_additions(after.get(key), before[key])
            a, b = (comparable(value, is_same_release) for value in (before.get(key), current))
            if a == b:
                result.agreed += 1
            elif "[redacted]" in json.dumps(a) and key in after:
                hidden += 1
            else:
                differs(subject, fact, before.get(key), after.get(key))
    if hidden:
        result.unchecked.append(f"{count(hidden, 'statement')} with redacted text could not be matched.")
    if result.revised:
        result.unchecked.append(
            f"Today's trajscope gives {count(len(result.revised), 'statement')} of the report's analysis differently. "
            "That is expected where it has been corrected since; make the report again to have today's answers."
        )


def _compare_pages(stated: Stated, pdf: bytes, report: Report, is_same_release: bool, result: Recheck) -> None:
    """Sound data proves nothing about pages that were edited afterwards."""
    if not is_same_release or stated.settings.made_with != report.data["made_with"]:
        result.remarks.append("Other software typeset the report, so only its attached data was checked.")
        return
    again = render(replace(report, data=stated.data), Format.PDF)
    if again == pdf:
        result.remarks.append("The PDF is, byte for byte, the one that this data gives.")
        return
    for number, (before, after) in enumerate(zip_longest(page_texts(pdf), page_texts(again)), 1):
        if comparable(before) != comparable(after):
            lines = zip_longest((before or "").splitlines(), (after or "").splitlines())
            a, b = next((pair for pair in lines if pair[0] != pair[1]), (before, after))
            result.disagreements.append(Disagreement(f"page {number}", "text", a, b))
    if not result.disagreements:
        result.remarks.append("The PDF's bytes are not as first written, but the text of every page is.")
