"""Quick recordings in a stated environment, and ways to read them back."""

import json
import os
import subprocess
import sys

from tests.support import manifest, trajscope
from viewer.record import record, replay

_REFERENCE = manifest()["environment"]
STATED = {
    "seed": 7,
    "task": "test/task",
    "folder": None,
    "environment": {name: _REFERENCE[name] for name in ("repository", "runtime")},
    "policy": {"scope": "read"},
    "boundaries": "all",
    "quiet": True,
}


def recording(destination, **options):
    return record(destination, **STATED | options)


def replaying(origin, destination, **options):
    return replay(origin, destination, **STATED | {"seed": None} | options)


def folder_of(bundle):
    return next(bundle.glob("data/runs/*"), bundle)


def manifest_of(bundle):
    return json.loads((folder_of(bundle) / "manifest.json").read_bytes())


def events_of(bundle, kind=None):
    events = map(json.loads, (folder_of(bundle) / "events.jsonl").read_bytes().splitlines())
    return [event for event in events if kind in (None, event["type"])]


def content_of(bundle):
    return b"".join(path.read_bytes() for path in bundle.rglob("*") if path.is_file())


def verified(bundle, *options):
    result = trajscope("verify", bundle, "--json", *options).json
    assert result["problems"] == []
    (run,) = result["runs"]
    return run


def verdicts(bundle):
    return {mode: replay["verdict"] for mode, replay in verified(bundle)["modes"].items()}


def obstacles(bundle, mode):
    findings = verified(bundle)["findings"]
    return [found["message"] for found in findings if found["result"] in ("fail", "unknown") and mode in found["modes"]]


def compared(a, b):
    return trajscope("diff", a, b, "--json").json


def git(folder, *arguments):
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always")
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *settings, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    return done.stdout.decode().strip()


def make_repository(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in ({"requirements.txt": "numpy==2.0\n"} | files).items():
        (folder / name).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


def python(folder, *arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=120)
