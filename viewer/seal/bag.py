"""BagIt (RFC 8493), versions 0.97 and 1.0. `fetch.txt` is never acted on, and no path leads out of the bag."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, has_clutter_name
from viewer.seal.fault import Component, Fault, mismatch

DECLARATION = b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
_DECLARED = re.compile(rb"BagIt-Version: (0\.97|1\.0)(?:\r\n?|\n)Tag-File-Character-Encoding: ([!-~]+)(?:\r\n?|\n)?")
_MANIFEST = re.compile(r"(tag)?manifest-([a-z0-9]+)\.txt")
_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_ENTRY = re.compile(r"([0-9a-fA-F]+)[ \t]+\*?(?:\./)?(.+)", re.DOTALL)
_PLAIN_ENTRY = re.compile(r"^([0-9a-f]+)  (data/.+)", re.MULTILINE)
_ESCAPE = re.compile("%(0[AaDd]|25)")
_OXUM = re.compile(r"^Payload-Oxum[ \t]*:[ \t]*(\S*)", re.MULTILINE | re.IGNORECASE)


@dataclass
class Bag:
    """The tag files, read and checked. Payload files are checked one at a time, by whoever reads them."""

    faults: list[Fault] = field(default_factory=list)
    # For each payload manifest's algorithm, the digest of each path.
    manifests: dict[str, dict[str, str]] = field(default_factory=dict)
    oxum: str | None = None
    # What the tag manifests list.
    tagged: set[str] = field(default_factory=set)

    def listed(self) -> set[str]:
        return set().union(*self.manifests.values())

    def digests_of(self, path: str) -> dict[str, str | None]:
        return {algorithm: manifest.get(path) for algorithm, manifest in self.manifests.items()}

    def fault(self, file: str, message: str) -> None:
        self.faults.append(Fault(Component.BUNDLE, file, message))


def is_tag_file(name: str) -> bool:
    return name in ("bagit.txt", "bag-info.txt") or _MANIFEST.fullmatch(name) is not None


def manifest_file(digests: Iterable[tuple[str, str]]) -> bytes:
    """From (path, digest) pairs. Two spaces, so that sha256sum can check it too."""
    return "".join(f"{digest}  {path}\n" for path, digest in sorted(digests)).encode()


def payload_fault(part: Component, path: str, data: bytes, digests: dict[str, str | None]) -> Fault | None:
    for algorithm, expected in digests.items():
        witness = f"manifest-{algorithm}.txt"
        if expected is None:
            return Fault(part, path, f"{path} is not listed in {witness}")
        if fault := mismatch(part, path, data, expected, witness, algorithm):
            return fault
    return None


def read_bag(storage: Storage, root: Location, listing: Listing) -> Bag:
    bag = Bag()

    # A tag manifest names the other tag files again, and a fault in one is reported once.
    @cache
    def read(name: str) -> bytes | None:
        try:
            if name in listing.sizes:
                return storage.read(root / name)
            bag.fault(name, f"{name} is missing")
        except TrajscopeError as error:
            bag.fault(name, f"{name} {error.message}")
        return None

    declaration = read("bagit.txt")
    declared = _DECLARED.fullmatch(declaration or b"")
    if declaration is not None and not declared:
        bag.fault("bagit.txt", "bagit.txt is not a BagIt 1.0 or 0.97 declaration")
    version, encoding = (declared[1].decode(), declared[2].decode()) if declared else ("1.0", "utf-8")

    def text_of(name: str) -> str:
        try:
            return (read(name) or b"").decode(encoding)
        except (LookupError, ValueError):
            bag.fault(name, f"{name} is not {encoding} text, as bagit.txt says")
            return ""

    for match in filter(None, map(_MANIFEST.fullmatch, sorted(listing.sizes))):
        name, is_tag_manifest, algorithm = match[0], match[1], match[2]
        if algorithm not in _ALGORITHMS:
            bag.fault(name, f"{name} uses an algorithm that cannot be checked")
            continue
        entries = _plain_entries(name, text := text_of(name)) or dict(_entries(bag, name, text, version))
        if not is_tag_manifest:
            bag.manifests[algorithm] = entries
            continue
        bag.tagged.update(entries)
        for path, expected in entries.items():
            data = read(path)
            if data is not None and (fault := mismatch(Component.BUNDLE, path, data, expected, name, algorithm)):
                bag.faults.append(fault)
    if not bag.manifests:
        bag.fault("manifest-sha256.txt", "the bag has no payload manifest")
    if "bag-info.txt" in listing.sizes and (oxum := _OXUM.search(text_of("bag-info.txt"))):
        bag.oxum = oxum[1]
    return bag


def _plain_entries(name: str, text: str) -> dict[str, str] | None:
    """The same as `_entries` for a payload manifest in which no line is unusual, else None."""
    if name.startswith("tag") or not text.endswith("\n") or any(odd in text for odd in ("\r", "%", "/..")):
        return None
    entries = {path: digest for digest, path in _PLAIN_ENTRY.findall(text)}
    return entries if len(entries) == text.count("\n") else None


def _entries(bag: Bag, name: str, text: str, version: str) -> Iterator[tuple[str, str]]:
    seen: dict[str, str] = {}
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        entry = _ENTRY.fullmatch(line)
        if not entry:
            bag.fault(name, f"line {number} of {name} is not a digest and a path")
            continue
        digest, path = entry[1].lower(), entry[2]
        if version == "1.0" and "%" in path:
            path = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), path)
        if path.startswith("/") or "/../" in f"/{path}/" or path.startswith("data/") == name.startswith("tag"):
            bag.fault(name, f"line {number} of {name} names a path outside its part of the bag")
        elif path in seen and (version == "1.0" or seen[path] != digest):
            bag.fault(name, f"{name} lists {path} twice")
        else:
            seen[path] = digest
            yield path, digest


def payload_sizes(listing: Listing) -> dict[str, int]:
    return {
        name: size for name, size in listing.sizes.items() if name.startswith("data/") and not has_clutter_name(name)
    }


def oxum_fault(bag: Bag, sizes: dict[str, int]) -> Fault | None:
    found = f"{sum(sizes.values())}.{len(sizes)}"
    if bag.oxum in (None, found):
        return None
    return Fault(Component.BUNDLE, "bag-info.txt", "Payload-Oxum does not match the payload", bag.oxum, found)


def validate_bag(storage: Storage, root: Location, listing: Listing) -> list[Fault]:
    """Every fault of a plain bag, one that is not a bundle."""
    bag = read_bag(storage, root, listing)
    listed = bag.listed()
    sizes = payload_sizes(listing) | {path: listing.sizes[path] for path in listed & listing.sizes.keys()}
    faults: list[Fault | None] = [*bag.faults]
    faults += [Fault(Component.FILES, path, f"{path} {why}") for path, why in listing.irregular.items()]
    faults += [Fault(Component.FILES, path, f"{path} is missing") for path in sorted(listed - sizes.keys())]
    faults += [
        payload_fault(Component.FILES, path, storage.read(root / path), bag.digests_of(path)) for path in sorted(sizes)
    ]
    return list(filter(None, faults)) or list(filter(None, [oxum_fault(bag, sizes)]))
