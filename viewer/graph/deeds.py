"""What a run did and left changed, step by step, as comparing by effect needs it. Worked out once, on demand."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from viewer.effects.activity import Activity, activity_of, final_patch
from viewer.effects.effect import Effect, Kind, Manner, Status
from viewer.effects.opaque import is_opaque
from viewer.effects.shell.toolchains import UNKNOWN_INSIDE
from viewer.effects.table import Table
from viewer.effects.tracing import Call
from viewer.graph.changes import Change, Known, Writes, ledger_changes, patched_changes, record_changes
from viewer.graph.masks import Mask, MaskingDigester
from viewer.model.run import Run
from viewer.model.transcript import StepFlag

# A manifest's gap that names one of these may hide an action or a result.
_TRANSCRIPT_GAPS = frozenset({"events", "action", "observation", "tool", "transcript"})
LOOKING_AROUND = frozenset({"status", "diff", "log", "add", "branch"})
_LOOKING = frozenset({Kind.NONE, Kind.VCS, Kind.SEARCH})
_SEEKS = re.compile(r"grep|\b(?:rg|ag|ack|fd|find|Select-String)\b|\b(?:pattern|query|regex)=")


@dataclass(eq=False)
class Deeds:
    run: Run
    table: Table
    _masked: dict[tuple[Mask, ...], list[Change]] = field(default_factory=dict)

    @cached_property
    def _traced(self) -> tuple[Activity, Writes]:
        writes = Writes()
        return activity_of(self.run, self.table, writes.add), writes

    @property
    def activity(self) -> Activity:
        return self._traced[0]

    @cached_property
    def steps(self) -> list[list[Call]]:
        """Each step's call, followed by those of the sub-agents that it started. A reply has none."""
        steps: list[list[Call]] = [[] for _ in range(self.run.step_count)]
        for call in self.activity.calls if steps else ():
            steps[min(call.place.step, len(steps)) - 1].append(call)
        return steps

    @cached_property
    def is_opaque(self) -> bool:
        """No call's tool is known, so most questions can be answered without the activity."""
        return is_opaque(self.run, self.table)

    @cached_property
    def _effects(self) -> list[Effect]:
        return [] if self.is_opaque else [effect for call in self.activity.calls for effect in call.effects]

    @cached_property
    def is_understood(self) -> bool:
        """Whether it has effects to compare by."""
        return not {Kind.OTHER, Kind.NONE}.issuperset(effect.kind for effect in self._effects)

    @cached_property
    def patched(self) -> list[Change] | None:
        """None without a final patch. A run that was stopped early submits an empty one, whatever it had changed."""
        patch = final_patch(self.run)
        if patch is None or (not patch and any(entry.is_lasting for entry in self.activity.files)):
            return None
        return patched_changes(self.run, self.activity, patch)

    @cached_property
    def changes(self) -> list[Change]:
        """In the order in which they were completed."""
        if self.is_opaque and self.patched is None:
            return []
        files = ledger_changes(self.run, *self._traced) if self.patched is None else self.patched
        return sorted([*record_changes(self.run, self.activity), *files], key=lambda change: change.step)

    def masked_changes(self, masks: tuple[Mask, ...]) -> list[Change]:
        if masks and masks not in self._masked:
            digester = MaskingDigester(masks)
            self._masked = {masks: [change.masked(digester) for change in self.changes]}
        return self._masked[masks] if masks else self.changes

    @cached_property
    def lacks_calls(self) -> bool:
        """Whether the record says that some of what it did is missing."""
        run = self.run
        if not run.transcript or has_declared_gap(run):
            return True
        return any(flags & StepFlag.LOST for flags in set(run.transcript.steps.flags))

    @cached_property
    def is_incomplete(self) -> bool:
        """Whether it may have changed any file or record without the record saying which."""
        if self.patched is not None:
            return False
        return self.lacks_calls or any(not e.target and e.is_change and e.happened and e.is_path for e in self._effects)

    @cached_property
    def unexplained(self) -> list[Call]:
        """The calls that may have changed something that `changes` does not list."""
        return [call for call in self.activity.calls if self._may_change_more(call)]

    def _may_change_more(self, call: Call) -> bool:
        if call.status is Status.REFUSED or (call.status is Status.FAILED and not call.is_command):
            return False
        if any(effect.manner is Manner.SEND and effect.happened for effect in call.effects):
            return True
        if call.is_command and self.patched is not None:
            return False
        return any(e.kind is Kind.OTHER or e.note == UNKNOWN_INSIDE for e in call.effects)

    def is_boilerplate(self, step: int) -> bool:
        """What any run might do whatever its task, such as `ls`, `pwd`, `git status` or the submit line."""
        calls = [] if self.is_opaque else self.steps[step - 1]
        return bool(calls) and all(map(_is_boilerplate, calls))

    def label(self, step: int) -> str:
        """Such as "edit separable.py"."""
        calls = self.steps[step - 1]
        if self.patched and (change := next((c for c in self.patched if str(step) in c.addresses), None)):
            # The patch says which of the files that a step wrote is the one that matters.
            return f"{'delete' if change.known is Known.DELETED else 'edit'} {change.label}"
        return self.activity.label(calls[0]) if calls else self.run.transcript.steps.names[step - 1]


def _is_boilerplate(call: Call) -> bool:
    kinds = {effect.kind for effect in call.effects}
    if not _LOOKING.issuperset(kinds):
        return Kind.SUBMIT in kinds
    return all(
        effect.kind is Kind.NONE
        or (effect.kind is Kind.VCS and effect.target in LOOKING_AROUND)
        or (effect.kind is Kind.SEARCH and effect.target in (".", "") and not _SEEKS.search(call.summary))
        for effect in call.effects
    )


def has_declared_gap(run: Run) -> bool:
    """Whether its manifest says that actions or results are missing."""
    return any(gap.what in _TRANSCRIPT_GAPS for gap in run.manifest().gaps or ())


def deeds_of(run: Run) -> Deeds:
    """Reads the run's events when first asked about, so the evidence must be open."""
    table, slot = Table.load(), _slot(run)
    if not slot or slot[0].table is not table:
        slot[:] = [Deeds(run, table)]
    return slot[0]


@lru_cache(maxsize=2048)
def _slot(_run: Run) -> list[Deeds]:
    return []
