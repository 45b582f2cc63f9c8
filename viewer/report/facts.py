"""A report's data as single statements, and which of them a later release may honestly make differently."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from viewer.model.manifest import Json
from viewer.text.redact import MARK

# By subject and name.
Facts = dict[tuple[str, str], Any]
HASH = "SHA-256 of "
# Another release may say the same thing in other words.
_WORDING = frozenset({"summary", "details", "reason", "text", "message", "remedy", "sentence", "signer_text"})
# And spell an excerpt's line ends and quotes in another way.
_SPELLED_CODE = re.compile(r"[\\`↵⇥]")
# What a run's bytes settle. The rest is analysis: verdicts, findings, trees and comparisons.
_OF_THE_SEAL = frozenset({"fingerprint", "bundle_fingerprint", "integrity", "signer", "signers"})
_OF_THE_READING = frozenset({"content_sha256", "recorded_id", "format", "model", "steps", "outcome"})
# Names are not compared, and these lists are taken item by item.
_NOT_WHOLE = ("id", "label", "source", "files", "findings", "copies", "originals")
COPY = "copy, "
_BEST_FIRST = ("admissible", "undetermined", "rejected")


def facts_of(data: Json) -> Facts:
    facts: Facts = {}
    for run in data["runs"]:
        facts |= {(f"run {run['id']}", name): value for name, value in _run_facts(run)}
    for number, tree in enumerate(data["trees"], 1):
        facts |= {(f"tree {number}", name): value for name, value in tree.items()}
    for comparison in data["comparisons"]:
        subject = f"comparison of {comparison['a']} with {comparison['b']}"
        facts |= {(subject, name): value for name, value in comparison.items() if name not in ("a", "b")}
    for number, handover in enumerate(data.get("handovers", ()), 1):
        facts[f"handover {number}", "authenticity"] = handover["authenticity"]
    facts["report", "comparison_count"] = data["comparison_count"]
    facts["report", "target"] = data["method"]["target_manifest"]
    return facts


def _run_facts(run: Json) -> Iterator[tuple[str, Any]]:
    for file in run["files"]:
        yield hash_fact(file["path"]), file["sha256"]
    yield from ((name, run[name]) for name in run if name not in _NOT_WHOLE)
    yield from ((_copy_fact(copy["authenticity"]), copy["authenticity"]) for copy in run.get("copies", ()))
    by_rule = defaultdict(list)
    for finding in run["findings"]:
        by_rule[f"finding {finding['rule']}"].append(finding)
    yield from by_rule.items()


def _copy_fact(found: Json) -> str:
    return COPY + " ".join((found["integrity"], found["signer"], *(one["key"] for one in found["signatures"])))


def hash_fact(path: str) -> str:
    return HASH + (path or "the file")


def is_wording(fact: str) -> bool:
    return fact in _WORDING or fact in ("reviewability", "passed")


def is_settled_by_bytes(subject: str, fact: str) -> bool:
    is_of_run = fact.startswith(HASH) or fact in _OF_THE_SEAL or fact in _OF_THE_READING
    return is_of_run if subject.startswith("run ") else (subject, fact) == ("report", "target")


def comparable(value: Any, with_wording: bool = True) -> Any:
    if isinstance(value, dict):
        return {key: comparable(value[key], with_wording) for key in value if with_wording or key not in _WORDING}
    if isinstance(value, list):
        return [comparable(item, with_wording) for item in value]
    if isinstance(value, str) and not with_wording and _SPELLED_CODE.search(value):
        return "(an excerpt of code)"
    # The numbers depend on the notes too, which are not computed again.
    return MARK.sub("[redacted]", value) if isinstance(value, str) else value


def without_additions(now: Any, stated: Any) -> Any:
    """Leaves out the keys that have been added since `stated` was written."""
    if isinstance(now, dict) and isinstance(stated, dict):
        return {key: without_additions(now[key], stated[key]) for key in stated if key in now}
    if isinstance(now, list) and isinstance(stated, list) and len(now) == len(stated):
        return list(map(without_additions, now, stated))
    return now


def is_overstated(run: Json, mode: str) -> bool:
    """Whether a run's verdict is better than the report's own seal and findings allow, which no release has given."""
    results = {finding["result"] for finding in run["findings"] if mode in finding["modes"]}
    is_refused = any(finding["result"] == "fail" and not finding["modes"] for finding in run["findings"])
    if is_refused or "fail" in results or run["integrity"] == "broken":
        best = "rejected"
    else:
        best = "undetermined" if "unknown" in results or run["integrity"] == "unsealed" else "admissible"
    return _BEST_FIRST.index(run["verdict"]) < _BEST_FIRST.index(best)
