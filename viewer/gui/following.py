"""What the tabs that show runs share: catching up only while in sight, and a few small widgets."""

from PySide6.QtCore import Qt, SignalInstance
from PySide6.QtGui import QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from viewer.gui.state import State
from viewer.gui.widgets import Label, tooltip


class FollowingTab(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self._catch_up_if_visible)

    def catch_up(self) -> None:
        """Brings the tab in line with the state. It is also called when nothing has changed."""
        raise NotImplementedError

    def _catch_up_if_visible(self) -> None:
        if self.isVisible():
            self.catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.catch_up()


class ElidedLabel(Label):
    """One line that ends in an ellipsis where there is no room. Its tooltip and its Copy have the rest."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, role, wrap=False)
        self.setMinimumWidth(1)

    def show_text(self, text: str, whole: str | None = None) -> None:
        super().show_text(text, whole)
        self.setToolTip(tooltip(whole or text) if text else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.plain, Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)
