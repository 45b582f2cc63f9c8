"""One worker's share of the loading. A unit that fails costs only itself."""

from collections.abc import Iterator

from viewer.case.discover import DetachedRun, LogFolder, LooseRun, SealedRun, Unit
from viewer.case.load_loose import load_loose
from viewer.case.load_sealed import load_sealed
from viewer.case.loaded import Loaded
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.model.problem import Problem
from viewer.seal.integrity import check_detached_run, check_run
from viewer.seal.many_runs import list_files
from viewer.store.spool import Spool

_GROUP_BYTES = 2**20


def load_units(units: list[Unit], spool_folder: str, format: str | None = None) -> Loaded:
    loaded, spool = Loaded(), Spool(spool_folder)
    with Storage() as storage:
        for unit in units:
            if isinstance(unit, SealedRun) and not unit.entry.is_listed:
                list_files(storage, unit.bundle, unit.entry)
                unit.size = sum(unit.entry.sizes.values())
        for group in _groups(units):
            sealed = [unit for unit in group if isinstance(unit, SealedRun)]
            if len(sealed) < 2 or not _load_together(sealed, storage, spool, loaded):
                for unit in group:
                    _load_alone(unit, storage, spool, loaded, format)
    return loaded


def _groups(units: list[Unit]) -> Iterator[list[Unit]]:
    """Neighbouring small runs of one bundle, and every other unit by itself."""
    group: list[Unit] = []
    size = 0
    for unit in units:
        if group and not (_share_bundle(group[-1], unit) and size + unit.size <= _GROUP_BYTES):
            yield group
            group, size = [], 0
        group.append(unit)
        size += unit.size
    if group:
        yield group


def _share_bundle(a: Unit, b: Unit) -> bool:
    return isinstance(a, SealedRun) and isinstance(b, SealedRun) and a.bundle is b.bundle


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
    checked = [check_run(storage, unit.bundle, unit.entry, thorough=False) for unit in units]
    load_sealed(checked, units[0].bundle, spool, loaded)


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
        from viewer.case.load_logs import load_file, load_folder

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
