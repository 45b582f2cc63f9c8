"""Writing a note or a tag, and the list of them all."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QListWidget, QPlainTextEdit, QWidget

from viewer.case.notes import Kind, Note
from viewer.gui.dialogs.base import Dialog, line_edit
from viewer.gui.kit.widgets import Label, button, row
from viewer.gui.state import State
from viewer.present.notes import note_text
from viewer.text import count, one_line, visible


class NoteDialog(Dialog):
    """A note goes on the run and step in focus; a tag goes on each selected run."""

    def __init__(self, state: State, parent: QWidget, kind: Kind, old: Note | None = None) -> None:
        super().__init__(parent, f"{'Edit the' if old else 'Add a'} {kind}")
        self._state, self._old = state, old
        run, step = state.selection.place()[0], state.selection.address
        is_for_many = kind == "tag" and len(state.selection.runs) > 1
        places = [(each, None) for each in state.selection.runs] if is_for_many else [(run, step)]
        self._drafts = [old] if old else [Note.on(each, at, kind, "", "") for each, at in places]
        self.text = (
            QPlainTextEdit(old.text if old else "")
            if kind == "note"
            else line_edit("Tag", text=old.text if old else "")
        )
        self.text.setAccessibleName(kind.capitalize())
        if isinstance(self.text, QPlainTextEdit):
            self.text.setTabChangesFocus(True)
            self.text.setPlaceholderText("Ctrl+Enter saves")
        self.author = line_edit("Author", text=state.author)
        place = count(len(self._drafts), "run") if len(self._drafts) > 1 else self._drafts[0].place
        author = row(Label("By", "muted", wrap=False), self.author)
        self.lay_out(Label(f"On {place}", "muted"), self.text, author, confirm=("Save", self._save))
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self._save)
        self.text.setFocus()

    def _save(self) -> None:
        text = (self.text.toPlainText() if isinstance(self.text, QPlainTextEdit) else self.text.text()).strip()
        if not text:
            self.complain("There is nothing to save yet.")
            return
        self._state.settings.setValue("author", self.author.text().strip())
        written = tuple(draft.rewritten(text, self._state.author) for draft in self._drafts)
        self._state.change_notes(add=written, remove=(self._old,) if self._old else ())
        self.accept()


class AllNotes(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Notes and bookmarks", 620)
        self._state = state
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setAlternatingRowColors(True)
        self.list.setSpacing(2)
        self.list.setAccessibleName("Notes and bookmarks")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMinimumHeight(320)
        self._hint = Label(role="muted")
        self._go, self._delete = button("Go there", self._go_there), button("Delete", self._remove)
        self.lay_out(self._hint, self.list, row(self._go, self._delete, None))
        self.list.itemActivated.connect(self._go_there)
        self.list.currentRowChanged.connect(self._enable)
        state.notes_changed.connect(self._fill)
        state.trees_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self._runs = {run.content_sha256: run for run in self._state.runs}
        self._notes = self._state.evidence.notes.all
        self._hint.show_text(
            count(len(self._notes), "entry", "entries")
            if self._notes
            else "None yet. N adds a note, T a tag, B a bookmark."
        )
        self.list.clear()
        for note in self._notes:
            flag = "" if note.run_sha256 in self._runs else "  ✕ its evidence is missing or has changed"
            self.list.addItem(
                f"{one_line(note.place, 100)} · {one_line(note.byline, 80)}{flag}\n{visible(note_text(note))}"
            )
        self.list.setCurrentRow(0)
        self._enable()

    def _enable(self) -> None:
        at = self.list.currentRow()
        self._delete.setEnabled(at >= 0)
        self._go.setEnabled(0 <= at < len(self._notes) and self._notes[at].run_sha256 in self._runs)

    def _go_there(self) -> None:
        note = self._notes[self.list.currentRow()]
        if run := self._runs.get(note.run_sha256):
            self._state.select_runs([run], note.address)

    def _remove(self) -> None:
        self._state.change_notes(remove=(self._notes[self.list.currentRow()],))
