"""Records a command as it is. A Python interpreter is joined from inside; any other is seen only from outside."""

import json
import os
import re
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
from viewer.record.closing import finish, mark_finished
from viewer.record.errors import RecordingError
from viewer.record.journal import MANIFEST, Journal
from viewer.record.lifecycle import open_session
from viewer.record.opening import opening_manifest
from viewer.record.options import SEED_VARIABLE, Options, checked, root_seed
from viewer.record.session import Session
from viewer.record.values import Json

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey

_PYTHON = re.compile(r"(python|pypy)[\d.]*[tw]?(\.exe)?|py(\.exe)?|.*\.py", re.IGNORECASE)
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
    if not shutil.which(command[0]):
        raise RecordingError("is not a command that can be run", command[0])
    is_python = _PYTHON.fullmatch(os.path.basename(command[0])) is not None
    name = _name(command, is_python)
    options = checked(options)
    options["agent"] = name
    # Hashed, because command lines hold credentials.
    arguments = {"arguments_sha256": sha256(json.dumps(list(command[1:])).encode()).hexdigest()}
    options["task"] = {"id": options.get("task", name), "configuration": arguments}
    folder, root = Path(os.path.abspath(destination)), root_seed(options.get("seed"))
    manifest = opening_manifest(options, root)
    # This interpreter is not the command's.
    runtime = manifest["environment"]["runtime"]
    manifest["environment"]["runtime"] = {field: runtime[field] for field in runtime.keys() & {"lockfile_sha256"}}
    open_session(folder, manifest, options).close()
    environment = os.environ | {SEED_VARIABLE: str(root)} | (_joining(folder, options) if is_python else {})
    try:
        code = _run(command, environment)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise RecordingError(f"could not be started: {cause_of(error)}", command[0]) from None
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        session = Session(Journal(folder), manifest, options | {"boundaries": manifest["capture"]["boundaries"]})
    except (OSError, ValueError) as error:
        raise RecordingError(f"was damaged while the command ran: {cause_of(error)}", str(folder)) from None
    was_joined = "watched" in manifest["capture"]
    if not was_joined:
        mark_finished(session)
        del manifest["generators"], manifest["models"]
        manifest["gaps"] += _UNSEEN
    session.note({"type": "check", "name": "exit code", "passed": code == 0, "value": code})
    manifest["outcome"] = _outcome(code, manifest["outcome"].get("message"))
    return RecordedCommand(code if code >= 0 else 128 - code, finish(session, key), was_joined)


def _name(command: Sequence[str], is_python: bool) -> str:
    for before, word in zip(("", *command), command, strict=False) if is_python else ():
        if before == "-c":
            break
        if before == "-m" or word.endswith(".py"):
            return os.path.basename(word)
    return os.path.basename(command[0])


def _joining(folder: Path, options: Options) -> dict[str, str]:
    inner = {name: options.get(name) for name in ("keep", "harmless", "strict")} | {"seed_globals": True}
    path = os.environ.get("PYTHONPATH")
    return {
        "TRAJSCOPE_ATTACH": json.dumps({"folder": str(folder), "options": inner, "path": path}),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(Path(__file__).with_name("startup")), path))),
        # One value for every seed, so that another seed is not also another environment.
        "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or "0",
    }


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
