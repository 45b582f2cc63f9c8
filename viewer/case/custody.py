"""The custody log: what was received, from whom, when and with which hash, and what was then done with it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from typing import Any, Literal, cast

from pydantic import Field

from viewer.case.notes import now
from viewer.files.storage import open_regular
from viewer.model.manifest import STORED_LOGINS
from viewer.model.run import Run
from viewer.model.strict import Strict
from viewer.seal.bag import manifest_file
from viewer.seal.fault import hex_digest
from viewer.text import listed

NOT_IN_A_BUNDLE = "A bundle holds runs only: the case's notes, conclusion and custody log are not in it."
# Goes through a long loop, giving way to the window.
Pacing = Callable[[Iterable[Any]], Iterable[Any]]


def logins_warning(runs: Iterable[Run]) -> str | None:
    """Evidence is sealed and handed over whole, and an agent's database may keep its logins beside its sessions."""
    mark = f'"{STORED_LOGINS}"'.encode()
    names = sorted({run.provenance.location.name for run in runs if mark in run.manifest_json})
    if not names:
        return None
    return (
        f"The agent's stored logins or tokens are in {listed(names)}, and go to whoever gets this file. "
        "Revoke them, or use an export of the sessions instead."
    )


class CustodyEntry(Strict):
    action: Literal["received", "sealed", "signed", "handed over"]
    # The file's or folder's name, without the place where it was kept.
    item: str
    sha256: str | None = None
    # "listing" is of the files read from a folder, as `sha256sum` lists them, by name.
    hash_of: Literal["file", "seal", "listing"] = "file"
    by: str
    # From whom, or to whom.
    party: str = ""
    remark: str = ""
    time: str = Field(default_factory=now)


def merged_log(*logs: Iterable[CustodyEntry]) -> list[CustodyEntry]:
    return sorted(dict.fromkeys(entry for log in logs for entry in log), key=lambda entry: entry.time)


def receipts(paths: Iterable[str], runs: Iterable[Run], by: str, paced: Pacing = iter) -> Iterator[CustodyEntry]:
    """For each path that runs were read from. Only an archive is read again; other hashes were made on opening."""
    by_path: dict[str, list[Run]] = {}
    for run in runs:
        by_path.setdefault(run.provenance.path, []).append(run)
    for path in map(os.path.abspath, paths):
        entry = CustodyEntry(action="received", item=os.path.basename(path), by=by)
        if os.path.isfile(path):
            yield entry.model_copy(update={"sha256": _digest_of(path, by_path.get(path, [])[:1])})
        elif path in by_path and (fingerprint := by_path[path][0].provenance.bundle_fingerprint):
            yield entry.model_copy(update={"sha256": fingerprint, "hash_of": "seal"})
        elif digests := _digests_below(path, by_path, paced):
            yield entry.model_copy(update={"sha256": hex_digest(manifest_file(digests.items())), "hash_of": "listing"})


def _digest_of(path: str, runs: list[Run]) -> str | None:
    for location, digest in (file for run in runs for file in run.provenance.named_files):
        if location.path == path and not location.inside:
            return digest
    try:
        with open_regular(path) as file:
            return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
    except OSError:
        return None


def _digests_below(folder: str, by_path: dict[str, list[Run]], paced: Pacing) -> dict[str, str]:
    below = os.path.join(folder, "")
    digests: dict[str, str | None] = {}
    for path, runs in paced(by_path.items()):
        for location, digest in (file for run in runs for file in run.provenance.files):
            if not location.inside:
                digests[location.path] = digest
            elif path not in digests and path.startswith(below):
                digests[path] = _digest_of(path, [])
    names = {path: path[len(below) :].replace(os.sep, "/") for path in paced(digests) if path.startswith(below)}
    return {name.encode(errors="replace").decode(): digests[path] or "" for path, name in names.items()}
