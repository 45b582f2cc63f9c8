"""Decides who gets a key that both a command and the field with the focus have a use for."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QWidget

_Key = QKeySequence.StandardKey
_EDITING = (_Key.Undo, _Key.Redo, _Key.DeleteEndOfWord, _Key.MoveToNextWord, _Key.MoveToPreviousWord)
_COMMANDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class ShortcutKeeper(QObject):
    """A field that is typed in keeps its characters and the usual editing keys. Every other shortcut runs its command.

    Left to itself, a field on Linux takes Ctrl+E, Ctrl+K and Ctrl+U for Emacs's editing, and gives up Ctrl+Delete.
    Only the field with the focus is watched: a filter on the application would run Python for every event.
    """

    def __init__(self, window: QWidget, shortcuts: Iterable[QKeySequence]) -> None:
        super().__init__(window)
        self._window = window
        self._first_keys = {keys.toString().partition(", ")[0] for keys in shortcuts}
        if isinstance(application := QApplication.instance(), QApplication):
            application.focusChanged.connect(self._follow_focus)

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        if new and new.window() is self._window:
            new.installEventFilter(self)

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if isinstance(field, QWidget) and field.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled):
            if any(map(event.matches, _EDITING)):
                event.accept()
                return True
            if event.text() and not event.modifiers() & _COMMANDING:
                return False
        if QKeySequence(event.keyCombination()).toString() not in self._first_keys:
            return False
        # No shortcut of the window works while a list of completions is open.
        if isinstance(completions := QApplication.activePopupWidget(), QAbstractItemView):
            completions.hide()
        event.ignore()
        return True
