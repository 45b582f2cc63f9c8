"""The task: the starting state and the rules of the game."""

from collections.abc import Iterator
from typing import Any

from viewer.model.identity import is_digest
from viewer.model.manifest import Json, Task
from viewer.text import listed
from viewer.verify.finding import Finding
from viewer.verify.rule import ALL_MODES, LIVE, SEEDED, Context, lookup, rule
from viewer.verify.rules.boundaries import NO_VERSION

_FIELDS = ("id", "version", "seed", "rules_sha256", "engine_build", "configuration", "event_schema")


def _field(manifest: Json, name: str) -> Any:
    """Ids, versions and seeds are text, also where a recorder wrote them as numbers."""
    value = lookup(manifest, f"task.{name}")
    return str(value) if type(value) is int else value


@rule(
    "task.identity",
    SEEDED + LIVE,
    "The task's id, version, seed, rules hash, engine build, configuration and event schema equal the target's.",
    "Record all of them, and replay on the same task.",
)
def identity(c: Context) -> list[Finding]:
    missing = [name for name in _FIELDS if lookup(c.exhibit.raw, f"task.{name}") is None]
    findings = [
        found
        for name in _FIELDS
        for found in c.in_target(f"task.{name}", _field(c.exhibit.raw, name), _field(c.target_raw, name))
    ]
    if len(missing) == len(_FIELDS):
        findings.append(c.warns("The task was not recorded."))
    elif missing:
        findings.append(c.warns(f"Not recorded of the task: {listed(missing)}."))
    task = c.manifest.task or Task()
    if task.rules_sha256 is not None and not is_digest(task.rules_sha256):
        findings.append(c.warns("task.rules_sha256 is not a SHA-256.", found=task.rules_sha256))
    findings += [
        c.warns(f"task.{name} is a name that can move, not an identity.", found=value)
        for name, value in (("version", task.version), ("engine_build", task.engine_build))
        if isinstance(value, str) and NO_VERSION.fullmatch(value.strip().lower())
    ]
    return c.or_passes(
        findings, "The task's identity is recorded in full" + (", and the same in the target." if c.has_target else ".")
    )


@rule(
    "task.disclosure",
    ALL_MODES,
    "States who knew the seed, and when this comparison was made. A known seed is reproducible, not blind.",
    "Record `task.seed_disclosure`. For a blind comparison, withhold the seed until all runs are done.",
)
def disclosure(c: Context) -> Iterator[Finding]:
    stated = c.manifest.task.seed_disclosure if c.manifest.task else None
    when = f"This comparison was made on {c.request.today}, after the run"
    if stated is None:
        yield c.warns(f"Seed disclosure was not recorded. {when}; it cannot be called blind.")
    else:
        yield c.passes(f"Seed disclosure: {stated}. {when}: a known seed is reproducible, not blind.", found=stated)


@rule(
    "task.account",
    ALL_MODES,
    "Repeated deterministic runs do not share a persistent account.",
    "Give each run a fresh account, and record `task.isolated_account`.",
)
def account(c: Context) -> Iterator[Finding]:
    isolated = c.manifest.task.isolated_account if c.manifest.task else None
    if isolated:
        yield c.passes("The run had an account of its own.")
    elif isolated is False:
        message = "The run used a persistent account, so repeating it can carry state from one run into the next."
        yield c.warns(message, expected=True, found=False)


RULES = (identity, disclosure, account)
