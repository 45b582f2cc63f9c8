"""Divides runs among workers. A run stays whole, since what a call did hangs on those before it."""

from collections.abc import Iterator, Sequence

from viewer.model.run import Run

_BYTES_AT_ONCE = 2 * 2**20


def shares(runs: Sequence[Run]) -> Iterator[list[Run]]:
    share: list[Run] = []
    size = 0
    for run in runs:
        share.append(run)
        size += run.transcript.size
        if size >= _BYTES_AT_ONCE:
            yield share
            share, size = [], 0
    if share:
        yield share
