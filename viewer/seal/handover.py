"""The handover: a case, its report and its evidence in one zip. It is a bag, sealed and signed as bundles are."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

from viewer.errors import TooNew, TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, has_clutter_name, open_regular
from viewer.model.problem import Problem
from viewer.seal import layout
from viewer.seal.bag import is_tag_file, payload_fault, read_bag
from viewer.seal.dsse import add_signature
from viewer.seal.fault import Component, hex_digest
from viewer.seal.keys import PrivateKey
from viewer.seal.signatures import EnvelopeChecker, Signatures
from viewer.seal.statement import HandoverPredicate, HandoverSeal
from viewer.seal.trust import TrustedKey
from viewer.seal.writer import shipped_keys, top_folder, write_tag_files, zip_entry

_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class CheckedHandover:
    fingerprint: str | None
    faults: list[str]
    signatures: Signatures


def write_handover(
    draft: Path,
    destination: Path,
    files: Mapping[str, bytes | str],
    named: Iterable[str],
    keys: Sequence[PrivateKey],
    pace: Callable[[float], None],
) -> str:
    """Returns the fingerprint. `files` gives, for each name in the bag, its bytes or the file to copy."""
    payload: dict[str, str] = {}
    with zipfile.ZipFile(draft, "w") as archive:

        def write(path: str, data: bytes) -> None:
            archive.writestr(zip_entry(f"{top_folder(destination)}/{path}"), data)

        for path, content in sorted(files.items()):
            with (
                BytesIO(content) if isinstance(content, bytes) else open_regular(content) as reading,
                archive.open(zip_entry(f"{top_folder(destination)}/{path}"), "w", force_zip64=True) as writing,
            ):
                payload[path] = _copy(reading, writing, lambda: pace(len(payload) / len(files)))
        subjects = {path.removeprefix("data/"): digest for path, digest in payload.items()}
        statement, envelope = (
            HandoverSeal.encode(
                subjects, HandoverPredicate(named=sorted(name.removeprefix("data/") for name in named))
            ),
            None,
        )
        write(layout.HANDOVER_SEAL, statement)
        payload[layout.HANDOVER_SEAL] = hex_digest(statement)
        for key in keys:
            envelope = add_signature(envelope, statement, key, testifies=True)
        for path, data in ({layout.HANDOVER_ENVELOPE: envelope} | shipped_keys(keys) if envelope else {}).items():
            write(path, data)
        write_tag_files(write, {_as_listed(path): digest for path, digest in payload.items()})
    return payload[layout.HANDOVER_SEAL]


def _copy(reading: IO[bytes], writing: IO[bytes], pace: Callable[[], None]) -> str:
    digest = hashlib.sha256()
    while chunk := reading.read(_CHUNK_BYTES):
        digest.update(chunk)
        writing.write(chunk)
        pace()
    return digest.hexdigest()


def _as_listed(path: str) -> str:
    """A % is escaped only where it would be misread, since bagit-python does not undo that escape."""
    return re.sub("%(?=25|0[AaDd])", "%25", path).replace("\n", "%0A").replace("\r", "%0D")


def check_handover(root: Location, trusted: Sequence[TrustedKey]) -> CheckedHandover:
    with Storage() as storage:
        listing = storage.listing(root)
        bag = read_bag(storage, root, listing)
        fingerprint, sealed, faults = _read_seal(storage, root, listing)
        faults += [f"{name} {why}" for name, why in listing.irregular.items()]
        present = {name for name in listing.sizes if name in sealed or not has_clutter_name(name)}
        faults += [f"{name} is missing" for name in sorted((sealed.keys() | bag.listed()) - present)]
        for name in sorted(present):
            if name in sealed:
                data = storage.read(root / name)
                if hex_digest(data) != sealed[name]:
                    faults.append(f"{name} was edited: it does not match the seal")
                elif fault := payload_fault(Component.FILES, name, data, bag.digests_of(name)):
                    faults.append(fault.message)
            elif not (is_tag_file(name) or name == layout.HANDOVER_ENVELOPE or name.startswith(layout.SHIPPED_KEYS)):
                faults.append(f"{name} was added: the seal does not cover it")
        checker = EnvelopeChecker(storage, root, listing, trusted)
        signatures = checker.check(layout.HANDOVER_ENVELOPE, fingerprint, "handover.json")
    if signatures.faults:
        signatures.signatures.clear()
    return CheckedHandover(fingerprint, [*faults, *(fault.message for fault in bag.faults)], signatures)


def handover_problems(root: Location) -> list[Problem]:
    try:
        checked = check_handover(root, ())
    except TrajscopeError as error:
        return [Problem.refusal(error, root)]
    faults = [*checked.faults, *(cause for _, cause in checked.signatures.faults)]
    message = "the handover's seal is broken, so its notes and report are not to be relied on"
    return [Problem(str(root), None, f"{message}: {faults[0]}")] if faults else []


def _read_seal(storage: Storage, root: Location, listing: Listing) -> tuple[str | None, dict[str, str], list[str]]:
    """The fingerprint, the digest of every payload file, and what is wrong with the seal itself."""
    if layout.HANDOVER_SEAL not in listing.sizes:
        return None, {}, [f"{layout.HANDOVER_SEAL} is missing"]
    data = storage.read(root / layout.HANDOVER_SEAL)
    own = {layout.HANDOVER_SEAL: hex_digest(data)}
    try:
        subjects = HandoverSeal.decode(data).digests()
    except TooNew as error:
        raise TooNew(error.message, str(root / layout.HANDOVER_SEAL)) from None
    except TrajscopeError as error:
        return hex_digest(data), own, [f"{layout.HANDOVER_SEAL} cannot be used: {error.message}"]
    return hex_digest(data), {f"data/{name}": digest for name, digest in subjects.items()} | own, []
