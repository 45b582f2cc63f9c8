"""Read-only access to evidence, the same for folders and archives. Links, pipes and devices are never read."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO, Self

from viewer.errors import TrajscopeError, cause_of
from viewer.files.archives import Archive
from viewer.files.limits import limits, over_limit
from viewer.files.location import Location


@dataclass
class Listing:
    """Everything below a folder, by '/'-separated relative name."""

    sizes: dict[str, int] = field(default_factory=dict)
    irregular: dict[str, str] = field(default_factory=dict)

    def below(self, folder: str) -> "Listing":
        prefix = folder + "/" if folder else ""
        return Listing(
            {name[len(prefix) :]: size for name, size in self.sizes.items() if name.startswith(prefix)},
            {name[len(prefix) :]: why for name, why in self.irregular.items() if name.startswith(prefix)},
        )


def is_clutter(name: str) -> bool:
    """Whether a file is one that file managers leave behind."""
    parts = name.split("/")
    return "__MACOSX" in parts or parts[-1] in (".DS_Store", "Thumbs.db", "desktop.ini") or parts[-1].startswith("._")


class Storage:
    """Keeps archives open for the length of one job. A new Storage sees the disk afresh."""

    def __init__(self) -> None:
        self._archives: dict[Location, Archive] = {}
        self._open_files = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def read(self, location: Location, most: int | None = None) -> bytes:
        """The whole file, or its first `most` bytes."""
        with _naming(location):
            if location.inside:
                return self._archive(location.archive).read(location.inside[-1], most)
            with open_regular(location.path) as file:
                if most is None and os.fstat(file.fileno()).st_size > limits().file_bytes:
                    raise TrajscopeError(over_limit("file_bytes", "the file size"))
                return file.read(-1 if most is None else most)

    def listing(self, folder: Location) -> Listing:
        with _naming(folder):
            if not folder.inside:
                return _walk(folder.path)
            archive = self._archive(folder.archive)
            return Listing(archive.sizes, archive.irregular).below(folder.inside[-1])

    def _archive(self, location: Location) -> Archive:
        if location not in self._archives:
            if len(location.inside) >= limits().archive_depth:
                raise TrajscopeError(over_limit("archive_depth", "the nesting of archives"))
            file = io.BytesIO(self.read(location)) if location.inside else open_regular(location.path)
            self._archives[location] = Archive(self._open_files.enter_context(file))
        return self._archives[location]


def open_regular(path: str) -> IO[bytes]:
    # Checked first because opening a pipe blocks, and opening a device can act on it.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise TrajscopeError("not a regular file", path)
    return open(path, "rb")


@contextmanager
def _naming(location: Location) -> Iterator[None]:
    try:
        yield
    except (OSError, TrajscopeError) as error:
        raise TrajscopeError(cause_of(error), str(location)) from None


def _walk(root: str) -> Listing:
    listing = Listing()
    pending = [(root, "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    name = prefix + entry.name
                    if entry.is_symlink():
                        listing.irregular[name] = "is a link"
                    elif entry.is_dir():
                        pending.append((entry.path, name + "/"))
                    elif entry.is_file():
                        listing.sizes[name] = entry.stat().st_size
                    else:
                        listing.irregular[name] = "is not a regular file"
        except OSError as error:
            if not prefix:
                raise
            listing.irregular[prefix.rstrip("/")] = f"could not be listed: {cause_of(error)}"
    return listing
