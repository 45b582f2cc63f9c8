"""Compares two runs: what they share, where they part, and what drifted."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from viewer.compare.alignment import Row, align, shared_prefix
from viewer.compare.by_effect import align_by_effect, parting
from viewer.compare.changes import Changes, compare_changes
from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.drift import Drift, EnvironmentMatch, drift_between, environment_match, unsure_drift
from viewer.compare.midrun import MidRunDrift, changes_key, echoes, mid_run_drift, transitions
from viewer.compare.rest import MOST_LISTED, compare_rest
from viewer.compare.values import Change
from viewer.compare.withheld import reconciled_steps
from viewer.graph.deeds import deeds_of, has_declared_gap
from viewer.graph.links import Link, links_between
from viewer.graph.match import Cursor, Matching, MatchRule, end_key
from viewer.graph.tracks import in_force
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.model.transcript import RESULT_UNKNOWN, StepFlag, Steps, digest_at
from viewer.store.events import read_step


class Shared(StrEnum):
    NOTHING = "nothing"
    START = "start"
    PREFIX = "prefix"
    ACTIONS = "actions"
    TRANSCRIPT = "transcript"


class ForkKind(StrEnum):
    ACTION = "action"
    RESULT = "result"
    END = "end"
    GAP = "gap"


class Sameness(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNDETERMINED = "undetermined"


@dataclass(frozen=True)
class Fork:
    step: int
    kind: ForkKind
    # Each run's own step there, or None where it has ended.
    a_step: int | None
    b_step: int | None
    # Set when action and result agree and it is a message that differs.
    in_messages: bool = False


@dataclass
class Comparison:
    a: Run
    b: Run
    matching: Matching
    shared: Shared
    prefix: int
    fork: Fork | None
    # The steps with equal actions, from the start, whatever the rule in force.
    action_pairs: list[tuple[int, int]]
    first_result_difference: int | None
    messages_differ: bool
    # Something is cut, lost or missing, so the runs cannot be shown to be the same.
    lacks_evidence: bool
    drift: list[Drift]
    environment: EnvironmentMatch
    # A manifest says that actions or results are missing.
    has_declared_gap: bool
    # Each run's steps as they were compared: masked, and with results unknown where a placeholder stands.
    steps: tuple[Steps, Steps]
    # What differs outside the steps and the drift, and where it cannot be told. Both end at the fork.
    differences: list[Discrepancy]
    doubts: list[Discrepancy]
    # False where there are more of either than are listed.
    is_listed_whole: bool
    # The rule in force: `action` where the one asked for needs effects, and neither run has any that are understood.
    rule: MatchRule
    # Under `effect` and `change`, the comparison by action.
    literal: "Comparison | None" = None

    @property
    def by_action(self) -> "Comparison":
        """What decides whether the runs are the same, and what they were shown. A looser rule does not."""
        return self.literal or self

    @cached_property
    def links(self) -> list[Link]:
        return links_between(self.a, self.b)

    @cached_property
    def changes(self) -> Changes:
        return compare_changes(self.a, self.b, self.matching.masks)

    @property
    def known_drift(self) -> list[Drift]:
        return [item for item in self.drift if item.is_certain]

    @property
    def one_sided(self) -> list[Drift]:
        """The rest of `drift`: fields that one run alone records."""
        return [item for item in self.drift if not item.is_certain]

    @cached_property
    def mid_run(self) -> tuple[tuple[MidRunDrift, ...], tuple[MidRunDrift, ...]]:
        """What changed while A was going, and while B was."""
        return mid_run_drift(self.a), mid_run_drift(self.b)

    @cached_property
    def alignment(self) -> list[Row]:
        if self.rule.needs_effects:
            return align_by_effect(self.a, self.b, self.matching, self.links)
        return align(*self.steps, self.rule)

    @cached_property
    def fork_row(self) -> int | None:
        """Where the fork is in the alignment."""
        if self.fork is None or self.rule is not MatchRule.CHANGE:
            return self.prefix if self.fork else None
        x, y = self.fork.a_step or 0, self.fork.b_step or 0
        return next(at for at, row in enumerate(self.alignment) if row.a == x or row.b == y)

    @cached_property
    def rejoins(self) -> list[Row]:
        """The rows at which the runs make the same step again after differing. Boilerplate is no such step."""
        found, is_apart = [], False
        for row in self.alignment[self.fork_row :] if self.fork else ():
            if not (row.same and row.a and row.b):
                is_apart = True
            elif is_apart and not (deeds_of(self.a).is_boilerplate(row.a) or deeds_of(self.b).is_boilerplate(row.b)):
                found.append(row)
                is_apart = False
        return found

    @property
    def sameness(self) -> Sameness:
        if self.literal:
            return self.literal.sameness
        if self.shared is Shared.NOTHING or self.first_result_difference or self.differences:
            return Sameness.DIFFERENT
        if self.known_drift:
            return Sameness.DIFFERENT
        if self.fork and self.fork.kind is not ForkKind.GAP:
            # Messages that differ for certain are among the differences.
            is_doubted = self.fork.in_messages and self.doubts and self.shared in (Shared.ACTIONS, Shared.TRANSCRIPT)
            return Sameness.UNDETERMINED if is_doubted else Sameness.DIFFERENT
        if len(self.action_pairs) < self.prefix:
            return Sameness.DIFFERENT
        is_shown = self.shared is Shared.TRANSCRIPT and not (self.fork or self.drift or self.doubts)
        return Sameness.SAME if is_shown else Sameness.UNDETERMINED


def compare(a: Run, b: Run, matching: Matching) -> Comparison:
    """Reads both runs' events, so the evidence must be open."""
    if not matching.rule.needs_effects:
        return _compare_literally(a, b, matching)
    literal = _compare_literally(a, b, replace(matching, rule=MatchRule.ACTION))
    if in_force([a, b], matching) != matching:
        return replace(literal, matching=matching)
    prefix, x, y = parting(a, b, matching)
    fork = None
    if x or y:
        is_lost = deeds_of(a).is_incomplete or deeds_of(b).is_incomplete
        kind = ForkKind.ACTION if x and y else ForkKind.GAP if is_lost else ForkKind.END
        fork = Fork(min(filter(None, (x, y))) if matching.rule is MatchRule.CHANGE else prefix + 1, kind, x, y)
    shared = literal.shared
    if shared in (Shared.START, Shared.PREFIX) and matching.rule is MatchRule.EFFECT:
        shared = Shared.START if not prefix else Shared.PREFIX if fork else Shared.ACTIONS
    return replace(
        literal, matching=matching, rule=matching.rule, literal=literal, shared=shared, prefix=prefix, fork=fork
    )


def _compare_literally(a: Run, b: Run, matching: Matching) -> Comparison:
    steps_a, steps_b, withheld = reconciled_steps(a, b, matching.masks)
    in_a, in_b = Cursor(steps_a, matching.rule), Cursor(steps_b, matching.rule)
    pairs = action_pairs = shared_prefix(in_a, in_b)
    if matching.rule is not MatchRule.ACTION:
        action_pairs = shared_prefix(Cursor(steps_a, MatchRule.ACTION), Cursor(steps_b, MatchRule.ACTION))
    fork = _fork(a, b, steps_a, steps_b, in_a, in_b, matching.rule)
    first_difference = min((min(x, y) for x, y in action_pairs if results_differ(steps_a, x, steps_b, y)), default=None)
    is_gap_declared = has_declared_gap(a) or has_declared_gap(b)
    lacks_evidence = is_gap_declared or _lacks_evidence(steps_a) or _lacks_evidence(steps_b)
    every_action = len(steps_a) == len(steps_b) == len(action_pairs) > 0
    if a.summary.task_key != b.summary.task_key:
        shared = Shared.NOTHING
    elif every_action:
        shared = Shared.ACTIONS if first_difference or lacks_evidence else Shared.TRANSCRIPT
    else:
        shared = Shared.START if not pairs else Shared.PREFIX if fork else Shared.ACTIONS
    drift, unsure = drift_between(a, b), unsure_drift(a, b)
    rest = compare_rest(a, b, matching, action_pairs, first_difference)
    withheld = [item for item in withheld if (item.step or 0) <= len(action_pairs)]
    doubts = sorted([*withheld[:MOST_LISTED], *rest.doubts], key=lambda item: (item.step is None, item.step or 0))
    doubts += unsure + _echoes(a, b)
    return Comparison(
        a,
        b,
        matching,
        shared,
        len(pairs),
        fork,
        action_pairs,
        first_difference,
        rest.words_differ or _messages_differ(steps_a, steps_b, len(pairs) + (fork is None or every_action)),
        lacks_evidence,
        drift,
        environment_match(a, b, drift, unsure) if _moved_alike(a, b) else EnvironmentMatch.DRIFTED,
        is_gap_declared,
        (steps_a, steps_b),
        rest.differences,
        doubts,
        rest.is_complete and len(withheld) <= MOST_LISTED,
        matching.rule,
    )


def _echoes(a: Run, b: Run) -> list[Discrepancy]:
    found = []
    for side, run in (("A", a), ("B", b)):
        for echo in echoes(run)[:1]:
            x, y = (echo.step, None) if side == "A" else (None, echo.step)
            what = f"the model served within {side}"
            found.append(Discrepancy((echo.path,), Change.CHANGED, echo.before, echo.after, what, x, y, Doubt.ALIAS))
    return found


def _moved_alike(a: Run, b: Run) -> bool:
    """Whether the two environments went through the same changes while the runs were going."""
    in_a, in_b = ([item for item in transitions(run) if item.category is Category.ENVIRONMENT] for run in (a, b))
    return changes_key(in_a) == changes_key(in_b)


def results_differ(a: Steps, x: int, b: Steps, y: int) -> bool:
    """False too where either result is cut or missing, since then it is not known."""
    if a.has(x, StepFlag.REFUSED) != b.has(y, StepFlag.REFUSED):
        return True
    is_known = not (a.has(x, RESULT_UNKNOWN) or b.has(y, RESULT_UNKNOWN))
    return is_known and digest_at(a.result_digests, x) != digest_at(b.result_digests, y)


def _lacks_evidence(steps: Steps) -> bool:
    doubtful = (RESULT_UNKNOWN | StepFlag.LOST).value
    return not steps or any(flags & doubtful for flags in set(steps.flags))


def _messages_differ(a: Steps, b: Steps, through: int) -> bool:
    def said(steps: Steps) -> list[bytes]:
        # Batching moves a message from one step to another without changing what was said.
        return [digest for step in range(1, through + 1) if any(digest := digest_at(steps.message_digests, step))]

    return said(a) != said(b)


def _fork(a: Run, b: Run, steps_a: Steps, steps_b: Steps, in_a: Cursor, in_b: Cursor, rule: MatchRule) -> Fork | None:
    step = len(in_a.taken) + 1
    next_a, next_b = (sorted(step for steps in cursor.offers.values() for step in steps) for cursor in (in_a, in_b))
    if not next_a and not next_b:
        is_parted = end_key(steps_a, rule) != end_key(steps_b, rule)
        return Fork(step, ForkKind.RESULT, None, None, in_messages=True) if is_parted else None
    x, y = next(iter(next_a), None), next(iter(next_b), None)
    is_lost = steps_a.has(x or step, StepFlag.LOST) or steps_b.has(y or step, StepFlag.LOST)
    if x is None or y is None:
        has_no_transcript = not (a if x is None else b).transcript
        return Fork(step, ForkKind.GAP if is_lost or has_no_transcript else ForkKind.END, x, y)
    actions_b = {digest_at(steps_b.action_digests, other): other for other in reversed(next_b)}
    for x_same in next_a:
        if y_same := actions_b.get(digest_at(steps_a.action_digests, x_same)):
            if results_differ(steps_a, x_same, steps_b, y_same):
                return Fork(step, ForkKind.RESULT, x_same, y_same)
            if is_lost or steps_a.has(x_same, RESULT_UNKNOWN) or steps_b.has(y_same, RESULT_UNKNOWN):
                return Fork(step, ForkKind.GAP, x_same, y_same)
            return Fork(step, ForkKind.RESULT, x_same, y_same, in_messages=True)
    is_cut = steps_a.names[x - 1] == steps_b.names[y - 1] and (_is_cut_call(a, x) or _is_cut_call(b, y))
    return Fork(step, ForkKind.GAP if is_lost or is_cut else ForkKind.ACTION, x, y)


def _is_cut_call(run: Run, step: int) -> bool:
    return run.transcript.steps.has(step, StepFlag.CUT) and bool(read_step(run.transcript, step)[0].get("truncated"))
