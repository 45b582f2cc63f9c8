"""Seals open runs into a bundle, at intake."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from viewer.gui.dialogs.base import Dialog, line_edit, with_browse
from viewer.gui.kit.widgets import Label, button, card, copy_text
from viewer.gui.state import State
from viewer.load.sealing import seal_runs
from viewer.model.run import Run
from viewer.seal.keys import load_private_key
from viewer.seal.writer import Sealed
from viewer.text import count


def _seal(runs: list[Run], output: Path, key: Path | None, passphrase: str, places: set[str]) -> Sealed:
    """Runs in a worker process, to which a loaded key cannot be sent."""
    return seal_runs(runs, output, [load_private_key(key, lambda: passphrase)] if key else [], places)


class SealDialog(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Seal into a bundle")
        self._state = state
        self._scopes = {f"All open runs ({len(state.runs):,})": state.runs}
        if state.selection.runs:
            self._scopes[f"The selected runs ({len(state.selection.runs):,})"] = list(state.selection.runs)
        self.scope = QComboBox()
        self.scope.setAccessibleName("Runs to seal")
        self.scope.addItems(list(self._scopes))
        self.output = line_edit("Bundle", "A zip if it ends in .trajbundle or .zip, else a folder")
        self.key = line_edit("Signing key", "Optional: a private key, PEM or OpenSSH")
        self.passphrase = line_edit("Passphrase", "If the key has one")
        self.passphrase.setEchoMode(QLineEdit.EchoMode.Password)
        form = QFormLayout()
        form.addRow("Runs", self.scope)
        form.addRow("Bundle", with_browse(self.output, for_saving=True, kinds="Bundles (*.trajbundle *.zip)"))
        form.addRow("Sign with", with_browse(self.key))
        form.addRow("Passphrase", self.passphrase)
        self._fingerprint = ""
        self.done_text, self.fingerprint = Label(role="strong"), Label(role="code")
        copy = button("Copy the fingerprint", lambda: copy_text(self._fingerprint))
        self._result = card(self.done_text, self.fingerprint, copy, tone="good")
        self._result.hide()
        note = (
            "A seal shows that runs are unchanged from now on, not that they are true. Unsigned, it shows that only "
            "if you keep its fingerprint somewhere else. Other tools' logs are kept inside the bundle."
        )
        self.lay_out(form, Label(note, "small"), self._result, confirm=("Seal", self._seal))

    def _seal(self) -> None:
        if not self.output.text().strip():
            self.complain("Choose where to write the bundle.")
            return
        self.complain("")
        self.confirm.setEnabled(False)
        runs, output = self._scopes[self.scope.currentText()], Path(self.output.text()).expanduser()
        key, passphrase = Path(self.key.text()).expanduser() if self.key.text() else None, self.passphrase.text()
        places = self._state.evidence.places(self._state.verdicts.request.target)
        job = self._state.jobs.start(
            "Sealing",
            lambda job: job.call(_seal, runs, output, key, passphrase, places),
            self._sealed,
            failed=self._failed,
        )
        self.finished.connect(lambda: job.cancel())

    def _failed(self, message: str) -> None:
        self.complain(message)
        self.confirm.setEnabled(True)

    def _sealed(self, sealed: Sealed) -> None:
        self._fingerprint = sealed.fingerprint
        self.done_text.show_text(f"Sealed {count(len(sealed.runs), 'run')}. The bundle's fingerprint:")
        self.fingerprint.show_text(sealed.fingerprint)
        self._result.show()
        self.confirm.hide()
        self.close_button.setText("Close")
        self._state.open_paths([str(sealed.path)])
