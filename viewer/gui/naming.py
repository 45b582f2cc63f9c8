"""Names for lists that mix tasks, where a long label would hide what tells its run apart. Made when first asked for."""

from collections.abc import Sequence
from functools import cached_property

from viewer.graph.names import short_names, shortened
from viewer.graph.tree import Tree
from viewer.model.run import Run
from viewer.text import one_line

_LONGEST_WHOLE = 40
_LONGEST_TASK = 60


class Names:
    def __init__(self, trees: Sequence[Tree], tree_of: dict[Run, Tree]) -> None:
        self._trees, self._tree_of = trees, tree_of
        self._within_task: dict[Run, str] = {}

    @cached_property
    def _tasks(self) -> dict[Tree, str]:
        return dict(zip(self._trees, shortened([tree.title for tree in self._trees], _LONGEST_TASK), strict=True))

    def task(self, run: Run) -> str:
        tree = self._tree_of.get(run)
        return self._tasks[tree] if tree else ""

    def beside_task(self, run: Run) -> str:
        """For a place that names the task too."""
        tree = self._tree_of.get(run)
        if tree is None or len(tree.runs) == 1 or len(run.label) <= _LONGEST_WHOLE:
            return one_line(run.label, 200)
        if run not in self._within_task:
            self._within_task |= short_names(tree.runs)
        return self._within_task[run]

    def alone(self, run: Run) -> str:
        name = self.beside_task(run)
        return name if len(self._trees) == 1 or name == one_line(run.label, 200) else f"{name} · {self.task(run)}"
