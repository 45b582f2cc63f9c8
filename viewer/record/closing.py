"""Ends a run: decides whether it is kept, and turns the loose run into a bundle in the same place."""

import io
import json
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.capture.generators import derive_seed
from viewer.errors import TrajscopeError, cause_of
from viewer.record.errors import RecordingError
from viewer.record.journal import ARTIFACTS, CHILD_CALLED, EVENTS, FORKED, MANIFEST
from viewer.record.opening import is_of_command
from viewer.record.session import Session
from viewer.record.values import Json, encode, error_text

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey
    from viewer.seal.writer import Blobs, RunFiles

_LEFT = "what was recorded is there as an unsealed run"
_LEFT_BY_CHILDREN = {
    FORKED: "A forked process made calls or drew entropy, which were not recorded.",
    CHILD_CALLED: "A child process called a model, which was not recorded; record that command by itself.",
}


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


def finish(session: Session, key: "PrivateKey | None") -> str | None:
    """The bundle's fingerprint, or None if the run was sampled out."""
    folder = session.journal.folder
    complete(session)
    if session.manifest["capture"]["reason"] is None:
        shutil.rmtree(folder, ignore_errors=True)
        return None
    return seal_in_place(folder, [folder], key)


def complete(session: Session, last: Callable[[], None] = lambda: None) -> None:
    """Leaves the loose run as it will be sealed. `last` is called when only the manifest can still change."""
    journal, manifest = session.journal, session.manifest
    share = float(session.options.get("sample", 1))
    manifest["capture"] |= {"profile": "full", "reason": reason_to_keep(session), "sample_rate": share}
    if session.flags:
        manifest["capture"]["flags"] = session.flags
    for mark, note in _LEFT_BY_CHILDREN.items():
        if (journal.folder / mark).exists():
            manifest["gaps"].append({"what": "events", "why": "not recorded", "note": note})
    try:
        try:
            journal.rewrite_events(partial(_completed, manifest, journal.folder))
            last()
        finally:
            session.close()
        if journal.failure:
            raise journal.failure
    except OSError as error:
        raise _unsealed(error, journal.folder) from error


def _unsealed(error: Exception, folder: Path) -> RecordingError:
    return RecordingError(f"could not be sealed ({cause_of(error)}); {_LEFT}", str(folder))


def _completed(manifest: Json, folder: Path, data: bytes) -> bytes:
    if b'"endpoint":' in data:
        try:
            data = _with_steps(manifest, folder, data)
        # Traffic can hold anything, and failing to read it must not cost the recording.
        except Exception as error:
            note = f"Steps could not be read from the model traffic ({error_text(error)})."
            manifest["gaps"].append({"what": "events", "why": "not understood", "note": note})
    _add_served(manifest.get("models", {}), data)
    return data


def _with_steps(manifest: Json, folder: Path, data: bytes) -> bytes:
    from viewer.record.layout import laid_out
    from viewer.record.replies import describe_models, name_models, read_traffic
    from viewer.record.steps import read_conversations, unread_gap

    events = list(map(json.loads, data.splitlines()))
    exchanges = read_traffic(_requests(events), lambda digest: (folder / ARTIFACTS / digest).read_bytes())
    is_command = is_of_command(manifest)
    events = laid_out(events, read_conversations(events, exchanges, with_words=is_command))
    if is_command:
        name_models(manifest, _requests(events))
    else:
        describe_models(manifest["models"], _requests(events))
    lines: list[str] = []
    for event in events:
        gap = is_command and "endpoint" in event and unread_gap(event, exchanges.get(event["id"]))
        for one in (event, gap) if gap else (event,):
            lines.append(encode({"seq": 0} | one | {"seq": len(lines)}) + "\n")
    return "".join(lines).encode("utf-8", "backslashreplace")


def _requests(events: list[Json]) -> list[Json]:
    return [event for event in events if event["type"] == "model_call" and "endpoint" in event]


def _add_served(models: Json, events: bytes) -> None:
    """Names what first answered for each model, a live answer before one that was fed back."""
    waiting = set(models)
    for line in io.BytesIO(events):
        if not waiting:
            return
        if b'"served":' not in line or (event := json.loads(line))["type"] != "model_call":
            continue
        name, is_live = event["model"], not event.get("replayed")
        if name in waiting and "served" in event and (is_live or "served" not in models[name]):
            models[name].pop("fingerprint", None)
            models[name] |= {field: event[field] for field in ("served", "fingerprint") if field in event}
            waiting -= {name} if is_live else set()


def seal_in_place(folder: Path, runs: list[Path], key: "PrivateKey | None") -> str:
    """Puts a bundle of the loose runs where the folder that holds them is."""
    from viewer.seal.writer import write_bundle

    try:
        staging = Path(tempfile.mkdtemp(prefix=".trajscope-", dir=folder.parent))
        bundle, loose = staging / "sealed" / folder.name, staging / "loose"
        try:
            sealed = write_bundle(bundle, map(run_files, runs), [key] if key else [])
            folder.rename(loose)
            try:
                bundle.rename(folder)
            except BaseException:
                loose.rename(folder)
                raise
        finally:
            if folder.exists():
                shutil.rmtree(staging, ignore_errors=True)
    except (OSError, TrajscopeError) as error:
        raise _unsealed(error, folder) from error
    return sealed.fingerprint


def run_files(folder: Path) -> "RunFiles":
    from viewer.seal.writer import RunFiles

    manifest = (folder / MANIFEST).read_bytes()
    artifacts: Blobs = {path.name: path.read_bytes for path in folder.glob(f"{ARTIFACTS}/*")}
    return RunFiles(json.loads(manifest)["run_id"], manifest, (folder / EVENTS).read_bytes(), artifacts, {})
