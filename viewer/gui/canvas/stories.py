"""What the runs in the drawing did. A worker reads it after the tree is on screen, for one drawing at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from viewer.graph.doings import Doings, is_worth_reading
from viewer.graph.tree import Branch, Tree
from viewer.gui.kit.jobs import Job
from viewer.gui.state import State
from viewer.model.run import Run

_MOST_KEPT = 8
_TOO_MANY = "Effects are not drawn for so many runs and steps at once."
Subject = tuple[tuple[Tree, ...], Branch | None]


class Story(NamedTuple):
    doings: Doings | None = None
    lead: tuple[str, list[str]] | None = None
    # Why there are no doings.
    remarks: tuple[str, ...] = ()


def _runs_of(subject: Subject) -> list[Run]:
    trees, focus = subject
    return focus.runs if focus else [run for tree in trees for run in tree.runs]


class Stories(QObject):
    # The story last wanted is there, or is no longer true.
    arrived = Signal()

    def __init__(self, state: State, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._known: dict[Subject, Story] = {}
        self._wanted: Subject = ((), None)
        self._job: Job | None = None
        state.trees_changed.connect(self._forget_the_gone)
        state.activities.table_changed.connect(self._forget_all)

    def of(self, trees: Sequence[Tree], focus: Branch | None) -> Story:
        subject = tuple(trees), focus
        if trees and not is_worth_reading(_runs_of(subject)):
            return Story(remarks=(_TOO_MANY,))
        return self._known.get(subject, Story())

    def want(self, trees: Sequence[Tree], focus: Branch | None) -> None:
        """One that is under way is left to end, since cancelling it would stop the warm workers too."""
        subject = self._wanted = tuple(trees), focus
        if subject in self._known or self._job in self._state.jobs.running or not is_worth_reading(_runs_of(subject)):
            return

        def work(job: Job) -> Story:
            from viewer.present.drawing.reading import read_story

            return Story(*job.call(read_story, *subject))

        def keep(story: Story) -> None:
            self._known = dict([*self._known.items(), (subject, story)][-_MOST_KEPT:])
            if subject == self._wanted:
                self.arrived.emit()
            else:
                self.want(*self._wanted)

        def failed(message: str) -> None:
            keep(Story(remarks=(f"Effects are not drawn: {message}",)))

        self._job = self._state.jobs.start("Reading what the steps did", work, keep, failed=failed)

    def _forget_all(self) -> None:
        self._known.clear()
        self.arrived.emit()

    def _forget_the_gone(self) -> None:
        trees = set(self._state.trees)
        self._known = {subject: story for subject, story in self._known.items() if trees.issuperset(subject[0])}
