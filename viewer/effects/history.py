"""A file's history: each read and write in order, with the lines that a write changed where the record shows them."""

import difflib
from dataclasses import dataclass

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Status
from viewer.effects.table import Table
from viewer.effects.tracing import Call, trace
from viewer.effects.workspace import Workspace
from viewer.model.run import Run

_CONTEXT = 2
# Finding differences takes time by the square of the lines.
_MOST_DIFFED = 3000
GAP = "…"


@dataclass(frozen=True)
class Touch:
    address: str
    agent: str
    time: str | float | None
    status: Status
    summary: str
    effect: Effect
    # Each line with "+", "-", " " or GAP. Empty where the record does not hold the text.
    lines: tuple[tuple[str, str], ...] = ()


def line_differences(before: str, after: str) -> list[tuple[str, str]]:
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > _MOST_DIFFED:
        return [("-", line) for line in old] + [("+", line) for line in new]
    lines = list(difflib.unified_diff(old, new, lineterm="", n=_CONTEXT))[3:]
    return [(GAP, "") if line.startswith("@@") else (line[0], line[1:]) for line in lines]


def file_history(run: Run, path: str, table: Table | None = None) -> list[Touch]:
    """`path` is as the ledger gives it."""
    known = Workspace()
    touches: list[Touch] = []
    for call, _ in trace(run, table or Table.load()):
        for effect in call.effects:
            if effect.is_path and _concerns(effect, path, bool(touches)):
                touches.append(_touch(call, effect, known.texts.get(path)))
            known.apply([effect])
    return touches


def _concerns(effect: Effect, path: str, is_known: bool) -> bool:
    is_sweeping = effect.kind is Kind.DELETE or effect.manner in (Manner.RESTORE, Manner.STASH, Manner.UNSTASH)
    return effect.target == path or (
        is_known and is_sweeping and bool(effect.target) and paths.covers(effect.target, path)
    )


def _touch(call: Call, effect: Effect, text: str | None) -> Touch:
    lines: list[tuple[str, str]] = []
    for edit in effect.edits:
        before = (text if effect.manner is Manner.WHOLE else edit.before) or ""
        if lines:
            lines.append((GAP, ""))
        lines += line_differences(before, edit.after)
    summary = call.summary if call.is_command else call.tool
    return Touch(call.address, call.agent, call.time, call.status, summary, effect._replace(edits=()), tuple(lines))
