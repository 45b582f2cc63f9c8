"""Says which run a request belongs to.

A run has its own context, the threads that it starts, and the thread that began it, unless that was in a task: other
tasks of that loop may serve someone else. A call from anywhere else is never put in its record.
"""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from viewer.record.session import Session
from viewer.record.traffic.patching import Patches


class Listener:
    def __init__(self, session: Session, is_whole_process: bool) -> None:
        self.session = session
        self.is_whole_process = is_whole_process
        # By id, the name of each wrapped client, and the client, which keeps the id its own.
        self.clients: dict[int, tuple[str, Any]] = {}
        self._declared: set[tuple[int, object]] = set()
        _inherited.set((*(other for other in _inherited.get() if other in listeners), self))

    def is_here(self) -> bool:
        session, thread = self.session, threading.current_thread()
        if self.is_whole_process or self in _inherited.get():
            return True
        return thread is session.home or thread in session.threads or session.scope.get() is not None

    def declare(self, subject: object, note: str, may_be_model: bool) -> None:
        """Once a step for each subject."""
        if (occasion := (self.session.action_count, subject)) not in self._declared:
            self._declared.add(occasion)
            what = "model" if may_be_model else "external"
            self.session.note({"type": "gap", "what": what, "why": "not recorded", "note": note})


listeners: list[Listener] = []
_inherited: ContextVar[tuple[Listener, ...]] = ContextVar("trajscope_listeners", default=())


def recorder_of(client: object = None) -> tuple[Session, str] | None:
    """The run that records this client's request, and its name for the model."""
    here = [listener for listener in reversed(listeners) if listener.is_here()]
    for listener in here:
        session = listener.session
        # Within a request, this is only the transport that carries it.
        is_new = listener.is_whole_process and session.around() is None
        if (is_new or id(client) in listener.clients) and session.records():
            return session, "main" if is_new else listener.clients[id(client)][0]
    for listener in () if here else tuple(listeners):
        if id(client) in listener.clients:
            if playback := listener.session.playback:
                playback.let_out("a wrapped client, from outside the run", may_be_model=True)
            note = "A wrapped client was used by a thread or task that the run did not start, and that was left out."
            listener.declare("stranger", note, may_be_model=True)
    return None


def unrecorded(host: object, port: object, may_be_model: bool, from_anywhere: bool = True) -> None:
    """Traffic is about to go around the recorder. An exact replay stops it wherever in the process it comes from."""
    here = [listener for listener in listeners if listener.is_here()]
    if any(listener.session.around() for listener in here):
        return
    place = f"{host}:{port}" if port else str(host)
    for listener in here or (tuple(listeners) if from_anywhere else ()):
        if playback := listener.session.playback:
            playback.let_out(place, may_be_model)
    for listener in here:
        listener.declare(port or host, f"Traffic to {place} went around the recorder.", may_be_model)


def install(module: ModuleType, patches: Patches) -> None:
    def start(real: Callable[[Any], None], thread: threading.Thread) -> None:
        for listener in tuple(listeners):
            if not listener.is_whole_process and listener.is_here():
                listener.session.adopt(thread)
        real(thread)

    patches.around(module.Thread, "start", start)
