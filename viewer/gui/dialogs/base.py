"""What the dialogs share."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from viewer.gui.kit.widgets import Label, Member, button, column, holding, row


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
