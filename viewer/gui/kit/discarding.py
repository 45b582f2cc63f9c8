"""Lets go of many objects a few at a time. Freeing 10,000 verdicts at once holds the window for 0.2 s."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, QTimer

# Time for the panes to let go first, so that this is what frees them.
_AFTER_PANES_MS = 2000
_AT_A_TIME = 200


class Discarded(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._held: list[object] = []
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._free_some)

    def add(self, things: Iterable[object]) -> None:
        self._held += things
        self._timer.start(_AFTER_PANES_MS)

    def _free_some(self) -> None:
        del self._held[-_AT_A_TIME:]
        if self._held:
            self._timer.start(1)
