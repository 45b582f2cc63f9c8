"""Manages the keys whose signatures the user trusts."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QWidget

from viewer.errors import TrajscopeError
from viewer.gui.dialogs.base import Dialog, line_edit, with_browse
from viewer.gui.kit.widgets import Label, button, copy_text, heading, row
from viewer.gui.state import State
from viewer.seal.keys import key_type_name, load_public_key
from viewer.seal.trust import TrustedKey, TrustStore
from viewer.text import one_line


class TrustDialog(Dialog):
    def __init__(self, state: State, parent: QWidget, offered: str = "") -> None:
        super().__init__(parent, "Trusted keys", 640)
        self._state = state
        self._store = TrustStore()
        self._entries: list[TrustedKey] = []
        self.keys = QListWidget()
        self.keys.setAccessibleName("Trusted keys")
        self.file, self.name = (
            line_edit("Public key", "A public key, PEM or OpenSSH", offered),
            line_edit("Name", "Whose key it is"),
        )
        self.copy = button("Copy its fingerprint", lambda: copy_text(self._entries[self.keys.currentRow()].fingerprint))
        self.remove = button(
            "Stop trusting",
            lambda: self._change(lambda: self._store.remove(self._entries[self.keys.currentRow()].fingerprint)),
        )
        self.add = button("Trust this key", lambda: self._change(self._add))
        self.keys.currentRowChanged.connect(self._enable)
        self.lay_out(
            Label(
                "Get a key from its owner, never from a bundle: anyone can sign a bundle with a key of their own.",
                "muted",
            ),
            self.keys,
            row(self.copy, self.remove, None),
            6,
            heading("Add a key"),
            with_browse(self.file),
            row(self.name, self.add),
        )
        self._list()

    def _add(self) -> None:
        if not self.file.text():
            raise TrajscopeError("Choose a public key file.")
        path = Path(self.file.text()).expanduser()
        self._store.add(self.name.text().strip() or path.stem, load_public_key(path))
        self.file.clear()
        self.name.clear()

    def _change(self, change: Callable[[], object]) -> None:
        try:
            change()
        except TrajscopeError as error:
            self.complain(str(error))
            return
        self.complain("")
        self._list()
        self._state.verdicts.ask_differently()

    def _list(self) -> None:
        try:
            self._entries = self._store.entries()
        except TrajscopeError as error:
            self.complain(str(error))
        self.keys.clear()
        self.keys.addItems([f"{one_line(e.name, 60)}\n{key_type_name(e.key)}  {e.fingerprint}" for e in self._entries])
        self._enable()

    def _enable(self) -> None:
        for needs_key in (self.copy, self.remove):
            needs_key.setEnabled(self.keys.currentRow() >= 0)
