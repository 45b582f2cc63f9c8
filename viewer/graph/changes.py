"""What a run left changed: files, from its final patch or else its ledger, and records changed through tools."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from viewer.effects.activity import Activity
from viewer.effects.effect import Edit, Effect, Manner, Status
from viewer.effects.ledger import FileEntry, State
from viewer.effects.patches import FilePatch
from viewer.effects.paths import base_name, is_rooted
from viewer.effects.tracing import Call
from viewer.effects.workspace import Workspace
from viewer.graph.edits import Block, blocks_of, folded, same_edits
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.calls import step_of
from viewer.store.digests import Digester, normal_arguments
from viewer.store.events import read_events


class Known(Enum):
    """How much the record shows of a change."""

    # A tool call, with its arguments.
    CALL = auto()
    PATCH = auto()
    # Replacements, each with the text that it replaced.
    EDITS = auto()
    # The whole of the file's last text.
    TEXT = auto()
    APPENDED = auto()
    # Only the `sed` expressions that were applied.
    EXPRESSIONS = auto()
    DELETED = auto()
    NOTHING = auto()


@dataclass(frozen=True, eq=False)
class Change:
    # A path relative to the working folder, or a record's id.
    target: str
    known: Known
    # The calls that made it. None does where only the patch shows it.
    addresses: tuple[str, ...]
    # The step that completed it, or else the run's last.
    step: int
    # False where the record does not show that it took place.
    certain: bool = True
    edits: tuple[Edit, ...] = ()
    # The file that it was renamed from.
    source: str = ""
    tool: str = ""
    arguments: Any = None
    # Of the tool and its arguments.
    digest: bytes = b""

    @property
    def is_record(self) -> bool:
        return self.known is Known.CALL

    @property
    def label(self) -> str:
        return f"{self.tool} {self.target}" if self.is_record else base_name(self.target)

    @cached_property
    def blocks(self) -> list[Block]:
        """Empty where the record does not hold the lines."""
        return [] if self.known is Known.EXPRESSIONS else blocks_of(self.edits)

    def masked(self, digester: Digester) -> "Change":
        if self.is_record:
            return replace(self, digest=digester.action({"name": self.tool, "arguments": self.arguments}))
        return replace(self, edits=tuple(Edit(*digester.content(list(edit))) for edit in self.edits))


def same_change(a: Change, b: Change) -> bool | None:
    """Of two changes to one file, or two to records. None is "cannot tell"."""
    if not (a.certain and b.certain):
        return None
    if a.is_record or b.is_record:
        return a.digest == b.digest
    if Known.DELETED in (a.known, b.known):
        return a.known is b.known
    if Known.NOTHING in (a.known, b.known) or a.source != b.source:
        return None
    if a.known is b.known is Known.PATCH:
        # Both show every changed line in its place.
        return bool(same_edits(a.edits, b.edits))
    if {a.known, b.known} <= {Known.PATCH, Known.EDITS}:
        return same_edits(a.edits, b.edits)
    if a.known is b.known:
        return a.edits == b.edits or (None if a.known is Known.EXPRESSIONS else False)
    is_new_file = {a.known, b.known} == {Known.PATCH, Known.TEXT} and not any(e.before for e in (*a.edits, *b.edits))
    return (is_new_file and [edit.after for edit in a.edits] == [edit.after for edit in b.edits]) or None


def record_changes(run: Run, activity: Activity) -> list[Change]:
    made = [
        (call, effect)
        for call in activity.calls
        for effect in call.effects
        if effect.is_change and effect.happened and not effect.is_path
    ]
    actions = read_events(run.transcript, [call.place.action for call, _ in made])
    return [
        Change(
            effect.target,
            Known.CALL,
            (call.address,),
            min(call.place.step, run.step_count),
            call.status is Status.DONE and not action.get("truncated") and not action.get("redacted"),
            tool=call.tool,
            arguments=normal_arguments(action.get("arguments")),
            digest=Digester().action(action),
        )
        for (call, effect), action in zip(made, actions, strict=True)
    ]


def patched_changes(run: Run, activity: Activity, patch: list[FilePatch]) -> list[Change]:
    by_name: dict[str, list[FileEntry]] = defaultdict(list)
    for entry in activity.files:
        by_name[base_name(entry.path)].append(entry)

    def addresses(path: str) -> tuple[str, ...]:
        # Where no working folder was recorded, the calls may name the file in full.
        entries = [e for e in by_name[base_name(path)] if e.path == path] or [
            e for e in by_name[base_name(path)] if is_rooted(e.path) and e.path.endswith(f"/{path}")
        ]
        return tuple(entries[0].changed_at) if len(entries) == 1 else ()

    sections: dict[str, list[FilePatch]] = defaultdict(list)
    for file in patch:
        sections[file.name].append(file)
    changes = []
    for path, files in sorted(sections.items()):
        edits, old_path = tuple(edit for file in files for edit in file.edits), files[0].old_path
        source = old_path if old_path and old_path != path else ""
        known = Known.DELETED if files[-1].path is None else Known.PATCH if edits or source else Known.NOTHING
        # Lines that a patch adds with no context could be anywhere.
        is_placed = old_path is None or all(edit.before for edit in edits)
        made_at = addresses(path)
        changes.append(Change(path, known, made_at, _last_step(run, made_at), is_placed, edits, source))
    return changes


class Writes:
    """Each file's writes with their text, which an activity does not keep."""

    def __init__(self) -> None:
        self._by_path: dict[str, list[tuple[str, Effect]]] = defaultdict(list)

    def add(self, call: Call, action: Json) -> None:
        for effect in call.effects:
            if effect.is_change and effect.happened and effect.is_path:
                is_whole = call.status not in (Status.UNKNOWN, Status.CUT) and not action.get("truncated")
                self._by_path[effect.target].append((call.address, effect if is_whole else effect.doubted()))

    def standing(self, entry: FileEntry) -> list[Effect]:
        addresses = set(entry.changed_at)
        return [effect for address, effect in self._by_path.get(entry.path, ()) if address in addresses]


def ledger_changes(run: Run, activity: Activity, writes: Writes) -> list[Change]:
    lasting = [entry for entry in activity.files if entry.is_lasting]
    changes = []
    for entry in lasting:
        known, edits = (Known.DELETED, ()) if entry.state is State.DELETED else _written(writes.standing(entry))
        if edits or known is not Known.EDITS:
            addresses = tuple(entry.changed_at)
            changes.append(Change(entry.path, known, addresses, _last_step(run, addresses), entry.certain, edits))
    return changes


def _last_step(run: Run, addresses: tuple[str, ...]) -> int:
    return min(step_of(addresses[-1]), run.step_count) if addresses else run.step_count


def _written(writes: list[Effect]) -> tuple[Known, tuple[Edit, ...]]:
    start = max((at for at, effect in enumerate(writes) if effect.manner is Manner.WHOLE), default=0)
    writes = writes[start:]
    if not writes or not all(effect.certain for effect in writes):
        return Known.NOTHING, ()
    if all(effect.note.startswith("sed ") for effect in writes):
        return Known.EXPRESSIONS, tuple(Edit(effect.note) for effect in writes)
    if not all(effect.edits for effect in writes):
        return Known.NOTHING, ()
    if writes[0].manner is Manner.WHOLE:
        place = Workspace()
        place.apply(writes)
        text = place.texts[writes[0].target]
        return (Known.NOTHING, ()) if text is None else (Known.TEXT, (Edit(text),))
    edits = [edit for effect in writes for edit in effect.edits]
    if all(effect.manner is Manner.APPEND for effect in writes):
        return Known.APPENDED, (Edit("".join(edit.after for edit in edits)),)
    return (Known.EDITS, folded(edits)) if all(edit.before for edit in edits) else (Known.NOTHING, ())
