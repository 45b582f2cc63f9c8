"""The one bar for words and filters, with completion."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State

if TYPE_CHECKING:
    from viewer.query.complete import Completer, Suggestion

_HINT = "Enter searches, and again goes to the next hit. Ctrl+Space lists the fields. Escape clears."


class FindBar(QLineEdit):
    # Enter on the filter that is already in force.
    next_wanted = Signal()
    hits_wanted = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(placeholderText="Filter or search, e.g.  outcome:failure tool:bash", clearButtonEnabled=True)
        self._state = state
        self._completer: Completer | None = None
        self.suggestions: list[Suggestion] = []
        self._lines = QStringListModel(self)
        self._drop_down = QCompleter(self._lines, self)
        self._drop_down.setWidget(self)
        self._drop_down.setMaxVisibleItems(12)
        self.setAccessibleName("Filter or search")
        self.setToolTip(_HINT)
        self.setEnabled(False)
        self._drop_down.activated[QModelIndex].connect(self._take)  # type: ignore[index]
        self.textEdited.connect(self._edited)
        state.trees_changed.connect(self._runs_changed)
        state.case_opened.connect(lambda case: self.setText(case.view.filter))

    def begin(self) -> None:
        self.setFocus()
        self.selectAll()

    def dismiss(self) -> None:
        self.clear()
        self._edited()

    def _runs_changed(self) -> None:
        self._completer = None
        self.setEnabled(bool(self._state.trees))
        if not self._state.trees and not self._state.is_opening and self.text():
            self.dismiss()

    def _edited(self) -> None:
        from viewer.query.syntax import FilterError, parse_filter

        fault = ""
        try:
            parse_filter(self.text())
        except FilterError as error:
            # What is only unfinished is not yet wrong.
            fault = f"Column {error.column}: {error.cause}" if error.column <= len(self.text()) else ""
        if not self.text():
            self._state.search.start("")
        self._suggest(is_asked=False)
        self._mark("" if self.suggestions else fault)

    def _mark(self, fault: str) -> None:
        self.setToolTip(tooltip(fault) if fault else _HINT)
        self.setAccessibleDescription(fault)
        if bool(fault) != (self.property("tone") == "bad"):
            self.setProperty("tone", "bad" if fault else "")
            self.style().polish(self)

    def _before_cursor(self) -> str:
        # Qt counts in UTF-16 units.
        units = self.text().encode("utf-16-le", "surrogatepass")
        return units[: 2 * self.cursorPosition()].decode("utf-16-le", "surrogatepass")

    def _place_cursor(self, after: str) -> None:
        self.setCursorPosition(len(after.encode("utf-16-le", "surrogatepass")) // 2)

    def _suggest(self, is_asked: bool) -> None:
        from viewer.query.complete import Completer

        self._completer = self._completer or Completer(self._state.runs)
        before = self._before_cursor()
        is_wanted = is_asked or before[-1:].strip("( ")
        self.suggestions = self._completer.suggest(before, self._state.search.supplied) if is_wanted else []
        self._lines.setStringList([f"{one.text}    {one.help}".strip() for one in self.suggestions])
        if self.suggestions:
            self._drop_down.complete()
        elif popup := self._drop_down.popup():
            popup.hide()

    def _take(self, index: QModelIndex) -> None:
        chosen, text = self.suggestions[index.row()], self.text()
        head = text[: chosen.start] + chosen.text
        self.setText(head + text[len(self._before_cursor()) :])
        self._place_cursor(head)
        self._edited()

    def _submit(self) -> None:
        search = self._state.search
        if self.text() == search.text and search.found:
            self.next_wanted.emit()
            self.setFocus()
            return
        search.start(self.text())
        if search.error_column:
            self._place_cursor(self.text()[: search.error_column - 1])
            self._mark(f"Column {search.error_column}: {search.error}")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, popup = event.key(), self._drop_down.popup()
        is_open = popup is not None and popup.isVisible()
        if popup and is_open and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            chosen = popup.currentIndex()
            popup.hide()
            if key != Qt.Key.Key_Escape:
                self._take(chosen) if chosen.isValid() else self._submit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._submit()
        elif key == Qt.Key.Key_Escape:
            self.dismiss()
            self.focusNextChild()
        elif key == Qt.Key.Key_Space and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._suggest(is_asked=True)
        elif key == Qt.Key.Key_Down and not is_open:
            self.hits_wanted.emit() if self._state.search.found else self._suggest(is_asked=True)
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab takes the suggestion while there is one."""
        popup = self._drop_down.popup()
        if forward and popup and popup.isVisible():
            chosen = popup.currentIndex()
            self._take(chosen if chosen.isValid() else self._lines.index(0))
            return True
        return super().focusNextPrevChild(forward)
