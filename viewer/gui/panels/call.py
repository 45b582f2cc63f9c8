"""The inspector's account of the selected call, a sub-agent's included."""

from typing import Any

from viewer.compare.words import as_text
from viewer.effects.tracing import Call
from viewer.files.jsontext import parse_embedded
from viewer.gui.kit.widgets import Label, Member, button, card, heading
from viewer.gui.panels.run_facts import too_large_to_read
from viewer.gui.state import State
from viewer.model.event import referenced_artifact
from viewer.model.run import Run
from viewer.present.activity import effect_text
from viewer.present.describe import flags_sentence
from viewer.store.digests import normal_arguments, payload
from viewer.store.events import read_events, step_events
from viewer.text import count, one_line, short_digest, show_value

_MOST_LINES = 8
_MOST_COPIED = 100_000
_NEED_NO_NAME = ("command", "cmd", "output")


def call_events(state: State, run: Run, step: int | None, address: str | None) -> list[int]:
    """The positions of the selected call and its result, if they are known."""
    if address is None:
        return step_events(run.transcript, step) if step else []
    activity = state.activities.of(run)
    call = activity.by_address.get(address) if activity else None
    return [at for at in (call.place.action, call.place.result) if at >= 0] if call else []


def step_section(state: State, run: Run, step: int, address: str | None) -> list[Member]:
    """`address` is that of a sub-agent's call within the step."""
    steps, activity = run.transcript.steps, state.activities.of(run)
    call = activity.by_address.get(address or str(step)) if activity else None
    members: list[Member]
    if address is None:
        members = [Label(one_line(steps.names[step - 1], 80), "strong"), *_effects(call)]
        members += _fields(run, step_events(run.transcript, step))
        if remark := flags_sentence(steps.flags[step - 1]):
            members.append(Label(remark, tone="doubt"))
    elif call:
        members = [Label(one_line(call.tool, 80), "strong"), Label(f"by {call.agent}", "small"), *_effects(call)]
        members += _fields(run, call_events(state, run, step, address))
    else:
        absent = "This run has no such call." if activity else state.activities.problem(run) or "Reading…"
        return [heading(f"Step {address}"), Label(absent, "muted")]
    read = button("Read it in the transcript", lambda: state.tab_requested.emit("Transcript"), "link")
    return [heading(f"Step {address or step}"), card(*members, read)]


def _effects(call: Call | None) -> list[Member]:
    if call is None:
        return []
    lines = _at_most([one_line(effect_text(effect), 200) for effect in call.effects], "effect")
    ending = [Label(call.status.capitalize(), tone="bad")] if call.status.is_failure else []
    return [*ending, *map(Label, lines), 4]


def _at_most(lines: list[str], noun: str) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines if more <= 0 else [*lines[:_MOST_LINES], f"and {count(more, f'more {noun}')}"]


def _shown(value: Any, limit: int) -> str:
    digest = referenced_artifact(value)
    if digest:
        return f"kept in the artifact {short_digest(digest, 12)}"
    if not isinstance(value, str) or "\n" not in value[:limit].strip():
        return show_value(value, limit)
    # Code keeps its lines.
    shown = "\n".join(value[: 2 * limit].strip("\n").expandtabs(4).splitlines()[:_MOST_LINES])
    return shown + (" …" if len(value) > 2 * limit or value.strip("\n").count("\n") >= _MOST_LINES else "")


def _named(key: str, shown: str) -> str:
    if key in _NEED_NO_NAME:
        return shown
    return one_line(key, 40) + (":\n" if "\n" in shown else ": ") + shown


def _fields(run: Run, positions: list[int]) -> list[Member]:
    if large := too_large_to_read(run, positions):
        return [large]
    action, *result = read_events(run.transcript, positions)
    arguments = normal_arguments(action.get("arguments")) if action["type"] == "action" else action.get("text")
    lines = (
        [_named(key, _shown(value, 240)) for key, value in arguments.items()]
        if isinstance(arguments, dict) and not referenced_artifact(arguments)
        else [_shown(arguments, 400)]
    )
    members: list[Member] = [Label(line, "code") for line in _at_most(lines, "argument")]
    if result:
        members += [4, Label("Result", "small")]
        for key, recorded in list(payload(result[0]).items())[:_MOST_LINES]:
            value = parse_embedded(recorded)
            shown = "(empty)" if value == "" else _shown(value, 300)
            members.append(Label(_named(key, shown), "code", whole=as_text(value)[:_MOST_COPIED]))
    return members
