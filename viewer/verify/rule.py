"""A rule, and the context through which it reads the record and words its findings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from viewer.files.jsonforms import canonical
from viewer.model.event import Event
from viewer.model.manifest import Json, Manifest
from viewer.verify.exhibit import Exhibit, Placed
from viewer.verify.finding import Finding, Mode, Profile, Result
from viewer.verify.request import Request

E = TypeVar("E", bound=Event)
Modes = tuple[Mode, ...]
SEEDED, EXACT, LIVE = (Mode.SEEDED,), (Mode.EXACT,), (Mode.LIVE,)
ALL_MODES = SEEDED + EXACT + LIVE


@dataclass(frozen=True)
class Rule:
    id: str
    modes: Modes
    checks: str
    remedy: str
    run: Callable[["Context"], Iterable[Finding]]
    # Under the light profile, this rule's `unknown` only warns. A `fail` is never softened.
    optional_when_light: bool = False


def rule(
    rule_id: str, modes: Modes, checks: str, remedy: str, optional_when_light: bool = False
) -> Callable[[Callable[["Context"], Iterable[Finding]]], Rule]:
    return lambda function: Rule(rule_id, modes, checks, remedy, function, optional_when_light)


def lookup(value: Any, path: str) -> Any:
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def equal(a: Any, b: Any) -> bool:
    return canonical(a) == canonical(b)


@dataclass
class Context:
    exhibit: Exhibit
    request: Request
    # The events that count at the node being verified.
    events: list[Placed[Event]]
    by_kind: dict[type[Event], list[Placed[Any]]]
    target_raw: Json
    target: Manifest
    rule: Rule

    @property
    def manifest(self) -> Manifest:
        return self.exhibit.manifest

    @property
    def has_target(self) -> bool:
        return not self.request.target.is_record

    @property
    def boundaries(self) -> list[str]:
        return (self.manifest.capture and self.manifest.capture.boundaries) or []

    def events_of(self, kind: type[E]) -> list[Placed[E]]:
        return self.by_kind.get(kind, [])

    def say(
        self,
        result: Result,
        message: str,
        *,
        expected: Any = None,
        found: Any = None,
        at: Placed[Event] | None = None,
        modes: Modes | None = None,
        **place: Any,
    ) -> Finding:
        if result is Result.UNKNOWN and self.rule.optional_when_light and self.request.profile is Profile.LIGHT:
            result, message = Result.WARN, f"{message} The light profile allows this."
        place.setdefault("file", self.exhibit.manifest_file)
        if at:
            place = {"file": self.exhibit.events_file, "line": at.line, "step": at.step or None, "seq": at.event.seq}
        return Finding(
            rule=self.rule.id,
            result=result,
            modes=self.rule.modes if modes is None else modes,
            message=message,
            expected=expected,
            found=found,
            remedy=None if result is Result.PASS else self.rule.remedy,
            **place,
        )

    def passes(self, message: str, **details: Any) -> Finding:
        return self.say(Result.PASS, message, **details)

    def warns(self, message: str, **details: Any) -> Finding:
        return self.say(Result.WARN, message, **details)

    def fails(self, message: str, **details: Any) -> Finding:
        return self.say(Result.FAIL, message, **details)

    def unknown(self, message: str, **details: Any) -> Finding:
        return self.say(Result.UNKNOWN, message, **details)

    def in_target(
        self, what: str, recorded: Any, stated: Any, differing: Result = Result.FAIL, modes: Modes | None = None
    ) -> Iterator[Finding]:
        """Holds one recorded value against the target's. A value the record lacks is the caller's to report."""
        if recorded is None or not self.has_target:
            return
        details = {"expected": recorded, "found": stated, "modes": modes}
        if stated is None:
            result = Result.UNKNOWN if differing.blocks else differing
            yield self.say(result, f"The target does not state {what}.", **details)
        elif not equal(recorded, stated):
            yield self.say(differing, f"The target differs in {what}.", **details)

    def paths_in_target(
        self, paths: Iterable[str], differing: Result = Result.FAIL, modes: Modes | None = None
    ) -> Iterator[Finding]:
        for path in paths:
            yield from self.in_target(
                path, lookup(self.exhibit.raw, path), lookup(self.target_raw, path), differing, modes
            )

    def settings_in_target(
        self,
        what: str,
        recorded: Json,
        stated: Json | None,
        differing: Result = Result.FAIL,
        modes: Modes | None = None,
    ) -> Iterator[Finding]:
        """Holds named settings against the target's, one finding for each that differs."""
        if stated is None:
            yield from self.in_target(what, recorded, None, differing, modes)
            return
        for name in sorted(recorded.keys() | stated.keys()):
            if recorded.get(name) is None and stated.get(name) is not None:
                result = Result.UNKNOWN if differing.blocks else differing
                message = f"The target sets {what}.{name}, which the record does not state."
                yield self.say(result, message, found=stated[name], modes=modes)
            yield from self.in_target(f"{what}.{name}", recorded.get(name), stated.get(name), differing, modes)

    def or_passes(self, findings: Iterable[Finding], message: str, **details: Any) -> list[Finding]:
        return list(findings) or [self.passes(message, **details)]


def first_few(findings: Iterable[Finding], most: int = 20) -> Iterator[Finding]:
    """For rules that can find something in every event. The earliest step of each result and mode always gets out."""
    groups: dict[tuple[Result, Modes], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.result, finding.modes), []).append(finding)
    for group in groups.values():
        group.sort(key=lambda finding: finding.step or 0)
        if len(group) > most:
            last = group[most - 1]
            message = f"{last.message} {len(group) - most:,} more like this follow."
            group[most - 1 :] = [last.model_copy(update={"message": message})]
        yield from group
