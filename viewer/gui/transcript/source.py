"""Shows the bytes that an event was read from."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QSpinBox, QWidget

from viewer.gui.dialogs.base import Dialog
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, button, copy_text, row, size_text
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.original import Original, original_of
from viewer.text import visible


def show_source(state: State, parent: QWidget, run: Run, position: int) -> None:
    def work(job: Job) -> Original:
        is_quick = run.provenance.reader is None and run.transcript.size < 1_000_000
        return original_of(run, position) if is_quick else job.call(original_of, run, position)

    state.jobs.start("Finding the original", work, lambda found: SourceDialog(parent, found).show(), key="source")


class SourceDialog(Dialog):
    def __init__(self, parent: QWidget, original: Original) -> None:
        super().__init__(parent, "The original bytes", 720)
        passage, pages = original.passage, len(original.passage.page_starts)
        place = ", ".join(
            filter(
                None, (str(original.file.location), f"line {original.line}" if original.line else "", original.pointer)
            )
        )
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setFont(font(12, monospace=True))
        self.text.setAccessibleName("The original bytes")
        self.text.setMinimumHeight(320)
        self.text.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        page = QSpinBox(minimum=1, maximum=pages, prefix="Page ", suffix=f" of {pages:,}")
        page.setAccessibleName("Page")
        page.valueChanged.connect(lambda number: self.text.setPlainText(visible(passage.page(number - 1))))
        self.text.setPlainText(visible(passage.page(0)))
        copying = row(
            button(f"Copy all {size_text(len(passage.data))}", lambda: copy_text(passage.text())),
            button("Copy the file and line", lambda: copy_text(place)),
            None,
            page,
        )
        digest = original.file.sha256
        remarks = [Label(original.remark, tone="doubt")] if original.remark else []
        self.lay_out(
            Label(place, "strong"), Label(f"File sha256 {digest}", "small", whole=digest), *remarks, self.text, copying
        )
        page.setVisible(pages > 1)
