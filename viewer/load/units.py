"""One worker's share of the loading. A unit that fails costs only itself."""

from functools import partial
from itertools import groupby
from typing import cast

from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.attempt import attempt
from viewer.load.discover import DetachedRun, LogFolder, LooseRun, SealedRun, SingleFile, Unit
from viewer.load.loaded import Loaded
from viewer.load.loose import load_loose
from viewer.load.sealed import add_sealed, sealed_index, sealed_manifest
from viewer.load.stages import load_in_stages
from viewer.seal.integrity import check_detached_run
from viewer.store.spool import Spool


def load_units(units: list[Unit], spool_folder: str, format: str | None = None, only_listing: bool = False) -> Loaded:
    loaded, spool = Loaded(), Spool(spool_folder, keeps_logs=not only_listing)
    with Storage() as storage:
        for _, neighbours in groupby(units, key=lambda unit: id(unit.bundle if isinstance(unit, SealedRun) else unit)):
            first, *others = neighbours
            if isinstance(first, SealedRun):
                load_in_stages([first, *cast("list[SealedRun]", others)], storage, spool, loaded)
            elif failure := attempt(partial(_load_unit, first, storage, spool, loaded, format), place_of(first)):
                loaded.problems.append(failure)
    return loaded


def _load_unit(
    unit: DetachedRun | LooseRun | LogFolder | SingleFile,
    storage: Storage,
    spool: Spool,
    loaded: Loaded,
    format: str | None,
) -> None:
    if isinstance(unit, DetachedRun):
        checked = check_detached_run(storage, unit.folder, thorough=False)
        add_sealed(checked, sealed_manifest(checked), sealed_index(checked), None, spool, loaded)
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
