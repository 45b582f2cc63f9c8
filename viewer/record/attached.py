"""The half of `trajscope record` and `replay` that runs inside the script. The other half will seal the run."""

import atexit
import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from viewer.capture.entropy import Draw, unwatched
from viewer.capture.entropy_sites import Bypass
from viewer.record.bypasses import RunWatch
from viewer.record.children import attach_child, follow_children
from viewer.record.errors import RecordingError, stop_fields
from viewer.record.feeding import TrafficPlayback
from viewer.record.journal import MANIFEST, Journal
from viewer.record.opening import mark_finished, own_runtime
from viewer.record.session import Session
from viewer.record.tape import Tape
from viewer.record.traffic import watch_traffic
from viewer.record.values import Json, error_text


def attach(settings: Json) -> None:
    if "child_of" in settings:
        attach_child(settings)
        return
    runtime = own_runtime(Path.cwd())
    if "describe" in settings:
        Path(settings["describe"]).write_text(json.dumps(runtime), encoding="utf-8")
        return
    folder = Path(settings["folder"])
    manifest = json.loads((folder / MANIFEST).read_bytes())
    manifest["environment"]["runtime"] = runtime
    playback = None
    if plan := settings.get("replay"):
        tape = Tape.read(Path(plan["tape"]))
        playback = TrafficPlayback(tape, plan["live_from"], plan["changes"], plan["runs_tools"])
    session = Session(Journal(folder), manifest, settings["options"], playback)
    watch_traffic(session, is_whole_process=True)
    follow_children(str(folder), bool(playback and playback.is_exact))
    if playback:
        playback.on_stop = partial(_stop, session)
    (_NotingWatch(session, playback) if playback else RunWatch(session, "__main__")).start()
    atexit.register(_detach, session)


class _NotingWatch(RunWatch):
    """Tells a replay which ids this process has made afresh."""

    def __init__(self, session: Session, playback: TrafficPlayback) -> None:
        super().__init__(session, "__main__")
        self._fresh = playback.afresh.text
        sys.addaudithook(self._note_temporary)

    def _note_temporary(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            # The part of its name between the program's prefix and suffix.
            name = sys._getframe(1).f_locals.get("name")
            self._fresh.made(os.fsdecode(name or os.path.basename(arguments[0])))

    def bypassed(self, bypass: Bypass, draw: Draw | None) -> bytes | None:
        drawn = super().bypassed(bypass, draw) or (draw() if draw else None)
        if drawn:
            self._fresh.drew(drawn)
        return drawn


def _detach(session: Session, stop: RecordingError | None = None) -> None:
    with unwatched(), session.lock:
        if not session.is_open:
            return
        session.clean_up()
        if error := getattr(sys, "last_value", None):
            session.manifest["outcome"]["message"] = error_text(error)
        if stop := stop or (session.playback.unasked() if session.playback else None):
            session.manifest["replay_of"]["stopped"] = stop_fields(stop)
        mark_finished(session.manifest)
        session.close()


def _stop(session: Session, error: RecordingError, asked: Json | None) -> None:
    """Ends the process: a framework could catch any exception, and go on to run tools that the original never did."""
    if asked:
        # It holds the results of the last tools, which is often where the difference lies.
        session.note(asked | {"id": session.new_id(), "error": "Not sent: the replay stopped here."})
    _detach(session, error)
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    os._exit(1)
