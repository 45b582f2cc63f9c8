"""Writes a bundle, as a folder or a zip. Nothing appears at the destination until it is whole."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from viewer import __version__
from viewer.errors import TrajscopeError
from viewer.files.atomic import staged
from viewer.seal import layout
from viewer.seal.bag import DECLARATION, manifest_file
from viewer.seal.dsse import add_signature
from viewer.seal.fault import hex_digest
from viewer.seal.keys import PrivateKey, key_id, public_pem
from viewer.seal.merkle import leaf_hash, leaves_file, merkle_root, split_lines
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.seal.statement import BundlePredicate, BundleSeal, Intake, RunPredicate, RunSeal

Write = Callable[[str, bytes], None]
# Files by SHA-256, each loaded only when it is written.
Blobs = dict[str, Callable[[], bytes]]


@dataclass
class RunFiles:
    run_id: str
    manifest: bytes
    events: bytes
    artifacts: Blobs
    sources: Blobs
    intake: Intake | None = None


@dataclass
class Sealed:
    path: Path
    fingerprint: str
    # (run id, fingerprint)
    runs: list[tuple[str, str]]


def write_bundle(destination: Path, runs: Iterable[RunFiles], keys: Sequence[PrivateKey] = ()) -> Sealed:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir()) or is_zip_name(destination)):
        raise TrajscopeError(
            "already exists, and a bundle never replaces anything; choose another name", str(destination)
        )
    refuse_writing_into_evidence(destination)
    payload: dict[str, str] = {}
    run_ids: dict[str, str] = {}
    with staged(destination) as draft, _container(draft, destination) as write:

        def add(path: str, data: bytes) -> None:
            payload[path] = hex_digest(data)
            write(path, data)

        def sign(path: str, statement: bytes) -> None:
            envelope = None
            for key in keys:
                envelope = add_signature(envelope, statement, key, testifies=path == layout.BUNDLE_ENVELOPE)
            if envelope:
                write(path, envelope)

        for run in runs:
            seal, files = _seal(run)
            folder = hex_digest(seal)[:32]
            if folder in run_ids:
                continue
            run_ids[folder] = run.run_id
            for name, data in (*files.items(), (layout.SEAL, seal)):
                add(f"{layout.RUNS}{folder}/{name}", data)
            for prefix, blobs in (
                (f"{layout.RUNS}{folder}/{layout.ARTIFACTS}", run.artifacts),
                ("data/sources/", run.sources),
            ):
                for digest, load in sorted(blobs.items()):
                    if prefix + digest not in payload:
                        add(prefix + digest, load())
            sign(layout.run_envelope(folder), seal)
        if not run_ids:
            raise TrajscopeError("there is no run to seal")
        seals = {folder: payload[f"{layout.RUNS}{folder}/{layout.SEAL}"] for folder in sorted(run_ids)}
        sources = sorted(digest for path, digest in payload.items() if path.startswith("data/sources/"))
        statement = BundleSeal.encode(
            {layout.seal_subject(folder): digest for folder, digest in seals.items()},
            BundlePredicate(runs=dict(sorted(run_ids.items())), sources=sources),
        )
        add(layout.BUNDLE_SEAL, statement)
        sign(layout.BUNDLE_ENVELOPE, statement)
        for name, pem in shipped_keys(keys).items():
            write(name, pem)
        write_tag_files(write, payload)
    return Sealed(destination, hex_digest(statement), [(run_id, seals[folder]) for folder, run_id in run_ids.items()])


def shipped_keys(keys: Sequence[PrivateKey]) -> dict[str, bytes]:
    """Shipping the public keys lets anyone tell a forged signature from an unknown signer. It earns no trust."""
    return {f"{layout.SHIPPED_KEYS}{key_id(key.public_key())}.pem": public_pem(key.public_key()) for key in keys}


def is_zip_name(path: Path) -> bool:
    return path.suffix.lower() in layout.ZIP_SUFFIXES


def _seal(run: RunFiles) -> tuple[bytes, dict[str, bytes]]:
    leaves = list(map(leaf_hash, split_lines(run.events)))
    files = {layout.MANIFEST: run.manifest, layout.EVENTS: run.events, layout.LEAVES: leaves_file(leaves)}
    digests = {name: hex_digest(data) for name, data in files.items()}
    digests |= {layout.ARTIFACTS + digest: digest for digest in run.artifacts}
    digests |= {layout.SOURCES + digest: digest for digest in run.sources}
    root = merkle_root(leaves).hex()
    predicate = RunPredicate(run_id=run.run_id, event_count=len(leaves), merkle_root=root, intake=run.intake)
    return RunSeal.encode(digests, predicate), files


def write_tag_files(write: Write, payload: dict[str, str]) -> None:
    # No Payload-Oxum: on a mismatch, bagit-python stops there without naming the file.
    tags = {
        "bagit.txt": DECLARATION,
        "bag-info.txt": f"Bag-Software-Agent: trajscope {__version__}\n".encode(),
        "manifest-sha256.txt": manifest_file(payload.items()),
    }
    tags["tagmanifest-sha256.txt"] = manifest_file((name, hex_digest(data)) for name, data in tags.items())
    for name, data in tags.items():
        write(name, data)


def top_folder(destination: Path) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", destination.stem.lower()).strip("-.") or "bundle"


def zip_entry(name: str) -> zipfile.ZipInfo:
    """With a fixed date, so that the same bundle is the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    entry.external_attr = 0o100644 << 16
    return entry


@contextmanager
def _container(draft: Path, destination: Path) -> Iterator[Write]:
    if is_zip_name(destination):
        top = top_folder(destination)
        with zipfile.ZipFile(draft, "w") as archive:
            yield lambda name, data: archive.writestr(zip_entry(f"{top}/{name}"), data)
        return

    def write(name: str, data: bytes) -> None:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(data)

    yield write
