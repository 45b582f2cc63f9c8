"""Errors and notices. They do not block, so work under way goes on."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from viewer.text import as_sentence, visible


def _box(parent: QWidget, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, title, visible(text[:3000]), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return box


def show_error(parent: QWidget, doing: str, message: str, details: str = "") -> None:
    """`details` is the traceback of an error that was not expected."""
    text = f"{doing} did not finish.\n\n{as_sentence(message)}"
    if details:
        text += "\n\nThis is a bug in trajscope. Your evidence and notes are unharmed, and you can carry on."
    box = _box(parent, QMessageBox.Icon.Warning, "trajscope", text)
    box.setDetailedText(visible(details))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def choose(parent: QWidget, question: str, *answers: str) -> str | None:
    """The answer that was chosen, or None for Cancel."""
    box = _box(parent, QMessageBox.Icon.Question, "trajscope", question)
    buttons = {box.addButton(answer, QMessageBox.ButtonRole.AcceptRole): answer for answer in answers}
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return next((answer for pressed, answer in buttons.items() if pressed is box.clickedButton()), None)
