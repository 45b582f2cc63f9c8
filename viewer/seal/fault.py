"""One way in which stored bytes disagree with their seal."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum


class Component(StrEnum):
    BUNDLE = "bundle"
    SEAL = "seal"
    MANIFEST = "manifest"
    EVENTS = "events"
    FILES = "files"


@dataclass(frozen=True)
class Fault:
    component: Component
    # Relative to the bundle.
    file: str
    message: str
    expected: str | None = None
    found: str | None = None
    seq: int | None = None
    line: int | None = None


def hex_digest(data: bytes, algorithm: str = "sha256") -> str:
    if algorithm == "sha256":
        return hashlib.sha256(data).hexdigest()
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def only_line_ends_differ(data: bytes, expected: str, algorithm: str = "sha256") -> bool:
    unix = data.replace(b"\r\n", b"\n")
    return expected in (hex_digest(unix, algorithm), hex_digest(unix.replace(b"\n", b"\r\n"), algorithm))


def mismatch(
    component: Component, file: str, data: bytes, expected: str, witness: str, algorithm: str = "sha256"
) -> Fault | None:
    """The fault, if `data` does not have the digest that `witness` gives it."""
    found = hex_digest(data, algorithm)
    if found == expected:
        return None
    name = file.rpartition("/")[2]
    if only_line_ends_differ(data, expected, algorithm):
        message = f"{name} differs from {witness} only in that its line ends were converted (CRLF and LF)"
    else:
        message = f"{name} was edited: it does not match {witness}"
    return Fault(component, file, message, expected, found)
