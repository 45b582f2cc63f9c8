"""Tells identities, which name fixed content, from names, which can move."""

import re

from viewer.model.manifest import Manifest

# The fields of `runtime` that give an interpreter's version.
INTERPRETERS = ("python", "node", "nodejs", "deno", "bun", "java", "dotnet", "go", "ruby", "php", "rustc")
_COMMIT = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
_SHORT_COMMIT = re.compile(r"[0-9a-f]{7,39}")
_DIGEST = re.compile(r"(.*@)?(sha256:)?[0-9a-fA-F]{64}")


def is_full_commit(text: str | None) -> bool:
    return text is not None and _COMMIT.fullmatch(text) is not None


def is_commit(text: str | None) -> bool:
    """A full or abbreviated commit hash, rather than a branch or tag."""
    return text is not None and (is_full_commit(text) or _SHORT_COMMIT.fullmatch(text) is not None)


def is_digest(text: str | None) -> bool:
    """A SHA-256, alone or as the `@sha256:` part of an image reference."""
    return text is not None and _DIGEST.fullmatch(text) is not None


def environment_anchors(manifest: Manifest) -> dict[str, str]:
    """The recorded identities that can show two environments to be the same one."""
    environment = manifest.environment
    commit = environment.repository.commit if environment and environment.repository else None
    image = environment.runtime.os_image if environment and environment.runtime else None
    rules = manifest.task.rules_sha256 if manifest.task else None
    candidates = (("commit", commit, is_commit), ("image", image, is_digest), ("rules", rules, is_digest))
    return {name: value for name, value, test in candidates if value and test(value)}
