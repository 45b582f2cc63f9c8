"""What some runs did, arranged for looking through: every call, the quick views, a strip for each agent."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from viewer.effects.activity import Activity, Role
from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.ledger import FileEntry
from viewer.effects.markers import Marker
from viewer.effects.patches import FilePatch
from viewer.effects.tracing import Call
from viewer.model.run import Run
from viewer.present.activity import changes_sentence, lead_sentence, patch_check, users_table_sentence
from viewer.store.calls import address_key
from viewer.text import count

Pacing = Callable[[Iterable[Any]], Iterable[Any]]
Patches = Mapping[Run, list[FilePatch] | None]


class View(StrEnum):
    ALL = "All calls"
    FILES = "Files"
    COMMANDS = "Commands"
    NETWORK = "Network"
    FAILED = "Failed"
    NOT_UNDERSTOOD = "Not understood"
    TURNS = "User turns"


NOTHING_IN = {
    View.ALL: "The record shows no tool calls.",
    View.FILES: "No call is seen to touch a file.",
    View.COMMANDS: "No call ran a command.",
    View.NETWORK: "No call is seen to use the network or install anything.",
    View.FAILED: "No call is recorded as failed or refused.",
    View.NOT_UNDERSTOOD: "Every call was understood.",
    View.TURNS: "The record holds no message from a user.",
}


class CallRow(NamedTuple):
    run: Run
    call: Call
    # The effect that the row is about, and how much it did.
    effect: Effect
    role: Role


class FileRow(NamedTuple):
    run: Run
    path: str
    # None for a file that only the recorded patch has.
    entry: FileEntry | None
    patch: FilePatch | None


@dataclass
class Strip:
    run: Run
    name: str
    address: str
    rows: list[CallRow]
    # For each row, so that a strip too long to draw call by call can be summed up quickly.
    roles: bytes
    failures: bytes

    def index_of(self, address: str) -> int | None:
        at = bisect_left(self.rows, address_key(address), key=lambda row: address_key(row.call.address))
        return at if at < len(self.rows) and self.rows[at].call.address == address else None


@dataclass
class CallTable:
    activities: dict[Run, Activity] = field(default_factory=dict)
    lead: str = ""
    details: str = ""
    # Each in the order of the runs, and then of the addresses.
    views: dict[View, list[CallRow]] = field(default_factory=dict)
    strips: list[Strip] = field(default_factory=list)
    markers: list[tuple[Run, Marker]] = field(default_factory=list)
    has_times: bool = False
    _order: dict[Run, int] = field(default_factory=dict)

    def index_in(self, rows: Sequence[CallRow], run: Run, address: str) -> int | None:
        if run not in self._order:
            return None
        wanted = self._order[run], address_key(address)
        at = bisect_left(rows, wanted, key=lambda row: (self._order[row.run], address_key(row.call.address)))
        return at if at < len(rows) and rows[at].run is run and rows[at].call.address == address else None

    def row_at(self, run: Run, address: str) -> CallRow | None:
        rows = self.views.get(View.ALL, [])
        at = self.index_in(rows, run, address)
        return None if at is None else rows[at]


class _PacedCalls(list[Call]):
    pacing: Pacing

    def __iter__(self) -> Any:
        return iter(self.pacing(super().__iter__()))


def _paced(activity: Activity, paced: Pacing) -> Activity:
    calls = _PacedCalls(activity.calls)
    calls.pacing = paced
    return replace(activity, calls=calls)


def _is_outward(effect: Effect) -> bool:
    return effect.kind in (Kind.NETWORK, Kind.INSTALL) or effect.of is Thing.HOST


def call_table(activities: dict[Run, Activity], paced: Pacing = iter) -> CallTable:
    """Every long loop goes through `paced`."""
    table = CallTable(activities, views={view: [] for view in View if view not in (View.FILES, View.TURNS)})
    views, slowed = table.views, [_paced(activity, paced) for activity in activities.values()]
    for (run, activity), slow in zip(activities.items(), slowed, strict=True):
        rows = [CallRow(run, call, *activity.leading(call)) for call in slow.calls]
        views[View.ALL] += rows
        for row in paced(rows):
            call = row.call
            if call.is_command:
                views[View.COMMANDS].append(row)
            if call.status.is_failure:
                views[View.FAILED].append(row)
            if outward := [effect for effect in call.effects if _is_outward(effect)]:
                effect = max(outward, key=lambda effect: (effect.manner is Manner.SEND, effect.of is Thing.HOST))
                views[View.NETWORK].append(row._replace(effect=effect, role=Role.OUTSIDE))
            if other := [effect for effect in call.effects if effect.kind is Kind.OTHER]:
                views[View.NOT_UNDERSTOOD].append(row._replace(effect=other[0], role=Role.OTHER))
            table.has_times |= call.time is not None
        for agent in slow.agents:
            own = [rows[at] for at in paced(agent.calls)]
            failures = bytes(row.call.status.is_failure for row in paced(own))
            table.strips.append(Strip(run, agent.name, agent.address, own, bytes(row.role for row in own), failures))
        table.markers += [(run, marker) for marker in paced(activity.markers)]
        table._order[run] = len(table._order)
    if slowed:
        table.lead = lead_sentence(slowed)
        table.details = " ".join(filter(None, (changes_sentence(slowed), users_table_sentence(slowed))))
    return table


def file_rows(activities: Mapping[Run, Activity], patches: Patches, paced: Pacing = iter) -> list[FileRow]:
    """Of each run: what only its patch has, what it left changed, and then the rest."""
    rows: list[FileRow] = []
    for run, activity in activities.items():
        patched = {name: file for file in patches.get(run) or () for name in (file.old_path, file.path) if name}
        own = [FileRow(run, entry.path, entry, patched.pop(entry.path, None)) for entry in paced(activity.files)]
        rows += [FileRow(run, path, None, file) for path, file in patched.items()]
        rows += [row for row in paced(own) if row.entry and row.entry.is_lasting]
        rows += [row for row in paced(own) if row.entry and not row.entry.is_lasting]
    return rows


def patches_sentence(activities: Mapping[Run, Activity], patches: Patches) -> str:
    recorded = {run: patch for run, patch in patches.items() if patch is not None}
    if not recorded:
        return "From the calls alone: no final patch was recorded to check this against."
    if len(activities) == 1:
        return "".join(patch_check(activities[run], patch) for run, patch in recorded.items())
    return f"{len(recorded):,} of {count(len(activities), 'run')} recorded a final patch, shown here as a check."
