"""Reads zip and tar archives in place. Nothing is unpacked by name, so no entry can lead outside."""

import tempfile
import zipfile
import zlib
from typing import IO

from viewer.errors import TrajscopeError, cause_of
from viewer.files import zip_entries
from viewer.files.compression import check_expansion, decompress_into
from viewer.files.limits import limits, over_limit
from viewer.files.zip_entries import RawEntry

# Enough of a file's start to tell an archive by.
HEAD_BYTES = 512
_TAR_BLOCK_BYTES = 512
_IN_MEMORY_BYTES = 64 * 2**20
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError, OSError)


def _is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_archive(head: bytes) -> bool:
    return _is_zip(head) or (head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257])


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._entries: dict[str, zipfile.ZipInfo | RawEntry] = {}
        self.sizes: dict[str, int] = {}
        # Entries that a bag may not hold, with the reason.
        self.irregular: dict[str, str] = {}
        # Why entries may be missing.
        self.damage: str | None = None
        # Compressed as a whole and damaged within, so that no entry can be relied on.
        self.is_doubtful = False
        try:
            if not is_archive(self._head()):
                self._decompress()
            if _is_zip(self._head()):
                self._list_zip()
            else:
                self._list_tar()
        except BaseException:
            # Nobody else can close the unpacked copy.
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _head(self) -> bytes:
        self._file.seek(0)
        return self._file.read(HEAD_BYTES)

    def _decompress(self) -> None:
        packed, self._file = self._file, tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        if shortfall := decompress_into(packed, self._file):
            self.damage, self.is_doubtful = shortfall.message, not shortfall.is_cut
        if not is_archive(self._head()):
            raise TrajscopeError("is not an archive")

    def _list_zip(self) -> None:
        try:
            self._zip = zipfile.ZipFile(self._file)
            listed = self._zip.infolist()
            # The directory found may be that of a zip stored inside this one.
            first = min((entry.header_offset for entry in listed), default=0)
            if first and all(entry.header != first for entry in zip_entries.scan_entries(self._file)):
                raise zipfile.BadZipFile
        except _ZIP_FAULTS:
            self.damage = "the zip archive has lost its directory, so it was probably cut off"
            for raw in zip_entries.scan_entries(self._file):
                self._add(raw.name, raw, raw.size)
            if not self._entries:
                raise TrajscopeError("the zip archive is damaged: it has no directory and no readable entry") from None
            return
        for entry in listed:
            fault = "is a link" if zip_entries.is_link(entry) else None
            self._add(zip_entries.entry_name(entry), entry, entry.file_size, fault)

    def _list_tar(self) -> None:
        import tarfile

        length, end = self._file.seek(0, 2), 0
        self._file.seek(0)
        try:
            with tarfile.open(fileobj=self._file, mode="r:") as archive:
                for member in archive:
                    end = archive.offset
                    if member.isdir():
                        continue
                    is_link = member.issym() or member.islnk()
                    is_plain = member.isreg() and not member.issparse()
                    fault = None if is_plain else "is a link" if is_link else "is not a regular file"
                    size = max(0, min(member.size, length - member.offset_data))
                    raw = RawEntry(member.name, 0, member.offset_data, size, member.size, zip_entries.STORED, None)
                    self._add(member.name, raw, size, fault)
        except tarfile.TarError as error:
            if not self._entries:
                raise TrajscopeError(f"the tar archive is damaged: {cause_of(error)}") from None
        self._file.seek(end)
        if self._file.read(_TAR_BLOCK_BYTES) != bytes(_TAR_BLOCK_BYTES):
            self.damage = self.damage or "the tar archive is cut off or damaged"

    def _add(self, name: str, entry: zipfile.ZipInfo | RawEntry, size: int, fault: str | None = None) -> None:
        if len(self._entries) + len(self.irregular) >= limits().archive_entries:
            raise TrajscopeError(over_limit("archive_entries", "the number of entries"))
        # Older PowerShell writes backslashes, and some tools a leading "./".
        name = name.replace("\\", "/").removeprefix("./")
        if not name or name.endswith("/"):
            return
        if name.startswith("/") or ".." in name.split("/"):
            self.irregular[name] = "has a path that leaves the archive"
        elif fault:
            self.irregular[name] = fault
        else:
            if name in self._entries:
                self.irregular[name] = "is in the archive twice"
            self._entries[name] = entry
            self.sizes[name] = size

    def is_cut(self, name: str) -> bool:
        """Whether the archive ends before this entry does."""
        entry = self._entries.get(name)
        if not isinstance(entry, RawEntry) or entry.crc is not None:
            return False
        return entry.packed_size < entry.size or _is_zip(self._head())

    def read(self, name: str, most: int | None = None) -> bytes:
        entry = self._entries.get(name)
        if entry is None:
            raise TrajscopeError("no such file in the archive")
        if isinstance(entry, RawEntry):
            check_expansion(entry.packed_size, entry.packed_size)
            return zip_entries.unpack(self._file, entry, most)
        if most is None:
            check_expansion(entry.file_size, entry.compress_size)
        try:
            if entry.compress_type == zip_entries.ZSTD:
                return zip_entries.unpack(self._file, zip_entries.raw_entry(self._file, entry), most)
            with self._zip.open(entry) as file:
                return file.read(entry.file_size + 1 if most is None else most)
        except _ZIP_FAULTS as error:
            raise TrajscopeError(f"could not be unpacked: {cause_of(error)}") from None
