"""Finds the opened files that hold parts of one trace, so that they can be read again as one log.

Files are joined only if no record of the trace is in two of them. Otherwise they are copies, or exports made at
different times, and each stands alone.
"""

import os
from collections import defaultdict
from collections.abc import Iterator

from viewer.files.location import Location
from viewer.load.discover import LogFolder
from viewer.load.loaded import Loaded, Piece


def join(pieces: list[Piece]) -> tuple[Loaded, list[LogFolder]]:
    """What the files that stand alone gave, and the logs to read in place of the others."""
    pieces = list({piece.location: piece for piece in pieces}.values())
    alone, logs = Loaded(), []
    for group in _groups(pieces):
        if len(group) == 1:
            alone.runs += group[0].runs
            alone.problems += group[0].problems
        else:
            logs.append(_as_log(group))
    return alone, logs


def _groups(pieces: list[Piece]) -> list[list[Piece]]:
    holders: dict[tuple[str, Location | str, str], list[Piece]] = defaultdict(list)
    for piece in pieces:
        archive = piece.location.archive if piece.location.inside else os.path.splitdrive(piece.location.path)[0]
        for trace in piece.records:
            holders[piece.reader, archive, trace].append(piece)
    groups = {piece.location: [piece] for piece in pieces}
    for (*_, trace), sharing in holders.items():
        for first, *others in _complementary(sharing, trace) if len(sharing) > 1 else ():
            group = groups[first.location]
            for other in others:
                if groups[other.location] is not group:
                    group += (moved := groups[other.location])
                    groups |= {piece.location: group for piece in moved}
    return list({id(group): group for group in groups.values()}.values())


def _complementary(sharing: list[Piece], trace: str) -> Iterator[list[Piece]]:
    """All of them, or failing that those of each folder, since a folder may have been copied whole."""
    if _are_disjoint(sharing, trace):
        yield sharing
        return
    folders: dict[Location, list[Piece]] = defaultdict(list)
    for piece in sharing:
        folders[piece.location.parent].append(piece)
    yield from (found for found in folders.values() if _are_disjoint(found, trace))


def _are_disjoint(sharing: list[Piece], trace: str) -> bool:
    records = [set(piece.records[trace]) for piece in sharing]
    return len(set().union(*records)) == sum(map(len, records))


def _as_log(group: list[Piece]) -> LogFolder:
    above = [_folders_above(piece.location) for piece in group]
    folder = next(folder for folder in above[0] if all(folder in others for others in above))
    members = sorted(_path_from(folder, piece.location) for piece in group)
    return LogFolder(folder, group[0].reader, members, sum(piece.size for piece in group), None)


def _folders_above(location: Location) -> list[Location]:
    return [] if location.parent == location else [location.parent, *_folders_above(location.parent)]


def _path_from(folder: Location, location: Location) -> str:
    return location.name if location.parent == folder else f"{_path_from(folder, location.parent)}/{location.name}"
