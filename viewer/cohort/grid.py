"""One task's runs against their aligned steps, so that work shared after a fork lines up."""

from collections.abc import Sequence
from dataclasses import dataclass

from viewer.cohort.splits import step_tool
from viewer.compare.alignment import stretches
from viewer.graph.match import Matching
from viewer.graph.merge import build_tree
from viewer.graph.tracks import Track, tracks_of
from viewer.graph.tree import Tree, run_order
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
    tracks = tracks_of(runs, matching)[1]
    columns: list[Column] = []
    for run in lanes:
        track, trunk = tracks[run], min(tree.trunk.last, len(columns))
        order = _in_tree_order(tree, run, track, [column.key for column in columns[:trunk]])
        merged = columns[:trunk]
        for column, at in zip(merged, order, strict=False):
            column.steps[run] = track.numbers[at - 1]
        existing = list(range(trunk + 1, len(columns) + 1))
        for same, old, new in stretches(existing, order[trunk:], [column.key for column in columns], track.keys):
            merged += [columns[at - 1] for at in old]
            steps = [track.numbers[at - 1] for at in new]
            if same:
                for at, step in zip(old, steps, strict=True):
                    columns[at - 1].steps[run] = step
            else:
                merged += [
                    Column(track.keys[at - 1], step_tool(run, step, tree.rule), {run: step})
                    for at, step in zip(new, steps, strict=True)
                ]
        columns = merged
    return Grid(lanes, columns, tree.trunk.last)


def _in_tree_order(tree: Tree, run: Run, track: Track, trunk: list[bytes]) -> list[int]:
    """The track's keys, counted from 1. Under `change` one step may have several, of which the trunk has only some."""
    by_step: dict[int, list[int]] = {}
    for at, step in enumerate(track.numbers, 1):
        by_step.setdefault(step, []).append(at)
    order = []
    for position in range(tree.length(run)):
        left, wanted = by_step[tree.step_of(run, position + 1)], trunk[position : position + 1]
        order.append(next((at for at in left if track.keys[at - 1] in wanted), left[0]))
        left.remove(order[-1])
    return order
