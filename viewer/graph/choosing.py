"""Picks the match rule that tells the most about some runs."""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice

from viewer.graph.deeds import deeds_of
from viewer.graph.match import Matching, MatchRule
from viewer.graph.merge import build_tree
from viewer.model.run import Run

# Effects mean reading every call, which is not done unasked past these.
_MOST_BYTES = 48 * 2**20
_MOST_RUNS = 1000
_SAMPLED_TASKS = 24
_SAMPLED_RUNS = 6


def is_quick_to_read(runs: Sequence[Run]) -> bool:
    return len(runs) <= _MOST_RUNS and sum(run.transcript.size for run in runs) <= _MOST_BYTES


def telling_rule(groups: Iterable[Sequence[Run]]) -> MatchRule:
    """`groups` are as `group_by_start` gives them.

    `change` where agents work on records, and parting by it follows their outcomes better than parting by action.
    `effect` where most runs share no first action, so that `action` would only say "part at step 1". Else `action`.
    """
    groups = [group for group in groups if len(group) > 1]
    if not groups or not is_quick_to_read([run for group in groups for run in group]):
        return MatchRule.ACTION
    sample = [list(group[:_SAMPLED_RUNS]) for group in islice(groups, 0, None, len(groups) // _SAMPLED_TASKS + 1)]
    all_deeds = [deeds_of(run) for group in sample for run in group]
    if not any(deeds.is_understood for deeds in all_deeds):
        return MatchRule.ACTION
    on_records = [change.is_record for deeds in all_deeds for change in deeds.changes]
    pairs = at_once = gain = 0
    for group in sample:
        by_action, by_change = (build_tree(group, Matching(rule)) for rule in (MatchRule.ACTION, MatchRule.CHANGE))
        for a, b in combinations(group, 2):
            fork, outcomes = by_action.parting(a, b), (a.summary.believed, b.summary.believed)
            pairs += 1
            at_once += fork is not None and not fork.last
            if True in outcomes and None not in outcomes:
                should_part = False in outcomes
                gain += (bool(by_change.parting(a, b)) == should_part) - (bool(fork) == should_part)
    # A recording made for replay is opened to find where it first went another way.
    are_recordings = all(deeds.run.provenance.reader is None for deeds in all_deeds)
    if 2 * sum(on_records) > len(on_records) and gain > 0 and not are_recordings:
        return MatchRule.CHANGE
    return MatchRule.EFFECT if 2 * at_once > pairs else MatchRule.ACTION
