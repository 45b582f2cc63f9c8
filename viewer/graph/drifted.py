"""In which categories runs are known to have drifted, without working out each difference as `compare.drift` does.

An echoed alias, a placeholder or a field that only some of the runs record is not drift.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice, product
from typing import Any

from viewer.files.jsonforms import comparable
from viewer.model.placeholders import is_placeholder
from viewer.model.run import Run
from viewer.model.sections import LISTINGS, Category, split_sections
from viewer.verify.pinning import is_echo

# They are compared while the window waits, so this many of a group's distinct manifests speak for it.
_MOST_MANIFESTS = 32
_MOST_FACING = 4
_MOST_CACHED = 2**16

_known: dict[tuple[Category, bytes, bytes], bool] = {}


def have_drifted(a: Run, b: Run, category: Category) -> bool:
    key = category, a.summary.section_digests[category], b.summary.section_digests[category]
    if key[1] == key[2]:
        return False
    if (found := _known.get(key)) is None:
        if len(_known) > _MOST_CACHED:
            _known.clear()
        x, y = (split_sections(run.raw_manifest())[category] for run in (a, b))
        found = _known[key] = _differ(x, y, ())
    return found


def certain_drift(runs: Sequence[Run], most: int | None = _MOST_MANIFESTS) -> list[Category]:
    return [category for category in Category if have_any_drifted(runs, category, most)]


def have_any_drifted(runs: Sequence[Run], category: Category, most: int | None = _MOST_MANIFESTS) -> bool:
    distinct = _some(runs, category, most)
    if len(distinct) < 2:
        return False
    sections = (split_sections(run.raw_manifest())[category] for run in distinct)
    known = next(sections)
    for section in sections:
        if _differ(known, section, ()):
            return True
        known = _joined(known, section, ())
    return False


def sets_apart(groups: Iterable[Sequence[Run]], category: Category) -> bool:
    """Whether all the runs of some group have drifted from all those of another."""
    distinct = {frozenset(run.summary.section_digests[category] for run in runs): runs for runs in groups}
    return any(
        _have_all_drifted(distinct[one], distinct[other], category)
        for one, other in combinations(distinct, 2)
        if one.isdisjoint(other)
    )


def _have_all_drifted(these: Sequence[Run], those: Sequence[Run], category: Category) -> bool:
    pairs = product(_some(these, category, _MOST_FACING), _some(those, category, _MOST_FACING))
    return all(have_drifted(a, b, category) for a, b in pairs)


def _some(runs: Sequence[Run], category: Category, most: int | None) -> list[Run]:
    return list(islice({run.summary.section_digests[category]: run for run in runs}.values(), most))


def _differ(a: Any, b: Any, parts: tuple[str, ...]) -> bool:
    if is_placeholder(a) or is_placeholder(b) or comparable(a) == comparable(b):
        return False
    if isinstance(a, list) and isinstance(b, list):
        return len(a) != len(b) or any(_differ(x, y, (*parts, "")) for x, y in zip(a, b, strict=True))
    if not (isinstance(a, dict) and isinstance(b, dict)):
        return True
    if a.keys() != b.keys() and not LISTINGS.isdisjoint(parts):
        return True
    shared = a.keys() & b.keys()
    if parts[:-1] == ("models",) and (_echoes(a, b) or _echoes(b, a)):
        shared.discard("served")
    return any(_differ(a[key], b[key], (*parts, key)) for key in shared)


def _joined(a: Any, b: Any, parts: tuple[str, ...]) -> Any:
    """All that is known from two values that do not differ."""
    if isinstance(a, list) and isinstance(b, list):
        return [_joined(x, y, (*parts, "")) for x, y in zip(a, b, strict=True)]
    if is_placeholder(a) or is_placeholder(b) or not (isinstance(a, dict) and isinstance(b, dict)):
        return b if is_placeholder(a) else a
    joined = b | a | {key: _joined(a[key], b[key], (*parts, key)) for key in a.keys() & b.keys()}
    return joined | {"served": b["served"]} if parts[:-1] == ("models",) and _echoes(a, b) else joined


def _echoes(model: dict[str, Any], other: dict[str, Any]) -> bool:
    requested = model.get("requested")
    return is_echo(model.get("served"), requested if isinstance(requested, str) else None, other.get("served"))
