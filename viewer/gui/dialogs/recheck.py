"""Checks an open handover, or a report against the open evidence, and shows what does not agree."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from viewer.gui.dialogs.base import WorkDialog
from viewer.gui.kit.theme import tone_of
from viewer.gui.kit.widgets import Label, card
from viewer.gui.state import State
from viewer.report.handover import recheck_received
from viewer.report.rechecked import Recheck
from viewer.text import one_line
from viewer.verify.wording import authenticity_details, authenticity_lead


def _lines(result: Recheck) -> list[str]:
    lines = []
    for found in result.handovers:
        lines += [f"{found.result.mark} The handover: {authenticity_lead(found)}", *authenticity_details(found)]
    for mark, items in (("✕", result.disagreements), ("Revised since:", result.revised)):
        for item in items:
            stated, now = item.sides()
            lines += [
                f"{mark} {item.subject}, {item.fact.replace('_', ' ')}",
                f"    report: {stated}",
                f"    now: {now}",
            ]
    return [*lines, *(f"? Not checked: {text}" for text in result.unchecked), *result.remarks]


class RecheckDialog(WorkDialog):
    def __init__(self, state: State, parent: QWidget, report: Path | None) -> None:
        super().__init__(state, parent, f"Recheck {one_line(report.name, 60) if report else 'the handover'}", 720)
        self._waiting = Label("Reading the evidence again, and computing the report from it…", "muted")
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("What the recheck found")
        self.details.setMinimumHeight(220)
        self.details.hide()
        self.lay_out(self._waiting, self.outcome, self.details, confirm=("Check again", partial(self._check, report)))
        self.close_button.setText("Close")
        self._check(report)

    def _check(self, report: Path | None) -> None:
        held, verdicts = self._state.evidence.held(), self._state.verdicts
        self.work(
            "Rechecking", lambda job: job.call(recheck_received, report, held, verdicts.trusted_keys()), self._show
        )

    def complain(self, message: str) -> None:
        self._waiting.setHidden(bool(message))
        super().complain(message)

    def _show(self, result: Recheck) -> None:
        self._waiting.hide()
        self.details.setPlainText("\n".join(one_line(line, 600) for line in _lines(result)))
        self.details.show()
        tone = tone_of(result.result)
        self.show_card(card(Label(f"{result.result.mark}  {result.summary}", "strong", tone), tone=tone))
