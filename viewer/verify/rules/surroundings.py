"""The recorded code and environment, held against the target's."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from viewer.model.identity import is_commit, is_digest
from viewer.model.manifest import Json
from viewer.model.sections import Category, drift_sections
from viewer.verify.finding import Finding, Result
from viewer.verify.rule import ALL_MODES, EXACT, LIVE, Context, first_few, lookup, rule
from viewer.verify.rules.identity import (
    FULL_VERSION,
    effective_policy,
    interpreters_of,
    is_clean,
    is_dirty,
    repository_of,
    runtime_of,
)

_CHANGE_FIELDS = ("staged_patch_sha256", "unstaged_patch_sha256", "untracked")
_INTERPRETER = re.compile(r"^(c?python|node(js)?|go)?[ -]?v?(?=\d)", re.IGNORECASE)
_NUMBERS = re.compile(r"\d+(\.\d+)*")
_HASH_ORDER = ("pythonhashseed", "hash_algorithm")
_IMAGE_DIGEST = re.compile(r"sha256:|^[0-9a-fA-F]{64}$")


def _identity(text: str | None) -> str | None:
    """One spelling of a digest or an interpreter's version."""
    return text and (text[-64:].lower() if is_digest(text) else _INTERPRETER.sub("", text.strip()))


def _named_in_target(
    c: Context, what: str, own: str | None, stated: str | None, is_identity: Callable[[str], Any]
) -> Iterator[Finding]:
    """Two identities that differ are different things. A name that differs could still stand for the same one."""
    if own is None or _identity(own) == _identity(stated):
        return
    if stated is None or (is_identity(own) and is_identity(stated)):
        yield from c.in_target(what, own, stated)
    else:
        message = f"Whether the target has the same {what} cannot be told from a name."
        yield c.unknown(message, expected=own, found=stated)


def _tree_in_target(c: Context) -> Iterator[Finding]:
    own, stated = repository_of(c.manifest), repository_of(c.target)
    if not is_clean(own):
        yield from c.paths_in_target(f"environment.repository.{name}" for name in _CHANGE_FIELDS)
    elif is_dirty(stated):
        found = {name: value for name in ("dirty", *_CHANGE_FIELDS) if (value := getattr(stated, name))}
        yield c.fails("The target's working tree has changes, and the record's had none.", found=found)
    elif not is_clean(stated):
        yield c.unknown("The target does not state whether its working tree is clean.")
    for name in ("generated", "submodules"):
        # A record with none needs none.
        if getattr(own, name) or getattr(stated, name):
            yield from c.paths_in_target([f"environment.repository.{name}"])


@rule(
    "code.target",
    EXACT + LIVE,
    "The target has the same commit, working tree and lockfile.",
    "Check out the recorded commit, apply the recorded changes, and install from the recorded lockfile.",
)
def code_in_target(c: Context) -> list[Finding]:
    if not c.has_target:
        return []
    own, stated = repository_of(c.manifest).commit, repository_of(c.target).commit
    shorter, longer = sorted(((own or "").lower(), (stated or "").lower()), key=len)
    findings: list[Finding] = []
    if not (is_commit(shorter) and is_commit(longer) and longer.startswith(shorter)):
        findings += _named_in_target(c, "environment.repository.commit", own, stated, is_commit)
    findings += _tree_in_target(c)
    lockfiles = runtime_of(c.manifest).lockfile_sha256, runtime_of(c.target).lockfile_sha256
    findings += _named_in_target(c, "environment.runtime.lockfile_sha256", *lockfiles, bool)
    if not findings and not is_commit(own):
        return [c.warns("The record has no commit hash to hold the target's against.", found=own)]
    return c.or_passes(findings, "The target has the recorded code.")


def _environment(manifest: Json) -> Any:
    """With a list of packages keyed by name."""
    return drift_sections({"environment": manifest.get("environment")})[Category.ENVIRONMENT]["environment"]


def _interpreters_in_target(c: Context) -> Iterator[Finding]:
    stated = interpreters_of(c.target)
    for name, own in interpreters_of(c.manifest).items():
        yield from _named_in_target(
            c, f"environment.runtime.{name}", own, stated.get(name), _telling_apart(own, stated.get(name) or "")
        )


def _telling_apart(a: str, b: str) -> Callable[[str], Any]:
    """3.11 may be 3.11.7, but is certainly not 3.12."""
    numbers = (match[0].split(".") if (match := _NUMBERS.search(name)) else [] for name in (a, b))
    return (_NUMBERS if any(x != y for x, y in zip(*numbers, strict=False)) else FULL_VERSION).search


def _other_fields_in_target(c: Context) -> Iterator[Finding]:
    """Whether a field that has no rule of its own matters to the replay cannot be told."""
    own, stated = (
        (manifest.environment and manifest.environment.model_extra) or {} for manifest in (c.manifest, c.target)
    )
    yield from c.settings_in_target("environment", own, stated, Result.UNKNOWN, LIVE)
    own, stated = (runtime_of(manifest).model_extra or {} for manifest in (c.manifest, c.target))
    for name in sorted((own.keys() | stated.keys()) - interpreters_of(c.manifest).keys()):
        # An exact replay runs the code too. It stops by itself if hash order makes it ask for something else.
        modes = EXACT + LIVE if name in own and name not in _HASH_ORDER else LIVE
        sides = {name: own.get(name)}, {name: stated.get(name)}
        yield from c.settings_in_target("environment.runtime", *sides, Result.UNKNOWN, modes)


@rule(
    "environment.target",
    EXACT + LIVE,
    "The target has the same runtime and packages; for `live`, also the same effective policy, indexes, flags, "
    "services and any further fields of the environment.",
    "Replay in the recorded environment.",
)
def environment_in_target(c: Context) -> list[Finding]:
    if not c.has_target or c.manifest.environment is None:
        return []
    ours, theirs = runtime_of(c.manifest), runtime_of(c.target)
    findings = [
        *_named_in_target(c, "environment.runtime.os_image", ours.os_image, theirs.os_image, _IMAGE_DIGEST.search),
        *_interpreters_in_target(c),
    ]
    environments = _environment(c.exhibit.raw), _environment(c.target_raw)
    for name in ("runtime.packages", "indexes", "flags", "services"):
        own, stated = (lookup(environment, name) for environment in environments)
        # Packages are code. The rest only matters once the replay reaches the outside world.
        modes = None if name == "runtime.packages" else LIVE
        if isinstance(own, dict) and isinstance(stated, dict | None):
            findings += c.settings_in_target(f"environment.{name}", own, stated, modes=modes)
        else:
            findings += c.in_target(f"environment.{name}", own, stated, modes=modes)
    findings += _other_fields_in_target(c)
    if (policy := effective_policy(c.manifest)) is not None:
        findings += c.settings_in_target("environment.policy.effective", policy, effective_policy(c.target), modes=LIVE)
    return c.or_passes(first_few(findings), "The target has the environment as far as it was recorded.")


@rule(
    "environment.assumed",
    ALL_MODES,
    "Says what the target takes from the record unchecked.",
    "To check these too, record a run on this machine and use it as the target.",
)
def assumed(c: Context) -> Iterator[Finding]:
    target = c.request.target
    if target.machine is not None:
        yield c.warns(
            "This machine's repository, runtime and generator versions were checked. "
            "The task, seeds, parameters, models, image, generated files, policy, indexes, flags and services "
            "are assumed to be as recorded."
        )
    elif target.manifest is None:
        yield c.passes("The target is the recorded environment: no other was checked.")


RULES = (code_in_target, environment_in_target, assumed)
