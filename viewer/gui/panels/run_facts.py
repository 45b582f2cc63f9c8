"""The inspector's account of one run: where it came from, and its manifest."""

import json
from functools import partial
from typing import Any

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, Member, button, column, copy_text, heading, holding, size_text
from viewer.gui.panels.verdict import facts
from viewer.model.run import Run
from viewer.store.events import read_events, step_events
from viewer.text import count, one_line, visible

_MOST_CHARACTERS = 100_000
_MOST_BYTES = 2_000_000
_MOST_FILES = 8


def json_box(value: Any, name: str) -> QPlainTextEdit:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    box = QPlainTextEdit(visible(text[:_MOST_CHARACTERS]) + ("\n… (cut here)" if len(text) > _MOST_CHARACTERS else ""))
    box.setReadOnly(True)
    box.setFont(font(11, monospace=True))
    box.setAccessibleName(name)
    box.setTabChangesFocus(True)
    box.setFixedHeight(280)
    return box


def run_section(run: Run) -> list[Member]:
    summary = run.summary
    rows = [
        ("Task", one_line(summary.task_name or summary.task_id or "not recorded", 200)),
        ("Outcome", f"{summary.outcome_mark} {summary.outcome_text}"),
        ("Model", one_line(summary.model or "not recorded", 200)),
        ("Length", f"{count(run.step_count, 'step')}, {count(len(run.transcript), 'event')}"),
        ("Format", run.format),
    ]
    return [heading("Run"), facts(rows)]


def too_large(run: Run, step: int) -> Label | None:
    return too_large_to_read(run, step_events(run.transcript, step))


def too_large_to_read(run: Run, positions: list[int]) -> Label | None:
    """A remark in place of events that would stall the window if they were read here."""
    size = sum(run.transcript.lengths[at] for at in positions)
    return Label(f"{size_text(size)}, too much to show here.", "small") if size > _MOST_BYTES else None


def source_details(run: Run, positions: list[int]) -> QWidget:
    provenance, transcript = run.provenance, run.transcript
    members: list[Member] = [Label(f"id {run.id}", "code", whole=run.id)]
    for name, fingerprint in (("run", provenance.fingerprint), ("bundle", provenance.bundle_fingerprint)):
        if fingerprint:
            members.append(
                button(
                    f"Copy the {name}'s fingerprint, {fingerprint[:12]}…",
                    partial(copy_text, fingerprint),
                    "link",
                )
            )
    for file in provenance.files[:_MOST_FILES]:
        members += [Label(str(file.location), "small"), Label(f"sha256 {file.sha256[:16]}…", "code", whole=file.sha256)]
    if positions:
        members.append(
            too_large_to_read(run, positions) or json_box(read_events(transcript, positions), "The step's events")
        )
    return holding(column(*members, spacing=3))
