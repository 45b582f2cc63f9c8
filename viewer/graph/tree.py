"""One task's runs as a path-compressed tree: a graph node for each unbroken stretch, not for each step.

A *position* counts steps along the tree. It equals a run's own step number except inside a batch, whose calls
the tree may take in another order, and under `change`, where it counts only lasting changes.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from viewer.graph.drifted import sets_apart
from viewer.graph.match import Matching, MatchRule
from viewer.model.run import Integrity, Run
from viewer.model.sections import Category

if TYPE_CHECKING:
    import networkx as nx


@dataclass(eq=False, slots=True)
class Branch:
    """Positions `first` to `last`, shared by `runs`. It is empty where runs part, or end, at once."""

    first: int
    last: int
    runs: list[Run]

    def __len__(self) -> int:
        return self.last - self.first + 1

    def __bool__(self) -> bool:
        return True


@dataclass(eq=False, slots=True)
class Environment:
    runs: list[Run]


@dataclass(eq=False)
class Tree:
    runs: list[Run]
    matching: Matching
    graph: "nx.DiGraph[Branch | Environment]"
    trunk: Branch
    # The rule in force: `action` where the one asked for needs effects, and these runs have none that are understood.
    rule: MatchRule
    # For runs whose positions are not their own step numbers: the step at each position.
    reordered: dict[Run, list[int]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """A copy, since a job pickles a tree while the window fills its cached properties and the graph's."""
        return self.__dict__ | {"graph": self.graph.copy()}

    @property
    def task_id(self) -> str | None:
        return self.runs[0].summary.task_id

    @property
    def title(self) -> str:
        summary = self.runs[0].summary
        name = summary.task_name or summary.task_id or "task not recorded"
        return name if summary.task_seed is None else f"{name} · seed {summary.task_seed}"

    @property
    def environments(self) -> list[Environment]:
        return [node for node in self.graph.predecessors(self.trunk) if isinstance(node, Environment)]

    def children(self, branch: Branch) -> list[Branch]:
        return [node for node in self.graph.successors(branch) if isinstance(node, Branch)]

    def parent(self, branch: Branch) -> Branch | None:
        return next((node for node in self.graph.predecessors(branch) if isinstance(node, Branch)), None)

    @cached_property
    def branches(self) -> list[Branch]:
        """Parents before children, top lane first."""
        # The window needs these classes before it has any tree, and networkx is a quarter of its start-up.
        import networkx as nx

        return [node for node in nx.dfs_preorder_nodes(self.graph, self.trunk) if isinstance(node, Branch)]

    @cached_property
    def forks(self) -> list[Branch]:
        """The branches after whose last step the runs part, earliest first."""
        return sorted((branch for branch in self.branches if self.graph.out_degree(branch)), key=lambda fork: fork.last)

    @cached_property
    def _leaves(self) -> dict[Run, Branch]:
        return {run: branch for branch in self.branches if not self.graph.out_degree(branch) for run in branch.runs}

    def path(self, run: Run) -> list[Branch]:
        """From the trunk to where the run ends."""
        path = [self._leaves[run]]
        while parent := self.parent(path[-1]):
            path.append(parent)
        return path[::-1]

    def parting(self, a: Run, b: Run) -> Branch | None:
        """The fork at which two runs part, if they do."""
        shared = [mine for mine, theirs in zip(self.path(a), self.path(b), strict=False) if mine is theirs]
        return shared[-1] if self.graph.out_degree(shared[-1]) else None

    def length(self, run: Run) -> int:
        """How many positions the run has."""
        return len(self.reordered[run]) if run in self.reordered else run.step_count

    def step_of(self, run: Run, position: int) -> int:
        order = self.reordered.get(run)
        return order[position - 1] if order and position else position

    def step_reached(self, run: Run, position: int) -> int:
        """The highest of the run's own steps that lies at or before a position."""
        return max(self.reordered[run][:position], default=0) if run in self.reordered else position

    def fork_step(self, fork: Branch) -> int:
        """The step after which the runs part. Under `change` their own numbers differ, and this is the earliest."""
        if self.rule is not MatchRule.CHANGE:
            return fork.last
        return min(self.step_of(run, way.first) for way in self.children(fork) if len(way) for run in way.runs) - 1

    def drift_at(self, fork: Branch) -> list[Category]:
        """The categories that set some branch wholly apart from another. Drift within a branch shows further on."""

        # Where a tampered transcript puts its run says nothing, so such runs count only on a branch of their own.
        members = [
            [run for run in way.runs if run.integrity is not Integrity.BROKEN] or way.runs
            for way in self.children(fork)
        ]
        return [category for category in Category if sets_apart(members, category)]


@lru_cache(maxsize=2**16)
def natural_key(text: str) -> str:
    """Orders 'task 9' before 'task 10'. Text, because sorting by nested tuples is slow enough to stall the window."""
    parts = re.split(r"([0-9]+)", text)
    return "\0".join(
        f"{len(part.lstrip('0')):09}{part}" if at % 2 else part.casefold() for at, part in enumerate(parts)
    )


def run_order(run: Run) -> tuple[str, str]:
    return natural_key(run.label), run.content_sha256
