"""Reads zip entries from their own headers, for what `zipfile` cannot: an archive that lost its directory, and zstd.

The `zipfile` of Python 3.14 and of `backports.zstd` stops after an entry's first zstd frame, and Inspect writes large
entries as several.
"""

import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from viewer.errors import TrajscopeError
from viewer.files.compression import check_expansion, decompress

STORED, DEFLATED, ZSTD = 0, 8, 93
_HEADER = struct.Struct("<4sxxHHxxxxIIIHH")
_ENTRY, _DESCRIPTOR, _DIRECTORY = b"PK\x03\x04", b"PK\x07\x08", b"PK\x01\x02"
_SIGNATURE = re.compile(b"|".join((_ENTRY, _DESCRIPTOR, _DIRECTORY)))
_SIZES_FOLLOW, _UTF8_NAME = 0x8, 0x800
_ZIP64 = 0xFFFFFFFF
_CHUNK_BYTES = 2**16


class RawEntry(NamedTuple):
    name: str
    header: int
    start: int
    packed_size: int
    size: int
    method: int
    # None where the entry was never finished.
    crc: int | None


def entry_name(entry: zipfile.ZipInfo) -> str:
    is_right = entry.flag_bits & _UTF8_NAME or entry.filename.isascii()
    return entry.filename if is_right else _decoded(entry.filename.encode("cp437", "replace"))


def is_link(entry: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(entry.external_attr >> 16)


def _decoded(name: bytes) -> str:
    # macOS and Info-ZIP write UTF-8 names without saying so.
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("cp437")


def raw_entry(file: IO[bytes], entry: zipfile.ZipInfo) -> RawEntry:
    file.seek(entry.header_offset)
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_ENTRY):
        raise TrajscopeError("could not be unpacked: its header is damaged")
    start = entry.header_offset + _HEADER.size + sum(_HEADER.unpack(header)[-2:])
    sizes = entry.compress_size, entry.file_size
    return RawEntry(entry.filename, entry.header_offset, start, *sizes, entry.compress_type, entry.CRC)


def scan_entries(file: IO[bytes]) -> Iterator[RawEntry]:
    """Every entry that has a header, from the front of the file."""
    length, position = file.seek(0, 2), 0
    while (position := _next_signature(file, position)) + _HEADER.size <= length:
        file.seek(position)
        signature, flags, method, crc, packed_size, size, name_size, extra_size = _HEADER.unpack(
            file.read(_HEADER.size)
        )
        start = position + _HEADER.size + name_size + extra_size
        if signature != _ENTRY or start > length:
            position += len(signature)
            continue
        name = _decoded(file.read(name_size))
        if flags & _SIZES_FOLLOW or packed_size in (0, _ZIP64):
            end = _next_signature(file, start)
            file.seek(end)
            trailer = file.read(16)
            if trailer.startswith(_DESCRIPTOR) and len(trailer) == 16:
                crc, _, size = struct.unpack("<4xIII", trailer)
            elif flags & _SIZES_FOLLOW or (packed_size == 0 and end > start):
                crc = None
            size = end - start if size in (0, _ZIP64) else size
        else:
            end = min(start + packed_size, length)
            crc = crc if end == start + packed_size else None
        yield RawEntry(name, position, start, end - start, size, method, crc)
        position = end


def _next_signature(file: IO[bytes], position: int) -> int:
    while True:
        file.seek(position)
        chunk = file.read(_CHUNK_BYTES)
        if found := _SIGNATURE.search(chunk):
            return position + found.start()
        if len(chunk) < _CHUNK_BYTES:
            return position + len(chunk)
        position += _CHUNK_BYTES - len(_ENTRY)


def unpack(file: IO[bytes], entry: RawEntry, most: int | None) -> bytes:
    file.seek(entry.start)
    is_bounded = most is not None and entry.method == STORED
    packed = file.read(min(entry.packed_size, most or 0) if is_bounded else entry.packed_size)
    if entry.method == STORED:
        data = packed
    elif entry.method == DEFLATED:
        data = _inflate(packed, most)
    elif entry.method == ZSTD:
        data = decompress(packed, most)[0]
    else:
        raise TrajscopeError(f"could not be unpacked: compression method {entry.method} is not supported")
    if most is None and entry.crc not in (None, zlib.crc32(data)):
        raise TrajscopeError("could not be unpacked: its checksum is wrong")
    return data


def _inflate(packed: bytes, most: int | None) -> bytes:
    inflater, data = zlib.decompressobj(-zlib.MAX_WBITS), bytearray()
    for start in range(0, len(packed), _CHUNK_BYTES):
        try:
            data += inflater.decompress(packed[start : start + _CHUNK_BYTES])
        except zlib.error:
            break
        check_expansion(len(data), len(packed))
        if most is not None and len(data) >= most:
            break
    return bytes(data[:most])
