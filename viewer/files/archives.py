"""Reads zip archives in place. Nothing is unpacked by name, so no entry can lead outside."""

import stat
import zipfile
import zlib
from typing import IO

from viewer.errors import TrajscopeError, cause_of
from viewer.files.limits import limits, over_limit

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError, OSError)


def is_archive(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_FAULTS as error:
            raise TrajscopeError(f"the zip archive is damaged: {cause_of(error)}") from None
        if len(self._zip.infolist()) > limits().archive_entries:
            raise TrajscopeError(over_limit("archive_entries", "the number of entries"))
        self._entries: dict[str, zipfile.ZipInfo] = {}
        # Entries that a bag may not hold, with the reason.
        self.irregular: dict[str, str] = {}
        for entry in self._zip.infolist():
            self._add(entry)
        self.sizes = {name: entry.file_size for name, entry in self._entries.items()}

    def _add(self, entry: zipfile.ZipInfo) -> None:
        # Older PowerShell writes backslashes, and some tools a leading "./".
        name = entry.filename.replace("\\", "/").removeprefix("./")
        if not name or name.endswith("/"):
            return
        if name.startswith("/") or ".." in name.split("/"):
            self.irregular[name] = "has a path that leaves the archive"
        elif stat.S_ISLNK(entry.external_attr >> 16):
            self.irregular[name] = "is a link"
        else:
            if name in self._entries:
                self.irregular[name] = "is in the archive twice"
            self._entries[name] = entry

    def read(self, name: str, most: int | None = None) -> bytes:
        entry = self._entries.get(name)
        if entry is None:
            raise TrajscopeError("no such file in the archive")
        if most is None:
            _check_expansion(entry)
        try:
            with self._zip.open(entry) as file:
                return file.read(entry.file_size + 1 if most is None else most)
        except _ZIP_FAULTS as error:
            raise TrajscopeError(f"could not be unpacked: {cause_of(error)}") from None


def _check_expansion(entry: zipfile.ZipInfo) -> None:
    if entry.file_size > limits().file_bytes:
        raise TrajscopeError(over_limit("file_bytes", "the unpacked size"))
    if entry.file_size > max(limits().expansion_free_bytes, entry.compress_size * limits().expansion_ratio):
        raise TrajscopeError(over_limit("expansion_ratio", "the compression ratio"))
