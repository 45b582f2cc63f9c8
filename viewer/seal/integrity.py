"""Checks one run's files against its seal, and the seal against the bundle.

The chain is bundle.json → seal.json → files. The BagIt manifests are checked too, but nothing rests on them:
anyone can regenerate those.
"""

from dataclasses import dataclass, field, replace

from viewer.errors import TooNew, TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Storage, has_clutter_name
from viewer.seal import layout
from viewer.seal.bag import payload_fault
from viewer.seal.bundle import Bundle, RunEntry
from viewer.seal.fault import Component, Fault, hex_digest, mismatch, only_line_ends_differ
from viewer.seal.locate import locate_changes
from viewer.seal.merkle import leaf_hash, leaves_file, merkle_root, split_lines
from viewer.seal.statement import RunSeal
from viewer.text import count

_COMPONENTS = {
    layout.MANIFEST: Component.MANIFEST,
    layout.EVENTS: Component.EVENTS,
    layout.LEAVES: Component.SEAL,
    layout.SEAL: Component.SEAL,
}
_MOST_CHANGES = 50


@dataclass
class CheckedRun:
    """The outcome, with the very bytes that were checked."""

    location: Location
    run_id: str
    faults: list[Fault] = field(default_factory=list)
    seal: RunSeal | None = None
    # The four fixed files, by name. Artifacts are hashed and let go.
    contents: dict[str, bytes] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    # The lines of the transcript at which it departs from the seal.
    altered_lines: set[int] = field(default_factory=set)

    @property
    def fingerprint(self) -> str | None:
        return self.digests.get(layout.SEAL)

    @property
    def artifacts(self) -> frozenset[str]:
        return frozenset(digest for name, digest in self.digests.items() if name == layout.ARTIFACTS + digest)


def check_run(storage: Storage, bundle: Bundle, entry: RunEntry, thorough: bool) -> CheckedRun:
    """`thorough` also rebuilds the Merkle tree, which can only find a seal that contradicts itself."""
    prefix = f"{layout.RUNS}{entry.folder}/"
    checked = CheckedRun(bundle.root / prefix[:-1], entry.run_id or entry.folder, list(bundle.faults))
    if not entry.sizes and not entry.irregular:
        message = f"the run was removed: the bundle lists {prefix[:-1]}, but it is gone"
        checked.faults.append(Fault(Component.SEAL, prefix[:-1], message, entry.seal_sha256))
        return checked
    bag_faults = _read_files(storage, entry, prefix, checked)
    _check_seal(bundle, entry, prefix, checked)
    _check_files(checked, prefix, bundle, thorough)
    named = {fault.file for fault in checked.faults}
    checked.faults += [fault for fault in bag_faults if fault.file not in named]
    return checked


def check_detached_run(storage: Storage, folder: Location, thorough: bool) -> CheckedRun:
    """A run folder copied out of its bundle. Its seal can still show an edit, but nothing vouches for the seal."""
    listing = storage.listing(folder)
    sizes = {name: size for name, size in listing.sizes.items() if not has_clutter_name(name)}
    checked = CheckedRun(folder, folder.name)
    checked.faults += _read_files(storage, RunEntry(folder.name, sizes=sizes, irregular=listing.irregular), "", checked)
    _decode_seal(checked, "", vouched=True)
    _check_files(checked, "", None, thorough)
    return checked


def _read_files(storage: Storage, entry: RunEntry, prefix: str, checked: CheckedRun) -> list[Fault]:
    """Reads and hashes every file, and returns where the bag's manifests disagree."""
    bag_faults = []
    for name in sorted(entry.sizes.keys() | entry.bag_digests.keys() | entry.irregular.keys()):
        component, path = _COMPONENTS.get(name, Component.FILES), prefix + name
        if name in entry.irregular:
            checked.faults.append(Fault(component, path, f"{name} {entry.irregular[name]}"))
        if name not in entry.sizes:
            bag_faults.append(Fault(component, path, f"{name} is missing"))
            continue
        try:
            data = storage.read(checked.location / name)
        except TrajscopeError as error:
            checked.faults.append(Fault(component, path, f"{name}: {error.message}"))
            continue
        checked.digests[name] = hex_digest(data)
        if name in _COMPONENTS:
            checked.contents[name] = data
        listed = entry.bag_digests.get(name, {})
        if listed != {"sha256": checked.digests[name]} and (fault := payload_fault(component, path, data, listed)):
            bag_faults.append(fault)
    return bag_faults


def _check_seal(bundle: Bundle, entry: RunEntry, prefix: str, checked: CheckedRun) -> None:
    path, data = prefix + layout.SEAL, checked.contents.get(layout.SEAL)
    fault = None
    if bundle.has_statement and entry.seal_sha256 is None:
        message = "the run was added or swapped in: bundle.json does not list it"
        fault = Fault(Component.SEAL, path, message, None, checked.fingerprint)
    elif data is not None and entry.seal_sha256:
        fault = mismatch(Component.SEAL, path, data, entry.seal_sha256, "bundle.json")
        if fault and not only_line_ends_differ(data, entry.seal_sha256):
            fault = replace(fault, message="seal.json was edited or the run was swapped: it does not match bundle.json")
    _decode_seal(checked, prefix, vouched=fault is None and bundle.has_statement)
    if entry.run_id and entry.run_id != checked.run_id:
        message = (
            f"the run was swapped: bundle.json lists {entry.run_id} here, but the seal is that of {checked.run_id}"
        )
        fault = Fault(Component.SEAL, path, message, entry.seal_sha256, checked.fingerprint)
        checked.run_id = entry.run_id
    if fault:
        checked.faults.append(fault)


def _decode_seal(checked: CheckedRun, prefix: str, vouched: bool) -> None:
    path = prefix + layout.SEAL
    if layout.SEAL not in checked.contents:
        checked.faults.append(Fault(Component.SEAL, path, "seal.json is missing"))
        return
    try:
        checked.seal = RunSeal.decode(checked.contents[layout.SEAL])
        checked.run_id = checked.seal.predicate.run_id
    except TrajscopeError as error:
        if isinstance(error, TooNew) and vouched:
            raise TooNew(error.message, str(checked.location / layout.SEAL)) from None
        checked.faults.append(Fault(Component.SEAL, path, f"seal.json cannot be used: {error.message}"))


def _check_files(checked: CheckedRun, prefix: str, bundle: Bundle | None, thorough: bool) -> None:
    if checked.seal is None:
        return
    sealed = checked.seal.digests()
    unreadable = {fault.file for fault in checked.faults}
    as_sealed = {name for name in _COMPONENTS if name in sealed and sealed[name] == checked.digests.get(name)}
    for name in sorted({*sealed, *checked.digests, *_COMPONENTS} - as_sealed - {layout.SEAL}):
        component, path, expected = _COMPONENTS.get(name, Component.FILES), prefix + name, sealed.get(name)
        found = checked.digests.get(name)
        if expected and name == layout.SOURCES + expected:
            checked.faults += _source_faults(bundle, expected)
            # The name stands for the bundle's copy, so it vouches for no file in the run's own folder.
            expected = None
            if found is None:
                continue
        if found is None and path not in unreadable:
            checked.faults.append(Fault(component, path, f"{name} is missing", expected))
        elif found is None or found == expected:
            continue
        elif expected is None:
            checked.faults.append(Fault(component, path, f"{name} was added: the seal does not cover it", None, found))
        elif name == layout.EVENTS and not only_line_ends_differ(checked.contents[name], expected):
            checked.faults += _event_faults(checked, checked.seal, path, expected)
        elif name in checked.contents:
            checked.faults += filter(None, [mismatch(component, path, checked.contents[name], expected, "the seal")])
        else:
            checked.faults.append(
                Fault(component, path, f"{name} was edited: it does not match the seal", expected, found)
            )
    if thorough and not any(fault.component is Component.EVENTS for fault in checked.faults):
        _check_tree(checked, checked.seal, prefix)


def _check_tree(checked: CheckedRun, seal: RunSeal, prefix: str) -> None:
    """Finds a seal whose digest of events.jsonl was brought up to date while its Merkle tree was not."""
    if layout.EVENTS not in checked.contents:
        return
    leaves = list(map(leaf_hash, split_lines(checked.contents[layout.EVENTS])))
    is_sealed_tree = _is_sealed_tree(leaves, seal)
    if not is_sealed_tree and _is_sealed_tree(_stored_leaves(checked), seal):
        checked.faults += _event_faults(checked, seal, prefix + layout.EVENTS, None)
    if not checked.faults and not (is_sealed_tree and leaves_file(leaves) == checked.contents[layout.LEAVES]):
        message = "the seal contradicts itself: its event count, leaves or Merkle root are not those of events.jsonl"
        root = seal.predicate.merkle_root
        checked.faults.append(Fault(Component.SEAL, prefix + layout.SEAL, message, root, merkle_root(leaves).hex()))


def _stored_leaves(checked: CheckedRun) -> list[bytes]:
    try:
        return [bytes.fromhex(leaf.decode()) for leaf in checked.contents.get(layout.LEAVES, b"").split()]
    except ValueError:
        return []


def _source_faults(bundle: Bundle | None, digest: str) -> list[Fault]:
    if bundle is None or not bundle.has_statement:
        return []
    path = f"data/{layout.SOURCES}{digest}"
    fault = bundle.sources.get(digest, Fault(Component.FILES, path, f"the original log {path} is missing", digest))
    return [fault] if fault else []


def _is_sealed_tree(leaves: list[bytes], seal: RunSeal) -> bool:
    return len(leaves) == seal.predicate.event_count and merkle_root(leaves).hex() == seal.predicate.merkle_root


def _event_faults(checked: CheckedRun, seal: RunSeal, path: str, expected: str | None) -> list[Fault]:
    data, found, sealed = checked.contents[layout.EVENTS], checked.digests[layout.EVENTS], _stored_leaves(checked)
    if not _is_sealed_tree(sealed, seal):
        message = "events.jsonl was edited, and events.leaves no longer matches the seal, so the event cannot be named"
        return [Fault(Component.EVENTS, path, message, expected, found)]
    located, aside = locate_changes(split_lines(data), sealed), ""
    # An editor that converts line ends on saving would otherwise make one edit look like an edit to every event.
    if b"\r\n" in data:
        unix = locate_changes(split_lines(data.replace(b"\r\n", b"\n")), sealed)
        if unix.changes and unix.matching > located.matching:
            located, aside = unix, "apart from converted line ends, "
    if not located.changes:
        return [Fault(Component.EVENTS, path, "only the final line end of events.jsonl was changed", expected, found)]
    checked.altered_lines = located.lines
    still = f"{aside}{located.matching:,} of {count(len(sealed), 'sealed event')} still match"
    if 0 < located.unchanged_head < len(sealed):
        still += f", the first {located.unchanged_head:,} without a break"
    messages = [str(change) for change in located.changes[:_MOST_CHANGES]]
    messages[0] += f"; {still}"
    if len(located.changes) > _MOST_CHANGES:
        messages[-1] += f", and there are {count(len(located.changes) - _MOST_CHANGES, 'more change')}"
    return [
        Fault(Component.EVENTS, path, message, expected, found, change.seq, change.line)
        for message, change in zip(messages, located.changes, strict=False)
    ]
