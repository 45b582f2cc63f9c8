"""The same-actions test and the five outcome checks. What either run did not record is never taken as equal."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any

from viewer.compare.events import events_of, stored_artifact
from viewer.compare.pair import Comparison, Shared
from viewer.compare.same_actions import SameActions, SameActionsVerdict, same_actions_test
from viewer.files.jsonforms import canonical
from viewer.files.jsontext import NotJson, parse
from viewer.graph.masks import MaskingDigester
from viewer.model.event import referenced_artifact
from viewer.model.identity import environment_anchors
from viewer.model.manifest import Json, ReplayOf
from viewer.model.placeholders import is_placeholder
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.store.events import read_step
from viewer.text import count, listed, one_line, short_digest

__all__ = ["Answer", "OutcomeCheck", "SameActions", "SameActionsVerdict", "outcome_checks", "same_actions_test"]

_WORKING_TREE = ("staged_patch_sha256", "unstaged_patch_sha256", "dirty", "untracked", "submodules")


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    NOT_RECORDED = "not_recorded"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class OutcomeCheck:
    id: str
    title: str
    answer: Answer
    sentence: str


@dataclass
class _Side:
    """What one run recorded of its outcome. Where a name recurs, the last one stands."""

    run: Run
    artifacts: dict[str, Json] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)
    decisions: list[tuple[str, Any]] = field(default_factory=list)
    # What the run says is missing from it.
    gaps: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, run: Run) -> "_Side":
        side = cls(run, gaps={gap.what or "events" for gap in run.manifest().gaps or ()})
        for _, _, event in events_of(run, ["artifact", "check", "policy_decision", "gap"]):
            kind = event["type"]
            if kind == "artifact":
                side.artifacts[str(event.get("name") or f"artifact {len(side.artifacts) + 1}")] = event
            elif kind == "check":
                side.checks[str(event.get("name") or f"check {len(side.checks) + 1}")] = _flag(event.get("passed"))
            elif kind == "policy_decision":
                side.decisions.append((str(event.get("operation")), _flag(event.get("allowed"))))
            else:
                side.gaps.add(str(event.get("what") or "events"))
        return side

    @property
    def patches(self) -> list[Json]:
        names = (name for name in sorted(self.artifacts) if re.search(r"(^|\.)(patch|diff)$", name))
        return [self.artifacts[name] for name in names]


_Ruling = tuple[Answer, str]


def outcome_checks(comparison: Comparison) -> list[OutcomeCheck]:
    a, b = _Side.of(comparison.a), _Side.of(comparison.b)

    def checked(check_id: str, title: str, kind: str, finding: _Ruling) -> OutcomeCheck:
        if finding[0] is Answer.YES and kind and {kind, "events"} & (a.gaps | b.gaps):
            finding = Answer.NOT_RECORDED, f"{finding[1]} But a gap in the record may hide more."
        return OutcomeCheck(check_id, title, *finding)

    return [
        checked("patch", "Same patch on the same base", "artifact", _patch(a, b, comparison)),
        checked("tests", "Same build and test results", "check", _tests(a, b)),
        checked("policy", "Same policy decisions", "policy_decision", _policy(a, b)),
        checked("artifacts", "Equivalent artifacts", "artifact", _artifacts(a, b)),
        checked("failure", "Original failure reproduced", "", _failure(a, b, comparison)),
    ]


def _flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def _names(names: Any) -> str:
    return listed((one_line(name, 60) for name in sorted(names)), 4)


def _unrecorded(in_a: object, in_b: object, what: str) -> _Ruling:
    who = "Neither run records" if not (in_a or in_b) else f"Only {'A' if in_a else 'B'} records"
    return Answer.NOT_RECORDED, f"{who} {what}."


def _patch(a: _Side, b: _Side, comparison: Comparison) -> _Ruling:
    if not (a.patches and b.patches):
        return _unrecorded(a.patches, b.patches, "a patch")
    pairs = zip(a.patches, b.patches, strict=False)
    agreed = [_equivalent(a.run, x, b.run, y, _patch_form) for x, y in pairs]
    if False in agreed or len(a.patches) != len(b.patches):
        return Answer.NO, _how_patches_differ(comparison)
    x, y = (environment_anchors(side.run.manifest()).get("commit", "").lower() for side in (a, b))
    if x and y and not (x.startswith(y) or y.startswith(x)):
        return Answer.NO, f"The bases differ: commits {short_digest(x)} and {short_digest(y)}."
    if None in agreed:
        return Answer.NOT_RECORDED, "A patch is cut or was not kept."
    if not (x and y):
        return Answer.NOT_RECORDED, "The patches are the same, but the runs do not both record a base commit."
    tree_a, tree_b = (side.run.raw_manifest()["environment"]["repository"] for side in (a, b))
    if changed := [key for key in _WORKING_TREE if key in tree_a and key in tree_b and tree_a[key] != tree_b[key]]:
        return Answer.NO, f"The patches and commits are the same, but the working trees differ in {listed(changed)}."
    return Answer.YES, f"The same patch on commit {short_digest(max(x, y))}."


def _how_patches_differ(comparison: Comparison) -> str:
    files = [item for item in comparison.changes.items if not item.is_record]
    same, others = ([item.target for item in files if bool(item.same) is wanted] for wanted in (True, False))
    if not (same and others):
        return "The patches differ."
    return f"The patches agree on {listed(same, 3)}, and differ in {listed(others, 3)}."


def _tests(a: _Side, b: _Side) -> _Ruling:
    if not (a.checks and b.checks):
        return _unrecorded(a.checks, b.checks, "a build or test result")
    known = {name for name, passed in a.checks.items() if passed is not None and b.checks.get(name) is not None}
    if differing := [name for name in known if a.checks[name] != b.checks[name]]:
        return Answer.NO, f"The results differ for {_names(differing)}."
    if partial := (a.checks.keys() | b.checks.keys()) - known:
        return Answer.NOT_RECORDED, f"The runs do not both record a result for {_names(partial)}."
    passed = sum(a.checks.values())
    return Answer.YES, f"Both record {count(len(known), 'check')}: {passed:,} passed, {len(known) - passed:,} failed."


def _policy(a: _Side, b: _Side) -> _Ruling:
    if not (a.decisions and b.decisions):
        return _unrecorded(a.decisions, b.decisions, "a policy decision")
    if any(allowed is None for _, allowed in a.decisions + b.decisions):
        return Answer.NOT_RECORDED, "A decision does not say whether the operation was allowed."
    in_a, in_b = Counter(a.decisions), Counter(b.decisions)
    if in_a != in_b:
        return Answer.NO, f"The decisions differ for {_names({name for name, _ in (in_a - in_b) + (in_b - in_a)})}."
    order = "" if a.decisions == b.decisions else ", in another order"
    return Answer.YES, f"Both record the same {count(len(a.decisions), 'decision').removeprefix('1 ')}{order}."


def _artifacts(a: _Side, b: _Side) -> _Ruling:
    if not (a.artifacts and b.artifacts):
        return _unrecorded(a.artifacts, b.artifacts, "an artifact")
    names = a.artifacts.keys() & b.artifacts.keys()
    agreed = {name: _equivalent(a.run, a.artifacts[name], b.run, b.artifacts[name], _content_form) for name in names}
    if differing := [name for name in names if agreed[name] is False]:
        return Answer.NO, f"The content differs for {_names(differing)}."
    if lone := a.artifacts.keys() ^ b.artifacts.keys():
        is_hidden = {"artifact", "events"} & (a.gaps | b.gaps)
        return Answer.NOT_RECORDED if is_hidden else Answer.NO, f"Only one run has {_names(lone)}."
    if unknown := [name for name in names if agreed[name] is None]:
        return Answer.NOT_RECORDED, f"The content of {_names(unknown)} is cut or was not kept."
    by_content = sum(_hash(a.artifacts[name]) != _hash(b.artifacts[name]) for name in names)
    how = f"{len(names) - by_content:,} by hash, {by_content:,} by content" if by_content else "by hash"
    return Answer.YES, f"{count(len(names), 'artifact')} equal: {how}."


def _inline(content: Any) -> bytes:
    return content.encode("utf-8", "surrogatepass") if isinstance(content, str) else canonical(content)


def _hash(artifact: Json) -> str | None:
    content = artifact.get("content")
    return None if content is None else referenced_artifact(content) or sha256(_inline(content)).hexdigest()


def _bytes(run: Run, artifact: Json) -> bytes | None:
    digest = referenced_artifact(artifact["content"])
    return _inline(artifact["content"]) if digest is None else stored_artifact(run, digest)


def _equivalent(a: Run, x: Json, b: Run, y: Json, form: Callable[[bytes], bytes]) -> bool | None:
    """None where it cannot be told."""
    if x.get("truncated") or y.get("truncated") or None in (_hash(x), _hash(y)):
        return None
    if is_placeholder(x["content"]) or is_placeholder(y["content"]):
        return None
    if _hash(x) == _hash(y):
        return True
    left, right = _bytes(a, x), _bytes(b, y)
    return None if left is None or right is None else form(left) == form(right)


def _content_form(data: bytes) -> bytes:
    """JSON without its layout, and text without its kind of line end. Anything else stays as it is."""
    try:
        return canonical(parse(data))
    except NotJson:
        pass
    try:
        data.decode()
    except UnicodeDecodeError:
        return data
    return data if b"\0" in data else data.replace(b"\r\n", b"\n").rstrip(b"\n")


def _patch_form(data: bytes) -> bytes:
    # git abbreviates the blob hashes on an index line to a length that depends on the clone.
    return re.sub(rb"(?m)^index [0-9a-f]+\.\.[0-9a-f]+", b"index", data.replace(b"\r\n", b"\n")).strip(b"\n")


def _replays(run: Run, original: Run) -> bool:
    named = run.manifest().replay_of
    return (named.run_id if isinstance(named, ReplayOf) else named) == original.recorded_id


def _symptoms(side: _Side, digester: MaskingDigester) -> Json:
    """What a run recorded of how it failed."""
    run, outcome = side.run, side.run.manifest().outcome
    symptoms: Json = {"failed checks": sorted(name for name, passed in side.checks.items() if passed is False)}
    # Other tools' logs say there why a run stopped, which is seldom why it failed.
    if outcome and (outcome.status == "error" or run.provenance.reader is None):
        symptoms["message"] = outcome.message
    if run.step_count and run.transcript.steps.has(run.step_count, StepFlag.ERROR):
        result = read_step(run.transcript, run.step_count)[1] or {}
        symptoms["last error"] = [result.get("error"), result.get("output")]
    return {name: digester.content(value) for name, value in symptoms.items() if value}


def _failure(a: _Side, b: _Side, comparison: Comparison) -> _Ruling:
    outcomes = {"A": a.run.summary.succeeded, "B": b.run.summary.succeeded}
    if None in outcomes.values():
        return _unrecorded(outcomes["A"] is not None, outcomes["B"] is not None, "success or failure")
    original = "A" if _replays(b.run, a.run) else "B" if _replays(a.run, b.run) else None
    if all(outcomes.values()) or (original and outcomes[original]):
        return Answer.NOT_RECORDED, "There is no original failure to reproduce."
    if any(outcomes.values()):
        return Answer.NO, "A succeeded where B failed." if outcomes["A"] else "B succeeded where A failed."
    if comparison.shared is Shared.NOTHING:
        return Answer.NO, "Both failed, but from different starts."
    digester = MaskingDigester(comparison.matching.masks)
    in_a, in_b = _symptoms(a, digester), _symptoms(b, digester)
    common = sorted(in_a.keys() & in_b.keys())
    differing = [name for name in common if in_a[name] != in_b[name]]
    if a.run.summary.status != b.run.summary.status:
        differing.append("status")
    if differing:
        return Answer.NO, f"Both failed, but they differ in {listed(differing)}."
    if common:
        return Answer.YES, f"Both failed, with the same {listed(common)}."
    if comparison.shared is Shared.TRANSCRIPT:
        return Answer.YES, "Both failed, after the same actions and results."
    return Answer.NOT_RECORDED, "Both failed, but they do not record how."
