"""Opens a bundle and checks what its runs have in common, leaving each run's own files to `integrity`.

A fault inside a run's folder, or in a source it names, belongs to that run alone. Any other belongs to all.
"""

import posixpath
from dataclasses import dataclass, field

from viewer.errors import TooNew, TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, has_clutter_name
from viewer.seal import layout
from viewer.seal.bag import Bag, is_tag_file, oxum_fault, payload_fault, payload_sizes, read_bag
from viewer.seal.fault import Component, Fault, hex_digest
from viewer.seal.statement import BundleSeal

BagDigests = dict[str, str | None]


@dataclass
class RunEntry:
    """One run folder, as the bundle lists it and as it is on disk. Names are relative to the folder."""

    folder: str
    run_id: str | None = None
    seal_sha256: str | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    irregular: dict[str, str] = field(default_factory=dict)
    bag_digests: dict[str, BagDigests] = field(default_factory=dict)
    # False while `sizes` and `irregular` are still to be filled in.
    is_listed: bool = True


@dataclass
class Bundle:
    root: Location
    fingerprint: str | None = None
    has_statement: bool = False
    faults: list[Fault] = field(default_factory=list)
    # What is wrong with each source, or None, by its sealed digest.
    sources: dict[str, Fault | None] = field(default_factory=dict)
    # Present but covered by no seal, which BagIt allows outside data/.
    uncovered: list[str] = field(default_factory=list)
    removed_runs: list[str] = field(default_factory=list)
    # Run folders that bundle.json does not list.
    added_runs: list[str] = field(default_factory=list)
    # Those of the bag's payload manifests.
    algorithms: tuple[str, ...] = ()


def open_bundle(storage: Storage, root: Location, listing: Listing) -> tuple[Bundle, list[RunEntry]]:
    bag = read_bag(storage, root, listing)
    bundle = Bundle(root, faults=list(bag.faults), algorithms=tuple(bag.manifests))
    entries: dict[str, RunEntry] = {}
    sizes = payload_sizes(listing)
    statement = _read_statement(storage, bundle, bag, sizes)
    if statement:
        bundle.has_statement = True
        digests = statement.digests()
        for folder, run_id in statement.predicate.runs.items():
            entries[folder] = RunEntry(folder, run_id, digests.pop(layout.seal_subject(folder), None))
        for name in digests:
            bundle.faults.append(
                Fault(Component.BUNDLE, layout.BUNDLE_SEAL, f"bundle.json seals {name}, which is no run's")
            )
        bundle.sources = {
            digest: _source_fault(storage, root, digest, bag, sizes) for digest in statement.predicate.sources
        }
    expected = {layout.BUNDLE_SEAL, *(f"data/{layout.SOURCES}{digest}" for digest in bundle.sources)}
    others = (bag.listed() - sizes.keys()) | listing.irregular.keys()
    paths = sizes.keys() | {path for path in others if path in listing.irregular or not has_clutter_name(path)}
    for path in sorted(paths):
        folder, _, name = path.removeprefix(layout.RUNS).partition("/")
        if name and path.startswith(layout.RUNS):
            entry = entries.get(folder) or entries.setdefault(folder, RunEntry(folder))
            entry.bag_digests[name] = bag.digests_of(path)
            if path in sizes:
                entry.sizes[name] = sizes[path]
            if path in listing.irregular:
                entry.irregular[name] = listing.irregular[path]
        elif path in listing.irregular:
            bundle.faults.append(Fault(Component.BUNDLE, path, f"{path} {listing.irregular[path]}"))
        elif path not in expected and (statement or not path.startswith(f"data/{layout.SOURCES}")):
            what = "was added: no seal covers it" if path in sizes else "is listed in the bag but missing"
            bundle.faults.append(Fault(Component.BUNDLE, path, f"{path} {what}"))
    outside_payload = sorted(listing.sizes.keys() - sizes.keys())
    bundle.faults += [
        Fault(Component.BUNDLE, name, f"{name} was added, and unpacking could put it in the place of a sealed file")
        for name in outside_payload
        if _shadows_payload(name)
    ]
    bundle.added_runs = [entry.folder for entry in entries.values() if statement and entry.run_id is None]
    bundle.removed_runs = [entry.run_id or entry.folder for entry in entries.values() if not entry.sizes]
    bundle.uncovered = list(filter(_is_uncovered, outside_payload))
    # A wrong total says only that some file changed size, which that file's own digest says better.
    if oxum_fault(bag, sizes):
        bundle.uncovered.append("bag-info.txt (its Payload-Oxum is out of date)")
    return bundle, list(entries.values())


def _is_uncovered(name: str) -> bool:
    is_envelope = name.startswith(layout.SIGNATURES) and name.endswith(layout.ENVELOPE_SUFFIX)
    is_key = name.startswith(layout.SHIPPED_KEYS) and name.endswith(".pem")
    return has_clutter_name(name) or not (name.startswith("data/") or is_tag_file(name) or is_envelope or is_key)


def _shadows_payload(name: str) -> bool:
    """A name such as `./data/x` or `DATA/x`, which is outside the payload only until it is written to a disk."""
    if name.startswith("data/") or has_clutter_name(name):
        return False
    return posixpath.normpath(name.lower()).lstrip("/").startswith("data/")


def _read_statement(storage: Storage, bundle: Bundle, bag: Bag, sizes: dict[str, int]) -> BundleSeal | None:
    path = layout.BUNDLE_SEAL
    if path not in sizes:
        bundle.faults.append(Fault(Component.BUNDLE, path, "bundle.json is missing"))
        return None
    edited = None
    try:
        data = storage.read(bundle.root / path)
        bundle.fingerprint = hex_digest(data)
        if edited := payload_fault(Component.BUNDLE, path, data, bag.digests_of(path)):
            bundle.faults.append(edited)
        return BundleSeal.decode(data)
    except TrajscopeError as error:
        if isinstance(error, TooNew) and not edited:
            raise TooNew(error.message, str(bundle.root / path)) from None
        bundle.faults.append(Fault(Component.BUNDLE, path, f"bundle.json cannot be used: {error.message}"))
        return None


def _source_fault(storage: Storage, root: Location, digest: str, bag: Bag, sizes: dict[str, int]) -> Fault | None:
    path = f"data/{layout.SOURCES}{digest}"
    if path not in sizes:
        return Fault(Component.FILES, path, f"the original log {path} is missing", digest)
    try:
        data = storage.read(root / path)
    except TrajscopeError as error:
        return Fault(Component.FILES, path, f"the original log {path} {error.message}", digest)
    if (found := hex_digest(data)) != digest:
        return Fault(
            Component.FILES, path, f"the original log {path} was edited: it does not match the seal", digest, found
        )
    return payload_fault(Component.FILES, path, data, bag.digests_of(path))
