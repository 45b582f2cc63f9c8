"""The examiner's conclusion, and the custody log."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QListWidget, QPlainTextEdit, QWidget

from viewer.case.casefile import Conclusion
from viewer.case.custody import CustodyEntry
from viewer.gui.dialogs.base import Dialog, line_edit
from viewer.gui.kit.widgets import Label, button, copy_text, row
from viewer.gui.state import State
from viewer.present.custody import custody_hash_name, custody_sentence
from viewer.text import one_line
from viewer.verify.wording import shown_time


class ConclusionEdit(QPlainTextEdit):
    def __init__(self, state: State) -> None:
        super().__init__(state.evidence.conclusion.text if state.evidence.conclusion else "")
        self._state, self._opened_with = state, self.toPlainText()
        self.setAccessibleName("Conclusion")
        self.setPlaceholderText("What you conclude, in a few sentences. It stands on page one of the report.")
        self.setTabChangesFocus(True)
        self.setMinimumHeight(90)

    def keep(self, author: str) -> None:
        """Words that were not changed keep their author and time."""
        if self.toPlainText() != self._opened_with:
            self._opened_with = self.toPlainText()
            self._state.conclude(Conclusion.of(self.toPlainText(), author))


class ConclusionDialog(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Conclusion")
        self._state = state
        self.text, self.author = ConclusionEdit(state), line_edit("Author", text=state.author)
        self.lay_out(self.text, row(Label("By", "muted", wrap=False), self.author), confirm=("Save", self._save))

    def _save(self) -> None:
        self._state.settings.setValue("author", self.author.text().strip())
        self.text.keep(self._state.author)
        self.accept()


def _entry_text(entry: CustodyEntry) -> str:
    digest = entry.sha256 and f"{custody_hash_name(entry)} {one_line(entry.sha256, 64)}"
    lines = (f"{one_line(shown_time(entry.time))}   {custody_sentence(entry)}", one_line(entry.remark, 400), digest)
    return "\n".join(filter(None, lines))


class CustodyDialog(Dialog):
    """Times and hashes are the window's. The examiner adds what it cannot know, and only to entries of their own."""

    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Custody log", 760)
        self._state = state
        self._entries: list[CustodyEntry] = []
        self.list = QListWidget()
        self.list.setAccessibleName("Custody log")
        self.list.setWordWrap(True)
        self.list.setAlternatingRowColors(True)
        self.list.setSpacing(2)
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMinimumHeight(280)
        self.party, self.remark = line_edit("From or to", "Who gave it to you, or got it"), line_edit("Remark")
        form = QFormLayout()
        form.addRow("From or to", self.party)
        form.addRow("Remark", self.remark)
        self._amend = button("Add to the selected entries", self._add_details)
        copy = button("Copy the log", lambda: copy_text("\n".join(map(_entry_text, self._entries))))
        hint = Label("An entry is made when evidence is added, sealed, signed or handed over.", "muted")
        self.lay_out(hint, self.list, form, row(self._amend, copy, None))
        self.list.itemSelectionChanged.connect(self._show_details)
        state.notes_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        at, self._entries = max(self.list.currentRow(), 0), list(self._state.evidence.custody)
        self.list.clear()
        self.list.addItems(list(map(_entry_text, self._entries)))
        self.list.setCurrentRow(at)
        self._show_details()

    def _selected(self) -> list[CustodyEntry]:
        handed = (at for at, entry in enumerate(self._entries) if entry.action == "handed over" and not entry.sha256)
        # What came in a handover is the sender's account, up to and with the entry that hands it over.
        first_own = max(handed, default=-1) + 1
        return [self._entries[index.row()] for index in self.list.selectedIndexes() if index.row() >= first_own]

    def _show_details(self) -> None:
        selected = self._selected()
        for widget in (self.party, self.remark, self._amend):
            widget.setEnabled(bool(selected))
        self.party.setText(selected[0].party if selected else "")
        self.remark.setText(selected[0].remark if selected else "")

    def _add_details(self) -> None:
        details, selected = {"party": self.party.text().strip(), "remark": self.remark.text().strip()}, self._selected()
        evidence = self._state.evidence
        evidence.custody = [one.model_copy(update=details) if one in selected else one for one in evidence.custody]
        self._state.notes_changed.emit()
