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
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

from viewer.record.errors import RecordingError
from viewer.record.journal import FORKED, Journal
from viewer.record.options import BOUNDARIES, Options
from viewer.record.privacy import Privacy
from viewer.record.values import Json, encode

if TYPE_CHECKING:
    from viewer.record.playback import Playback, Recorded

# Sub-agent events. The rest of what a tool does belongs to the tool's own step.
_HAVE_PARENTS = ("action", "observation", "model_call", "message")
# Comparisons take every field of these as content, so they are tied to the rest by `id` and `parent` alone.
_COMPARED = ("observation", "message")
_TIMED = ("action", "model_call", "retrieval", "external_read", "check", "policy_decision")
_NOT_COPIED = ("seq", "time", "task", "batch")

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
    # In a replay, the event that holds the answer.
    answer: Json | None = None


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
        self.lock = threading.RLock()
        self.is_open = True
        self.batch: int | None = None
        self.action_count = 0
        self.flags: list[str] = []
        # Run before the journal closes, last first.
        self.cleanups: dict[object, Callable[[], None]] = {}
        self._seen: set[str] = set()
        self._unseen: set[str] = set()
        self._is_forked = False
        self._ids = itertools.count(1)
        self._home = _worker()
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

    def _lane(self) -> str | None:
        worker = _worker()
        if worker is self._home:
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
        text, is_whole = self.privacy.encode(fields)
        return text[1:-1] if is_whole or "truncated" in fields else f'{text[1:-1]},"truncated":true'

    def note(self, event: Json) -> None:
        """An event that asks the world for nothing, so a replay has nothing to feed back."""
        if self.records():
            place = self._place(event["type"], self.scope.get(), self._lane())
            self.journal.append(self.privacy.encode(event)[0][1:-1] + place)

    def ask(self, question: Json) -> Crossing:
        """The question is turned into text at once, because answering it may change the objects it holds."""
        kind, text = question["type"], self.privacy.encode(question)[0]
        around, lane, number = self.scope.get(), self._lane(), next(self._ids)
        crossing = Crossing(
            number,
            kind,
            text[1:-1],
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

    def answer(self, crossing: Crossing, fields: Json) -> None:
        head, place = crossing.question, crossing.place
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
        for event in recorded.events:
            fields = {name: value for name, value in event.items() if name not in _NOT_COPIED}
            fields |= {name: new_ids.get(event[name]) for name in ("id", "parent", "within") if name in event}
            place = ""
            if event["type"] not in _COMPARED:
                fields["replayed"] = True
                place = "" if "within" in event else crossing.place + batch
            self.journal.append(encode(fields)[1:-1] + place)
        crossing.answer = recorded.answer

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


def _worker() -> object:
    """The asynchronous task that is running, or else the thread."""
    asyncio = sys.modules.get("asyncio.tasks")
    loop = asyncio and asyncio.events._get_running_loop()
    return (asyncio and loop and asyncio.current_task(loop)) or threading.current_thread()


def _leave_to_parent() -> None:
    """Two processes numbering the events of one file would garble it."""
    for session in _sessions:
        session._is_forked, session.is_open = session.is_open or session._is_forked, False
        session.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
