"""Logs that are a folder or archive of files, none of which is a run alone."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.formats.draft import Draft
from viewer.formats.readers import openhands
from viewer.formats.readers.inspect_ai import log as inspect_ai
from viewer.formats.source import Log

FOLDER_READERS: dict[str, Callable[[Log, Collection[str]], Iterable[Draft]]] = {
    inspect_ai.READER.name: inspect_ai.read_folder,
    openhands.READER.name: openhands.read_folder,
}
_EVAL_PARTS = ("header.json", "summaries.json", "reductions.json", "samples", "_journal")


class FolderLog(NamedTuple):
    reader: str
    # Empty, or ending in "/".
    prefix: str
    # From that folder.
    members: list[str]


def folder_logs(storage: Storage, root: Location, names: Collection[str]) -> Iterator[FolderLog]:
    """The logs among the files below `root`."""
    evals = list(_evals(names))
    yield from evals
    taken = {log.prefix + member for log in evals for member in log.members}
    yield from _conversations(storage, root, [name for name in names if name not in taken])


def _evals(names: Collection[str]) -> Iterator[FolderLog]:
    members: dict[str, list[str]] = {
        name.removesuffix(header): [] for name in names for header in inspect_ai.HEADERS if name.endswith(header)
    }
    for name in names if members else ():
        parts = name.split("/")
        for depth, part in enumerate(parts):
            prefix = "".join(folder + "/" for folder in parts[:depth])
            if part in _EVAL_PARTS and prefix in members:
                members[prefix].append(name[len(prefix) :])
                break
    for prefix, inner in members.items():
        if inspect_ai.is_folder(inner):
            yield FolderLog(inspect_ai.READER.name, prefix, inner)


def _conversations(storage: Storage, root: Location, names: list[str]) -> Iterator[FolderLog]:
    folders: dict[str, list[str]] = {}
    for name in names:
        folder, _, base = name.rpartition("/")
        is_events = (folder.rpartition("/")[2] or root.name) == "events" or base.startswith("event-")
        if is_events and openhands.EVENT_FILE.fullmatch(base):
            folders.setdefault(folder, []).append(name)
    known = set(names) if folders else set()
    for folder, files in folders.items():
        if any(_holds_one_event(storage, root / name) for name in files[:3]):
            above = folder.removesuffix("events") if folder.rpartition("/")[2] == "events" else None
            prefix = above if above is not None else folder + "/" if folder else ""
            files += known & {prefix + openhands.STATE_FILE}
            yield FolderLog(openhands.READER.name, prefix, [name[len(prefix) :] for name in files])


def _holds_one_event(storage: Storage, location: Location) -> bool:
    try:
        source = Log(storage, location, location.parent).read(location)
    except TrajscopeError:
        return False
    return len(source.entries()) == 1 and source.holds(openhands.is_event)


def portions(reader: str, members: list[str]) -> list[list[str]]:
    """The parts of one log that different workers can read."""
    return inspect_ai.portions(members) if reader == inspect_ai.READER.name else [members]
