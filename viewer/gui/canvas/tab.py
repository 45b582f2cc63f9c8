"""The Graph tab: a sentence, the canvas, its legend and a minimap."""

from dataclasses import replace
from functools import reduce
from operator import or_

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from viewer.graph.layout import Folding, lay_out
from viewer.graph.scene import Node, Shape
from viewer.graph.tree import Tree
from viewer.gui.canvas.index import SceneIndex
from viewer.gui.canvas.legend import legend
from viewer.gui.canvas.look import AGENT_COLOURS, Look, TextWidths, agent_name
from viewer.gui.canvas.minimap import Minimap
from viewer.gui.canvas.view import Canvas
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, button, column, row
from viewer.gui.state import State
from viewer.present.selection import Selection
from viewer.present.sentences import branch_details, branch_sentence
from viewer.text import count

_COMFORTABLE_ZOOM = 0.85
_MOST_ROOMY_BRANCHES = 200


class GraphTab(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.folding = Folding()
        self.is_overview = False
        self._shown: list[Tree] = []
        # Until a drawing is done, the canvas still holds the one before it.
        self._drawing: Job | None = None
        self._forks_to_go: list[int] = []
        self._flags = 0
        self._measure = TextWidths()
        self._agents: dict[str, str] = {}
        self.headline, self.details = Label(role="headline"), Label(role="muted")
        self._unfocus = button("Show the whole tree", lambda: self.focus_on(None), "link")
        self.canvas = Canvas(state)
        self._minimap = Minimap(self.canvas.camera, self.canvas.item)
        self._legend = QWidget()
        self._legend_shows: object = None
        self._footer = row(self._legend, self._minimap, margins=(20, 0, 14, 10))
        self._footer.setStretch(0, 1)
        top = column(self.headline, self.details, self._unfocus, spacing=2, margins=(20, 12, 20, 0))
        layout = column(top, self.canvas, self._footer, spacing=4)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.canvas.activated.connect(self._activate)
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

    def _lay_out(self, keep_view: bool = False) -> None:
        trees = self._shown = self._wanted()
        folding, measure = self.folding, self._measure
        # Before it is first shown the canvas has no size yet, but gets a little over half of the window.
        room = max(self._state.window.width() * 0.56, self.canvas.width()) - 40
        was_compact = self.canvas.index.scene.is_compact
        self._unfocus.setVisible(folding.focus is not None)

        def work(_: Job) -> tuple[SceneIndex, int, str, str]:
            # Unfolding one stretch must not change how the rest is drawn.
            is_compact = was_compact if keep_view else sum(len(tree.graph) for tree in trees) > _MOST_ROOMY_BRANCHES
            scene = lay_out(trees, replace(folding, is_compact=is_compact), measure)
            if not (keep_view or is_compact) and scene.width * _COMFORTABLE_ZOOM > room:
                scene = lay_out(trees, replace(folding, is_compact=True), measure)
            return SceneIndex(scene), reduce(or_, {mark.flags for mark in scene.marks}, 0), *_sentences(trees, folding)

        def show(result: tuple[SceneIndex, int, str, str]) -> None:
            index, self._flags, headline, details = result
            self.headline.show_text(headline)
            self.details.show_text(details)
            self._agents = dict(
                zip(sorted({agent_name(run) for tree in trees for run in tree.runs}), AGENT_COLOURS, strict=False)
            )
            self.canvas.item.show_scene(index)
            root_y = next((lane.y for lane in index.scene.lanes), 0.0)
            self.canvas.camera.set_scene(index.scene.width, index.scene.height, root_y, keep_view)
            self._restyle()
            if not keep_view and not self.is_overview:
                self._reveal()
            self._drawing = None
            while self._forks_to_go and not self._drawing:
                self.go_to_fork(self._forks_to_go.pop(0))

        self._drawing = self._state.jobs.start("Drawing", work, show, key="layout")

    def _selection_changed(self) -> None:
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
                self.canvas.index.mark_for(run, selection.step if len(selection.runs) == 1 else None)
                for run in selection.runs[:200]
            )
            selected = {mark.node for mark in marks if mark}
        lit = frozenset(selection.pair or selection.runs)
        look = Look(state.theme, state.verdicts, state.colouring, frozenset(selected), lit, agents=self._agents)
        look.noted, look.let_through = self._noted_nodes(), state.search.let_through
        self.canvas.item.look = look
        self.canvas.setBackground(state.theme.background)
        self.canvas.item.update()
        self._minimap.redraw()
        shows = (self._flags, bool(state.verdicts), state.colouring, self._agents)
        if shows != self._legend_shows:
            old, self._legend, self._legend_shows = self._legend, legend(look, self._flags), shows
            self._footer.replaceWidget(old, self._legend)
            old.hide()
            old.deleteLater()

    def _noted_nodes(self) -> frozenset[Node]:
        notes = [note for note in self._state.evidence.notes.all if note.kind != "tag"]
        runs = {run.content_sha256: run for tree in self._shown for run in tree.runs} if notes else {}
        marks = (self.canvas.index.mark_for(runs[n.run_sha256], n.step) for n in notes if n.run_sha256 in runs)
        return frozenset(mark.node for mark in marks if mark)

    def _activate(self, node: Node) -> None:
        if node.shape is Shape.FOLD or (node.shape is Shape.STEP and self.folding.is_unfolded(node.branch)):
            self.toggle_fold([node])
        else:
            self._state.tab_requested.emit("Compare" if node.shape is Shape.FORK else "Transcript")

    def toggle_fold(self, nodes: list[Node]) -> None:
        self.folding = replace(self.folding, toggled=self.folding.toggled ^ {node.branch for node in nodes})
        # The selected marks are about to be replaced by others, so the selection moves to their runs and step.
        selection = self._state.selection
        if any(node.shape in (Shape.FOLD, Shape.STEP) for node in selection.nodes):
            self._state.select(replace(selection, nodes=()))
        self._lay_out(keep_view=True)

    def unfold_everything(self, is_unfolded: bool) -> None:
        self.folding = Folding(is_unfolded, focus=self.folding.focus)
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
        if self._drawing in self._state.jobs.running:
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


def _sentences(trees: list[Tree], folding: Folding) -> tuple[str, str]:
    if len(trees) == 1:
        branch = folding.focus or trees[0].trunk
        return branch_sentence(trees[0], branch), " ".join(branch_details(trees[0], branch))
    runs = [run for tree in trees for run in tree.runs]
    failed = sum(run.summary.succeeded is False for run in runs)
    parting = sum(bool(tree.forks) for tree in trees)
    return (
        f"{count(len(runs), 'run')} of {count(len(trees), 'task')}.",
        f"Runs part in {count(parting, 'task')}; {failed:,} failed.",
    )
