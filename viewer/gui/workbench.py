"""The window's panes, put together and connected to the state. This is what commands act on."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QByteArray, QPoint, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QAbstractScrollArea, QFileDialog, QMainWindow, QSplitter, QStackedWidget, QWidget

from viewer.gui.casework import Casework
from viewer.gui.dialogs.messages import show_error
from viewer.gui.find.bar import FindBar
from viewer.gui.find.hits import HitsPanel
from viewer.gui.kit.drops import DropCatcher
from viewer.gui.kit.tabbing import move_focus
from viewer.gui.kit.widgets import column, holding
from viewer.gui.panels.problems import ProblemsPanel
from viewer.gui.panels.status import StatusBar
from viewer.gui.panels.welcome import Welcome
from viewer.gui.state import State
from viewer.gui.tabs import Tabs

if TYPE_CHECKING:
    from viewer.gui.canvas.tab import GraphTab
    from viewer.gui.panels.evidence import EvidencePanel
    from viewer.gui.panels.handover import HandoverStrip
    from viewer.gui.panels.inspector import Inspector

_TITLE_BAR = 40
# The views, which take what is left, the hits and the problems.
_USUAL_HEIGHTS = [0, 160, 98]


def _splitter(orientation: Qt.Orientation, stretching: int, *panes: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=1)
    for pane in panes:
        splitter.addWidget(pane)
    splitter.setStretchFactor(stretching, 1)
    splitter.setCollapsible(stretching, False)
    return splitter


class Workbench(QMainWindow):
    # A pane asks for the context menu, at this place on the screen.
    menu_requested = Signal(QPoint)
    # Or for a command, by its id.
    command_requested = Signal(str)

    state: State
    status: StatusBar
    casework: Casework
    find_bar: FindBar
    hits: HitsPanel

    def __init__(self) -> None:
        super().__init__()
        self.state = state = State(self)
        self.casework = Casework(state, self)
        self.tabs = Tabs(state)
        self._left, self._right = column(), column()
        self._sides = holding(self._left), holding(self._right)
        self.problems, self.status = ProblemsPanel(state), StatusBar(state)
        self.find_bar = FindBar(state)
        self.hits = HitsPanel(state, self.find_bar)
        self._graph: GraphTab | None = None
        self._is_on_first_tab = False
        self._across = _splitter(Qt.Orientation.Horizontal, 1, self._sides[0], self.tabs, self._sides[1])
        self.welcome = Welcome(state, self.ask_for_files, self.ask_for_folder)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._across)
        self._down = _splitter(Qt.Orientation.Vertical, 0, self._pages, self.hits, self.problems)
        self._rows = column(spacing=0)
        self._rows.addWidget(self._down, 1)
        self.setCentralWidget(holding(self._rows))
        self.setStatusBar(self.status)
        DropCatcher(self, state.open_paths)
        self._restore_layout()
        self.problems.hide()
        state.trees_changed.connect(self._show_page)
        state.search.changed.connect(self._make_room_for_hits)
        state.evidence_changed.connect(self._make_room_for_hits)
        self.tabs.command_requested.connect(self.command_requested)
        self.tabs.currentChanged.connect(self._leave_first_tab)
        state.tab_requested.connect(self.show_tab)
        state.jobs.failed.connect(partial(show_error, self))
        # The empty window has no side panes. They are made while it waits for the first evidence.
        state.jobs.changed.connect(lambda: self.evidence)
        state.evidence_changed.connect(lambda: self.inspector)
        state.evidence_changed.connect(lambda: state.evidence.handovers and self.handover)
        state.opening.key_given.connect(self._offer_to_trust)
        state.opening.drawing_prepared.connect(self.graph)
        # A load that has given no tree by then may well be one long run, which opens on this tab.
        state.opening.working_prepared.connect(lambda: state.trees or self.tabs.tab("Activity"))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    @cached_property
    def evidence(self) -> "EvidencePanel":
        from viewer.gui.panels.evidence import EvidencePanel

        self._left.addWidget(panel := EvidencePanel(self.state))
        panel.menu_requested.connect(self.menu_requested)
        return panel

    @cached_property
    def inspector(self) -> "Inspector":
        from viewer.gui.panels.inspector import Inspector

        self._right.addWidget(panel := Inspector(self.state))
        return panel

    @cached_property
    def handover(self) -> "HandoverStrip":
        from viewer.gui.panels.handover import HandoverStrip

        strip = HandoverStrip(self.state, self.command_requested.emit)
        self._rows.insertWidget(self._rows.indexOf(self._down), strip)
        return strip

    def _offer_to_trust(self, key: str) -> None:
        from viewer.gui.dialogs.trust import TrustDialog

        TrustDialog(self.state, self, key).open()

    def graph(self, show: bool = False) -> "GraphTab":
        if self._graph is None:
            self._graph = cast("GraphTab", self.tabs.tab("Graph"))
            self._graph.canvas.menu_requested.connect(self.menu_requested)
            self._graph.setFocusProxy(self._graph.canvas)
        if show:
            self.show_tab("Graph")
        return self._graph

    def ask_for_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Open bundles, logs or a case")[0]:
            self.state.open_paths(paths)

    def ask_for_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a folder"):
            self.state.open_paths([path])

    @property
    def is_wide(self) -> bool:
        return self._sides[0].isHidden()

    def toggle_side_panes(self) -> None:
        for side in self._sides:
            side.setVisible(side.isHidden())

    def show_pane(self, pane: QWidget) -> None:
        """Brings back a pane that was hidden or dragged shut, and gives it the focus."""
        if self.is_wide and self._across.isAncestorOf(pane):
            self.toggle_side_panes()
        pane.show()
        for splitter, usual in ((self._across, self._usual_widths()), (self._down, _USUAL_HEIGHTS)):
            sizes = splitter.sizes()
            for at, holder in enumerate(map(splitter.widget, range(splitter.count()))):
                if holder and not sizes[at] and (holder is pane or holder.isAncestorOf(pane)):
                    size = min(usual[at], holder.maximumHeight())
                    sizes[sizes.index(max(sizes))] -= size
                    sizes[at] = size
                    splitter.setSizes(sizes)
        (pane.findChild(QAbstractScrollArea) or pane).setFocus()

    def reset_layout(self) -> None:
        if self.is_wide:
            self.toggle_side_panes()
        self._across.setSizes(self._usual_widths())
        _, hits, problems = _USUAL_HEIGHTS
        self.problems.setVisible(bool(self.state.evidence.problems))
        hits = 0 if self.hits.isHidden() else hits
        problems = 0 if self.problems.isHidden() else min(problems, self.problems.minimumHeight())
        self._down.setSizes([self._down.height() - hits - problems, hits, problems])

    def _usual_widths(self) -> list[int]:
        left, right = min(self.width() // 6 + 10, 290), min(self.width() // 4 + 4, 440)
        return [left, self.width() - left - right, right]

    def show_tab(self, name: str) -> None:
        self.tabs.show_tab(name)

    def _show_page(self) -> None:
        was_empty = self._pages.currentWidget() is self.welcome
        self._pages.setCurrentWidget(self._across if self.state.trees else self.welcome)
        if was_empty and self.state.trees:
            self._show_first_tab()
            if not self.state.settings.contains("across"):
                self._across.setSizes(self._usual_widths())
        elif self._is_on_first_tab and len(self.state.runs) > 1:
            self._show_first_tab()

    def _show_first_tab(self) -> None:
        """A lone run that made calls opens on what they did. More runs bring the graph, unless the user has moved."""
        first, *others = self.state.runs
        is_lone = not others and first.step_count > 0 and not first.transcript.steps.are_replies
        self.graph()
        self.show_tab("Activity" if is_lone else "Graph")
        self._is_on_first_tab = is_lone

    def _leave_first_tab(self) -> None:
        self._is_on_first_tab = False

    def _make_room_for_hits(self) -> None:
        self.problems.setVisible(bool(self.state.evidence.problems))
        # A splitter keeps a pane's old room even after the pane has shrunk.
        views, hits, problems = self._down.sizes()
        if spare := max(problems - self.problems.maximumHeight(), 0):
            self._down.setSizes([views + spare, hits, problems - spare])

    def _follow_system_theme(self) -> None:
        self.state.choose_theme(self.state.theme_choice)

    def _restore_layout(self) -> None:
        room = self.screen().availableGeometry()
        self.resize(min(1600, room.width()), min(900, room.height() - _TITLE_BAR))
        self._down.setSizes([self.height(), 0, 1])
        restorers = {
            "geometry": self.restoreGeometry,
            "across": self._across.restoreState,
            "down": self._down.restoreState,
        }
        for name, restore in restorers.items():
            if isinstance(stored := self.state.settings.value(name), QByteArray):
                restore(stored)

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        return move_focus(self, is_forward) or super().focusNextPrevChild(is_forward)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.casework.may_close():
            event.ignore()
            return
        self.state.settings.setValue("geometry", self.saveGeometry())
        if self.state.trees:
            self.state.settings.setValue("across", self._across.saveState())
            self.state.settings.setValue("down", self._down.saveState())
        self.state.close()
        super().closeEvent(event)
