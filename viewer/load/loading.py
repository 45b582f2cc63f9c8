"""From paths to open runs, in batches, so that the first ones can be shown while the rest load."""

import os
from collections.abc import Callable, Iterator, Sequence

from viewer.files.location import Location
from viewer.grades.sheet import gathered
from viewer.load.discover import Discovery, Unit, discover
from viewer.load.joining import join
from viewer.load.loaded import Loaded
from viewer.load.units import load_units, place_of
from viewer.model.problem import Problem
from viewer.model.run import Form, Run
from viewer.text import count, listed
from viewer.workers import Workers
from viewer.workers.packing import Packed

# Below this, starting processes costs more than it saves.
_WORTH_WORKERS_BYTES = 24 * 2**20
_FIRST_BATCH_BYTES = 2**20
_LARGEST_BATCH_BYTES = 12 * 2**20
_COST_OF_A_FILE_BYTES = 4096


def load(
    paths: Sequence[str],
    spool_folder: str,
    workers: Workers | None = None,
    cancelled: Callable[[], bool] = bool,
    format: str | None = None,
    only_listing: bool = False,
) -> Iterator[tuple[Loaded, float]]:
    """Each batch with the share of the work done so far. Without `workers`, small inputs load in this process.

    `format` names the reader, in place of the one that the content suggests. With `only_listing`, a run may lack
    its events and its steps' digests.
    """
    if format:
        from viewer.formats.registry import reader_named

        reader_named(format)
    plan = workers.call(_packed_plan, paths, format, cancelled=cancelled) if workers else _plan(paths, format)
    met, batches, sizes = plan
    yield met, 0.0
    # A case's notes are found again by the events that they were written on.
    how = spool_folder, format, only_listing and not met.cases
    calls = [(batch, *how) for batch in batches]
    held = Loaded()
    taken_in: set[Location] = set()
    done, total = 0, sum(sizes)
    with Workers() as own_workers:
        if workers or (total > _WORTH_WORKERS_BYTES and len(batches) > 1):
            results = (workers or own_workers).each(_load_batch, calls, cancelled)
        else:
            results = (_load_batch(*call) for call in calls)
        any_run = False
        for size, loaded in zip(sizes, results, strict=True):
            done += size
            held.skipped += loaded.skipped
            held.grades += loaded.grades
            loaded.grades = []
            held.pieces += loaded.pieces
            held.dependents += loaded.dependents
            any_run = any_run or bool(loaded.runs or loaded.dependents)
            for run in loaded.runs:
                taken_in.update(_further_files(run))
            yield loaded, done / total
    last, logs = join(held.pieces)
    again: list[tuple[list[Unit], str, str | None, bool]] = [([log], *how) for log in logs]
    for loaded in workers.each(_load_batch, again, cancelled) if workers else (_load_batch(*call) for call in again):
        last.runs += loaded.runs
        last.problems += loaded.problems
    any_run = any_run or bool(last.runs)
    last.runs += _standing_alone(held.dependents, taken_in)
    # Grades that came without any run were opened for their own sake.
    last.grades = [one if any_run else one.model_copy(update={"is_named": True}) for one in gathered(held.grades)]
    if skipped := sorted(set(held.skipped).difference(map(str, taken_in))):
        last.problems.append(_skipped_once(skipped, unreadable=not (any_run or last.grades)))
    if last.runs or last.problems or last.grades:
        yield last, 1.0


def is_one_long_job(path: str, format: str | None) -> bool:
    units = discover([path], format).units
    return len(units) == 1 and units[0].size > _WORTH_WORKERS_BYTES // 2


def _plan(paths: Sequence[str], format: str | None) -> tuple[Loaded, list[list[Unit]], list[int]]:
    found = discover(paths, format)
    batches = list(_batches(found))
    met = Loaded(problems=found.problems, cases=found.cases, handovers=found.handovers)
    if found.handovers:
        from viewer.seal.handover import handover_problems

        met.problems += [problem for root in found.handovers for problem in handover_problems(root)]
    return met, batches, [sum(map(_cost, batch)) for batch in batches]


def _packed_plan(paths: Sequence[str], format: str | None) -> tuple[Loaded, list[Packed[list[Unit]]], list[int]]:
    """The batches stay packed on their way from one worker to the next: unpacking them would stall the window."""
    met, batches, sizes = _plan(paths, format)
    return met, list(map(Packed, batches)), sizes


def _load_batch(
    batch: list[Unit] | Packed[list[Unit]], spool_folder: str, format: str | None, only_listing: bool
) -> Loaded:
    return load_units(batch.unpack() if isinstance(batch, Packed) else batch, spool_folder, format, only_listing)


def _further_files(run: Run) -> list[Location]:
    return [file.location for file in run.provenance.files[1:]] if run.provenance.form is Form.LOG else []


def _standing_alone(dependents: list[Run], taken_in: set[Location]) -> list[Run]:
    """Those that no other run took in. The largest claims first, so that of a ring of references one is left."""
    standing = set()
    for run in sorted(dependents, key=lambda run: -len(run.provenance.files)):
        if run.provenance.files[0].location not in taken_in:
            standing.add(run)
            taken_in.update(_further_files(run))
    return [run for run in dependents if run in standing]


def _cost(unit: Unit) -> int:
    return unit.size + _COST_OF_A_FILE_BYTES


def _batches(found: Discovery) -> Iterator[list[Unit]]:
    batch: list[Unit] = []
    size, target, left = 0, _FIRST_BATCH_BYTES, sum(map(_cost, found.units))
    for unit in found.units:
        if size >= target and not _share_solid_archive(batch[-1], unit, found):
            yield batch
            left -= size
            # Small again towards the end, so that the workers finish together.
            batch, size, target = [], 0, min(target * 2, _LARGEST_BATCH_BYTES, max(left // 4, _FIRST_BATCH_BYTES))
        batch.append(unit)
        size += _cost(unit)
    if batch:
        yield batch


def _share_solid_archive(a: Unit, b: Unit, found: Discovery) -> bool:
    return place_of(a).path == place_of(b).path and place_of(a).path in found.solid_archives


def _skipped_once(files: list[str], unreadable: bool) -> Problem:
    folder = os.path.dirname(os.path.commonprefix(files))
    names = listed((file[len(folder) :].lstrip("/\\") for file in files), most=20)
    return Problem(
        folder.rstrip("!"), None, f"skipped {count(len(files), 'file')} of unknown format: {names}", unreadable
    )
