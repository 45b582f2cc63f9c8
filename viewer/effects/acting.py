"""Works out what open runs did, in other processes where there is enough to read."""

from collections.abc import Callable, Iterator, Sequence

from viewer.effects.activity import Activity, activities_of
from viewer.effects.sharing import shares
from viewer.model.run import Run
from viewer.workers import Workers

_BYTES_WORTH_WORKERS = 8 * 2**20


def activities(
    runs: Sequence[Run], workers: Workers | None = None, cancelled: Callable[[], bool] = bool
) -> Iterator[Activity]:
    """In the order of the runs. Without `workers`, a little is read in this process."""
    if workers is None and (len(runs) < 2 or sum(run.transcript.size for run in runs) < _BYTES_WORTH_WORKERS):
        yield from activities_of(list(runs))
        return
    with Workers() as own:
        for share in (workers or own).each(activities_of, ((share,) for share in shares(runs)), cancelled):
            yield from share
