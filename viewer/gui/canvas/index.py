"""A scene's geometry as columns, so that culling and hit-testing never loop over marks in Python."""

import numpy as np
from numpy.typing import NDArray

from viewer.graph.scene import NAME_ROW, STEP_HEIGHT, WIDEST_STEP, Face, Link, Mark, Node, Rank, Scene, Shape
from viewer.graph.tree import Branch
from viewer.model.run import Integrity, Run
from viewer.present.drawing.key import contents_of

_BADGE_ROOM = 100
_HIT_MARGIN = 7
_MOST_LINKS = 150
Box = tuple[float, float, float, float]
Floats = NDArray[np.float64]


def _table(rows: list[tuple[float, ...]], width: int) -> Floats:
    return np.ascontiguousarray(np.array(rows, dtype=np.float64).reshape(-1, width).T)


def _rows_inside(points: Floats, box: Box) -> NDArray[np.intp]:
    x, y = points
    return np.flatnonzero((x >= box[0]) & (y >= box[1]) & (x <= box[2]) & (y <= box[3]))


class SceneIndex:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        # How far labels reach above and below a lane.
        self._label_room = 20 + NAME_ROW * max((lane.rows for lane in scene.lanes), default=2)
        self.contents = contents_of(scene)
        self._x, self._y, self._half = _table([(m.x, m.y, m.width / 2) for m in scene.marks], 3)
        self._left, self._reach = self._x - self._half - _BADGE_ROOM, self._x + self._half + _BADGE_ROOM
        self._changes = [mark for mark in scene.marks if mark.rank is Rank.LASTING]
        self._change_points = _table([(mark.x, mark.y) for mark in self._changes], 2)
        self._link_spans = _table([(*sorted((a.x, b.x)), *sorted((a.y, b.y))) for a, b, *_ in scene.links], 4)
        self._lanes = _table([(lane.start_x, lane.start_y, lane.bend_x, lane.y, lane.end_x) for lane in scene.lanes], 5)
        self._caption_y = np.array([caption.y for caption in scene.captions])
        titles = _table([(caption.x, caption.y) for caption in scene.captions if caption.face is Face.TITLE], 2)
        self.has_titles = bool(titles.size)
        # The least distance between titles, across and down.
        self.title_pitch = [float(np.diff(np.unique(axis)).min(initial=1e6)) for axis in titles]
        self.outcomes = [mark for mark in scene.marks if mark.node.shape is Shape.OUTCOME]
        self.outcome_points = _table([(mark.x - mark.width / 2, mark.y) for mark in self.outcomes], 2)
        self.has_failed = np.array([m.node.runs[0].summary.succeeded is False for m in self.outcomes], dtype=bool)
        self.is_broken = np.array([m.node.runs[0].integrity is Integrity.BROKEN for m in self.outcomes], dtype=bool)
        self._tree_of = {run: mark.node.tree for mark in self.outcomes for run in mark.node.runs}
        self.run_count = len(self._tree_of)
        self.lanes_of: dict[Branch, list[int]] = {}
        for at, lane in enumerate(scene.lanes):
            if lane.branch is not None:
                self.lanes_of.setdefault(lane.branch, []).append(at)
        self.marks_of: dict[Branch, list[Mark]] = {}
        for mark in scene.marks:
            self.marks_of.setdefault(mark.node.branch, []).append(mark)

    def mark_of(self, node: Node) -> Mark | None:
        return next((mark for mark in self.marks_of.get(node.branch, ()) if mark.node == node), None)

    def lanes_through(self, run: Run) -> list[int]:
        tree = self._tree_of.get(run)
        return [at for branch in tree.path(run) for at in self.lanes_of.get(branch, ())[:1]] if tree else []

    def mark_for(self, run: Run, step: int | None, call: str | None = None) -> Mark | None:
        """Where a run's step is drawn, or a call within it if that is unfolded; without a step, its end."""
        tree = self._tree_of.get(run)
        marks = [mark for branch in tree.path(run) for mark in self.marks_of.get(branch, ())] if tree else []
        if call and (found := next((m for m in marks if m.node.call == call and run in m.node.runs), None)):
            return found
        # Under `change` most steps are not drawn.
        if tree and step and (run not in tree.reordered or step in tree.reordered[run]):
            position = tree.reordered[run].index(step) + 1 if run in tree.reordered else step
            is_there = (m for m in marks if m.node.first <= position <= m.node.last and m.number)
            if found := next(is_there, None):
                return found
        return next((mark for mark in marks if mark.node.shape is Shape.OUTCOME and run in mark.node.runs), None)

    def links_in(self, box: Box) -> list[Link]:
        left, right, top, bottom = self._link_spans
        rows = np.flatnonzero((right >= box[0]) & (left <= box[2]) & (bottom >= box[1]) & (top <= box[3]))
        # Between long runs, thousands may pass through the view with neither end in it.
        if len(rows) > _MOST_LINKS:
            rows = rows[(left[rows] >= box[0]) | (right[rows] <= box[2])]
        return [self.scene.links[at] for at in rows]

    def change_points_in(self, box: Box) -> Floats:
        return self._change_points.T[_rows_inside(self._change_points, box)]

    def landmarks_in(self, box: Box, most_changes: int, most_outcomes: int) -> tuple[list[Mark], list[Mark]]:
        """An even sample of the lasting changes in view, and the outcomes if they are few."""
        changes, outcomes = _rows_inside(self._change_points, box), _rows_inside(self.outcome_points, box)
        return (
            [self._changes[at] for at in changes[:: len(changes) // most_changes + 1]],
            [self.outcomes[at] for at in outcomes] if len(outcomes) <= most_outcomes else [],
        )

    def mark_rows_in(self, box: Box) -> NDArray[np.intp]:
        left, top, right, bottom = box
        rows = np.flatnonzero((self._y > top - self._label_room) & (self._y < bottom + self._label_room))
        return rows.compress((self._left[rows] < right) & (self._reach[rows] > left))

    def lane_rows_in(self, box: Box) -> NDArray[np.intp]:
        left, top, right, bottom = box
        start_x, start_y, _, y, end_x = self._lanes
        is_level = (np.maximum(start_y, y) > top - self._label_room) & (
            np.minimum(start_y, y) < bottom + self._label_room
        )
        return np.flatnonzero(is_level & (start_x < right) & (end_x > left - _BADGE_ROOM))

    def caption_rows_in(self, box: Box) -> NDArray[np.intp]:
        return np.flatnonzero((self._caption_y > box[1]) & (self._caption_y < box[3] + self._label_room))

    def lane_lines(self, rows: NDArray[np.intp]) -> Floats:
        """Each lane as two straight lines, one line a row: x1, y1, x2, y2."""
        start_x, start_y, bend_x, y, end_x = self._lanes[:, rows]
        return np.concatenate(
            (
                np.column_stack((start_x, start_y, start_x, y)),
                np.column_stack((start_x, y, np.maximum(bend_x, end_x), y)),
            )
        )

    def centred_in(self, box: Box) -> list[Mark]:
        left, top, right, bottom = box
        inside = (self._x >= left) & (self._x <= right) & (self._y >= top) & (self._y <= bottom)
        return [self.scene.marks[at] for at in np.flatnonzero(inside)]

    def mark_at(self, x: float, y: float, pixel: tuple[float, float]) -> Mark | None:
        """`pixel` is the size of a screen pixel, so that marks can still be hit when zoomed out."""
        stretch, reach = max(pixel[1] / pixel[0], 1), max(STEP_HEIGHT / 2 + 3, 4 * pixel[1])
        rows = np.flatnonzero(
            (np.abs(self._y - y) <= reach) & (np.abs(self._x - x) <= self._half + _HIT_MARGIN + 4 * pixel[0])
        )
        near = [self.scene.marks[at] for at in rows[:: len(rows) // 200 + 1]]
        if (reference := self.scene.reference) and abs(reference.y - y) <= reach:
            near += reference.marks

        def beyond(mark: Mark) -> float:
            half = mark.width / 2 * (min(stretch, WIDEST_STEP / mark.width) if mark.node.shape is Shape.STEP else 1)
            return max(abs(mark.centre(stretch) - x * stretch) - half, 0)

        near = [mark for mark in near if beyond(mark) <= max(_HIT_MARGIN, 4 * pixel[0])]
        return min(near, key=lambda mark: beyond(mark) / stretch / pixel[0] + abs(mark.y - y) / pixel[1], default=None)

    def neighbour(self, mark: Mark, dx: int, dy: int) -> Mark | None:
        """The nearest mark in a direction, for the arrow keys."""
        along, across = (
            (self._x - mark.x) * dx + (self._y - mark.y) * dy,
            np.abs((self._x - mark.x) * dy + (self._y - mark.y) * dx),
        )
        rows = np.flatnonzero(along > 1)
        return self.scene.marks[rows[(along[rows] + 3 * across[rows]).argmin()]] if len(rows) else None
