"""The Merkle tree of RFC 6962 over a transcript's lines."""

from collections.abc import Sequence
from hashlib import sha256


def split_lines(data: bytes) -> list[bytes]:
    """On LF alone: other line breaks can occur inside JSON strings."""
    lines = data.split(b"\n")
    return lines if lines[-1] else lines[:-1]


def leaf_hash(line: bytes) -> bytes:
    return sha256(b"\x00" + line).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def merkle_root(leaves: Sequence[bytes]) -> bytes:
    if not leaves:
        return sha256().digest()
    level = list(leaves)
    while len(level) > 1:
        # Carrying an odd last node up unchanged gives the RFC's split at the largest power of two.
        odd = level[-1:] if len(level) % 2 else []
        level = [*map(node_hash, level[::2], level[1::2]), *odd]
    return level[0]


def leaves_file(leaves: Sequence[bytes]) -> bytes:
    return "".join(f"{leaf.hex()}\n" for leaf in leaves).encode()
