"""Finds the successful run that is most like a given one."""

from collections.abc import Iterable

from viewer.compare.alignment import align, shared_prefix
from viewer.graph.match import Matching
from viewer.graph.tracks import tracks_of
from viewer.graph.tree import run_order
from viewer.model.run import Run
from viewer.model.sections import Category


def nearest_good_run(run: Run, candidates: Iterable[Run], matching: Matching) -> Run | None:
    """Of the successes with the same start: the latest to part, then the fewest differing steps, then least drift."""
    good = [
        other
        for other in candidates
        if other is not run and other.summary.succeeded and other.summary.task_key == run.summary.task_key
    ]
    if not good:
        return None
    tracks = tracks_of([run, *good], matching)[1]
    prefixes = {other: len(shared_prefix(tracks[run].cursor(), tracks[other].cursor())) for other in good}
    longest = max(prefixes.values())

    def distance(other: Run) -> tuple[int, int]:
        rows = align(tracks[run].steps, tracks[other].steps, tracks[run].rule)
        drifted = (run.summary.section_digests[kind] != other.summary.section_digests[kind] for kind in Category)
        return sum(not row.same for row in rows), sum(drifted)

    return min(sorted((other for other in good if prefixes[other] == longest), key=run_order), key=distance)
