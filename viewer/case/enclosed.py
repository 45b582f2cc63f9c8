"""Cases and handovers met inside a folder or archive. Such a case adds its notes to the runs that came with it."""

import os
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from viewer.case.casefile import Case, parse_case
from viewer.case.relocate import relocate
from viewer.case.reopen import Batches, load_case
from viewer.case.succession import follow
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.load.loaded import Loaded
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.seal import layout


@dataclass
class EnclosedCase(Loaded):
    case: Case = field(default_factory=Case)
    location: Location = field(default=Location(""))
    # It lies on disk and under no seal, so it can be saved again where it is.
    is_writable: bool = False


def is_handed_over(location: Location, handover: Location) -> bool:
    folder = str(handover / layout.HANDOVER_EVIDENCE.rstrip("/"))
    return str(location).startswith((folder + "/", folder + os.sep))


def load_with_cases(paths: Sequence[str], load: Callable[[Sequence[str]], Batches]) -> Batches:
    runs: list[Run] = []
    cases: list[Location] = []
    handovers: list[Location] = []
    for loaded, progress in load(paths):
        runs += loaded.runs
        cases += loaded.cases
        handovers += loaded.handovers
        yield loaded, progress
    # What a handover holds as evidence is only evidence, also if it is an earlier case.
    for location in (one for one in cases if not any(is_handed_over(one, root) for root in handovers)):
        is_writable = not location.inside and not any(location == root / layout.HANDOVER_CASE for root in handovers)
        try:
            with Storage() as storage:
                case = parse_case(storage.read(location), str(location))
        except TrajscopeError as error:
            yield Loaded(problems=[Problem.refusal(error, location)]), 1.0
            continue
        case = relocate(case, location.path) if is_writable else _placed(case, location)
        yield EnclosedCase(case=case, location=location, is_writable=is_writable), 1.0
        if is_writable and not runs:
            yield from load_case(case, load)
            continue
        outside = _outside(case, paths) if is_writable else set()
        # A sub-agent's file is a run of its own when it is named, as the case names it, but not as part of a folder.
        unnamed = {item.path for item in case.evidence if is_writable and os.path.isfile(item.path)} - outside
        for loaded, _ in load(sorted(unnamed.difference(run.provenance.path for run in runs))):
            runs += loaded.runs
            yield loaded, 1.0
        found = follow(case.evidence, case.notes, runs)
        message = f"{location.name} names this evidence too; open the case itself to have it"
        problems = [Problem(one.file, None, message) if one.file in outside else one for one in found.problems]
        yield replace(found, runs=[], left_out=[], problems=problems), 1.0


def _placed(case: Case, location: Location) -> Case:
    """With its evidence's paths as they are within the archive, which is all that it may speak of."""

    def place(relative: str) -> str:
        joined = location.parent / relative
        if not joined.inside:
            return os.path.normpath(joined.path)
        return str(Location(joined.path, (*joined.inside[:-1], posixpath.normpath(joined.inside[-1]))))

    evidence = [item.model_copy(update={"path": place(item.relative_path or item.name)}) for item in case.evidence]
    return case.model_copy(update={"evidence": evidence})


def _outside(case: Case, opened: Sequence[str]) -> set[str]:
    """Nothing outside what the user opened is read because a case that lay in it says so."""
    folders = tuple(os.path.join(os.path.abspath(path), "") for path in opened)
    paths = (item.path for item in case.evidence if os.path.exists(item.path))
    return {path for path in paths if not os.path.join(path, "").startswith(folders)}
