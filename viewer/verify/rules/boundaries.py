"""What crossed between the agent and the world, and whether it was kept."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.model.event import (
    Action,
    Artifact,
    Check,
    Clock,
    Event,
    ExternalRead,
    GapEvent,
    ModelCall,
    Observation,
    Random,
    Retrieval,
    artifact_references,
    referenced_artifact,
)
from viewer.model.manifest import BOUNDARIES, Gap
from viewer.text import count, listed
from viewer.verify.exhibit import AMBIGUOUS, Placed
from viewer.verify.finding import Finding, Profile
from viewer.verify.rule import ALL_MODES, EXACT, LIVE, SEEDED, Context, first_few, lookup, rule

# For each kind of boundary event: what to call its value, and the fields of which one must hold it.
_VALUES: dict[type[Event], tuple[str, tuple[str, ...]]] = {
    ModelCall: ("A model's reply", ("output", "error")),
    Observation: ("A tool's result", ("output", "error")),
    Clock: ("A clock reading", ("value",)),
    Random: ("A draw's value", ("value",)),
    Retrieval: ("The ids that a retrieval returned", ("documents",)),
    ExternalRead: ("The body of an external read", ("body", "error")),
}
NO_VERSION = re.compile(
    r"(.*[:@/])?(latest|current|live|main|master|head|prod|production|default|unknown|unversioned|none|null|n/a|)"
)
_UNRESOLVED_SECTIONS = ("environment", "task", "agent", "repository", "runtime", "policy")
_QUESTIONS = ("arguments", "input", "query", "request")
_OPAQUE = "$py.object"
_ANY_EVENT = ("event", "events", "transcript")


def _subject(gap: Gap | GapEvent) -> str:
    return (gap.what or "events").lower().partition(".")[0]


def may_hide_draws(gap: Gap | GapEvent) -> bool:
    return _subject(gap) in _ANY_EVENT or _subject(gap).startswith(("random", "generator", "draw", "seed"))


def _for_replay(event: Event) -> dict[str, Any]:
    kept = (event.model_extra or {}).get("replay")
    return kept if isinstance(kept, dict) else {}


def fed_back(c: Context) -> list[Placed[Event]]:
    """Without what happened within a recorded call, which an exact replay answers without running."""
    if not _is_by_recorder(c):
        return c.events
    calls = {number for placed in c.exhibit.events if type(number := getattr(placed.event, "id", None)) is int}
    inner: set[Any] = set()
    needed = []
    for placed in c.events:
        event = placed.event
        if type(within := (event.model_extra or {}).get("within")) is int and within in calls:
            inner |= {event.id} if isinstance(event, Action) else set()
        elif not (isinstance(event, Observation) and event.id in inner):
            needed.append(placed)
    return needed


def _is_by_recorder(c: Context) -> bool:
    return lookup(c.exhibit.raw, "capture.recorder") is not None


def _opaque_question(event: Event) -> str | None:
    pending = [] if isinstance(event, Random) else [value for field, value in event if field in _QUESTIONS]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            if _OPAQUE in item:
                return str(item[_OPAQUE])
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return None


def _is_version(value: Any) -> bool:
    return type(value) in (str, int, float) and not NO_VERSION.fullmatch(str(value).strip().lower())


@rule(
    "boundary.declared",
    EXACT + LIVE,
    "The record says which boundaries it holds in full: all six for `exact` (under the light profile, `model` and "
    "`tool`), and `model` for `live`. Silence proves nothing.",
    "Record every boundary, and list them in `capture.boundaries`.",
)
def declared(c: Context) -> list[Finding]:
    missing = [name for name in BOUNDARIES if name not in c.boundaries]
    details = {"expected": list(BOUNDARIES), "found": c.boundaries}
    findings = []
    if missing:
        is_enough = c.request.profile is Profile.LIGHT and not {"model", "tool"}.intersection(missing)
        message = f"Not recorded in full: {listed(missing)}." + (" The light profile allows this." if is_enough else "")
        findings.append((c.warns if is_enough else c.unknown)(message, modes=EXACT, **details))
    if "model" in missing:
        findings.append(c.unknown("Model calls are not recorded in full.", modes=LIVE, **details))
    return c.or_passes(findings, "All six boundaries are recorded in full.")


@rule(
    "boundary.retained",
    EXACT,
    "Each model reply, tool result, clock reading, draw, retrieved id and external body was kept whole.",
    "Keep the whole value, in the event or as an artifact.",
)
def retained(c: Context) -> list[Finding]:
    is_by_recorder = _is_by_recorder(c)

    def losses() -> Iterator[Finding]:
        for placed in fed_back(c):
            event = placed.event
            name, fields = _VALUES.get(type(event), (f"The payload of a {event.type} event", ()))
            # An error that is off or empty is no outcome.
            values = [
                getattr(event, field, None) for field in fields if field != "error" or getattr(event, field, None)
            ]
            # Only a tool can really return null; anywhere else it stands for a value that was dropped.
            has_value = any(value is not None for value in values) or (
                isinstance(event, Observation) and event.states("output")
            )
            if event.truncated:
                yield c.fails(f"{name} was cut short.", at=placed)
            elif cause := _for_replay(event).get("inexact"):
                yield c.fails(f"{name} cannot be given back as it was: {cause}.", at=placed)
            elif is_by_recorder and (opaque := _opaque_question(event)):
                yield c.fails(
                    f"A call was given a {opaque}, which was not kept, so another would pass for it.", at=placed
                )
            elif fields and not has_value:
                yield c.fails(f"{name} was not kept.", at=placed)
            elif not isinstance(event, Artifact):
                for digest in placed.missing_artifacts:
                    yield c.fails(f"{name} refers to an artifact that is not in the run.", expected=digest, at=placed)

    return c.or_passes(first_few(losses()), "Every recorded boundary value was kept whole.") if c.events else []


@rule("boundary.result", EXACT, "Every action has its result.", "Record a result for each action, also when it raises.")
def result(c: Context) -> list[Finding]:
    waiting: dict[str | int | None, list[Placed[Action]]] = {}
    actions = 0
    for placed in c.events:
        # A step that was read from a model's reply is fed back as part of that reply, with or without a result.
        if isinstance(placed.event, Action) and "from_call" not in _for_replay(placed.event):
            actions += 1
            waiting.setdefault(placed.event.id, []).append(placed)  # type: ignore[arg-type]
        elif isinstance(placed.event, Observation) and waiting.get(placed.event.id):
            waiting[placed.event.id].pop()
    unanswered = (
        c.fails(f"The action {at.event.name} has no result.", at=at) for calls in waiting.values() for at in calls
    )
    return c.or_passes(first_few(unanswered), f"Each of {count(actions, 'action')} has its result.") if actions else []


@rule(
    "boundary.gap",
    ALL_MODES,
    "Nothing that a mode needs is declared missing, redacted or not retained.",
    "Get the withheld part from whoever recorded the run, or replay only up to the step before the gap.",
)
def gap(c: Context) -> list[Finding]:
    def consequences(gap: Gap | GapEvent, at: Placed[Event] | None) -> Iterator[Finding]:
        if gap.why == AMBIGUOUS:
            return
        what, subject = gap.what or "events", _subject(gap)
        message = " ".join(filter(None, (f"Gap in {what} ({gap.why or 'no reason given'}).", gap.note)))
        if at is None and subject in _UNRESOLVED_SECTIONS:
            yield c.unknown(message, modes=EXACT + LIVE)
            return
        yield c.fails(message, at=at, modes=EXACT)
        # For a line that could not be read, record.readable already leaves the other modes open.
        if at and at.is_lost:
            return
        if may_hide_draws(gap) or subject.startswith("entropy"):
            yield c.unknown(message, at=at, modes=SEEDED)
        if subject in _ANY_EVENT or subject.startswith("model"):
            yield c.unknown(message, at=at, modes=LIVE)

    findings = [found for item in c.manifest.gaps or () for found in consequences(item, None)]
    findings += [found for placed in c.events_of(GapEvent) for found in consequences(placed.event, placed)]
    return c.or_passes(first_few(findings), "No gap is declared.")


@rule(
    "boundary.index",
    LIVE,
    "Every index that was retrieved from has a version.",
    "Record a snapshot id or content hash for it in `environment.indexes`.",
)
def index(c: Context) -> Iterator[Finding]:
    versions = (c.manifest.environment and c.manifest.environment.indexes) or {}
    seen = set()
    for placed in c.events_of(Retrieval):
        name = placed.event.index
        version = placed.event.index_version or versions.get(name or "")
        if isinstance(version, dict):
            keys = ("sha256", "digest", "snapshot", "version")
            version = next((version[key] for key in keys if version.get(key) is not None), None)
        if (name, str(version)) in seen:
            continue
        seen.add((name, str(version)))
        if not _is_version(version):
            yield c.fails(
                f"Retrieval used the unversioned index {name or '(not named)'}.",
                expected="an index version",
                found=version,
                at=placed,
            )
        else:
            yield c.passes(f"The index {name} has a version.", found=version, at=placed)


@rule(
    "boundary.external",
    EXACT + LIVE,
    "Each external read records its service, time, status, version, content hash and freshness.",
    "Record `service`, `time`, `status`, `api_version`, `content_sha256` and `cache` with each read.",
)
def external(c: Context) -> list[Finding]:
    reads = c.events_of(ExternalRead)

    def shortfalls() -> Iterator[Finding]:
        for placed in reads:
            event = placed.event
            fields = ("service", "time", "status", "api_version", "content_sha256", "cache")
            if missing := [name for name in fields if getattr(event, name) is None]:
                yield c.warns(f"An external read does not record {listed(missing)}.", at=placed)
            kept = referenced_artifact(event.body)
            if kept and (event.content_sha256 or kept).lower().removeprefix("sha256:") != kept:
                message = "The kept body of an external read is not the one that was hashed."
                yield c.fails(message, expected=event.content_sha256, found=kept, at=placed, modes=EXACT)

    services = listed(sorted({placed.event.service or "" for placed in reads}))
    return (
        c.or_passes(
            first_few(shortfalls(), 5), f"Reads from {services} are described in full; they may answer otherwise now."
        )
        if reads
        else []
    )


@rule(
    "boundary.evidence",
    EXACT + LIVE,
    "The run's artifacts and its build or test results are there for another environment to check.",
    "Record checks with their result, and keep each artifact's content.",
)
def evidence(c: Context) -> list[Finding]:
    checks, artifacts = c.events_of(Check), c.events_of(Artifact)
    findings = [c.warns(f"The check {at.event.name} has no result.", at=at) for at in checks if at.event.passed is None]
    findings += [
        c.warns(f"The content of the artifact {at.event.name} was not kept.", at=at)
        for at in artifacts
        if at.event.content is None or not c.exhibit.artifacts.issuperset(artifact_references(at.event.content))
    ]
    if not checks and not artifacts:
        return [c.warns("No artifact and no build or test result was recorded.")] if c.events else []
    return c.or_passes(
        first_few(findings), f"{count(len(checks), 'check')} and {count(len(artifacts), 'artifact')} were kept."
    )


RULES = (declared, retained, result, gap, index, external, evidence)
