"""Everything the window shows, in one place. Views follow its signals and never call each other."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QWidget

from viewer.case.casefile import Case, CaseView, Conclusion
from viewer.case.custody import CustodyEntry
from viewer.case.enclosed import EnclosedCase
from viewer.case.evidence import Evidence
from viewer.case.notes import Note, default_author
from viewer.files.settings import settings_folder
from viewer.grades.sheet import GradeSheet
from viewer.graph.masks import Mask
from viewer.graph.match import Matching
from viewer.graph.tree import Tree
from viewer.gui.activities import Activities
from viewer.gui.colouring import Colouring
from viewer.gui.kit.jobs import Job, Jobs
from viewer.gui.kit.theme import Theme, apply_theme, theme_named
from viewer.gui.naming import Names
from viewer.gui.opening import Opening
from viewer.gui.search import Search
from viewer.gui.verdicts import Verdicts
from viewer.gui.warming import prepare_drawing
from viewer.load.loaded import Loaded
from viewer.model.run import Grade, Run
from viewer.present.selection import Selection

_MOST_HISTORY = 200
_MOST_RECENT = 10
# Redrawing after every batch would take as long as the reading itself.
_BETWEEN_REDRAWS_MS = 1500


class State(QObject):
    # Runs or problems were added or removed. The trees follow a little later.
    evidence_changed = Signal()
    trees_changed = Signal()
    # And the merging of what was loaded, whether or not that worked.
    loading_ended = Signal()
    matching_changed = Signal()
    selection_changed = Signal()
    # Another task's tree is to be shown.
    tree_shown = Signal()
    theme_changed = Signal()
    # Or the conclusion, or the custody log.
    notes_changed = Signal()
    colouring_changed = Signal()
    # The case, and its file: empty if it lies in an archive or a handover.
    case_opened = Signal(object, str)
    tab_requested = Signal(str)
    # A passing remark for the status bar.
    said = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        # The parent for dialogs.
        self.window = window
        self.settings = QSettings(str(settings_folder() / "window.ini"), QSettings.Format.IniFormat)
        self.evidence = Evidence()
        self.jobs = Jobs(self)
        self.verdicts = Verdicts(self.evidence, self.jobs, self)
        self.activities = Activities(self.jobs, self)
        self.search = Search(self.evidence, self.jobs, self.verdicts, self)
        self.opening = opening = Opening(self.evidence, self.jobs, lambda: self.author, self)
        self.open_paths, self.open_case, self.open_demo = opening.open_paths, opening.open_case, opening.open_demo
        self.matching = Matching()
        # Until the user or a case says how to match, the rule is the one that tells the most about the open runs.
        self._is_matching_chosen = False
        self.is_split_by_environment = False
        self.colouring = Colouring.NONE
        # How often runs were grouped, graded or removed.
        self.rearrangements = 0
        self.trees: list[Tree] = []
        self.tree: Tree | None = None
        self.selection = Selection()
        self.theme_choice = str(self.settings.value("theme", "system"))
        self.theme: Theme = theme_named(self.theme_choice)
        apply_theme(self.theme)
        self._tree_of: dict[Run, Tree] = {}
        self.names = Names([], {})
        self._history: list[Selection] = [self.selection]
        self._history_at = 0
        self._trees_are_stale = False
        self._built_groups: dict[str, str] = {}
        self._built_grades: dict[str, Grade] = {}
        self._is_end_of_loading_due = False
        self._pause = QTimer(self, singleShot=True, interval=_BETWEEN_REDRAWS_MS)
        self._pause.timeout.connect(self._catch_up_trees)
        self.jobs.changed.connect(self._catch_up_trees)
        opening.paths_given.connect(self.remember)
        opening.case_opened.connect(self._case_opened)
        opening.began.connect(self._loading_began)
        opening.batch_read.connect(self._add)
        opening.received.connect(lambda made: self.log(*made))
        opening.said.connect(self.said)
        self.trees_changed.connect(lambda: self.search.look_in(self.runs))
        self.trees_changed.connect(lambda: self.activities.keep_only(self.runs))
        self.notes_changed.connect(self.search.notes_changed)

    def close(self) -> None:
        self.jobs.shut_down()
        self.evidence.close()
        self.settings.sync()

    # Evidence

    @property
    def runs(self) -> list[Run]:
        """The runs in the trees, task by task."""
        return list(self._tree_of)

    def tree_of(self, run: Run) -> Tree | None:
        return self._tree_of.get(run)

    @property
    def recent(self) -> list[str]:
        stored = self.settings.value("recent", [])
        return (
            [stored] if isinstance(stored, str) else [str(path) for path in stored] if isinstance(stored, list) else []
        )

    def remember(self, paths: Sequence[str]) -> None:
        self.settings.setValue("recent", list(dict.fromkeys([*paths, *self.recent]))[:_MOST_RECENT])

    def _case_opened(self, case: Case, path: str) -> None:
        self.case_opened.emit(case, path)
        self.notes_changed.emit()

    def _loading_began(self) -> None:
        self._is_end_of_loading_due = True

    def _add(self, loaded: Loaded) -> None:
        notes = self.evidence.notes.all
        self.evidence.add(loaded)
        self.rearrangements += bool(loaded.grades)
        if isinstance(loaded, EnclosedCase):
            self._case_opened(loaded.case, loaded.location.path if loaded.is_writable else "")
        elif notes != self.evidence.notes.all:
            self.notes_changed.emit()
        self.verdicts.evidence_changed(loaded.runs)
        self.evidence_changed.emit()
        self._trees_are_stale |= bool(loaded.runs) or self._built_grades != self.evidence.grading.grades

    @property
    def is_loading(self) -> bool:
        return bool(self.opening.under_way)

    @property
    def is_opening(self) -> bool:
        """Loading, or still merging what was loaded."""
        return self._is_end_of_loading_due

    def _catch_up_trees(self) -> None:
        if not self.is_loading:
            self._pause.stop()
            if self._is_end_of_loading_due and not self._trees_are_stale and not self.is_building():
                self._is_end_of_loading_due = False
                self.loading_ended.emit()
        if self._trees_are_stale and not self._pause.isActive() and not self.is_building():
            self.rebuild_trees()

    def group_runs(self, runs: Sequence[Run], name: str | None) -> None:
        self.evidence.group(runs, name)
        self.rearrangements += 1
        self.evidence_changed.emit()
        self.rebuild_trees()

    def grade(self, sheets: Sequence[GradeSheet]) -> None:
        self.evidence.grade(sheets)
        self.rearrangements += 1
        self.evidence_changed.emit()
        self.rebuild_trees()

    def remove_runs(self, runs: Sequence[Run]) -> None:
        """From the window only. The files are not touched."""
        self.evidence.remove(runs)
        self.rearrangements += 1
        self.verdicts.evidence_changed(runs)
        self.evidence_changed.emit()
        self.rebuild_trees()

    @property
    def author(self) -> str:
        return str(self.settings.value("author") or default_author())

    def change_notes(self, add: tuple[Note, ...] = (), remove: tuple[Note, ...] = ()) -> None:
        self.evidence.notes.change(add, remove)
        self.notes_changed.emit()

    def conclude(self, conclusion: Conclusion | None) -> None:
        self.evidence.conclusion = conclusion
        self.notes_changed.emit()

    def log(self, *entries: CustodyEntry) -> None:
        self.evidence.log(*entries)
        self.notes_changed.emit()

    @property
    def view(self) -> CaseView:
        """What a case keeps of how it is being viewed and checked."""
        view = CaseView(
            split_by_environment=self.is_split_by_environment, filter=self.search.text, colouring=self.colouring.value
        )
        return view.under(self.matching, self.verdicts.request)

    # Trees

    def set_matching(self, matching: Matching) -> None:
        was_chosen, self._is_matching_chosen = self._is_matching_chosen, True
        if matching != self.matching or (not was_chosen and self.is_building()):
            self.matching = matching
            self.matching_changed.emit()
            self.rebuild_trees()

    def add_mask(self, mask: Mask) -> None:
        self.set_matching(replace(self.matching, masks=tuple(dict.fromkeys((*self.matching.masks, mask)))))

    def split_by_environment(self, is_split: bool) -> None:
        self.is_split_by_environment = is_split
        self.matching_changed.emit()
        self.rebuild_trees()

    def is_building(self) -> bool:
        return any(job.key == "trees" and not job.cancelled() for job in self.jobs.running)

    def rebuild_trees(self) -> None:
        """One build runs at a time; changes made meanwhile are taken up by the next."""
        if self.is_building():
            self._trees_are_stale = True
            return
        self._trees_are_stale = False
        runs, matching, is_split = self.evidence.runs, self.matching, self.is_split_by_environment
        is_chosen = self._is_matching_chosen
        unchanged = {(tree.matching, *tree.runs): tree for tree in self.trees}
        groups, grades = dict(self.evidence.groups), self.evidence.grading.grades
        if (self._built_groups, self._built_grades) != (groups, grades):
            self._built_groups, self._built_grades, unchanged = groups, grades, {}

        def work(job: Job) -> list[Tree]:
            from viewer.graph.choosing import telling_rule
            from viewer.graph.merge import build_tree, group_by_start

            prepare_drawing(job)
            groups = group_by_start(job.paced(runs), is_split)
            used = matching if is_chosen else replace(matching, rule=telling_rule(groups))
            return [unchanged.get((used, *group)) or build_tree(group, used) for group in job.paced(groups)]

        self.jobs.start("Merging runs", work, self._take_trees, key="trees", failed=self._trees_failed)

    def _trees_failed(self, message: str) -> None:
        # Masks are what can fail, and the status bar must never name masks that the trees do not use.
        self.set_matching(self.trees[0].matching if self.trees else replace(self.matching, masks=()))
        self.jobs.failed.emit("Merging runs", message, "")

    def _take_trees(self, trees: list[Tree]) -> None:
        self.trees = trees
        self._pause.start()
        self._tree_of = {run: tree for tree in trees for run in tree.runs}
        self.names = Names(trees, self._tree_of)
        anchor = self.evidence.shown(self.tree.runs[0]) if self.tree else None
        self.tree = (anchor and self._tree_of.get(anchor)) or next(iter(trees), None)
        self.selection = self._still_valid(self.selection)
        if self.selection.run and self.tree not in map(self.tree_of, self.selection.runs):
            self.tree = self.tree_of(self.selection.run)
        if trees and not self._is_matching_chosen and trees[0].matching != self.matching:
            self.matching = trees[0].matching
            self.matching_changed.emit()
        self.trees_changed.emit()
        self.selection_changed.emit()
        self._select_wanted()

    def _select_wanted(self) -> None:
        if found := self.opening.take_wanted(self.runs):
            self.select_runs(list(dict.fromkeys(run for run, _ in found)), found[0][1])

    # Selection

    def _still_valid(self, selection: Selection) -> Selection:
        if selection.nodes and all(self._tree_of.get(node.runs[0]) is node.tree for node in selection.nodes):
            return selection
        shown = {run: self.evidence.shown(run) for run in selection.runs}
        runs = {old: new for old, new in shown.items() if new is not None and new in self._tree_of}
        kept = Selection.of_runs(list(runs.values()), (selection.run in runs and selection.call) or selection.step)
        pair = selection.pair
        return kept.comparing(runs[pair[0]], runs[pair[1]]) if pair and all(run in runs for run in pair) else kept

    def select(self, selection: Selection) -> None:
        # A view that is being rebuilt still shows, and offers, the trees and runs from before.
        if selection.nodes or not all(run in self._tree_of for run in selection.runs):
            selection = self._still_valid(selection)
        if selection == self.selection:
            return
        self._history[self._history_at + 1 :] = [selection]
        del self._history[:-_MOST_HISTORY]
        self._history_at = len(self._history) - 1
        self._show_selection(selection)

    def select_runs(self, runs: Sequence[Run], step: int | str | None = None) -> None:
        """With two runs, they are compared. With a step or a call's address, views go to it."""
        self.select(Selection.of_runs(runs, step))

    def _show_selection(self, selection: Selection) -> None:
        self.selection = selection
        if selection.run and self.tree not in map(self.tree_of, selection.runs):
            self.tree = self.tree_of(selection.run)
            self.tree_shown.emit()
        self.selection_changed.emit()

    def show_tree(self, tree: Tree) -> None:
        if tree is not self.tree:
            self.tree = tree
            self.tree_shown.emit()
        self.select(Selection())

    def can_go(self, by: int) -> bool:
        return 0 <= self._history_at + by < len(self._history)

    def go(self, by: int) -> None:
        """Back or forward through earlier selections."""
        if self.can_go(by):
            self._history_at += by
            self._show_selection(self._still_valid(self._history[self._history_at]))

    # Looks

    def colour_by(self, colouring: Colouring) -> None:
        self.colouring = colouring
        self.colouring_changed.emit()

    def choose_theme(self, choice: str) -> None:
        self.theme_choice = choice
        self.settings.setValue("theme", choice)
        self.theme = theme_named(choice)
        apply_theme(self.theme)
        self.theme_changed.emit()
