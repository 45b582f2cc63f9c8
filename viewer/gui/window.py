"""The main window: the workbench, with the menus, toolbar and shortcuts that work it."""

from viewer.gui.commands.menus import Menus
from viewer.gui.commands.table import COMMANDS, tab_command
from viewer.gui.kit.shortcuts import ShortcutKeeper
from viewer.gui.tabs import NUMBERED, TABS
from viewer.gui.workbench import Workbench


class Window(Workbench):
    def __init__(self) -> None:
        super().__init__()
        self.menus = Menus(self, [*(tab_command(NUMBERED.index(name) + 1, name) for name in TABS), *COMMANDS])
        self.commands = self.menus.actions
        ShortcutKeeper(self, (action.shortcut() for action in self.commands.values()))
        self._rows.insertWidget(0, self.menus.toolbar(self.find_bar))
        self.menu_requested.connect(self.menus.pop_up)
        self.command_requested.connect(self.menus.run)
        state = self.state
        for signal in (
            state.selection_changed,
            state.tree_shown,
            state.matching_changed,
            state.verdicts.request_changed,
            state.verdicts.changed,
            state.search.changed,
        ):
            signal.connect(self.menus.refresh)
        self.casework.changed.connect(self.menus.refresh)
        self.menus.refresh()
