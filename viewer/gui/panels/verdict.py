"""The inspector's verdict: the three answers, why, and every finding."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from viewer.gui.kit.theme import tone_of
from viewer.gui.kit.widgets import Disclosure, Label, Member, button, card, column, heading, holding
from viewer.gui.panels.authenticity import authenticity_card
from viewer.gui.state import State
from viewer.model.run import Integrity, Run
from viewer.present.authenticity import IF_BELIEVED, originals_sentence
from viewer.present.times import utc_text
from viewer.text import count, listed, show_value
from viewer.verify.finding import Finding, Mode, Profile, Result, Verdict
from viewer.verify.leading import leading, worst_first
from viewer.verify.reviewability import reviewability
from viewer.verify.wording import told_once

if TYPE_CHECKING:
    from viewer.verify.engine import Verification

_MOST_RUNS_LISTED = 12
_MOST_FILES_LISTED = 3
_VERDICTS = list(Verdict)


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


def _worst_first(answer: tuple[Run, Verification]) -> int:
    return _VERDICTS.index(answer[1].verdict)


def verdict_section(state: State, names: dict[Run, str], opened: set[str], is_brief: bool) -> list[Member]:
    selection = state.selection
    points = selection.verification_points()
    results = [(run, result) for run, step in points if (result := state.verdicts.at(run, step))]
    what = count(len(selection.nodes), "node") if selection.nodes else count(len(selection.runs), "run")
    what = f"this {what[2:]}" if what.startswith("1 ") else f"these {what}"
    stale = [run for run, _ in points if state.verdicts.is_stale(run)]
    verify = button(f"Verify {what}{' again' if results or stale else ''}  V", lambda: state.verdicts.verify(points))
    request = state.verdicts.request
    if stale:
        since = f"Files of {names[stale[0]]} have changed since it was checked, at {_checked(state, stale[:1])}."
        return [heading("Verdict"), card(Label("?  Stale", "strong", "doubt"), Label(since), tone="doubt"), verify]
    if len(results) < len(points):
        note = f"{len(results)} of {count(len(points), 'check')} done." if results else "Unchecked is not passed."
        return [
            heading("Verdict"),
            card(
                Label("Not verified here yet" if selection.nodes else "Not verified yet", "strong"),
                Label(note, "small"),
            ),
            verify,
        ]
    run, worst = min(results, key=_worst_first)
    tone = tone_of(worst.verdict)
    lines = [Label(f"{worst.verdict.mark}  {worst.headline}", "strong", tone)]
    totals = Counter(result.verdict for _, result in results)
    if len(results) > 1 and len({(result.headline, result.reason) for _, result in results}) > 1:
        tally = ", ".join(f"{totals[verdict]:,} {verdict}" for verdict in Verdict if totals[verdict])
        lines.append(Label(f"{tally}. For {names[run]}:", "small"))
    members: list[Member] = [*_authenticity(results), heading("Verdict"), card(*lines, Label(worst.reason), tone=tone)]
    members.append(
        facts(
            [
                ("Integrity", worst.integrity),
                ("Signer", worst.signer),
                (f"{worst.mode.capitalize()} replay", _replay(worst, worst.mode)),
                ("Target", request.target.name + (", light profile" if request.profile is Profile.LIGHT else "")),
                ("Checked", _checked(state, [run for run, _ in results])),
            ]
        )
    )
    members += [] if is_brief else map(_finding, leading(worst.findings, worst.mode))
    links: list[Member] = [
        Disclosure("Other replay modes and all findings", lambda: _everything(worst, opened), opened)
    ]
    if len(results) > 1:
        links.append(Disclosure("Each run", lambda: _each_run(state, results, names), opened))
    return [*members, column(*links, spacing=0), verify]


def _checked(state: State, runs: list[Run]) -> str:
    """Of several, the oldest."""
    return utc_text(min(filter(None, map(state.verdicts.checked_at, runs))).timestamp())


def _authenticity(results: list[tuple[Run, Verification]]) -> list[Member]:
    """Each file's own answer, the worst first. Of many, those that are alike are told once."""
    answers = [(copy.authenticity, (copy.source, ())) for _, result in results for copy in result.copies]
    ordered = told_once(
        [*answers, *((one.authenticity, (one.source, one.originals)) for _, one in results if not one.copies)]
    )
    members: list[Member] = [heading("Authenticity")]
    for found, subjects in ordered[:_MOST_FILES_LISTED]:
        files = list(dict.fromkeys(source for source, _ in subjects))
        names = listed(map(_file_name, files), 3)
        if originals := [file for _, held in subjects for file in held]:
            names += f". {originals_sentence(map(_file_name, originals))}"
        members.append(authenticity_card(found, Label(names, whole="\n".join(files[:20]))))
    if rest := ordered[_MOST_FILES_LISTED:]:
        members.append(Label(f"And {count(len(rest), 'other answer')}, none worse than these.", "small"))
    return [*members, 4]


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
        parts += [facts(shown), Label(finding.remedy or "", "small")]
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


def _each_run(state: State, results: list[tuple[Run, Verification]], names: dict[Run, str]) -> QWidget:
    members: list[Member] = []
    for run, result in sorted(results, key=_worst_first)[:_MOST_RUNS_LISTED]:
        members.append(button(names[run], partial(_verify_alone, state, run), "link"))
        members.append(
            Label(f"{result.verdict.mark} {result.headline} (to step {result.step})", "small", tone_of(result.verdict))
        )
    if len(results) > _MOST_RUNS_LISTED:
        members.append(Label(f"and {len(results) - _MOST_RUNS_LISTED:,} more, none worse than these", "small"))
    return holding(column(*members, spacing=0))


def _verify_alone(state: State, run: Run) -> None:
    state.select_runs([run])
    state.verdicts.verify([(run, run.step_count)])
