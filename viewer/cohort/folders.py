"""Which folder a run belongs to, when runs are grouped by folder."""

from collections.abc import Collection, Sequence

from viewer.files.location import Location
from viewer.model.run import Run


def _above(run: Run) -> list[Location]:
    """Outermost first. An archive counts as a folder."""
    folders = [(run.provenance.bundle or run.provenance.location).parent]
    while (last := folders[-1]) != (parent := last.archive if last.inside[-1:] == ("",) else last.parent):
        folders.append(parent)
    return [folder for folder in reversed(folders) if folder.inside[-1:] != ("",)]


def folders_of(runs: Sequence[Run], named: Collection[str]) -> list[Location]:
    """The folders that the user named. Within a single one, the highest folders that divide its runs.

    Those are passed over if each is merely one task's folder, as SWE-bench harnesses make them.
    """
    chains = list(map(_above, runs))
    chosen = [next((one for one in reversed(chain) if not one.inside and one.path in named), None) for chain in chains]
    if None not in chosen and len(set(chosen)) > 1:
        return list(filter(None, chosen))
    chains = [_without_own_folder(chain, run) for chain, run in zip(chains, runs, strict=True)]
    if len(set(chosen)) > 1:
        return [folder or chain[-1] for folder, chain in zip(chosen, chains, strict=True)]
    shared = next((at for at, level in enumerate(zip(*chains, strict=False)) if len(set(level)) > 1), None)
    depth = min(map(len, chains), default=0) if shared is None else shared
    return [chain[min(depth, len(chain) - 1)] for chain in chains]


def _without_own_folder(chain: list[Location], run: Run) -> list[Location]:
    own = next((at for at, folder in enumerate(chain) if at and folder.name == run.summary.task_id), None)
    return chain[:own]
