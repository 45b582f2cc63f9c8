"""What the dialogs share."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label, Member, button, card, column, copy_text, holding, row
from viewer.gui.state import State

T = TypeVar("T")


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, width: int = 560) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width)
        self.error = Label(tone="bad")
        self.error.hide()

    def lay_out(self, *members: Member, confirm: tuple[str, Callable[[], object]] | None = None) -> None:
        self.close_button = button("Cancel" if confirm else "Close", self.reject)
        buttons = [self.close_button]
        if confirm:
            self.confirm = button(*confirm, "primary")
            self.confirm.setDefault(True)
            buttons.append(self.confirm)
        self.setLayout(column(*members, self.error, 4, row(None, *buttons), spacing=8, margins=(18, 16, 18, 16)))

    def complain(self, message: str) -> None:
        self.error.show_text(message)
        self.error.setVisible(bool(message))
        self.grow()

    def grow(self) -> None:
        """Qt does not make room for wrapped text that appears later."""
        if (layout := self.layout()) and self.isVisible():
            layout.activate()
            self.resize(self.width(), max(self.height(), layout.totalHeightForWidth(self.width())))


class WorkDialog(Dialog):
    """Does its work in a job while it stays open, and then grows to show the outcome."""

    def __init__(self, state: State, parent: QWidget, title: str, width: int = 600) -> None:
        super().__init__(parent, title, width)
        self._state = state
        self.outcome = column()
        self._card: QWidget | None = None

    def work(self, title: str, work: Callable[[Job], T], done: Callable[[T], None]) -> None:
        def failed(message: str) -> None:
            self.complain(message)
            self.confirm.setEnabled(True)

        def finished(result: T) -> None:
            self.confirm.setEnabled(True)
            done(result)

        self.complain("")
        self.confirm.setEnabled(False)
        job = self._state.jobs.start(title, work, finished, failed=failed)
        self.finished.connect(lambda: job.cancel())

    def show_outcome(self, done: str, caption: str, fingerprint: str, tone: str = "good") -> None:
        copy = button("Copy the fingerprint", lambda: copy_text(fingerprint))
        self.complain("")
        self.confirm.hide()
        self.close_button.setText("Close")
        self.show_card(card(Label(done, "strong"), Label(caption), Label(fingerprint, "code"), copy, tone=tone))

    def show_card(self, shown: QWidget) -> None:
        if self._card:
            self._card.hide()
            self._card.deleteLater()
        self._card = shown
        self.outcome.addWidget(shown)
        shown.show()
        self.grow()


def line_edit(name: str, placeholder: str = "", text: str = "") -> QLineEdit:
    edit = QLineEdit(text)
    edit.setAccessibleName(name)
    edit.setPlaceholderText(placeholder)
    return edit


def with_browse(edit: QLineEdit, for_saving: bool = False, kinds: str = "") -> QWidget:
    def browse() -> None:
        ask = QFileDialog.getSaveFileName if for_saving else QFileDialog.getOpenFileName
        edit.setText(ask(edit, edit.accessibleName(), edit.text(), kinds)[0] or edit.text())

    return holding(row(edit, button("Browse…", browse)))
