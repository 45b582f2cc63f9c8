"""The columns of the Activity tab's table, for calls, files and the user's turns."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from viewer.effects.activity import Role
from viewer.effects.effect import Kind, Manner, Status
from viewer.effects.ledger import State as FileState
from viewer.effects.sources import Turn
from viewer.gui.activity.grid import Cell, Column
from viewer.model.run import Run
from viewer.present.activity import ROLE_NAMES, effect_text, state_text
from viewer.present.authenticity import with_alteration
from viewer.present.call_table import CallRow, CallTable, FileRow, Patches
from viewer.present.marks import STATUS_SIGNS
from viewer.present.times import EARLIEST_DATE, seconds_of, utc_text
from viewer.text import listed

Names = Mapping[Run, str]
_SAID_AS = {Manner.EDIT: "edit", Manner.APPEND: "append", Manner.RESTORE: "restore", Manner.SEND: "send"}
# Agents begin line after line with it, which would leave no room for the command.
_LEADING_CD = re.compile(r"^cd [\w./-]+ && ")
_STATUS_INKS = {Status.DONE: "muted", Status.FAILED: "bad", Status.REFUSED: "bad"}


class TurnRow(NamedTuple):
    run: Run
    turn: Turn


def time_cell(time: Any) -> Cell:
    seconds = None if time is None else seconds_of(time)
    if seconds is None:
        return Cell("")
    whole = utc_text(seconds)
    return Cell(whole[11:19] if whole.endswith("UTC") and seconds >= EARLIEST_DATE else whole, "muted", tip=whole)


def status_text(status: Status) -> str:
    return f"{STATUS_SIGNS.get(status, '')} {status}".strip()


def _effects_tip(row: CallRow) -> str:
    return "\n".join([ROLE_NAMES[row.role].capitalize(), *map(effect_text, row.call.effects[:20])])


def _step(row: CallRow) -> Cell:
    address = row.call.address
    marked = with_alteration(address, row.run, row.call.place.step)
    return Cell(address) if marked == address else Cell(f"{marked[0]} {address}", "bad", tip=marked)


def _did(row: CallRow) -> Cell:
    effect = row.effect
    verb = (effect.manner and _SAID_AS.get(effect.manner)) or effect.kind.value
    ink = "muted" if effect.kind in (Kind.NONE, Kind.OTHER) else "text"
    doubt = "" if effect.certain or effect.kind is Kind.OTHER else "?"
    return Cell(verb + doubt, ink, is_bold=row.role is Role.CHANGE, role=row.role, tip=_effects_tip(row))


def _to(row: CallRow) -> Cell:
    effect = row.effect
    if effect.kind is Kind.OTHER:
        return Cell(effect.target, is_code=True, after=effect.note, tip=_effects_tip(row))
    more = sum(other.kind is effect.kind and other.target != effect.target for other in row.call.effects)
    text = effect.target + (f" +{more}" if more else "")
    return Cell(text, is_code=True, is_path=effect.is_path, tip=_effects_tip(row))


def _result(row: CallRow) -> Cell:
    status = row.call.status
    return Cell(status_text(status), _STATUS_INKS.get(status, "doubt"), tip=row.call.cause)


def _run_column(names: Names) -> list[Column]:
    width = min(7 * max(map(len, names.values()), default=0) + 16, 130)
    column = Column("Run", lambda row: Cell(names[row.run], "muted", is_path=True, tip=row.run.label), max(width, 48))
    return [column] if len(names) > 1 else []


def call_columns(table: CallTable, names: Names, note_on: Callable[[Run, str], str]) -> list[Column]:
    def call(row: CallRow) -> Cell:
        made, note = row.call, note_on(row.run, row.call.address)
        whole = made.summary if made.is_command else f"{made.tool}({made.summary})"
        # Where the target is all that matters of the arguments, the row has it already.
        is_said = row.effect.is_path and row.effect.kind is not Kind.SEARCH
        text = made.tool if not made.is_command and (is_said or made.cause) else whole
        text = _LEADING_CD.sub("… ", text) if made.is_command else text
        tip = "\n".join(filter(None, (whole, made.cause, note)))
        return Cell(text, "muted", is_code=True, after=made.cause, note=note, tip=tip)

    longest = max((len(strip.rows[-1].call.address) for strip in table.strips), default=0)
    time = Column("Time", lambda row: time_cell(row.call.time), 72, needs=600 if len(names) == 1 else 900)
    agent = Column("Agent", lambda row: Cell(row.call.agent, "muted"), 100, 1, needs=900)
    return [
        *_run_column(names),
        Column("Step", _step, max(48, 16 + 8 * longest)),
        *([time] if table.has_times else []),
        *([agent] if any(strip.address for strip in table.strips) else []),
        Column("Did", _did, 88),
        Column("To", _to, 110, 3),
        Column("Result", _result, 74),
        Column("Call", call, 130, 6),
    ]


def file_columns(names: Names, patches: Patches) -> list[Column]:
    def state(row: FileRow) -> Cell:
        if row.entry is None:
            return Cell("no call seen", "doubt", role=Role.OTHER)
        is_read = row.entry.state is FileState.READ
        role = Role.CHANGE if row.entry.is_lasting else Role.READ if is_read else Role.SCRATCH
        return Cell(state_text(row.entry), is_bold=row.entry.is_lasting, role=role)

    def patched(row: FileRow) -> Cell:
        if row.patch:
            is_explained = row.entry is not None and row.entry.is_lasting
            lines = f"+{len(row.patch.lines('+')):,} −{len(row.patch.lines('-')):,}"
            return Cell(lines, "text" if is_explained else "doubt")
        is_due = row.entry and row.entry.is_lasting and not row.entry.is_folder and patches.get(row.run) is not None
        return Cell("not in it" if is_due else "", "doubt")

    has_patch = any(patch is not None for patch in patches.values())
    return [
        *_run_column(names),
        Column("State", state, 170),
        Column("File", lambda row: Cell(row.path, is_code=True, is_path=True), 160, 6),
        *([Column("Recorded patch", patched, 116)] if has_patch else []),
        Column("Steps", lambda row: Cell(listed(row.entry.steps, 12) if row.entry else "", "muted"), 90, 3),
    ]


def turn_columns(names: Names, has_times: bool) -> list[Column]:
    def step(row: TurnRow) -> Cell:
        return Cell(str(row.turn.step) if row.turn.step <= row.run.step_count else "the end")

    return [
        *_run_column(names),
        Column("Before step", step, 92),
        *([Column("Time", lambda row: time_cell(row.turn.time), 72)] if has_times else []),
        Column("The user said", lambda row: Cell(" ".join(row.turn.text.split()), tip=row.turn.text), 200, 9),
    ]
