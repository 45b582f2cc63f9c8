"""One task's runs against their aligned steps, so that work shared after a fork lines up."""

from collections.abc import Sequence
from dataclasses import dataclass

from viewer.compare.alignment import stretches
from viewer.graph.match import Matching, masked_steps, step_keys
from viewer.graph.merge import build_tree
from viewer.graph.tree import run_order
from viewer.model.run import Run


@dataclass(slots=True)
class Column:
    """One step, under the match rule, with its number in each run that makes it there."""

    key: bytes
    tool: str
    steps: dict[Run, int]


@dataclass
class Grid:
    # In the order of the tree's lanes, so that runs which stay together are neighbours.
    runs: list[Run]
    columns: list[Column]
    # How many columns, from the first, every run shares before any parts.
    trunk: int


def step_grid(runs: Sequence[Run], matching: Matching) -> Grid:
    tree = build_tree(sorted(runs, key=run_order), matching)
    lanes = [run for branch in tree.branches if not tree.children(branch) for run in branch.runs]
    columns: list[Column] = []
    for run in lanes:
        steps = masked_steps(run, matching.masks)
        keys = step_keys(steps, matching.rule)
        order = [tree.step_of(run, position) for position in range(1, len(steps) + 1)]
        trunk = min(tree.trunk.last, len(columns))
        merged = columns[:trunk]
        for column, step in zip(merged, order, strict=False):
            column.steps[run] = step
        existing = list(range(trunk + 1, len(columns) + 1))
        for same, old, new in stretches(existing, order[trunk:], [column.key for column in columns], keys):
            merged += [columns[at - 1] for at in old]
            if same:
                for at, step in zip(old, new, strict=True):
                    columns[at - 1].steps[run] = step
            else:
                merged += [Column(keys[step - 1], steps.names[step - 1], {run: step}) for step in new]
        columns = merged
    return Grid(lanes, columns, tree.trunk.last)
