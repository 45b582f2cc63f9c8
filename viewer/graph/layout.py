"""Lays trees out left to right like a transit map: a lane for each branch, and steps as close as the room asks."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from viewer.graph import reference_lane as reference
from viewer.graph.doings import Doings
from viewer.graph.drifted import have_any_drifted, have_drifted
from viewer.graph.fitting import NARROWEST, ROOMY, USUAL, Stretch, fitting_pitch, least_width, tree_width
from viewer.graph.labels import environment_names, way_details
from viewer.graph.lettering import label_widths
from viewer.graph.match import MatchRule
from viewer.graph.names import short_names, task_names
from viewer.graph.scene import (
    ABOVE,
    BADGE_SIZE,
    BELOW,
    FORK_RADIUS,
    LEGIBLE_ZOOM,
    NAME_ROW,
    NOTABLE,
    Caption,
    Face,
    Lane,
    Mark,
    Measure,
    Node,
    Rank,
    Scene,
    Shape,
    estimated_width,
    step_width,
)
from viewer.graph.stops import step_marks, with_calls
from viewer.graph.tree import Branch, Tree
from viewer.model.run import Integrity, Run
from viewer.model.sections import Category
from viewer.text import count, show_value

_ROW = ABOVE + BELOW
_WIDEST_ROW = 170
_MOST_EXTRA_NAME_ROWS = 4
_OUTCOME_PITCH = 30
_ENVIRONMENT_PITCH = 44
_GAP = 8
_BEND = 36
_FAN = 18
_PILL_PADDING = 20
_TITLE_ROOM = 90
# Short lanes keep out of the corner that it covers.
_MINIMAP_ROOM = 180
_GRID_ASPECT = 1.7
_MOST_ENVIRONMENTS = 8
_MOST_OUTCOMES = 5
_LONGEST_UNFOLDED = 16
_MOST_FITTED_BRANCHES = 200
# Each detail is a read from disk, so very large drawings leave them to the tooltips.
_MOST_DETAILED_BRANCHES = 3000
_LONGEST_DETAIL = 24
# Width and height.
Room = tuple[float, float]


@dataclass(frozen=True)
class Folding:
    everything_unfolded: bool = False
    # Branches that the user folded or unfolded. The rest are folded if their steps would not fit.
    folded: frozenset[Branch] = frozenset()
    unfolded: frozenset[Branch] = frozenset()
    # Draw only this branch and what follows it.
    focus: Branch | None = None
    # The steps whose sub-agents are unfolded.
    opened: frozenset[tuple[Run, int]] = frozenset()

    def is_folded(self, branch: Branch, is_crowded: bool) -> bool:
        if branch in self.folded or branch in self.unfolded or self.everything_unfolded:
            return branch in self.folded
        return is_crowded and len(branch) > _LONGEST_UNFOLDED


def lay_out(
    trees: Sequence[Tree],
    folding: Folding | None = None,
    measure: Measure = estimated_width,
    doings: Doings | None = None,
    room: Room = (1000, 0),
    clean: Callable[[str], str] = str,
) -> Scene:
    """One tree is fitted to the room if it can be. Several go in a grid, each under its title.

    `clean` sees a run's name before it is cut.
    """
    folding = folding or Folding()
    is_detailed = sum(len(tree.graph) for tree in trees) <= _MOST_DETAILED_BRANCHES
    cells, titles = [], task_names(trees) if len(trees) > 1 else {}
    for tree in trees:
        cell = Scene()
        if len(trees) > 1:
            cell.captions.append(Caption(0, _TITLE_ROOM - 8, titles[tree], Face.TITLE))
            cell.height = _TITLE_ROOM
        is_fitted = len(trees) == 1 and len(tree.graph) <= _MOST_FITTED_BRANCHES
        layout = _TreeLayout(cell, tree, folding, measure, doings, short_names(tree.runs, clean))
        layout.place(room if is_fitted else None, is_detailed, is_alone=len(trees) == 1)
        cell.width = max((cell.width, *(each.x + measure(each.text, each.face) for each in cell.captions)))
        cells.append(cell)
    return cells[0] if len(cells) == 1 else _in_grid(cells)


def _in_grid(cells: list[Scene]) -> Scene:
    scene = Scene()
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


class _TreeLayout:
    def __init__(
        self, scene: Scene, tree: Tree, folding: Folding, measure: Measure, doings: Doings | None, names: dict[Run, str]
    ) -> None:
        self._scene, self._tree, self._folding, self._measure, self._doings = scene, tree, folding, measure, doings
        self._root = folding.focus if folding.focus is not None and folding.focus in tree.graph else tree.trunk
        self._names = names
        self._name_rows = 2
        self._children: dict[Branch, list[Branch]] = {}
        pending = [self._root]
        while pending:
            branch = pending.pop()
            self._children[branch] = tree.children(branch)
            pending += reversed(self._children[branch])

    def place(self, room: Room | None, is_detailed: bool, is_alone: bool) -> None:
        scene, root = self._scene, self._root
        longest = max(branch.last for branch in self._children) - root.first + 1
        environments = self._environments() if root is self._tree.trunk else []
        left = max((mark.width for mark in environments), default=0) + (_BEND * 0.6 if environments[1:] else _GAP)
        most_room = room[0] / LEGIBLE_ZOOM if room else 0
        is_crowded = left + longest * NARROWEST > most_room
        stretches = self._stretches(is_crowded, is_detailed)
        if not is_crowded and left + least_width(stretches.values()) > most_room:
            stretches = self._stretches(True, is_detailed)
        held = reference.expectations(root.runs, self._doings) if self._doings and is_alone else {}
        ys, top = self._rows(stretches, len(environments), room[1] if room else 0, bool(held))
        pitch, across = USUAL, 0.0
        if room:
            # A drawing that is too high is shown smaller, which leaves more room across.
            across = room[0] / min(max(room[1] / scene.height, LEGIBLE_ZOOM), 1) if room[1] else room[0]
            if tree_width(stretches.values(), USUAL / 2) > across - left:
                # Long runs need the room for their steps, unless they cannot fit anyway.
                keeps_names = longest <= _LONGEST_UNFOLDED or left + least_width(stretches.values()) > most_room
                for stretch in stretches.values():
                    stretch.squeeze(keeps_names)
            pitch = fitting_pitch(stretches.values(), left, across, most_room)
            if left + tree_width(stretches.values(), pitch) > most_room:
                across -= _MINIMAP_ROOM
        self._place_environments(environments, left, ys[root])
        starts = {root: (left, ys[root])}
        for branch, stretch in stretches.items():
            x, y = starts.pop(branch)
            own = pitch
            # Long runs keep one scale, so that their lengths compare. Short lanes use the room that they have.
            if room and longest <= _LONGEST_UNFOLDED and pitch < ROOMY:
                slack = 0 if self._children[branch] else across - x - stretch.bend - stretch.tail
                own = stretch.pitch_within(max(slack, stretch.length(pitch)), pitch)
            end = self._place_branch(branch, stretch, x, y, ys[branch], own)
            starts |= dict.fromkeys(self._children[branch], (end, ys[branch]))
        for lane in scene.lanes:
            # Nothing lies to the right of a run's end.
            if lane.branch and not self._children[lane.branch] and lane.overhang:
                lane.overhang = scene.width - lane.end_x
        if self._doings and is_alone:
            places = reference.places_of(scene, root.runs)
            scene.links += reference.lane_links(reference.neighbours(self._tree, root), self._doings, places)
            if held:
                right = max(scene.width, room[0] if room else 0)
                nearest = next(branch for branch, children in self._children.items() if not children).runs[0]
                made = [places.get((nearest, each.step or 0)) for each in held.get(nearest, ())]
                span = self._measure("expected", Face.BOLD) + _GAP, right
                lane = scene.reference = reference.reference_lane(self._tree, held, self._names, made, span, top)
                scene.links += reference.reference_links(lane, held, places, nearest)
                scene.width = max(right, lane.end_x + lane.overhang)
                scene.captions.append(Caption(0, top + 4, "expected", Face.BOLD))
            reference.note_links(scene.links)

    def _stretches(self, is_crowded: bool, is_detailed: bool) -> dict[Branch, Stretch]:
        """Parents before children, top lane first."""
        tree, stretches = self._tree, dict[Branch, Stretch]()
        parents: dict[Branch, Stretch] = {}
        details: dict[Branch, str] = {}
        marks_of = {branch: self._marks(branch, is_crowded) for branch in self._children}
        for branch, children in self._children.items():
            marks = marks_of[branch]
            # Long runs that go their own ways are told apart by what they changed, and not by how they began.
            is_own_way = len(branch) > _LONGEST_UNFOLDED and (branch.first == 1 or tree.rule is MatchRule.EFFECT)
            if marks and branch is not self._root and not is_own_way:
                marks[0].rank = max(marks[0].rank, Rank.TELLING)
                marks[0].detail = details.get(branch) or marks[0].detail
            folds = [mark for mark in marks if mark.node.shape is Shape.FOLD] if len(marks) != len(branch) else []
            for fold in folds:
                fold.width = self._measure(fold.text, Face.PLAIN) + _PILL_PADDING
                self._scene.folded.add(branch)
            ends = [self._fork(branch)] if children else self._outcomes(branch)
            tail = 0 if children else max(mark.reach for mark in ends) + (_FAN if ends[1:] else 0)
            labels = label_widths(marks[0], self._measure) if marks and marks[0].rank else (0, 0)
            # A name that stands beside a link starts further right.
            spare = 2.5 * _GAP if ends[1:] and self._doings else _GAP / 2
            least, bare = (label + spare - _overhang(ends) for label in labels)
            width = sum(fold.width + _GAP for fold in folds)
            last = label_widths(marks[-1], self._measure)[0] + 3 * _GAP - _overhang(ends) if marks else 0
            parent, steps = parents.get(branch), len(marks) - len(folds)
            stretch = Stretch(parent, marks, ends, steps, width, least, bare, last, tail, _BEND if parent else 0)
            stretches[branch] = stretch
            parents |= dict.fromkeys(children, stretch)
            if children and is_detailed:
                names = {way: marks_of[way][0].text for way in children if len(way)} if self._doings else None
                details |= way_details(tree, branch, _LONGEST_DETAIL, names is None, names)
        return stretches

    def _marks(self, branch: Branch, is_crowded: bool) -> list[Mark]:
        doings, opened = self._doings, self._folding.opened
        marks = step_marks(self._tree, branch, doings, self._folding.is_folded(branch, is_crowded), opened)
        return list(with_calls(marks, doings, opened)) if doings and opened else marks

    def _rows(
        self, stretches: dict[Branch, Stretch], environments: int, height: float, has_reference: bool
    ) -> tuple[dict[Branch, float], float]:
        """The height of each branch's lane, and of the reference's."""
        leaves = {
            b: max(len(stretches[b].ends) * _OUTCOME_PITCH - 2 * BELOW, 0) for b in stretches if not self._children[b]
        }
        gaps = len(leaves) + has_reference - 1
        height -= sum(leaves.values())
        extra_rows = int(min(max(height / (gaps + 1) - _ROW, 0) // NAME_ROW, _MOST_EXTRA_NAME_ROWS))
        self._name_rows += extra_rows
        least = _ROW + extra_rows * NAME_ROW
        row = max(min((height - least) / max(gaps, 1), _WIDEST_ROW), least)
        ys, y = {}, least - BELOW + row * has_reference
        for branch, extra in leaves.items():
            ys[branch] = y + extra / 2
            y += row + extra
        for branch, children in reversed(self._children.items()):
            if children:
                ys[branch] = (ys[children[0]] + ys[children[-1]]) / 2
        half = environments * _ENVIRONMENT_PITCH / 2
        shift = self._scene.height + max(0.0, half + 16 + _ROW * has_reference - ys[self._root])
        reference_y = self._scene.height + ABOVE
        self._scene.height = shift + max(y - row + BELOW, ys[self._root] + half)
        return {branch: y + shift for branch, y in ys.items()}, reference_y

    def _environments(self) -> list[Mark]:
        tree = self._tree
        groups = [(name, node.runs) for name, node in zip(environment_names(tree), tree.environments, strict=True)]
        if groups[1:] and not have_any_drifted(tree.runs, Category.ENVIRONMENT):
            groups = [("partly recorded", tree.runs)]
        badges = (Category.ENVIRONMENT,) if len(groups) > 1 else ()
        if len(groups) > _MOST_ENVIRONMENTS:
            rest = groups[_MOST_ENVIRONMENTS - 1 :]
            groups[_MOST_ENVIRONMENTS - 1 :] = [(f"{len(rest):,} more", [run for _, runs in rest for run in runs])]
        names = [name.replace(" ", "\n", 1) if len(name) > len("not recorded") else name for name, _ in groups]
        width = max(self._measure(line, Face.PLAIN) for name in names for line in name.split("\n"))
        width = max(width + 16 + (BADGE_SIZE + 4) * len(badges), self._measure("environment", Face.PLAIN))
        return [
            Mark(Node(Shape.ENVIRONMENT, tree, tree.trunk, 0, 0, tuple(runs)), width / 2, 0, width, name, badges=badges)
            for name, (_, runs) in zip(names, groups, strict=True)
        ]

    def _place_environments(self, marks: list[Mark], trunk_x: float, trunk_y: float) -> None:
        top = trunk_y - (len(marks) - 1) * _ENVIRONMENT_PITCH / 2
        if marks:
            self._scene.captions.append(
                Caption(0, top - 25, "environments" if marks[1:] else "environment", Face.PLAIN, marks[0].width)
            )
        for row, mark in enumerate(marks):
            mark.y = top + row * _ENVIRONMENT_PITCH
            self._scene.lanes.append(
                Lane(self._tree, None, mark.node.runs, mark.width, mark.y, trunk_x, trunk_y, trunk_x)
            )
        self._scene.marks += marks

    def _place_branch(
        self, branch: Branch, stretch: Stretch, start_x: float, start_y: float, y: float, pitch: float
    ) -> float:
        """Returns where its lane ends."""
        scene, ends = self._scene, stretch.ends
        x = bend_x = start_x + stretch.bend
        end_x = bend_x + stretch.length(pitch)
        scene.lanes.append(
            Lane(
                self._tree,
                branch,
                tuple(branch.runs),
                start_x,
                start_y,
                bend_x,
                y,
                end_x,
                stretch.marks,
                pitch,
                _overhang(ends),
                self._name_rows,
                has_badges=ends[0].node.shape is Shape.FORK and bool(ends[0].badges),
            )
        )
        width, half = step_width(pitch), min(pitch, USUAL) / 2
        for mark in stretch.marks:
            if mark.width:
                mark.x, mark.y = x + (mark.width + _GAP) / 2, y
                x += mark.width + _GAP
            else:
                mark.x, mark.y, mark.width = x + half, y, width
                x += pitch
        if self._folding.opened:
            steps = (list(marks) for _, marks in groupby(stretch.marks, key=lambda mark: mark.node.first))
            scene.bands += [(marks[0], marks[-1]) for marks in steps if marks[1:]]
        for row, mark in enumerate(ends):
            mark.x += end_x + (_FAN if ends[1:] else 0)
            mark.y = y + (row - (len(ends) - 1) / 2) * _OUTCOME_PITCH
            if ends[1:]:
                scene.lanes.append(Lane(self._tree, branch, mark.node.runs, end_x, y, mark.anchor, mark.y, mark.anchor))
        scene.marks += stretch.marks + ends
        scene.width = max(scene.width, end_x + stretch.tail)
        return end_x

    def _fork(self, branch: Branch) -> Mark:
        node = Node(Shape.FORK, self._tree, branch, branch.last, branch.last, tuple(branch.runs))
        return Mark(node, width=2 * FORK_RADIUS, badges=tuple(self._tree.drift_at(branch)))

    def _outcomes(self, branch: Branch) -> list[Mark]:
        # Runs that never part can still have drifted from what most of them have.
        usual = {c: _most_usual(branch.runs, c) for c in (Category if branch.runs[1:] else ())}
        marks = []
        for runs in _outcome_groups(branch.runs):
            text = self._outcome_text(runs)
            width = self._measure(text, Face.BOLD) + _PILL_PADDING
            node = Node(Shape.OUTCOME, self._tree, branch, branch.last, branch.last, tuple(runs))
            marks.append(mark := Mark(node, width / 2, 0, width, text))
            for run in runs:
                mark.flags |= run.transcript.steps.flags[-1]
                # Under `change` most steps are not drawn, and what is wrong with them must not go with them.
                if self._tree.length(run) != run.step_count:
                    for flags in set(run.transcript.steps.flags):
                        mark.flags |= flags & NOTABLE
            mark.badges = tuple(c for c in usual if any(have_drifted(run, usual[c], c) for run in runs))
        return marks

    def _outcome_text(self, runs: list[Run]) -> str:
        summary = runs[0].summary
        parts = [self._names[runs[0]] if len(runs) == 1 else count(len(runs), "run")]
        if len(runs) == 1 and type(summary.score) in (int, float):
            parts.append(show_value(round(summary.score, 3), 8))
        if runs[0].integrity is Integrity.BROKEN:
            parts.append("seal broken")
        return f"{summary.outcome_mark} {' · '.join(parts)}".removeprefix("– ")


def _most_usual(runs: list[Run], category: Category) -> Run:
    tally = Counter(run.summary.section_digests[category] for run in runs)
    return max(runs, key=lambda run: tally[run.summary.section_digests[category]])


def _outcome_groups(runs: list[Run]) -> list[list[Run]]:
    """Each run alone, or, where many end together, by how they ended."""
    if len(runs) <= _MOST_OUTCOMES:
        return [[run] for run in runs]
    groups: dict[tuple[bool | None, bool], list[Run]] = defaultdict(list)
    for run in runs:
        groups[run.summary.succeeded, run.integrity is Integrity.BROKEN].append(run)
    return list(groups.values())


def _overhang(ends: list[Mark]) -> float:
    """Labels pass over a fork or a single outcome, and stop at a stack of them."""
    return 0 if ends[1:] else FORK_RADIUS / 2 if ends[0].node.shape is Shape.FORK else ends[0].width
