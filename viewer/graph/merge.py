"""Merges runs that share a start into trees. The result does not depend on the order of the runs given."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import networkx as nx

from viewer.graph.match import Cursor, Matching, end_key, masked_steps, step_keys, take_common
from viewer.graph.tree import Branch, Environment, Tree, natural_key, run_order
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.model.transcript import Steps

_OWN_READERS = ("transcript", "manifest", "seed-state")


def _environment_of(run: Run) -> bytes:
    return run.summary.section_digests[Category.ENVIRONMENT]


def _start_of(run: Run) -> Hashable:
    """Another tool's log that shows no task or prompt does not show that it shares a start with any other."""
    reader = run.provenance.reader
    is_foreign = reader is not None and reader[0] not in _OWN_READERS
    return run if is_foreign and run.summary.task_id is None else run.summary.task_key


def group_by_start(runs: Iterable[Run], split_by_environment: bool = False) -> list[list[Run]]:
    groups: dict[Hashable, list[Run]] = defaultdict(list)
    for run in runs:
        groups[_start_of(run), split_by_environment and _environment_of(run)].append(run)

    def task_order(group: list[Run]) -> list[str]:
        summary = group[0].summary
        names = (summary.task_name or summary.task_id, *summary.task_key)
        return [*(natural_key(text or "") for text in names), *run_order(group[0])]

    return sorted((sorted(group, key=run_order) for group in groups.values()), key=task_order)


def build_trees(runs: Iterable[Run], matching: Matching, split_by_environment: bool = False) -> list[Tree]:
    return [build_tree(group, matching) for group in group_by_start(runs, split_by_environment)]


def build_tree(runs: list[Run], matching: Matching) -> Tree:
    """`runs` must be in `run_order`, which becomes the order of the lanes."""
    tree = Tree(runs, matching, nx.DiGraph(), Branch(1, 0, runs))
    environments: dict[bytes, list[Run]] = defaultdict(list)
    for run in runs:
        environments[_environment_of(run)].append(run)
    tree.graph.add_edges_from((Environment(members), tree.trunk) for members in environments.values())
    steps = {run: masked_steps(run, matching.masks) for run in runs}
    if any(one.has_batches() for one in steps.values()):
        _merge_batches(tree, {run: Cursor(steps[run], matching.rule) for run in runs})
    else:
        _merge_sequences(tree, steps)
    return tree


def _merge_sequences(tree: Tree, steps: dict[Run, Steps]) -> None:
    """Where no run has a choice of next step, the tree is that of their common prefixes."""
    rule = tree.matching.rule
    # Each ends in a tuple, which equals no step's key.
    keys = {run: [*step_keys(one, rule), (end_key(one, rule),)] for run, one in steps.items()}
    pending, edges = [tree.trunk], []
    while pending:
        branch = pending.pop()
        own = [keys[run] for run in branch.runs]
        if len(own) > 1:
            while branch.last < len(own[0]) and len({each[branch.last] for each in own}) == 1:
                branch.last += 1
        if len(own) == 1 or branch.last == len(own[0]):
            branch.last = len(own[0]) - 1
            continue
        ways: dict[Hashable, list[Run]] = {}
        for run, each in zip(branch.runs, own, strict=True):
            ways.setdefault(each[branch.last], []).append(run)
        for members in ways.values():
            pending.append(Branch(branch.last + 1, branch.last, members))
            edges.append((branch, pending[-1]))
    tree.graph.add_edges_from(edges)


def _merge_batches(tree: Tree, cursors: dict[Run, Cursor]) -> None:
    rank = {run: at for at, run in enumerate(tree.runs)}
    pending = [tree.trunk]
    while pending:
        branch = pending.pop()
        ways = _extend(branch, cursors, tree.matching)
        for key, members in sorted(ways, key=lambda way: rank[way[1][0]]):
            child = Branch(branch.last + 1, branch.last, members)
            tree.graph.add_edge(branch, child)
            if key is not None:
                _advance(child, key, cursors)
                pending.append(child)
    for run, cursor in cursors.items():
        if run.transcript.steps.has_batches() and (order := cursor.taken + cursor.rest()) != sorted(order):
            tree.reordered[run] = order


def _advance(branch: Branch, key: bytes, cursors: dict[Run, Cursor]) -> None:
    for run in branch.runs:
        cursors[run].take(key)
    branch.last += 1


def _extend(branch: Branch, cursors: dict[Run, Cursor], matching: Matching) -> list[tuple[bytes | None, list[Run]]]:
    """Lengthens the branch while its runs agree. Returns the ways they then go, where None is ending."""
    if len(branch.runs) == 1:
        branch.last = branch.runs[0].step_count
        return []
    branch.last += sum(1 for _ in take_common([cursors[run] for run in branch.runs], lambda _: 0))
    ways = _ways(branch.runs, cursors, matching)
    return ways if len(ways) > 1 else []


def _ways(runs: list[Run], cursors: dict[Run, Cursor], matching: Matching) -> list[tuple[bytes | None, list[Run]]]:
    able: dict[bytes, list[Run]] = {}
    ending: dict[bytes, list[Run]] = {}
    has_choice = False
    for run in runs:
        offers = cursors[run].offers
        has_choice = has_choice or len(offers) > 1
        for key in offers:
            able.setdefault(key, []).append(run)
        if not offers:
            ending.setdefault(end_key(masked_steps(run, matching.masks), matching.rule), []).append(run)
    ways: list[tuple[bytes | None, list[Run]]] = [(None, members) for members in ending.values()]
    if not has_choice:
        return ways + list(able.items())
    # Follow the call that most runs can make next. Ties go by key, except that a lone run keeps its own order.
    while able:
        key = min(
            able,
            key=lambda call: (-len(able[call]), len(able[call]) == 1 and cursors[able[call][0]].offers[call], call),
        )
        members = able.pop(key)
        ways.append((key, members))
        for run in members:
            for other in cursors[run].offers.keys() - {key}:
                able[other].remove(run)
                if not able[other]:
                    del able[other]
    return ways
