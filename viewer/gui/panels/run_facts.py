"""The inspector's account of one run: its step, where it came from, and its manifest."""

import json
from functools import partial
from typing import Any

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from viewer.case.describe import flags_sentence
from viewer.compare.steps import step_content
from viewer.gui.panels.verdict import facts
from viewer.gui.theme import font
from viewer.gui.widgets import Label, Member, button, card, column, copy_text, heading, holding
from viewer.model.run import Run
from viewer.store.events import read_events
from viewer.text import count, one_line, show_value, visible

_MOST_CHARACTERS = 100_000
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


def step_section(run: Run, step: int) -> list[Member]:
    content = step_content(run, step)
    arguments = content.arguments
    lines = (
        [f"{one_line(key, 40)}: {show_value(value, 120)}" for key, value in arguments.items()]
        if isinstance(arguments, dict)
        else [show_value(arguments, 400)]
    )
    members: list[Member] = [Label(one_line(content.name, 80), "strong")]
    members += [Label(line, "code") for line in lines[:_MOST_ARGUMENTS]]
    if len(lines) > _MOST_ARGUMENTS:
        members.append(Label(f"and {count(len(lines) - _MOST_ARGUMENTS, 'more argument')}", "small"))
    if content.result is not None:
        result = content.result["output"] if list(content.result) == ["output"] else content.result
        members += [
            4,
            Label("Result", "small"),
            Label(show_value(result, 300), "code", whole=show_value(result, _MOST_CHARACTERS)),
        ]
    if remark := flags_sentence(run.transcript.steps.flags[step - 1]):
        members.append(Label(remark, tone="doubt"))
    return [heading(f"Step {step}"), card(*members)]


def source_details(run: Run, step: int | None) -> QWidget:
    origin, transcript = run.origin, run.transcript
    members: list[Member] = [Label(f"id {run.id}", "code", whole=run.id)]
    for name, fingerprint in (("run", origin.fingerprint), ("bundle", origin.bundle_fingerprint)):
        if fingerprint:
            members.append(
                button(
                    f"Copy the {name}'s fingerprint, {fingerprint[:12]}…",
                    partial(copy_text, fingerprint),
                    "link",
                )
            )
    for file in origin.files[:_MOST_FILES]:
        members += [Label(str(file.location), "small"), Label(f"sha256 {file.sha256[:16]}…", "code", whole=file.sha256)]
    if step:
        positions = dict.fromkeys(
            at for at in (transcript.steps.action_event[step - 1], transcript.steps.result_event[step - 1]) if at >= 0
        )
        members.append(json_box(read_events(transcript, positions), "The step's events"))
    return holding(column(*members, spacing=3))
