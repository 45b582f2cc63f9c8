"""The inspector's account of one run: its step, where it came from, and its manifest."""

import json
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from viewer.compare.steps import step_content
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, Member, button, card, column, copy_text, heading, holding, size_text
from viewer.gui.panels.verdict import facts
from viewer.model.event import referenced_artifact
from viewer.model.run import Run
from viewer.present.describe import flags_sentence
from viewer.store.events import read_events, step_events
from viewer.text import count, one_line, short_digest, show_value, visible

_MOST_CHARACTERS = 100_000
_MOST_BYTES = 2_000_000
_MOST_ARGUMENTS = 8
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
    """A remark in place of a step that would stall the window if it were read here."""
    size = sum(run.transcript.lengths[at] for at in step_events(run.transcript, step))
    return Label(f"{size_text(size)}, too much to show here.", "small") if size > _MOST_BYTES else None


def _shown(value: Any, limit: int) -> str:
    digest = referenced_artifact(value)
    return f"kept in the artifact {short_digest(digest, 12)}" if digest else show_value(value, limit)


def step_section(run: Run, step: int, read: Callable[[], object]) -> list[Member]:
    members: list[Member] = [Label(one_line(run.transcript.steps.names[step - 1], 80), "strong")]
    members += [large] if (large := too_large(run, step)) else _step_fields(run, step)
    if remark := flags_sentence(run.transcript.steps.flags[step - 1]):
        members.append(Label(remark, tone="doubt"))
    return [heading(f"Step {step}"), card(*members, button("Read it in the transcript", read, "link"))]


def _step_fields(run: Run, step: int) -> list[Member]:
    content = step_content(run, step)
    arguments = content.arguments
    lines = (
        [f"{one_line(key, 40)}: {_shown(value, 120)}" for key, value in arguments.items()]
        if isinstance(arguments, dict) and not referenced_artifact(arguments)
        else [_shown(arguments, 400)]
    )
    members: list[Member] = [Label(line, "code") for line in lines[:_MOST_ARGUMENTS]]
    if len(lines) > _MOST_ARGUMENTS:
        members.append(Label(f"and {count(len(lines) - _MOST_ARGUMENTS, 'more argument')}", "small"))
    if content.result is not None:
        members += [4, Label("Result", "small")]
        for key, value in islice(content.result.items(), _MOST_ARGUMENTS):
            name = "" if key == "output" else f"{one_line(key, 40)}: "
            members.append(Label(name + _shown(value, 300), "code", whole=show_value(value, _MOST_CHARACTERS)))
    return members


def source_details(run: Run, step: int | None) -> QWidget:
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
    if step:
        members.append(
            too_large(run, step)
            or json_box(read_events(transcript, step_events(transcript, step)), "The step's events")
        )
    return holding(column(*members, spacing=3))
