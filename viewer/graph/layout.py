"""Lays trees out left to right like a transit map: a lane for each branch, with long stretches folded."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from viewer.graph.labels import environment_names, short_names, step_name, way_details
from viewer.graph.scene import (
    BADGE_SIZE,
    FORK_RADIUS,
    LABEL_INSET,
    STEP_RADIUS,
    Caption,
    Face,
    Lane,
    Mark,
    Measure,
    Node,
    Scene,
    Shape,
    estimated_width,
)
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Integrity, Run
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag
from viewer.text import count, one_line, show_value

_ROW = 88
_OUTCOME_PITCH = 34
_ENVIRONMENT_PITCH = 52
_GAP = 26
_BEND = 62
_TIGHT_GAP = 14
_TIGHT_BEND = 46
_PILL_PADDING = 28
_TITLE_ROOM = 90
_GRID_ASPECT = 1.7
_MOST_ENVIRONMENTS = 8
_MOST_OUTCOMES = 5
_MOST_UNFOLDED = 4
_MOST_FLAGGED = 6
_LONGEST_NAME = 32
# Each detail is a read from disk, so very large drawings leave them to the tooltips.
_MOST_DETAILED_BRANCHES = 3000
# By compactness: the longest detail, and whether a step whose tool already tells it apart gets one.
_DETAILS = {False: (30, True), True: (20, False)}
NOTABLE = StepFlag.ALTERED | StepFlag.GAP | StepFlag.BYPASS | StepFlag.TRANSITION | StepFlag.CUT


@dataclass(frozen=True)
class Folding:
    everything_unfolded: bool = False
    # Branches drawn the other way from the rest.
    toggled: frozenset[Branch] = frozenset()
    # Draw only this branch and what follows it.
    focus: Branch | None = None
    # Narrower, for a pane that the full drawing would not fit: a folded branch names only its first step.
    is_compact: bool = False

    def is_unfolded(self, branch: Branch) -> bool:
        return self.everything_unfolded != (branch in self.toggled)


def lay_out(trees: Sequence[Tree], folding: Folding | None = None, measure: Measure = estimated_width) -> Scene:
    """Several trees go in a grid, each under its title."""
    folding = folding or Folding()
    is_detailed = sum(len(tree.graph) for tree in trees) <= _MOST_DETAILED_BRANCHES
    cells = []
    for tree in trees:
        cell = Scene(is_compact=folding.is_compact)
        if len(trees) > 1:
            cell.captions.append(Caption(0, _TITLE_ROOM - 8, one_line(tree.title, 60), Face.TITLE))
            cell.height = _TITLE_ROOM
        _TreeLayout(cell, tree, folding, measure, is_detailed).place()
        reaches = (caption.x + measure(caption.text, caption.face) for caption in cell.captions)
        cell.width = max((*(mark.reach for mark in cell.marks), *reaches))
        cells.append(cell)
    return cells[0] if len(cells) == 1 else _in_grid(cells, folding.is_compact)


def _in_grid(cells: list[Scene], is_compact: bool) -> Scene:
    scene = Scene(is_compact=is_compact)
    pitch = max((cell.width for cell in cells), default=0) + _BEND
    columns = max(round(math.sqrt(sum(cell.height for cell in cells) * _GRID_ASPECT / pitch)), 1)
    for first in range(0, len(cells), columns):
        row = cells[first : first + columns]
        # Seen whole, the grid is small while its titles keep their size.
        scene.height += min(columns * _TITLE_ROOM / 3, 3 * _TITLE_ROOM)
        for column, cell in enumerate(row):
            scene.take(cell, column * pitch, scene.height)
        scene.height += max(cell.height for cell in row)
    return scene


def step_flags(tree: Tree, branch: Branch) -> list[int]:
    """For each position of a branch, the flags of any run through it."""
    flags = [0] * len(branch)
    for run in branch.runs:
        column = run.transcript.steps.flags
        if any(column):
            for row, position in enumerate(range(branch.first, branch.last + 1)):
                flags[row] |= column[tree.step_of(run, position) - 1]
    return flags


class _TreeLayout:
    def __init__(self, scene: Scene, tree: Tree, folding: Folding, measure: Measure, is_detailed: bool) -> None:
        self._scene, self._tree, self._folding, self._measure = scene, tree, folding, measure
        self._is_detailed = is_detailed
        self._root = folding.focus if folding.focus is not None and folding.focus in tree.graph else tree.trunk
        self._names = short_names(tree.runs)
        self._ys: dict[Branch, float] = {}

    def place(self) -> None:
        branches = self._in_order()
        lanes_height = self._assign_rows(branches)
        is_whole = self._root is self._tree.trunk
        half = (min(len(self._tree.environments), _MOST_ENVIRONMENTS) * _ENVIRONMENT_PITCH) / 2 if is_whole else 0
        shift = self._scene.height + max(0.0, half + 24 - self._ys[self._root])
        self._ys = {branch: y + shift for branch, y in self._ys.items()}
        root_y = self._ys[self._root]
        self._scene.height = max(shift + lanes_height, root_y + half)
        starts = {self._root: (self._place_environments(root_y) if is_whole else 0.0, root_y, "")}
        for branch in branches:
            lane = self._place_branch(branch, *starts.pop(branch))
            children = self._tree.children(branch)
            details = (
                way_details(self._tree, branch, *_DETAILS[self._folding.is_compact])
                if children and self._is_detailed
                else {}
            )
            starts |= {child: (lane.end_x, lane.y, details.get(child, "")) for child in children}

    def _in_order(self) -> list[Branch]:
        ordered, pending = [], [self._root]
        while pending:
            ordered.append(pending.pop())
            pending += reversed(self._tree.children(ordered[-1]))
        return ordered

    def _assign_rows(self, branches: list[Branch]) -> float:
        height = 0.0
        for branch in branches:
            if not self._tree.children(branch):
                room = _ROW + _OUTCOME_PITCH * (len(_outcome_groups(branch.runs)) - 1)
                self._ys[branch] = height + room / 2 + 8
                height += room
        for branch in reversed(branches):
            if children := self._tree.children(branch):
                self._ys[branch] = (self._ys[children[0]] + self._ys[children[-1]]) / 2
        return height

    def _add(self, node: Node, left: float, y: float, width: float, text: str = "") -> Mark:
        mark = Mark(node, left + width / 2, y, width, text, reach=left + width)
        self._scene.marks.append(mark)
        return mark

    def _place_environments(self, trunk_y: float) -> float:
        tree = self._tree
        groups = [(name, node.runs) for name, node in zip(environment_names(tree), tree.environments, strict=True)]
        badges = (Category.ENVIRONMENT,) if len(groups) > 1 else ()
        if len(groups) > _MOST_ENVIRONMENTS:
            rest = groups[_MOST_ENVIRONMENTS - 1 :]
            groups[_MOST_ENVIRONMENTS - 1 :] = [(f"{len(rest):,} more", [run for _, runs in rest for run in runs])]
        if self._folding.is_compact:
            groups = [(name.replace(" ", "\n", 1) if len(name) > 13 else name, runs) for name, runs in groups]
        lines = [line for name, _ in groups for line in name.split("\n")]
        face = Face.CODE if len(lines) == len(groups) else Face.DETAIL
        width = max(self._measure(line, face) for line in lines) + 22 + (BADGE_SIZE + 6) * len(badges)
        width = max(width, 84)
        trunk_x = width + (14 if not badges else 30 if self._folding.is_compact else 52)
        top = trunk_y - (len(groups) - 1) * _ENVIRONMENT_PITCH / 2
        self._scene.captions.append(Caption(2, top - 28, "environments" if badges else "environment", Face.NUMBER))
        for row, (name, runs) in enumerate(groups):
            y = top + row * _ENVIRONMENT_PITCH
            self._add(Node(Shape.ENVIRONMENT, tree, tree.trunk, 0, 0, tuple(runs)), 0, y, width, name).badges = badges
            self._scene.lanes.append(Lane(tree, None, tuple(runs), width, y, trunk_x, trunk_y, trunk_x))
        return trunk_x

    def _place_branch(self, branch: Branch, start_x: float, start_y: float, detail: str) -> Lane:
        tree, y, runs = self._tree, self._ys[branch], tuple(branch.runs)
        is_tight = self._folding.is_compact and not self._folding.is_unfolded(branch)
        gap = _TIGHT_GAP if is_tight else _GAP
        bend_x = start_x if branch is self._root else start_x + (_TIGHT_BEND if self._folding.is_compact else _BEND)
        lane = Lane(tree, branch, runs, start_x, start_y, bend_x, y, bend_x)
        self._scene.lanes.append(lane)
        names = [step_name(tree, branch, position) for position in range(branch.first, branch.last + 1)]
        flags = step_flags(tree, branch)
        x, labels_end, last_name = bend_x - 8 - 4 * is_tight, bend_x - 12, None
        for start, end in self._stretches(branch, names, flags, is_tight):
            shape = Shape.STEP if end - start == 1 else Shape.FOLD
            node = Node(shape, tree, branch, branch.first + start, branch.first + end - 1, runs)
            name = one_line(names[start], _LONGEST_NAME)
            if shape is Shape.FOLD:
                text = (
                    f"{name} ×{end - start:,}"
                    if len(set(names[start:end])) == 1 and not is_tight
                    else count(end - start, "step")
                )
                mark = self._add(node, x + gap, y, self._measure(text, Face.NAME) + _PILL_PADDING, text)
                last_name = None
            else:
                is_labelled = name != last_name and not (is_tight and start)
                left = max(x + gap, labels_end + 14) if is_labelled else x + gap
                mark = self._add(node, left, y, 2 * STEP_RADIUS, name if is_labelled else "")
                mark.detail, last_name = detail if start == 0 else "", name
                if is_labelled:
                    label = max(self._measure(name, Face.NAME), self._measure(mark.detail, Face.DETAIL))
                    labels_end = mark.reach = max(mark.x - LABEL_INSET + label, mark.reach)
            for row in range(start, end):
                mark.flags |= flags[row]
            # Step numbers and flags sit under the mark, and long ones need more room than it does.
            under = self._measure(mark.number, Face.NUMBER) / 2 + (16 if mark.flags & NOTABLE else 0)
            x = mark.x + max(mark.width / 2, under - 8)
            lane.marks.append(mark)
        if tree.children(branch):
            badges = tuple(tree.drift_at(branch))
            half = len(badges) * (BADGE_SIZE + 2) / 2
            centre = max(x + gap + FORK_RADIUS, labels_end + 8 + half)
            if self._folding.is_compact:
                centre = max(x + gap + max(FORK_RADIUS, 2 * half - 14), labels_end - 4)
            node = Node(Shape.FORK, tree, branch, branch.last, branch.last, runs)
            self._add(node, centre - FORK_RADIUS, y, 2 * FORK_RADIUS).badges = badges
            lane.end_x = centre
        else:
            self._place_outcomes(lane, branch, x + gap, labels_end)
        return lane

    def _stretches(
        self, branch: Branch, names: list[str], flags: list[int], is_tight: bool
    ) -> Iterator[tuple[int, int]]:
        """Half-open ranges of the branch's steps, each drawn as one mark."""
        size = len(names)
        if self._folding.is_unfolded(branch) or not size:
            return pairwise(range(size + 1))
        # The step that made a fork, and steps where something went wrong, are never folded away.
        alone = [0] * (branch is not self._tree.trunk)
        alone += [row for row, found in enumerate(flags) if found & NOTABLE.value][:_MOST_FLAGGED]
        fixed = {0, size, *alone, *(row + 1 for row in alone)}
        cuts, row = set(fixed), 0
        for _, repeats in groupby(names):
            cuts.add(row := row + len(list(repeats)))
        if is_tight:
            cuts = set(range(size + 1)) if size <= _MOST_UNFOLDED else fixed | {1}
        elif len(cuts) - 1 > _MOST_UNFOLDED:
            cuts = fixed | {1, size - 1}
        cuts |= {start + 1 for start, end in pairwise(sorted(cuts)) if end - start == 2}
        return pairwise(sorted(cuts))

    def _place_outcomes(self, lane: Lane, branch: Branch, left: float, labels_end: float) -> None:
        groups = _outcome_groups(branch.runs)
        lane.end_x = left = max(left, labels_end + 6) if len(groups) > 1 else left
        # Runs that never part can still have drifted from what most of them have.
        usual = {
            c: Counter(run.summary.section_digests[c] for run in branch.runs).most_common(1)[0][0] for c in Category
        }
        for row, runs in enumerate(groups):
            y = lane.y + (row - (len(groups) - 1) / 2) * _OUTCOME_PITCH
            text = self._outcome_text(runs)
            width = self._measure(text, Face.OUTCOME) + _PILL_PADDING
            node = Node(Shape.OUTCOME, self._tree, branch, branch.last, branch.last, tuple(runs))
            mark = self._add(node, left + (18 if len(groups) > 1 else 0), y, width, text)
            for run in runs:
                mark.flags |= run.transcript.steps.flags[-1]
            mark.badges = tuple(c for c in Category if any(run.summary.section_digests[c] != usual[c] for run in runs))
            # The room after the badges is for the verdict.
            mark.reach += (len(mark.badges) + 1 + bool(mark.flags & NOTABLE)) * (BADGE_SIZE + 4)
            if len(groups) > 1:
                end = mark.x - width / 2
                self._scene.lanes.append(Lane(self._tree, branch, tuple(runs), left, lane.y, end, y, end))

    def _outcome_text(self, runs: list[Run]) -> str:
        summary = runs[0].summary
        parts = [self._names[runs[0]] if len(runs) == 1 else count(len(runs), "run")]
        if len(runs) == 1 and type(summary.score) in (int, float):
            parts.append(show_value(round(summary.score, 3), 8))
        if runs[0].integrity is Integrity.BROKEN:
            parts.append("seal broken")
        return f"{summary.outcome_mark} {' · '.join(parts)}"


def _outcome_groups(runs: list[Run]) -> list[list[Run]]:
    """Each run alone, or, where many end together, by how they ended."""
    if len(runs) <= _MOST_OUTCOMES:
        return [[run] for run in runs]
    groups: dict[tuple[bool | None, bool], list[Run]] = defaultdict(list)
    for run in runs:
        groups[run.summary.succeeded, run.integrity is Integrity.BROKEN].append(run)
    return list(groups.values())
