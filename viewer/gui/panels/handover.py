"""The strip above the views for a handover that is open: whether it is authentic, its conclusion, and what to do."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from viewer.case.verifying import handover_authenticity
from viewer.files.location import Location
from viewer.gui.freshness import Check, Freshness
from viewer.gui.kit.widgets import Label, Member, button, card, column, holding, row
from viewer.gui.panels.authenticity import TRUST, authenticity_card
from viewer.gui.state import State
from viewer.model.run import Signer
from viewer.present.times import utc_text
from viewer.text import count, one_line
from viewer.verify.authenticity import Authenticity
from viewer.verify.finding import Result
from viewer.verify.wording import shown_time

_LONGEST_CONCLUSION = 320


class HandoverStrip(QWidget):
    def __init__(self, state: State, run_command: Callable[[str], object]) -> None:
        super().__init__()
        self._state, self._run_command = state, run_command
        self._answers: dict[Location, Authenticity] = {}
        self._checked: list[Location] = []
        self._freshness = Freshness(self)
        self._freshness.went_stale.connect(self._check_again)
        self._content = QWidget()
        self._holder = column(self._content, margins=(12, 8, 12, 8))
        self.setLayout(self._holder)
        self.setAccessibleName("Handover")
        state.evidence_changed.connect(self._check_if_new)
        state.verdicts.request_changed.connect(self._check)
        state.notes_changed.connect(self._refresh)
        self._check()

    def _check_if_new(self) -> None:
        if self._checked != self._state.evidence.handovers:
            self._check()

    def _check_again(self) -> None:
        self._take({})
        self._check()

    def _check(self) -> None:
        self._checked = roots = list(self._state.evidence.handovers)
        verdicts = self._state.verdicts
        self._state.jobs.cancel("handover")
        self._state.jobs.start(
            "Checking the handover",
            lambda _: {
                root: (Check.before_reading([root.path]), handover_authenticity(root, verdicts.trusted_keys()))
                for root in roots
            },
            self._take,
            key="handover",
            # Problems already says why it cannot be read.
            failed=lambda _: self._take({}),
        )

    def _take(self, answers: dict[Location, tuple[Check, Authenticity]]) -> None:
        for root in self._answers:
            self._freshness.forget(root)
        for root, (check, _) in answers.items():
            self._freshness.checked(root, check)
        self._answers = {root: found for root, (_, found) in answers.items()}
        self._refresh()

    def _refresh(self) -> None:
        self.setVisible(bool(self._answers))
        if not self._answers:
            return
        root, worst = min(self._answers.items(), key=lambda answer: list(Result).index(answer[1].result))
        name = one_line((root.archive if root.inside else root).name, 80)
        subject = Label(f"The handover {name}, checked at {utc_text(self._freshness.checks[root].time.timestamp())}")
        layout = row(authenticity_card(worst, subject), self._work(worst))
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        # The old content may be what sent the signal that led here, so it cannot be deleted yet.
        old, self._content = self._content, holding(layout)
        old.hide()
        old.deleteLater()
        self._holder.replaceWidget(old, self._content)

    def _work(self, found: Authenticity) -> QWidget:
        evidence = self._state.evidence
        members: list[Member] = [Label("The examiner has stated no conclusion.", "muted")]
        if conclusion := evidence.conclusion:
            text = one_line(" ".join(conclusion.text.split()), _LONGEST_CONCLUSION)
            byline = one_line(f"Concluded by {conclusion.author}, {shown_time(conclusion.time)}", 120)
            members = [Label(text, "strong", whole=conclusion.text), Label(byline, "small")]
        if found.result is Result.FAIL:
            members.insert(0, Label("These may not be the examiner's words:", tone="bad"))
        titles = {"recheck": "Recheck", "notes": count(len(evidence.notes.all), "note"), "custody": "Custody log"}
        if found.signer is Signer.UNTRUSTED:
            titles["trust"] = TRUST
        buttons = (button(title, partial(self._run_command, name)) for name, title in titles.items())
        return card(*members, None, row(*buttons, None))
