"""Trees as indented text."""

from collections.abc import Sequence
from itertools import groupby

from viewer.cli.terminal import badge, say
from viewer.graph.deeds import deeds_of
from viewer.graph.labels import environment_names, step_name, way_details
from viewer.graph.match import Matching, MatchRule
from viewer.graph.names import shortened
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Integrity
from viewer.present.activity import at_steps
from viewer.present.describe import position_unit
from viewer.present.story import tree_lead
from viewer.text import count, listed, one_line

_LONGEST_LABEL = 70


def show_trees(trees: Sequence[Tree], matching: Matching, may_read: bool = True) -> None:
    for tree in trees:
        say((tree.title, "bold"), f"  {count(len(tree.runs), 'run')}")
        lead = tree_lead(tree, may_read=may_read)
        say(" ".join([lead.headline, *lead.details]))
        say((f"{count(len(tree.environments), 'environment')}: {listed(environment_names(tree))}", "dim"))
        _show_branches(tree)
        say()
    say((f"{count(len(trees), 'tree')} · {matching}", "dim"))


def _steps(tree: Tree, branch: Branch, detail: str) -> str:
    names = groupby(step_name(tree, branch, position) for position in range(branch.first, branch.last + 1))
    parts = [
        one_line(name, 40) + (f" ×{repeats}" if (repeats := len(list(group))) > 1 else "") for name, group in names
    ]
    parts[0] += f" ({detail})" if detail else ""
    if tree.rule is MatchRule.CHANGE:
        return ", ".join(_change(tree, branch, position) for position in range(branch.first, branch.last + 1)) + (
            f" ({detail})" if detail else ""
        )
    span = f"step {branch.first}" if len(branch) == 1 else f"steps {branch.first}–{branch.last}"
    return f"{span}: " + ", ".join(parts if len(parts) <= 6 else [*parts[:4], "…", parts[-1]])


def _change(tree: Tree, branch: Branch, position: int) -> str:
    steps = [tree.step_of(run, position) for run in branch.runs]
    return f"{deeds_of(branch.runs[0]).label(steps[0])} at {at_steps(list(dict.fromkeys(map(str, steps))))}"


def _show_branches(tree: Tree) -> None:
    ending = "no other change" if tree.rule is MatchRule.CHANGE else "ends"
    names = dict(zip(tree.runs, shortened([run.label for run in tree.runs], _LONGEST_LABEL), strict=True))
    pending = [(tree.trunk, "  ", "  ", "")]
    while pending:
        branch, first_indent, indent, detail = pending.pop()
        if len(branch) or branch is not tree.trunk:
            say(first_indent, _steps(tree, branch, detail) if len(branch) else ending)
        children = tree.children(branch)
        if not children:
            for run in branch.runs:
                summary, is_broken = run.summary, run.integrity is Integrity.BROKEN
                outcome = (
                    f"{summary.outcome_mark} {names[run]}",
                    {True: "green", False: "red", None: ""}[summary.believed],
                )
                say(
                    indent,
                    outcome,
                    f" · outcome {summary.outcome_text}",
                    (" · seal broken" if is_broken else "", "bold red"),
                )
            continue
        say(indent, (f"◇ fork after {position_unit(tree)} {branch.last} ", "bold"), *map(badge, tree.drift_at(branch)))
        details = way_details(tree, branch, always=tree.rule is not MatchRule.CHANGE)
        for child in reversed(children):
            corner, rail = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
            pending.append((child, indent + corner, indent + rail, details.get(child, "")))
