"""The inspector's verdict: the three answers, why, and every finding."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from viewer.gui.kit.theme import tone_of
from viewer.gui.kit.widgets import Disclosure, Label, Member, button, card, column, heading, holding
from viewer.gui.panels.authenticity import TRUST, authenticity_card, authenticity_line
from viewer.gui.panels.tally import Answers, Subjects, Tally
from viewer.gui.state import State
from viewer.model.run import Integrity, Run, Signer
from viewer.present.authenticity import IF_BELIEVED, originals_sentence
from viewer.present.selection import Selection
from viewer.present.times import utc_text
from viewer.text import count, listed, show_value
from viewer.verify.finding import Finding, Mode, Profile, Result, Verdict
from viewer.verify.leading import leading, worst_first
from viewer.verify.reviewability import reviewability

if TYPE_CHECKING:
    from viewer.verify.engine import Verification

_MOST_RUNS_LISTED = 12
_MOST_FILES_LISTED = 3
_REST = "Signatures and findings"
# The rules' remedies are also the manual's, where names stand in backticks.
_CODE = re.compile(r"`([^`]*)`")

Name = Callable[[Run], str]


def facts(rows: Sequence[tuple[str, str | QWidget]]) -> QGridLayout:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(3)
    grid.setHorizontalSpacing(14)
    grid.setColumnStretch(1, 1)
    for at, (name, value) in enumerate(rows):
        grid.addWidget(Label(name, "muted", wrap=False), at, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(Label(value) if isinstance(value, str) else value, at, 1)
    return grid


def verdict_section(
    state: State, selection: Selection, tally: Tally, name: Name, opened: set[str], is_brief: bool
) -> list[Member]:
    """Brief, it is one card, and leaves the pane to the step or the comparison that is being read."""
    points, results, stale, totals, are_alike, answers, checked = tally
    what = count(len(selection.nodes), "node") if selection.nodes else count(len(selection.runs), "run")
    what = f"this {what[2:]}" if what.startswith("1 ") else f"these {what}"
    key = "V" if state.selection.runs or len(state.trees) == 1 else "Shift+V"
    verify = button(
        f"Verify {what}{' again' if results or stale else ''}  {key}", lambda: state.verdicts.verify(points)
    )
    if stale:
        then = _when(state.verdicts.checked_at(stale[0]))
        since = f"Files of {name(stale[0])} have changed since it was checked, at {then}."
        return [heading("Verdict"), card(Label("?  Stale", "strong", "doubt"), Label(since), tone="doubt"), verify]
    if len(results) < len(points):
        note = f"{len(results)} of {count(len(points), 'check')} done." if results else _unchecked(selection.runs)
        title = "Not verified here yet" if selection.nodes else "Not verified yet"
        return [heading("Verdict"), card(Label(title, "strong"), Label(note, "small")), verify]
    run, worst = results[0]
    tone = tone_of(worst.verdict)
    lines = [Label(f"{worst.verdict.mark}  {worst.headline}", "strong", tone)]
    if not are_alike:
        counts = ", ".join(f"{totals[verdict]:,} {verdict}" for verdict in Verdict if totals[verdict])
        lines.append(Label(f"{counts}. For {name(run)}:", "small"))
    lines.append(Label(worst.reason))

    def grounds() -> list[Member]:
        more = [Disclosure("Other replay modes and all findings", lambda: _everything(worst, opened), opened)]
        if len(results) > 1:
            more.append(Disclosure("Each run", lambda: _each_run(state, results, name), opened))
        findings = map(_finding, leading(worst.findings, worst.mode))
        return [_standing(state, worst, checked), *findings, column(*more, spacing=0), verify]

    if not is_brief:
        return [*_authenticity(state, answers), heading("Verdict on replay"), card(*lines, tone=tone), *grounds()]
    rest = Disclosure(_REST, lambda: holding(column(*_authenticity(state, answers), *grounds())), opened)
    found, subjects = answers[0]
    whose = _files_of(subjects) + (f", the worst of {len(answers):,} answers" if answers[1:] else "")
    return [heading("Verdict"), card(authenticity_line(found), Label(whose, "small"), 2, *lines), rest]


def _unchecked(runs: Sequence[Run]) -> str:
    if any(run.integrity is not Integrity.UNSEALED for run in runs):
        return "Verify to learn who sealed it, and whether it is unchanged."
    return "Unchecked is not passed."


def _standing(state: State, worst: Verification, checked: datetime | None) -> QGridLayout:
    request = state.verdicts.request
    return facts(
        [
            ("Integrity", worst.integrity),
            ("Signer", worst.signer),
            (f"{worst.mode.capitalize()} replay", _replay(worst, worst.mode)),
            ("Target", request.target.name + (", light profile" if request.profile is Profile.LIGHT else "")),
            ("Checked", _when(checked)),
        ]
    )


def _when(checked: datetime | None) -> str:
    return utc_text(checked.timestamp()) if checked else "not known"


def _authenticity(state: State, ordered: Answers) -> list[Member]:
    members: list[Member] = [heading("Authenticity")]
    for found, subjects in ordered[:_MOST_FILES_LISTED]:
        files = list(dict.fromkeys(source for source, _ in subjects))
        names = _files_of(subjects)
        if originals := [file for _, held in subjects for file in held]:
            names += f". {originals_sentence(map(_file_name, originals))}"
        members.append(authenticity_card(found, Label(names, whole="\n".join(files[:20]))))
    if rest := ordered[_MOST_FILES_LISTED:]:
        members.append(Label(f"And {count(len(rest), 'other answer')}, none worse than these.", "small"))
    if any(found.signer is Signer.UNTRUSTED for found, _ in ordered):
        members.append(button(TRUST, partial(_offer_to_trust, state), "link"))
    return [*members, 4]


def _offer_to_trust(state: State) -> None:
    from viewer.gui.dialogs.trust import TrustDialog

    TrustDialog(state, state.window).open()


def _files_of(subjects: Subjects) -> str:
    return listed(map(_file_name, dict.fromkeys(source for source, _ in subjects)), 3)


def _file_name(source: str) -> str:
    return os.path.basename(source.partition("!/")[0])


def _replay(result: Verification, mode: Mode) -> Label:
    """A mode takes the record at its word, which a broken seal makes worthless."""
    if result.integrity is Integrity.BROKEN:
        return Label(f"({result.replay_text(mode)}, {IF_BELIEVED})", "muted")
    return Label(result.replay_text(mode), tone=tone_of(result.modes[mode].verdict))


def _finding(finding: Finding) -> QWidget:
    title = " · ".join(filter(None, (f"{finding.result.mark} {finding.rule}", finding.place, "/".join(finding.modes))))
    parts: list[Member] = [
        Label(title, "code", tone_of(finding.result), whole=f"{title}\n{finding.file or ''}"),
        Label(finding.message),
    ]
    if finding.result is not Result.PASS:
        values = (("Expected", finding.expected), ("Found", finding.found))
        shown = [
            (name, Label(show_value(value, 72), "code", whole=show_value(value)))
            for name, value in values
            if value is not None
        ]
        parts += [facts(shown), Label(_CODE.sub(r"“\1”", finding.remedy or ""), "small")]
    return holding(column(*parts, spacing=2, margins=(0, 4, 0, 4)))


def _everything(result: Verification, opened: set[str]) -> QWidget:
    modes = facts([(mode.capitalize(), _replay(result, mode)) for mode in Mode])
    return holding(
        column(
            modes,
            Disclosure("Reviewability", lambda: _reviewability(result), opened),
            *map(_finding, worst_first(result.findings)),
            spacing=2,
        )
    )


def _reviewability(result: Verification) -> QWidget:
    answers = reviewability(result.findings)
    lines = [(Label(a.question, "strong"), Label(f"{a.standing.capitalize()}. {a.answer}"), 4) for a in answers]
    return holding(column(*(member for line in lines for member in line), spacing=2))


def _each_run(state: State, results: list[tuple[Run, Verification]], name: Name) -> QWidget:
    members: list[Member] = []
    for run, result in results[:_MOST_RUNS_LISTED]:
        members.append(button(name(run), partial(_verify_alone, state, run), "link"))
        members.append(
            Label(f"{result.verdict.mark} {result.headline} (to step {result.step})", "small", tone_of(result.verdict))
        )
    if len(results) > _MOST_RUNS_LISTED:
        members.append(Label(f"and {len(results) - _MOST_RUNS_LISTED:,} more, none worse than these", "small"))
    return holding(column(*members, spacing=0))


def _verify_alone(state: State, run: Run) -> None:
    state.select_runs([run])
    state.verdicts.verify([(run, run.step_count)])
