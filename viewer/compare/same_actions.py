"""The same-actions test: under equal conditions, equal accepted actions must give equal results."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from viewer.compare.alignment import shared_prefix
from viewer.compare.drift import EnvironmentMatch
from viewer.compare.events import events_of, events_with
from viewer.compare.pair import Comparison, Shared, results_differ
from viewer.files.jsonforms import canonical
from viewer.graph.match import Cursor, MatchRule
from viewer.model.run import Run
from viewer.model.transcript import RESULT_UNKNOWN, StepFlag, Steps, digest_at
from viewer.store.digests import payload
from viewer.text import count, listed

# The event types that feed an environment, and what a reader calls them.
_INPUTS = {
    "random": "random draws",
    "clock": "clocks",
    "external_read": "external reads",
    "retrieval": "retrievals",
    "transition": "mid-run changes",
}
_BOUNDARIES = {"clock": "clocks", "external": "external reads"}


class SameActionsVerdict(StrEnum):
    SAME = "same"
    FAULT = "fault"
    DIFFERENT_ACTIONS = "different_actions"
    CANNOT_TELL = "cannot_tell"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class SameActions:
    verdict: SameActionsVerdict
    sentence: str
    # How many accepted actions the runs begin with in common.
    actions: int = 0
    # Each run's own step at the first differing result.
    a_step: int | None = None
    b_step: int | None = None


def same_actions_test(comparison: Comparison) -> SameActions:
    a, b = comparison.steps
    if comparison.shared is Shared.NOTHING:
        return SameActions(SameActionsVerdict.CANNOT_TELL, "Cannot tell: the runs have different starts.")
    (numbers_a, in_a), (numbers_b, in_b) = _accepted(a), _accepted(b)
    if a.are_replies or b.are_replies or not numbers_a or not numbers_b:
        return SameActions(SameActionsVerdict.CANNOT_TELL, "Cannot tell: a run has no accepted action.")
    pairs = [(numbers_a[x - 1], numbers_b[y - 1]) for x, y in shared_prefix(in_a, in_b)]
    for at, (x, y) in enumerate(pairs):
        if results_differ(a, x, b, y):
            return _mismatch(comparison, pairs[: at + 1], len(pairs))
    is_unknown = any(a.has(x, RESULT_UNKNOWN) or b.has(y, RESULT_UNKNOWN) for x, y in pairs)
    is_whole = len(pairs) == len(numbers_a) == len(numbers_b)
    shared = count(len(pairs), "accepted action")
    is_lost = any(flags & StepFlag.LOST for steps in (a, b) for flags in set(steps.flags))
    if is_unknown or is_lost or (is_whole and comparison.has_declared_gap):
        sentence = "Cannot tell: some actions or results are cut or missing."
        return SameActions(SameActionsVerdict.CANNOT_TELL, sentence, len(pairs))
    if not is_whole:
        agreeing = f"; the {shared} before they part gave equal results" if pairs else " from the first"
        sentence = f"The runs took different actions{agreeing}."
        return SameActions(SameActionsVerdict.DIFFERENT_ACTIONS, sentence, len(pairs))
    if unmet := list(_unmet(comparison, len(a), len(b))):
        sentence = f"Cannot tell: the results of {shared} agree, but {listed(unmet)}."
        return SameActions(SameActionsVerdict.CANNOT_TELL, sentence, len(pairs))
    sentence = f"Under equal conditions, the same {shared} gave the same results."
    return SameActions(SameActionsVerdict.SAME, sentence, len(pairs))


def _accepted(steps: Steps) -> tuple[list[int], Cursor]:
    """The numbers of the accepted steps, and a cursor over those alone."""
    if not steps.flagged(StepFlag.REFUSED):
        return list(range(1, len(steps) + 1)), Cursor(steps, MatchRule.ACTION)
    numbers = [step for step in range(1, len(steps) + 1) if not steps.has(step, StepFlag.REFUSED)]
    firsts: dict[int, int] = {}
    kept = Steps(
        batch=array("i", [firsts.setdefault(steps.batch[step - 1], at) for at, step in enumerate(numbers, 1)]),
        action_digests=b"".join(digest_at(steps.action_digests, step) for step in numbers),
    )
    return numbers, Cursor(kept, MatchRule.ACTION)


def _mismatch(comparison: Comparison, pairs: list[tuple[int, int]], shared: int) -> SameActions:
    a, b = comparison.a.transcript.steps, comparison.b.transcript.steps
    x, y = pairs[-1]
    unmet = list(_unmet(comparison, *map(max, zip(*pairs, strict=True))))
    if a.has(x, StepFlag.NESTED) or b.has(y, StepFlag.NESTED):
        unmet.append("a sub-agent made choices of its own there")
    if any(_earlier_than(steps, [pair[side] for pair in pairs]) for side, steps in enumerate((a, b))):
        unmet.append("the calls of a batch ran in another order")
    if any(a.has(i, StepFlag.NO_RESULT) or b.has(j, StepFlag.NO_RESULT) for i, j in pairs):
        unmet.append("an earlier action has no result")
    place = f"step {x}" if x == y else f"step {x} of A and step {y} of B"
    if unmet:
        sentence = f"Cannot tell: the same action gave different results at {place}, but {listed(unmet)}."
        return SameActions(SameActionsVerdict.CANNOT_TELL, sentence, shared, x, y)
    sentence = (
        f"Under equal conditions the same action gave different results at {place}. "
        "That is a fault of the implementation or the test, not agent variance."
    )
    return SameActions(SameActionsVerdict.FAULT, sentence, shared, x, y)


def _earlier_than(steps: Steps, taken: list[int]) -> bool:
    """Whether the steps were recorded in another order than this, or among others."""
    return taken != [step for step in range(1, max(taken) + 1) if not steps.has(step, StepFlag.REFUSED)]


def _unmet(comparison: Comparison, through_a: int, through_b: int) -> Iterator[str]:
    """The conditions of the test that the records do not show to hold, up to those steps."""
    if comparison.environment is EnvironmentMatch.DRIFTED:
        yield "the environments drifted"
    elif comparison.environment is EnvironmentMatch.UNKNOWN:
        yield "the environments are not known to be the same"
    manifests = [comparison.a.manifest(), comparison.b.manifest()]
    marked = (event for run in (comparison.a, comparison.b) for *_, event in events_with(run, [b'"replayed"']))
    if any(event["type"] == "action" and event.get("replayed") for event in marked):
        yield "a replay was fed its results instead of running the tools"
    listed_in_both = set.intersection(*(set((m.capture and m.capture.boundaries) or ()) for m in manifests))
    unrecorded = [name for boundary, name in _BOUNDARIES.items() if boundary not in listed_in_both]
    if any(item.parts[0] == "generators" for item in comparison.drift):
        yield "the generators differ"
    elif manifests[0].generators is None and "random" not in listed_in_both:
        unrecorded.insert(0, "generators")
    if unrecorded:
        yield f"{listed(unrecorded)} were not recorded in full"
    inputs_a, inputs_b = _inputs(comparison.a, through_a), _inputs(comparison.b, through_b)
    if differing := [name for kind, name in _INPUTS.items() if inputs_a[kind] != inputs_b[kind]]:
        yield f"their {listed(differing)} differ"
    flags = {*comparison.a.transcript.steps.flags[:through_a], *comparison.b.transcript.steps.flags[:through_b]}
    if any(flag & StepFlag.BYPASS for flag in flags):
        yield "entropy bypassed the generators"
    if any(flag & StepFlag.GAP for flag in flags):
        yield "the record has a gap"


def _inputs(run: Run, through: int) -> dict[str, list[bytes]]:
    found: dict[str, list[bytes]] = {kind: [] for kind in _INPUTS}
    for _, step, event in events_of(run, _INPUTS):
        if step <= through:
            found[event["type"]].append(canonical(payload(event)))
    return found
