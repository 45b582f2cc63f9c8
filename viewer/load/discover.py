"""Finds what there is to load below the paths a user gave: bundles, loose runs and single files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from viewer.errors import TrajscopeError
from viewer.files.archives import HEAD_BYTES, is_archive
from viewer.files.compression import is_compressed, plain_name
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, is_clutter
from viewer.model.problem import Problem
from viewer.model.run import EvidenceFile
from viewer.seal import layout
from viewer.seal.bag import validate_bag
from viewer.seal.bundle import Bundle, RunEntry, open_bundle
from viewer.seal.fault import hex_digest
from viewer.seal.many_runs import open_for_loading
from viewer.seal.statement import HandoverSeal

_SEALED_RUN = re.compile(r"(?:(.*)/)?data/runs/[^/]+/(?:seal\.json|events\.leaves)", re.DOTALL)
_TOOL_FOLDERS = frozenset({".git", "node_modules", "__pycache__"})
_USUAL_EXPANSION = 8
_BUNDLE_MARKS = ("bagit.txt", "data", layout.BUNDLE_SEAL)
_RUN_FILES = (layout.MANIFEST, layout.EVENTS)


@dataclass
class SealedRun:
    bundle: Bundle
    entry: RunEntry
    size: int


@dataclass
class DetachedRun:
    folder: Location
    size: int


@dataclass
class LooseRun:
    manifest: Location
    events: Location
    artifacts: list[Location]
    size: int


@dataclass
class SingleFile:
    location: Location
    size: int
    # The user named this very file, so failing to read it is an error rather than a skip.
    named: bool
    # The folder or archive that was opened, within which the log may name other files.
    root: Location | None = None


@dataclass
class LogFolder:
    location: Location
    reader: str
    members: list[str]
    size: int
    # The archive that holds nothing but this log, and so is kept and checked as the one file it is.
    archive: EvidenceFile | None


Unit = SealedRun | DetachedRun | LooseRun | SingleFile | LogFolder


@dataclass
class Discovery:
    units: list[Unit] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    cases: list[Location] = field(default_factory=list)
    handovers: list[Location] = field(default_factory=list)
    # Archives that are compressed as a whole, which each job that reads from them has to unpack.
    solid_archives: set[str] = field(default_factory=set)


def discover(paths: Sequence[str], format: str | None = None) -> Discovery:
    """With `format`, no other reader takes files together as one log."""
    found = Discovery()
    absolute = list(dict.fromkeys(map(os.path.abspath, paths)))
    with Storage() as storage:
        scanner = _Scanner(storage, found, format)
        for path in _without_halves(absolute):
            before = len(found.units) + len(found.cases), len(found.problems)
            try:
                scanner.scan_path(path)
            except TrajscopeError as error:
                found.problems.append(Problem.refusal(error, path))
            if before == (len(found.units) + len(found.cases), len(found.problems)):
                found.problems.append(Problem(path, None, "holds no files", unreadable=True))
            elif before[0] == len(found.units) + len(found.cases):
                found.problems[-1] = replace(found.problems[-1], unreadable=True)
    return found


def _without_halves(paths: list[str]) -> Iterator[str]:
    """A manifest and its transcript, given together, stand for their folder."""
    given = set(paths)
    for path in paths:
        folder, name = os.path.split(path)
        if name not in _RUN_FILES or not all(os.path.join(folder, half) in given for half in _RUN_FILES):
            yield path
        elif name == layout.MANIFEST:
            yield folder


def bundle_roots(listing: Listing) -> list[str]:
    if "bagit.txt" in listing.sizes and layout.BUNDLE_SEAL in listing.sizes:
        return [""]
    roots = {
        match[1] or "" for name in listing.sizes if "data/runs/" in name and (match := _SEALED_RUN.fullmatch(name))
    }
    for name in listing.sizes:
        folder, _, base = name.rpartition("/")
        if base == "bagit.txt" and _joined(folder, layout.BUNDLE_SEAL) in listing.sizes:
            roots.add(folder)
    outermost: list[str] = []
    for root in sorted(roots):
        if not is_clutter(root) and not any(_is_below(root, outer) for outer in outermost):
            outermost.append(root)
    return outermost


def _joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _is_below(name: str, folder: str) -> bool:
    return not folder or name.startswith(folder + "/")


def _at(root: Location, name: str) -> Location:
    return root / name if name else root


def _enclosing_bundle(path: str) -> tuple[str, str | None] | None:
    """For a folder within a bundle's payload: the bundle, and the one run folder meant if it is that."""
    parts: list[str] = []
    for _ in range(3):
        path, name = os.path.split(path)
        parts.insert(0, name)
        if parts[:2] in (["data"], ["data", "runs"]) and layout.is_bundle_folder(path):
            return path, parts[2] if len(parts) == 3 else None
    return None


class _Scanner:
    def __init__(self, storage: Storage, found: Discovery, format: str | None) -> None:
        self._storage = storage
        self._format = format
        self._found = found

    def scan_path(self, path: str) -> None:
        if not os.path.isdir(path):
            head = self._storage.read(Location(path), HEAD_BYTES)
            self._scan_file(Location(path), head, os.path.getsize(path), None)
        elif enclosing := _enclosing_bundle(path):
            self._add_bundle(*open_for_loading(self._storage, Location(enclosing[0])), only=enclosing[1])
        elif layout.is_bundle_folder(path) and not any(os.path.islink(f"{path}/{name}") for name in _BUNDLE_MARKS):
            self._add_bundle(*open_for_loading(self._storage, Location(path)))
        else:
            self._scan_folder(Location(path))

    def _scan_file(
        self, location: Location, head: bytes, size: int, root: Location | None, is_named: bool = False
    ) -> None:
        """`root` is None for a file that the user named."""
        is_packed = is_compressed(head)
        if not is_archive(self._storage.head(location, HEAD_BYTES) if is_packed else head):
            self._found.units.append(
                SingleFile(location, size * (_USUAL_EXPANSION if is_packed else 1), is_named or not root, root)
            )
            return
        if is_packed and not location.inside:
            self._found.solid_archives.add(location.path)
        if damage := self._storage.archive_damage(location):
            message = f"{damage}; the files that could be recovered are open"
            self._found.problems.append(Problem(str(location), None, message, unreadable=True))
        self._scan_folder(location.entered())

    def _scan_folder(self, root: Location) -> None:
        listing = self._storage.listing(root)
        roots = bundle_roots(listing)
        for folder in roots:
            inner = listing.below(folder)
            # An entry that leaves the archive belongs to no folder, so it taints every bundle beside it.
            inner.irregular |= {name: why for name, why in listing.irregular.items() if "leaves the archive" in why}
            try:
                self._add_bundle(*open_bundle(self._storage, _at(root, folder), inner))
            except TrajscopeError as error:
                self._found.problems.append(Problem.refusal(error, _at(root, folder)))

        if roots == [""]:
            return

        def is_left(name: str) -> bool:
            in_bundle = any(_is_below(name, folder) for folder in roots)
            return not (in_bundle or is_clutter(name) or _TOOL_FOLDERS.intersection(name.split("/")))

        sizes = {name: listing.sizes[name] for name in filter(is_left, sorted(listing.sizes))}
        named = self._take_cases(root, sizes)
        self._check_plain_bags(root, listing, sizes)
        self._take_run_folders(root, sizes)
        # Inspect replaces an entry by writing it again, so there a repeated name is no fault.
        in_logs = self._take_log_folders(root, sizes)
        for name in filter(is_left, sorted(listing.irregular.keys() - in_logs)):
            consequence = "the last copy was read" if name in listing.sizes else "it was not read"
            self._found.problems.append(Problem(str(root / name), None, f"{listing.irregular[name]}, so {consequence}"))
        for name, size in sizes.items():
            try:
                self._scan_file(root / name, self._storage.read(root / name, HEAD_BYTES), size, root, name in named)
            except TrajscopeError as error:
                self._found.problems.append(Problem.refusal(error, root / name))

    def _add_bundle(self, bundle: Bundle, entries: list[RunEntry], only: str | None = None) -> None:
        if not entries:
            self._found.problems.append(Problem(str(bundle.root), None, "the bundle holds no run", unreadable=True))
        sizes = {entry.folder: sum(entry.sizes.values()) for entry in entries if entry.is_listed}
        usual = sum(sizes.values()) // max(len(sizes), 1)
        self._found.units += [
            SealedRun(bundle, entry, sizes.get(entry.folder, usual))
            for entry in entries
            if only in (None, entry.folder)
        ]

    def _take_cases(self, root: Location, sizes: dict[str, int]) -> set[str]:
        """Moves cases out of `sizes`, and all of a handover but its evidence. Returns the logs that handovers name."""
        named = set()
        for prefix in layout.handover_prefixes(sizes):
            self._found.handovers.append(_at(root, prefix[:-1]))
            # What is wrong with the seal is reported when it is checked.
            with suppress(TrajscopeError):
                seal = HandoverSeal.decode(self._storage.read(root / (prefix + layout.HANDOVER_SEAL)))
                named |= {f"{prefix}data/{name}" for name in seal.predicate.named}
            kept = prefix + layout.HANDOVER_EVIDENCE
            for name in [name for name in sizes if name.startswith(prefix) and not name.startswith(kept)]:
                if name != prefix + layout.HANDOVER_CASE:
                    del sizes[name]
        for name in [name for name in sizes if name.lower().endswith(layout.CASE_SUFFIX)]:
            self._found.cases.append(root / name)
            del sizes[name]
        return named

    def _check_plain_bags(self, root: Location, listing: Listing, sizes: dict[str, int]) -> None:
        for folder, _, base in (name.rpartition("/") for name in sizes):
            if base == "bagit.txt":
                bag = _at(root, folder)
                for fault in validate_bag(self._storage, bag, listing.below(folder)):
                    self._found.problems.append(
                        Problem(str(bag / fault.file), None, f"the bag is invalid: {fault.message}")
                    )

    def _take_log_folders(self, root: Location, sizes: dict[str, int]) -> set[str]:
        """Moves the files of each log that is a folder out of `sizes`, and returns their names."""
        taken: set[str] = set()
        if not sizes:
            return taken
        from viewer.formats.reader import Folder
        from viewer.load.choosing import folder_logs

        logs = list(folder_logs(Folder(self._storage, root, sizes), self._format, self._found.problems))
        for reader, (prefix, members, _) in logs:
            assert reader.folders
            names = [prefix + member for member in members]
            size = sum(sizes.pop(name, 0) for name in names)
            archive = None
            if root.inside[-1:] == ("",) and not prefix:
                archive = EvidenceFile(root.archive, hex_digest(self._storage.read(root.archive)))
            for portion in reader.folders.portions(members):
                share = size * len(portion) // len(members)
                self._found.units.append(LogFolder(_at(root, prefix[:-1]), reader.name, portion, share, archive))
            taken.update(names)
        return taken

    def _take_run_folders(self, root: Location, sizes: dict[str, int]) -> None:
        """Moves each native run's files out of `sizes`, into a unit."""
        folders: dict[str, dict[str, str]] = {}
        for name in sizes:
            folder, _, base = name.rpartition("/")
            folders.setdefault(folder, {})[base.lower()] = name
            if plain_name(base).lower() == layout.EVENTS:
                folders[folder].setdefault(layout.EVENTS, name)
        for folder, files in folders.items():
            artifacts = list(folders.get(_joined(folder, "artifacts"), {}).values())
            if layout.SEAL in files and layout.LEAVES in files:
                taken = [*files.values(), *artifacts]
                self._found.units.append(DetachedRun(_at(root, folder), sum(sizes.pop(name, 0) for name in taken)))
            elif all(half in files for half in _RUN_FILES):
                manifest, events = (files[half] for half in _RUN_FILES)
                size = sum(sizes.pop(name, 0) for name in (manifest, events, *artifacts))
                self._found.units.append(
                    LooseRun(root / manifest, root / events, [root / name for name in artifacts], size)
                )
