"""Builds actions, menus and the toolbar from the command table."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QWidget

from viewer.graph.match import MatchRule
from viewer.gui.commands.table import CONTEXT_MENU, MENUS, Command
from viewer.gui.kit.widgets import button, menu_text, row, tooltip
from viewer.gui.workbench import Workbench

_MNEMONICS = {"Verify": "Ve&rify"}
_BUTTONS = {
    "open": "Open…",
    "compare": "Compare  C",
    "verify": "Verify  V",
    "export": "Export PDF…",
    "handover": "Hand over…",
}
_OFFERED = (MatchRule.ACTION, MatchRule.EFFECT, MatchRule.CHANGE)


class Menus:
    def __init__(self, window: Workbench, commands: Sequence[Command]) -> None:
        self._window, self._commands = window, commands
        self._menus = {name: window.menuBar().addMenu(_MNEMONICS.get(name, f"&{name}")) for name in MENUS}
        self._buttons: dict[str, QPushButton] = {}
        self.actions = {command.id: self._add(command) for command in commands}
        self._recent = QMenu("Open recent", window)
        self._menus["File"].insertMenu(self.actions["demo"], self._recent)
        self._recent.aboutToShow.connect(self._list_recent)
        self.context_menu = QMenu(window)
        for name in CONTEXT_MENU:
            self.context_menu.addAction(self.actions[name]) if name else self.context_menu.addSeparator()
        for menu in (*self._menus.values(), self.context_menu):
            menu.aboutToShow.connect(self.refresh)

    def _add(self, command: Command) -> QAction:
        if command.menu not in self._menus:
            parent, _, title = command.menu.partition("/")
            self._menus[command.menu] = self._menus[parent].addMenu(title)
        menu = self._menus[command.menu]
        if command.starts_group:
            menu.addSeparator()
        action = QAction(command.title, self._window)
        action.setShortcut(QKeySequence(command.shortcut))
        action.setCheckable(command.checked is not None)
        action.setStatusTip(f"{command.menu.replace('/', ' › ')} › {command.title}")
        action.triggered.connect(lambda: self._run(command))
        menu.addAction(action)
        self._window.addAction(action)
        return action

    def run(self, name: str) -> None:
        self._run(next(command for command in self._commands if command.id == name))

    def _run(self, command: Command) -> None:
        # The state can have moved on since the actions were last enabled.
        if command.enabled(self._window):
            command.run(self._window)
        self.refresh()

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in self._window.state.recent:
            self._recent.addAction(menu_text(path, 200), partial(self._window.state.open_paths, [path]))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)

    def pop_up(self, at: QPoint) -> None:
        self.context_menu.popup(at)

    def toolbar(self, middle: QWidget) -> QWidget:
        self._buttons = {name: button(title, self.actions[name].trigger) for name, title in _BUTTONS.items()}
        self.match_button, self.target_button = button("Match"), button("Target")
        match_menu = QMenu(self._window)
        match_menu.addActions(self._menus["Compare/Match steps by"].actions())
        match_menu.addSeparator()
        match_menu.addActions([self.actions["masks"], self.actions["split"]])
        self.match_button.setMenu(match_menu)
        self.target_button.setMenu(self._menus["Verify/Target"])
        opening, *rest = self._buttons.values()
        self._other_rules = {
            rule: button(f"by {rule}", self.actions[f"match-{rule}"].trigger, "link") for rule in _OFFERED
        }
        for rule, link in self._other_rules.items():
            link.setToolTip(f"Match steps by {rule.meaning}")
        matching = row(self.match_button, *self._other_rules.values(), spacing=8)
        layout = row(opening, matching, middle, self.target_button, *rest, spacing=10, margins=(12, 8, 12, 9))
        layout.setStretch(2, 1)
        self._bar = bar = QFrame()
        bar.setObjectName("toolbar")
        bar.setLayout(layout)
        return bar

    def refresh(self) -> None:
        for command in self._commands:
            action = self.actions[command.id]
            action.setEnabled(bool(command.enabled(self._window)))
            if command.checked:
                action.setChecked(bool(command.checked(self._window)))
        for name, shown in self._buttons.items():
            shown.setEnabled(self.actions[name].isEnabled())
        self._offer_what_applies()
        state = self._window.state
        target = state.verdicts.request.target.name
        self.match_button.setText(f"Match: {state.matching.rule}{' + masks' if state.matching.masks else ''}  ▾")
        self.match_button.setToolTip(f"Two steps are the same if they agree on {state.matching.rule.meaning}.")
        for rule, link in self._other_rules.items():
            link.setVisible(rule is not state.matching.rule and bool(state.tree and len(state.tree.runs) > 1))
        self.target_button.setText(f"Target: {menu_text(target.partition(';')[0], 24)}  ▾")
        self.target_button.setToolTip(tooltip(f"Where the replay would happen: {target}"))

    def _offer_what_applies(self) -> None:
        """The menus always have the rest."""
        state = self._window.state
        has_several = len(state.trees) > 1 or any(len(tree.runs) > 1 for tree in state.trees)
        is_examining = bool(state.verdicts or state.evidence.notes.all or state.evidence.conclusion)
        self._bar.setVisible(bool(state.trees))
        self.match_button.setVisible(has_several)
        self._buttons["compare"].setVisible(has_several)
        self._buttons["handover"].setVisible(is_examining)
        self.target_button.setVisible(bool(state.verdicts) or not self.actions["target-recorded"].isChecked())
