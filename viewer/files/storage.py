"""Read-only access to evidence, the same for folders and archives. Links, pipes and devices are never read."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO, NamedTuple, Self

from viewer.errors import TrajscopeError, cause_of
from viewer.files.archives import Archive
from viewer.files.compression import Shortfall, decompress, is_compressed
from viewer.files.limits import limits, over_limit
from viewer.files.location import Location


@dataclass
class Listing:
    """Everything below a folder, by '/'-separated relative name."""

    sizes: dict[str, int] = field(default_factory=dict)
    irregular: dict[str, str] = field(default_factory=dict)

    def below(self, folder: str) -> "Listing":
        if not folder:
            return Listing(dict(self.sizes), dict(self.irregular))
        prefix = folder + "/"
        return Listing(
            {name[len(prefix) :]: size for name, size in self.sizes.items() if name.startswith(prefix)},
            {name[len(prefix) :]: why for name, why in self.irregular.items() if name.startswith(prefix)},
        )


class Content(NamedTuple):
    stored: bytes
    # The same object as `stored`, unless the file is compressed.
    plain: bytes
    shortfall: Shortfall | None


class Children(NamedTuple):
    files: list[str]
    folders: list[str]


# One bzip2 block, the largest unit that has to be whole before any of it can be read.
_PACKED_HEAD_BYTES = 2**20
_SMALL_FILE_BYTES = 2**20
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def is_clutter(name: str) -> bool:
    """Whether a file is one that file managers leave behind."""
    return "__MACOSX" in name.split("/") or has_clutter_name(name)


def has_clutter_name(name: str) -> bool:
    """The stricter test, for a sealed payload: there, a folder's name must not excuse whatever is put in it."""
    base = name.rpartition("/")[2]
    return base in (".DS_Store", "Thumbs.db", "desktop.ini") or base.startswith("._")


class Storage:
    """Keeps archives open for the length of one job. A new Storage sees the disk afresh."""

    def __init__(self) -> None:
        self._archives: dict[Location, Archive] = {}
        self._open_files = ExitStack()
        self._children: dict[Location, Children] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def read(self, location: Location, most: int | None = None) -> bytes:
        """The whole file, or its first `most` bytes."""
        try:
            if location.inside:
                return self._archive(location.archive).read(location.inside[-1], most)
            if most is None:
                return _read_whole(location.path)
            with open_regular(location.path) as file:
                return file.read(most)
        except (OSError, TrajscopeError) as error:
            raise TrajscopeError(cause_of(error), str(location)) from None

    def head(self, location: Location, most: int) -> bytes:
        """The first bytes of what a file holds, once any compression is undone."""
        head = self.read(location, most)
        return decompress(self.read(location, _PACKED_HEAD_BYTES), most)[0] if is_compressed(head) else head

    def content(self, location: Location) -> Content:
        """A whole file, with what is known to be missing from it."""
        stored = self.read(location)
        with _naming(location):
            plain, shortfall = decompress(stored) if is_compressed(stored) else (stored, None)
        if location.inside:
            archive = self._archive(location.archive)
            if archive.damage and archive.is_doubtful:
                shortfall = Shortfall(archive.damage, is_cut=False)
            elif archive.is_cut(location.inside[-1]):
                shortfall = Shortfall("the archive ends within this file", is_cut=True)
        return Content(stored, plain, shortfall)

    def archive_damage(self, location: Location) -> str | None:
        with _naming(location):
            return self._archive(location).damage

    def children(self, folder: Location) -> Children:
        """The regular files and real folders directly in `folder`, sorted. None of either if it cannot be listed."""
        if not folder.inside:
            if folder not in self._children:
                self._children[folder] = _children_on_disk(folder.path)
        elif (root := folder.archive.entered()) not in self._children:
            self._children[root] = Children([], [])
            for name in sorted(self._archive(folder.archive).sizes):
                self._add_child(root / name, is_file=True)
        return self._children.get(folder, Children([], []))

    def _add_child(self, child: Location, is_file: bool) -> None:
        if child.parent not in self._children:
            self._children[child.parent] = Children([], [])
            self._add_child(child.parent, is_file=False)
        files, folders = self._children[child.parent]
        (files if is_file else folders).append(child.name)

    def listing(self, folder: Location) -> Listing:
        with _naming(folder):
            if not folder.inside:
                return _walk(folder.path)
            archive = self._archive(folder.archive)
            return Listing(archive.sizes, archive.irregular).below(folder.inside[-1])

    def names_below(self, folder: str) -> Listing:
        """Of a folder on disk, with every size given as 0, since asking for them takes as long as the rest."""
        with _naming(Location(folder)):
            return _walk(folder, with_sizes=False)

    def listing_except(self, folder: str, is_put_off: Callable[[str], bool]) -> Listing:
        """Of a folder on disk, without entering those within it that the caller will list later."""
        with _naming(Location(folder)):
            return _walk(folder, is_put_off)

    def _archive(self, location: Location) -> Archive:
        if location not in self._archives:
            if len(location.inside) >= limits().archive_depth:
                raise TrajscopeError(over_limit("archive_depth", "the nesting of archives"))
            file = io.BytesIO(self.read(location)) if location.inside else open_regular(location.path)
            self._archives[location] = Archive(self._open_files.enter_context(file))
            self._open_files.callback(self._archives[location].close)
        return self._archives[location]


def _regular_size(path: str) -> int:
    """Asked before opening, because opening a pipe blocks, and opening a device can act on it."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise TrajscopeError("not a regular file", path)
    return status.st_size


def _read_whole(path: str) -> bytes:
    """With half the system calls of `open` and `read`, which tells over thousands of small files."""
    size = _regular_size(path)
    if size > limits().file_bytes:
        raise TrajscopeError(over_limit("file_bytes", "the file size"))
    if size <= _SMALL_FILE_BYTES:
        handle = os.open(path, _READ_ONLY)
        try:
            if len(data := os.read(handle, size + 1)) == size:
                return data
        finally:
            os.close(handle)
    with open(path, "rb", buffering=0) as file:
        return file.read()


def open_regular(path: str) -> IO[bytes]:
    _regular_size(path)
    return open(path, "rb")


@contextmanager
def _naming(location: Location) -> Iterator[None]:
    try:
        yield
    except (OSError, TrajscopeError) as error:
        raise TrajscopeError(cause_of(error), str(location)) from None


def _children_on_disk(folder: str) -> Children:
    try:
        with os.scandir(folder) as scanned:
            entries = sorted(scanned, key=lambda entry: entry.name)
            files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
            return Children(files, [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)])
    except OSError:
        return Children([], [])


def _walk(root: str, is_put_off: Callable[[str], bool] | None = None, with_sizes: bool = True) -> Listing:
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
                        if not (is_put_off and is_put_off(name)):
                            pending.append((entry.path, name + "/"))
                    elif entry.is_file():
                        listing.sizes[name] = entry.stat().st_size if with_sizes else 0
                    else:
                        listing.irregular[name] = "is not a regular file"
        except OSError as error:
            if not prefix:
                raise
            listing.irregular[prefix.rstrip("/")] = f"could not be listed: {cause_of(error)}"
    return listing
