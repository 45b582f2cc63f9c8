"""One worker's share of the loading. A unit that fails costs only itself."""

from itertools import groupby

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.discover import DetachedRun, LogFolder, LooseRun, SealedRun, Unit
from viewer.load.loaded import Loaded
from viewer.load.loose import load_loose
from viewer.load.sealed import load_sealed
from viewer.model.problem import Problem
from viewer.seal.integrity import check_detached_run, check_run
from viewer.seal.many_runs import list_files
from viewer.store.spool import Spool

_BYTES_HELD = 2**20


def load_units(units: list[Unit], spool_folder: str, format: str | None = None) -> Loaded:
    loaded, spool = Loaded(), Spool(spool_folder)
    with Storage() as storage:
        for _, neighbours in groupby(units, key=lambda unit: id(unit.bundle if isinstance(unit, SealedRun) else unit)):
            group = list(neighbours)
            sealed = [unit for unit in group if isinstance(unit, SealedRun)]
            if len(sealed) < 2 or not _load_together(sealed, storage, spool, loaded):
                for unit in group:
                    _load_alone(unit, storage, spool, loaded, format)
    return loaded


def _load_together(units: list[SealedRun], storage: Storage, spool: Spool, loaded: Loaded) -> bool:
    """False, with nothing added, if any of them fails."""
    own = Loaded()
    try:
        _load_from_bundle(units, storage, spool, own)
    except Exception:
        return False
    loaded.runs += own.runs
    loaded.problems += own.problems
    return True


def _load_from_bundle(units: list[SealedRun], storage: Storage, spool: Spool, loaded: Loaded) -> None:
    bundle = units[0].bundle
    for unit in units:
        if not unit.entry.is_listed:
            list_files(storage, bundle, unit.entry)
    checked, size = [], 0
    for unit in units:
        checked.append(check_run(storage, bundle, unit.entry, thorough=False))
        size += sum(map(len, checked[-1].contents.values()))
        if size > _BYTES_HELD or unit is units[-1]:
            load_sealed(checked, bundle, spool, loaded)
            checked, size = [], 0


def _load_alone(unit: Unit, storage: Storage, spool: Spool, loaded: Loaded, format: str | None) -> None:
    try:
        _load_unit(unit, storage, spool, loaded, format)
    except TrajscopeError as error:
        loaded.problems.append(Problem.refusal(error, place_of(unit)))
    except MemoryError:
        loaded.problems.append(Problem(str(place_of(unit)), None, "is too large for the free memory", unreadable=True))
    # Evidence can be anything, and one file that trips a reader must not cost the user the others.
    except Exception as error:
        message = f"could not be read ({type(error).__name__}: {error}); please report this as a bug"
        loaded.problems.append(Problem(str(place_of(unit)), None, message, unreadable=True))


def _load_unit(unit: Unit, storage: Storage, spool: Spool, loaded: Loaded, format: str | None) -> None:
    if isinstance(unit, SealedRun):
        _load_from_bundle([unit], storage, spool, loaded)
    elif isinstance(unit, DetachedRun):
        load_sealed([check_detached_run(storage, unit.folder, thorough=False)], None, spool, loaded)
    elif isinstance(unit, LooseRun):
        load_loose(unit, storage, spool, loaded)
    else:
        from viewer.load.logs import load_file, load_folder

        if isinstance(unit, LogFolder):
            load_folder(unit, storage, spool, loaded)
        else:
            load_file(unit, storage, spool, loaded, format)


def place_of(unit: Unit) -> Location:
    if isinstance(unit, SealedRun):
        return unit.bundle.root
    if isinstance(unit, DetachedRun):
        return unit.folder
    return unit.manifest.parent if isinstance(unit, LooseRun) else unit.location
