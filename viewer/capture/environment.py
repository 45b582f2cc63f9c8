"""This machine's repository and runtime, in the shape of a manifest's `environment`."""

import os
import platform
import re
import subprocess
import sys
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from viewer.capture.packages import installed_packages

# Not the model's alias: this module also runs inside a recorded script's interpreter, which may lack pydantic.
Json = dict[str, Any]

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
    described |= {f"{name}_patch_sha256": sha256(patch).hexdigest() for name, patch in patches(root).items()}
    if (untracked := git(root, "ls-files", "--others", "--exclude-standard", "-z")) is not None:
        names = _without_by_products(root, os.fsdecode(untracked).split("\0"))
        described["untracked"] = {name: _file_sha256(root / name) for name in names}
    # That command is a shell script, and takes longer than all the others together.
    submodules = git(root, "submodule", "status", "--recursive") if (root / ".gitmodules").exists() else b""
    if submodules is not None:
        found = re.findall(r"^.([0-9a-f]+) (.+?)(?: \(.*\))?$", os.fsdecode(submodules), re.MULTILINE)
        described["submodules"] = {path: pinned for pinned, path in found}
    return described


def patches(folder: Path) -> dict[str, bytes]:
    """The staged and the unstaged changes, as far as git gives them."""
    found = {"staged": git(folder, *_DIFF, *_DIFF_STYLE, "--cached"), "unstaged": git(folder, *_DIFF, *_DIFF_STYLE)}
    return {name: patch for name, patch in found.items() if patch is not None}


def _without_by_products(root: Path, names: list[str]) -> list[str]:
    """Recordings and bytecode are not code. Counted as such, each run would change the next one's identity."""

    @cache
    def is_by_product(path: Path) -> bool:
        if path == root:
            return False
        return is_by_product(path.parent) or path.name == "__pycache__" or _is_recording(path)

    return [name for name in names if name and not is_by_product(root / name)]


def _is_recording(path: Path) -> bool:
    if path.is_dir():
        marks = (("bagit.txt", "data/bundle.json"), ("manifest.json", "events.jsonl"))
        return path.name.startswith(".trajscope-") or any(
            all(os.path.isfile(path / name) for name in names) for names in marks
        )
    if path.suffix.lower() not in (".zip", ".trajbundle") or not path.is_file():
        return False
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("data/bundle.json") for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def _file_sha256(path: Path) -> str | None:
    try:
        if path.is_symlink():
            return sha256(os.fsencode(os.readlink(path))).hexdigest()
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def describe_runtime(folder: Path) -> Json:
    runtime: Json = {"python": platform.python_version(), "packages": installed_packages()}
    if sys.implementation.name != "cpython":
        runtime["python_implementation"] = sys.implementation.name
    return runtime | describe_lockfile(folder)


def describe_lockfile(folder: Path) -> Json:
    places = dict.fromkeys(filter(None, (folder, repository_root(folder))))
    lockfile = next((place / name for place in places for name in LOCKFILES if (place / name).is_file()), None)
    return {"lockfile_sha256": digest} if lockfile and (digest := _file_sha256(lockfile)) else {}
