"""Lists the logs that agents on this computer have kept, and opens those that the user ticks."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from viewer.formats.installed import NONE_FOUND, FoundLogs, found_logs
from viewer.gui.dialogs.base import Dialog
from viewer.gui.kit.widgets import Label, size_text, tooltip
from viewer.gui.state import State
from viewer.text import count, one_line


class FoundDialog(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Open from this computer", 720)
        self._state = state
        self._rows: list[tuple[QTreeWidgetItem, FoundLogs]] = []
        self.status = Label("Looking in the usual places…", "muted")
        self.list = QTreeWidget()
        self.list.setAccessibleName("Agents' logs")
        self.list.setHeaderLabels(["Agent", "Logs", "Size", "Folder"])
        self.list.setMinimumHeight(260)
        self.list.setRootIsDecorated(False)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for number in range(3):
            self.list.header().setSectionResizeMode(number, QHeaderView.ResizeMode.ResizeToContents)
        self.lay_out(self.status, self.list, confirm=("Open", self._open))
        self.list.itemChanged.connect(self._enable)
        self._enable()
        self.finished.connect(lambda: state.jobs.cancel("found"))
        state.jobs.start("Looking for logs", lambda _: found_logs(), self._show, key="found", failed=self.complain)

    def _show(self, found: list[FoundLogs]) -> None:
        self.status.show_text("Tick what to open. Nothing has been read yet." if found else NONE_FOUND)
        for one in found:
            item = QTreeWidgetItem(self.list, [one.agent, f"{one.logs:,}", size_text(one.bytes), one_line(one.folder)])
            item.setCheckState(0, Qt.CheckState.Unchecked)
            item.setToolTip(3, tooltip(one.folder))
            item.setDisabled(not one.logs)
            self._rows.append((item, one))

    def _ticked(self) -> list[FoundLogs]:
        return [one for item, one in self._rows if item.checkState(0) == Qt.CheckState.Checked]

    def _enable(self) -> None:
        logs = sum(one.logs for one in self._ticked())
        self.confirm.setEnabled(bool(logs))
        self.confirm.setText(f"Open {count(logs, 'log')}" if logs else "Open")

    def _open(self) -> None:
        self._state.open_paths([path for one in self._ticked() for path in one.paths])
        self.accept()
