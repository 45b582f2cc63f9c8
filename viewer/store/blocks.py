"""Reads part of a transcript back with proof that it is what was opened, without hashing all the rest."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from viewer.errors import TrajscopeError, cause_of
from viewer.files.storage import open_regular
from viewer.model.transcript import Transcript

CHANGED = "changed on disk since it was opened; open it again"
_BLOCK_BYTES = 2**16
_HASH_BYTES = 32


def hash_blocks(data: bytes, whole_sha256: str) -> bytes:
    if len(data) <= _BLOCK_BYTES:
        return bytes.fromhex(whole_sha256)
    view = memoryview(data)
    return b"".join([sha256(view[at : at + _BLOCK_BYTES]).digest() for at in range(0, len(data), _BLOCK_BYTES)])


class BlockHasher:
    """Gives what `hash_blocks` does, of bytes that come in pieces."""

    def __init__(self) -> None:
        self._digests, self._rest = bytearray(), b""

    def update(self, piece: bytes) -> None:
        view = memoryview(self._rest + piece)
        whole = len(view) - len(view) % _BLOCK_BYTES
        for at in range(0, whole, _BLOCK_BYTES):
            self._digests += sha256(view[at : at + _BLOCK_BYTES]).digest()
        self._rest = bytes(view[whole:])

    def digests(self) -> bytes:
        return bytes(self._digests) + (sha256(self._rest).digest() if self._rest else b"")


class Blocks(NamedTuple):
    """Where a transcript is kept, and the hashes of its blocks from `first` on."""

    file: str
    start: int
    size: int
    first: int
    hashes: bytes

    @classmethod
    def of(cls, transcript: Transcript, offset: int = 0, length: int | None = None) -> "Blocks":
        """With no more hashes than that part needs."""
        covered = _covering(offset, transcript.size if length is None else length)
        hashes = transcript.block_hashes[covered.start * _HASH_BYTES : covered.stop * _HASH_BYTES]
        return cls(transcript.file, transcript.start, transcript.size, covered.start, hashes)

    def read(self, parts: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        """The bytes at each offset and length."""
        held, data = range(0), b""
        try:
            with open_regular(self.file) as file:
                for offset, length in parts:
                    wanted = _covering(offset, length)
                    if wanted.start < held.start or wanted.stop > held.stop:
                        held = wanted
                        file.seek(self.start + held.start * _BLOCK_BYTES)
                        data = file.read(min(held.stop * _BLOCK_BYTES, self.size) - held.start * _BLOCK_BYTES)
                        self._check(held, memoryview(data))
                    at = offset - held.start * _BLOCK_BYTES
                    yield data[at : at + length]
        except OSError as error:
            raise TrajscopeError(f"can no longer be read: {cause_of(error)}", self.file) from None

    def _check(self, numbers: range, data: memoryview) -> None:
        for row, number in enumerate(numbers):
            known = (number - self.first) * _HASH_BYTES
            block = data[row * _BLOCK_BYTES : (row + 1) * _BLOCK_BYTES]
            if sha256(block).digest() != self.hashes[known : known + _HASH_BYTES]:
                raise TrajscopeError(CHANGED, self.file)


def _covering(offset: int, length: int) -> range:
    return range(offset // _BLOCK_BYTES, (offset + length + _BLOCK_BYTES - 1) // _BLOCK_BYTES)
