"""Seals open runs into a bundle, at intake."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from viewer.case.custody import NOT_IN_A_BUNDLE, CustodyEntry, logins_warning
from viewer.gui.dialogs.base import WorkDialog, line_edit, with_browse
from viewer.gui.dialogs.keys import KeyChoice, KeyFields
from viewer.gui.kit.widgets import Label
from viewer.gui.state import State
from viewer.load.sealing import seal_runs
from viewer.model.run import Run
from viewer.seal.writer import Sealed
from viewer.text import count


def _seal(runs: list[Run], output: Path, choice: KeyChoice, places: set[str]) -> Sealed:
    return seal_runs(runs, output, choice.load(), places)


class SealDialog(WorkDialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(state, parent, "Seal into a bundle")
        self._scopes = {f"All open runs ({len(state.runs):,})": state.runs}
        if state.selection.runs:
            self._scopes[f"The selected runs ({len(state.selection.runs):,})"] = list(state.selection.runs)
        self.scope = QComboBox()
        self.scope.setAccessibleName("Runs to seal")
        self.scope.addItems(list(self._scopes))
        self.output = line_edit("Bundle", "A zip if it ends in .trajbundle or .zip, else a folder")
        form = QFormLayout()
        form.addRow("Runs", self.scope)
        form.addRow("Bundle", with_browse(self.output, for_saving=True, kinds="Bundles (*.trajbundle *.zip)"))
        self.signing = KeyFields(state, self, form)
        self.key, self.passphrase = self.signing.key, self.signing.passphrase
        note = (
            "A seal shows that runs are unchanged from now on, not that they are true. Unsigned, it shows that only "
            "if you keep its fingerprint somewhere else. Other tools' logs are kept inside the bundle."
        )
        if state.evidence.notes.all or state.evidence.conclusion:
            note += f" {NOT_IN_A_BUNDLE} File > Hand over keeps them."
        if warning := logins_warning(state.runs):
            note += f" {warning}"
        self.lay_out(form, Label(note, "small"), self.outcome, confirm=("Seal", self._seal))

    def _seal(self) -> None:
        if not self.output.text().strip():
            self.complain("Choose where to write the bundle.")
            return
        runs, output = self._scopes[self.scope.currentText()], Path(self.output.text()).expanduser()
        choice, places = self.signing.choice(), self._state.evidence.places(self._state.verdicts.request.target)
        self.work("Sealing", lambda job: job.call(_seal, runs, output, choice, places), partial(self._sealed, choice))

    def _sealed(self, choice: KeyChoice, sealed: Sealed) -> None:
        state, runs = self._state, count(len(sealed.runs), "run")
        signed = f"signed with {choice.path.name}" if choice.path else "not signed"
        state.log(
            CustodyEntry(
                action="sealed",
                item=sealed.path.name,
                sha256=sealed.fingerprint,
                hash_of="seal",
                by=state.author,
                remark=f"{runs}, {signed}.",
            )
        )
        self.show_outcome(f"Sealed {runs}, {signed}.", "The bundle's fingerprint:", sealed.fingerprint)
        state.open_paths([str(sealed.path)], is_received=False)
