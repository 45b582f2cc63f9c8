"""The centre tabs. Each is built when first shown, so pyqtgraph loads only after the window is up."""

from importlib import import_module

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from viewer.gui.kit.widgets import column, holding
from viewer.gui.state import State

# Name, and the "module:class" of a widget that takes the state.
TABS = {
    "Graph": "viewer.gui.canvas.tab:GraphTab",
    "Activity": "viewer.gui.activity.tab:ActivityTab",
    "Transcript": "viewer.gui.transcript.tab:TranscriptTab",
    "Compare": "viewer.gui.compare.tab:CompareTab",
    "Runs": "viewer.gui.runs.tab:RunsTab",
    "Cohort": "viewer.gui.cohort.tab:CohortTab",
    "Timeline": "viewer.gui.timeline.tab:TimelineTab",
}
# In the order of their shortcuts, which stay as they are when a tab is added.
NUMBERED = sorted(TABS, key=lambda name: name == "Activity")
_NEED_TWO_RUNS = ("Compare", "Runs", "Cohort")


class Tabs(QTabWidget):
    # A tab that has a signal of this name asks for one of the window's commands through it.
    command_requested = Signal(str)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._built: dict[str, QWidget] = {}
        self.tabBar().setAccessibleName("Views")
        for name in TABS:
            self.addTab(holding(column()), name)
        self.currentChanged.connect(lambda at: self.tab(self.tabText(at)))
        self.currentChanged.connect(self._offer_what_applies)
        state.trees_changed.connect(self._offer_what_applies)

    def tab(self, name: str) -> QWidget:
        if name not in self._built:
            module, _, widget = TABS[name].partition(":")
            self._built[name] = getattr(import_module(module), widget)(self._state)
            if requested := getattr(self._built[name], "command_requested", None):
                requested.connect(self.command_requested)
            page = self.widget(list(TABS).index(name))
            if page and (layout := page.layout()):
                layout.addWidget(self._built[name])
        return self._built[name]

    def _offer_what_applies(self) -> None:
        """A tab that is left out can still be asked for, and then says what to drop."""
        is_lone = len(self._state.trees) == 1 == len(self._state.trees[0].runs)
        for at, name in enumerate(TABS):
            is_offered = at == self.currentIndex() or not (is_lone and name in _NEED_TWO_RUNS)
            if is_offered != self.isTabVisible(at):
                self.setTabVisible(at, is_offered)

    def show_tab(self, name: str) -> None:
        self.setTabVisible(list(TABS).index(name), True)
        self.setCurrentIndex(list(TABS).index(name))
        self.tab(name).setFocus()
