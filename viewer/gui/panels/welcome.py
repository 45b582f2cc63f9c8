"""What the window says until it has runs to show: what to drop, or how far opening has come."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from viewer.gui.kit.widgets import Label, button, column, holding, row
from viewer.gui.state import State


def _centred(text: str, role: str) -> Label:
    label = Label(text, role)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


class Welcome(QWidget):
    def __init__(self, state: State, open_files: Callable[[], None], open_folder: Callable[[], None]) -> None:
        super().__init__()
        self._state = state
        labels = (
            _centred("Drop agent runs here", "headline"),
            _centred(
                "A Claude Code or Codex session, folders of benchmark runs with their grades, or a sealed bundle.",
                "muted",
            ),
            _centred("Files are recognised by content, and are never changed, run or sent anywhere.", "muted"),
        )
        buttons = (
            button("Open the demo", state.open_demo, "primary"),
            button("Open files…", open_files),
            button("Open a folder…", open_folder),
        )
        self._inviting = holding(column(*labels, 14, row(None, *buttons, None)))
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(320)
        self.progress.setAccessibleName("Opening")
        self._waiting = holding(
            column(
                _centred("Opening…", "headline"),
                _centred("The first runs are shown as soon as they are read.", "muted"),
                14,
                row(None, self.progress, None),
                row(None, button("Cancel", self._cancel, "link"), None),
            )
        )
        self._waiting.hide()
        zone = QFrame()
        zone.setProperty("role", "dropzone")
        zone.setLayout(column(None, self._inviting, self._waiting, None, margins=(30, 30, 30, 30)))
        self.setLayout(column(zone, margins=(36, 36, 36, 36)))
        state.jobs.changed.connect(self._refresh)

    def _cancel(self) -> None:
        for job in self._state.opening.under_way:
            job.cancel()

    def _refresh(self) -> None:
        is_waiting = self._state.is_opening and not self._state.trees
        self._inviting.setHidden(is_waiting)
        self._waiting.setVisible(is_waiting)
        if is_waiting:
            share = min((job.progress or 0 for job in self._state.opening.under_way), default=1)
            self.progress.setRange(0, 1000 if share else 0)
            self.progress.setValue(round(share * 1000))
