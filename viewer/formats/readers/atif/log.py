"""ATIF 1 files, and Harbor's trials."""

from collections.abc import Iterator

from viewer.formats.draft import Draft, folder_label
from viewer.formats.node import Node
from viewer.formats.reader import Folders, Reader
from viewer.formats.readers.atif import harbor
from viewer.formats.readers.atif.trajectory import Trajectories, check_version, version_of
from viewer.formats.source import Source


def _is_ours(entry: Node) -> bool:
    return bool(version_of(entry)) or harbor.is_result(entry)


def recognises(source: Source) -> bool:
    return source.holds(_is_ours)


def read(source: Source) -> Iterator[Draft]:
    check_version(source)
    documents = source.matching(_is_ours)
    for document in documents:
        if harbor.is_result(document):
            yield from harbor.read_result(document, is_alone=len(documents) == 1)
            continue
        is_main = source.location.stem.lower() == "trajectory"
        draft = Draft(source, folder_label(source) if is_main else source.location.stem, document)
        draft.may_be_part = not is_main
        trajectories = Trajectories(draft)
        trajectories.add(document)
        draft.manifest = trajectories.manifest()
        yield draft


_FOLDERS = Folders(harbor.find_trials, harbor.read_folder)
READER = Reader("atif", "ATIF trajectory or Harbor trial", recognises, read, version="2", folders=_FOLDERS)
