"""The Graph tab: a sentence, the canvas, its legend and a minimap."""

from dataclasses import replace

from PySide6.QtCore import QPointF
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from viewer.graph.layout import Folding, Room, lay_out
from viewer.graph.scene import Mark, Node, Shape
from viewer.graph.tree import Tree
from viewer.gui.canvas.camera import MARGINS
from viewer.gui.canvas.index import SceneIndex
from viewer.gui.canvas.legend import Legend
from viewer.gui.canvas.look import AGENT_COLOURS, Look, TextWidths, agent_name
from viewer.gui.canvas.minimap import Minimap
from viewer.gui.canvas.stories import Stories
from viewer.gui.canvas.view import Canvas
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, button, column
from viewer.gui.state import State
from viewer.present.selection import Selection
from viewer.present.sentences import branch_details, branch_sentence
from viewer.text import count

# A larger drawing is not fitted to the pane, or takes too long to be fitted again whenever that changes.
_MOST_REFITTED_MARKS = 5000


class GraphTab(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.folding = Folding()
        self.is_overview = False
        self._shown: list[Tree] = []
        # Until a drawing is done, the canvas still holds the one before it.
        self._drawing: Job | None = None
        self._keeps_view = True
        self._forks_to_go: list[int] = []
        self._room: Room = (0, 0)
        self._stories = Stories(state, self)
        self._measure = TextWidths()
        self._agents: dict[str, str] = {}
        self.headline, self.details = Label(role="headline"), Label(role="muted")
        self._unfocus = button("Show the whole tree", lambda: self.focus_on(None), "link")
        self.canvas = Canvas(state)
        self._minimap = Minimap(self.canvas.camera, self.canvas.item, self.canvas)
        self.legend = Legend(self.canvas.item)
        top = column(self.headline, self.details, self._unfocus, spacing=2, margins=(20, 12, 20, 0))
        layout = column(top, self.canvas, column(self.legend, margins=(20, 0, 14, 8)), spacing=4)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.canvas.activated.connect(self._activate)
        self.canvas.camera.sigResized.connect(self._refit)
        self._stories.arrived.connect(lambda: self._lay_out(keep_view=True))
        state.loading_ended.connect(self._ask_for_story)
        state.trees_changed.connect(self._lay_out_if_changed)
        state.tree_shown.connect(self._lay_out_if_changed)
        state.selection_changed.connect(self._selection_changed)
        state.verdicts.changed.connect(self._restyle)
        state.colouring_changed.connect(self._restyle)
        state.theme_changed.connect(self._restyle)
        state.notes_changed.connect(self._restyle)
        state.search.changed.connect(self._restyle)
        self._lay_out()

    def _wanted(self) -> list[Tree]:
        return self._state.trees if self.is_overview else [self._state.tree] if self._state.tree else []

    def _lay_out_if_changed(self) -> None:
        if self._wanted() != self._shown:
            self.folding = Folding(self.folding.everything_unfolded)
            self._lay_out()

    def showEvent(self, event: QShowEvent) -> None:
        self._ask_for_story()

    def _ask_for_story(self) -> None:
        """Only once the tree is drawn, can be seen, and will not be replaced by the next batch of runs."""
        if self.isVisible() and not self._state.is_loading and not self.is_drawing:
            self._stories.want(self._shown, self.folding.focus)

    @property
    def is_drawing(self) -> bool:
        return self._drawing in self._state.jobs.running

    def _room_now(self) -> Room:
        if not self.isVisible():
            # It has no size yet, but gets a little over half of the window.
            return self._state.window.width() * 0.55, self._state.window.height() * 0.55
        return self.canvas.width() - 2 * MARGINS[0], self.canvas.height() - 2 * MARGINS[1]

    def _refit(self) -> None:
        is_small = 0 < len(self.canvas.index.scene.marks) <= _MOST_REFITTED_MARKS
        if is_small and not (self.is_drawing or self.canvas.camera.is_moved) and self._room_now() != self._room:
            self._lay_out(keep_view=True)

    def _lay_out(self, keep_view: bool = False) -> None:
        # One that was to frame a new tree is being replaced.
        keep_view = self._keeps_view = keep_view and (self._keeps_view or not self.is_drawing)
        trees = self._shown = self._wanted()
        folding, measure = self.folding, self._measure
        room = self._room = self._room if keep_view and self.canvas.camera.is_moved else self._room_now()
        story = self._stories.of(trees, folding.focus)
        self._unfocus.setVisible(folding.focus is not None)

        def work(_: Job) -> tuple[SceneIndex, str, str]:
            index = SceneIndex(lay_out(trees, folding, measure, story.doings, room))
            headline, details = story.lead or _plain_lead(trees, folding)
            return index, headline, " ".join([*details, *story.remarks])

        def show(result: tuple[SceneIndex, str, str]) -> None:
            index, headline, details = result
            self.headline.show_text(headline)
            self.details.show_text(details)
            self._agents = dict(
                zip(sorted({agent_name(run) for tree in trees for run in tree.runs}), AGENT_COLOURS, strict=False)
            )
            self.canvas.item.show_scene(index)
            self.canvas.camera.set_scene(index.scene, keep_view)
            self._restyle()
            if not keep_view and not self.is_overview:
                self._reveal()
            self._drawing = None
            while self._forks_to_go and not self._drawing:
                self.go_to_fork(self._forks_to_go.pop(0))
            self._ask_for_story()
            self._refit()

        self._drawing = self._state.jobs.start("Drawing", work, show, key="layout")

    def _selection_changed(self) -> None:
        selection = self._state.selection
        if selection.call and selection.run and selection.step and not selection.nodes:
            opened = self.folding.opened | {(selection.run, selection.step)}
            if opened != self.folding.opened:
                self.folding = replace(self.folding, opened=opened)
                self._lay_out()
        self._restyle()
        self._reveal()

    def _reveal(self) -> None:
        if len(self._state.selection.nodes) < 2 and (mark := self.canvas.current_mark()):
            self.canvas.camera.reveal(QPointF(mark.x, mark.y))

    def _restyle(self) -> None:
        state, selection = self._state, self._state.selection
        selected = set(selection.nodes)
        if not selected:
            marks = (
                self.canvas.index.mark_for(
                    run, *((selection.step, selection.call) if len(selection.runs) == 1 else (None,))
                )
                for run in selection.runs[:200]
            )
            selected = {mark.node for mark in marks if mark}
        lit = frozenset(selection.pair or selection.runs)
        look = Look(
            state.theme,
            frozenset(selected),
            lit,
            verdicts=state.verdicts,
            colouring=state.colouring,
            agents=self._agents,
        )
        look.noted, look.let_through = self._noted_nodes(), state.search.let_through
        self.canvas.item.look = look
        self.canvas.setBackground(state.theme.background)
        self.canvas.item.update()
        self._minimap.redraw()
        self.legend.refresh()

    def _noted_nodes(self) -> frozenset[Node]:
        notes = [note for note in self._state.evidence.notes.all if note.kind != "tag"]
        runs = {run.content_sha256: run for tree in self._shown for run in tree.runs} if notes else {}
        marks = (self.canvas.index.mark_for(runs[n.run_sha256], n.step, n.call) for n in notes if n.run_sha256 in runs)
        return frozenset(mark.node for mark in marks if mark)

    def _activate(self, mark: Mark) -> None:
        node = mark.node
        if node.shape is Shape.FOLD or (mark.did and mark.did.inner):
            self.toggle_fold([node])
        else:
            self._state.tab_requested.emit("Compare" if node.shape is Shape.FORK else "Transcript")

    def toggle_fold(self, nodes: list[Node]) -> None:
        """A sub-agent, for its step or one of its calls; otherwise the node's branch."""
        index, folding, selection = self.canvas.index, self.folding, self._state.selection
        agents = [n for n in nodes if n.call or ((mark := index.mark_of(n)) and mark.did and mark.did.inner)]
        opened = folding.opened
        for steps in {tuple((run, n.tree.step_of(run, n.first)) for run in n.runs) for n in agents}:
            opened = opened | {steps[0]} if opened.isdisjoint(steps) else opened - set(steps)
        branches = {node.branch for node in nodes if node not in agents}
        folded = branches & index.scene.folded
        self.folding = replace(
            folding,
            folded=(folding.folded - branches) | (branches - folded),
            unfolded=(folding.unfolded - branches) | folded,
            opened=opened,
        )
        # The selected marks are about to be replaced by others, so the selection moves to their runs and step.
        if any(
            node.shape in (Shape.FOLD, Shape.STEP) and (node.call or node not in agents) for node in selection.nodes
        ):
            self._state.select(replace(selection, nodes=(), call=None))
        self._lay_out(keep_view=True)

    def unfold_everything(self, is_unfolded: bool) -> None:
        self.folding = Folding(is_unfolded, focus=self.folding.focus, opened=self.folding.opened)
        self._lay_out()

    def focus_on(self, node: Node | None) -> None:
        self.is_overview = False
        self.folding = replace(self.folding, focus=node.branch if node else None)
        self._lay_out()

    def show_overview(self, is_overview: bool) -> None:
        self.is_overview = is_overview
        self.folding = replace(self.folding, focus=None)
        self._lay_out()

    def go_to_fork(self, by: int) -> None:
        if self.is_drawing:
            self._forks_to_go.append(by)
            return
        places = {tree: at for at, tree in enumerate(self._shown)}
        forks = sorted(
            (m for m in self.canvas.index.scene.marks if m.node.shape is Shape.FORK and m.node.tree in places),
            key=lambda m: (places[m.node.tree], m.node.last),
        )
        nodes = [mark.node for mark in forks]
        current = next(
            (nodes.index(node) for node in self._state.selection.nodes if node in nodes), -1 if by > 0 else 0
        )
        if nodes:
            self._state.select(Selection.of_nodes([nodes[(current + by) % len(nodes)]]))
        else:
            self._state.said.emit("These runs never part.")


def _plain_lead(trees: list[Tree], folding: Folding) -> tuple[str, list[str]]:
    """What can be said without reading any call."""
    if len(trees) == 1:
        branch = folding.focus or trees[0].trunk
        return branch_sentence(trees[0], branch), branch_details(trees[0], branch)
    runs = [run for tree in trees for run in tree.runs]
    failed = sum(run.summary.succeeded is False for run in runs)
    parting = sum(bool(tree.forks) for tree in trees)
    return (
        f"{count(len(runs), 'run')} of {count(len(trees), 'task')}.",
        [f"Runs part in {count(parting, 'task')}; {failed:,} failed."],
    )
