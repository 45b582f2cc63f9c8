"""The lead for two or more runs: what matters most, then the rest. Window, terminal and report all show this one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from viewer.compare.pair import Comparison, Shared
from viewer.compare.reference import has_expected
from viewer.graph.choosing import is_quick_to_read
from viewer.graph.deeds import deeds_of
from viewer.graph.masks import Mask
from viewer.graph.match import MatchRule
from viewer.graph.names import short_names
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.present.changes import Cast, change_sentences, departure_sentences, habit_sentences
from viewer.present.sentences import (
    branch_details,
    branch_sentence,
    circumstances,
    comparison_details,
    comparison_sentence,
)

FALLEN_BACK = "These runs have no effects that trajscope understands, so their steps are matched by action."
_AT_ONCE = "They take different first steps."


class Lead(NamedTuple):
    headline: str
    details: list[str]


def pair_lead(comparison: Comparison, clean: Callable[[str], str] = str) -> Lead:
    """Reads both runs' calls. `clean` redacts a name before it is shortened."""
    runs, matching = [comparison.a, comparison.b], comparison.matching
    plain = Lead(comparison_sentence(comparison), comparison_details(comparison))
    note = [] if comparison.rule is matching.rule else [FALLEN_BACK]
    if comparison.shared is Shared.NOTHING or not (comparison.fork or comparison.by_action.fork):
        return Lead(plain.headline, note + plain.details)
    fork = comparison.fork.step if comparison.fork else None
    told = _told(plain.headline, Cast(runs, short_names(runs, clean)), runs, comparison.rule, matching.masks, fork)
    if told is None:
        return Lead(plain.headline, note + plain.details)
    # That the words differ is no news between runs that never took the same steps.
    are_strangers = comparison.literal is not None or fork == 1
    return Lead(told.headline, note + told.details + (circumstances(comparison) if are_strangers else plain.details))


def tree_lead(
    tree: Tree, branch: Branch | None = None, clean: Callable[[str], str] = str, may_read: bool = True
) -> Lead:
    """For the runs through a branch. Their calls are read if the rule needs that, or it is allowed and quick."""
    branch = branch or tree.trunk
    plain = Lead(branch_sentence(tree, branch), branch_details(tree, branch))
    note = [] if tree.rule is tree.matching.rule else [FALLEN_BACK]
    is_parted = bool(tree.children(branch))
    told = None
    if len(branch.runs) > 1 and (tree.rule.needs_effects or (is_parted and may_read and is_quick_to_read(tree.runs))):
        cast, fork = Cast(branch.runs, short_names(tree.runs, clean)), branch.last + 1 if is_parted else None
        told = _told(plain.headline, cast, tree.runs, tree.rule, tree.matching.masks, fork)
    headline, details = told or (plain.headline, [])
    return Lead(headline, note + details + plain.details)


def _told(
    shared: str,
    cast: Cast,
    references: Sequence[Run],
    rule: MatchRule,
    masks: tuple[Mask, ...],
    fork: int | None,
) -> Lead | None:
    """None where `shared`, the sentence on which steps they share, should lead."""
    all_deeds = list(map(deeds_of, cast.runs))
    if not any(deeds.is_understood or deeds.patched for deeds in all_deeds):
        # Runs that only talk may still have left out what was expected of them.
        left_out = departure_sentences(cast, references, masks) if has_expected(cast.runs[0]) else []
        return Lead(left_out[0], [shared, *left_out[1:]]) if left_out else None
    changes_files = any(not change.is_record for deeds in all_deeds for change in deeds.changes)
    # Where runs repeat each other for a while, and there is no patch or expectation to hold them to, the fork leads.
    if not (rule.needs_effects or fork == 1 or changes_files or has_expected(cast.runs[0])):
        return None
    departures, changes = departure_sentences(cast, references, masks), change_sentences(cast, masks)
    headline, *more = [*departures, changes[0]] if departures else changes
    course = [] if rule is MatchRule.CHANGE else [_AT_ONCE if fork == 1 else shared]
    if rule is MatchRule.EFFECT and fork and fork > 1:
        course = [f"They go about it differently from step {fork}."]
    return Lead(headline, [*course, *more, *habit_sentences(cast)])
