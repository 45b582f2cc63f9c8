"""The marks along one branch, before they have places: its steps, folded stretches and sub-agents' calls."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from viewer.graph.doings import Did, Doings
from viewer.graph.scene import FAILURES, NOTABLE, Mark, Node, Rank, Shape
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Run
from viewer.text import count

T = TypeVar("T")
_MOST_FLAGGED = 6
_MOST_CHANGES_KEPT = 4
_MOST_AGENTS_KEPT = 4
_SHORTEST_FOLD = 6


def step_marks(
    tree: Tree, branch: Branch, doings: Doings | None, is_folded: bool, opened: Container[tuple[Run, int]]
) -> list[Mark]:
    runs, positions = tuple(branch.runs), range(branch.first, branch.last + 1)
    names, flags = _column(tree, runs[0], positions, runs[0].transcript.steps.names), _flags(tree, branch, positions)
    by_run = [_dids(tree, run, positions, doings) for run in runs] if doings else []
    dids = list(zip(*by_run, strict=True))
    lasting = [row for row, some in enumerate(dids) if any(did and did.is_lasting for did in some)]
    agents = [row for row, some in enumerate(dids) if is_folded and any(did and did.inner for did in some)]
    # The last change to each thing, which is the one that links join.
    distinct = {tuple(did and did.label for did in dids[row]): row for row in lasting}
    kept = [*list(distinct.values())[:_MOST_CHANGES_KEPT], *agents[:_MOST_AGENTS_KEPT]]
    kept += [row for row in agents if any((run, tree.step_of(run, positions[row])) in opened for run in runs)]
    marks = []
    for start, end in _stretches(flags, kept) if is_folded else pairwise(range(len(positions) + 1)):
        if end - start == 1:
            position = positions[start]
            mark = Mark(Node(Shape.STEP, tree, branch, position, position, runs), text=names[start], flags=flags[start])
            if dids:
                _show_effect(mark, [did for did in dids[start] if did])
        else:
            node = Node(Shape.FOLD, tree, branch, positions[start], positions[end - 1], runs)
            mark = Mark(node, text=count(end - start, "step"))
            for found in set(flags[start:end]):
                mark.flags |= found
            if inside := sum(start <= row < end for row in lasting):
                mark.detail, mark.rank = count(inside, "change"), Rank.LASTING
        marks.append(mark)
    return marks


def with_calls(marks: list[Mark], doings: Doings, opened: Container[tuple[Run, int]]) -> Iterator[Mark]:
    """Each step whose sub-agent is unfolded is followed by the sub-agent's calls."""
    for mark in marks:
        yield mark
        node = mark.node
        if not (mark.did and mark.did.inner):
            continue
        for run in node.runs:
            step = node.tree.step_of(run, node.first)
            if (run, step) in opened and (own := doings.steps[run.content_sha256][step - 1]) and own.inner:
                # Its changes are now drawn where they were made.
                mark.did, mark.rank = own._replace(role=own.role.DELEGATE, is_lasting=False), Rank.TELLING
                mark.notes, mark.flags, mark.is_open = (), mark.flags & ~FAILURES | own.failure, True
                for did in own.inner:
                    call = Mark(Node(Shape.STEP, node.tree, node.branch, node.first, node.first, (run,), did.address))
                    _show_effect(call, [did])
                    yield call
                break


def _column(tree: Tree, run: Run, positions: range, values: Sequence[T]) -> Sequence[T]:
    if run in tree.reordered:
        return [values[tree.step_of(run, position) - 1] for position in positions]
    return values[positions.start - 1 : positions.stop - 1]


def _flags(tree: Tree, branch: Branch, positions: range) -> list[int]:
    """For each position, the flags of any run through it."""
    flags = [0] * len(positions)
    for run in branch.runs:
        own = _column(tree, run, positions, run.transcript.steps.flags)
        if any(own):
            flags = [before | found for before, found in zip(flags, own, strict=True)]
    return flags


def _dids(tree: Tree, run: Run, positions: range, doings: Doings) -> Sequence[Did | None]:
    dids = _column(tree, run, positions, doings.steps[run.content_sha256])
    if not (changes := doings.changes.get(run.content_sha256)):
        return dids
    rows: dict[int, list[int]] = defaultdict(list)
    for row, position in enumerate(positions):
        rows[tree.step_of(run, position)].append(row)
    dids = list(dids)
    for step, some in rows.items():
        made = changes.get(step, [])
        # The tree does not say which of a step's changes lie on which side of a fork.
        if made and len(made) != len(some):
            made = [made[0]._replace(label=f"one of {count(len(made), 'change')}", detail="")] * len(some)
        for row, did in zip(some, made, strict=False):
            dids[row] = did
    return dids


def _show_effect(mark: Mark, dids: list[Did]) -> None:
    """Runs that share a step may have fared differently in it. It is drawn by the one that did most."""
    if not dids:
        return
    did = mark.did = max(dids, key=lambda each: (each.is_lasting, each.role))
    if all(other.label == did.label for other in dids):
        mark.text = did.label
        mark.detail = did.detail if all(other.detail == did.detail for other in dids) else ""
    mark.rank = Rank.LASTING if did.is_lasting else Rank.TELLING if did.inner else Rank.ORDINARY
    mark.flags &= ~FAILURES
    for other in dids:
        for call in (other, *other.inner):
            mark.flags |= call.failure
    shares = {"A lasting change": sum(d.is_lasting for d in dids), "Failed": sum(bool(d.failure) for d in dids)}
    mark.notes = tuple(
        what + ("." if some == len(dids) else f" in {some:,} of {count(len(dids), 'run')}.")
        for what, some in shares.items()
        if some
    )
    if did.note:
        mark.notes += (did.note,)


def _stretches(flags: list[int], kept: list[int]) -> Iterator[tuple[int, int]]:
    """Half-open ranges of steps, each drawn as one mark. The ends, and the first steps that matter, stay unfolded."""
    size = len(flags)
    flagged = [row for row, found in enumerate(flags) if found & NOTABLE]
    alone = [0, size - 1, *flagged[:_MOST_FLAGGED], *kept] if size else []
    cuts = {*alone, *(row + 1 for row in alone)}
    cuts |= {row for start, end in pairwise(sorted(cuts)) if end - start < _SHORTEST_FOLD for row in range(start, end)}
    return pairwise(sorted(cuts))
