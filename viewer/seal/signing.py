"""Signs or countersigns a bundle that exists. Only `signatures/` changes, so every fingerprint stays the same."""

import shutil
import zipfile
from pathlib import Path

from viewer.errors import TrajscopeError
from viewer.files.atomic import staged, write_atomically
from viewer.files.location import Location
from viewer.files.locking import changing
from viewer.files.storage import Storage
from viewer.seal import layout
from viewer.seal.bag import read_bag
from viewer.seal.bundle import open_bundle
from viewer.seal.dsse import add_signature
from viewer.seal.fault import hex_digest
from viewer.seal.integrity import check_run
from viewer.seal.keys import PrivateKey
from viewer.seal.signatures import SignatureChecker
from viewer.seal.writer import Sealed, shipped_keys, zip_entry


def sign_bundle(root: Location, key: PrivateKey) -> Sealed:
    """Refuses a bundle that is broken, or whose present signatures are invalid."""
    if len(root.inside) > 1:
        raise TrajscopeError("is inside another archive; unpack it before signing", str(root))
    with changing(Path(root.path)):
        return _sign(root, key)


def _sign(root: Location, key: PrivateKey) -> Sealed:
    with Storage() as storage:
        listing = storage.listing(root)
        bundle, entries = open_bundle(storage, root, listing)
        checker = SignatureChecker(storage, bundle, listing, entries, ())
        statements, runs = {}, []
        for entry in entries:
            checked = check_run(storage, bundle, entry, thorough=True)
            faults = [fault.message for fault in checked.faults]
            faults += [f"{name}: {why}" for name, why in checker.of_run(entry, checked.fingerprint).faults]
            if faults:
                raise TrajscopeError(f"was not signed, because run {checked.run_id} is broken: {faults[0]}", str(root))
            statements[layout.run_envelope(entry.folder)] = checked.contents[layout.SEAL]
            runs.append((checked.run_id, checked.digests[layout.SEAL]))
        if not runs:
            raise TrajscopeError("was not signed, because it holds no run", str(root))
        statement = statements[layout.BUNDLE_ENVELOPE] = storage.read(root / layout.BUNDLE_SEAL)
        if hex_digest(statement) != bundle.fingerprint:
            raise TrajscopeError("changed while it was being signed", str(root))
        # The bundle's envelope is written first: alone it is a sound signature, while a run's alone is not.
        files = shipped_keys([key])
        for name, signed in reversed(statements.items()):
            existing = storage.read(root / name) if name in listing.sizes else None
            files[name] = add_signature(existing, signed, key, testifies=name == layout.BUNDLE_ENVELOPE)
        if tagged := read_bag(storage, root, listing).tagged.intersection(statements):
            message = f"was not signed, because a tag manifest lists {min(tagged)}, which signing has to change"
            raise TrajscopeError(message, str(root))
    if root.inside:
        _rewrite_zip(Path(root.path), {(root / name).inside[0]: data for name, data in files.items()})
    else:
        for name, data in files.items():
            write_atomically(Path((root / name).path), data)
    return Sealed(Path(root.path), hex_digest(statement), runs)


def _rewrite_zip(path: Path, files: dict[str, bytes]) -> None:
    with staged(path) as draft, zipfile.ZipFile(path) as old, zipfile.ZipFile(draft, "w") as new:
        for entry in old.infolist():
            if entry.filename.replace("\\", "/").removeprefix("./") not in files:
                with old.open(entry) as reading, new.open(entry, "w") as writing:
                    shutil.copyfileobj(reading, writing)
        for name, data in files.items():
            new.writestr(zip_entry(name), data)
