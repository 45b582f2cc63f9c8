"""This machine's repository and runtime, in the shape of a manifest's `environment`."""

import os
import platform
import re
import subprocess
import sys
from hashlib import file_digest, sha256
from importlib import metadata
from pathlib import Path

from viewer.model.manifest import Json

LOCKFILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "pixi.lock", "requirements.txt")
_GIT_SECONDS = 60
# Fixed, so that one change has one hash whatever the user's git settings are.
_DIFF = ("diff", "--binary", "--full-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "-U3")
_DIFF_STYLE = ("--diff-algorithm=myers", "--src-prefix=a/", "--dst-prefix=b/")


def git(folder: Path, *arguments: str) -> bytes | None:
    """The output, or None if git is missing or fails. It takes no locks and starts no file monitor."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_GIT_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def repository_root(folder: Path) -> Path | None:
    top = git(folder, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(top).rstrip("\r\n")) if top else None


def describe_repository(folder: Path) -> Json | None:
    root = repository_root(folder)
    commit = git(root, "rev-parse", "--verify", "HEAD") if root else None
    if root is None or commit is None:
        return None
    described: Json = {"commit": commit.decode().strip()}
    for field, staged in (("staged_patch_sha256", ("--cached",)), ("unstaged_patch_sha256", ())):
        if (patch := git(root, *_DIFF, *_DIFF_STYLE, *staged)) is not None:
            described[field] = sha256(patch).hexdigest()
    if (untracked := git(root, "ls-files", "--others", "--exclude-standard", "-z")) is not None:
        described["untracked"] = {
            name: _file_sha256(root / name) for name in os.fsdecode(untracked).split("\0") if name
        }
    if (submodules := git(root, "submodule", "status", "--recursive")) is not None:
        found = re.findall(r"^.([0-9a-f]+) (.+?)(?: \(.*\))?$", os.fsdecode(submodules), re.MULTILINE)
        described["submodules"] = {path: pinned for pinned, path in found}
    return described


def _file_sha256(path: Path) -> str | None:
    try:
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def describe_runtime(folder: Path) -> Json:
    packages = {package_name(found.name): found.version for found in metadata.distributions() if found.name}
    runtime: Json = {"python": platform.python_version(), "packages": dict(sorted(packages.items()))}
    if sys.implementation.name != "cpython":
        runtime["python_implementation"] = sys.implementation.name
    places = dict.fromkeys(filter(None, (folder, repository_root(folder))))
    lockfile = next((place / name for place in places for name in LOCKFILES if (place / name).is_file()), None)
    if lockfile and (digest := _file_sha256(lockfile)):
        runtime["lockfile_sha256"] = digest
    return runtime
