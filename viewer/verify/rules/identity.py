"""Identity, not names: which code ran, on what, and with what permissions."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.model.event import Transition
from viewer.model.identity import INTERPRETERS, is_commit, is_digest, is_full_commit
from viewer.model.manifest import Environment, Json, Manifest, Repository, Runtime
from viewer.text import listed
from viewer.verify.finding import Finding
from viewer.verify.rule import ALL_MODES, EXACT, LIVE, SEEDED, Context, equal, first_few, rule

_NO_CHANGE = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
FULL_VERSION = re.compile(r"\d{1,3}\.\d{1,3}\.\d")


def repository_of(manifest: Manifest) -> Repository:
    return (manifest.environment or Environment()).repository or Repository()


def runtime_of(manifest: Manifest) -> Runtime:
    return (manifest.environment or Environment()).runtime or Runtime()


def interpreters_of(manifest: Manifest) -> dict[str, str]:
    runtime = runtime_of(manifest)
    stated = (runtime.model_extra or {}) | {"python": runtime.python}
    return {name: str(stated[name]) for name in INTERPRETERS if isinstance(stated.get(name), str | int | float)}


def has_changes(repository: Repository) -> bool:
    """Whether the working tree is recorded with a patch or an untracked file."""
    patches = {
        (patch or _NO_CHANGE)[-64:] for patch in (repository.staged_patch_sha256, repository.unstaged_patch_sha256)
    }
    return bool(patches != {_NO_CHANGE} or repository.untracked)


def is_dirty(repository: Repository) -> bool:
    return bool(repository.dirty) or (repository.commit or "").endswith("-dirty") or has_changes(repository)


def is_clean(repository: Repository) -> bool:
    """Not merely silent: stated to be clean, with nothing beside it that says otherwise."""
    is_hashed = is_digest(repository.staged_patch_sha256) and is_digest(repository.unstaged_patch_sha256)
    return (is_hashed or repository.dirty is False) and not is_dirty(repository)


def _unresolved(c: Context, message: str, **details: Any) -> Iterator[Finding]:
    """`seeded` does not need the code's identity, so there it only warns, and only of a name that stands for one."""
    yield c.unknown(message, modes=EXACT + LIVE, **details)
    if details.get("found") is not None:
        yield c.warns(message, modes=SEEDED, **details)


@rule(
    "code.commit",
    ALL_MODES,
    "The code is named by a commit, not a branch or tag.",
    "Record the full commit hash.",
    optional_when_light=True,
)
def commit(c: Context) -> Iterator[Finding]:
    repository = repository_of(c.manifest)
    found = repository.commit
    if not is_commit(found):
        message = "The commit was not recorded." if found is None else "The commit is a name that can move, not a hash."
        yield from _unresolved(c, message, expected="a commit hash", found=found)
    elif is_full_commit(found):
        yield c.passes(f"The code is commit {found}.", found=found)
    else:
        yield c.warns(f"The commit {found} is abbreviated.", expected="a full commit hash", found=found)
    for path, pinned in repository.submodules.items() if isinstance(repository.submodules, dict) else ():
        if isinstance(pinned, str) and not is_commit(pinned):
            yield from _unresolved(
                c, f"Submodule {path} is at a name that can move.", expected="a commit hash", found=pinned
            )


@rule(
    "code.worktree",
    ALL_MODES,
    "The working tree is known to be clean, or its changes are hashed.",
    "Record `staged_patch_sha256`, `unstaged_patch_sha256` and the untracked files.",
    optional_when_light=True,
)
def worktree(c: Context) -> Iterator[Finding]:
    repository = repository_of(c.manifest)
    patches = (repository.staged_patch_sha256, repository.unstaged_patch_sha256)
    untracked = repository.untracked or {}
    unhashed = [name for name, digest in untracked.items() if not digest] if isinstance(untracked, dict) else untracked
    if any(isinstance(name, str) for name in unhashed):
        yield from _unresolved(c, "Untracked files are named but not hashed.", found=unhashed)
    elif all(map(is_digest, patches)) and has_changes(repository):
        yield c.passes("The working tree had changes, which are hashed.")
    elif is_clean(repository):
        yield c.passes("The working tree was clean.")
    elif is_dirty(repository):
        yield from _unresolved(
            c, "The working tree was dirty, and its changes were not hashed.", expected="patch hashes", found="dirty"
        )
    else:
        yield from _unresolved(c, "The state of the working tree was not recorded.")


@rule(
    "code.runtime",
    ALL_MODES,
    "The image is named by digest, and the interpreter by its full version.",
    "Record the image as `name@sha256:…`, and the interpreter as in `3.11.7`.",
    optional_when_light=True,
)
def runtime(c: Context) -> list[Finding]:
    image, interpreters = runtime_of(c.manifest).os_image, interpreters_of(c.manifest)
    findings: list[Finding] = []
    if image is not None and not is_digest(image):
        findings += _unresolved(
            c, "The image is a tag that can move, not a digest.", expected="an image digest", found=image
        )
    for version in interpreters.values():
        if not FULL_VERSION.search(version):
            findings += _unresolved(
                c, "The interpreter is a bare name, not a full version.", expected="a full version", found=version
            )
    if image is None and not interpreters:
        findings += _unresolved(c, "Neither an image nor an interpreter was recorded.")
    parts = [f"image {image}"] if image else []
    parts += [f"{name.capitalize()} {version}" for name, version in interpreters.items()]
    return c.or_passes(findings, f"The runtime is {listed(parts)}.")


@rule(
    "code.lockfile",
    EXACT + LIVE,
    "The dependencies are fixed by a lockfile hash.",
    "Record `runtime.lockfile_sha256`.",
    optional_when_light=True,
)
def lockfile(c: Context) -> Iterator[Finding]:
    found = runtime_of(c.manifest).lockfile_sha256
    if is_digest(found):
        yield c.passes("The lockfile is hashed.", found=found)
    else:
        yield c.unknown("No lockfile hash was recorded.", expected="a SHA-256", found=found)


def effective_policy(manifest: Manifest) -> Json | None:
    policy = (manifest.environment or Environment()).policy
    # A flat environment manifest states one policy, which is the one that was in force.
    return None if policy is None else policy.effective if policy.effective is not None else policy.model_extra or None


def _is_narrower(effective: Any, intended: Any) -> bool:
    if isinstance(effective, list) and isinstance(intended, list):
        return all(any(equal(item, allowed) for allowed in intended) for item in effective)
    return effective is False and intended is True


@rule(
    "policy.effective",
    LIVE,
    "The policy in force was recorded, and was no wider than intended.",
    "Record `policy.intended` and `policy.effective`, and find out what widened it.",
    optional_when_light=True,
)
def effective(c: Context) -> list[Finding]:
    policy, in_force = (c.manifest.environment or Environment()).policy, effective_policy(c.manifest)
    if policy is None or in_force is None:
        return [c.unknown("The effective policy was not recorded.")]
    if policy.intended is None:
        return [c.warns("The intended policy was not recorded, so the effective one cannot be held against it.")]
    findings = []
    for name in sorted(policy.intended.keys() | in_force.keys()):
        wanted, found = policy.intended.get(name), in_force.get(name)
        if not equal(wanted, found) and not _is_narrower(found, wanted):
            # Names such as "admin" have no order, so only lists and switches can be called wider outright.
            how = "is wider than intended" if isinstance(found, list | bool) else "is not as intended, and may be wider"
            message = f"The effective {name} {how}."
            findings.append(c.warns(message, expected=wanted, found=found, modes=ALL_MODES))
    return c.or_passes(findings, "The effective policy is no wider than intended.")


@rule(
    "policy.transition",
    ALL_MODES,
    "Tools, policy and environment did not change mid-run.",
    "Make the same change at the same step of the replay; the manifest describes only the start.",
)
def transition(c: Context) -> list[Finding]:
    changes = (
        c.warns(
            f"{placed.event.path or 'The environment'} changed mid-run.",
            expected=placed.event.before,
            found=placed.event.after,
            at=placed,
        )
        for placed in c.events_of(Transition)
    )
    return c.or_passes(first_few(changes), "No mid-run change was recorded.") if c.events else []


RULES = (commit, worktree, runtime, lockfile, effective, transition)
