"""Runs every rule over a record, up to a step, and derives the answers from the findings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from viewer.model.event import Event
from viewer.model.manifest import validate_manifest
from viewer.model.run import Integrity, Signer
from viewer.text import count
from viewer.verify.authenticity import Authenticity, Match
from viewer.verify.exhibit import Exhibit, Placed
from viewer.verify.finding import Finding, Mode, Result, Verdict
from viewer.verify.request import Request
from viewer.verify.rule import Context
from viewer.verify.rules import RULES
from viewer.verify.rules.entropy import PARTIALLY_NON_DETERMINISTIC

_WORST_FIRST = list(Result)


@dataclass(frozen=True)
class Replay:
    verdict: Verdict
    # The last admissible step, or None if not even the start is.
    through_step: int | None


@dataclass(frozen=True)
class Copy:
    source: str
    authenticity: Authenticity


@dataclass
class Verification:
    mode: Mode
    integrity: Integrity
    signer: Signer
    verdict: Verdict
    modes: dict[Mode, Replay]
    findings: list[Finding]
    # How far events were counted, and how many steps the run has.
    step: int
    step_count: int
    fingerprint: str | None
    bundle_fingerprint: str | None
    authenticity: Authenticity
    # The bundle, folder or log that this is the answer for.
    source: str = ""
    # Where the run is open from several: the answer for each, this one first.
    copies: tuple[Copy, ...] = ()
    # Open files that a bundle among them holds byte for byte, and so answers for.
    originals: tuple[str, ...] = ()

    @property
    def marks(self) -> list[str]:
        is_bypassed = any(f.rule == "entropy.bypass" and f.result is Result.FAIL for f in self.findings)
        return [PARTIALLY_NON_DETERMINISTIC] if is_bypassed else []

    @property
    def signer_text(self) -> str:
        if self.signer is not Signer.UNSIGNED:
            return {
                "trusted": "trusted signature",
                "untrusted": "signed by an untrusted key",
                "invalid": "invalid signature",
            }[self.signer]
        if self.integrity is not Integrity.INTACT:
            return "unsigned"
        is_anchored = self.authenticity.expected is Match.MATCHES
        return "unsigned, fingerprint as expected" if is_anchored else "unsigned, self-consistent only"

    @cached_property
    def headline(self) -> str:
        """The verdict is never shown without the signer."""
        return f"{self.verdict.capitalize()} · {self.signer_text}"

    def bearing(self, mode: Mode | None = None) -> list[Finding]:
        """The findings about the seal and one mode, worst first."""
        relevant = (f for f in self.findings if not f.modes or (mode or self.mode) in f.modes)
        return sorted(relevant, key=lambda finding: _WORST_FIRST.index(finding.result))

    @cached_property
    def blocks(self) -> list[tuple[str, int | None]]:
        """The rule and step of each finding that keeps the run from being admissible."""
        return [(finding.rule, finding.step) for finding in self.bearing() if finding.result.blocks]

    @cached_property
    def reason(self) -> str:
        """Why, in a sentence or two."""
        blocking = [finding for finding in self.bearing() if finding.result.blocks]
        if not blocking:
            return f"Fit for {self.mode} replay {self.replay_extent(self.mode)}."
        worst = [finding for finding in blocking if finding.result is blocking[0].result]
        return " ".join(list(dict.fromkeys(finding.message for finding in worst))[:2])

    def replay_extent(self, mode: Mode) -> str:
        through = self.modes[mode].through_step
        if through is None:
            return "from the start"
        if self.modes[mode].verdict is not Verdict.ADMISSIBLE:
            return f"after step {through}" if through else "from step 1"
        if through == self.step_count:
            return f"through all {count(through, 'step')}" if through > 1 else "to the end"
        return f"through step {through} of {self.step_count}" if through else "at the start"

    def replay_text(self, mode: Mode) -> str:
        replay = self.modes[mode]
        if replay.verdict is not Verdict.ADMISSIBLE and replay.through_step:
            return f"admissible through step {replay.through_step}, then {replay.verdict}"
        return f"{replay.verdict} {self.replay_extent(mode)}"


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """No verdict at all is undetermined: checking nothing is not passing."""
    return min(verdicts, key=list(Verdict).index, default=Verdict.UNDETERMINED)


def _block_ends(exhibit: Exhibit) -> list[int]:
    """The steps at which a replay can stop: not inside a batch, nor where the events of two steps interleave."""
    steps = exhibit.steps
    last_event = [-1] * (len(steps) + 1)
    for position, placed in enumerate(exhibit.events):
        last_event[placed.step] = position
    counts = Counter(placed.step for placed in exhibit.events)
    ends, latest, counted = [0], -1, 0
    for step in range(1, len(steps) + 1):
        latest, counted = max(latest, last_event[step]), counted + counts[step]
        if step == len(steps) or (steps.batch[step] != steps.batch[step - 1] and counted == latest + 1):
            ends.append(step)
    return ends


def _verdict(findings: list[Finding]) -> Verdict:
    results = {finding.result for finding in findings}
    if Result.FAIL in results:
        return Verdict.REJECTED
    return Verdict.UNDETERMINED if Result.UNKNOWN in results or Result.PASS not in results else Verdict.ADMISSIBLE


def _replay(findings: list[Finding], ends: list[int], counted: int) -> Replay:
    verdict = _verdict(findings)
    if verdict is Verdict.ADMISSIBLE:
        return Replay(verdict, counted)
    first = min((finding.step or 0 for finding in findings if finding.result.blocks), default=0)
    return Replay(verdict, max((end for end in ends if end < first), default=None))


def verify(exhibit: Exhibit, request: Request, step: int | None = None) -> Verification:
    """Counts events up to `step`, or all of them. Step 0 is the start."""
    ends = _block_ends(exhibit)
    counted = ends[-1] if step is None else next((end for end in ends if end >= step), ends[-1])
    events = [placed for placed in exhibit.events if placed.step <= counted]
    by_kind: dict[type[Event], list[Placed[Event]]] = {}
    for placed in events:
        by_kind.setdefault(type(placed.event), []).append(placed)
    target_raw = request.target.manifest_for(exhibit.raw)
    target = exhibit.manifest if request.target.is_record else validate_manifest(target_raw, "target")[0]
    findings = [
        found
        for rule in RULES
        for found in rule.run(Context(exhibit, request, events, by_kind, target_raw, target, rule))
    ]
    modes = {mode: _replay([f for f in findings if mode in f.modes], ends, counted) for mode in Mode}
    seal = exhibit.seal
    authenticity = Authenticity.of(
        seal.integrity,
        seal.signatures,
        (seal.bundle_fingerprint, seal.fingerprint),
        (fault.message for fault in seal.faults),
        request.expected,
        request.require_signature,
    )
    integrity = seal.integrity
    if integrity is Integrity.INTACT and authenticity.expected is Match.DIFFERS:
        integrity = Integrity.BROKEN
    # The seal's answer is taken both from its state and from its findings, so that neither alone can let a run through.
    by_seal = {Integrity.BROKEN: Verdict.REJECTED, Integrity.UNSEALED: Verdict.UNDETERMINED}.get(
        integrity, Verdict.ADMISSIBLE
    )
    if authenticity.expected is Match.TOO_SHORT:
        by_seal = worst_verdict((by_seal, Verdict.UNDETERMINED))
    is_refused = any(not finding.modes and finding.result is Result.FAIL for finding in findings)
    verdict = Verdict.REJECTED if is_refused else worst_verdict((by_seal, modes[request.mode].verdict))
    return Verification(
        request.mode,
        integrity,
        seal.signatures.signer,
        verdict,
        modes,
        findings,
        counted,
        len(exhibit.steps),
        seal.fingerprint,
        seal.bundle_fingerprint,
        authenticity,
        seal.root,
    )
