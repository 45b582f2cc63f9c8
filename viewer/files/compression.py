"""Undoes gzip, zstd, bzip2 and xz, keeping whatever comes before any damage."""

import io
import sys
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from viewer.errors import TrajscopeError, cause_of
from viewer.files.limits import limits, over_limit

SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_CHUNK_BYTES = 2**16


class Shortfall(NamedTuple):
    message: str
    # Only the end is missing. Otherwise any of the bytes may be wrong.
    is_cut: bool


def _open_gzip(file: IO[bytes]) -> Any:
    import gzip

    return gzip.GzipFile(fileobj=file, mode="rb")


def _open_zstd(file: IO[bytes]) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdFile(file)


def _open_bzip2(file: IO[bytes]) -> Any:
    import bz2

    return bz2.BZ2File(file)


def _open_xz(file: IO[bytes]) -> Any:
    import lzma

    return lzma.LZMAFile(file)


_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": _open_gzip,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    # A skippable frame, which parallel zstd writes first.
    b"\x50\x2a\x4d\x18": _open_zstd,
    b"\xfd7zXZ\0": _open_xz,
    **{b"BZh%d1AY&SY" % level: _open_bzip2 for level in range(1, 10)},
}
_MAGIC = tuple(_OPENERS)


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MAGIC)


def plain_name(name: str) -> str:
    """A file's name without its compression suffix."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def check_expansion(size: int, packed_size: int) -> None:
    if size > limits().file_bytes:
        raise TrajscopeError(over_limit("file_bytes", "the unpacked size"))
    if size > max(limits().expansion_free_bytes, packed_size * limits().expansion_ratio):
        raise TrajscopeError(over_limit("expansion_ratio", "the compression ratio"))


def decompress_into(packed: IO[bytes], target: IO[bytes], most: int | None = None) -> Shortfall | None:
    packed.seek(0)
    head = packed.read(16)
    packed.seek(0)
    opener = next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)
    if opener is None:
        return Shortfall("the compressed data is damaged", is_cut=False)
    size = 0
    with opener(packed) as stream:
        while most is None or size < most:
            try:
                chunk = stream.read1(_CHUNK_BYTES)
            except EOFError:
                return Shortfall("the compressed data is cut off", is_cut=True)
            # Each codec has an error class of its own.
            except Exception as error:
                return Shortfall(f"the compressed data is damaged: {cause_of(error)}", is_cut=False)
            if not chunk:
                break
            size += len(chunk)
            # Against what has been consumed so far, so that a bomb is refused long before it has gone off.
            check_expansion(size, packed.tell())
            target.write(chunk)
    return None


def decompress(data: bytes, most: int | None = None) -> tuple[bytes, Shortfall | None]:
    target = io.BytesIO()
    shortfall = decompress_into(io.BytesIO(data), target, most)
    return target.getvalue()[:most], shortfall
