"""What a reader gives back: one run's manifest and native events, not yet indexed."""

import math
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator
from hashlib import sha256
from operator import itemgetter
from typing import Any

from viewer.files.jsonforms import canonical, dump_line
from viewer.files.splitting import Damage
from viewer.formats.node import Node, record_type
from viewer.formats.renumbering import Renumbering
from viewer.formats.source import Source, of_type
from viewer.model.manifest import Json
from viewer.store.lines import damage_gap

_EVENTS_HELD = 4000
# Keeps the place of an event that has been stored, so that positions in `Draft.events` stay true.
_STORED: Json = {"type": "stored"}


class Draft:
    def __init__(self, source: Source, label: str, within: Node | None = None) -> None:
        """`within` is the one value that holds the whole run. Without it, all damage in the file is this run's."""
        self._log = source.log
        self.label = label
        # Without a `run_id`, one is derived from the content.
        self.manifest: Json = {}
        self.events: list[Json] = []
        # It may be a continuation or a sub-agent, and is a run of its own only if no other run takes its file in.
        self.may_be_part = False
        # For each file the run is read from, the losses that the transcript has not reached yet.
        self._losses: dict[Source, deque[int]] = {}
        self._doubts: list[tuple[Source, Damage]] = []
        self._shown: set[tuple[Source, Damage]] = set()
        self._unanswered: dict[tuple[Any, Any], list[Json]] = {}
        self._open_ids: dict[Any, int] = {}
        self._calls_made: set[tuple[Any, Any]] = set()
        # The files that are this run's from end to end, and not just in one value.
        self._whole_files: list[Source] = []
        # Grows whenever a record is accounted for.
        self._accounted = 0
        self._stored = 0
        self.renumbering = Renumbering()
        self.uses(source, within)

    def uses(self, source: Source, within: Node | None = None) -> None:
        """Counts a file as part of this run's evidence, with the damage in it."""
        if source in self._losses:
            return
        records = source.records
        losses = range(len(records.lost)) if within is None else getattr(within.value, "losses", ())
        self._losses[source] = deque(losses)
        if within is None:
            self._whole_files.append(source)
        doubts = records.ambiguous
        if within is not None and within.line is not None:
            doubts = [*records.doubts.get(None, ()), *records.doubts.get(within.line, ())]
        self._doubts += [(source, doubt) for doubt in doubts]

    @property
    def sources(self) -> list[Source]:
        return list(self._losses)

    def add(self, kind: str, at: Node, /, **fields: Any) -> Json:
        """Appends an event found `at` a place in the source. Fields that are None are left out."""
        return self.add_given(kind, at, fields)

    def add_given(self, kind: str, at: Node, fields: Json) -> Json:
        """The same as `add`, for callers that hold the fields already: passing them on by name is slow."""
        if self._losses.get(at.source, True) or self._log.unclaimed:
            self._show_faults()
            self.show_losses(at.source, at.losses_passed)
        event: Json = {"seq": len(self.events), "type": kind}
        for name, value in fields.items():
            if value is not None:
                event[name] = value
        event["origin"] = at.origin
        if type(at.value) is not dict and at.is_broken:
            event["truncated"] = True
        if kind == "action":
            self._open_call(event)
        # Settings are noted from any record, so a change of one does not show that the record was understood.
        if kind != "transition":
            self._accounted += 1
        self.events.append(event)
        return event

    def each(
        self,
        records: Iterable[Node],
        known: Container[str | None] = (),
        type_of: Callable[[Node], str | None] = record_type,
        parent: str | None = None,
    ) -> Iterator[Node]:
        """Yields the records, and reports as unread each one that the loop did not account for.

        A record is accounted for by an event, by `used`, or by being of a `known` type, such as bookkeeping.
        """
        for record in records:
            before = self._accounted
            yield record
            if before == self._accounted and (kind := type_of(record.lenient())) not in known:
                self.unread(record, kind, parent=parent)

    def used(self) -> None:
        """Accounts for the record that `each` last gave, though it adds no event."""
        self._accounted += 1

    def unread(self, record: Node, kind: str | None, could_act: bool = True, parent: str | None = None) -> None:
        """Reports a record of this run that was not understood. It leaves a gap unless it cannot hold an action."""
        self._accounted += 1
        # What is left of a damaged record has been reported as damage.
        if record.is_broken:
            return
        self._log.count_unread(record, kind)
        last, gap = self.events[-1] if self.events else {}, _unread_gap(kind)
        if could_act and (last.get("note"), last.get("parent")) != (gap["note"], parent):
            self.add("gap", record, **gap, parent=parent)

    def mark_new(self, *events: Json) -> None:
        """Version 1 of the reader did not give these as steps. Events that are not steps are ignored."""
        self.renumbering.new.update(event["seq"] for event in events)

    def mark_dropped(self, count: int = 1) -> None:
        """Version 1 of the reader gave steps at this point that are no longer steps of this run."""
        self.renumbering.dropped += [len(self.events)] * count

    def mark_unmappable(self) -> None:
        """Version 1 of the reader gave this run's steps in another order, or as part of other runs."""
        self.renumbering.is_mappable = False

    def add_result(self, at: Node, output: Any, tool: str | None = None, **fields: Any) -> None:
        """Appends an observation. Its output is kept even when null, because a null result is still a result."""
        self.add_given_result(at, output, tool, fields)

    def add_given_result(self, at: Node, output: Any, tool: str | None, fields: Json) -> None:
        key = fields.get("parent"), fields.get("id")
        if waiting := self._unanswered.get(key):
            if len(waiting) == 1:
                [call] = self._unanswered.pop(key)
            else:
                waiting.remove(call := self._due(waiting, tool))
            fields["id"] = call_id = call.get("id")
            if still_open := self._open_ids.pop(call_id, 0) - 1:
                self._open_ids[call_id] = still_open
        elif key[1] is not None and key not in self._calls_made:
            at.fault(f"is the result of a call that is not in the log ({key[1]})")
        self.add_given("observation", at, fields)["output"] = output

    def open_call(self, call_id: Any, parent: Any = None) -> Json | None:
        """The action that a result of this id would answer."""
        waiting = self._unanswered.get((parent, call_id))
        return self._due(waiting, None) if waiting else None

    def settle(self) -> bool:
        """Promises that no event so far will be changed or looked at again, and that no batch of calls is half made.

        Once there are many, they go into the spool and are let go of, and it returns True.
        """
        if len(self.events) - self._stored < _EVENTS_HELD or self._log.store is None:
            return False
        self._drop_lone_batches()
        events = self.unstored
        self._log.store(self, events)
        self.events[self._stored :] = [_STORED] * len(events)
        self._stored += len(events)
        return True

    @property
    def unstored(self) -> list[Json]:
        return self.events[self._stored :]

    def _open_call(self, action: Json) -> None:
        key = action.get("parent"), (call_id := action.get("id"))
        # The transcript pairs by id alone, so calls that are open together must not share one.
        if call_id in self._open_ids:
            action["id"] = call_id = f"{call_id or 'call'}#{action['seq']}"
        self._open_ids[call_id] = self._open_ids.get(call_id, 0) + 1
        self._unanswered.setdefault(key, []).append(action)
        self._calls_made.add(key)

    @staticmethod
    def _due(waiting: list[Json], tool: str | None) -> Json:
        """The latest call of an id. Of several issued together, the first; of the named tool, if any is."""
        if len(waiting) == 1:
            return waiting[0]
        calls = [call for call in waiting if call["name"] == tool] or waiting
        batch = calls[-1].get("batch")
        return calls[-1] if batch is None else next(call for call in calls if call.get("batch") == batch)

    def show_losses(self, source: Source, before: int | None = None) -> None:
        """Adds a gap for each loss in a file, up to a count of them."""
        self.uses(source)
        losses = self._losses[source]
        while losses and (before is None or losses[0] < before):
            damage = source.records.lost[losses.popleft()]
            self._log.unshown.discard((source.location, damage))
            self._add_gap(source, damage)

    def _show_faults(self) -> None:
        if self._log.unclaimed:
            faults, self._log.unclaimed = self._log.unclaimed, []
            for source, fault in faults:
                self._add_gap(source, fault)

    def _add_gap(self, source: Source, damage: Damage, **changes: str) -> None:
        if (source, damage) not in self._shown:
            self._shown.add((source, damage))
            origin = stated({"file": source.name_in_log, "line": damage.line})
            self.events.append({"seq": len(self.events), **damage_gap(damage.message), **changes, "origin": origin})

    def finish(self) -> None:
        """Shows the damage that no event came after. Called by the loader."""
        self._show_faults()
        for source in self.sources:
            self.show_losses(source)
        for source in self._whole_files:
            for kind, origin in source.strays.items():
                self._log.unplaced.discard((source.location, kind))
                self.events.append(
                    {"seq": len(self.events), "type": "gap", **_unread_gap(kind), "origin": dict(origin)}
                )
        self._whole_files.clear()
        for source, doubt in self._doubts[:1]:
            self._add_gap(source, doubt, why="ambiguous")
        self._drop_lone_batches()

    def _drop_lone_batches(self) -> None:
        """Readers name a batch for every reply; only those with several calls need one."""
        named = [event for event in self.unstored if "batch" in event] if self._calls_made else []
        actions = [event for event in named if event.get("type") == "action" and type(event["batch"]) in (str, int)]
        sizes = Counter(map(itemgetter("batch"), actions))
        for action in actions:
            if sizes[action["batch"]] == 1:
                del action["batch"]

    def as_lines(self) -> bytes:
        return b"".join(dump_line(event) + b"\n" for event in self.events)


def _unread_gap(kind: str | None) -> Json:
    return {"what": "events", "why": "not read", "note": f"Records {of_type(kind)} were not read."}


def stated(fields: Json) -> Json:
    """Leaves out what the source did not record."""
    return {key: value for key, value in fields.items() if value is not None}


def section(**fields: Any) -> Json | None:
    """A manifest section, or None if the source recorded nothing of it."""
    return stated(fields) or None


def content_digest(value: Any) -> str:
    """SHA-256 of text as UTF-8, or of any other value in canonical JSON."""
    data = value.encode("utf-8", "surrogatepass") if isinstance(value, str) else canonical(value)
    return sha256(data).hexdigest()


def optional_digest(value: Any) -> str | None:
    return None if value is None else content_digest(value)


def prompt_task(prompt: Any, *context: Any, name: str | None = None, **more: Any) -> Json | None:
    """The task of a run that states none: its opening prompt, and whatever else the format needs to tell it by."""
    prompt = prompt.strip() if isinstance(prompt, str) else prompt
    if prompt in (None, "", [], {}):
        return section(name=name, **more)
    if name is None and isinstance(prompt, str):
        words = " ".join(prompt[:400].split())
        name = words if len(words) <= 60 else words[:59] + "…"
    return section(id=f"prompt/{content_digest([prompt, *context])[:12]}", name=name, **more)


def reward_outcome(reward: float | None, **more: Any) -> Json | None:
    """The outcome of a benchmark that counts only a full reward as success."""
    status = (
        None
        if reward is None or (isinstance(reward, float) and math.isnan(reward))
        else "success"
        if reward >= 1 - 1e-6
        else "failure"
    )
    return section(status=status, score=reward, **more)


def folder_label(source: Source) -> str:
    """For formats whose files all have the same name, so that the folder is what tells them apart."""
    return "/".join(filter(None, (source.location.parent.name, source.location.stem)))
