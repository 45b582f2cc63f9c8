"""Ends a run: decides whether it is kept, and turns the loose run into a bundle in the same place."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.capture.generators import derive_seed
from viewer.errors import TrajscopeError, cause_of
from viewer.record.errors import RecordingError
from viewer.record.journal import ARTIFACTS, EVENTS, FORKED, MANIFEST
from viewer.record.models import add_served
from viewer.record.opening import UNFINISHED
from viewer.record.session import Session

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey
    from viewer.seal.writer import Blobs, RunFiles

_LEFT = "what was recorded is there as an unsealed run"


def reason_to_keep(session: Session) -> str | None:
    """Chosen by the run's id and seed, so that sampling draws from none of the run's generators."""
    manifest, share = session.manifest, session.options.get("sample", 1)
    if (status := manifest["outcome"]["status"]) not in ("success", "completed"):
        return str(status)
    if session.flags:
        return "flagged"
    if share == 1:
        return "all"
    return "success-sample" if derive_seed(session.root, f"sample:{manifest['run_id']}") < share * 2**32 else None


def mark_finished(session: Session) -> None:
    session.manifest["gaps"] = [gap for gap in session.manifest["gaps"] if gap != UNFINISHED]


def finish(session: Session, key: "PrivateKey | None") -> str | None:
    """The bundle's fingerprint, or None if the run was sampled out."""
    journal, manifest = session.journal, session.manifest
    reason = reason_to_keep(session)
    manifest["capture"] |= {"profile": "full", "reason": reason, "sample_rate": float(session.options.get("sample", 1))}
    if session.flags:
        manifest["capture"]["flags"] = session.flags
    if (journal.folder / FORKED).exists():
        note = "A forked process made calls or drew entropy, which were not recorded."
        manifest["gaps"].append({"what": "events", "why": "not recorded", "note": note})
    try:
        if not journal.failure:
            add_served(manifest, (journal.folder / EVENTS).read_bytes())
        session.close()
        if journal.failure:
            raise journal.failure
        if reason is None:
            shutil.rmtree(journal.folder)
            return None
        return _seal_in_place(journal.folder, key)
    except (OSError, TrajscopeError) as error:
        session.close()
        raise RecordingError(f"could not be sealed ({cause_of(error)}); {_LEFT}", str(journal.folder)) from error


def _seal_in_place(folder: Path, key: "PrivateKey | None") -> str:
    from viewer.seal.writer import write_bundle

    staging = Path(tempfile.mkdtemp(prefix=".trajscope-", dir=folder.parent))
    bundle, loose = staging / "sealed" / folder.name, staging / "loose"
    try:
        sealed = write_bundle(bundle, [run_files(folder)], [key] if key else [])
        folder.rename(loose)
        try:
            bundle.rename(folder)
        except BaseException:
            loose.rename(folder)
            raise
    finally:
        if folder.exists():
            shutil.rmtree(staging, ignore_errors=True)
    return sealed.fingerprint


def run_files(folder: Path) -> "RunFiles":
    from viewer.seal.writer import RunFiles

    manifest = (folder / MANIFEST).read_bytes()
    artifacts: Blobs = {path.name: path.read_bytes for path in folder.glob(f"{ARTIFACTS}/*")}
    return RunFiles(json.loads(manifest)["run_id"], manifest, (folder / EVENTS).read_bytes(), artifacts, {})
