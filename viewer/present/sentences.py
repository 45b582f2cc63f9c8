"""The plain sentences that lead each view. The window, the terminal and the report all use these."""

from collections.abc import Sequence

from viewer.compare.drift import EnvironmentMatch
from viewer.compare.pair import Comparison, ForkKind, Sameness, Shared
from viewer.graph.drifted import certain_drift
from viewer.graph.masks import Mask
from viewer.graph.match import MatchRule, masked_steps
from viewer.graph.tree import Branch, Tree
from viewer.model.identity import environment_anchors
from viewer.model.run import Integrity, Run
from viewer.model.sections import Category
from viewer.model.transcript import DIGEST_BYTES, StepFlag, digest_at
from viewer.present.discrepancies import discrepancy_clause, leading_discrepancies
from viewer.text import count, listed, one_line

_LONGEST_TOOL = 60
_UNITS = {
    MatchRule.TOOL: "tool name",
    MatchRule.ACTION: "action",
    MatchRule.EFFECT: "effect",
    MatchRule.CHANGE: "change",
}
_ENVIRONMENTS = {
    EnvironmentMatch.SAME: "Their recorded environments are the same.",
    EnvironmentMatch.DRIFTED: "Their environments drifted.",
    EnvironmentMatch.UNKNOWN: "Too little was recorded to say whether their environments were the same.",
}


def _steps(number: int, run: Run, rule: MatchRule) -> str:
    if run.transcript.steps.are_replies and rule is not MatchRule.CHANGE:
        return count(number, "reply", "replies")
    return count(number, _UNITS.get(rule, "step"))


def _first(number: int, run: Run, rule: MatchRule) -> str:
    return "the first " + _steps(number, run, rule).removeprefix("1 ")


def _all(number: int, run: Run, rule: MatchRule) -> str:
    return ("their only " if number == 1 else "all ") + _steps(number, run, rule).removeprefix("1 ")


def comparison_sentence(comparison: Comparison) -> str:
    """What the two runs share, in one sentence."""
    if comparison.literal and (comparison.rule is MatchRule.CHANGE or comparison.literal.fork is None):
        return comparison_sentence(comparison.literal)
    fork, rule, run = comparison.fork, comparison.rule, comparison.a
    if comparison.shared is Shared.NOTHING:
        return "These runs share nothing: they start from different tasks or task seeds."
    if comparison.shared is Shared.TRANSCRIPT:
        ending = ", but their messages differ" if comparison.messages_differ else ""
        if comparison.differences:
            ending = f", but {discrepancy_clause(comparison, comparison.differences[0])}"
        results = "" if run.transcript.steps.are_replies else " and every result"
        return f"These runs share {_all(run.step_count, run, MatchRule.ACTION)}{results}{ending}."
    if comparison.shared is Shared.ACTIONS:
        if len(comparison.action_pairs) < run.step_count:
            return f"These runs share {_all(run.step_count, run, rule)}, but their arguments differ."
        whole = f"These runs share {_all(run.step_count, run, MatchRule.ACTION)}"
        if comparison.first_result_difference:
            return f"{whole}, but their results differ from step {comparison.first_result_difference}."
        if any(item.parts[0] == "arguments" for item in comparison.doubts):
            whole += " as far as they were kept"
        if comparison.differences:
            return f"{whole}, but {discrepancy_clause(comparison, comparison.differences[0])}."
        return f"{whole}; some evidence is cut or missing, so whether the results agree cannot be told."
    start = "a start" if run.summary.task_id else "no recorded task"
    if fork is None:
        return f"These runs share {start}, and neither has a step."
    opening = _first(comparison.prefix, run, rule) if comparison.prefix else f"{start} but no step,"
    if fork.kind is ForkKind.END:
        return f"These runs share {opening.rstrip(',')}; then one ends and the other goes on."
    if fork.kind is ForkKind.GAP:
        return f"These runs share {opening.rstrip(',')}; at step {fork.step} evidence is missing."
    how = _first_steps([comparison.a, comparison.b], comparison.matching.masks) if fork.step == 1 else ""
    return f"These runs share {opening} and part at step {fork.step}{how}."


def _first_steps(runs: Sequence[Run], masks: tuple[Mask, ...]) -> str:
    """How their first steps differ, as a clause. Empty where they do not, or that cannot be told."""
    all_steps = [masked_steps(run, masks) for run in runs]
    if not all(steps and not steps.has(1, StepFlag.LOST | StepFlag.CUT) for steps in all_steps):
        return ""
    tools = sorted({one_line(steps.names[0], _LONGEST_TOOL) for steps in all_steps if not steps.are_replies})
    if tools and any(steps.are_replies for steps in all_steps):
        return f", with a call to {tools[0]} against a reply" if len(tools) == 1 else ", with calls against a reply"
    if len(tools) > 1:
        return f", with calls to {listed(tools, 3)}"
    if len({digest_at(steps.action_digests, 1) for steps in all_steps}) == 1:
        return ""
    return f", with different arguments to {tools[0]}" if tools else ", with different replies"


def comparison_details(comparison: Comparison) -> list[str]:
    details = []
    comparison = comparison.by_action
    fork = comparison.fork
    if fork and fork.kind is ForkKind.RESULT:
        what = "a message differs" if fork.in_messages else "the same action gave a different result"
        details.append(f"At step {fork.step} {what}." if fork.a_step else "Their closing messages differ.")
    if fork and comparison.first_result_difference and comparison.first_result_difference < fork.step:
        details.append(f"Their results already differ from step {comparison.first_result_difference}.")
    elif fork and comparison.messages_differ and not fork.in_messages:
        details.append("Their messages differed before the fork.")
    said = comparison_sentence(comparison)
    details += [sentence for sentence in leading_discrepancies(comparison) if sentence[1:] not in said]
    if comparison.messages_differ and comparison.sameness is Sameness.SAME:
        details.append("Only the model's words differ, and those count under the rule messages.")
    return details + circumstances(comparison)


def circumstances(comparison: Comparison) -> list[str]:
    """What the manifests and the seals say."""
    details = [_ENVIRONMENTS[comparison.environment]]
    drifted = {item.category for item in comparison.known_drift}
    if others := [c.value for c in Category if c is not Category.ENVIRONMENT and c in drifted]:
        details.append(f"There is {listed(others)} drift.")
    if one_sided := len(comparison.one_sided):
        details.append(f"{count(one_sided, 'field')} {'is' if one_sided == 1 else 'are'} recorded by one run only.")
    return details + _broken([comparison.a, comparison.b])


def split_sentence(comparison: Comparison) -> str | None:
    """Names the kind of split, and says whether the runs rejoin after it."""
    fork = comparison.fork
    if fork is None:
        return None
    if comparison.rule is MatchRule.CHANGE:
        own = [f"step {step} of {side}" for side, step in zip("AB", (fork.a_step, fork.b_step), strict=True) if step]
        return f"The split: the other run is not seen to make the change at {' or at '.join(own)}."
    if fork.kind is ForkKind.END:
        return f"The split: {'A' if fork.a_step is None else 'B'} ends and the other run goes on."
    what = "effect" if comparison.literal else "reply" if comparison.a.transcript.steps.are_replies else "action"
    kind = {
        ForkKind.ACTION: f"a different {what}",
        ForkKind.RESULT: "a different message" if fork.in_messages else "a different result for the same action",
        ForkKind.GAP: "missing evidence",
    }[fork.kind]
    rejoined = comparison.rejoins
    if not rejoined:
        return f"The split: {kind}." + (" They do not rejoin." if fork.a_step and fork.b_step else "")
    x, y, _ = rejoined[0]
    place = f"step {x}" if x == y else f"step {x} of A and step {y} of B"
    later = sum(row.same for row in comparison.alignment) - comparison.prefix
    return f"The split: {kind}. They rejoin at {place}, and share {count(later, 'more step')}."


def branch_sentence(tree: Tree, branch: Branch) -> str:
    """What the runs through a branch share."""
    runs, rule = branch.runs, tree.rule
    if len(runs) == 1:
        return f"This run has {count(runs[0].step_count, 'step')}."
    these = f"These {len(runs):,} runs"
    if rule is MatchRule.CHANGE:
        shared = count(branch.last, "change") if branch.last else "no change"
        return f"{these} share {shared}, and {'part over others' if tree.children(branch) else 'show no other'}."
    if not tree.children(branch):
        return f"{these} share {_all(branch.last, runs[0], rule)}." if branch.last else f"{these} have no steps."
    if not branch.last:
        start = "a start" if tree.task_id else "no recorded task"
        return f"{these} share {start} and part at step 1{_first_steps(runs, tree.matching.masks)}."
    return f"{these} share {_first(branch.last, runs[0], rule)} and part at step {branch.last + 1}."


def branch_details(tree: Tree, branch: Branch) -> list[str]:
    runs = branch.runs
    if len(runs) == 1:
        return [f"Outcome: {runs[0].summary.outcome_text}.", *_broken(runs)]
    drifted = certain_drift(runs)
    details = [_environments(runs, Category.ENVIRONMENT in drifted)]
    if others := [category.value for category in drifted if category is not Category.ENVIRONMENT]:
        details.append(f"There is {listed(others)} drift.")
    said = {masked_steps(run, tree.matching.masks).message_digests[: branch.last * DIGEST_BYTES] for run in runs}
    if len(said) > 1 and tree.rule is not MatchRule.CHANGE:
        details.append("Their messages differed" + (" before the fork." if tree.children(branch) else "."))
    if known := [run.summary.succeeded for run in runs if run.summary.succeeded is not None]:
        details.append(_successes(sum(known), len(known), len(runs) - len(known)))
    return details + _broken(runs)


def _successes(good: int, graded: int, ungraded: int) -> str:
    if ungraded:
        told = [f"{number:,} {word}" for number, word in ((good, "succeeded"), (graded - good, "failed")) if number]
        rest = f"{ungraded:,} {'is' if ungraded == 1 else 'are'} ungraded"
        return f"{listed([*told, rest])}."
    if graded == 2:
        return ("Neither succeeded.", "One of the two succeeded.", "Both succeeded.")[good]
    return f"{good or 'None'} of the {graded:,} succeeded." if good < graded else f"All {good:,} succeeded."


def _environments(runs: Sequence[Run], has_drifted: bool) -> str:
    distinct = list({run.summary.section_digests[Category.ENVIRONMENT]: run for run in runs}.values())
    anchors = [environment_anchors(run.manifest()) for run in distinct[:64]]
    if len(distinct) == 1:
        return _ENVIRONMENTS[EnvironmentMatch.SAME if anchors[0] else EnvironmentMatch.UNKNOWN]
    if not has_drifted:
        return _ENVIRONMENTS[EnvironmentMatch.UNKNOWN]
    if len({found["commit"] for found in anchors if "commit" in found}) == len(distinct):
        return f"Their environments drifted: {len(distinct)} different commits."
    return f"They record {len(distinct):,} different environments."


def _broken(runs: Sequence[Run]) -> list[str]:
    broken = sum(run.integrity is Integrity.BROKEN for run in set(runs))
    return [f"{count(broken, 'run')} {'has' if broken == 1 else 'have'} a broken seal."] if broken else []
