"""One run being written: its manifest, and the crossings between the program and the world.

A crossing has a question (a tool's name and arguments) and an answer. Each gets an `id` when it is asked.
Whatever happens while it is being answered says `within` that id, so that a replay, which feeds back the answer
without running anything, knows not to wait for those events.
"""

import itertools
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

from viewer.record.earlier import EarlierResults
from viewer.record.errors import RecordingError
from viewer.record.journal import FORKED, Journal
from viewer.record.options import BOUNDARIES, Options
from viewer.record.privacy import REDACTED, Privacy
from viewer.record.values import REPLAY, Json, encode, error_text

if TYPE_CHECKING:
    from viewer.record.playback import Playback, Recorded

# Sub-agent events. The rest of what a tool does belongs to the tool's own step.
_HAVE_PARENTS = ("action", "observation", "model_call", "message")
# Comparisons take every field of these as content, so they are tied to the rest by `id` and `parent` alone.
_COMPARED = ("observation", "message")
_TIMED = ("action", "model_call", "retrieval", "external_read", "check", "policy_decision")
_NOT_COPIED = ("seq", "time", "task", "batch")
_HOLDS_SECRET = '{"inexact":"part of it was left out as a secret"}'

_sessions: "WeakSet[Session]" = WeakSet()


@dataclass(slots=True)
class Crossing:
    id: int
    kind: str
    # JSON members: the question, and where it was asked.
    question: str
    place: str
    around: "Crossing | None"
    outermost: int
    action: int | None
    began: float
    is_answered: bool = False
    # In a replay: the event that holds the answer, its crossing, and the events to write when it is handed over.
    answer: Json | None = None
    recorded: "Recorded | None" = None
    copies: list[str] | None = None


class Session:
    def __init__(self, journal: Journal, manifest: Json, options: Options, playback: "Playback | None" = None) -> None:
        self.journal = journal
        self.manifest = manifest
        self.options = options
        self.playback = playback
        self.root = int(manifest["capture"]["root_seed"])
        self.keep = options.get("keep", ())
        self.privacy = Privacy(keep_secrets="secrets" in self.keep)
        self.scope: ContextVar[Crossing | None] = ContextVar("trajscope_scope", default=None)
        self.earlier = EarlierResults()
        # The threads that the run started, each with the crossing that it was started within.
        self.threads: WeakKeyDictionary[threading.Thread, Crossing | None] = WeakKeyDictionary()
        # Modules that a replay, which runs no wrapped function, may not have loaded.
        self.imported_within: set[str] = set()
        self.lock = threading.RLock()
        self.is_open = True
        self.batch: int | None = None
        self.action_count = 0
        self.flags: list[str] = []
        # Run before the journal closes, last first.
        self.cleanups: dict[object, Callable[[], None]] = {}
        self._seen: set[str] = set()
        self._unseen: set[str] = set()
        self._is_forked = self._has_threads = False
        self._ids = itertools.count(1)
        self.home = current_worker()
        self._lanes: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
        self._lane_numbers = itertools.count(1)
        _sessions.add(self)

    def records(self) -> bool:
        """Whether a wrapper should record now. One that outlives an exact replay must still not call out."""
        if self.is_open:
            return True
        if self.playback and self.playback.is_exact:
            raise RecordingError("an exact replay makes no live call, and this one has ended or is in another process")
        self.missed()
        return False

    def takes_request(self, is_to_model: bool) -> bool:
        """Whether an HTTP request that is about to be sent is to be recorded."""
        return True

    def missed(self) -> None:
        """In a forked child, tells the parent that something went unrecorded."""
        if self._is_forked:
            with suppress(OSError):
                (self.journal.folder / FORKED).touch()

    def save(self) -> None:
        with self.lock:
            if self.is_open:
                stated = self.options.get("boundaries")
                claimed = self._seen - self._unseen if stated is None else stated
                self.manifest["capture"]["boundaries"] = [name for name in BOUNDARIES if name in claimed]
                cleaned = self.privacy.clean_manifest(self.manifest)
                self.journal.save_manifest(json.dumps(cleaned, ensure_ascii=False, indent=2) + "\n")

    def saw(self, boundary: str) -> None:
        if boundary not in self._seen:
            self._seen.add(boundary)
            self.save()

    def cannot_see(self, boundary: str) -> None:
        self._unseen.add(boundary)

    def adopt(self, thread: threading.Thread) -> None:
        self.threads[thread], self._has_threads = self.around(), True

    def around(self) -> Crossing | None:
        """The crossing that is being answered here."""
        crossing = self.scope.get()
        if crossing is None and self._has_threads:
            started_in = self.threads.get(threading.current_thread())
            return started_in if started_in and not started_in.is_answered else None
        return crossing

    def fault(self, error: Exception) -> None:
        """A fault in the recorder costs the record an event, and the program nothing. A replay cannot go on."""
        if self.playback:
            self.playback.stop(error if isinstance(error, RecordingError) else RecordingError(_failed(error)))
        self.note({"type": "gap", "what": "events", "why": "not recorded", "note": f"Here {_failed(error)}."})

    def _lane(self) -> str | None:
        worker = current_worker()
        if worker is self.home:
            return None
        with self.lock:
            if worker not in self._lanes:
                kind = "thread" if isinstance(worker, threading.Thread) else "task"
                self._lanes[worker] = f"{kind}-{next(self._lane_numbers)}"
            return self._lanes[worker]

    def _place(self, kind: str, around: Crossing | None, lane: str | None) -> str:
        place = f',"parent":{around.action}' if around and around.action and kind in _HAVE_PARENTS else ""
        if kind in _COMPARED:
            return place
        return place + (f',"task":"{lane}"' if lane else "") + (f',"within":{around.outermost}' if around else "")

    def _members(self, fields: Json) -> str:
        kept = fields.pop(REPLAY, None)
        text, is_whole = self.privacy.encode(fields)
        if not is_whole:
            return text[1:-1] if "truncated" in fields else f'{text[1:-1]},"truncated":true'
        if kept is None:
            return text[1:-1]
        # Written only beside a whole answer, since it repeats the answer in a form where a secret is harder to see.
        kept_text, is_whole = self.privacy.encode(kept)
        member = f'"{REPLAY}":{kept_text if is_whole else _HOLDS_SECRET}'
        return f"{text[1:-1]},{member}" if fields else member

    def _stated(self, event: Json) -> tuple[str, str]:
        """Its JSON, and the member that says whether a secret was taken out of it."""
        text, is_whole = self.privacy.encode(event)
        return text, "" if is_whole or REDACTED not in text else ',"redacted":true'

    def note(self, event: Json) -> None:
        """An event that asks the world for nothing, so a replay has nothing to feed back."""
        if self.records():
            text, mark = self._stated(event)
            self.journal.append(text[1:-1] + mark + self._place(event["type"], self.around(), self._lane()))

    def ask(self, question: Json) -> Crossing:
        """The question is turned into text at once, because answering it may change the objects it holds."""
        kind, (text, mark) = question["type"], self._stated(question)
        around, lane, number = self.around(), self._lane(), next(self._ids)
        crossing = Crossing(
            number,
            kind,
            text[1:-1] + mark,
            self._place(kind, around, lane),
            around,
            around.outermost if around else number,
            number if kind == "action" else around.action if around else None,
            time.monotonic(),
        )
        batch = ""
        if around is None:
            self.action_count += kind == "action"
            if self.batch is not None and kind == "action":
                batch = f',"batch":{self.batch}'
            if self.playback and (recorded := self.playback.take(json.loads(text), lane)):
                self._copy(recorded, crossing, batch)
                return crossing
        if kind == "action":
            self.journal.append(f'{crossing.question},"id":{number}{crossing.place}{batch}')
        return crossing

    def new_id(self) -> int:
        return next(self._ids)

    def reword(self, crossing: Crossing, question: Json) -> None:
        """For a question that a what-if changes on its way out."""
        text, mark = self._stated(question)
        crossing.question = text[1:-1] + mark

    def answer(self, crossing: Crossing, fields: Json) -> None:
        head, place, crossing.is_answered = crossing.question, crossing.place, True
        if crossing.kind == "action":
            head, place = '"type":"observation"', self._place("observation", crossing.around, None)
        members = f",{self._members(fields)}" if fields else ""
        if crossing.kind in _TIMED:
            members += f',"duration":{time.monotonic() - crossing.began:.6f}'
        self.journal.append(f'{head},"id":{crossing.id}{members}{place}')

    def _copy(self, recorded: "Recorded", crossing: Crossing, batch: str) -> None:
        old_ids = sorted({event["id"] for event in recorded.events if "id" in event})
        new_ids = {old: next(self._ids) if at else crossing.id for at, old in enumerate(old_ids)}
        for data in recorded.artifacts():
            self.journal.add_artifact(data)
        copies = []
        for event in recorded.events:
            fields = {name: value for name, value in event.items() if name not in _NOT_COPIED}
            fields |= {name: new_ids.get(event[name]) for name in ("id", "parent", "within") if name in event}
            # A step that was read from the traffic is read from it again, and then given its sub-agent.
            if fields.get("parent", True) is None:
                del fields["parent"]
            place = ""
            if event["type"] not in _COMPARED:
                fields["replayed"] = True
                place = "" if "within" in event else crossing.place + batch
            copies.append(encode(fields)[1:-1] + place)
        crossing.answer, crossing.recorded, crossing.copies = recorded.answer, recorded, copies
        if crossing.kind == "action":
            self.journal.append(copies.pop(0))
        elif crossing.kind not in _TIMED:
            self._hand_over(crossing)

    def _hand_over(self, crossing: Crossing) -> None:
        copies, crossing.copies = crossing.copies, None
        if copies is not None and self.playback and crossing.recorded:
            for members in copies:
                self.journal.append(members)
            self.playback.turns.take(crossing.recorded)

    def _pauses(self, crossing: Crossing) -> Iterator[float]:
        assert self.playback and crossing.recorded
        return self.playback.turns.pauses(crossing.recorded)

    def wait_for_turn(self, crossing: Crossing) -> None:
        """Holds an answer that is fed back until those that came before it have been."""
        try:
            # Sleeping here would hold up the very tasks that it waits for.
            for pause in () if _running_loop() else self._pauses(crossing):
                time.sleep(pause)
        finally:
            self._hand_over(crossing)

    async def await_turn(self, crossing: Crossing) -> None:
        try:
            for pause in self._pauses(crossing) if _running_loop() else ():
                await sys.modules["asyncio"].sleep(pause)
        finally:
            self._hand_over(crossing)

    def body_fields(self, data: bytes, form: str) -> Json:
        fields = self.reference(data, keep="bodies" in self.keep)
        return {"body": fields.pop("content"), "body_form": form, **fields}

    def recorded_body(self, reference: Json) -> bytes:
        assert self.playback
        return self.playback.tape.artifact(reference["$artifact"])

    def reference(self, data: bytes, keep: bool) -> Json:
        """What stands in an event for content that is kept beside it, or not at all."""
        if not keep or not self.is_open:
            return {"content_sha256": (digest := sha256(data).hexdigest()), "content": {"$artifact": digest}}
        cleaned = self.privacy.scrub(data)
        digest = self.journal.add_artifact(cleaned)
        return {"content_sha256": digest, "content": {"$artifact": digest}} | (
            {} if cleaned == data else {"truncated": True}
        )

    def clean_up(self) -> None:
        while self.cleanups:
            self.cleanups.popitem()[1]()

    def close(self) -> None:
        with self.lock:
            self.save()
            self.is_open = False
            self.journal.close()


def _failed(error: Exception) -> str:
    return f"the recorder failed ({error_text(error)})"


def _running_loop() -> Any:
    tasks = sys.modules.get("asyncio.tasks")
    return tasks and tasks.events._get_running_loop()


def current_worker() -> object:
    """The asynchronous task that is running, or else the thread."""
    loop = _running_loop()
    return (loop and sys.modules["asyncio.tasks"].current_task(loop)) or threading.current_thread()


def _leave_to_parent() -> None:
    """Two processes numbering the events of one file would garble it."""
    for session in _sessions:
        session._is_forked, session.is_open = session.is_open or session._is_forked, False
        session.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
