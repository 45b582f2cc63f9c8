"""The `--json` shapes. Scripts depend on them: keys may be added, but never renamed, removed or given a new meaning."""

from viewer.compare.pair import Comparison
from viewer.graph.match import Matching, MatchRule
from viewer.graph.tree import Branch, Tree
from viewer.model.manifest import Json
from viewer.present.story import pair_lead, tree_lead
from viewer.report.comparison_json import details_json


def matching_json(matching: Matching) -> Json:
    return {"match": matching.rule, "masks": [{"kind": mask.kind, "text": mask.text} for mask in matching.masks]}


def tree_json(tree: Tree, may_read: bool = True) -> Json:
    lead = tree_lead(tree, may_read=may_read)
    return {
        "task": tree.task_id,
        "task_seed": tree.runs[0].summary.task_seed,
        "summary": lead.headline,
        "details": lead.details,
        "matched_by": tree.rule,
        "runs": sorted(run.id for run in tree.runs),
        "environments": len(tree.environments),
        # Ordered by id rather than by lane, so that renaming files changes nothing here.
        "forks": sorted(
            (
                {
                    "after_step": tree.fork_step(fork),
                    "branches": sorted(sorted(run.id for run in child.runs) for child in tree.children(fork)),
                    "drift": tree.drift_at(fork),
                    **_next_steps(tree, fork),
                }
                for fork in tree.forks
            ),
            key=lambda fork: (fork["after_step"], fork["branches"]),
        ),
    }


def _next_steps(tree: Tree, fork: Branch) -> Json:
    """Under `change`, each run's own step for the change with which it leaves the fork."""
    if tree.rule is not MatchRule.CHANGE:
        return {}
    steps = {
        run.id: tree.step_of(run, way.first) if len(way) else None for way in tree.children(fork) for run in way.runs
    }
    return {"next_steps": dict(sorted(steps.items()))}


def comparison_json(comparison: Comparison) -> Json:
    fork, lead = comparison.fork, pair_lead(comparison)
    own_steps = {"a": fork.a_step, "b": fork.b_step} if fork and comparison.rule.needs_effects else {}
    return {
        "a": comparison.a.id,
        "b": comparison.b.id,
        **matching_json(comparison.matching),
        "summary": lead.headline,
        "details": lead.details,
        "matched_by": comparison.rule,
        "shared": comparison.shared,
        "environment": comparison.environment,
        "prefix": comparison.prefix,
        "fork": fork and {"step": fork.step, "kind": fork.kind, **own_steps},
        "first_result_difference": comparison.first_result_difference,
        "messages_differ": comparison.messages_differ,
        "alignment": [row._asdict() for row in comparison.alignment],
        "drift": [
            {"category": item.category, "path": item.path, "change": item.change, "a": item.a, "b": item.b}
            for item in comparison.drift
        ],
        **details_json(comparison),
    }
