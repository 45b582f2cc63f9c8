"""The command palette: every command, found by typing."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from viewer.gui.dialogs.base import Dialog, line_edit
from viewer.gui.kit.widgets import column


class Palette(Dialog):
    def __init__(self, actions: Sequence[QAction], parent: QWidget) -> None:
        super().__init__(parent, "Commands")
        self._actions = [action for action in actions if action.isEnabled()]
        self._listed: list[QAction] = []
        self.search = line_edit("Command", "Type a command")
        self.list = QTreeWidget(columnCount=2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Commands")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setMinimumHeight(340)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setLayout(column(self.search, self.list, margins=(12, 12, 12, 12)))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.list.itemClicked.connect(self._run)
        self._filter("")

    def _filter(self, text: str) -> None:
        self._listed = [a for a in self._actions if all(word in a.statusTip().lower() for word in text.lower().split())]
        self.list.clear()
        for action in self._listed:
            QTreeWidgetItem(
                self.list, [action.statusTip(), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)]
            )
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)

    def _run(self) -> None:
        if self._listed:
            action = self._listed[self.list.currentIndex().row()]
            self.accept()
            action.trigger()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)
