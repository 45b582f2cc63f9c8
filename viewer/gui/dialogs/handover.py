"""Hands the case over: one signed file with the evidence, the notes and the report."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFormLayout, QWidget

from viewer.case.custody import CustodyEntry, logins_warning
from viewer.errors import TrajscopeError
from viewer.gui.dialogs.base import WorkDialog, line_edit, with_browse
from viewer.gui.dialogs.case import ConclusionEdit
from viewer.gui.dialogs.keys import KeyChoice, KeyFields
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.widgets import Label
from viewer.gui.state import State
from viewer.report.export import Format, make_report
from viewer.report.handover import Consignment
from viewer.report.options import DEFAULT_TITLE, Commission, Options, Paper, Scope
from viewer.text import count


def _write(consignment: Consignment, choice: KeyChoice, job: Job) -> str:
    keys = choice.load()
    # Cancelling kills the worker, so the worker must not be the one that writes.
    made = job.call(make_report, consignment.commission, Format.PDF)
    return consignment.write(made.files[0], keys, job.report, job.workers)


class HandoverDialog(WorkDialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(state, parent, "Hand over the case", 640)
        evidence = state.evidence
        self.title, self.case_number = line_edit("Title", DEFAULT_TITLE), line_edit("Case number")
        self.examiner = line_edit("Examiner", text=str(state.settings.value("report/examiner") or state.author))
        self.receiver = line_edit("Hand to", "For the custody log")
        self.conclusion = ConclusionEdit(state)
        self.conclusion.setFixedHeight(100)
        self.output = line_edit("Save as", "A .zip file")
        form = QFormLayout()
        for field in (self.title, self.case_number, self.examiner, self.conclusion, self.receiver):
            form.addRow(field.accessibleName(), field)
        form.addRow("Save as", with_browse(self.output, for_saving=True, kinds="Handovers (*.zip)"))
        self.signing = KeyFields(state, self, form)
        note = (
            f"One file with {count(len(evidence.runs), 'run')}, {count(len(evidence.notes.all), 'note')}, the custody "
            "log and the PDF report. The evidence goes in byte for byte, so nothing in it is redacted."
        )
        if any(problem.unreadable for problem in evidence.problems):
            note += " Some evidence is missing, changed or unreadable; see Problems."
        if warning := logins_warning(evidence.runs):
            note += f" {warning}"
        self.lay_out(form, Label(note, "small"), self.outcome, confirm=("Hand over", self._hand_over))

    def _hand_over(self) -> None:
        state, evidence, text = self._state, self._state.evidence, self.output.text().strip()
        if not text:
            self.complain("Choose where to write the handover.")
            return
        path = Path(text).expanduser().absolute()
        path = path if path.suffix else path.with_name(f"{path.name}.zip")
        examiner, choice = self.examiner.text().strip(), self.signing.choice()
        state.settings.setValue("report/examiner", examiner)
        self.conclusion.keep(examiner or state.author)
        options = Options(
            title=self.title.text().strip() or DEFAULT_TITLE,
            case_number=self.case_number.text().strip(),
            examiner=examiner,
            paper=Paper.LETTER if state.settings.value("report/paper") == Paper.LETTER else Paper.A4,
        )
        entry = CustodyEntry(
            action="handed over", item=path.name, by=examiner or state.author, party=self.receiver.text().strip()
        )
        try:
            request, trusted = state.verdicts.request, state.verdicts.trusted_keys()
            commission = Commission.on(
                evidence, evidence.runs, Scope.CASE, state.matching, request, trusted, options, None
            )
            consignment = Consignment.of(evidence, evidence.case_maker(state.view)(), commission, path, entry)
        except TrajscopeError as error:
            self.complain(str(error))
            return
        self.work("Handing over", partial(_write, consignment, choice), partial(self._written, entry, choice))

    def _written(self, entry: CustodyEntry, choice: KeyChoice, fingerprint: str) -> None:
        self._state.log(entry.model_copy(update={"sha256": fingerprint, "hash_of": "seal"}))
        if choice.path:
            done = f"Wrote {entry.item}, signed with {choice.path.name}. Send your public key some other way."
        else:
            done = f"Wrote {entry.item}, not signed. Send its fingerprint some other way, or a change would not show."
        self.show_outcome(done, "The handover's fingerprint:", fingerprint, "good" if choice.path else "doubt")
