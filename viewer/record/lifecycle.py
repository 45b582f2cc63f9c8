"""The beginning and the end of a recording or a replay."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.capture.entropy import unwatched
from viewer.capture.environment import patches
from viewer.errors import TrajscopeError
from viewer.record.bypasses import RunWatch
from viewer.record.closing import finish
from viewer.record.errors import RecordingError
from viewer.record.journal import Journal, claim
from viewer.record.opening import folder_of, mark_finished, opening_manifest
from viewer.record.options import SEED_VARIABLE, Options, StrPath, root_seed
from viewer.record.privacy import Privacy
from viewer.record.session import Session
from viewer.record.traffic import watch_traffic
from viewer.record.values import Json, error_text

if TYPE_CHECKING:
    from viewer.record.playback import Playback
    from viewer.seal.keys import PrivateKey


@dataclass(frozen=True)
class Replaying:
    origin: str
    mode: str
    from_step: int
    rerun_tools: bool
    accept: str

    def __post_init__(self) -> None:
        if self.mode not in ("exact", "live"):
            raise RecordingError(f'mode is "exact" or "live", not {self.mode!r}')
        if self.accept not in ("admissible", "undetermined", "rejected"):
            raise RecordingError(f'accept is "admissible", "undetermined" or "rejected", not {self.accept!r}')
        if self.mode == "exact" and (self.from_step != 1 or self.rerun_tools):
            raise RecordingError('from_step and rerun_tools are for mode="live"; an exact replay makes no live call')


def say(options: Options, message: str) -> None:
    if not options.get("quiet"):
        print(f"trajscope: {message}", file=sys.stderr)


def refuse_evidence(folder: Path, *places: str) -> None:
    from viewer.seal.protection import refuse_writing_into_evidence

    try:
        refuse_writing_into_evidence(folder, places=places)
    except TrajscopeError as error:
        raise RecordingError(error.message, error.file) from None


def open_session(folder: Path, manifest: Json, options: Options, playback: "Playback | None" = None) -> Session:
    refuse_evidence(folder)
    claim(folder)
    session = Session(Journal(folder), manifest, options, playback)
    session.save()
    if "patches" in session.keep and (repository := folder_of(options)):
        for name, patch in patches(repository).items():
            if patch:
                session.note({"type": "artifact", "name": f"{name}.patch", **session.reference(patch, keep=True)})
    say(options, f"recording {manifest['run_id']} with root seed {session.root} ({SEED_VARIABLE} sets it)")
    return session


class Recording:
    def __init__(self, destination: StrPath, options: Options, own: str, replaying: Replaying | None = None) -> None:
        self.session: Session | None = None
        self.fingerprint: str | None = None
        self.outcome: Json = {"status": "completed"}
        # Absolute, because agents change directory.
        self._folder = Path(os.path.abspath(destination))
        self._options = options
        self._own = own
        self._replaying = replaying

    def start(self) -> None:
        if self.session:
            raise RecordingError("a recorder makes one run; call `record` again for another")
        with unwatched():
            # Loaded now, so that a wrong passphrase does not cost a whole run.
            self._key = _load_key(self._options.get("key"))
            if self._replaying:
                manifest, playback = self._prepare_replay(self._replaying)
            else:
                manifest, playback = opening_manifest(self._options, root_seed(self._options.get("seed"))), None
            _refuse_invalid(manifest)
            self.session = open_session(self._folder, manifest, self._options, playback)
            watch_traffic(self.session)
            RunWatch(self.session, self._own).start()

    def _prepare_replay(self, replaying: Replaying) -> tuple[Json, "Playback"]:
        from viewer.record.admission import open_original
        from viewer.record.playback import CallPlayback

        original = open_original(replaying.origin)
        refuse_evidence(self._folder, original.exhibit.seal.root)
        tape = original.tape
        options = self._options
        if "task" in tape.manifest:
            options.setdefault("task", tape.manifest["task"])
        if any(event["type"] == "entropy_bypass" and "value" in event for event in tape.events):
            options["keep"] = (*options["keep"], "entropy")
        seed = options.get("seed")
        manifest = opening_manifest(
            options, root_seed(tape.manifest["capture"].get("root_seed") if seed is None else seed)
        )
        as_written = Privacy("secrets" in options["keep"]).clean_manifest(manifest)
        manifest["replay_of"], reason = original.admit(
            as_written, replaying.mode, replaying.from_step, replaying.accept
        )
        say(options, reason)
        # Events that are fed back are copied as they are.
        manifest["capture"]["typed"] = bool(tape.manifest["capture"].get("typed"))
        live_from = replaying.from_step if replaying.mode == "live" else None
        return manifest, CallPlayback(tape, live_from, replaying.rerun_tools)

    def end(self, error: BaseException | None) -> None:
        session = self.session
        if session is None or not session.is_open:
            return
        if isinstance(error, SystemExit) and not error.code:
            error = None
        playback = session.playback
        stop = playback and (playback.stopped_by or (None if error else playback.unasked()))
        cause = stop or error
        with unwatched():
            session.clean_up()
            session.manifest["outcome"] = {"status": "error", "message": error_text(cause)} if cause else self.outcome
            if playback:
                _inherit_unrun(session, playback)
            mark_finished(session.manifest)
            try:
                self.fingerprint = finish(session, self._key)
            except RecordingError as failure:
                if cause is None:
                    raise
                cause.add_note(f"trajscope: {failure}")
            else:
                kept = f"sealed {self._folder}, fingerprint {self.fingerprint}"
                say(self._options, kept if self.fingerprint else "this success was sampled out, and not kept")
        if stop:
            raise stop from None


def _inherit_unrun(session: Session, playback: "Playback") -> None:
    """What was declared inside a call that was fed back is known only to the tape, whose events were copied."""
    ours, theirs = session.manifest, playback.tape.manifest
    for section, field in (("models", "model"), ("generators", "generator")):
        used = {event.get(field) for event in playback.fed_back}
        for name, described in (theirs.get(section) or {}).items():
            if name in used or playback.is_exact:
                ours[section].setdefault(name, described)
    tools = (theirs.get("agent") or {}).get("tools")
    if playback.is_exact and isinstance(tools, dict) and isinstance(ours["agent"].get("tools"), dict):
        ours["agent"]["tools"] = tools | ours["agent"]["tools"]


def _refuse_invalid(manifest: Json) -> None:
    from viewer.model.manifest import validate_manifest

    if faults := validate_manifest(manifest, "")[1]:
        raise RecordingError(f"the run cannot be described: {faults[0]}")


def _load_key(path: StrPath | None) -> "PrivateKey | None":
    if path is None:
        return None
    from viewer.seal.keys import load_private_key

    try:
        return load_private_key(Path(path))
    except TrajscopeError as error:
        raise RecordingError(error.message, error.file) from None
