"""Making a signing key, choosing one, and signing a bundle with it."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from viewer.case.custody import CustodyEntry
from viewer.errors import TrajscopeError
from viewer.gui.dialogs.base import WorkDialog, line_edit, with_browse
from viewer.gui.kit.widgets import Label, button, row
from viewer.gui.state import State
from viewer.load.sealing import sign_path
from viewer.seal.keys import PrivateKey, generate_key, key_fingerprint, load_private_key
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.seal.trust import TrustStore
from viewer.seal.writer import Sealed
from viewer.text import count, one_line

_LAST_KEY = "signing/key"


@dataclass(frozen=True)
class KeyChoice:
    """It can be sent to a worker process, which a loaded key cannot."""

    path: Path | None
    passphrase: str

    def load(self) -> list[PrivateKey]:
        return [load_private_key(self.path, lambda: self.passphrase)] if self.path else []


def _secret(name: str, placeholder: str) -> QLineEdit:
    edit = line_edit(name, placeholder)
    edit.setEchoMode(QLineEdit.EchoMode.Password)
    return edit


class KeyFields:
    """The rows by which a dialog asks what to sign with. The key's place is remembered, never its passphrase."""

    def __init__(self, state: State, dialog: QWidget, form: QFormLayout, is_optional: bool = True) -> None:
        self._state, self._dialog = state, dialog
        hint = f"{'Optional: a' if is_optional else 'A'} private key, PEM or OpenSSH"
        self.key = line_edit("Signing key", hint, str(state.settings.value(_LAST_KEY, "")))
        self.passphrase = _secret("Passphrase", "If the key has one")
        form.addRow("Sign with", row(with_browse(self.key), button("New…", self._make)))
        form.addRow("Passphrase", self.passphrase)

    def _make(self) -> None:
        dialog = NewKeyDialog(self._state, self._dialog)
        dialog.finished.connect(lambda: self.key.setText(str(dialog.made or self.key.text())))
        dialog.open()

    def choice(self) -> KeyChoice:
        text = self.key.text().strip()
        self._state.settings.setValue(_LAST_KEY, text)
        return KeyChoice(Path(text).expanduser() if text else None, self.passphrase.text())


class NewKeyDialog(WorkDialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(state, parent, "Make a signing key")
        self.made: Path | None = None
        self.name = line_edit("Your name", text=state.author)
        self.file = line_edit("Key file", "Its public half is written beside it, as .pub")
        self.passphrase, self.again = _secret("Passphrase", "Optional"), _secret("Passphrase again", "")
        form = QFormLayout()
        form.addRow("Your name", self.name)
        form.addRow("Key file", with_browse(self.file, for_saving=True))
        form.addRow("Passphrase", self.passphrase)
        form.addRow("Again", self.again)
        note = "Keep the key file to yourself. Give the .pub file to those who are to check your signature."
        self.lay_out(form, Label(note, "small"), self.outcome, confirm=("Make the key", self._make))

    def _make(self) -> None:
        state, path = self._state, Path(self.file.text().strip()).expanduser()
        try:
            if not self.file.text().strip():
                raise TrajscopeError("Choose where to write the key.")
            if self.passphrase.text() != self.again.text():
                raise TrajscopeError("The two passphrases differ.")
            refuse_writing_into_evidence(path, places=state.evidence.places(state.verdicts.request.target))
            store = TrustStore()
            store.entries()
            public = generate_key(path, "ed25519", self.passphrase.text() or None)
            trusted = store.add(self.name.text().strip() or path.stem, public)
        except TrajscopeError as error:
            self.complain(str(error))
            return
        self.made = path
        state.settings.setValue(_LAST_KEY, str(path))
        done = f"Wrote {path.name} and {path.name}.pub, and trusted the key as {trusted.name}."
        self.show_outcome(done, "The key's fingerprint:", key_fingerprint(public))


def _sign(bundle: str, choice: KeyChoice) -> Sealed:
    return sign_path(bundle, choice.load()[0])


class SignDialog(WorkDialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(state, parent, "Sign or countersign a bundle")
        runs = (*state.selection.runs, *state.runs)
        copies = (copy.provenance for run in runs for copy in state.evidence.copies(run))
        self._bundles = list(dict.fromkeys(one.bundle.path for one in copies if one.bundle))
        self.bundle = QComboBox()
        self.bundle.setAccessibleName("Bundle")
        self.bundle.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.bundle.addItems([one_line(f"{Path(path).name}  in {Path(path).parent}", 200) for path in self._bundles])
        form = QFormLayout()
        form.addRow("Bundle", self.bundle)
        self.signing = KeyFields(state, self, form, is_optional=False)
        note = "This adds your signature and the time to the bundle's file. Its runs and its fingerprint stay the same."
        self.lay_out(form, Label(note, "small"), self.outcome, confirm=("Sign", self._sign))

    def _sign(self) -> None:
        choice = self.signing.choice()
        if not self._bundles or choice.path is None:
            self.complain(
                "Choose the key to sign with." if self._bundles else "No bundle is open. Seal the runs first."
            )
            return
        bundle = self._bundles[self.bundle.currentIndex()]
        self.work("Signing", lambda job: job.call(_sign, bundle, choice), self._signed)

    def _signed(self, sealed: Sealed) -> None:
        state = self._state
        state.log(
            CustodyEntry(
                action="signed", item=sealed.path.name, sha256=sealed.fingerprint, hash_of="seal", by=state.author
            )
        )
        state.verdicts.ask_differently()
        done = f"Signed {count(len(sealed.runs), 'run')} in {sealed.path.name}."
        self.show_outcome(done, "The bundle's fingerprint:", sealed.fingerprint)
