"""Builds the `trajscope replay` line for a step. The window runs nothing: the user copies the line into a shell."""

import os

from PySide6.QtWidgets import QFormLayout, QPlainTextEdit, QSpinBox, QWidget

from viewer.errors import TrajscopeError
from viewer.gui.dialogs.base import Dialog, line_edit, with_browse
from viewer.gui.kit.widgets import Label, card, copy_text
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.replaying import replay_line
from viewer.text import one_line

_NOTE = (
    "Run it in the agent's folder, and drop the results on this window. Earlier model replies come from the record; "
    "from this step on, the model is asked again. The agent's tools run for real, from the first step."
)


class ReplayDialog(Dialog):
    def __init__(self, state: State, parent: QWidget, run: Run, step: int) -> None:
        super().__init__(parent, "Replay from here", 680)
        self._state, self._run, self._step = state, run, step
        self.command = line_edit("Your command", "What you recorded, such as: python agent.py")
        self.changes = QPlainTextEdit()
        self.changes.setAccessibleName("Changes")
        self.changes.setPlaceholderText("Optional. One to a line, such as temperature=1.5 or model=NAME")
        self.changes.setTabChangesFocus(True)
        self.changes.setFixedHeight(64)
        self.repeats = QSpinBox()
        self.repeats.setAccessibleName("Repeats")
        self.repeats.setRange(0, 1000)
        self.repeats.setSpecialValueText("None: one run")
        self.repeats.setSuffix(" changed, beside as many unchanged")
        self.output = line_edit("Results", text=f"replay-from-{step}.trajbundle")
        form = QFormLayout()
        form.addRow("Your command", self.command)
        form.addRow("Changes", self.changes)
        form.addRow("Repeats", self.repeats)
        form.addRow("Results", with_browse(self.output, for_saving=True, kinds="Bundles (*.trajbundle *.zip)"))
        self.line = Label("", "code")
        self._card = card(self.line)
        tool = one_line(run.transcript.steps.names[step - 1], 60)
        title = Label(f"Step {step} ({tool}) of {one_line(run.label, 80)}", "strong")
        self.lay_out(title, form, self._card, Label(_NOTE, "small"), None, confirm=("Copy the line", self._copy))
        for changed in (self.command.textChanged, self.changes.textChanged, self.output.textChanged):
            changed.connect(self._rebuild)
        self.repeats.valueChanged.connect(self._rebuild)
        self._rebuild()

    def _rebuild(self) -> None:
        changes = [line.strip() for line in self.changes.toPlainText().splitlines() if line.strip()]
        output, command = os.path.expanduser(self.output.text().strip()), self.command.text().strip()
        self._text, problem = "", ""
        try:
            self._text = replay_line(self._run, self._step, output, changes, self.repeats.value(), command or "COMMAND")
        except TrajscopeError as error:
            problem = error.message
        self.line.show_text(self._text)
        self._card.setVisible(not problem)
        self.confirm.setEnabled(bool(command) and not problem)
        self.complain(problem)

    def _copy(self) -> None:
        copy_text(self._text)
        self._state.said.emit("Copied. Run it in the agent's folder, then drop the results here.")
        self.accept()
