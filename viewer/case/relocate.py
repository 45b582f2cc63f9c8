"""Finds a case's evidence again: where it was, or by hash if it has been moved or renamed."""

import ntpath
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from viewer.case.casefile import Case, CaseEvidence, Landmark, Source
from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.seal import layout
from viewer.seal.bag import read_bag
from viewer.seal.fault import hex_digest

# A search gives up after this many files, in case the folder is a whole disk.
_MOST_FILES_SEARCHED = 200_000


def relocate(case: Case, case_path: str) -> Case:
    """The case with each path set to where its evidence now is. Evidence that is not found keeps its old path."""
    finder = _Finder(os.path.dirname(os.path.abspath(case_path)))
    found = [item.model_copy(update={"path": finder.find(item)}) for item in case.evidence]
    return case.model_copy(update={"evidence": found})


class _Finder:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find(self, item: CaseEvidence) -> str:
        relatives = (
            dict.fromkeys((item.relative_path, item.relative_path.replace("\\", "/"))) if item.relative_path else ()
        )
        beside = [os.path.normpath(os.path.join(self._folder, relative)) for relative in relatives]
        # A path from another system means nothing here, and a network path in somebody else's case is never contacted.
        places = [
            place
            for place in (*beside, item.path)
            if os.path.isabs(place) and not _is_foreign_share(place, self._folder)
        ]
        present = [place for place in places if os.path.exists(place)]
        if found := next((place for place in present if holds(place, item.landmark)), None):
            return found
        if not present and (bundle := self._bundles_by_file.get(item.landmark.sha256)):
            return bundle
        moved = next((place for place in self._candidates(item.landmark) if holds(place, item.landmark)), None)
        # Evidence that is there but changed is preferred to nothing, and flagged once it is read.
        return moved or next(iter(present), places[-1] if places else os.path.join(self._folder, item.name))

    @cached_property
    def _bundles_by_file(self) -> dict[str, str]:
        """Evidence that has since been sealed is in a bundle, whose bag lists its hash."""
        bundles: dict[str, str] = {}
        for file in sorted(file for files in self._files_by_size.values() for file in files):
            folder, name = os.path.split(file)
            with suppress(TrajscopeError), Storage() as storage:
                if name == "bagit.txt" and layout.is_bundle_folder(folder):
                    bundles = dict.fromkeys(_listed_digests(storage, Location(folder)), folder) | bundles
                elif name.lower().endswith(layout.ZIP_SUFFIXES):
                    bundles = dict.fromkeys(_listed_digests(storage, Location(file).entered()), file) | bundles
        return bundles

    def _candidates(self, landmark: Landmark) -> Iterator[str]:
        depth = len(Path(landmark.name).parts)
        for file in self._files_by_size.get(landmark.size, ()):
            if not depth:
                yield file
            elif Path(file).parts[-depth:] == Path(landmark.name).parts:
                yield str(Path(file).parents[depth - 1])

    @cached_property
    def _files_by_size(self) -> dict[int, list[str]]:
        by_size: dict[int, list[str]] = {}
        seen = 0
        for folder, _, names in os.walk(self._folder):
            for file in (os.path.join(folder, name) for name in sorted(names)):
                if os.path.isfile(file):
                    by_size.setdefault(os.path.getsize(file), []).append(file)
            if (seen := seen + len(names)) > _MOST_FILES_SEARCHED:
                break
        return by_size


def _listed_digests(storage: Storage, root: Location) -> Iterator[str]:
    listing = storage.listing(root)
    for prefix in (
        name.removesuffix(layout.BUNDLE_SEAL) for name in listing.sizes if name.endswith(layout.BUNDLE_SEAL)
    ):
        bag = read_bag(storage, root / prefix[:-1] if prefix else root, listing.below(prefix[:-1]))
        yield from bag.manifests.get("sha256", {}).values()


def _is_foreign_share(path: str, case_folder: str) -> bool:
    return path.replace("\\", "/").startswith("//") and ntpath.splitdrive(path)[0] != ntpath.splitdrive(case_folder)[0]


def holds(place: str, source: Source) -> bool:
    file = os.path.normpath(os.path.join(place, source.name))
    if _is_foreign_share(file, place):
        return False
    try:
        with Storage() as storage:
            return hex_digest(storage.read(Location(file, tuple(source.inside)))) == source.sha256
    except TrajscopeError:
        return False
