"""In which categories a set of runs is known to have drifted."""

from collections.abc import Sequence
from itertools import combinations

from viewer.compare.drift import drift_between
from viewer.model.run import Run
from viewer.model.sections import Category

# Every pair is compared, while the window waits. So many manifests do not differ by what was recorded alone.
_MOST_MANIFESTS = 4


def certain_drift(runs: Sequence[Run]) -> list[Category]:
    """An echoed alias, a placeholder or a field that some runs do not record is not drift."""

    def has_drifted(category: Category) -> bool:
        distinct = {run.summary.section_digests[category]: run for run in runs}
        found = (item for a, b in combinations(distinct.values(), 2) for item in drift_between(a, b))
        return len(distinct) > _MOST_MANIFESTS or any(item.category is category and item.is_certain for item in found)

    return list(filter(has_drifted, Category))
