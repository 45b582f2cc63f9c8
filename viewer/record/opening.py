"""The manifest as it stands when a run begins."""

import os
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from viewer.capture.environment import describe_lockfile, describe_repository, describe_runtime
from viewer.record.errors import RecordingError
from viewer.record.options import Options
from viewer.record.values import Json, plain

# How events are tied together for replay: `id`, `within`, `task` and the tagged values.
RECORDER_FAMILY, RECORDER_VERSION = "trajscope.record/", 1
UNFINISHED = {"what": "events", "why": "incomplete", "note": "The recording did not finish, so its end may be missing."}
_NO_REPOSITORY = "The folder is not in a git repository with a commit, or git is not installed."


def opening_manifest(options: Options, root: int, is_own_process: bool = True) -> Json:
    now = datetime.now(UTC)
    folder = folder_of(options)
    environment = _merged(
        _machine(folder, is_own_process) if folder else {}, plain(dict(options.get("environment", {})))
    )
    if "policy" in options:
        policy = plain(dict(options["policy"]))
        environment["policy"] = (
            policy if policy and policy.keys() <= {"intended", "effective"} else {"effective": policy}
        )
    if "indexes" in options:
        environment["indexes"] = plain(dict(options["indexes"]))
    task = _section(options.get("task", {}), "id")
    if isinstance(task.get("seed"), int):
        task["seed"] = str(task["seed"])
    return {
        "format": "trajscope.manifest/1",
        "run_id": options.get("run_id") or new_run_id(),
        "started": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        **({"task": task} if task else {}),
        "environment": environment,
        "agent": _section(options.get("agent", {}), "name"),
        "models": {},
        "generators": {
            name: stated_generator(name, dict(item)) for name, item in options.get("generators", {}).items()
        },
        "capture": {
            "recorder": f"{RECORDER_FAMILY}{RECORDER_VERSION}",
            "root_seed": str(root),
            "boundaries": [],
            # A value that JSON would alter has its own form beside it, so a replay need not go by annotations.
            "typed": True,
        },
        "gaps": [UNFINISHED, *unresolved(environment)],
        "outcome": {"status": "incomplete"},
    }


def new_run_id() -> str:
    return f"run-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"


def mark_finished(manifest: Json) -> None:
    manifest["gaps"] = [gap for gap in manifest["gaps"] if gap != UNFINISHED]


def is_of_command(manifest: Json) -> bool:
    """Whether the run is of an unchanged command, and not of a program that uses the library."""
    match manifest:
        case {"task": {"configuration": {"arguments_sha256": _}}}:
            return True
    return False


def folder_of(options: Options) -> Path | None:
    given = options.get("folder", ".")
    if given is not None and not os.path.isdir(given):
        raise RecordingError("is not a folder", os.fspath(given))
    return None if given is None else Path(os.path.abspath(given))


def _machine(folder: Path, is_own_process: bool) -> Json:
    repository = describe_repository(folder)
    runtime = own_runtime(folder) if is_own_process else describe_lockfile(folder)
    return {**({"repository": repository} if repository else {}), "runtime": runtime}


def own_runtime(folder: Path) -> Json:
    stated = None if sys.flags.ignore_environment else os.environ.get("PYTHONHASHSEED")
    # Setting the variable from inside a program has no effect on it.
    hash_seed = "0" if not sys.flags.hash_randomization else stated if stated not in (None, "", "0") else "random"
    return describe_runtime(folder) | {"pythonhashseed": hash_seed, "hash_algorithm": sys.hash_info.algorithm}


def unresolved(environment: Json) -> list[Json]:
    repository, runtime = environment.get("repository") or {}, environment.get("runtime") or {}
    missing = {}
    if not repository.get("commit"):
        missing["repository"] = _NO_REPOSITORY
    else:
        fields = ("staged_patch_sha256", "unstaged_patch_sha256", "untracked", "submodules")
        missing |= {f"repository.{name}": "It could not be read from git." for name in fields if name not in repository}
    if not runtime.get("lockfile_sha256"):
        missing["runtime.lockfile_sha256"] = "No lockfile was found."
    return [{"what": f"environment.{what}", "why": "unresolved", "note": note} for what, note in missing.items()]


def stated_generator(name: str, generator: Json) -> Json:
    """One that the recorder does not run, such as torch's. No run is sealed with one that a seed cannot repeat."""
    seed = generator.get("seed")
    if seed is None or not str(seed).strip():
        raise RecordingError(f"generator {name} has a blank seed, so the run could not be sealed")
    refuse_os_entropy(name, str(generator.get("algorithm")))
    return {"seed_type": type(seed).__name__, **plain(generator), "seed": str(seed)}


def refuse_os_entropy(name: str, algorithm: str) -> None:
    squeezed = "".join(filter(str.isalnum, algorithm.upper()))
    if squeezed in ("OSURANDOM", "URANDOM", "SYSTEMRANDOM", "4"):
        raise RecordingError(f"generator {name} is OS entropy, which no seed can replay; use a seeded algorithm")


def _section(given: str | Mapping[str, Any], naming_field: str) -> Json:
    return {naming_field: given} if isinstance(given, str) else dict(plain(dict(given)))


def _merged(found: Json, stated: Json) -> Json:
    both = {name for name in found.keys() & stated.keys() if isinstance(stated[name], dict)}
    return found | stated | {name: found[name] | stated[name] for name in both}
