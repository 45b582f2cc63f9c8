"""What is selected. One selection drives every view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from viewer.graph.scene import Node, Shape
from viewer.model.run import Run
from viewer.store.calls import step_of


@dataclass(frozen=True)
class Selection:
    runs: tuple[Run, ...] = ()
    # Empty where whole runs were selected, rather than places in the graph.
    nodes: tuple[Node, ...] = ()
    # The step in focus, in the first run's own numbering; 0 is the start.
    step: int | None = None
    # The two runs to compare, where the selection holds at least two.
    pair: tuple[Run, Run] | None = None
    # The address of a sub-agent's call within `step`, such as "5.22".
    call: str | None = None

    @classmethod
    def of_runs(cls, runs: Sequence[Run], step: int | str | None = None) -> "Selection":
        """`step` is a step's number or any call's address, in the first run."""
        pair = (runs[0], runs[1]) if len(runs) > 1 else None
        if isinstance(step, str):
            return cls(tuple(runs), (), step_of(step), pair, step if "." in step else None)
        return cls(tuple(runs), (), step, pair)

    @classmethod
    def of_nodes(cls, nodes: Sequence[Node]) -> "Selection":
        if not nodes:
            return cls()
        runs = tuple(dict.fromkeys(run for node in nodes for run in node.runs))
        first = nodes[0]
        groups = [node.runs for node in nodes]
        if len(nodes) == 1:
            ways = first.tree.children(first.branch) if first.shape is Shape.FORK else []
            groups = [tuple(way.runs) for way in ways] or [(run,) for run in runs]
        position = first.last if first.shape is Shape.OUTCOME else first.first + (first.shape is Shape.FORK)
        step = first.tree.step_of(runs[0], min(position, first.tree.length(runs[0])))
        return cls(runs, tuple(nodes), step, _telling_pair(groups), first.call)

    @property
    def run(self) -> Run | None:
        """The run that single-run views show."""
        return self.pair[0] if self.pair else self.runs[0] if self.runs else None

    def place(self) -> tuple[Run, int | None]:
        """The one run and step that a note or a reference is about. Something must be selected."""
        run = self.run or self.runs[0]
        node = self.nodes[0] if self.nodes and run in self.nodes[0].runs else None
        if node is None:
            return run, min(self.step or 0, run.step_count) or None
        position = 0 if node.shape is Shape.OUTCOME else node.first + (node.shape is Shape.FORK)
        return run, node.tree.step_of(run, min(position, node.tree.length(run))) or None

    @property
    def address(self) -> str | None:
        """Of the call in focus, in the run that `place` gives."""
        step = self.place()[1] if self.runs else None
        return self.call or (str(step) if step else None)

    def comparing(self, a: Run, b: Run) -> "Selection":
        return replace(self, pair=(a, b), call=self.call if a is self.run else None)

    def verification_points(self) -> list[tuple[Run, int]]:
        """Each run with the step to verify it up to: the node's, or its last."""
        if not self.nodes:
            return [(run, run.step_count) for run in self.runs]
        return list(dict.fromkeys(point for node in self.nodes for point in points_of(node)))


def points_of(node: Node) -> list[tuple[Run, int]]:
    return [(run, node.tree.step_reached(run, node.last)) for run in node.runs]


def _telling_pair(groups: Sequence[tuple[Run, ...]]) -> tuple[Run, Run] | None:
    """Two runs from different groups: a failure and a success if possible, the nearest to each other."""
    firsts = [
        (at, run)
        for at, group in enumerate(groups[:50])
        for run in {r.summary.succeeded: r for r in group[::-1]}.values()
    ]
    pairs = [(at, a, other, b) for at, a in firsts for other, b in firsts if at < other and a is not b]
    if not pairs:
        return None
    _, a, _, b = min(
        pairs, key=lambda p: ({p[1].summary.succeeded, p[3].summary.succeeded} != {True, False}, p[2] - p[0])
    )
    return (b, a) if a.summary.succeeded and b.summary.succeeded is False else (a, b)
