"""Drift: how two manifests differ, sorted into environment, algorithm and parameter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.placeholders import holds_placeholder, without_placeholders
from viewer.compare.values import Change, Difference, Path, differences
from viewer.files.jsonforms import canonical
from viewer.model.identity import environment_anchors
from viewer.model.manifest import Json
from viewer.model.placeholders import CLUES
from viewer.model.run import Run
from viewer.model.sections import LISTINGS, Category, drift_sections
from viewer.verify.pinning import is_echo

# Missing whole, one of these is a single difference.
_COLLECTIONS = LISTINGS | {"configuration"}
_MOST_CACHED = 4096


class EnvironmentMatch(StrEnum):
    SAME = "same"
    DRIFTED = "drifted"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Drift(Difference):
    category: Category

    @property
    def is_certain(self) -> bool:
        """A field that only one run recorded is neither equal nor different. An entry of a listing is different."""
        is_entry = isinstance(self.parts[-1], int) or not LISTINGS.isdisjoint(self.parts[:-1])
        return self.change is Change.CHANGED or is_entry


_by_sections: dict[tuple[Category, bytes, bytes], list[Drift]] = {}


def drift_between(a: Run, b: Run) -> list[Drift]:
    unsure = [doubt.parts for doubt in unsure_drift(a, b)]
    return [item for item in _differing(a, b) if not any(item.parts[: len(parts)] == parts for parts in unsure)]


def unsure_drift(a: Run, b: Run) -> list[Discrepancy]:
    """The fields whose values do not show whether there is drift: placeholders, and aliases that were echoed."""
    return [*_withheld(a, b), *_echoed(a, b)]


def _echoed(a: Run, b: Run) -> Iterator[Discrepancy]:
    in_a, in_b = (run.manifest().models or {} for run in (a, b))
    for name in sorted(in_a.keys() & in_b.keys()):
        x, y = in_a[name], in_b[name]
        if is_echo(x.served, x.requested, y.served) or is_echo(y.served, y.requested, x.served):
            parts = ("models", name, "served")
            yield Discrepancy(parts, Change.CHANGED, x.served, y.served, "the served model", doubt=Doubt.ALIAS)


def _withheld(a: Run, b: Run) -> Iterator[Discrepancy]:
    if not any(clue.encode() in run.manifest_json for clue in CLUES for run in (a, b)):
        return
    in_a, in_b = (drift_sections(run.raw_manifest()) for run in (a, b))
    for category in Category:
        for parts, x, y in without_placeholders(in_a[category], in_b[category])[2]:
            yield Discrepancy(parts, Change.CHANGED, x, y, "the manifest", doubt=Doubt.WITHHELD)


def _differing(a: Run, b: Run) -> list[Drift]:
    """deepdiff runs once for each distinct pair of sections, however many runs share them."""
    drift: list[Drift] = []
    for category in Category:
        key = (category, a.summary.section_digests[category], b.summary.section_digests[category])
        if key[1] == key[2]:
            continue
        if (found := _by_sections.get(key)) is None:
            if len(_by_sections) > _MOST_CACHED:
                _by_sections.clear()
            sections = [drift_sections(run.raw_manifest())[category] for run in (a, b)]
            found = _by_sections[key] = [
                leaf for whole in differences(*sections) for leaf in _by_field(whole, category)
            ]
        drift += found
    return drift


def fields_of(value: Any, parts: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The fields below a value, with collections left whole."""
    if isinstance(value, dict) and value and not _COLLECTIONS.intersection(parts[-1:]):
        for key in sorted(value):
            yield from fields_of(value[key], (*parts, key))
    else:
        yield parts, value


def _by_field(difference: Difference, category: Category) -> Iterator[Drift]:
    change = difference.change
    if change is Change.CHANGED or _COLLECTIONS.intersection(difference.parts[:-1]):
        yield Drift(difference.parts, change, difference.a, difference.b, category)
        return
    for parts, value in fields_of(difference.a if change is Change.ONLY_A else difference.b, difference.parts):
        a, b = (value, None) if change is Change.ONLY_A else (None, value)
        yield Drift(parts, change, a, b, category)


def environment_match(a: Run, b: Run, drift: Sequence[Drift], doubts: Sequence[Discrepancy]) -> EnvironmentMatch:
    differing = [item for item in drift if item.category is Category.ENVIRONMENT]
    if any(item.is_certain for item in differing):
        return EnvironmentMatch.DRIFTED
    anchored = environment_anchors(a.manifest()).keys() & environment_anchors(b.manifest()).keys()
    is_withheld = any(doubt.parts[0] not in ("agent", "models", "generators") for doubt in doubts)
    return EnvironmentMatch.SAME if anchored and not (differing or is_withheld) else EnvironmentMatch.UNKNOWN


# What a reader most wants to know was equal, or was never recorded. "*" is every model or generator.
_TOPICS = {
    "task": "task.id",
    "commit": "environment.repository.commit",
    "runtime": "environment.runtime",
    "packages": "environment.runtime.packages",
    "policy": "environment.policy",
    "agent": "agent",
    "model": "models.*.requested",
    "temperature": "models.*.parameters.temperature",
    "model seed": "models.*.parameters.seed",
    "generator": "generators.*.algorithm",
    "generator seed": "generators.*.seed",
}
_OFTEN_ABSENT = ("model seed", "generator seed")


def equal_and_unrecorded(runs: Sequence[Run]) -> tuple[list[str], list[str]]:
    """The topics on which all the runs agree, and those that none of them recorded."""
    distinct = {tuple(run.summary.section_digests.values()): run for run in runs}
    manifests = [run.raw_manifest() for run in distinct.values()]
    equal, unrecorded = [], []
    for topic, path in _TOPICS.items():
        gathered = [_gather(manifest, path.split(".")) for manifest in manifests]
        values = set(map(canonical, gathered))
        if values == {b"null"}:
            unrecorded += [] if topic in _OFTEN_ABSENT else [topic]
        elif len(values) == 1 and not holds_placeholder(gathered[0]):
            equal.append(topic)
    return equal, unrecorded


def _gather(value: Json | Any, path: list[str]) -> Any:
    if not path:
        return value
    if not isinstance(value, dict):
        return None
    if path[0] != "*":
        return _gather(value.get(path[0]), path[1:])
    return {name: found for name, item in value.items() if (found := _gather(item, path[1:])) is not None} or None
