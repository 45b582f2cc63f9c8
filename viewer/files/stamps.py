"""Tells that a file or folder has changed, without reading it. Only verifying can tell that it has not."""

import os
from collections.abc import Iterator


def stamp_parts(place: str) -> Iterator[int]:
    """A number for each file, so that a caller can pause between them. Their sum is the stamp."""
    pending = [place]
    while pending:
        path = pending.pop()
        try:
            if os.path.isdir(path) and (path is place or not os.path.islink(path)):
                pending += [os.path.join(path, name) for name in os.listdir(path)]
                yield hash(path)
            else:
                # The time of the last change to the inode moves even when the modification time is put back.
                found = os.stat(path)
                yield hash((path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        except OSError:
            yield hash((path, None))


def stamp_of(place: str) -> int:
    """Comparable only within one process."""
    return sum(stamp_parts(place))
