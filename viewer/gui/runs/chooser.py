"""Chooses the Runs table's columns, from the built-in ones and every field of the open manifests."""

from collections import Counter
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from viewer.gui.dialogs.base import Dialog, line_edit
from viewer.gui.kit.widgets import Label, button, row
from viewer.gui.runs.columns import BUILT_IN, USUAL, column_for_path, column_with

_MOST_LISTED = 300


class ColumnChooser(Dialog):
    def __init__(
        self, parent: QWidget, chosen: list[str], paths: Counter[str], runs: int, apply: Callable[[list[str]], None]
    ) -> None:
        super().__init__(parent, "Columns")
        self._chosen, self._apply = list(chosen), apply
        self._titles = {column.id: column.title for column in (*BUILT_IN, *map(column_with, chosen))}
        for path in sorted(paths):
            column = column_for_path(path)
            self._titles[column.id] = column.title + (
                f"    in {paths[path]:,} of {runs:,}" if paths[path] < runs else ""
            )
        self.search = line_edit("Find a field", "Find a field, or type a path such as models.*.parameters.seed")
        self.list = QListWidget()
        self.list.setAccessibleName("Columns")
        self.list.setMinimumHeight(340)
        self._more = Label(role="small")
        self.lay_out(self.search, self.list, row(button("The usual columns", self._restore, "link"), None, self._more))
        self.search.textChanged.connect(self._list)
        self.list.itemChanged.connect(self._toggled)
        self._list()

    def _list(self) -> None:
        typed = self.search.text().strip()
        titles = {name: title for name, title in self._titles.items() if typed.lower() in title.lower()}
        if "*" in typed or "[" in typed or (typed and not titles):
            titles = {column_for_path(typed).id: typed} | titles
        self.list.blockSignals(True)
        self.list.clear()
        for name in sorted(titles, key=lambda name: name not in self._chosen)[:_MOST_LISTED]:
            item = QListWidgetItem(titles[name], self.list)
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setCheckState(Qt.CheckState.Checked if name in self._chosen else Qt.CheckState.Unchecked)
        self.list.blockSignals(False)
        hidden = len(titles) - _MOST_LISTED
        self._more.show_text(f"Type to find the other {hidden:,}." if hidden > 0 else "")

    def _toggled(self, item: QListWidgetItem) -> None:
        name = item.data(Qt.ItemDataRole.UserRole)
        self._chosen = [other for other in self._chosen if other != name]
        if item.checkState() == Qt.CheckState.Checked:
            self._chosen.append(name)
        self._apply(self._chosen)

    def _restore(self) -> None:
        self._chosen = list(USUAL)
        self._apply(self._chosen)
        self._list()
