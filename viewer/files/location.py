"""Names a file or folder, on disk or inside archives."""

import os
import posixpath
from typing import NamedTuple

from viewer.files.compression import plain_name


class Location(NamedTuple):
    path: str
    # One entry name for each archive entered. An empty last name is that archive's root.
    inside: tuple[str, ...] = ()

    def __truediv__(self, name: str) -> "Location":
        if self.inside:
            return Location(self.path, (*self.inside[:-1], posixpath.join(self.inside[-1], name)))
        if os.sep != "/":
            # `join` would let a name from the evidence start again at another drive, or at a network share.
            return Location(os.path.join(self.path, "") + name.replace("/", os.sep))
        # `join` is slow, and differs only where a name has an empty part.
        if self.path and "//" not in (joined := f"{self.path}/{name}"):
            return Location(joined)
        return Location(os.path.join(self.path, *name.split("/")))

    def entered(self) -> "Location":
        """The root of the archive that this location names."""
        return Location(self.path, (*self.inside, ""))

    @property
    def archive(self) -> "Location":
        """The archive this location lies in."""
        return Location(self.path, self.inside[:-1])

    @property
    def parent(self) -> "Location":
        if self.inside:
            return Location(self.path, (*self.inside[:-1], posixpath.dirname(self.inside[-1])))
        return Location(os.path.dirname(self.path))

    @property
    def name(self) -> str:
        if not self.inside:
            return os.path.basename(self.path)
        return posixpath.basename(self.inside[-1]) or self.archive.name

    @property
    def stem(self) -> str:
        return os.path.splitext(plain_name(self.name))[0]

    def __str__(self) -> str:
        return "!/".join(filter(None, (self.path, *self.inside)))
