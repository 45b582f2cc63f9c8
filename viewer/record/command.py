"""Records a command as it is. A Python interpreter is joined from inside; any other is seen only from outside."""

import copy
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import cause_of
from viewer.record.closing import finish
from viewer.record.errors import RecordingError
from viewer.record.interpreter import interpreter_of, joined_environment
from viewer.record.journal import MANIFEST, Journal
from viewer.record.lifecycle import open_session
from viewer.record.opening import mark_finished, opening_manifest
from viewer.record.options import SEED_VARIABLE, Options, checked, root_seed
from viewer.record.session import Session
from viewer.record.values import Json
from viewer.text import as_sentence

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey

_OUTSIDE = "Only the command's start and end were seen"
_UNSEEN = (
    {"what": "environment.runtime", "why": "unresolved", "note": f"{_OUTSIDE}, not what it ran on."},
    {"what": "generators", "why": "not recorded", "note": f"{_OUTSIDE}, not its generators or entropy."},
    {"what": "events", "why": "not recorded", "note": f"{_OUTSIDE}, not its model calls or tools."},
)
_SECONDS_TO_STOP = 10


@dataclass(frozen=True)
class RecordedCommand:
    exit_code: int
    fingerprint: str | None
    # Whether the recorder ran inside it.
    was_joined: bool


def record_command(
    command: Sequence[str], destination: Path, options: Options, key: "PrivateKey | None" = None
) -> RecordedCommand:
    session, code = Launch(command, options).run(Path(os.path.abspath(destination)))
    return RecordedCommand(code, finish(session, key), "watched" in session.manifest["capture"])


class Launch:
    """A command, with the manifest that each run of it starts from."""

    def __init__(self, command: Sequence[str], options: Options) -> None:
        if not shutil.which(command[0]):
            raise RecordingError("is not a command that can be run", command[0])
        self.command = command
        self.interpreter = interpreter_of(command)
        name = _name(command, self.interpreter is not None)
        self.options = options = checked(options)
        options["agent"] = name
        # Hashed, because command lines hold credentials.
        arguments = {"arguments_sha256": sha256(json.dumps(list(command[1:])).encode()).hexdigest()}
        options["task"] = {"id": options.get("task", name), "configuration": arguments}
        self.manifest = opening_manifest(options, root_seed(options.get("seed")), is_own_process=False)

    def run(
        self, folder: Path, run_id: str | None = None, replay_of: Json | None = None, feed: Json | None = None
    ) -> tuple[Session, int]:
        """The run, which is still to be completed and sealed, and the command's exit code as a shell gives it."""
        manifest = copy.deepcopy(self.manifest) | ({"replay_of": replay_of} if replay_of else {})
        manifest["run_id"] = run_id or manifest["run_id"]
        open_session(folder, manifest, self.options).close()
        inner = {name: self.options.get(name) for name in ("keep", "harmless", "strict")} | {"seed_globals": True}
        settings = {"folder": str(folder), "options": inner} | ({"replay": feed} if feed else {})
        environment = joined_environment(settings) if self.interpreter else dict(os.environ)
        try:
            code = _run(self.command, environment | {SEED_VARIABLE: manifest["capture"]["root_seed"]})
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise RecordingError(f"could not be started: {cause_of(error)}", self.command[0]) from None
        return self._ended(folder, code), code if code >= 0 else 128 - code

    def _ended(self, folder: Path, code: int) -> Session:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            session = Session(
                Journal(folder), manifest, self.options | {"boundaries": manifest["capture"]["boundaries"]}
            )
        except (OSError, ValueError) as error:
            raise RecordingError(f"was damaged while the command ran: {cause_of(error)}", str(folder)) from None
        if "watched" not in manifest["capture"]:
            mark_finished(manifest)
            del manifest["generators"], manifest["models"]
            manifest["gaps"] += _UNSEEN
        if stopped := manifest.get("replay_of", {}).get("stopped"):
            manifest["outcome"] = {"status": "error", "message": as_sentence(stopped["message"])}
        else:
            session.note({"type": "check", "name": "exit code", "passed": code == 0, "value": code})
            manifest["outcome"] = _outcome(code, manifest["outcome"].get("message"))
        return session


def _name(command: Sequence[str], is_python: bool) -> str:
    for before, word in zip(("", *command), command, strict=False) if is_python else ():
        if before == "-c":
            break
        if before == "-m" or word.endswith(".py"):
            return os.path.basename(word)
    return os.path.basename(command[0])


def _run(command: Sequence[str], environment: dict[str, str]) -> int:
    """However the command is stopped, this process outlives it to seal the run."""
    process = subprocess.Popen(command, env=environment)
    previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        with suppress(KeyboardInterrupt):
            return process.wait()
        # A terminal interrupts the command too, so it first gets time to end by itself.
        with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
            return process.wait(_SECONDS_TO_STOP)
        process.kill()
        return process.wait()
    finally:
        signal.signal(signal.SIGTERM, previous)


def _outcome(code: int, uncaught: str | None) -> Json:
    if code == 0:
        return {"status": "success"}
    if code < 0 or uncaught:
        return {"status": "error", "message": uncaught or f"Ended by signal {-code}."}
    return {"status": "failure", "message": f"Exit code {code}."}
