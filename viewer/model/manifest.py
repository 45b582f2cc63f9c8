"""The manifest: everything around a run that could explain it. A field that is None was not recorded."""

import copy
from typing import Any

from pydantic import ValidationError

from viewer.model.strict import Id, Path, Strict, check_version, has_unspellable_key, type_faults, with_keys_escaped

MANIFEST_FAMILY = "trajscope.manifest/"
MANIFEST_VERSION = 1
MANIFEST_FORMAT = f"{MANIFEST_FAMILY}{MANIFEST_VERSION}"
BOUNDARIES = ("model", "tool", "clock", "random", "retrieval", "external")
FLAT_SECTIONS = ("repository", "runtime", "policy")
# In `capture.source`: the tables of the log's database that hold the agent's credentials.
STORED_LOGINS = "stored_logins"

Json = dict[str, Any]


class Task(Strict):
    id: str | int | None = None
    name: str | None = None
    version: str | int | None = None
    seed: str | int | None = None
    configuration: Json | None = None
    rules_sha256: str | None = None
    engine_build: str | None = None
    event_schema: str | int | None = None
    seed_disclosure: str | None = None
    isolated_account: bool | None = None


class Repository(Strict):
    remote: str | None = None
    commit: str | None = None
    dirty: bool | None = None
    staged_patch_sha256: str | None = None
    unstaged_patch_sha256: str | None = None
    untracked: Json | list[Any] | None = None
    generated: Json | list[Any] | None = None
    submodules: Json | list[Any] | None = None


class Runtime(Strict):
    os_image: str | None = None
    python: str | None = None
    lockfile_sha256: str | None = None
    packages: Json | list[Any] | None = None


class Policy(Strict):
    intended: Json | None = None
    effective: Json | None = None


class Environment(Strict):
    repository: Repository | None = None
    runtime: Runtime | None = None
    policy: Policy | None = None
    indexes: Json | None = None
    flags: Json | None = None
    services: Json | None = None


class Agent(Strict):
    name: str | None = None
    version: str | int | None = None
    prompt_sha256: str | None = None
    prompt: str | None = None
    tools: Json | list[Any] | None = None


class Model(Strict):
    requested: str | None = None
    served: str | None = None
    fingerprint: str | None = None
    # A weights digest or repository commit, for models that are not pinned by name.
    digest: str | None = None
    revision: str | None = None
    # The recorder's claim that this model always gives the same words.
    deterministic: bool | None = None
    parameters: Json | None = None


class Derivation(Strict):
    scheme: str | None = None
    root: str | int | None = None
    identifier: str | None = None


class Generator(Strict):
    algorithm: str | int | None = None
    implementation: str | None = None
    version: str | None = None
    seed: str | int | None = None
    seed_type: str | None = None
    first_words: list[str] | None = None
    derived_from: Derivation | None = None
    # A list of [name, value] pairs can state one name twice.
    parameters: Json | list[list[Any]] | None = None
    # "global" for the one generator that the whole process shares.
    scope: str | None = None


class Capture(Strict):
    profile: str | None = None
    reason: str | None = None
    sample_rate: float | None = None
    watched: list[str] | None = None
    boundaries: list[str] | None = None
    # What another tool's log says about this run that has no place elsewhere and is not drift.
    source: Json | None = None


class Gap(Strict):
    what: str | None = None
    why: str | None = None
    note: str | None = None


class Outcome(Strict):
    status: str | None = None
    score: Any = None
    message: str | None = None


class ReplayOf(Strict):
    run_id: str | None = None
    mode: str | None = None
    from_step: int | None = None


class Manifest(Strict):
    format: str | None = None
    run_id: Id
    started: str | float | None = None
    replay_of: ReplayOf | str | None = None
    task: Task | None = None
    environment: Environment | None = None
    agent: Agent | None = None
    models: dict[str, Model] | None = None
    generators: dict[str, Generator] | None = None
    capture: Capture | None = None
    gaps: list[Gap] | None = None
    outcome: Outcome | None = None


def current_shape(stored: Json) -> Json:
    """A stored manifest in today's layout. Raises TooNew rather than guess at a later one."""
    check_version(stored.get("format"), MANIFEST_FAMILY, MANIFEST_VERSION)
    if "environment" in stored or not any(name in stored for name in FLAT_SECTIONS):
        return stored
    nested = {name: value for name, value in stored.items() if name not in FLAT_SECTIONS}
    nested["environment"] = {name: stored[name] for name in FLAT_SECTIONS if name in stored}
    return nested


def validate_manifest(data: Json, fallback_id: str) -> tuple[Manifest, list[str]]:
    """The typed view, and a sentence for each field left out of it because its type is wrong."""
    messages: list[str] = []
    while True:
        try:
            return Manifest.model_validate(data), messages
        except ValidationError as error:
            if has_unspellable_key(error) and (escaped := with_keys_escaped(data)) != data:
                data = escaped
                continue
            faults = type_faults(error, data)
        deepest = [path for path in faults if not any(other[: len(path)] == path != other for other in faults)]
        messages += [faults[path] for path in deepest]
        data = copy.deepcopy(data)
        for path in deepest:
            _remove(data, path)
        data.setdefault("run_id", fallback_id)


def _remove(data: Json, path: Path) -> None:
    if not path:
        data.clear()
        return
    # A list with one wrong item goes whole: a shortened list would read as a complete one.
    name, *rest = path
    inner = data.get(str(name))
    if rest and isinstance(inner, dict):
        _remove(inner, tuple(rest))
    else:
        data.pop(str(name), None)
