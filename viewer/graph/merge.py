"""Merges runs that share a start into trees. The result does not depend on the order of the runs given."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import networkx as nx

from viewer.graph.match import Cursor, Matching, MatchRule, take_common
from viewer.graph.tracks import Track, tracks_of
from viewer.graph.tree import Branch, Environment, Tree, natural_key, run_order
from viewer.model.run import Run
from viewer.model.sections import Category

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
    used, tracks = tracks_of(runs, matching)
    tree = Tree(runs, matching, nx.DiGraph(), Branch(1, 0, runs), used.rule)
    environments: dict[bytes, list[Run]] = defaultdict(list)
    for run in runs:
        environments[_environment_of(run)].append(run)
    tree.graph.add_edges_from((Environment(members), tree.trunk) for members in environments.values())
    if used.rule is MatchRule.CHANGE or any(track.steps.has_batches() for track in tracks.values()):
        _merge_batches(tree, tracks)
    else:
        _merge_sequences(tree, tracks)
    return tree


def _merge_sequences(tree: Tree, tracks: dict[Run, Track]) -> None:
    """Where no run has a choice of next step, the tree is that of their common prefixes."""
    # Each ends in a tuple, which equals no step's key.
    keys = {run: [*track.keys, (track.end,)] for run, track in tracks.items()}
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


def _merge_batches(tree: Tree, tracks: dict[Run, Track]) -> None:
    cursors = {run: track.cursor() for run, track in tracks.items()}
    rank = {run: at for at, run in enumerate(tree.runs)}
    pending = [tree.trunk]
    while pending:
        branch = pending.pop()
        ways = _extend(branch, cursors, tracks, tree.rule)
        for key, members in sorted(ways, key=lambda way: rank[way[1][0]]):
            child = Branch(branch.last + 1, branch.last, members)
            tree.graph.add_edge(branch, child)
            if key is not None:
                _advance(child, key, cursors)
                pending.append(child)
    for run, cursor in cursors.items():
        order = cursor.taken + cursor.rest()
        if tree.rule is MatchRule.CHANGE or order != sorted(order):
            tree.reordered[run] = [tracks[run].numbers[at - 1] for at in order]


def _advance(branch: Branch, key: bytes, cursors: dict[Run, Cursor]) -> None:
    for run in branch.runs:
        cursors[run].take(key)
    branch.last += 1


def _extend(
    branch: Branch, cursors: dict[Run, Cursor], tracks: dict[Run, Track], rule: MatchRule
) -> list[tuple[bytes | None, list[Run]]]:
    """Lengthens the branch while its runs agree. Returns the ways they then go, where None is ending."""
    if len(branch.runs) == 1:
        branch.last = len(tracks[branch.runs[0]].numbers)
        return []
    own = [cursors[run] for run in branch.runs]
    # Shared changes are taken in the order in which the first run made them.
    branch.last += sum(
        1 for _ in take_common(own, lambda key: own[0].offers[key][0] if rule is MatchRule.CHANGE else 0)
    )
    ways = _ways(branch.runs, cursors, tracks)
    return ways if len(ways) > 1 else []


def _ways(
    runs: list[Run], cursors: dict[Run, Cursor], tracks: dict[Run, Track]
) -> list[tuple[bytes | None, list[Run]]]:
    able: dict[bytes, list[Run]] = {}
    ending: dict[bytes, list[Run]] = {}
    has_choice = False
    for run in runs:
        offers = cursors[run].offers
        has_choice = has_choice or len(offers) > 1
        for key in offers:
            able.setdefault(key, []).append(run)
        if not offers:
            ending.setdefault(tracks[run].end, []).append(run)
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
