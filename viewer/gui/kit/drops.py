"""Takes files dropped anywhere on the window, even over a pane that has drops of its own."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget

from viewer.gui.kit.widgets import Label


class DropCatcher(QObject):
    def __init__(self, window: QWidget, open_paths: Callable[[list[str]], None]) -> None:
        super().__init__(window)
        self._open_paths = open_paths
        self._veil = Label("Drop to open", "dropping")
        self._veil.setParent(window)
        self._veil.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._veil.hide()
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Show and isinstance(watched, QWidget):
            # The native window sees a drag before it is handed to whichever child is under the pointer.
            watched.windowHandle().installEventFilter(self)
        elif kind == QEvent.Type.DragLeave:
            self._veil.hide()
        elif isinstance(event, QDropEvent):
            return self._take(event)
        return False

    def _take(self, event: QDropEvent) -> bool:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if not paths:
            return False
        # Never a move: the source would then delete the evidence.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        is_drop = event.type() == QEvent.Type.Drop
        if window := self._veil.parentWidget():
            self._veil.setGeometry(window.rect().adjusted(8, 8, -8, -8))
        self._veil.raise_()
        self._veil.setVisible(not is_drop)
        if is_drop:
            self._open_paths(paths)
        return True
