"""All that one run did: its calls, the files and hosts that they touched, and its agents. Plain, picklable data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from viewer.effects.effect import Effect, Kind, Manner, Thing
from viewer.effects.ledger import FileEntry, Ledger
from viewer.effects.markers import Marker, MarkerFinder
from viewer.effects.patches import FilePatch, read_patch
from viewer.effects.paths import base_name
from viewer.effects.table import Table
from viewer.effects.tracing import Call, trace, working_folder
from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.model.event import referenced_artifact
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.artifacts import artifact_files, read_unchanged
from viewer.store.calls import address_key
from viewer.store.events import events_at, positions_of_kinds
from viewer.text import one_line

PATCH_NAME = re.compile(r"(^|\.)(patch|diff)$")


class Role(IntEnum):
    """How much a call did, least first. A call is drawn and named by the effect that did most."""

    NONE = 0
    SEARCH = 1
    READ = 2
    OTHER = 3
    VCS = 4
    DELEGATE = 5
    # A change that did not last: to a scratch file, a folder, or a file that was later restored.
    SCRATCH = 6
    RUN = 7
    TEST = 8
    # Installing, or the network.
    OUTSIDE = 9
    SUBMIT = 10
    CHANGE = 11


_ROLES = {
    **{kind: Role[kind.name] for kind in Kind if kind.name in Role.__members__},
    Kind.INSTALL: Role.OUTSIDE,
    Kind.NETWORK: Role.OUTSIDE,
}
_VERBS = {
    Manner.EDIT: "edit",
    Manner.APPEND: "edit",
    Manner.RESTORE: "restore",
    Manner.STASH: "stash",
    Manner.UNSTASH: "unstash",
    Manner.PERMISSIONS: "chmod",
    Manner.SEND: "send to",
}


@dataclass
class Agent:
    name: str
    # The address that its calls are numbered under; empty for the main agent.
    address: str
    # Indexes into the activity's calls.
    calls: list[int] = field(default_factory=list)


@dataclass
class Activity:
    # The working folder that targets are relative to, or empty if it was not recorded.
    folder: str
    # In the order of their addresses. Their effects hold no edits; `history.file_history` has those.
    calls: list[Call]
    files: list[FileEntry]
    # Each host that a call named, with the addresses of those calls.
    hosts: dict[str, list[str]]
    markers: list[Marker]

    @cached_property
    def agents(self) -> list[Agent]:
        agents: dict[int, Agent] = {}
        for index, call in enumerate(self.calls):
            agent = agents.get(call.place.started_by)
            if agent is None:
                agent = agents[call.place.started_by] = Agent(call.agent, call.address.rpartition(".")[0])
            agent.calls.append(index)
        return list(agents.values())

    @cached_property
    def by_address(self) -> dict[str, Call]:
        return {call.address: call for call in self.calls}

    @cached_property
    def _lasting(self) -> set[tuple[str, str]]:
        return {(entry.path, at) for entry in self.files if entry.is_lasting for at in entry.changed_at}

    @property
    def users_tools(self) -> list[str]:
        """The tools that the user's own table was used for."""
        return sorted({call.tool for call in self.calls if call.by_users_table})

    def is_lasting(self, call: Call, effect: Effect) -> bool:
        if not (effect.is_change and effect.happened):
            return False
        return not effect.is_path or not effect.target or (effect.target, call.address) in self._lasting

    def role_of(self, call: Call, effect: Effect) -> Role:
        """A change that failed is drawn as the change that it would have been."""
        if not effect.is_change:
            return _ROLES[effect.kind]
        is_attempt = not effect.happened and call.status.is_failure
        is_named = bool(effect.target) or effect.kind is Kind.DELETE or len(call.effects) == 1
        return Role.CHANGE if is_named and (is_attempt or self.is_lasting(call, effect)) else Role.SCRATCH

    def leading(self, call: Call) -> tuple[Effect, Role]:
        """The effect that did most, of those that happened if any did."""
        effects = [effect for effect in call.effects if effect.happened] or call.effects
        return max(((effect, self.role_of(call, effect)) for effect in effects), key=lambda pair: pair[1])

    def label(self, call: Call, limit: int = 40) -> str:
        """Such as "edit separable.py"."""
        effect, _ = self.leading(call)
        if effect.kind in (Kind.NONE, Kind.OTHER) or effect.of is Thing.RECORD:
            name = call.summary.split(" ")[0] if call.is_command else call.tool
            return one_line(f"{name} {effect.target}" if effect.of is Thing.RECORD and effect.certain else name, limit)
        verb = (effect.manner and _VERBS.get(effect.manner)) or ("git" if effect.kind is Kind.VCS else effect.kind)
        target = base_name(effect.target) if effect.is_path else effect.target
        return one_line(verb if effect.kind is Kind.SUBMIT or target in ("", ".") else f"{verb} {target}", limit)


def activity_of(run: Run, table: Table | None = None, watch: Callable[[Call, Json], None] | None = None) -> Activity:
    """`watch` is shown each call and its action event, while the call's effects still hold their edits."""
    ledger, finder = Ledger(), MarkerFinder()
    calls: list[Call] = []
    hosts: dict[str, list[str]] = {}
    for call, action in trace(run, table or Table.load()):
        ledger.add(call)
        finder.add(call, action)
        if watch:
            watch(call, action)
        for host in {e.target for e in call.effects if e.of is Thing.HOST and e.target}:
            hosts.setdefault(host, []).append(call.address)
        if any(effect.edits for effect in call.effects):
            call.effects = tuple(effect._replace(edits=()) for effect in call.effects)
        calls.append(call)
    calls.sort(key=lambda call: address_key(call.address))
    folder, files = working_folder(run.raw_manifest()), ledger.files
    return Activity(folder, calls, files, dict(sorted(hosts.items())), finder.markers(files, bool(folder)))


def activities_of(runs: list[Run]) -> list[Activity]:
    """One worker's share."""
    table = Table.load()
    return [activity_of(run, table) for run in runs]


def final_patch(run: Run) -> list[FilePatch] | None:
    """The patch that the run recorded as its result. None if there is none, or it was cut or not kept."""
    found = None
    for event in events_at(run.transcript, positions_of_kinds(run.transcript, ["artifact"])):
        if event["type"] == "artifact" and PATCH_NAME.search(str(event.get("name"))):
            found = event
    content = None if found is None or found.get("truncated") else found.get("content")
    if file := artifact_files(run.provenance).get(referenced_artifact(content) or ""):
        try:
            with Storage() as storage:
                content = read_unchanged(storage, file).decode("utf-8", "replace")
        except TrajscopeError:
            return None
    if not isinstance(content, str):
        return None
    # Some harnesses store whatever the run ended with, which may be an error message.
    return read_patch(content) or (None if content.strip() else [])
