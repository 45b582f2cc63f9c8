"""Exports the audit report. The dialog asks and previews; the export goes on after it has closed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGridLayout, QPlainTextEdit, QWidget

from viewer.errors import TrajscopeError
from viewer.files.atomic import write_atomically
from viewer.graph.names import shortened
from viewer.graph.scene import Shape
from viewer.gui.dialogs.base import Dialog, line_edit, with_browse
from viewer.gui.dialogs.export_preview import Preview
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, column, heading, holding, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.report.export import Format, Made, make_preview, make_report
from viewer.report.options import DEFAULT_TITLE, Commission, Options, Paper, Scope, Section
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.text import count, one_line
from viewer.text.redact import Redactor

_PREVIEW_JOB = "report preview"
_PREVIEW_PIXELS_PER_INCH = 110
_TYPING_PAUSE_MS = 500
_KINDS = "PDF (*.pdf);;Markdown (*.md);;JSON (*.json)"
_PAPERS = {"A4": Paper.A4, "Letter": Paper.LETTER}
# The last options are kept while the window is open, but never on disk: a pattern can spell out a secret.
_LAST_OPTIONS = "last_report_options"


@dataclass(frozen=True)
class _Choice:
    text: str
    scope: Scope
    runs: Sequence[Run]
    fork_after: int | None = None


def _choices(state: State) -> list[_Choice]:
    """What can be reported on, with what the selection most likely means first."""
    selection, choices = state.selection, []
    if [node.shape for node in selection.nodes] == [Shape.FORK]:
        after = selection.nodes[0].last
        text = f"The fork after step {after} ({count(len(selection.runs), 'run')})"
        choices.append(_Choice(text, Scope.FORK, selection.runs, after))
    elif len(selection.runs) > 2:
        choices.append(_Choice(f"The selection ({len(selection.runs):,} runs)", Scope.SELECTION, selection.runs))
    if selection.pair:
        a, b = shortened([run.label for run in selection.pair], 24)
        choices.append(_Choice(f"Two runs: {a} and {b}", Scope.PAIR, selection.pair))
    runs = state.evidence.runs
    choices.append(_Choice(f"The whole case ({count(len(runs), 'run')})", Scope.CASE, runs))
    if len(selection.runs) == 1 and len(runs) > 1:
        choices.append(
            _Choice(f"One run: {one_line(state.names.alone(selection.runs[0]), 40)}", Scope.SELECTION, selection.runs)
        )
    return choices


class ExportDialog(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Export a report", 900)
        self._state, self._choices = state, _choices(state)
        self._agreed_to_replace: Path | None = None
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._preview)
        self.preview = Preview()
        settings = holding(column(self._cover_form(), *self._content_form(), None, spacing=8))
        settings.setFixedWidth(420)
        self.lay_out(row(settings, self.preview, spacing=16), confirm=("Export", self._export))
        self.resize(1120, 700)
        for edit in (self.title, self.case_number, self.examiner, self.patterns):
            edit.textChanged.connect(self._changed)
        for choice in (self.scope, self.paper):
            choice.currentIndexChanged.connect(self._changed)
        for box in (*self.sections.values(), self.full, self.credentials):
            box.toggled.connect(self._changed)
        self.output.textChanged.connect(lambda: self.confirm.setText("Export"))
        self.finished.connect(self._stop_preview)
        self._preview()

    def _last_options(self) -> Options:
        if isinstance(last := self._state.property(_LAST_OPTIONS), Options):
            return last
        settings = self._state.settings
        paper = Paper.LETTER if settings.value("report/paper") == Paper.LETTER else Paper.A4
        return Options(examiner=str(settings.value("report/examiner", "")), paper=paper)

    def _cover_form(self) -> QFormLayout:
        last = self._last_options()
        self.scope, self.paper = QComboBox(), QComboBox()
        self.scope.addItems([choice.text for choice in self._choices])
        self.scope.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.paper.addItems(list(_PAPERS))
        self.paper.setCurrentIndex(list(_PAPERS.values()).index(last.paper))
        self.title = line_edit("Title", DEFAULT_TITLE, last.title)
        self.case_number = line_edit("Case number", text=last.case_number)
        self.examiner = line_edit("Examiner", text=last.examiner)
        documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
        folder = self._state.settings.value("report/folder", str(documents if documents.is_dir() else Path.home()))
        self.output = line_edit("Save as", "A .pdf, .md or .json file", str(Path(str(folder), "report.pdf")))
        form = QFormLayout()
        for name, choice in (("Scope", self.scope), ("Paper", self.paper)):
            choice.setAccessibleName(name)
        for field in (self.scope, self.title, self.case_number, self.examiner, self.paper):
            form.addRow(field.accessibleName(), field)
        form.addRow("Save as", with_browse(self.output, for_saving=True, kinds=_KINDS))
        return form

    def _content_form(self) -> list[QWidget]:
        last = self._last_options()
        self.sections = {section: QCheckBox(section.heading) for section in Section}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for at, (section, box) in enumerate(self.sections.items()):
            box.setChecked(section in last.sections)
            grid.addWidget(box, at % 5, at // 5)
        self.full = QCheckBox("Full length: equal steps too, and longer values")
        self.full.setChecked(last.full)
        self.credentials = QCheckBox("Redact keys, tokens and passwords")
        self.credentials.setChecked(last.redact_credentials)
        self.patterns = QPlainTextEdit("\n".join(last.patterns))
        self.patterns.setAccessibleName("Patterns to redact")
        self.patterns.setPlaceholderText("Your own regular expressions, one a line")
        self.patterns.setFont(font(12, monospace=True))
        self.patterns.setTabChangesFocus(True)
        self.patterns.setFixedHeight(64)
        request = self._state.verdicts.request
        method = f"From the window: {self._state.matching} · mode: {request.mode} · target: {request.target.name}"
        return [
            *(heading("Sections"), holding(grid), self.full),
            *(heading("Redaction"), self.credentials, self.patterns),
            Label(one_line(method, 240), "small"),
        ]

    def _commission(self) -> Commission:
        state, choice = self._state, self._choices[self.scope.currentIndex()]
        patterns = tuple(line for line in self.patterns.toPlainText().split("\n") if line.strip())
        # Refuses a faulty pattern here, where it can be put right.
        Redactor(patterns)
        options = Options(
            title=self.title.text().strip() or DEFAULT_TITLE,
            case_number=self.case_number.text().strip(),
            examiner=self.examiner.text().strip(),
            sections=frozenset(section for section, box in self.sections.items() if box.isChecked()),
            paper=_PAPERS[self.paper.currentText()],
            full=self.full.isChecked(),
            redact_credentials=self.credentials.isChecked(),
            patterns=patterns,
        )
        verdicts = state.verdicts
        return Commission.on(
            state.evidence,
            choice.runs,
            choice.scope,
            state.matching,
            verdicts.request,
            verdicts.trusted_keys(),
            options,
            choice.fork_after,
        )

    def _changed(self) -> None:
        self._stop_preview()
        self.preview.show_waiting("Typesetting…")
        self._pause.start()

    def _stop_preview(self) -> None:
        self._pause.stop()
        self._state.jobs.cancel(_PREVIEW_JOB)

    def _preview(self) -> None:
        try:
            commission = self._commission()
        except TrajscopeError as error:
            self._no_preview(str(error))
            return
        self.complain("")
        self.preview.show_waiting("Typesetting…")
        self._state.jobs.start(
            "Previewing the report",
            lambda job: job.call(make_preview, commission, _PREVIEW_PIXELS_PER_INCH),
            self.preview.show_made,
            key=_PREVIEW_JOB,
            failed=self._no_preview,
        )

    def _no_preview(self, message: str) -> None:
        self.complain(message)
        self.preview.show_waiting("No preview")

    def _destination(self) -> Path:
        if not self.output.text().strip():
            raise TrajscopeError("Choose where to write the report.")
        path = Path(self.output.text().strip()).expanduser().absolute()
        path = path if path.suffix else path.with_name(path.name + Format.PDF)
        refuse_writing_into_evidence(path, places=self._state.evidence.places(self._state.verdicts.request.target))
        return path

    def _export(self) -> None:
        try:
            commission, path = self._commission(), self._destination()
            form = Format.of(path)
        except TrajscopeError as error:
            self.complain(str(error))
            return
        if path.exists() and path != self._agreed_to_replace:
            self._agreed_to_replace = path
            self.complain(f"{path.name} already exists. Replace it, or choose another name.")
            self.confirm.setText("Replace")
            return
        state, options = self._state, commission.options
        state.setProperty(_LAST_OPTIONS, options)
        for name, value in (("examiner", options.examiner), ("paper", options.paper), ("folder", path.parent)):
            state.settings.setValue(f"report/{name}", str(value))
        state.jobs.start(
            "Exporting the report",
            partial(_write, commission, form, path),
            lambda made: state.said.emit(f"Wrote {path}. {made.redaction_sentence}"),
        )
        self.accept()


def _write(commission: Commission, form: Format, path: Path, job: Job) -> Made:
    # Cancelling kills the worker, so the worker must not be the one that writes.
    made = job.call(make_report, commission, form)
    job.report(1.0)
    write_atomically(path, made.files[0])
    return made


def export_report(state: State, parent: QWidget) -> None:
    ExportDialog(state, parent).open()
