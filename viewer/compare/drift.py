"""Drift: how two manifests differ, sorted into environment, algorithm and parameter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from viewer.compare.values import Change, Difference, Path, differences
from viewer.files.jsonforms import canonical
from viewer.model.identity import environment_anchors
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.sections import Category, drift_sections

# Lists of things by name. Missing whole, one is a single difference; missing one entry, it has really changed.
_COLLECTIONS = frozenset(
    {
        "packages",
        "tools",
        "templates",
        "untracked",
        "generated",
        "submodules",
        "flags",
        "services",
        "indexes",
        "configuration",
    }
)
_MOST_CACHED = 4096


class EnvironmentMatch(StrEnum):
    SAME = "same"
    DRIFTED = "drifted"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Drift(Difference):
    category: Category


_by_sections: dict[tuple[Category, bytes, bytes], list[Drift]] = {}


def drift_between(a: Run, b: Run) -> list[Drift]:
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


def environment_match(a: Run, b: Run, drift: Sequence[Drift]) -> EnvironmentMatch:
    """A field that only one run recorded is neither equal nor different, so it leaves the answer unknown."""
    differing = [item for item in drift if item.category is Category.ENVIRONMENT]
    if any(item.change is Change.CHANGED or _COLLECTIONS.intersection(item.parts[:-1]) for item in differing):
        return EnvironmentMatch.DRIFTED
    anchored = environment_anchors(a.manifest()).keys() & environment_anchors(b.manifest()).keys()
    return EnvironmentMatch.SAME if anchored and not differing else EnvironmentMatch.UNKNOWN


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
        values = {canonical(_gather(manifest, path.split("."))) for manifest in manifests}
        if values == {b"null"}:
            unrecorded += [] if topic in _OFTEN_ABSENT else [topic]
        elif len(values) == 1:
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
