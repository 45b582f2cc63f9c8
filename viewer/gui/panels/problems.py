"""The bottom pane: what could not be read, with file, line and cause."""

import os

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QWidget

from viewer.errors import placed
from viewer.gui.kit.widgets import Label, column, copy_text, heading, row, tooltip
from viewer.gui.state import State
from viewer.model.problem import Problem
from viewer.text import one_line

_MOST_LISTED = 1000
_LONGEST_PATH = 64
_ONE_LINE, _FEW_LINES, _ANY_HEIGHT = 30, 98, 2**24 - 1


class ProblemsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._problems: list[Problem] = []
        self._title, self._all_clear = heading("Problems"), Label(role="small", wrap=False)
        self.list = QListWidget()
        self.list.setProperty("role", "bare")
        self.list.setAccessibleName("Problems")
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setMinimumHeight(22)
        copy = QAction("Copy", self.list, shortcut=QKeySequence(QKeySequence.StandardKey.Copy))
        copy.triggered.connect(self._copy)
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.list.addAction(copy)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        title = row(self._title, self._all_clear, None, spacing=14)
        layout = column(title, self.list, spacing=4, margins=(14, 6, 6, 5))
        self.setLayout(layout)
        self.list.itemActivated.connect(self._go_to_run)
        state.evidence_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        problems = self._state.evidence.problems
        self._title.show_text(f"PROBLEMS ({len(problems):,})" if problems else "PROBLEMS")
        self._all_clear.show_text("None. Every file was read in full." if self._state.evidence.runs else "None.")
        self._all_clear.setVisible(not problems)
        self.list.setVisible(bool(problems))
        # With nothing to list, the pane gives its room to the views.
        self.setMaximumHeight(_ANY_HEIGHT if problems else _ONE_LINE)
        self.setMinimumHeight(min(_ONE_LINE + 8 + 20 * len(problems), _FEW_LINES) if problems else _ONE_LINE)
        if problems == self._problems:
            return
        self._problems = problems
        self.list.clear()
        for problem in problems[:_MOST_LISTED]:
            text = placed(problem.message, self._short(problem.file), problem.line)
            item = QListWidgetItem(f"{'✕' if problem.unreadable else '!'}  {one_line(text, 600)}", self.list)
            item.setToolTip(tooltip(str(problem)[:2000]))
        if len(problems) > _MOST_LISTED:
            self.list.addItem(f"… and {len(problems) - _MOST_LISTED:,} more, which “trajscope runs” lists in full")

    def _short(self, file: str) -> str:
        file = file.removeprefix(self._state.evidence.spool_folder + os.sep)
        return file if len(file) <= _LONGEST_PATH else "…" + file[-_LONGEST_PATH:]

    def _copy(self) -> None:
        rows = sorted(index.row() for index in self.list.selectedIndexes())
        copy_text("\n".join(one_line(str(self._problems[at])) for at in rows))

    def _go_to_run(self, item: QListWidgetItem) -> None:
        file = self._problems[self.list.row(item)].file
        if runs := [
            run for run in self._state.runs if any(str(found.location) == file for found in run.provenance.files)
        ]:
            self._state.select_runs(runs[:1])
